//! Keeps embeddings, which are derived but cost too much to work out twice.

pub const SQL: &str = "
CREATE TABLE embedding_models (
    id BIGINT NOT NULL PRIMARY KEY,
    name TEXT NOT NULL,
    used_at BIGINT NOT NULL,
    last_serial BIGINT NOT NULL,
    error TEXT
);

CREATE TABLE embeddings (
    model BIGINT NOT NULL,
    digest BIGINT NOT NULL,
    wanted_at BIGINT NOT NULL,
    priority BIGINT NOT NULL,
    leased_until BIGINT NOT NULL,
    serial BIGINT,
    text TEXT,
    vector {bytes},
    PRIMARY KEY (model, digest)
);
CREATE INDEX embeddings_waiting ON embeddings (model, priority, leased_until) WHERE serial IS NULL;
CREATE INDEX embeddings_by_serial ON embeddings (model, serial) WHERE serial IS NOT NULL;
";
