//! agentdex is a program, not a library. What is public here serves its binary and its tests,
//! and may change in any release.

mod agent;
mod api;
mod catalogue;
mod cli;
mod clock;
mod derived;
mod document;
#[cfg(test)]
mod fuzz_tests;
mod ingest;
mod limits;
mod metrics;
#[path = "../migrations/mod.rs"]
mod migrations;
mod printable;
mod server;
mod settings;
mod store;

#[doc(hidden)]
pub mod internal {
    pub use crate::cli::{main, run_command};
    pub use crate::clock::Clock;
    pub use crate::ingest::install_tls_provider;
    pub use crate::server::Server;
    pub use crate::settings::Settings;
}
