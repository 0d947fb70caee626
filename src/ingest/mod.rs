//! The ways into the store: files, agents' own hosts, and chains.

pub mod chain;
pub mod crawl;
pub mod import;
mod refresh;
mod web;

pub use refresh::Refresher;
pub use web::install_tls_provider;
