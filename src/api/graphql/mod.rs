//! The GraphQL APIs. `schema.graphql` and `subgraph.graphql` are generated from this module.

mod advanced;
mod agent;
mod agent_fields;
mod agent_list;
mod calling;
mod charges;
mod cost;
mod count_types;
mod entity_tags;
mod errors;
mod failures;
mod filter_types;
mod flatten;
mod http;
mod intents;
mod lists;
mod loading;
mod matches;
mod mutation;
mod paging;
mod persisted;
mod prices;
mod query;
mod record_list;
mod record_types;
mod records;
mod request;
mod results;
mod scope;
mod socket;
mod socket_messages;
mod status;
mod subgraph;
mod subscription;
mod taxonomy;
mod trust;
mod types;
mod validation;
mod watching;
mod where_input;
mod writing;

use std::sync::Arc;

use async_graphql::parser::types::ExecutableDocument;
use async_graphql::{Context, MergedObject, SDLExportOptions};
use quick_cache::sync::Cache;

pub use self::http::{refuse, routes};
use self::persisted::PersistedQueries;
use self::scope::Scope;
use self::validation::ValidatedSchema;
use super::App;

const KEPT_QUERIES: usize = 512;
/// A longer text is parsed and validated anew each time.
const LONGEST_KEPT_QUERY: usize = 4096;

/// Everything that can be read.
#[derive(MergedObject, Default)]
struct Query(
    query::AgentQuery,
    intents::IntentQuery,
    taxonomy::TaxonomyQuery,
    records::RecordFields,
    failures::FailureQuery,
);

pub struct Engine {
    schema: ValidatedSchema<Query, mutation::Mutation, subscription::Subscription>,
    subgraph: subgraph::Schema,
    /// Parsed query texts. No answer is ever kept.
    parsed: Cache<String, Arc<ExecutableDocument>>,
    persisted: PersistedQueries,
}

impl Default for Engine {
    fn default() -> Self {
        Self {
            schema: ValidatedSchema::default(),
            subgraph: ValidatedSchema::default(),
            parsed: Cache::new(KEPT_QUERIES),
            persisted: PersistedQueries::default(),
        }
    }
}

fn file_style() -> SDLExportOptions {
    SDLExportOptions::new().prefer_single_line_descriptions().use_space_ident().indent_width(2)
}

pub fn schema_text() -> String {
    Engine::default().schema.executor.sdl_with_options(file_style())
}

pub fn subgraph_schema_text() -> String {
    subgraph::Schema::default().executor.sdl_with_options(file_style())
}

fn app<'a>(ctx: &Context<'a>) -> &'a Arc<App> {
    &Scope::of(ctx).app
}
