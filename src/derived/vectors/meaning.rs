//! How near is an agent or a skill to what a search means?

use std::sync::Arc;

use super::set::{QueryVector, VectorSet};
use crate::agent::{Claims, embedded_name, embedded_texts};
use crate::text::digest::digest;

/// The closest text counts for this much and the centroid of all for the rest, so that an agent which
/// lists every skill there is loses to one that has only the right one.
const CLOSEST_SHARE: f32 = 0.7;
/// The usual cosine between two texts of one agent. It gives the centroid's length without its vector.
const USUAL_LIKENESS: f32 = 0.4;
const NAME_WEIGHT: f32 = 0.4;

/// A search's text as vectors, with the vectors to compare them to.
pub struct Meaning {
    /// Of the whole text, and then of its clauses if it has several.
    pub vectors: Vec<QueryVector>,
    pub set: Arc<VectorSet>,
    /// Below this, meaning alone makes no match.
    pub min_similarity: f32,
}

impl Meaning {
    /// With the nearest of the search's vectors. `None` for a text that has none yet.
    pub fn cosine(&self, text: &str) -> Option<f32> {
        self.vectors.iter().filter_map(|vector| self.set.cosine(vector, digest(text))).reduce(f32::max)
    }

    pub fn is_near(&self, claims: &Claims) -> bool {
        let name = embedded_name(claims).filter(|_| self.set.has_names).and_then(|name| self.cosine(&name));
        let texts = embedded_texts(claims);
        similarity(texts.iter().map(|embedded| self.cosine(&embedded.text)), name)
            .is_some_and(|similarity| similarity >= self.min_similarity)
    }
}

/// From the cosines of some texts and of their agent's name. A text without a vector yet has none.
pub fn similarity(texts: impl Iterator<Item = Option<f32>>, name: Option<f32>) -> Option<f32> {
    let mut closest = f32::MIN;
    let mut sum = 0.0;
    let mut count = 0.0_f32;
    for cosine in texts.flatten() {
        closest = closest.max(cosine);
        sum += cosine;
        count += 1.0;
    }
    if count == 0.0 {
        return None;
    }
    let centroid = || sum / (count * (1.0 + USUAL_LIKENESS * (count - 1.0))).sqrt();
    let of_texts = if count == 1.0 { closest } else { CLOSEST_SHARE * closest + (1.0 - CLOSEST_SHARE) * centroid() };
    Some(of_texts + NAME_WEIGHT * name.unwrap_or(0.0))
}
