//! Decides which of an agent's sources counts for what, and which addresses it leads to.

use super::fields::Warnings;
use super::skills::{bare_skill, merge};
use super::{AgentUri, Card, Registration, web_url};
use crate::agent::{
    Agent, AgentKey, ChainState, Documents, Endpoint, FetchState, FetchStatus, Health, Imported, Listing, Origin,
    Outcome, Scores, Skill, SkillSource, Sources, Target, TargetKind,
};
use crate::limits;

const MAX_PROBES_PER_AGENT: usize = 4;

#[derive(Clone, Debug)]
pub struct Assembled {
    pub agent: Agent,
    pub documents: Documents,
}

/// What the store must know about an agent without presenting it.
#[derive(Debug, Default)]
pub struct Plan {
    pub targets: Vec<Target>,
    /// An imported copy stands in for this target, so fetching it can wait.
    pub can_wait: Option<Target>,
    /// Every address that the agent names, for blocking by host.
    pub urls: Vec<String>,
}

pub fn plan(key: &AgentKey, sources: &Sources) -> Plan {
    let nothing_imported = Imported::default();
    let imported = sources.imported.as_ref().unwrap_or(&nothing_imported);
    let registration = choose_registration(key, sources, imported);
    let mut targets: Vec<Target> = registration.status.target.iter().cloned().collect();
    targets.extend(registration.card_endpoints.iter().filter_map(|endpoint| card_target(endpoint).ok()));
    targets.extend(sources.listing.iter().flat_map(probe_targets));
    let accounts = sources.chain.iter().flat_map(|chain| [&chain.owner, &chain.wallet]).flatten();
    targets.extend(accounts.map(|address| Target::new(TargetKind::Controller, format!("{}:{address}", key.chain_id))));
    targets.sort();
    targets.dedup();

    let listed = sources.listing.iter().flat_map(|listing| &listing.endpoints);
    let declared = registration.read.endpoints.iter().chain(listed).map(|endpoint| endpoint.url.clone());
    // Where the registration names no endpoint, the card's is the one shown.
    let bare_cards = imported.cards.iter().filter(|_| registration.card_endpoints.is_empty());
    let in_cards = bare_cards.filter_map(|text| Card::read(text).ok()).flat_map(|card| card.urls);
    let urls = declared.chain(in_cards).chain(targets.iter().map(|target| target.address.clone())).collect();
    Plan { can_wait: registration.status.target.filter(|_| registration.text.is_some()), targets, urls }
}

