//! Long texts, kept once however many rows have them.

pub const SQL: &str = "
CREATE TABLE shared_texts (
    name {key} NOT NULL PRIMARY KEY,
    uses BIGINT NOT NULL,
    literal TEXT NOT NULL
);
";
