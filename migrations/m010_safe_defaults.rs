//! Notes for each agent whether a fetch's answer has reached it, and has every source walked again.

pub const SQL: &str = "
ALTER TABLE fetch_links ADD COLUMN is_behind BOOLEAN NOT NULL DEFAULT FALSE;
UPDATE fetch_links SET is_behind = TRUE WHERE fetch_id IN (SELECT id FROM fetches WHERE is_spreading);
CREATE INDEX fetch_links_behind ON fetch_links (fetch_id) WHERE is_behind;
DROP INDEX fetches_spreading;
ALTER TABLE fetches DROP COLUMN is_spreading;

UPDATE pulls SET checkpoint = NULL;
";