pub fn assemble(key: &AgentKey, sources: &Sources) -> Assembled {
    let nothing_imported = Imported::default();
    let imported = sources.imported.as_ref().unwrap_or(&nothing_imported);
    let chain = sources.chain.as_ref();
    let listing = sources.listing.as_ref();
    let mut registration = choose_registration(key, sources, imported);
    let mut warnings = Warnings(imported.warnings.clone());
    warnings.absorb(std::mem::take(&mut registration.read.warnings.0));
    let cards = choose_cards(sources, imported, &registration, &mut warnings);
    // A record's fields describe the agent as it was under the record's URI.
    let fallback = if registration.import_applies { imported } else { &nothing_imported };
    let read = registration.read;

    let mut skills = read.skills;
    skills.extend(cards.read.iter().flat_map(|card| card.skills.iter().cloned()));
    if registration.text.is_none() && cards.texts.is_empty() && !cards.is_superseded {
        skills.extend(fallback.a2a_skills.iter().map(|id| bare_skill(id.clone(), SkillSource::Registration)));
    }
    skills.extend(listing.iter().flat_map(|listing| listed_skills(listing)));

    let from_cards = |pick: fn(&Card) -> Option<&String>| cards.read.iter().find_map(pick).cloned();
    let on_chain = |address: &Option<String>| address.as_ref().map(|address| format!("{}:{address}", key.chain_id));
    let (owner, account) = match chain.filter(|chain| chain.owner.is_some()) {
        Some(chain) => (on_chain(&chain.owner), on_chain(&chain.wallet)),
        None => (imported.owner.clone(), imported.account.clone()),
    };
    let account = account.or_else(|| owner.clone());
    let imported_account = imported.account.as_ref().or(imported.owner.as_ref());
    let a2a_endpoint = registration.card_endpoints.into_iter().next().or_else(|| from_cards(|card| card.urls.first()));
    let mut endpoints = listing.map_or(read.endpoints, |listing| listing.endpoints.clone());
    if let Some(url) = a2a_endpoint.as_ref().filter(|url| endpoints.iter().all(|known| known.url != **url)) {
        endpoints.insert(0, Endpoint { protocol: "A2A".to_owned(), url: url.clone() });
    }
    let (metadata_name, metadata_category) = match chain {
        Some(chain) => (&chain.name, &chain.category),
        None => (&imported.metadata_name, &imported.metadata_category),
    };

    let agent = Agent {
        key: key.clone(),
        origin: listing.map_or(if chain.is_some() { Origin::Chain } else { Origin::Import }, |listing| listing.origin),
        registry: chain.map(|chain| chain.registry.clone()).or_else(|| imported.registry.clone()),
        name: (metadata_name.clone().or(read.name))
            .or_else(|| from_cards(|card| card.name.as_ref()))
            .or_else(|| fallback.name.clone())
            .or_else(|| listing.map(|listing| listing.name.clone())),
        description: (read.description.or_else(|| from_cards(|card| card.description.as_ref())))
            .or_else(|| fallback.description.clone())
            .or_else(|| listing?.description.clone()),
        image: read.image.or_else(|| fallback.image.clone()).or_else(|| from_cards(|card| card.icon.as_ref())),
        document_type: read.document_type.or_else(|| fallback.document_type.clone()),
        category: metadata_category.clone().or(read.category).or_else(|| fallback.category.clone()),
        version: from_cards(|card| card.version.as_ref()).or(read.version).or_else(|| listing?.version.clone()),
        did: read.did.or_else(|| fallback.did.clone()),
        owner_controller: controller(sources, &owner, imported.owner.as_ref(), &imported.owner_controller),
        account_controller: controller(sources, &account, imported_account, &imported.account_controller),
        owner,
        account,
        created_at_block: chain.and_then(|chain| chain.created_at_block).or(imported.created_at_block),
        created_at: chain.and_then(|chain| chain.created_at).or(imported.created_at).unwrap_or(sources.first_stored_at),
        updated_at: chain.map(|chain| chain.updated_at).or(imported.updated_at).unwrap_or(sources.changed_at),
        a2a_endpoint,
        endpoints,
        mcp: (read.mcp.or(fallback.mcp.filter(|_| registration.replaced.mcp.is_none())))
            .or(registration.text.is_some().then_some(false)),
        x402: read.x402.or(fallback.x402),
        active: read.active.or(fallback.active),
        skills: merge(skills, &mut warnings),
        oasf_domains: read.oasf_domains,
        supported_trust: Some(read.supported_trust)
            .filter(|models| !models.is_empty())
            .unwrap_or_else(|| fallback.supported_trust.clone()),
        operators: read.operators,
        mcp_tools: read.mcp_tools,
        mcp_prompts: read.mcp_prompts,
        mcp_resources: read.mcp_resources,
        scores: scores(chain, imported),
        health: health(sources, fallback),
        registration: registration.status,
        card: cards.status,
        imported_card_read_at: fallback.card_read_at.filter(|_| !cards.texts.is_empty()),
        probes: sources
            .fetched
            .iter()
            .map(|entry| &entry.target)
            .filter(|target| shows_life(target))
            .cloned()
            .collect(),
        warnings: warnings.0,
        listing: listing.map(|listing| Box::new(Listing { document: String::new(), ..listing.clone() })),
    };
    let documents = Documents {
        uri: registration.uri.cloned(),
        registration: (registration.text.or_else(|| fallback.registration.clone()))
            .or_else(|| listing.map(|listing| listing.document.clone())),
        cards: cards.texts,
        ati_bundle: imported.ati_bundle.clone(),
    };
    Assembled { agent, documents }
}

