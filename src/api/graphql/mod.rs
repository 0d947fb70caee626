//! The GraphQL APIs. `schema.graphql` and `subgraph.graphql` are generated from this module.
//!
//! The files here are the main schema's types and resolvers. `transport` receives a request, and `engine` runs it.

mod agent;
mod agent_fields;
mod agent_list;
mod agentic_trust;
mod calling;
mod count_types;
mod engine;
mod failures;
mod filter_types;
mod history;
mod intents;
mod loading;
mod matches;
mod mutation;
mod paging;
mod prices;
mod query;
mod record_list;
mod record_types;
mod records;
mod results;
mod semantic_search;
mod skill;
mod skill_search;
mod status;
mod subgraph;
mod subscription;
mod transport;
mod trust;
mod types;
mod where_input;

use std::sync::Arc;

use async_graphql::{Context, MergedObject};

use self::engine::scope::Scope;
pub use self::engine::{Engine, schema_text, subgraph_schema_text};
pub use self::intents::{Intents, read_where};
pub use self::transport::{refuse, routes};
use super::App;

/// Everything that can be read.
#[derive(MergedObject, Default)]
struct Query(
    query::AgentQuery,
    agentic_trust::ListQuery,
    skill_search::SkillQuery,
    semantic_search::IntentQuery,
    agentic_trust::TaxonomyQuery,
    records::RecordFields,
    failures::FailureQuery,
);

fn app<'a>(ctx: &Context<'a>) -> &'a Arc<App> {
    &Scope::of(ctx).app
}
