//! The database schema, for SQLite and PostgreSQL. A released migration is never edited.

mod m001_catalogue;
mod m002_format;
mod m003_embeddings;
mod m004_reputation;
mod m005_providers;
mod m006_sources;
mod m007_records_by_agent;
mod m008_shared_texts;
mod m009_records_add_up;
mod m010_safe_defaults;
mod m011_history;
mod m012_listed_servers;

pub struct Migration {
    pub name: &'static str,
    sql: &'static str,
}

/// Its tables must be filled from the stored feedback.
pub const REPUTATION: &str = "m004_reputation";
/// Its `bare_ids` must be filled from the stored agents.
pub const RECORDS_ADD_UP: &str = "m009_records_add_up";
/// The stored agents must be searched for secrets.
pub const SAFE_DEFAULTS: &str = "m010_safe_defaults";

pub const MIGRATIONS: [Migration; 12] = [
    Migration { name: "m001_catalogue", sql: m001_catalogue::SQL },
    Migration { name: "m002_format", sql: m002_format::SQL },
    Migration { name: "m003_embeddings", sql: m003_embeddings::SQL },
    Migration { name: REPUTATION, sql: m004_reputation::SQL },
    Migration { name: "m005_providers", sql: m005_providers::SQL },
    Migration { name: "m006_sources", sql: m006_sources::SQL },
    Migration { name: "m007_records_by_agent", sql: m007_records_by_agent::SQL },
    Migration { name: "m008_shared_texts", sql: m008_shared_texts::SQL },
    Migration { name: RECORDS_ADD_UP, sql: m009_records_add_up::SQL },
    Migration { name: SAFE_DEFAULTS, sql: m010_safe_defaults::SQL },
    Migration { name: "m011_history", sql: m011_history::SQL },
    Migration { name: "m012_listed_servers", sql: m012_listed_servers::SQL },
];

/// The record of applied migrations, under the name that every release looks for.
pub const CREATE_HISTORY: &str =
    "CREATE TABLE IF NOT EXISTS seaql_migrations (version VARCHAR NOT NULL PRIMARY KEY, applied_at BIGINT NOT NULL)";

impl Migration {
    /// `tag` is a random number, for a migration that needs one.
    pub fn statements(&self, is_sqlite: bool, tag: i64) -> String {
        let for_backend = |sqlite, postgres| if is_sqlite { sqlite } else { postgres };
        self.sql
            // Keys sort by bytes in both databases, whatever PostgreSQL's locale.
            .replace("{key}", for_backend("TEXT", "TEXT COLLATE \"C\""))
            .replace("{row_id}", for_backend("INTEGER", "BIGINT"))
            .replace("{clustered}", for_backend(" WITHOUT ROWID", ""))
            .replace("{bytes}", for_backend("BLOB", "BYTEA"))
            .replace("{tag}", &tag.to_string())
    }
}
