//! The root fields that exist only because the Agentic Trust client asks for them. See `docs/migration.md`.

#![allow(clippy::too_many_arguments, reason = "the client fixes these fields' arguments")]

mod lists;
mod params;
mod taxonomy;

pub use self::lists::ListQuery;
pub use self::taxonomy::TaxonomyQuery;
