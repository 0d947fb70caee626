//! agentdex is a program, not a library. What is public here serves its binary and its tests,
//! and may change in any release.

mod agent;
mod api;
mod cli;
mod clock;
mod document;
mod index;
mod ingest;
mod limits;
mod metrics;
#[path = "../migrations/mod.rs"]
mod migrations;
#[cfg(test)]
mod mutation_tests;
mod printable;
mod server;
mod settings;
mod status;
mod store;

#[doc(hidden)]
pub mod internal {
    pub use crate::cli::{main, run_command};
    pub use crate::clock::Clock;
    pub use crate::ingest::install_tls_provider;
    pub use crate::server::Server;
    pub use crate::settings::Settings;
}
