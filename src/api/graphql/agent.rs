//! The `Agent` type. Its documents are read only when selected.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use async_graphql::parser::types::Field;
use async_graphql::registry::{MetaField, MetaType, Registry};
use async_graphql::resolver_utils::{ContainerType, resolve_container};
use async_graphql::{Context, ContextSelectionSet, Object, OutputType, Positioned, ServerResult, Value};

use super::Scope;
use super::agent_fields::{SCALAR_FIELDS, ScalarField, Source, optional, scalar_field};
use super::calling::{AgentInterface, AgentProvider, Package, SecurityScheme};
use super::engine::charges::{charge_item, charge_list, charged, stored_bytes, text_bytes};
use super::engine::lists::{Lazy, List};
use super::engine::writing::written;
use super::history::{AgentEvent, event_list};
use super::loading::{Loader, Times};
use super::record_types::{AgentMetadata, Shown};
use super::skill::Skill;
use super::trust::{CheckResult, Reputation};
use super::types::{Endpoint, FetchReport, Health, IndexingReport, Origin, ProbeReport, TrustLevel};
use crate::agent::{self, Agent, ChainRecord, Documents};
use crate::catalogue::budget::Reservation;
use crate::catalogue::error::{Kind, Result};
use crate::catalogue::{DEFAULT_UPTIME_DAYS, Hit, Reviewers};
use crate::document::ToolDefinitions;

/// A longer list takes less memory as JSON than as values.
const SHORT_LIST: usize = 16;

/// The fields of `Agent` that are not in the table of scalars.
pub struct Composite {
    agent: Arc<Agent>,
    row: Arc<Row>,
    loader: Arc<Loader>,
}

/// A registered agent. Times are Unix seconds. All its text comes from the agent and is untrusted.
#[Object(name = "Agent")]
impl Composite {
    /// How it entered the catalogue.
    async fn origin(&self) -> Origin {
        self.agent.origin.into()
    }

    /// Whether its addresses to call answer.
    async fn health(&self) -> Health {
        self.agent.health.into()
    }

    /// The trust level that it declared to the REST registry.
    async fn trust_level(&self) -> Option<TrustLevel> {
        self.agent.trust_level().map(Into::into)
    }

    /// Its skills from every source.
    async fn skills(&self, ctx: &Context<'_>) -> Result<List<Skill>> {
        Skill::list(ctx, &self.row, 0..self.agent.claims.skills.len())
    }

    /// The addresses that it declares.
    async fn endpoints(&self, ctx: &Context<'_>) -> Result<List<Endpoint>> {
        let endpoints = &self.agent.claims.endpoints;
        charge_list(
            ctx,
            endpoints.len(),
            text_bytes(endpoints.iter().flat_map(|endpoint| [&endpoint.protocol, &endpoint.url])),
        )?;
        Ok(endpoints.iter().cloned().map(|agent::Endpoint { protocol, url }| Endpoint { protocol, url }).collect())
    }

    /// Where to call it, the preferred address first.
    async fn interfaces(&self, ctx: &Context<'_>) -> Result<List<AgentInterface>> {
        let interfaces = &self.agent.claims.interfaces;
        charge_list(ctx, interfaces.len(), stored_bytes(interfaces))?;
        Ok(interfaces.iter().map(|interface| AgentInterface::new(interface.clone(), &self.agent)).collect())
    }

    /// The ways to install it, for an MCP server.
    async fn packages(&self, ctx: &Context<'_>) -> Result<List<Package>> {
        charged(ctx, &self.agent.claims.packages)
    }

    /// How to log in, by its card. Empty if it names no way.
    async fn security_schemes(&self, ctx: &Context<'_>) -> Result<List<SecurityScheme>> {
        charged(ctx, &self.agent.claims.security_schemes)
    }

    /// Who runs it.
    async fn provider(&self, ctx: &Context<'_>) -> Result<Option<AgentProvider>> {
        let provider = self.agent.claims.provider.as_slice();
        charge_list(ctx, provider.len(), stored_bytes(provider))?;
        Ok(provider.first().cloned().map(AgentProvider::from))
    }

    /// Which of its claims check out: one result for each `Check`.
    async fn checks(&self, ctx: &Context<'_>) -> Result<Vec<CheckResult>> {
        let checks = &self.agent.checks;
        charge_list(ctx, checks.len(), checks.iter().map(|result| result.detail().len()).sum())?;
        Ok(checks.iter().cloned().map(CheckResult::from).collect())
    }

