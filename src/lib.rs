//! agentdex is a program, not a library. What is public here serves its binary and its tests,
//! and may change in any release.

mod agent;
mod api;
mod catalogue;
mod cli;
mod clock;
mod data_folder;
mod derived;
mod digest;
mod document;
mod embedder;
#[cfg(test)]
mod fuzz_tests;
mod ingest;
mod limits;
mod loopback;
mod metrics;
#[path = "../migrations/mod.rs"]
mod migrations;
mod printable;
mod priority;
mod secrets;
mod server;
mod settings;
mod spreadsheet;
mod store;
mod web;

#[doc(hidden)]
pub mod internal {
    pub use crate::cli::{main, run_command};
    pub use crate::clock::Clock;
    pub use crate::loopback::Listening;
    pub use crate::server::Server;
    pub use crate::settings::Settings;
    pub use crate::web::install_tls_provider;
}
