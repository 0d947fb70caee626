//! How an agent is called.

use serde::{Deserialize, Serialize};

/// An address that takes calls, as opposed to one that only describes the agent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Interface {
    /// `A2A`, `MCP`, or what a listing named.
    pub protocol: String,
    pub url: String,
    pub transport: Option<String>,
    pub protocol_version: Option<String>,
}

impl Interface {
    pub const A2A: &str = "A2A";
    pub const MCP: &str = "MCP";
}

/// One way of logging in to an agent.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SecurityScheme {
    /// The card's own name for it.
    pub name: String,
    pub kind: SecurityKind,
    pub description: Option<String>,
    /// For HTTP authentication, such as `bearer`.
    pub scheme: Option<String>,
    /// Where an API key goes, and under which name.
    pub location: Option<String>,
    pub parameter_name: Option<String>,
    /// Where a token or the provider's configuration is to be had.
    pub url: Option<String>,
    /// One of the card's security requirements names it.
    pub is_required: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum SecurityKind {
    ApiKey,
    Http,
    Oauth2,
    OpenIdConnect,
    MutualTls,
    #[default]
    Other,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Provider {
    pub organization: Option<String>,
    pub url: Option<String>,
}
