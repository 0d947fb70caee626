//! Runs a GraphQL request, for both schemas and whatever carried it.
//!
//! async-graphql supplies the parser, the validator and the resolvers. Left to itself it keeps a whole answer
//! as a tree of values, answers fields in the order in which they finish, and leaves out those that fail.
//! So a request takes these steps:
//!
//! 1. `request` parses the text, or finds it in a cache. `cost` checks it against the limits in linear
//!    time, and chooses its lane. The requests of a batch share the limits.
//! 2. `validation` validates a text once. Later, only its variables are looked at.
//! 3. `flatten` collects the fields, so that each runs once and nothing later meets a fragment or directive.
//! 4. async-graphql calls the resolvers. They share a `scope`, and count their output through `charges`.
//! 5. `lists` resolves one item at a time, writes it as JSON and drops it. That JSON travels on through
//!    async-graphql as binary values.
//! 6. `completion` turns failed fields into nulls and passes those up. `writing` then puts the fields in the
//!    order asked for. Both happen for each item of a list, and once more for the root.
//!
//! The result is an `answer`, whose type says whether execution began. `subscribing` takes steps 1 to 3
//! once, and the others for each event.

pub mod answer;
pub mod charges;
mod completion;
mod cost;
pub mod errors;
pub mod flatten;
pub mod lists;
pub mod persisted;
pub mod request;
pub mod scope;
pub mod subscribing;
mod validation;
pub mod writing;

use std::sync::Arc;

use async_graphql::parser::types::ExecutableDocument;
use async_graphql::{EmptyMutation, EmptySubscription, SDLExportOptions, Schema, ValidationMode, Value};
use quick_cache::sync::Cache;

use self::persisted::PersistedQueries;
use self::validation::ValidatedSchema;
use super::mutation::Mutation;
use super::subscription::{Event, Subscription};
use super::{Query, subgraph};

const KEPT_QUERIES: usize = 512;
/// A longer text is parsed and validated anew each time.
const LONGEST_KEPT_QUERY: usize = 4096;

pub struct Engine {
    pub(super) main: ValidatedSchema<Query, Mutation, Subscription>,
    pub(super) subgraph: ValidatedSchema<subgraph::Query, EmptyMutation, EmptySubscription>,
    /// A subscription's event is answered as a query of this schema.
    events: Schema<Event, EmptyMutation, EmptySubscription>,
    /// Parsed query texts. No answer is ever kept.
    parsed: Cache<String, Arc<ExecutableDocument>>,
    persisted: PersistedQueries,
}

impl Default for Engine {
    fn default() -> Self {
        Self {
            main: ValidatedSchema::default(),
            subgraph: ValidatedSchema::default(),
            events: Schema::build(Event, EmptyMutation, EmptySubscription)
                .validation_mode(ValidationMode::Fast)
                .finish(),
            parsed: Cache::new(KEPT_QUERIES),
            persisted: PersistedQueries::default(),
        }
    }
}

impl Engine {
    /// Whether a value is one of an input type of the main schema.
    pub fn fits(&self, value: &Value, type_name: &str) -> bool {
        self.main.fits(value, type_name)
    }
}

fn file_style() -> SDLExportOptions {
    SDLExportOptions::new().prefer_single_line_descriptions().use_space_ident().indent_width(2)
}

pub fn schema_text() -> String {
    Engine::default().main.executor.sdl_with_options(file_style())
}

pub fn subgraph_schema_text() -> String {
    Engine::default().subgraph.executor.sdl_with_options(file_style())
}
