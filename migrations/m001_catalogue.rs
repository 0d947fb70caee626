//! Creates every table. `src/store/entities.rs` says what the columns mean.

pub const SQL: &str = "
CREATE TABLE agents (
    chain_id BIGINT NOT NULL,
    agent_id {key} NOT NULL,
    seq BIGINT NOT NULL,
    sources TEXT NOT NULL,
    PRIMARY KEY (chain_id, agent_id)
);

CREATE TABLE changes (
    seq {row_id} PRIMARY KEY,
    tag BIGINT NOT NULL,
    logged_at BIGINT NOT NULL,
    chain_id BIGINT NOT NULL,
    agent_id {key} NOT NULL,
    previous_seq BIGINT,
    previous_sources TEXT
);
CREATE INDEX changes_by_previous ON changes (previous_seq) WHERE previous_seq IS NOT NULL;
INSERT INTO changes (seq, tag, logged_at, chain_id, agent_id) VALUES (0, {tag}, 0, 0, '');

CREATE TABLE fetches (
    id {row_id} PRIMARY KEY,
    digest BIGINT NOT NULL,
    target TEXT NOT NULL,
    host {key} NOT NULL,
    due_at BIGINT,
    leased_until BIGINT NOT NULL,
    lease_holder BIGINT,
    attempted_at BIGINT,
    succeeded_at BIGINT,
    is_spreading BOOLEAN NOT NULL,
    state TEXT
);
CREATE INDEX fetches_by_digest ON fetches (digest);
CREATE INDEX fetches_by_due ON fetches (due_at, host, leased_until);
CREATE INDEX fetches_spreading ON fetches (id) WHERE is_spreading;

CREATE TABLE fetch_links (
    fetch_id BIGINT NOT NULL,
    chain_id BIGINT NOT NULL,
    agent_id {key} NOT NULL,
    PRIMARY KEY (fetch_id, chain_id, agent_id)
){clustered};

CREATE TABLE presences (
    agent_id {key} NOT NULL PRIMARY KEY,
    seen_at_ms BIGINT NOT NULL,
    ttl_ms BIGINT,
    expires_at_ms BIGINT
){clustered};
CREATE INDEX presences_by_expiry ON presences (expires_at_ms);

CREATE TABLE blocks (
    kind {key} NOT NULL,
    name {key} NOT NULL,
    PRIMARY KEY (kind, name)
){clustered};

CREATE TABLE chains (
    chain_id BIGINT NOT NULL PRIMARY KEY,
    registry TEXT NOT NULL,
    indexed_block BIGINT,
    head_block BIGINT,
    error TEXT,
    skipped_logs BIGINT NOT NULL,
    leased_until BIGINT NOT NULL,
    lease_holder BIGINT
);

CREATE TABLE chain_checkpoints (
    chain_id BIGINT NOT NULL,
    block BIGINT NOT NULL,
    hash TEXT NOT NULL,
    PRIMARY KEY (chain_id, block)
){clustered};

CREATE TABLE chain_undos (
    chain_id BIGINT NOT NULL,
    block BIGINT NOT NULL,
    earlier TEXT NOT NULL,
    PRIMARY KEY (chain_id, block)
);

CREATE TABLE chain_records (
    agent_id {key} NOT NULL,
    chain_id BIGINT NOT NULL,
    kind {key} NOT NULL,
    name {key} NOT NULL,
    block_time BIGINT NOT NULL,
    block BIGINT NOT NULL,
    log_index BIGINT NOT NULL,
    score DOUBLE PRECISION,
    body TEXT NOT NULL,
    PRIMARY KEY (agent_id, chain_id, kind, name)
);
CREATE INDEX chain_records_by_time ON chain_records (kind, block_time, block, log_index);
";
