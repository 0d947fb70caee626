//! Keeps how pulling each source is going, and which agents each source lists.

pub const SQL: &str = "
CREATE TABLE pulls (
    name {key} NOT NULL PRIMARY KEY,
    kind TEXT NOT NULL,
    address_digest BIGINT NOT NULL,
    lease_holder BIGINT,
    leased_until BIGINT NOT NULL,
    paused_until BIGINT NOT NULL,
    attempted_at BIGINT,
    succeeded_at BIGINT,
    walked_at BIGINT,
    checkpoint TEXT,
    error TEXT,
    warning TEXT
);

CREATE TABLE pulled_agents (
    source {key} NOT NULL,
    chain_id BIGINT NOT NULL,
    agent_id {key} NOT NULL,
    PRIMARY KEY (source, chain_id, agent_id)
){clustered};
";
