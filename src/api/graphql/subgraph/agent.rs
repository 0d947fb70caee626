//! The entities `Agent` and `AgentRegistrationFile`.

use std::collections::HashSet;
use std::sync::Arc;

use async_graphql::{Context, ID, Object};

use super::scalars::{BigInt, Bytes};
use crate::agent::{self, Account, Interface, SkillSource, fold_id};
use crate::api::graphql::Scope;
use crate::api::graphql::engine::charges::{charged_text, charged_texts};
use crate::api::graphql::engine::lists::{Lazy, List};
use crate::catalogue::Hit;
use crate::catalogue::error::Result;
use crate::document::{AgentUri, gateway_path};

pub struct Agent {
    hit: Hit,
    agent: Arc<agent::Agent>,
}

pub struct AgentRegistrationFile(Arc<agent::Agent>);

/// As the subgraph sorts URIs. A gateway's URL counts as IPFS.
pub fn uri_type(uri: &str) -> &'static str {
    let has_scheme = |scheme: &str| uri.get(..scheme.len()).is_some_and(|start| start.eq_ignore_ascii_case(scheme));
    if has_scheme("data:") {
        return "data";
    }
    match AgentUri::read(uri) {
        AgentUri::Remote(address) if gateway_path(&address).is_some_and(|path| path.starts_with("ipfs/")) => "ipfs",
        _ if has_scheme("https://") => "https",
        _ if has_scheme("http://") => "http",
        _ => "unknown",
    }
}

fn address_of(ctx: &Context<'_>, account: Option<&String>) -> Result<Option<Bytes>> {
    Ok(charged_text(ctx, account.map(String::as_str))?.map(|account| Bytes(Account::parse(account).address)))
}

fn wallet_of(ctx: &Context<'_>, agent: &agent::Agent) -> Result<Option<Bytes>> {
    address_of(ctx, agent.account.as_ref().filter(|_| agent.has_wallet))
}

impl Agent {
    pub fn lazy(hit: Hit) -> Lazy<Self> {
        Lazy::new(move |ctx| {
            let (agent, bytes) = hit.agent_with_bytes()?;
            Ok((Self { hit: hit.clone(), agent }, Scope::of(ctx).reserve(bytes)?))
        })
    }

    fn uri(&self, ctx: &Context<'_>) -> Result<Option<String>> {
        let scope = Scope::of(ctx);
        // Once the response is too large, no more documents are unpacked.
        scope.check()?;
        let uri = self.hit.documents()?.uri.filter(|uri| !uri.is_empty());
        scope.charge(uri.as_ref().map_or(0, String::len)).map(|()| uri)
    }
}

/// A token of the chain's identity registry. Times are Unix seconds.
#[Object]
impl Agent {
    /// `CHAIN:AGENTID`.
    async fn id(&self) -> ID {
        self.agent.key.to_string().into()
    }

    /// The chain.
    async fn chain_id(&self) -> BigInt {
        BigInt::of(self.agent.key.chain_id)
    }

    /// The token id.
    async fn agent_id(&self) -> BigInt {
        BigInt::of(&self.agent.key.id)
    }

    /// Where its registration lives. Null if it names no place.
    #[graphql(name = "agentURI")]
    async fn agent_uri(&self, ctx: &Context<'_>) -> Result<Option<String>> {
        self.uri(ctx)
    }

    /// `ipfs`, `https`, `http`, `data` or `unknown`. Null without a URI.
    #[graphql(name = "agentURIType")]
    async fn agent_uri_type(&self, ctx: &Context<'_>) -> Result<Option<&'static str>> {
        Ok(self.uri(ctx)?.as_deref().map(uri_type))
    }

    /// The token holder. Null for an imported agent whose record names none.
    async fn owner(&self, ctx: &Context<'_>) -> Result<Option<Bytes>> {
        address_of(ctx, self.agent.owner.as_ref())
    }

    /// Its wallet. Null if none is set.
    async fn agent_wallet(&self, ctx: &Context<'_>) -> Result<Option<Bytes>> {
        wallet_of(ctx, &self.agent)
    }

    /// The address that the holder has approved for this token, if any.
    async fn operators(&self) -> Vec<Bytes> {
        self.agent.approved.iter().cloned().map(Bytes).collect()
    }

    /// When it was registered, or else first stored.
    async fn created_at(&self) -> BigInt {
        BigInt::of(self.agent.created_at)
    }

    /// Its last event on chain, or else its last change here.
    async fn updated_at(&self) -> BigInt {
        BigInt::of(self.agent.updated_at)
    }

    /// The amount of feedback that is not revoked.
    async fn total_feedback(&self) -> BigInt {
        BigInt::of(self.agent.total_feedback())
    }

    /// When it last got feedback, or else `createdAt`.
    async fn last_activity(&self) -> BigInt {
        BigInt::of(self.agent.last_activity_at)
    }

    /// Null until a document or a record has described the agent.
    async fn registration_file(&self) -> Option<AgentRegistrationFile> {
        self.agent.has_registration.then(|| AgentRegistrationFile(self.agent.clone()))
    }
}

impl AgentRegistrationFile {
    fn protocol_version(&self, protocol: &str) -> Option<&str> {
        let interface = self.0.claims.interfaces.iter().find(|interface| interface.protocol == protocol)?;
        interface.protocol_version.as_deref()
    }

    fn oasf_skill_ids(&self) -> impl Iterator<Item = &String> {
        self.0.claims.skills.iter().filter(|skill| skill.sources.contains(&SkillSource::Oasf)).map(|skill| &skill.id)
    }
}

/// What an agent says about itself, in its registration and its cards. A field is null where it says nothing.
#[Object]
impl AgentRegistrationFile {
    /// The agent's id, since an agent has one file at a time.
    async fn id(&self) -> ID {
        self.0.key.to_string().into()
    }

