//! Tests through the real commands, sockets and database. With `TEST_POSTGRES_URL` set, every
//! catalogue is a new PostgreSQL database. The ignored tests need more than Rust; `.ci/run` has it.

mod access;
mod agentchat;
mod announce;
mod bounded_work;
mod calling;
mod chain;
mod checks;
mod commands;
mod compatibility;
mod contract;
mod crashes;
mod crawler;
mod documents;
mod import;
mod limits;
mod mcp_servers;
mod meaning;
mod model;
mod operations;
mod protocols;
mod real_data;
mod replicas;
mod reputation;
mod rest;
mod rtfs;
mod search;
mod subscriptions;
mod support;
mod upgrades;
mod words;
