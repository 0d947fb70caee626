//! Many short texts in one allocation. A catalogue has millions of skill ids.

#[derive(Default)]
pub struct Texts {
    all: String,
    ends: Vec<usize>,
}

impl Texts {
    /// Gives its place.
    pub fn push(&mut self, text: &str) -> u32 {
        self.all.push_str(text);
        self.ends.push(self.all.len());
        self.ends.len() as u32 - 1
    }

    pub fn get(&self, place: u32) -> &str {
        let start = place.checked_sub(1).map_or(0, |previous| self.ends[previous as usize]);
        &self.all[start..self.ends[place as usize]]
    }

    pub fn shrink_to_fit(&mut self) {
        self.all.shrink_to_fit();
        self.ends.shrink_to_fit();
    }
}
