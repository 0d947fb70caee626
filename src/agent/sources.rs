//! Everything known about an agent, each source apart and each document as its original text.
//!
//! This is the stored format: a new field needs a default and a higher `store::FORMAT`, and no field
//! changes its meaning.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{AgentKey, Author, Health, Listing, Ratings, Scores, Target, TargetKind, Watched, origin_of};

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Declares a stored struct whose fields may all be absent from the JSON.
macro_rules! sparse {
    ($(#[$meta:meta])* pub struct $name:ident { $($(#[$field_meta:meta])* pub $field:ident: $type:ty,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
        pub struct $name {
            $($(#[$field_meta])* #[serde(default, skip_serializing_if = "is_default")] pub $field: $type,)*
        }
    };
}

sparse! {
    pub struct Sources {
        pub imported: Option<Imported>,
        pub published: Option<Published>,
        /// What other catalogues say. The store keeps them in the order of the sources.
        pub pulled: Vec<Pulled>,
        pub chain: Option<ChainState>,
        /// The store keeps this in step with the chain's feedback, through reorgs too.
        pub ratings: Ratings,
        pub listing: Option<Listing>,
        /// One entry for each address that the other sources lead to.
        pub fetched: Vec<Fetched>,
        pub blocked: bool,
        pub first_stored_at: i64,
        pub changed_at: i64,
        pub past: Past,
    }
}

sparse! {
    /// What the agent's history adds up to, and what the next change is compared with.
    pub struct Past {
        /// The last that was known, also while a new address has yet to answer.
        pub health: Health,
        pub health_since: Option<i64>,
        pub last_changed_at: Option<i64>,
        /// As JSON, what was last read of the documents that are awaited or lost.
        pub last_read: Option<String>,
        /// The block that made the agent wait for them.
        pub awaits_since_block: Option<i64>,
        pub addresses: Vec<Watched>,
    }
}

impl Sources {
    /// Whether there is anything to store. What was fetched is kept only for another source's sake.
    pub fn has_source(&self) -> bool {
        self.all_records().next().is_some()
            || self.published.is_some()
            || self.chain.is_some()
            || self.listing.is_some()
    }

    /// Feedback and validations alone are stored, but make no agent until a source says who it is.
    pub fn has_identity(&self) -> bool {
        let has_record = self.records().next().is_some();
        has_record || self.listing.is_some() || self.chain.as_ref().is_some_and(ChainState::has_identity)
    }

    /// The records that count, the strongest first: the import, the published one, then those of the sources.
    /// A record that names another registry is about another agent.
    pub fn records(&self) -> impl Iterator<Item = &Imported> {
        let registry = self.registry();
        self.all_records().filter(move |record| record.registry.is_none() || record.registry.as_deref() == registry)
    }

    pub fn all_records(&self) -> impl Iterator<Item = &Imported> {
        let published = self.current_publication().map(|published| &published.record);
        self.imported.iter().chain(published).chain(self.pulled.iter().map(|pulled| &pulled.record))
    }

    /// Also a published one that does not count.
    pub fn records_mut(&mut self) -> impl Iterator<Item = &mut Imported> {
        let published = self.published.iter_mut().map(|published| &mut published.record);
        self.imported.iter_mut().chain(published).chain(self.pulled.iter_mut().map(|pulled| &mut pulled.record))
    }

    /// Whether the operator's import, another catalogue or a chain says what this agent is.
    pub fn is_described_elsewhere(&self) -> bool {
        let describes =
            |record: &Imported| record.has_document() || record.uri.is_some() || record.a2a_endpoint.is_some();
        self.imported.as_ref().is_some_and(describes) || !self.pulled.is_empty() || self.chain.is_some()
    }

    /// Taking an id first gives a team no say over the agent that later arrives under it.
    pub fn current_publication(&self) -> Option<&Published> {
        self.published
            .as_ref()
            .filter(|published| published.author == Author::Operator || !self.is_described_elsewhere())
    }

    pub fn team(&self) -> Option<&String> {
        self.current_publication()
            .and_then(|published| published.author.team())
            .or_else(|| self.listing.as_ref()?.team.as_ref())
    }

    pub fn pulled_from(&self, source: &str) -> Option<&Imported> {
        self.pulled.iter().find(|pulled| pulled.source == source).map(|pulled| &pulled.record)
    }

    /// Sets or removes what one catalogue says.
    pub fn set_pulled(&mut self, source: &str, record: Option<Imported>) {
        match (self.pulled.iter().position(|pulled| pulled.source == source), record) {
            (Some(place), Some(record)) => self.pulled[place].record = record,
            (Some(place), None) => drop(self.pulled.remove(place)),
            (None, Some(record)) => self.pulled.push(Pulled { source: source.to_owned(), record }),
            (None, None) => {}
        }
    }

    pub fn is_shown(&self) -> bool {
        self.has_identity() && !self.blocked
    }

    /// `eip155:CHAIN:0xlowercase`, where known.
    pub fn registry(&self) -> Option<&str> {
        let followed = self.chain.as_ref().map(|chain| chain.registry.as_str());
        followed.or_else(|| self.all_records().find_map(|record| record.registry.as_deref()))
    }

    /// Whether `later` has another owner, or another version of a document. A document's first arrival is no change.
    pub fn is_superseded_by(&self, later: &Self) -> bool {
        let is_document = |entry: &&Fetched| matches!(entry.target.kind, TargetKind::Registration | TargetKind::Card);
        let has_new_version = self.fetched.iter().filter(is_document).any(|entry| {
            let later_body =
                later.outcome(entry.target.kind, &entry.target.address).and_then(|outcome| outcome.body.as_ref());
            entry.outcome.body.as_ref().zip(later_body).is_some_and(|(earlier, later)| earlier != later)
        });
        has_new_version || !self.owner_and_own_documents().eq(later.owner_and_own_documents())
    }

    fn owner_and_own_documents(&self) -> impl Iterator<Item = &String> {
        let on_chain = self.chain.iter().flat_map(|chain| [chain.current_owner(), chain.current_uri()]).flatten();
        let imported = self.records().flat_map(|imported| {
            [&imported.owner, &imported.uri, &imported.registration].into_iter().flatten().chain(&imported.cards)
        });
        on_chain.chain(imported)
    }

    pub fn outcome(&self, kind: TargetKind, address: &str) -> Option<&Outcome> {
        let is_wanted = |entry: &&Fetched| entry.target.kind == kind && entry.target.address == address;
        self.fetched.iter().find(is_wanted).map(|entry| &entry.outcome)
    }
}

sparse! {
    /// What came through `publishAgent`.
    pub struct Published {
        pub author: Author,
        pub record: Imported,
    }
}

sparse! {
    /// One catalogue's record of an agent.
    pub struct Pulled {
        pub source: String,
        pub record: Imported,
    }
}

sparse! {
    /// An import record.
    pub struct Imported {
        /// For a bare document, the file it came from. Records have none.
        pub file: Option<String>,
        /// The ids of the catalogues that a pulled record has passed through.
        pub via: BTreeSet<String>,
        /// It only repeats what a chain publishes, so nothing in it is the operator's secret.
        pub is_public: bool,
        /// It was pulled from a file on this machine, so the operator has supplied it.
        pub is_local: bool,
        /// The keys in its source's path, which its relative addresses have taken over.
        pub secret_folders: BTreeSet<String>,
        pub registry: Option<String>,
        pub uri: Option<String>,
        pub registration: Option<String>,
        /// The record had no registration, so this one was put together from its fields.
        pub is_registration_of_fields: bool,
        pub cards: Vec<String>,
        pub card_read_at: Option<i64>,
        pub owner: Option<String>,
        pub account: Option<String>,
        pub owner_controller: Option<String>,
        pub account_controller: Option<String>,
        pub created_at: Option<i64>,
        pub created_at_block: Option<i64>,
        pub updated_at: Option<i64>,
        /// On-chain metadata that the record carried, which outranks the documents.
        pub metadata_name: Option<String>,
        pub metadata_category: Option<String>,
        pub name: Option<String>,
        pub description: Option<String>,
        pub image: Option<String>,
        pub document_type: Option<String>,
        pub category: Option<String>,
        pub a2a_endpoint: Option<String>,
        pub a2a_skills: Vec<String>,
        pub did: Option<String>,
        pub mcp: Option<bool>,
        pub x402: Option<bool>,
        pub active: Option<bool>,
        pub supported_trust: Vec<String>,
        /// They add to the tags of whichever documents count.
        pub tags: Vec<String>,
        /// They add to those of the documents too.
        pub example_requests: Vec<String>,
        /// What MCP servers have listed elsewhere, by address. Each stands in until the server is asked here.
        pub tool_lists: BTreeMap<String, String>,
        /// Its address was callable elsewhere, which for a private one means that it has answered there.
        pub callable: Option<bool>,
        pub approved: Option<String>,
        pub last_activity_at: Option<i64>,
        pub reputation: Option<ImportedReputation>,
        pub health: Health,
        pub scores: Option<Box<Scores>>,
        pub ati_bundle: Option<String>,
        pub warnings: Vec<String>,
    }
}

impl Imported {
    /// Whether it has a card, or a registration that was not put together from its fields.
    pub fn has_document(&self) -> bool {
        self.whole_registration().is_some() || !self.cards.is_empty()
    }

    pub fn whole_registration(&self) -> Option<&String> {
        self.registration.as_ref().filter(|_| !self.is_registration_of_fields)
    }
}

/// What the ratings added up to in another catalogue, under the names of the GraphQL fields.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ImportedReputation {
    pub rating: f64,
    pub reviewer_count: u32,
}

sparse! {
    /// What a chain's events add up to. Addresses are `0xlowercase`.
    pub struct ChainState {
        pub registry: String,
        pub owner: Option<String>,
        pub wallet: Option<String>,
        /// By an ERC-721 approval. A transfer ends it.
        pub approved: Option<String>,
        /// `None` when no event that sets it was seen; empty when it was set to nothing.
        pub uri: Option<String>,
        /// From metadata. Like `uri`, these two are empty when they were set to nothing.
        pub name: Option<String>,
        pub category: Option<String>,
        pub created_at: Option<i64>,
        pub created_at_block: Option<i64>,
        pub updated_at: i64,
        pub last_feedback_at: Option<i64>,
        pub reputation: FeedbackCount,
        pub validations_requested: i64,
        pub validations_completed: i64,
        /// Stands in for `owner`, `wallet` and `uri` while the logs are behind or have a gap.
        pub reading: Option<Reading>,
    }
}

sparse! {
    /// A token as the registry's own functions gave it.
    pub struct Reading {
        pub owner: Option<String>,
        pub wallet: Option<String>,
        pub uri: Option<String>,
        /// Events after this block are newer than the reading.
        pub block: i64,
    }
}

impl ChainState {
    pub fn new(registry: &str) -> Self {
        Self { registry: registry.to_owned(), ..Self::default() }
    }

    /// Whether the chain was followed from this agent's registration on, so that no event is missing.
    pub fn is_complete(&self) -> bool {
        self.created_at.is_some()
    }

    fn has_identity(&self) -> bool {
        self.current_owner().is_some() || self.current_uri().is_some() || self.name.is_some()
    }

    pub fn current_owner(&self) -> Option<&String> {
        self.reading.as_ref().and_then(|reading| reading.owner.as_ref()).or(self.owner.as_ref())
    }

    pub fn current_uri(&self) -> Option<&String> {
        self.reading.as_ref().and_then(|reading| reading.uri.as_ref()).or(self.uri.as_ref())
    }

    pub fn current_wallet(&self) -> Option<&String> {
        self.reading.as_ref().map_or(&self.wallet, |reading| &reading.wallet).as_ref()
    }

    /// A reading that shows another owner shows a transfer, which has ended the approval.
    pub fn current_approved(&self) -> Option<&String> {
        self.approved.as_ref().filter(|_| self.current_owner() == self.owner.as_ref())
    }

    /// Keeps the token as it is now, while the events up to `block` are applied again.
    pub fn pin(&mut self, block: i64) {
        if self.reading.is_none() && self.has_identity() {
            let owner = self.owner.clone();
            let wallet = self.wallet.clone();
            let uri = self.uri.clone();
            self.reading = Some(Reading { owner, wallet, uri, block });
        }
    }
}

sparse! {
    /// The feedback that is not revoked, ratings or not.
    pub struct FeedbackCount {
        pub count: i64,
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fetched {
    pub target: Target,
    pub outcome: Outcome,
}

sparse! {
    /// The lasting result of fetching a target. The default means "not tried yet".
    pub struct Outcome {
        /// The last good document; for a controller, its address.
        pub body: Option<String>,
        /// Where `body` was found.
        pub url: Option<String>,
        /// The origin that gave `body`, where a redirect led away from that of `url`.
        pub redirected_to: Option<String>,
        /// Why the last attempt failed.
        pub error: Option<String>,
        /// It has failed for so long that its document no longer counts.
        pub expired: bool,
        /// Its host has made the document private or taken it away, so no copy of it counts.
        pub is_withdrawn: bool,
        /// An MCP server has let its tools be listed at some time, though it may not now.
        pub has_listed_tools: bool,
        pub health: Health,
        /// The host has answered at some time, though it may not now.
        pub was_answered: bool,
        /// What came back from a probe, in words that stay the same while nothing changes.
        pub reply: Option<String>,
        pub wall: Option<Wall>,
        /// It was obtained with one of the operator's credentials, so not every agent may have it.
        pub needs_credential: bool,
        /// This stands in the place of such an outcome.
        pub is_withheld: bool,
    }
}

/// What an address wants before it takes a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Wall {
    Login,
    Payment,
}

impl Outcome {
    /// In place of a domain's list, for an agent that is not on it.
    pub const ONLY_OTHERS: &str = "others";

    /// What one agent keeps of it. A domain may vouch for thousands, and each needs only its own lines.
    pub fn for_agent(&self, kind: TargetKind, agent: &AgentKey) -> Self {
        let own_lines = |list: &String| {
            let start = format!("{agent} ");
            let lines: Vec<&str> = list.lines().filter(|line| line.starts_with(&start)).collect();
            if lines.is_empty() && !list.is_empty() { Self::ONLY_OTHERS.to_owned() } else { lines.join("\n") }
        };
        Self {
            body: if kind == TargetKind::Domain { self.body.as_ref().map(own_lines) } else { self.body.clone() },
            url: self.url.clone(),
            redirected_to: self.redirected_to.clone(),
            error: self.error.clone(),
            reply: self.reply.clone(),
            ..*self
        }
    }

    pub fn is_untried(&self) -> bool {
        *self == Self::default()
    }

    /// The body, unless fetching it has failed for too long.
    pub fn current_body(&self) -> Option<&str> {
        self.body.as_deref().filter(|_| !self.expired)
    }

    /// The origin that really gave the body. `None` if it came through a gateway.
    pub fn served_by(&self) -> Option<String> {
        self.redirected_to.clone().or_else(|| origin_of(self.url.as_ref()?))
    }

    /// The first stored format kept no `was_answered`, but the other fields often show it.
    pub fn has_answered(&self) -> bool {
        self.was_answered || self.body.is_some() || matches!(self.health, Health::Online | Health::Degraded)
    }
}
