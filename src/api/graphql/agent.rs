//! The `Agent` type. Documents are read only when selected, and what lives in the store is loaded
//! once for a whole page.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use async_graphql::indexmap::IndexMap;
use async_graphql::parser::types::Field;
use async_graphql::registry::{MetaField, MetaType, Registry};
use async_graphql::resolver_utils::{ContainerType, resolve_container, resolve_list};
use async_graphql::{Context, ContextSelectionSet, Name, Object, OutputType, Positioned, ServerResult, Value};
use tokio::sync::OnceCell;

use super::Scope;
use super::agent_fields::{SCALAR_FIELDS, ScalarField, Source, optional, scalar_field};
use super::calling::{AgentInterface, AgentProvider, SecurityScheme};
use super::charges::{charge_list, charged, text_bytes};
use super::record_types::{AgentMetadata, Shown};
use super::trust::{CheckResult, Reputation};
use super::types::{Endpoint, FetchReport, Health, IndexingReport, Origin, Skill, TrustLevel};
use crate::agent::{self, Agent, AgentKey, ChainRecord, CopyGroup, Documents, FetchState, FetchStatus, Target};
use crate::catalogue::FetchTimes;
use crate::catalogue::Hit;
use crate::catalogue::Reviewers;
use crate::catalogue::error::Result;

/// A long page lets other requests run after this many agents.
const AGENTS_PER_TURN: usize = 256;

type Times = HashMap<Target, FetchTimes>;

/// The agents of one page, and what has been loaded for them.
#[derive(Default)]
struct Batch {
    agents: Vec<Arc<Agent>>,
    /// A subscription outlives any one snapshot.
    is_from_feed: bool,
    copy_counts: OnceCell<Result<HashMap<CopyGroup, u64>>>,
    card_times: OnceCell<Result<Times>>,
    all_times: OnceCell<Result<Times>>,
    metadata: OnceCell<Result<HashMap<AgentKey, Vec<ChainRecord>>>>,
    last_seen: OnceCell<Result<HashMap<AgentKey, i64>>>,
}

/// A failure is kept too, so that a database that is down is asked only once.
async fn once<T>(cell: &OnceCell<Result<T>>, load: impl Future<Output = Result<T>>) -> Result<&T> {
    cell.get_or_init(|| load).await.as_ref().map_err(Clone::clone)
}

impl Batch {
    async fn load_times(&self, scope: &Scope, pick: fn(&Agent) -> [Option<&Target>; 3]) -> Result<Times> {
        let targets: Vec<&Target> = self.agents.iter().flat_map(|agent| pick(agent)).flatten().collect();
        scope.app.catalogue.fetch_times(&targets).await
    }

    async fn card_times(&self, scope: &Scope) -> Result<&Times> {
        once(
            &self.card_times,
            self.load_times(scope, |agent| {
                [agent.card.target.as_ref().filter(|_| agent.card.state != FetchState::Pending), None, None]
            }),
        )
        .await
    }
}

fn times_of(times: &Times, status: &FetchStatus) -> FetchTimes {
    status.target.as_ref().and_then(|target| times.get(target)).copied().unwrap_or_default()
}

/// The fields of `Agent` that are not in the table of scalars.
pub struct Composite {
    agent: Arc<Agent>,
    batch: Arc<Batch>,
}

/// A registered agent. Times are Unix seconds. All its text comes from the agent and is untrusted.
#[Object(name = "Agent")]
impl Composite {
    /// How it entered the catalogue.
    async fn origin(&self) -> Origin {
        self.agent.origin.into()
    }

    /// Whether it answers.
    async fn health(&self) -> Health {
        self.agent.health.into()
    }

    /// The trust level that it declared to the REST registry.
    async fn trust_level(&self) -> Option<TrustLevel> {
        self.agent.trust_level().map(Into::into)
    }

    /// Its skills from every source.
    async fn skills(&self, ctx: &Context<'_>) -> Result<Vec<Skill>> {
        let texts = self.agent.claims.skills.iter().flat_map(|skill| {
            [&skill.id]
                .into_iter()
                .chain(&skill.name)
                .chain(&skill.description)
                .chain(&skill.tags)
                .chain(&skill.examples)
        });
        charge_list(ctx, self.agent.claims.skills.len(), text_bytes(texts))?;
        Ok(self.agent.claims.skills.iter().map(Skill::from).collect())
    }

