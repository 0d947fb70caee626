//! Works on a large document once, however many agents name it.

use std::sync::LazyLock;

use quick_cache::Weighter;
use quick_cache::sync::Cache;

const KEPT_TEXT_BYTES: u64 = 16 << 20;

#[derive(Clone)]
struct ByText;

impl<T> Weighter<String, T> for ByText {
    fn weight(&self, text: &String, _: &T) -> u64 {
        1024 + text.len() as u64
    }
}

/// The results of one pure function, by its argument.
pub struct Memo<T> {
    results: LazyLock<Cache<String, T, ByText>>,
    /// Below this, working it out again is quicker.
    shortest_text: usize,
}

impl<T: Clone> Memo<T> {
    pub const fn new(shortest_text: usize) -> Self {
        // Few items, so that the cache has one shard, with room for the largest document.
        Self { results: LazyLock::new(|| Cache::with_weighter(32, KEPT_TEXT_BYTES, ByText)), shortest_text }
    }

    pub fn get(&self, text: &str, work: impl FnOnce() -> T) -> T {
        if text.len() < self.shortest_text {
            return work();
        }
        self.results.get(text).unwrap_or_else(|| {
            let result = work();
            self.results.insert(text.to_owned(), result.clone());
            result
        })
    }
}
