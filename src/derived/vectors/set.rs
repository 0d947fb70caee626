//! One model's vectors in memory, a byte for each dimension, and their cosines with a query.
//!
//! Every vector is compared. Reading them in order takes milliseconds for hundreds of thousands, and
//! unlike a graph of neighbours it is exact under any filter.

use std::sync::atomic::{AtomicU64, Ordering};

use foldhash::HashMap;
use parking_lot::{Mutex, RwLock};
use rayon::prelude::*;

use crate::store::StoredVector;

/// The set grows by this many vectors at a time, so that it never needs room for two copies of itself.
const VECTORS_PER_CHUNK: usize = 4096;
/// A query's largest component. With at most `MAX_DIMENSIONS`, a dot product then fits 32 bits.
const QUERY_RANGE: f32 = 2047.0;
const SCALE_BYTES: usize = size_of::<f32>();

/// A text's place in a set. It has one from when it is first mentioned, which may be before it has a vector.
#[derive(Clone, Copy, Debug)]
pub struct Slot(u32);

/// The stored form of a vector of length 1: a scale, then each component as a signed byte.
pub fn pack(vector: &[f32]) -> Vec<u8> {
    let scale = largest_magnitude(vector) / f32::from(i8::MAX);
    let components = vector.iter().map(|component| (component / scale).round() as i8 as u8);
    scale.to_le_bytes().into_iter().chain(components).collect()
}

fn largest_magnitude(vector: &[f32]) -> f32 {
    vector.iter().fold(f32::MIN_POSITIVE, |largest, component| largest.max(component.abs()))
}

pub struct QueryVector {
    scale: f32,
    components: Vec<i16>,
}

impl QueryVector {
    pub fn new(vector: &[f32]) -> Self {
        let scale = largest_magnitude(vector) / QUERY_RANGE;
        Self { scale, components: vector.iter().map(|component| (component / scale).round() as i16).collect() }
    }

    pub fn dimensions(&self) -> usize {
        self.components.len()
    }
}

/// Compiled for the vector instructions of newer processors too, and chosen when it first runs.
#[multiversion::multiversion(targets("x86_64+avx2"))]
fn dot(query: &[i16], vector: &[i8]) -> i32 {
    query.iter().zip(vector).map(|(left, right)| i32::from(*left) * i32::from(*right)).sum()
}

#[derive(Default)]
struct Rows {
    dimensions: usize,
    chunks: Vec<Vec<i8>>,
    scales: Vec<f32>,
    row_of_slot: Vec<Option<u32>>,
    last_serial: i64,
}

impl Rows {
    fn cosine(&self, query: &QueryVector, row: usize) -> f32 {
        let start = row % VECTORS_PER_CHUNK * self.dimensions;
        let vector = &self.chunks[row / VECTORS_PER_CHUNK][start..start + self.dimensions];
        dot(&query.components, vector) as f32 * query.scale * self.scales[row]
    }

    fn row_of(&self, slot: Slot) -> Option<usize> {
        self.row_of_slot.get(slot.0 as usize).copied().flatten().map(|row| row as usize)
    }

    fn push(&mut self, slot: Slot, packed: &[u8]) {
        let Some((scale, components)) = packed.split_first_chunk::<SCALE_BYTES>() else { return };
        if self.scales.is_empty() {
            self.dimensions = components.len();
        }
        if components.is_empty() || components.len() != self.dimensions || self.row_of(slot).is_some() {
            return;
        }
        let row = self.scales.len();
        if row.is_multiple_of(VECTORS_PER_CHUNK) {
            self.chunks.push(Vec::with_capacity(VECTORS_PER_CHUNK * self.dimensions));
        }
        self.chunks[row / VECTORS_PER_CHUNK].extend(components.iter().map(|component| *component as i8));
        self.scales.push(f32::from_le_bytes(*scale));
        if self.row_of_slot.len() <= slot.0 as usize {
            self.row_of_slot.resize(slot.0 as usize + 1, None);
        }
        self.row_of_slot[slot.0 as usize] = Some(row as u32);
    }
}

/// A query's cosines, by slot.
pub struct Cosines(Vec<f32>);

impl Cosines {
    /// `None` for a text that has no vector yet.
    pub fn of(&self, slot: Slot) -> Option<f32> {
        self.0.get(slot.0 as usize).copied().filter(|cosine| !cosine.is_nan())
    }
}

