//! The output types that say how to call an agent.

use async_graphql::{Enum, SimpleObject};

use crate::agent;

/// An address that takes calls.
#[derive(SimpleObject)]
pub struct AgentInterface {
    /// `A2A`, `MCP`, or what the agent told a registry protocol, such as `http`.
    protocol: String,
    /// As declared. It need not be reachable: see `callable`.
    url: String,
    /// Such as `JSONRPC`, `GRPC` or `HTTP+JSON`, where known.
    transport: Option<String>,
    /// The protocol's version at this address, where known.
    protocol_version: Option<String>,
}

impl From<agent::Interface> for AgentInterface {
    fn from(agent::Interface { protocol, url, transport, protocol_version }: agent::Interface) -> Self {
        Self { protocol, url, transport, protocol_version }
    }
}

/// A kind of login.
#[derive(Enum, Clone, Copy, PartialEq, Eq)]
#[graphql(remote = "agent::SecurityKind")]
pub enum SecuritySchemeType {
    /// A key in a header, a query parameter or a cookie.
    ApiKey,
    /// The `Authorization` header.
    Http,
    /// OAuth 2.0.
    #[graphql(name = "OAUTH2")]
    Oauth2,
    /// OpenID Connect.
    OpenIdConnect,
    /// A client certificate.
    MutualTls,
    /// One that A2A does not define.
    Other,
}

/// One way of logging in to an agent, from its card.
#[derive(SimpleObject)]
pub struct SecurityScheme {
    /// The card's own name for it.
    name: String,
    /// Its kind.
    #[graphql(name = "type")]
    kind: SecuritySchemeType,
    /// What the card says about it.
    description: Option<String>,
    /// For `HTTP`, such as `bearer`.
    scheme: Option<String>,
    /// For `API_KEY`: `header`, `query` or `cookie`.
    location: Option<String>,
    /// For `API_KEY`, the name of that header, parameter or cookie.
    parameter_name: Option<String>,
    /// Where a token, or the provider's configuration, is to be had.
    url: Option<String>,
    /// Whether one of the card's security requirements names it.
    required: bool,
}

impl From<agent::SecurityScheme> for SecurityScheme {
    fn from(scheme: agent::SecurityScheme) -> Self {
        let agent::SecurityScheme { name, kind, description, scheme, location, parameter_name, url, is_required } =
            scheme;
        Self { name, kind: kind.into(), description, scheme, location, parameter_name, url, required: is_required }
    }
}

/// Who runs an agent, in its own words.
#[derive(SimpleObject)]
pub struct AgentProvider {
    /// Its name.
    organization: Option<String>,
    /// Its site.
    url: Option<String>,
}

impl From<agent::Provider> for AgentProvider {
    fn from(agent::Provider { organization, url }: agent::Provider) -> Self {
        Self { organization, url }
    }
}
