//! Notes which servers each view of the MCP registry's API has listed, so that it can tell of their deletion.

pub const SQL: &str = "
CREATE TABLE listed_servers (
    view_name {key} NOT NULL,
    name {key} NOT NULL,
    version TEXT NOT NULL,
    entered_at BIGINT,
    gone_at BIGINT,
    is_in_doubt BOOLEAN NOT NULL,
    PRIMARY KEY (view_name, name)
){clustered};
CREATE INDEX listed_servers_gone ON listed_servers (view_name, gone_at) WHERE gone_at IS NOT NULL;
CREATE INDEX listed_servers_entered ON listed_servers (view_name, entered_at) WHERE entered_at IS NOT NULL;
";
