//! `DOMAIN`: anyone can name any endpoint. Does every origin that one would call vouch for the agent?

use super::Subject;
use super::back_reference::wanted_entry;
use crate::agent::{
    AddressFault, AgentKey, Check, CheckResult, CheckState, FetchState, Interface, Outcome, Sources, Target,
    TargetKind, address_fault,
};
use crate::document::mcp_tools::with_remotes;
use crate::document::named_agents::{NamedAgent, named_agents};
use crate::document::{DocumentError, json};
use crate::text::printable::shortened;

const PROOF_PATH: &str = "/.well-known/agent-registration.json";
const MAX_DOMAINS: usize = 4;

/// The stored form of a domain's file. Many sites answer any path with a page, which counts as no file.
pub fn read_domain_proof(text: &str) -> Result<String, DocumentError> {
    match json::parse_object(text) {
        Err(DocumentError::WebPage | DocumentError::Empty) => return Ok(String::new()),
        other => other?,
    };
    let mut named = named_agents(text);
    named.sort();
    named.dedup();
    let lines: Vec<String> = named.iter().map(|NamedAgent { key, registry }| format!("{key} {registry}")).collect();
    Ok(if lines.is_empty() { Outcome::ONLY_OTHERS.to_owned() } else { lines.join("\n") })
}

/// The addresses that take calls, but for those that nobody could call.
fn call_addresses(Subject { sources, record, registration, cards, .. }: &Subject) -> Vec<String> {
    let of_cards: Vec<&Interface> = cards.all.iter().flat_map(|card| &card.read.claims.interfaces).collect();
    // Until a card has said where to call, the address of the card counts.
    let stand_ins = registration.card_endpoints.iter().filter(|_| of_cards.is_empty()).cloned();
    let of_servers = with_remotes(&registration.read.claims.interfaces, sources, record);
    let declared = of_cards.iter().copied().chain(&of_servers).map(Interface::absolute_url);
    let is_usable = |address: &String| matches!(address_fault(address), None | Some(AddressFault::Private { .. }));
    stand_ins.chain(declared).filter(is_usable).collect()
}

/// The https origins of the addresses to call. For an agent without any, those of its other endpoints.
fn origins(subject: &Subject) -> Vec<String> {
    let mut addresses = call_addresses(subject);
    if addresses.is_empty() {
        addresses.extend(subject.registration.read.claims.endpoints.iter().map(|endpoint| endpoint.url.clone()));
    }
    addresses.dedup();
    let mut origins = Vec::new();
    for origin in addresses.into_iter().filter(|_| subject.key.chain_id != 0).filter_map(|url| secure_origin(&url)) {
        if origins.len() < MAX_DOMAINS && !origins.contains(&origin) {
            origins.push(origin);
        }
    }
    origins
}

fn secure_origin(address: &str) -> Option<String> {
    let url = url::Url::parse(address).ok().filter(|url| matches!(url.scheme(), "https" | "wss" | "grpcs"))?;
    let port = url.port().filter(|port| *port != 443).map(|port| format!(":{port}")).unwrap_or_default();
    let origin = ["https://", url.host_str().filter(|host| host.len() <= 253)?, &port].concat();
    let is_unusable = origin.contains(['{', '}'])
        || (url.domain().is_none() && address_fault(&origin) == Some(AddressFault::Wildcard));
    (!is_unusable).then_some(origin)
}

/// The origin that served the registration, if that names the agent. It then needs no other proof.
fn serving_origin(subject @ Subject { sources, registration, .. }: &Subject) -> Option<String> {
    let target =
        registration.status.target.as_ref().filter(|_| subject.names_itself() && registration.was_fetched())?;
    let outcome = sources.outcome(target.kind, &target.address).filter(|outcome| outcome.redirected_to.is_none())?;
    outcome.served_by()
}

fn proof_url(origin: &str) -> String {
    [origin, PROOF_PATH].concat()
}

pub fn targets(subject: &Subject) -> Vec<Target> {
    let serving = serving_origin(subject);
    let unproven = origins(subject).into_iter().filter(|origin| serving.as_ref() != Some(origin));
    unproven.map(|origin| Target::new(TargetKind::Domain, proof_url(&origin))).collect()
}

enum Verdict {
    Passed(String),
    Failed(String),
    NoFile(String),
    Pending,
}

fn verdict(key: &AgentKey, sources: &Sources, origin: &str) -> Verdict {
    let url = proof_url(origin);
    let Some(outcome) = sources.outcome(TargetKind::Domain, &url) else { return Verdict::Pending };
    let is_this_agent = |line: &str| {
        line.split_once(' ').is_some_and(|(_, registry)| {
            NamedAgent { key: key.clone(), registry: registry.to_owned() }.is(key, sources)
        })
    };
    match (outcome.current_body(), &outcome.error) {
        (Some(lines), _) if lines.lines().any(is_this_agent) => {
            Verdict::Passed(format!("{} vouches for it in {PROOF_PATH}", host(origin)))
        }
        (_, Some(error)) => Verdict::Failed(format!("{url}: {error}")),
        (Some(""), None) => Verdict::NoFile(url),
        (Some(_), None) => Verdict::Failed(format!("{url} does not list it")),
        (None, None) => Verdict::Pending,
    }
}

fn host(origin: &str) -> &str {
    origin.trim_start_matches("https://")
}

pub fn check(subject @ &Subject { key, sources, registration, cards, .. }: &Subject) -> CheckResult {
    if key.chain_id == 0 {
        let reason =
            "only an agent with a token can be vouched for; check its import record, with `chainId` and `agentId`";
        return Check::Domain.result(CheckState::Absent, reason);
    }
    let serving = serving_origin(subject);
    let origins = origins(subject);
    let to_call = call_addresses(subject);
    let mut passed = Vec::new();
    let mut failed = Vec::new();
    let mut without_file = Vec::new();
    let mut is_pending = [&registration.status, &cards.status].iter().any(|status| status.state == FetchState::Pending);
    let unasked = to_call.iter().find(|url| secure_origin(url).is_none_or(|origin| !origins.contains(&origin)));
    for origin in origins {
        if serving.as_ref() == Some(&origin) {
            passed.push(format!("{} serves its registration, which names it", host(&origin)));
            continue;
        }
        match verdict(key, sources, &origin) {
            Verdict::Passed(evidence) => passed.push(evidence),
            Verdict::Failed(reason) => failed.push(reason),
            Verdict::NoFile(url) => without_file.push(url),
            Verdict::Pending => is_pending = true,
        }
    }
    let advice = || format!("list {} under `registrations` there", wanted_entry(key, sources));
    let has_gap = is_pending || !failed.is_empty() || !without_file.is_empty() || unasked.is_some();
    if !passed.is_empty() && (to_call.is_empty() || !has_gap) {
        Check::Domain.result(CheckState::Passed, passed.join("; "))
    } else if is_pending {
        Check::Domain.pending()
    } else if let Some(url) = unasked.filter(|_| !passed.is_empty()) {
        let reason = format!(
            "it is also called at {}, which is not among its first {MAX_DOMAINS} https origins",
            shortened(url, 200)
        );
        Check::Domain.result(CheckState::Failed, reason)
    } else if !failed.is_empty() {
        Check::Domain.result(CheckState::Failed, format!("{}; {}", failed.join("; "), advice()))
    } else if !without_file.is_empty() {
        Check::Domain
            .result(CheckState::Absent, format!("there is no file at {}; {}", without_file.join(" or "), advice()))
    } else {
        Check::Domain.absent()
    }
}
