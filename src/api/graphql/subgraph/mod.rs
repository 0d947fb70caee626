//! The agent0 subgraph's API for one chain. It translates to the catalogue's filters and has no search of its own.

mod agent;
mod agent_filter;
mod condition;
mod feedback;
mod filter_type;
mod metadata;
mod query;
mod record_filter;
mod scalars;
mod variables;

pub use self::query::Query;
use super::prices::{Price, PriceList, SCAN, SEARCH, page, single};

/// The chain that a request's path names.
#[derive(Clone, Copy)]
pub struct Chain(pub i64);

pub const PRICES: PriceList = PriceList { of_root: root_price, of_object: object_price };

fn root_price(name: &str) -> Option<Price> {
    Some(match name {
        "agents" => page(SEARCH, "first", 100),
        "agent" => single(SEARCH),
        "feedbacks" | "agentMetadatas" => page(SCAN, "first", 100),
        "feedback" | "_meta" => single(SCAN),
        _ => return None,
    })
}

fn object_price(name: &str) -> Option<Price> {
    Some(match name {
        "agent" | "registrationFile" | "feedbackFile" | "block" => Price::Repeated(1),
        // Few entries have any, and they count towards the response's size as they are read.
        "responses" => Price::Repeated(10),
        _ => return None,
    })
}
