//! The output types that say how to call an agent.

use std::sync::Arc;

use async_graphql::{ComplexObject, Context, Enum, SimpleObject};

use super::engine::charges::{charged, charged_texts};
use super::engine::lists::List;
use crate::agent;
use crate::catalogue::error::Result;

/// An address that takes calls.
#[derive(SimpleObject)]
#[graphql(complex)]
pub struct AgentInterface {
    /// `A2A`, `MCP`, or what the agent told a registry protocol, such as `http`.
    protocol: String,
    /// As declared, with the defaults of its `variables` filled in. It need not be reachable: see `callable`.
    url: String,
    /// Such as `JSONRPC`, `GRPC` or `HTTP+JSON`, where known.
    transport: Option<String>,
    /// The protocol's version at this address, where known.
    protocol_version: Option<String>,
    /// An A2A call must name it: as `params.tenant`, or before the path under HTTP+JSON.
    tenant: Option<String>,
    #[graphql(skip)]
    declared: agent::Interface,
    #[graphql(skip)]
    agent: Arc<agent::Agent>,
}

impl AgentInterface {
    pub fn new(declared: agent::Interface, agent: &Arc<agent::Agent>) -> Self {
        Self {
            protocol: declared.protocol.clone(),
            url: declared.url.clone(),
            transport: declared.transport.clone(),
            protocol_version: declared.protocol_version.clone(),
            tenant: declared.tenant.clone(),
            declared,
            agent: agent.clone(),
        }
    }
}

#[ComplexObject]
impl AgentInterface {
    /// The URIs that an A2A call must list in the header `A2A-Extensions`.
    async fn required_extensions(&self, ctx: &Context<'_>) -> Result<List<&String>> {
        charged_texts(ctx, &self.declared.required_extensions)
    }

    /// Any one of these is enough, by the card of this address. Empty if it requires none.
    async fn logins(&self) -> List<Login> {
        self.declared.logins.iter().map(|names| Login { names: names.clone(), agent: self.agent.clone() }).collect()
    }

    /// The headers that an MCP server takes.
    async fn headers(&self, ctx: &Context<'_>) -> Result<List<NeededValue>> {
        charged(ctx, &self.declared.headers)
    }

    /// The `{names}` in an MCP server's address.
    async fn variables(&self, ctx: &Context<'_>) -> Result<List<NeededValue>> {
        charged(ctx, &self.declared.variables)
    }
}

pub struct Login {
    names: Vec<String>,
    agent: Arc<agent::Agent>,
}

/// One way to be let in.
#[async_graphql::Object]
impl Login {
    /// All of these go with the same call. Empty if the card lets a call in without any.
    async fn schemes(&self, ctx: &Context<'_>) -> Result<List<SecurityScheme>> {
        let named = self.agent.claims.security_schemes.iter().filter(|scheme| self.names.contains(&scheme.name));
        charged(ctx, &Vec::from_iter(named.cloned()))
    }
}

/// A header, variable or argument that a call or an installation takes.
#[derive(SimpleObject)]
pub struct NeededValue {
    /// For a positional argument, a hint at what it is. That may be empty.
    name: String,
    /// What it is for.
    description: Option<String>,
    /// Whether it must be given.
    is_required: bool,
    /// Whether it is a key or a password.
    is_secret: bool,
    /// A fixed value, or a template such as `Bearer {token}`.
    value: Option<String>,
    /// What holds if it is not given.
    default: Option<String>,
    /// Whether it is an argument that is given without its name.
    is_positional: bool,
}

impl From<agent::NeededValue> for NeededValue {
    fn from(needed: agent::NeededValue) -> Self {
        let agent::NeededValue { name, description, is_required, is_secret, value, default, is_positional } = needed;
        Self { name, description, is_required, is_secret, value, default, is_positional }
    }
}

/// A way to install an MCP server.
#[derive(SimpleObject)]
#[graphql(complex)]
pub struct Package {
    /// Such as `npm`, `pypi` or `oci`.
    registry_type: String,
    /// Its name there.
    identifier: String,
    /// Its version there, where known.
    version: Option<String>,
    /// What runs it, such as `npx`.
    runtime_hint: Option<String>,
    /// Such as `stdio`.
    transport: Option<String>,
    #[graphql(skip)]
    declared: agent::Package,
}

impl From<agent::Package> for Package {
    fn from(declared: agent::Package) -> Self {
        Self {
            registry_type: declared.registry_type.clone(),
            identifier: declared.identifier.clone(),
            version: declared.version.clone(),
            runtime_hint: declared.runtime_hint.clone(),
            transport: declared.transport.clone(),
            declared,
        }
    }
}

#[ComplexObject]
impl Package {
    /// For what runs it. They come before the package's name.
    async fn runtime_arguments(&self, ctx: &Context<'_>) -> Result<List<NeededValue>> {
        charged(ctx, &self.declared.runtime_arguments)
    }

    /// They come after the package's name.
    async fn package_arguments(&self, ctx: &Context<'_>) -> Result<List<NeededValue>> {
        charged(ctx, &self.declared.package_arguments)
    }

    /// What it reads from its environment.
    async fn environment_variables(&self, ctx: &Context<'_>) -> Result<List<NeededValue>> {
        charged(ctx, &self.declared.environment_variables)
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
