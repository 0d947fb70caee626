//! Many short lists in two arrays: the compressed sparse row format, built by a counting sort.

use super::Result;

/// Row `r` has the items `items[starts[r]..starts[r + 1]]`.
pub struct Grouped {
    pub starts: Vec<u32>,
    pub items: Vec<u32>,
}

impl Grouped {
    /// `pairs` is called twice, and must give the same rows and items both times. A row keeps their order.
    pub fn build(rows: usize, mut pairs: impl FnMut(&mut dyn FnMut(u32, u32)) -> Result<()>) -> Result<Self> {
        let mut starts = vec![0; rows + 2];
        pairs(&mut |row, _| starts[row as usize + 2] += 1)?;
        for index in 1..starts.len() {
            starts[index] += starts[index - 1];
        }
        // Filling moves each row's slot from its own start to its successor's.
        let mut items = vec![0; starts.pop().unwrap_or_default() as usize];
        pairs(&mut |row, item| {
            let slot = &mut starts[row as usize + 1];
            items[*slot as usize] = item;
            *slot += 1;
        })?;
        Ok(Self { starts, items })
    }

    pub fn row(&self, row: u32) -> &[u32] {
        &self.items[self.starts[row as usize] as usize..self.starts[row as usize + 1] as usize]
    }
}
