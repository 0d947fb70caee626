//! Which registration counts: the one at the agent's URI, or an imported copy.

use super::{AgentUri, Card, Registration, web_url};
use crate::agent::{AgentKey, FetchState, FetchStatus, Imported, Outcome, Sources, Target, TargetKind};
use crate::limits;

#[derive(Default)]
pub struct ChosenRegistration<'a> {
    pub uri: Option<&'a String>,
    pub text: Option<String>,
    pub read: Registration,
    pub status: FetchStatus,
    pub card_endpoints: Vec<String>,
    /// The chain has not moved the agent to another URI since the import.
    pub import_applies: bool,
    is_imported_copy: bool,
    /// The imported copy that a fetch replaced. A record's field that only repeats it is dropped with it.
    pub replaced: Registration,
}

pub fn choose_registration<'a>(key: &AgentKey, sources: &'a Sources, imported: &'a Imported) -> ChosenRegistration<'a> {
    let chain_uri = sources.chain.as_ref().and_then(|chain| chain.current_uri());
    let uri = chain_uri.or(imported.uri.as_ref());
    let import_applies = chain_uri.is_none() || chain_uri == imported.uri.as_ref();
    let mut chosen = ChosenRegistration { uri, import_applies, ..ChosenRegistration::default() };
    let is_bare_url = key.off_chain_parts().is_some_and(|(prefix, _)| prefix == "url");
    let written = uri.map_or("", String::as_str);
    let (read_uri, repair) = AgentUri::read_noting_repair(written);
    let mut is_withdrawn = false;
    let published = match read_uri {
        AgentUri::Empty => None,
        AgentUri::Inline(text) => Some(text),
        AgentUri::Unusable(reason) => {
            chosen.status = FetchStatus::failed(reason);
            None
        }
        AgentUri::Remote(address) => {
            let outcome = sources.outcome(TargetKind::Registration, &address);
            is_withdrawn = outcome.is_some_and(|outcome| outcome.is_withdrawn);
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
            chosen.status = FetchStatus::of(Target::new(TargetKind::Registration, address), outcome);
            body
        }
    };
    if let Some(text) = published
        && let Err(reason) = chosen.adopt(text)
    {
        chosen.status = FetchStatus { state: FetchState::Failed, error: Some(reason), ..chosen.status };
    }
    if let Some(base) = chosen.status.target.as_ref().and_then(|target| web_url(&target.address).ok()) {
        // A server card may give its server's address as a path.
        for interface in chosen.read.claims.interfaces.iter_mut().filter(|interface| interface.url.starts_with('/')) {
            interface.url = base.join(&interface.url).map_or(interface.url.clone(), String::from);
        }
    }
    if let Some(text) =
        imported.registration.clone().filter(|_| import_applies && chosen.text.is_none() && !is_withdrawn)
    {
        match chosen.adopt(text) {
            Ok(()) => chosen.is_imported_copy = true,
            Err(reason) => {
                chosen.read.warnings.add(format!("`rawJson` was ignored: {reason}"));
                if chosen.status.state == FetchState::None {
                    chosen.status = FetchStatus::failed(reason);
                }
            }
        }
    }
    chosen.read.warnings.absorb(repair.map(|damage| format!("the agent URI {damage}; it was read all the same")));
    chosen.card_endpoints.extend(chosen.read.a2a_endpoints.iter().cloned());
    if chosen.card_endpoints.len() > limits::CARDS_PER_AGENT {
        chosen.card_endpoints.truncate(limits::CARDS_PER_AGENT);
        chosen
            .read
            .warnings
            .add(format!("only the first {} A2A endpoints are asked for a card", limits::CARDS_PER_AGENT));
    }
    let says_less = chosen.card_endpoints.is_empty() || chosen.read.claims.mcp.is_none();
    if chosen.was_fetched() && says_less && (imported.a2a_endpoint.is_some() || imported.mcp.is_some()) {
        chosen.replaced = recorded_registration(imported).unwrap_or_default();
    }
    chosen.import_applies &= !is_withdrawn;
    if chosen.card_endpoints.is_empty() && chosen.import_applies && chosen.replaced.a2a_endpoints.is_empty() {
        chosen.card_endpoints.extend(imported.a2a_endpoint.clone());
    }
    chosen
}

pub fn recorded_registration(imported: &Imported) -> Option<Registration> {
    Registration::read(imported.registration.as_deref()?).ok()
}

impl ChosenRegistration<'_> {
    pub fn was_fetched(&self) -> bool {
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
        None => outcome.error.is_some() && !outcome.is_withdrawn,
    }
}
