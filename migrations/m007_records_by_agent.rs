//! Finds one agent's feedback in order of time, without passing everyone else's.

pub const SQL: &str = "
CREATE INDEX chain_records_by_agent ON chain_records (agent_id, chain_id, kind, block_time, block, log_index);
";
