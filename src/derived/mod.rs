//! What is worked out from the stored agents. Each part follows the change log with a version and
//! a position of its own, and starts over when its code has changed.

mod follow;
pub mod index;

pub use follow::StoreFollower;

pub mod plan;
pub mod servers;
pub mod vectors;