    /// `CHAIN:AGENTID`.
    async fn agent_id(&self) -> String {
        self.0.key.to_string()
    }

    /// The registration's own name, else the one from on-chain metadata or the card.
    async fn name(&self, ctx: &Context<'_>) -> Result<Option<&str>> {
        charged_text(ctx, self.0.overridden_name.as_deref().or(self.0.claims.name.as_deref()))
    }

    /// From the registration, else the card.
    async fn description(&self, ctx: &Context<'_>) -> Result<Option<&str>> {
        charged_text(ctx, self.0.claims.description.as_deref())
    }

    /// An image address, as declared.
    async fn image(&self, ctx: &Context<'_>) -> Result<Option<&str>> {
        charged_text(ctx, self.0.claims.image.as_deref())
    }

    /// Whether it says that it is active.
    async fn active(&self) -> Option<bool> {
        self.0.claims.active
    }

    /// Whether it takes x402 payments.
    #[graphql(name = "x402Support")]
    async fn x402_support(&self) -> Option<bool> {
        self.0.claims.x402
    }

    /// The trust models that it supports.
    async fn supported_trusts(&self, ctx: &Context<'_>) -> Result<List<&String>> {
        charged_texts(ctx, &self.0.claims.supported_trust)
    }

    /// Its first MCP service.
    async fn mcp_endpoint(&self, ctx: &Context<'_>) -> Result<Option<&str>> {
        charged_text(ctx, self.0.endpoint(Interface::MCP))
    }

    /// That service's protocol version.
    async fn mcp_version(&self, ctx: &Context<'_>) -> Result<Option<&str>> {
        charged_text(ctx, self.protocol_version(Interface::MCP))
    }

    /// Its first A2A service.
    #[graphql(name = "a2aEndpoint")]
    async fn a2a_endpoint(&self, ctx: &Context<'_>) -> Result<Option<&str>> {
        charged_text(ctx, self.0.a2a_endpoint.as_deref())
    }

    /// That service's protocol version, else its card's.
    #[graphql(name = "a2aVersion")]
    async fn a2a_version(&self, ctx: &Context<'_>) -> Result<Option<&str>> {
        charged_text(ctx, self.0.claims.a2a_version.as_deref().or_else(|| self.protocol_version(Interface::A2A)))
    }

    /// Its first `web` service.
    async fn web_endpoint(&self, ctx: &Context<'_>) -> Result<Option<&str>> {
        charged_text(ctx, self.0.endpoint("web"))
    }

    /// Its first `email` service.
    async fn email_endpoint(&self, ctx: &Context<'_>) -> Result<Option<&str>> {
        charged_text(ctx, self.0.endpoint("email"))
    }

    /// Its first `ENS` service.
    async fn ens(&self, ctx: &Context<'_>) -> Result<Option<&str>> {
        charged_text(ctx, self.0.endpoint("ENS"))
    }

    /// A DID that it claims for itself.
    async fn did(&self, ctx: &Context<'_>) -> Result<Option<&str>> {
        charged_text(ctx, self.0.claims.did.as_deref())
    }

    /// Whether it has an OASF skill or domain.
    #[graphql(name = "hasOASF")]
    async fn has_oasf(&self) -> bool {
        self.oasf_skill_ids().next().is_some() || !self.0.claims.oasf_domains.is_empty()
    }

    /// The OASF skills declared.
    async fn oasf_skills(&self, ctx: &Context<'_>) -> Result<List<&String>> {
        charged_texts(ctx, self.oasf_skill_ids())
    }

    /// The OASF domains declared.
    async fn oasf_domains(&self, ctx: &Context<'_>) -> Result<List<&String>> {
        charged_texts(ctx, &self.0.claims.oasf_domains)
    }

    /// The MCP tools declared, and those that its servers listed.
    async fn mcp_tools(&self, ctx: &Context<'_>) -> Result<List<&String>> {
        charged_texts(ctx, &self.0.claims.mcp_tools)
    }

    /// The MCP prompts declared.
    async fn mcp_prompts(&self, ctx: &Context<'_>) -> Result<List<&String>> {
        charged_texts(ctx, &self.0.claims.mcp_prompts)
    }

    /// The MCP resources declared.
    async fn mcp_resources(&self, ctx: &Context<'_>) -> Result<List<&String>> {
        charged_texts(ctx, &self.0.claims.mcp_resources)
    }

    /// The ids of its A2A skills and then their tags, since the SDKs register tags here.
    #[graphql(name = "a2aSkills")]
    async fn a2a_skills(&self, ctx: &Context<'_>) -> Result<List<&String>> {
        let ids = self.0.a2a_skills().map(|skill| &skill.id);
        let tags = self.0.a2a_skills().flat_map(|skill| &skill.tags);
        let mut seen = HashSet::new();
        charged_texts(ctx, ids.chain(tags).filter(|label| seen.insert(fold_id(label))))
    }

    /// The agent's `createdAt`.
    async fn created_at(&self) -> BigInt {
        BigInt::of(self.0.created_at)
    }

    /// The agent's `agentWallet`, which the Python SDK looks for here.
    async fn agent_wallet(&self, ctx: &Context<'_>) -> Result<Option<Bytes>> {
        wallet_of(ctx, &self.0)
    }

    /// Always null. The Python SDK selects it.
    async fn agent_wallet_chain_id(&self) -> Option<BigInt> {
        None
    }
}