    /// What the feedback on a followed chain adds up to.
    async fn reputation(
        &self,
        #[graphql(
            desc = "Counts only these accounts' feedback. Anyone can make up reviewers, so this is the only real defence."
        )]
        reviewers: Option<Vec<String>>,
    ) -> Result<Reputation> {
        let mut reviewers = reviewers.as_deref().map(Reviewers::parse).transpose()?;
        // A page holds one list for each agent, so an agent without feedback keeps none.
        reviewers.take_if(|_| self.agent.score(|scores| scores.feedback_count).unwrap_or(0) == 0);
        Ok(Reputation::new(self.agent.clone(), reviewers))
    }

    /// The agents in its `copyGroup`, this one included.
    async fn copy_count(&self, ctx: &Context<'_>) -> Result<u64> {
        self.loader.copy_count(Scope::of(ctx), self.agent.copy_group).await
    }

    /// The agents of its `publisher`, this one included: those that it stands for under `collapseHosts`.
    async fn publisher_count(&self, ctx: &Context<'_>) -> Result<u64> {
        self.loader.publisher_count(Scope::of(ctx), self.agent.publisher.as_deref()).await
    }

    /// On-chain entries, sorted by key.
    async fn metadata(&self, ctx: &Context<'_>) -> Result<List<Lazy<AgentMetadata>>> {
        let with_values = ctx.field().selection_set().any(|field| field.name().starts_with("value"));
        let records = self.loader.metadata(Scope::of(ctx), &self.agent.key, with_values).await?;
        charge_list(ctx, records.len(), 0)?;
        let entry_of = |record: &Arc<ChainRecord>| {
            let agent = self.agent.clone();
            let record = record.clone();
            Lazy::new(move |ctx| {
                let entry = AgentMetadata::new(&agent.key, ChainRecord::clone(&record));
                let entry = entry.ok_or_else(|| Kind::Internal.because("a metadata entry is of another kind"))?;
                charge_item(ctx, entry.text_bytes()).map(|reservation| (entry, reservation))
            })
        };
        Ok(records.iter().map(entry_of).collect())
    }

    /// When it last wrote to its registry, or answered a probe.
    async fn last_seen_at(&self, ctx: &Context<'_>) -> Result<Option<i64>> {
        Ok(self.loader.last_seen(Scope::of(ctx), &self.agent.key).await?.map(|seen_ms| seen_ms / 1000))
    }

    /// From 0 to 1: the share of the observed time in which its addresses answered. Null if none was observed.
    async fn uptime(
        &self,
        ctx: &Context<'_>,
        #[graphql(default_with = "Some(DEFAULT_UPTIME_DAYS)", desc = "How far to look back.")] days: Option<i64>,
    ) -> Result<Option<f64>> {
        let scope = Scope::of(ctx);
        let _turn = if self.agent.watched.is_empty() { None } else { Some(scope.lookup_turn().await?) };
        scope.app.catalogue.uptime(&self.agent, days.unwrap_or(DEFAULT_UPTIME_DAYS)).await
    }

    /// How long the last probe waited for its answer to begin, at the preferred address that gave one.
    async fn response_ms(&self, ctx: &Context<'_>) -> Result<Option<i64>> {
        let times = self.loader.all_times(Scope::of(ctx)).await?;
        Ok(self.agent.probes.iter().find_map(|probe| times.of(&probe.target).response_ms))
    }

    /// Its appearance, and each change of its owner, addresses to call, skills and health. The newest come first.
    async fn history(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "The page size; 100 by default.")] first: Option<i64>,
        #[graphql(desc = "The `cursor` of an event.")] after: Option<String>,
    ) -> Result<List<AgentEvent>> {
        let scope = Scope::of(ctx);
        let catalogue = &scope.app.catalogue;
        let first = catalogue.page_size("first", first, 100)?;
        let newest_seq = self.loader.log_seq(scope).await?;
        let _turn = scope.lookup_turn().await?;
        event_list(ctx, catalogue.history(&self.agent, newest_seq, first, after.as_deref()).await?)
    }

    /// Why it is, or is not, found.
    async fn indexing(&self, ctx: &Context<'_>) -> Result<IndexingReport> {
        let Agent { registration, card, mcp_server, probes, warnings, .. } = &*self.agent;
        let texts = warnings.iter().chain(&registration.url).chain(&card.url).chain(&mcp_server.url);
        charge_list(ctx, 1, text_bytes(texts) + stored_bytes(probes))?;
        let is_time = |name: &str| name.ends_with("At") || name == "responseMs";
        let wants_times =
            ctx.field().selection_set().any(|report| report.selection_set().any(|field| is_time(field.name())));
        let no_times = Times::default();
        let times = if wants_times { self.loader.all_times(Scope::of(ctx)).await? } else { &no_times };
        let report = |status: &agent::FetchStatus| FetchReport::new(status, times.of(&status.target));
        Ok(IndexingReport {
            registration: report(registration),
            card: report(card),
            mcp: report(mcp_server),
            probes: probes.iter().map(|probe| ProbeReport::new(probe, times.of(&probe.target))).collect(),
            warnings: warnings.clone().into(),
        })
    }
}

/// An agent whose scalar fields are being read.
pub struct Row {
    pub agent: Arc<Agent>,
    documents: DocumentSource,
    tool_definitions: OnceLock<ToolDefinitions>,
}

enum DocumentSource {
    Given(Arc<Documents>),
    /// They are read at first use.
    Index(Hit, OnceLock<Result<(Documents, Reservation)>>),
}

impl Row {
    pub fn new(hit: &Hit, agent: Arc<Agent>) -> Self {
        Self {
            agent,
            documents: DocumentSource::Index(hit.clone(), OnceLock::new()),
            tool_definitions: OnceLock::new(),
        }
    }

