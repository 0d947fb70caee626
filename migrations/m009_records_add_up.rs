//! Keeps the order of the sources, and what lets an agent stay the same when it moves or comes back.

pub const SQL: &str = "
ALTER TABLE pulls ADD COLUMN place BIGINT NOT NULL DEFAULT 0;
ALTER TABLE pulls ADD COLUMN is_retired BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE pulls ADD COLUMN highest_block BIGINT;
ALTER TABLE pulled_agents ADD COLUMN is_missing BOOLEAN NOT NULL DEFAULT FALSE;

CREATE TABLE catalogue_id (id BIGINT NOT NULL PRIMARY KEY);
INSERT INTO catalogue_id (id) VALUES ({tag});

CREATE TABLE departures (
    chain_id BIGINT NOT NULL,
    agent_id {key} NOT NULL,
    first_stored_at BIGINT NOT NULL,
    left_at BIGINT NOT NULL,
    PRIMARY KEY (chain_id, agent_id)
){clustered};
CREATE INDEX departures_by_time ON departures (left_at);

CREATE TABLE bare_ids (
    by_content {key} NOT NULL,
    source {key} NOT NULL,
    agent_id {key} NOT NULL,
    PRIMARY KEY (by_content, source)
){clustered};
";
