//! Turns an agent's sources into the agent that users see.

use std::borrow::Cow;

use super::checks::Subject;
use super::chosen_cards::choose_cards;
use super::chosen_registration::choose_registration;
use super::fields::{self, Warnings};
use super::health::{own_health, preferred_interface, probes, watched};
use super::mcp_tools::{listed_tools, tool_lists, with_remotes};
use super::merge::combined_record;
use super::precedence::merged_claims;
use super::reach;
use super::scores::{rating, scores};
use super::served::served_sources;
use super::server_record::is_server;
use super::skills::merge;
use crate::agent::{
    Agent, AgentKey, CopyGroup, Documents, Endpoint, Fetched, Health, Imported, Listing, Origin, Sources, TargetKind,
    publisher_of, server_name,
};

#[derive(Clone, Debug)]
pub struct Assembled {
    pub agent: Agent,
    pub documents: Documents,
}

pub fn assemble(key: &AgentKey, sources: &Sources) -> Assembled {
    let Cow::Owned(served) = served_sources(sources) else { return assemble_served(key, sources) };
    let mut assembled = assemble_served(key, &served);
    // Targets are never shown. They name rows of the fetch queue, which has the addresses as they were supplied.
    assembled.agent.watched = watched(sources);
    let Agent { registration, card, card_dated_by, mcp_server, probes, .. } = &mut assembled.agent;
    let of_documents = [registration, card, mcp_server].into_iter().flat_map(|status| &mut status.target);
    for target in of_documents.chain(card_dated_by).chain(probes.iter_mut().flat_map(|probe| &mut probe.target)) {
        if let Some(place) = served.fetched.iter().position(|entry| entry.target == *target) {
            target.clone_from(&sources.fetched[place].target);
        }
    }
    assembled
}