    fn documents(&self, scope: &Scope) -> Result<&Documents> {
        let (hit, loaded) = match &self.documents {
            DocumentSource::Given(documents) => return Ok(documents),
            DocumentSource::Index(hit, loaded) => (hit, loaded),
        };
        let load = || {
            let documents = hit.documents()?;
            let reservation = scope.reserve(documents.bytes())?;
            Ok((documents, reservation))
        };
        let (documents, _) = loaded.get_or_init(load).as_ref().map_err(Clone::clone)?;
        Ok(documents)
    }

    pub fn tool_definitions(&self, scope: &Scope) -> Result<&ToolDefinitions> {
        let documents = self.documents(scope)?;
        Ok(self.tool_definitions.get_or_init(|| ToolDefinitions::of(documents)))
    }

    pub fn read(&self, scope: &Scope, field: &ScalarField, card_times: Option<&Times>) -> Result<Value> {
        let agent = &self.agent;
        Ok(match field.source {
            Source::Row(read) => read(agent),
            Source::Documents(read) => read(self.documents(scope)?),
            Source::CardReadAt => optional(
                card_times
                    .and_then(|times| times.of(&agent.card_dated_by).succeeded_at)
                    .or(agent.imported_card_read_at),
            ),
        })
    }
}

/// The Agentic Trust client always selects `agentCardReadAt` and throws on any error, so without the
/// database the time is left out and the search stands.
pub async fn times_for<'a>(field: &ScalarField, loader: &'a Loader, scope: &Scope) -> Option<&'a Times> {
    match field.source {
        Source::CardReadAt => loader.card_times(scope).await.ok(),
        _ => None,
    }
}

pub struct AgentNode {
    composite: Composite,
}

impl AgentNode {
    fn new(row: Row, loader: Arc<Loader>) -> Self {
        Self { composite: Composite { agent: row.agent.clone(), row: Arc::new(row), loader } }
    }

    pub fn from_feed(agent: Arc<Agent>, documents: Arc<Documents>, seq: i64) -> Self {
        let loader = Loader::of_change(agent.clone(), seq);
        Self::new(Row { agent, documents: DocumentSource::Given(documents), tool_definitions: OnceLock::new() }, loader)
    }

    /// The agent at this place of the loader's page.
    pub fn lazy(loader: &Arc<Loader>, index: usize) -> Lazy<Self> {
        let loader = loader.clone();
        Lazy::new(move |ctx| {
            let hit = &loader.hits()[index];
            let (agent, bytes) = hit.agent_with_bytes()?;
            Ok((Self::new(Row::new(hit, agent), loader.clone()), Scope::of(ctx).reserve(bytes)?))
        })
    }

    pub fn all(hits: &[Hit]) -> Vec<Lazy<Self>> {
        let loader = Loader::of_hits(hits);
        (0..hits.len()).map(|index| Self::lazy(&loader, index)).collect()
    }
}

fn value_bytes(value: &Value) -> usize {
    match value {
        Value::String(text) => text.len(),
        Value::List(items) => items.iter().map(|item| value_bytes(item) + 3).sum(),
        _ => 1,
    }
}

impl OutputType for AgentNode {
    fn type_name() -> Cow<'static, str> {
        Composite::type_name()
    }

    fn create_type_info(registry: &mut Registry) -> String {
        let qualified_name = Composite::create_type_info(registry);
        if let Some(MetaType::Object { fields, .. }) = registry.types.get_mut(&*Self::type_name())
            && let Some(plain_field) = fields.get("origin").cloned()
        {
            let scalars = SCALAR_FIELDS.iter().map(|field| {
                let name = field.name.to_owned();
                let ty = field.field_type.to_owned();
                let description = Some(field.description.to_owned());
                (name.clone(), MetaField { name, ty, description, ..plain_field.clone() })
            });
            *fields = scalars.chain(std::mem::take(fields)).collect();
        }
        qualified_name
    }

    async fn resolve(&self, ctx: &ContextSelectionSet<'_>, _: &Positioned<Field>) -> ServerResult<Value> {
        resolve_container(ctx, self).await
    }
}

impl ContainerType for AgentNode {
    async fn resolve_field(&self, ctx: &Context<'_>) -> ServerResult<Option<Value>> {
        let scope = Scope::of(ctx);
        let Some(field) = scalar_field(&ctx.item.node.name.node) else {
            return self.composite.resolve_field(ctx).await;
        };
        let read = async {
            scope.permit().pause().await;
            scope.check()?;
            let value = self.composite.row.read(scope, field, times_for(field, &self.composite.loader, scope).await)?;
            scope.charge(ctx.item.node.response_key().node.len() + value_bytes(&value))?;
            if !matches!(&value, Value::List(items) if items.len() > SHORT_LIST) {
                return Ok(value);
            }
            let mut output = scope.output();
            scope.fatal(output.append(&value))?;
            scope.count_written(output.len()).map(|()| written(output))
        };
        read.await.map(Some).map_err(|error| ctx.set_error_path(error.into()))
    }
}