struct ChosenRegistration<'a> {
    uri: Option<&'a String>,
    text: Option<String>,
    read: Registration,
    status: FetchStatus,
    card_endpoints: Vec<String>,
    /// The chain has not moved the agent to another URI since the import.
    import_applies: bool,
    is_imported_copy: bool,
    /// The imported copy that a fetch replaced. A record's field that only repeats it goes with it.
    replaced: Registration,
}

fn choose_registration<'a>(key: &AgentKey, sources: &'a Sources, imported: &'a Imported) -> ChosenRegistration<'a> {
    let chain_uri = sources.chain.as_ref().and_then(|chain| chain.uri.as_ref());
    let uri = chain_uri.or(imported.uri.as_ref());
    let import_applies = chain_uri.is_none() || chain_uri == imported.uri.as_ref();
    let mut chosen = ChosenRegistration {
        uri,
        text: None,
        read: Registration::default(),
        status: FetchStatus::default(),
        card_endpoints: Vec::new(),
        import_applies,
        is_imported_copy: false,
        replaced: Registration::default(),
    };
    let is_bare_url = key.off_chain_parts().is_some_and(|(prefix, _)| prefix == "url");
    let published = match AgentUri::read(uri.map_or("", String::as_str)) {
        AgentUri::Empty => None,
        AgentUri::Inline(text) => Some(text),
        AgentUri::Unusable(reason) => {
            chosen.status = failed(reason);
            None
        }
        AgentUri::Remote(address) => {
            let outcome = sources.outcome(TargetKind::Registration, &address);
            // A bare URL may be a card's or a registration's. It is tried as a card first.
            let is_card =
                |body: &String| is_bare_url && Card::read(body).is_ok_and(|card| !card.resembles_registration);
            let body = outcome.and_then(|outcome| outcome.body.clone()).filter(|body| !is_card(body));
            if is_bare_url && body.is_none() && imported.registration.is_none() && web_url(&address).is_ok() {
                chosen.card_endpoints.push(address.clone());
                if !sources.outcome(TargetKind::Card, &address).is_some_and(is_no_card) {
                    return chosen;
                }
            }
            chosen.status = fetch_status(Target::new(TargetKind::Registration, address), outcome);
            body
        }
    };
    if let Some(text) = published
        && let Err(reason) = chosen.adopt(text)
    {
        chosen.status = FetchStatus { state: FetchState::Failed, error: Some(reason), ..chosen.status };
    }
    if let Some(text) = imported.registration.clone().filter(|_| import_applies && chosen.text.is_none()) {
        match chosen.adopt(text) {
            Ok(()) => chosen.is_imported_copy = true,
            Err(reason) => {
                chosen.read.warnings.add(format!("`rawJson` was ignored: {reason}"));
                if chosen.status.state == FetchState::None {
                    chosen.status = failed(reason);
                }
            }
        }
    }
    chosen.card_endpoints.extend(chosen.read.a2a_endpoints.iter().cloned());
    if chosen.card_endpoints.len() > limits::CARDS_PER_AGENT {
        chosen.card_endpoints.truncate(limits::CARDS_PER_AGENT);
        chosen
            .read
            .warnings
            .add(format!("only the first {} A2A endpoints are asked for a card", limits::CARDS_PER_AGENT));
    }
    let says_less = chosen.card_endpoints.is_empty() || chosen.read.mcp.is_none();
    if chosen.was_fetched() && says_less && (imported.a2a_endpoint.is_some() || imported.mcp.is_some()) {
        chosen.replaced = recorded_registration(imported).unwrap_or_default();
    }
    if chosen.card_endpoints.is_empty() && import_applies && chosen.replaced.a2a_endpoints.is_empty() {
        chosen.card_endpoints.extend(imported.a2a_endpoint.clone());
    }
    chosen
}

