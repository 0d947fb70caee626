//! What both kinds of embedder give: a vector of length 1, or a reason.

use std::time::Duration;

pub const MAX_DIMENSIONS: usize = 8192;

#[derive(Clone, Debug, thiserror::Error)]
pub enum EmbedError {
    #[error("the embedding model failed: {0}")]
    Model(String),
    #[error("the embedding service {0}")]
    Service(String),
    #[error("the embedding service is throttling requests")]
    Throttled(Option<Duration>),
    /// Perhaps because of one text.
    #[error("the embedding service refused the request: {0}")]
    Refused(String),
    #[error(
        "the model now gives {given} dimensions, but its stored vectors have {stored}; give the new model another name"
    )]
    OtherDimensions { stored: usize, given: usize },
}

impl EmbedError {
    pub fn retry_after(&self) -> Option<Duration> {
        if let Self::Throttled(wait) = self { *wait } else { None }
    }
}

/// One outcome for all texts of a batch, as one for each.
pub fn for_each_text(outcome: Result<Vec<Vec<f32>>, EmbedError>, texts: usize) -> Vec<Result<Vec<f32>, EmbedError>> {
    match outcome {
        Ok(vectors) => vectors.into_iter().map(Ok).collect(),
        Err(error) => vec![Err(error); texts],
    }
}

/// A vector of zeros stays as it is.
pub fn normalized(mut vector: Vec<f32>) -> Vec<f32> {
    let length = vector.iter().map(|component| component * component).sum::<f32>().sqrt();
    let scale = if length.is_normal() { length.recip() } else { 0.0 };
    vector.iter_mut().for_each(|component| *component *= scale);
    vector
}

/// The direction that lies between several.
pub fn mean_direction<'a>(vectors: impl IntoIterator<Item = &'a [f32]>) -> Vec<f32> {
    let mut sum: Vec<f32> = Vec::new();
    for vector in vectors {
        sum.resize(vector.len(), 0.0);
        sum.iter_mut().zip(vector).for_each(|(total, component)| *total += component);
    }
    normalized(sum)
}
