//! agentdex is a program, not a library. What is public here serves its binary and its tests,
//! and may change in any release.

mod agent;
mod api;
mod catalogue;
mod cli;
mod derived;
mod document;
mod embedder;
#[cfg(test)]
mod fuzz_tests;
mod ingest;
mod limits;
#[path = "../migrations/mod.rs"]
mod migrations;
mod platform;
mod server;
mod settings;
mod store;
mod text;

#[doc(hidden)]
pub mod internal {
    pub use crate::cli::{main, run_command};
    pub use crate::platform::clock::Clock;
    pub use crate::platform::loopback::Listening;
    pub use crate::platform::web::install_tls_provider;
    pub use crate::server::Server;
    pub use crate::settings::Settings;
}
