//! Gives the stored JSON a format version, and what follows the log a place to keep its position.

// The first release checks for migrations only at start. Renaming a column that all its writes use
// stops one that is still running from dropping the fields that it does not know.
pub const SQL: &str = "
ALTER TABLE changes RENAME COLUMN previous_sources TO sources_before;

CREATE TABLE stored_format (version BIGINT NOT NULL);
INSERT INTO stored_format (version) VALUES (1);

CREATE TABLE bookmarks (
    name {key} NOT NULL PRIMARY KEY,
    version BIGINT NOT NULL,
    seq BIGINT NOT NULL,
    tag BIGINT NOT NULL,
    scan TEXT
);
";
