//! Keeps feedback summed up by reviewer and by tag, so that neither an event nor a query reads it all.

pub const SQL: &str = "
CREATE TABLE reviewers (
    agent_id {key} NOT NULL,
    chain_id BIGINT NOT NULL,
    reviewer {key} NOT NULL,
    mean DOUBLE PRECISION NOT NULL,
    total TEXT NOT NULL,
    PRIMARY KEY (agent_id, chain_id, reviewer)
){clustered};
CREATE INDEX reviewers_by_mean ON reviewers (agent_id, chain_id, mean, reviewer);

CREATE TABLE tag_totals (
    agent_id {key} NOT NULL,
    chain_id BIGINT NOT NULL,
    reviewer {key} NOT NULL,
    tag_digest BIGINT NOT NULL,
    entries BIGINT NOT NULL,
    total TEXT NOT NULL,
    PRIMARY KEY (agent_id, chain_id, reviewer, tag_digest)
);
";
