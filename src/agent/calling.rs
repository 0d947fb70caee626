//! How an agent is called.

use serde::{Deserialize, Serialize};

/// An address that takes calls, as opposed to one that only describes the agent.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Interface {
    /// `A2A`, `MCP`, or what a listing named.
    pub protocol: String,
    pub url: String,
    pub transport: Option<String>,
    pub protocol_version: Option<String>,
    /// A2A calls to a shared address must name it.
    pub tenant: Option<String>,
    pub required_extensions: Vec<String>,
    /// Any one of these logins is enough. Each names the security schemes that it needs together.
    pub logins: Vec<Vec<String>>,
    pub headers: Vec<NeededValue>,
    /// Of the address. Those with a default are filled in.
    pub variables: Vec<NeededValue>,
}

impl Interface {
    pub const A2A: &str = "A2A";
    pub const MCP: &str = "MCP";
    /// In place of a transport: the address is that of a document which says where to connect.
    pub const SERVER_CARD: &str = "server-card";

    pub fn new(protocol: &str, url: String) -> Self {
        Self { protocol: protocol.to_owned(), url, ..Self::default() }
    }

    /// A gRPC address is written `host:port`, with no scheme.
    pub fn absolute_url(&self) -> String {
        let is_grpc = self.transport.as_ref().is_some_and(|transport| transport.eq_ignore_ascii_case("grpc"));
        if is_grpc && !self.url.contains("://") { format!("grpcs://{}", self.url) } else { self.url.clone() }
    }
}

/// A header, variable or argument that a call or an installation takes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct NeededValue {
    pub name: String,
    pub description: Option<String>,
    pub is_required: bool,
    pub is_secret: bool,
    /// A fixed value, or a template such as `Bearer {token}`.
    pub value: Option<String>,
    pub default: Option<String>,
    /// An argument that is given without its name.
    pub is_positional: bool,
}

/// A way to install an MCP server.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Package {
    /// Such as `npm`, `pypi` or `oci`.
    pub registry_type: String,
    pub identifier: String,
    pub version: Option<String>,
    /// What runs it, such as `npx`.
    pub runtime_hint: Option<String>,
    pub transport: Option<String>,
    pub runtime_arguments: Vec<NeededValue>,
    pub package_arguments: Vec<NeededValue>,
    pub environment_variables: Vec<NeededValue>,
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