pub struct VectorSet {
    /// Tells this set's slots from another's.
    pub serial: u64,
    pub has_names: bool,
    /// When it was begun.
    pub week: i64,
    slots: Mutex<HashMap<u64, Slot>>,
    rows: RwLock<Rows>,
}

impl VectorSet {
    pub fn new(has_names: bool, week: i64) -> Self {
        static NEXT_SERIAL: AtomicU64 = AtomicU64::new(0);
        let serial = NEXT_SERIAL.fetch_add(1, Ordering::Relaxed);
        Self { serial, has_names, week, slots: Mutex::default(), rows: RwLock::default() }
    }

    pub fn slots(&self, digests: &[u64]) -> Vec<Slot> {
        let mut slots = self.slots.lock();
        let slot = |digest: &u64| {
            let next = Slot(slots.len() as u32);
            *slots.entry(*digest).or_insert(next)
        };
        digests.iter().map(slot).collect()
    }

    pub fn add(&self, vectors: &[StoredVector]) {
        let slots = self.slots(&Vec::from_iter(vectors.iter().map(|vector| vector.digest)));
        let mut rows = self.rows.write();
        for (slot, vector) in slots.into_iter().zip(vectors) {
            rows.push(slot, &vector.bytes);
            rows.last_serial = vector.serial;
        }
    }

    pub fn last_serial(&self) -> i64 {
        self.rows.read_recursive().last_serial
    }

    /// `None` while it is empty.
    pub fn dimensions(&self) -> Option<usize> {
        let rows = self.rows.read_recursive();
        (!rows.scales.is_empty()).then_some(rows.dimensions)
    }

    pub fn cosine(&self, query: &QueryVector, digest: u64) -> Option<f32> {
        let slot = *self.slots.lock().get(&digest)?;
        let rows = self.rows.read();
        Some(rows.cosine(query, rows.row_of(slot)?))
    }

    pub fn all_cosines(&self, query: &QueryVector) -> Cosines {
        let rows = self.rows.read();
        let in_order = (0..rows.scales.len()).into_par_iter().with_min_len(VECTORS_PER_CHUNK);
        let by_row: Vec<f32> = in_order.map(|row| rows.cosine(query, row)).collect();
        Cosines(rows.row_of_slot.iter().map(|row| row.map_or(f32::NAN, |row| by_row[row as usize])).collect())
    }

    pub fn cosines_of(&self, query: &QueryVector, slots: impl Iterator<Item = Slot>) -> Cosines {
        let rows = self.rows.read();
        let mut cosines = vec![f32::NAN; rows.row_of_slot.len()];
        for slot in slots {
            if let Some(row) = rows.row_of(slot).filter(|_| cosines[slot.0 as usize].is_nan()) {
                cosines[slot.0 as usize] = rows.cosine(query, row);
            }
        }
        Cosines(cosines)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::embedder::{MAX_DIMENSIONS, normalized};

    #[test]
    fn packed_cosines_are_close_to_exact_ones_and_never_overflow() {
        let mut rng = fastrand::Rng::with_seed(1);
        for dimensions in [3, 384, MAX_DIMENSIONS] {
            let mut vectors: Vec<Vec<f32>> =
                (0..20).map(|_| normalized((0..dimensions).map(|_| rng.f32() - 0.5).collect())).collect();
            vectors.push(normalized(vec![1.0; dimensions]));
            let set = VectorSet::new(false, 0);
            let stored = |(index, vector): (usize, &Vec<f32>)| StoredVector {
                digest: index as u64,
                serial: 1,
                bytes: pack(vector),
            };
            set.add(&Vec::from_iter(vectors.iter().enumerate().map(stored)));
            let query = &vectors[20];
            let cosines = set.all_cosines(&QueryVector::new(query));
            for (index, vector) in vectors.iter().enumerate() {
                let exact: f32 = vector.iter().zip(query).map(|(left, right)| left * right).sum();
                let packed = cosines.of(set.slots(&[index as u64])[0]).unwrap();
                assert!((packed - exact).abs() < 0.01, "{packed} for {exact}");
            }
            assert_eq!(cosines.of(set.slots(&[99])[0]), None);
        }
    }
}
