//! How near is an agent to what a search means?

use std::sync::Arc;

use super::set::{QueryVector, VectorSet};
use crate::agent::{Claims, embedded_name, embedded_texts};
use crate::text::digest::digest;

/// The closest text counts for this much and the mean of all for the rest, so that an agent which
/// lists every skill there is loses to one that has only the right one.
const CLOSEST_SHARE: f32 = 0.75;
const NAME_WEIGHT: f32 = 0.5;
pub const HIGHEST_SIMILARITY: f32 = 1.0 + NAME_WEIGHT;

/// A search's text as a vector, with the vectors to compare it to.
pub struct Meaning {
    pub query: QueryVector,
    pub set: Arc<VectorSet>,
    /// Below this, meaning alone makes no match.
    pub min_similarity: f32,
}

impl Meaning {
    pub fn is_near(&self, claims: &Claims) -> bool {
        let cosine = |text: &str| self.set.cosine(&self.query, digest(text));
        let texts = embedded_texts(claims);
        let name = embedded_name(claims).filter(|_| self.set.has_names).and_then(|name| cosine(&name));
        agent_similarity(texts.iter().map(|embedded| cosine(&embedded.text)), name)
            .is_some_and(|similarity| similarity >= self.min_similarity)
    }
}

/// From the cosines of an agent's texts and name. A text without a vector yet has none.
pub fn agent_similarity(texts: impl Iterator<Item = Option<f32>>, name: Option<f32>) -> Option<f32> {
    let mut closest = f32::MIN;
    let mut sum = 0.0;
    let mut count = 0.0;
    for cosine in texts.flatten() {
        closest = closest.max(cosine);
        sum += cosine;
        count += 1.0;
    }
    if count == 0.0 {
        return None;
    }
    let of_texts = if count == 1.0 { closest } else { CLOSEST_SHARE * closest + (1.0 - CLOSEST_SHARE) * sum / count };
    Some(of_texts + NAME_WEIGHT * name.unwrap_or(0.0))
}