    /// The addresses that it declares.
    async fn endpoints(&self, ctx: &Context<'_>) -> Result<Vec<Endpoint>> {
        let endpoints = &self.agent.claims.endpoints;
        charge_list(
            ctx,
            endpoints.len(),
            text_bytes(endpoints.iter().flat_map(|endpoint| [&endpoint.protocol, &endpoint.url])),
        )?;
        Ok(endpoints.iter().cloned().map(|agent::Endpoint { protocol, url }| Endpoint { protocol, url }).collect())
    }

    /// Where to call it, the preferred address first.
    async fn interfaces(&self, ctx: &Context<'_>) -> Result<Vec<AgentInterface>> {
        charged(ctx, &self.agent.claims.interfaces)
    }

    /// How to log in, by its card. Empty if it names no way.
    async fn security_schemes(&self, ctx: &Context<'_>) -> Result<Vec<SecurityScheme>> {
        charged(ctx, &self.agent.claims.security_schemes)
    }

    /// Who runs it.
    async fn provider(&self, ctx: &Context<'_>) -> Result<Option<AgentProvider>> {
        Ok(charged(ctx, self.agent.claims.provider.as_slice())?.pop())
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
        let load = async {
            let scope = Scope::of(ctx);
            let groups = self.batch.agents.iter().map(|agent| agent.copy_group).collect();
            let snapshot = if self.batch.is_from_feed {
                scope.app.catalogue.snapshot().await?
            } else {
                scope.snapshot().await?.clone()
            };
            scope.app.catalogue.copy_counts(snapshot, groups).await
        };
        Ok(once(&self.batch.copy_counts, load).await?.get(&self.agent.copy_group).map_or(1, |count| (*count).max(1)))
    }

    /// On-chain entries, sorted by key.
    async fn metadata(&self, ctx: &Context<'_>) -> Result<Vec<AgentMetadata>> {
        let load = async {
            let on_chain = self.batch.agents.iter().filter(|agent| agent.origin == agent::Origin::Chain);
            let keys: Vec<&AgentKey> = on_chain.map(|agent| &agent.key).collect();
            super::app(ctx).catalogue.metadata_of(&keys).await
        };
        let records = once(&self.batch.metadata, load).await?.get(&self.agent.key).into_iter().flatten();
        let entries: Vec<AgentMetadata> =
            records.filter_map(|record| AgentMetadata::new(&self.agent.key, record.clone())).collect();
        charge_list(ctx, entries.len(), entries.iter().map(AgentMetadata::text_bytes).sum()).map(|()| entries)
    }

    /// When it last wrote to its registry, or answered a probe or a card fetch.
    async fn last_seen_at(&self, ctx: &Context<'_>) -> Result<Option<i64>> {
        let load = async {
            super::app(ctx).catalogue.last_seen(&Vec::from_iter(self.batch.agents.iter().map(Arc::as_ref))).await
        };
        Ok(once(&self.batch.last_seen, load).await?.get(&self.agent.key).map(|seen_ms| seen_ms / 1000))
    }

    /// Why it is, or is not, found.
    async fn indexing(&self, ctx: &Context<'_>) -> Result<IndexingReport> {
        let Agent { registration, card, mcp_server, warnings, .. } = &*self.agent;
        charge_list(
            ctx,
            1,
            text_bytes(warnings.iter().chain(&registration.url).chain(&card.url).chain(&mcp_server.url)),
        )?;
        let is_time = |name: &str| name.ends_with("At");
        let no_times = Times::new();
        let times =
            match ctx.field().selection_set().any(|report| report.selection_set().any(|field| is_time(field.name()))) {
                true => {
                    once(
                        &self.batch.all_times,
                        self.batch.load_times(Scope::of(ctx), |agent| {
                            [
                                agent.registration.target.as_ref(),
                                agent.card.target.as_ref(),
                                agent.mcp_server.target.as_ref(),
                            ]
                        }),
                    )
                    .await?
                }
                false => &no_times,
            };
        let report = |status| FetchReport::new(status, times_of(times, status));
        Ok(IndexingReport {
            registration: report(registration),
            card: report(card),
            mcp: report(mcp_server),
            warnings: warnings.clone(),
        })
    }
}

pub struct AgentNode {
    composite: Composite,
    /// Where `documents` is read from, unless it was given.
    hit: Option<Hit>,
    documents: OnceLock<Result<Arc<Documents>>>,
}

impl AgentNode {
    pub fn with_documents(agent: Arc<Agent>, documents: Arc<Documents>) -> Self {
        let batch = Arc::new(Batch { agents: vec![agent.clone()], is_from_feed: true, ..Batch::default() });
        Self { composite: Composite { agent, batch }, hit: None, documents: Ok(documents).into() }
    }