fn recorded_registration(imported: &Imported) -> Option<Registration> {
    Registration::read(imported.registration.as_deref()?).ok()
}

impl ChosenRegistration<'_> {
    fn was_fetched(&self) -> bool {
        self.text.is_some() && !self.is_imported_copy && self.status.target.is_some()
    }

    fn adopt(&mut self, text: String) -> Result<(), String> {
        self.read = Registration::read(&text).map_err(|error| error.to_string())?;
        self.text = Some(text);
        if self.status.state != FetchState::Failed {
            self.status.state = FetchState::Ok;
        }
        Ok(())
    }
}

fn is_no_card(outcome: &Outcome) -> bool {
    match &outcome.body {
        Some(body) => Card::read(body).is_ok_and(|card| card.resembles_registration),
        None => outcome.error.is_some(),
    }
}

#[derive(Default)]
struct ChosenCards {
    texts: Vec<String>,
    read: Vec<Card>,
    status: FetchStatus,
    /// A fetch has replaced what the import said about the cards, or has failed for too long.
    is_superseded: bool,
}

impl ChosenCards {
    fn adopt(&mut self, text: &String, warnings: &mut Warnings) -> Result<(), String> {
        if !self.texts.contains(text) {
            let mut card = Card::read(text).map_err(|error| error.to_string())?;
            warnings.absorb(std::mem::take(&mut card.warnings.0));
            self.texts.push(text.clone());
            self.read.push(card);
        }
        Ok(())
    }
}

fn choose_cards(
    sources: &Sources,
    imported: &Imported,
    registration: &ChosenRegistration,
    warnings: &mut Warnings,
) -> ChosenCards {
    let mut chosen = ChosenCards::default();
    let mut statuses = Vec::new();
    for endpoint in &registration.card_endpoints {
        let target = match card_target(endpoint) {
            Ok(target) => target,
            Err(reason) => {
                statuses.push(failed(reason));
                continue;
            }
        };
        let outcome = sources.outcome(TargetKind::Card, &target.address);
        let mut status = fetch_status(target, outcome);
        if let Some(outcome) = outcome {
            chosen.is_superseded |= outcome.body.is_some() || outcome.expired;
            if outcome.expired && (outcome.body.is_some() || !imported.cards.is_empty()) {
                warnings.add("the card has failed for too long, so its skills no longer count".to_owned());
            } else if let Some(Err(reason)) = outcome.body.as_ref().map(|body| chosen.adopt(body, warnings)) {
                status = FetchStatus { state: FetchState::Failed, error: Some(reason), ..status };
            }
        }
        statuses.push(status);
    }
    let worst = [FetchState::Failed, FetchState::Pending, FetchState::Ok]
        .into_iter()
        .find_map(|state| statuses.iter().find(|status| status.state == state));
    chosen.status = worst.cloned().unwrap_or_default();

    if !imported.cards.is_empty() && !chosen.is_superseded && imported_cards_apply(imported, registration) {
        for text in &imported.cards {
            match (chosen.adopt(text, warnings), chosen.status.state) {
                (Ok(()), FetchState::Failed) => {}
                (Ok(()), _) => chosen.status.state = FetchState::Ok,
                (Err(reason), state) => {
                    warnings.add(format!("`agentCardJson` was ignored: {reason}"));
                    if state == FetchState::None {
                        chosen.status = failed(reason);
                    }
                }
            }
        }
    }
    chosen
}

/// An imported card belongs to the endpoint that its record named, and goes when that changes.
fn imported_cards_apply(imported: &Imported, registration: &ChosenRegistration) -> bool {
    if !registration.was_fetched() {
        return registration.import_applies;
    }
    let recorded = recorded_registration(imported);
    let recorded_endpoint =
        recorded.and_then(|read| read.a2a_endpoints.into_iter().next()).or(imported.a2a_endpoint.clone());
    registration.import_applies
        && recorded_endpoint.is_none_or(|endpoint| registration.card_endpoints.contains(&endpoint))
}

