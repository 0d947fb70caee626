//! Pure functions on text that every layer uses: hashing it, and making it safe to show.

pub mod digest;
pub mod printable;
pub mod secrets;
pub mod spreadsheet;
