//! The fixed limits. The ones that an operator may change are in the settings.

pub const DOCUMENT_BYTES: usize = 1 << 20;
/// One answer of an MCP server.
pub const TOOL_PAGE_BYTES: usize = 4 << 20;
/// Of all the tools of one server.
pub const TOOL_SCHEMA_BYTES: usize = 2 << 20;
pub const JSON_DEPTH: usize = 64;
/// In one record. A value takes forty times more memory than its shortest text.
pub const JSON_VALUES: usize = 600_000;
pub const CELLS_PER_ROW: usize = 20_000;
pub const ENTRIES_PER_PAGE: usize = 100_000;
/// A signature is checked over several forms of the whole card.
pub const SIGNED_CARD_BYTES: usize = 128 << 10;
pub const SKILLS_PER_AGENT: usize = 1000;
pub const SKILL_ID_CHARS: usize = 512;
pub const CARDS_PER_AGENT: usize = 8;
/// Keeps a fetch target's host inside PostgreSQL's limit for an index entry.
pub const URL_BYTES: usize = 2000;
/// An import record may carry an agent URI, a registration and cards, each escaped as JSON text.
pub const RECORD_BYTES: usize = 32 << 20;
pub const FILTER_VALUES: usize = 1000;
/// The most that a request's filters may weigh, by `Filter::weight`.
pub const FILTER_WEIGHT: usize = 25_000;
pub const GRAPHQL_DEPTH: usize = 20;
/// With every fragment and variable expanded, and each value counted as 32 bytes plus its text.
pub const GRAPHQL_ARGUMENT_BYTES: u64 = 16 << 20;
/// The fields that ask the store about one agent at a time. This is four for each agent of a full page.
pub const STORE_LOOKUPS: usize = 40_000;
pub const RESPONSES_PER_FEEDBACK: usize = 100;
pub const REQUESTS_PER_BATCH: usize = 100;
pub const VERSION_BYTES: usize = 256;
/// Under `ALL_WORDS`, and in a phrase of `skills_match`.
pub const SEARCH_WORDS: usize = 64;
/// Different words, under `BEST_MATCH`.
pub const RANKED_WORDS: usize = 400;
pub const RANKED_TEXT_BYTES: usize = 16 << 10;
/// Each costs a call to the model, which may be a paid service.
pub const EMBEDDED_TEXTS_PER_REQUEST: usize = 16;
pub const SUBSCRIPTIONS_PER_SOCKET: usize = 100;
pub const REDIRECTS: usize = 5;
pub const REORG_BLOCKS: i64 = 256;
