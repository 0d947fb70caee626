//! Reads registrations, agent URIs, cards and import records. Pure: no I/O and no clock.
//! Only this module knows the dialects that real documents come in.

mod advice;
mod assemble;
mod bare_name;
mod calling;
mod card;
mod checks;
mod chosen_cards;
mod chosen_registration;
mod client_config;
mod damage;
mod emptiness;
mod entrusted;
mod entry;
mod export;
mod facts;
mod fields;
mod health;
mod history;
pub mod json;
mod mcp_documents;
mod mcp_tools;
mod memo;
mod merge;
mod named_agents;
mod oasf;
mod plan;
mod precedence;
mod reach;
mod registration;
mod rtfs_card;
mod scattered;
mod scores;
mod secret_values;
mod served;
mod server_record;
mod services;
mod skills;
mod tool_definitions;
mod uri;

pub use advice::{document_errors, publishers_warnings};
pub use assemble::{Assembled, assemble};
pub use bare_name::{BareIds, bare_name, short_hash};
pub use card::{Card, CardCandidate, card_candidates, spellings};
pub use checks::{read_domain_proof, read_key_set};
pub use emptiness::empty_agent;
pub use entrusted::{entrusted_targets, withhold_outcomes};
pub use entry::{
    Bare, DayOrder, Entry, EntryContext, Leftovers, Link, Notice, Paging, Refusal, Role, field_named, plain_name,
    read_entry, readable_key,
};
pub use export::{EXPORTED_FIELDS, OBSERVED_FIELDS, export_record, observed_fields};
pub use history::{Cause, Happened, follow_change};
pub use mcp_tools::ToolList;
pub use merge::{clear_field, combined_record, lost_documents, merged};
pub use plan::{PLAN_VERSION, Plan, plan};
pub use registration::Registration;
pub use rtfs_card::read_rtfs_card;
pub use served::{Secrets, keep_secrets, served_key};
pub use server_record::{NO_VERSION, server_record, server_version};
pub use skills::check_capabilities;
pub use tool_definitions::{DefinitionPart, ToolDefinitions, addresses_offering};
pub use uri::{AgentUri, gateway_path, web_url};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DocumentError {
    #[error("the document is larger than the limit of {} bytes", crate::limits::DOCUMENT_BYTES)]
    TooLarge,
    #[error("the JSON is nested deeper than the limit of {} levels", crate::limits::JSON_DEPTH)]
    TooDeep,
    #[error("the JSON has more than the limit of {} values", crate::limits::JSON_VALUES)]
    TooManyValues,
    #[error("the document is a web page, not JSON")]
    WebPage,
    #[error("the document is empty")]
    Empty,
    #[error("not valid JSON: {0}")]
    Syntax(String),
    #[error("the JSON is not an object")]
    NotAnObject,
    #[error("the JSON has no registration field, such as `name` or `services`")]
    NotARegistration,
    #[error("the JSON is not an agent card: it needs `skills`, or `name` with `url`")]
    NotACard,
    #[error("the JSON is not a key set: it needs a list `keys`")]
    NotAKeySet,
    #[error("the JSON has no list `tools`")]
    NoTools,
}