fn assemble_served(key: &AgentKey, sources: &Sources) -> Assembled {
    let nothing_imported = Imported::default();
    let imported = &*combined_record(sources);
    let chain = sources.chain.as_ref();
    let listing = sources.listing.as_ref();
    let mut registration = choose_registration(key, sources, imported);
    let mut warnings = Warnings(imported.warnings.clone());
    warnings.absorb(std::mem::take(&mut registration.read.warnings.0));
    let mut cards = choose_cards(sources, imported, &registration, &mut warnings);
    // A record's fields describe the agent as it was under the record's URI.
    let record = if registration.import_applies { imported } else { &nothing_imported };

    let checks = Subject { key, sources, record, registration: &registration, cards: &cards }.results();
    let probes = probes(sources, preferred_interface(sources, &registration, &cards).as_ref());
    let registered_name = registration.read.claims.name.clone();
    let claims = merged_claims(sources, imported, record, &mut registration, &mut cards);
    // The servers are known only from the merged claims, so their tools are the last source.
    let (of_servers, mcp_server) = listed_tools(&claims.interfaces, sources, record, &mut warnings);
    let tool_lists = tool_lists(&claims.interfaces, sources, record);
    let mut claims = claims.or(of_servers);
    claims.interfaces = with_remotes(&claims.interfaces, sources, record);
    if let Some(("mcp", name)) = key.off_chain_parts() {
        claims.registry_name = Some(name.to_owned());
    }
    fields::deduplicate(&mut claims.mcp_tools, "MCP tools", &mut warnings);
    claims.skills = merge(claims.skills, &mut warnings);
    let in_cards = cards.all.iter().flat_map(|card| &card.read.urls);
    let a2a_endpoint = registration.card_endpoints.iter().chain(in_cards).next().cloned();
    if let Some(url) = a2a_endpoint.as_ref().filter(|url| claims.endpoints.iter().all(|known| known.url != **url)) {
        claims.endpoints.insert(0, Endpoint { protocol: "A2A".to_owned(), url: url.clone() });
    }
    fields::deduplicate(&mut claims.tags, "tags", &mut warnings);
    claims.interfaces = reach::ordered_interfaces(claims.interfaces, &registration.card_endpoints);
    let to_call = reach::call_addresses(&claims, &registration.card_endpoints);
    // Tenants of one address are different services.
    let tenants = claims.interfaces.iter().filter_map(|interface| interface.tenant.as_ref());
    let is_reachable = to_call.iter().any(|address| reach::is_reachable(address, sources, record));
    let hosts = reach::hosts(&claims);
    let publisher = reach::addresses(&claims).find_map(|address| publisher_of(&address));
    // Collapsing relies on copies having one publisher.
    let copy_group = CopyGroup::of(key, &claims, &hosts, to_call.iter().chain(tenants).chain(&publisher));
    let (owner, wallet) = owner_and_wallet(key, sources, imported);
    let account = wallet.clone().or_else(|| owner.clone());
    let imported_account = imported.account.as_ref().or(imported.owner.as_ref());
    // A token that was only read has no event yet.
    let last_event_at = chain.map(|chain| chain.updated_at).filter(|time| *time > 0);
    let created_at =
        chain.and_then(|chain| chain.created_at).or(imported.created_at).unwrap_or(sources.first_stored_at);
    let updated_at = last_event_at.or(imported.updated_at).unwrap_or(sources.changed_at);
    let scores = scores(sources, imported).map(Box::new);
    // Where the time of the newest feedback is unknown, the last change is the best guess.
    let has_feedback = scores.as_ref().is_some_and(|scores| scores.feedback_count > Some(0));
    let last_feedback_at = chain.and_then(|chain| chain.last_feedback_at).or(imported.last_activity_at);
    let last_feedback_at = last_feedback_at.or(has_feedback.then_some(updated_at));
    let (rating, reviewer_count) = rating(sources, imported);
    let health = own_health(sources);
    let is_withdrawn = |entry: &Fetched| entry.outcome.is_withdrawn && entry.target.kind != TargetKind::Mcp;
    let hides_tools = |entry: &Fetched| entry.outcome.is_withdrawn && entry.outcome.has_listed_tools;

    let agent = Agent {
        key: key.clone(),
        origin: listing.map_or(if chain.is_some() { Origin::Chain } else { Origin::Import }, |listing| listing.origin),
        sources: sources.pulled.iter().map(|pulled| pulled.source.clone()).collect(),
        team: sources.team().cloned(),
        server_name: is_server(&claims).then(|| server_name(key)),
        stored_at: sources.changed_at,
        registry: sources.registry().map(str::to_owned),
        is_callable: is_reachable && claims.active != Some(false),
        copy_group,
        publisher,
        hosts,
        overridden_name: registered_name.filter(|name| claims.name.as_ref() != Some(name)),
        claims,
        owner_controller: controller(sources, &owner, imported.owner.as_ref(), &imported.owner_controller),
        account_controller: controller(sources, &account, imported_account, &imported.account_controller),
        owner,
        account,
        has_wallet: wallet.is_some(),
        approved: chain.map_or(imported.approved.as_ref(), |chain| chain.current_approved()).cloned(),
        created_at_block: chain.and_then(|chain| chain.created_at_block).or(imported.created_at_block),
        created_at,
        updated_at,
        last_activity_at: last_feedback_at.unwrap_or(created_at),
        has_registration: registration.text.is_some() || record.name.is_some() || !cards.all.is_empty(),
        a2a_endpoint,
        scores,
        rating,
        reviewer_count,
        listed_reviewers: sources.ratings.listed_reviewers.clone(),
        checks,
        health: if health == Health::Unknown { record.health } else { health },
        registration: registration.status,
        card_dated_by: cards.dated_by(),
        card: cards.status,
        mcp_server,
        imported_card_read_at: record.card_read_at.filter(|_| !cards.all.is_empty()),
        probes,
        watched: watched(sources),
        first_seen_at: sources.first_stored_at,
        health_since: sources.past.health_since.filter(|_| sources.past.health == health),
        last_changed_at: sources.past.last_changed_at,
        has_withdrawn_document: sources.fetched.iter().any(is_withdrawn),
        has_withdrawn_tools: sources.fetched.iter().any(hides_tools),
        warnings: warnings.0,
        listing: listing.map(|listing| Box::new(Listing { document: String::new(), ..listing.clone() })),
    };
    let registration_text = registration.text.or_else(|| record.registration.clone());
    let documents = Documents {
        uri: registration.uri.cloned(),
        registration: registration_text.or_else(|| listing.map(|listing| listing.document.clone())),
        cards: cards.all.into_iter().map(|card| card.text).collect(),
        tool_lists,
        ati_bundle: imported.ati_bundle.clone(),
    };
    Assembled { agent, documents }
}

/// A transfer clears the wallet, an imported one too.
fn owner_and_wallet(key: &AgentKey, sources: &Sources, imported: &Imported) -> (Option<String>, Option<String>) {
    let on_chain = |address: &String| format!("{}:{address}", key.chain_id);
    let chain = sources.chain.as_ref();
    let wallet = chain.and_then(|chain| chain.current_wallet()).map(on_chain);
    match chain.and_then(|chain| chain.current_owner()) {
        Some(owner) => (Some(on_chain(owner)), wallet),
        None => (imported.owner.clone(), wallet.or_else(|| imported.account.clone())),
    }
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
