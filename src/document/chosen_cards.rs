//! Which cards count: the fetched ones, or imported copies.

use super::chosen_registration::{ChosenRegistration, recorded_registration};
use super::fields::Warnings;
use super::{AgentUri, Card, web_url};
use crate::agent::{FetchState, FetchStatus, Imported, Sources, Target, TargetKind};

pub struct ChosenCard {
    pub text: String,
    pub read: Card,
    /// An address on the card's own origin: where it was served, or for an imported copy where it belongs.
    pub home: Option<String>,
}

#[derive(Default)]
pub struct ChosenCards {
    pub all: Vec<ChosenCard>,
    pub status: FetchStatus,
    /// The fetch that gave the first card. `status` is of the worst one, which may be another.
    first_source: Option<Target>,
    /// A fetch has replaced what the import said about the cards, or has failed for too long.
    pub is_superseded: bool,
}

impl ChosenCards {
    /// The fetch whose last success says how fresh the first card is, or was before it was lost.
    pub fn dated_by(&self) -> Option<Target> {
        let tried = self.status.target.as_ref().filter(|_| self.status.state != FetchState::Pending);
        self.first_source.as_ref().or(tried).cloned()
    }

    fn adopt(&mut self, text: &str, home: Option<String>, warnings: &mut Warnings) -> Result<(), String> {
        if self.all.iter().all(|known| known.text != text) {
            let mut read = Card::read(text).map_err(|error| error.to_string())?;
            warnings.absorb(std::mem::take(&mut read.warnings.0));
            self.all.push(ChosenCard { text: text.to_owned(), home, read });
        }
        Ok(())
    }

    /// A card without an endpoint belongs where it says that it is called.
    fn adopt_imported(&mut self, text: &str, endpoint: Option<&String>, warnings: &mut Warnings) -> Result<(), String> {
        let count = self.all.len();
        self.adopt(text, endpoint.cloned(), warnings)?;
        if let Some(card) = self.all.get_mut(count).filter(|_| endpoint.is_none()) {
            card.home = card.read.claims.interfaces.first().map(|interface| interface.url.clone());
        }
        Ok(())
    }
}

pub fn choose_cards(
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
                statuses.push(FetchStatus::failed(reason));
                continue;
            }
        };
        let outcome = sources.outcome(TargetKind::Card, &target.address);
        let mut status = FetchStatus::of(target, outcome);
        if let Some(outcome) = outcome {
            chosen.is_superseded |= outcome.body.is_some() || outcome.expired || outcome.is_withdrawn;
            if outcome.is_withdrawn {
                warnings.add("the card's host has made it private or withdrawn it, so it no longer counts".to_owned());
            } else if outcome.expired && (outcome.body.is_some() || !imported.cards.is_empty()) {
                warnings.add("the card has failed for too long, so its skills no longer count".to_owned());
            } else if let Some(Err(reason)) =
                outcome.body.as_ref().map(|body| chosen.adopt(body, outcome.served_by(), warnings))
            {
                status = FetchStatus { state: FetchState::Failed, error: Some(reason), ..status };
            }
        }
        if chosen.first_source.is_none() && !chosen.all.is_empty() {
            chosen.first_source = status.target.clone();
        }
        statuses.push(status);
    }
    chosen.status = FetchStatus::worst(&statuses);

    if !imported.cards.is_empty() && !chosen.is_superseded && imported_cards_apply(imported, registration) {
        for text in &imported.cards {
            match (chosen.adopt_imported(text, registration.card_endpoints.first(), warnings), chosen.status.state) {
                (Ok(()), FetchState::Failed) => {}
                (Ok(()), _) => chosen.status.state = FetchState::Ok,
                (Err(reason), state) => {
                    warnings.add(format!("`agentCardJson` was ignored: {reason}"));
                    if state == FetchState::None {
                        chosen.status = FetchStatus::failed(reason);
                    }
                }
            }
        }
    }
    for text in &registration.read.inner_cards {
        if !chosen.is_superseded
            && let Err(reason) = chosen.adopt_imported(text, None, warnings)
        {
            warnings.add(format!("the card in the record's module was ignored: {reason}"));
        }
    }
    if let Some(text) = registration.text.as_ref().filter(|_| registration.read.is_card && !chosen.is_superseded) {
        let fetched = registration.status.target.as_ref().filter(|_| registration.was_fetched());
        let adopted = match fetched.and_then(|target| sources.outcome(target.kind, &target.address)) {
            Some(outcome) => {
                // The published card replaces the imported copies.
                chosen.all.clear();
                chosen.first_source = fetched.cloned();
                chosen.adopt(text, outcome.served_by(), warnings)
            }
            None => chosen.adopt_imported(text, None, warnings),
        };
        if adopted.is_ok() && chosen.status.state == FetchState::None {
            chosen.status.state = FetchState::Ok;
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

pub fn card_target(endpoint: &str) -> Result<Target, String> {
    match AgentUri::read(endpoint) {
        AgentUri::Remote(address) => Ok(Target::new(TargetKind::Card, address)),
        _ => web_url(endpoint).map(|url| Target::new(TargetKind::Card, url)),
    }
}