fn card_target(endpoint: &str) -> Result<Target, String> {
    match AgentUri::read(endpoint) {
        AgentUri::Remote(address) => Ok(Target::new(TargetKind::Card, address)),
        _ => web_url(endpoint).map(|url| Target::new(TargetKind::Card, url)),
    }
}

/// A WebSocket endpoint is asked over HTTP, which its server speaks too.
fn probe_targets(listing: &Listing) -> Vec<Target> {
    let urls = listing.endpoints.iter().filter_map(|endpoint| match endpoint.url.strip_prefix("ws") {
        Some(rest) => web_url(&format!("http{rest}")).ok(),
        None => web_url(&endpoint.url).ok(),
    });
    urls.take(MAX_PROBES_PER_AGENT).map(|url| Target::new(TargetKind::Probe, url)).collect()
}

fn failed(reason: String) -> FetchStatus {
    FetchStatus { state: FetchState::Failed, error: Some(reason), ..FetchStatus::default() }
}

fn fetch_status(target: Target, outcome: Option<&Outcome>) -> FetchStatus {
    let state = match outcome {
        Some(Outcome { error: Some(_), .. }) => FetchState::Failed,
        Some(Outcome { body: Some(_), .. }) => FetchState::Ok,
        _ => FetchState::Pending,
    };
    FetchStatus {
        state,
        url: Some(outcome.and_then(|outcome| outcome.url.clone()).unwrap_or_else(|| target.address.clone())),
        error: outcome.and_then(|outcome| outcome.error.clone()),
        target: Some(target),
    }
}

fn listed_skills(listing: &Listing) -> impl Iterator<Item = Skill> {
    listing.capabilities.iter().map(|capability| Skill {
        description: capability.description.clone(),
        rate: capability.rate,
        currency: capability.currency.clone(),
        ..bare_skill(capability.name.trim().to_owned(), SkillSource::Registry)
    })
}

/// The chain's answer, else the imported one while it is about the same account, else the account.
fn controller(
    sources: &Sources,
    account: &Option<String>,
    imported_account: Option<&String>,
    imported_controller: &Option<String>,
) -> Option<String> {
    let looked_up = account.as_ref().and_then(|account| sources.outcome(TargetKind::Controller, account)?.body.clone());
    let is_same_account = imported_account.is_none() || imported_account == account.as_ref();
    looked_up.or_else(|| imported_controller.clone().filter(|_| is_same_account)).or_else(|| account.clone())
}

fn scores(chain: Option<&ChainState>, imported: &Imported) -> Option<Box<Scores>> {
    let Some(chain) = chain else { return imported.scores.clone() };
    let reputation = &chain.reputation;
    // Going through decimal text rounds once, so that a lone 99.77 reads back as 99.77.
    let average = (reputation.sum.checked_div(alloy_primitives::I256::try_from(reputation.count).unwrap_or_default()))
        .and_then(|mean| format!("{mean}e-18").parse().ok());
    Some(Box::new(Scores {
        feedback_count: Some(reputation.count),
        feedback_average_score: average,
        validation_requested_count: Some(chain.validations_requested),
        validation_completed_count: Some(chain.validations_completed),
        validation_pending_count: Some(chain.validations_requested - chain.validations_completed),
        ..imported.scores.as_deref().cloned().unwrap_or_default()
    }))
}

fn shows_life(target: &Target) -> bool {
    matches!(target.kind, TargetKind::Card | TargetKind::Probe)
}

fn health(sources: &Sources, imported: &Imported) -> Health {
    let current_report = sources.listing.as_ref().filter(|listing| !listing.status_outdated);
    let reported = current_report.and_then(|listing| Health::named(listing.status.as_deref()?));
    let observed = sources.fetched.iter().filter(|entry| shows_life(&entry.target)).map(|entry| entry.outcome.health);
    reported.unwrap_or_else(|| match Health::overall(observed) {
        Health::Unknown => imported.health,
        known => known,
    })
}
