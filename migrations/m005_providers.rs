//! Keeps each chain's state, why fetches fail, which hosts are paused, and how far a block has got.

pub const SQL: &str = "
ALTER TABLE chains ADD COLUMN state TEXT;
ALTER TABLE chains ADD COLUMN polled_at BIGINT;
ALTER TABLE chains ADD COLUMN followed_until BIGINT NOT NULL DEFAULT 0;
ALTER TABLE chains ADD COLUMN wanted_block BIGINT;
ALTER TABLE chains ADD COLUMN coverage TEXT;

ALTER TABLE fetches ADD COLUMN cause TEXT;
UPDATE fetches SET cause = 'unknown' WHERE attempted_at > COALESCE(succeeded_at, -1);
CREATE INDEX fetches_failing ON fetches (host, cause) WHERE cause IS NOT NULL;

CREATE TABLE host_pauses (
    host {key} NOT NULL PRIMARY KEY,
    ends_at BIGINT NOT NULL
);

CREATE TABLE block_sweeps (
    id BIGINT NOT NULL PRIMARY KEY,
    last_read TEXT,
    changed_agents BIGINT NOT NULL DEFAULT 0,
    is_finished BOOLEAN NOT NULL DEFAULT FALSE
);
INSERT INTO block_sweeps (id) SELECT 1 WHERE EXISTS (SELECT 1 FROM blocks WHERE kind = 'host');
";
