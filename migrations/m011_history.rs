//! Keeps each agent's events, and each address's uptime.

pub const SQL: &str = "
ALTER TABLE fetches ADD COLUMN reread_at BIGINT NOT NULL DEFAULT 0;
ALTER TABLE fetches ADD COLUMN response_ms BIGINT;
ALTER TABLE departures ADD COLUMN last_changed_at BIGINT;

CREATE TABLE agent_events (
    agent_id {key} NOT NULL,
    chain_id BIGINT NOT NULL,
    seq BIGINT NOT NULL,
    topic BIGINT NOT NULL,
    noticed_at BIGINT NOT NULL,
    block BIGINT,
    bytes BIGINT NOT NULL,
    events TEXT NOT NULL,
    PRIMARY KEY (agent_id, chain_id, seq, topic)
);
CREATE INDEX agent_events_by_time ON agent_events (noticed_at);
CREATE INDEX agent_events_by_block ON agent_events (chain_id, block) WHERE block IS NOT NULL;

CREATE TABLE health_spans (
    digest BIGINT NOT NULL,
    starts_at BIGINT NOT NULL,
    ends_at BIGINT NOT NULL,
    is_up BOOLEAN NOT NULL,
    PRIMARY KEY (digest, starts_at)
){clustered};
CREATE INDEX health_spans_by_end ON health_spans (ends_at);
";