    pub fn all(hits: &[Hit]) -> Vec<Self> {
        let batch = Arc::new(Batch { agents: hits.iter().map(|hit| hit.agent.clone()).collect(), ..Batch::default() });
        let node = |hit: &Hit| Self {
            composite: Composite { agent: hit.agent.clone(), batch: batch.clone() },
            hit: Some(hit.clone()),
            documents: OnceLock::new(),
        };
        hits.iter().map(node).collect()
    }

    fn load_documents(&self) -> Result<Arc<Documents>> {
        Ok(Arc::new(self.hit.as_ref().map(Hit::documents).transpose()?.unwrap_or_default()))
    }

    fn read(&self, field: &ScalarField, card_times: Option<&Times>) -> Result<Value> {
        let agent = &self.composite.agent;
        Ok(match field.source {
            Source::Row(read) => read(agent),
            Source::Documents(read) => {
                read(self.documents.get_or_init(|| self.load_documents()).as_ref().map_err(Clone::clone)?)
            }
            Source::CardReadAt => optional(
                card_times.and_then(|times| times_of(times, &agent.card).succeeded_at).or(agent.imported_card_read_at),
            ),
        })
    }

    /// The Agentic Trust client always selects `agentCardReadAt` and throws on any error, so without the
    /// database the time is left out and the search stands.
    async fn times_for(&self, scope: &Scope, mut fields: impl Iterator<Item = &ScalarField>) -> Option<&Times> {
        match fields.any(|field| matches!(field.source, Source::CardReadAt)) {
            true => self.composite.batch.card_times(scope).await.ok(),
            false => None,
        }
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
                let (name, ty, description) =
                    (field.name.to_owned(), field.field_type.to_owned(), Some(field.description.to_owned()));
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
            // Once the response is too large, its remaining fields are not even read.
            scope.charge(0)?;
            let value = self.read(field, self.times_for(scope, [field].into_iter()).await)?;
            scope.charge(ctx.item.node.response_key().node.len() + value_bytes(&value)).map(|()| Some(value))
        };
        read.await.map_err(|error| ctx.set_error_path(error.into()))
    }
}

/// `[Agent!]!`, read in one loop when only scalar fields are selected.
pub struct AgentList(pub Vec<AgentNode>);

impl AgentList {
    async fn read_scalars(&self, scope: &Scope, selected: &[(Name, Option<&ScalarField>)]) -> Result<Value> {
        let Some(first) = self.0.first() else { return Ok(Value::List(Vec::new())) };
        let card_times = first.times_for(scope, selected.iter().filter_map(|(_, field)| *field)).await;
        // Cloning a map copies its hash table, which spares hashing every key for every agent.
        let shape: IndexMap<Name, Option<&ScalarField>> = selected.iter().cloned().collect();
        let blank: IndexMap<Name, Value> = shape.keys().map(|key| (key.clone(), Value::Null)).collect();
        let key_bytes: usize = shape.keys().map(|key| key.len()).sum();
        let mut agents = Vec::with_capacity(self.0.len());
        for node in &self.0 {
            let mut agent = blank.clone();
            for (slot, field) in agent.values_mut().zip(shape.values()) {
                *slot = field.map_or_else(|| Ok("Agent".into()), |field| node.read(field, card_times))?;
                scope.charge(value_bytes(slot))?;
            }
            scope.charge(key_bytes)?;
            agents.push(Value::Object(agent));
            if agents.len().is_multiple_of(AGENTS_PER_TURN) {
                tokio::task::yield_now().await;
            }
        }
        Ok(Value::List(agents))
    }
}

impl OutputType for AgentList {
    fn type_name() -> Cow<'static, str> {
        Vec::<AgentNode>::type_name()
    }

    fn create_type_info(registry: &mut Registry) -> String {
        Vec::<AgentNode>::create_type_info(registry)
    }

    async fn resolve(&self, ctx: &ContextSelectionSet<'_>, field: &Positioned<Field>) -> ServerResult<Value> {
        let field_context = ctx.with_field(field);
        let scalar = |selected: async_graphql::SelectionField<'_>| {
            let source = if selected.name() == "__typename" { None } else { Some(scalar_field(selected.name())?) };
            Some((Name::new(selected.alias().unwrap_or(selected.name())), source))
        };
        let scalars: Option<Vec<_>> = field_context.field().selection_set().map(scalar).collect();
        match scalars {
            Some(selected) => self
                .read_scalars(Scope::of(&field_context), &selected)
                .await
                .map_err(|error| ctx.set_error_path(error.into())),
            None => resolve_list(ctx, field, &self.0, Some(self.0.len())).await,
        }
    }
}
