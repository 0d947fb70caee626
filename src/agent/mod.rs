//! The domain: what an agent is, where its data comes from, and how one asks for agents.

mod address;
mod author;
mod calling;
mod chain_record;
mod checks;
mod claims;
mod clauses;
mod copies;
mod deployments;
mod facet;
mod filter;
mod fold;
mod history;
mod key;
mod listing;
mod needed_words;
mod outside_names;
mod pattern;
mod profile;
mod publisher;
mod query;
mod ratings;
mod searched;
mod sources;
mod spelling;
mod target;
mod tokens;
mod unspaced;
mod version;
mod watching;
mod word_forms;
mod words;

pub use address::{
    AddressFault, address_fault, host_of, host_path, is_public_address, named_host, origin_of, reached_address,
};
pub use author::Author;
pub use calling::{Interface, NeededValue, Package, Provider, SecurityKind, SecurityScheme};
pub use chain_record::{
    ChainRecord, EventPlace, Feedback, FeedbackResponse, Metadata, RecordBody, RecordKey, RecordKind, Validation,
};
pub use checks::{Check, CheckResult, CheckState};
pub use claims::Claims;
pub use clauses::clauses;
pub use copies::CopyGroup;
pub use deployments::{chain_name, chain_named, default_stall_seconds, known_deployment};
pub use facet::{Facet, Flag, Number, TextField, offer_detail, offer_terms, sortable_float};
pub use filter::{Filter, Matcher};
pub use fold::{fold, fold_id, is_pictograph, skill_name};
pub use history::{Ages, DAY_SECONDS, Event, EventKind, Topic, Watched};
pub use key::{Account, AgentId, AgentKey, Origin};
pub use listing::{Capability, Endpoint, Listing, TrustLevel};
pub use needed_words::{NeededWord, NeededWords};
pub use outside_names::{ard_identifier, borrows_server_name, is_ard_domain, server_name};
pub use pattern::{Anchor, Comparison, Pattern};
pub use profile::{Agent, Documents, FetchState, FetchStatus, Health, Probe, Scores, Skill, SkillSource};
pub use publisher::publisher_of;
pub use query::{
    Collation, Cursor, Direction, Level, Position, Search, Sort, SortValue, Statistics, TextMode, TextQuery,
};
pub use ratings::{LISTED_REVIEWERS, Ratings, ReviewerPlace, TagTotal, Total, median};
pub use searched::{TextPart, embedded_name, embedded_skill, embedded_texts};
pub use sources::{
    ChainState, Fetched, Imported, ImportedReputation, Outcome, Past, Published, Pulled, Reading, Sources, Wall,
};
pub use spelling::alphabetical;
pub use target::{Target, TargetKind};
pub use version::{VersionRange, parse_version};
pub use watching::KeyList;
pub use word_forms::{QueryTerm, WordForms, may_be_typo};
pub use words::{QueryWord, all_words, as_phrase, is_filler, query_words, visit_indexed_words, word_set};
