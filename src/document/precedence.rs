//! Which source wins? Each gives one value of claims, and one list puts them in order.

use super::chosen_cards::ChosenCards;
use super::chosen_registration::ChosenRegistration;
use super::skills::bare_skill;
use crate::agent::{Claims, Endpoint, Imported, Interface, Listing, Skill, SkillSource, Sources};

/// Takes the claims out of the chosen documents. `record` is `imported`, if that still applies.
pub fn merged_claims(
    sources: &Sources,
    imported: &Imported,
    record: &Imported,
    registration: &mut ChosenRegistration,
    cards: &mut ChosenCards,
) -> Claims {
    let of_record = record_claims(record, registration, cards);
    let of_cards = cards.all.iter_mut().map(|card| std::mem::take(&mut card.read.claims));
    let mut of_cards = of_cards.reduce(with_later_card).unwrap_or_default();
    // A card is served by the running agent, so its version is the more current. Its icon is only a stand-in for an image.
    let card_version = Claims { version: of_cards.version.take(), ..Claims::default() };
    let last_resorts =
        Claims { image: of_cards.image.take(), mcp: registration.text.is_some().then_some(false), ..Claims::default() };

    // Tags and examples that came without a URI are not about the document at one, so they stay when the chain changes it.
    let own = if imported.uri.is_none() { imported } else { record };
    let own_examples = Claims { example_requests: own.example_requests.clone(), ..Claims::default() };

    let strongest_first = [
        metadata_claims(sources, imported),
        card_version,
        own_examples,
        std::mem::take(&mut registration.read.claims),
        of_cards,
        of_record,
        sources.listing.as_ref().map(listing_claims).unwrap_or_default(),
        Claims { tags: own.tags.clone(), ..last_resorts },
    ];
    strongest_first.into_iter().reduce(Claims::or).unwrap_or_default()
}

/// Each card has its own logins. A scheme whose name an earlier card uses for another gets a number.
fn with_later_card(earlier: Claims, mut later: Claims) -> Claims {
    later.security_schemes.retain(|scheme| !earlier.security_schemes.contains(scheme));
    for scheme in &mut later.security_schemes {
        let is_free = |name: &String| earlier.security_schemes.iter().all(|known| known.name != *name);
        let numbered = (2..).map(|number| format!("{} ({number})", scheme.name));
        let free_name = [scheme.name.clone()].into_iter().chain(numbered).find(is_free).unwrap_or_default();
        let uses = later.interfaces.iter_mut().flat_map(|interface| &mut interface.logins).flatten();
        uses.filter(|name| **name == scheme.name).for_each(|name| name.clone_from(&free_name));
        scheme.name = free_name;
    }
    earlier.or(later)
}

/// On-chain metadata. An imported copy counts where the chain was followed too late to have seen the entry.
pub fn metadata_claims(sources: &Sources, imported: &Imported) -> Claims {
    let chain = sources.chain.as_ref();
    let imported = Some(imported).filter(|_| !chain.is_some_and(|chain| chain.is_complete()));
    let entry =
        |on_chain: Option<&String>, copy: Option<&String>| on_chain.or(copy).filter(|text| !text.is_empty()).cloned();
    Claims {
        name: entry(chain.and_then(|chain| chain.name.as_ref()), imported.and_then(|copy| copy.metadata_name.as_ref())),
        category: entry(
            chain.and_then(|chain| chain.category.as_ref()),
            imported.and_then(|copy| copy.metadata_category.as_ref()),
        ),
        ..Claims::default()
    }
}

/// The record's own fields, beside the documents in it.
fn record_claims(record: &Imported, registration: &ChosenRegistration, cards: &ChosenCards) -> Claims {
    let has_documents = registration.text.is_some() || !cards.all.is_empty() || cards.is_superseded;
    let skill_ids = record.a2a_skills.iter().filter(|_| !has_documents);
    Claims {
        name: record.name.clone(),
        description: record.description.clone(),
        image: record.image.clone(),
        document_type: record.document_type.clone(),
        category: record.category.clone(),
        did: record.did.clone(),
        mcp: record.mcp.filter(|_| registration.replaced.claims.mcp.is_none()),
        x402: record.x402,
        active: record.active,
        supported_trust: record.supported_trust.clone(),
        skills: skill_ids.map(|id| bare_skill(id.clone(), SkillSource::Registration)).collect(),
        ..Claims::default()
    }
}

fn listing_claims(listing: &Listing) -> Claims {
    let skills = listing.capabilities.iter().map(|capability| Skill {
        description: capability.description.clone(),
        rate: capability.rate,
        currency: capability.currency.clone(),
        ..bare_skill(capability.name.trim().to_owned(), SkillSource::Registry)
    });
    Claims {
        name: Some(listing.name.clone()),
        description: listing.description.clone(),
        version: listing.version.clone(),
        endpoints: listing.endpoints.clone(),
        skills: skills.collect(),
        tags: listing.tags.clone(),
        interfaces: listing.endpoints.iter().map(listed_interface).collect(),
        ..Claims::default()
    }
}

pub fn listed_interface(endpoint: &Endpoint) -> Interface {
    let known =
        [Interface::A2A, Interface::MCP].into_iter().find(|known| known.eq_ignore_ascii_case(&endpoint.protocol));
    Interface::new(known.unwrap_or(&endpoint.protocol), endpoint.url.clone())
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use crate::agent::{AgentKey, Claims};
    use crate::document::assemble;

    fn claims_of(sources: &Value) -> Claims {
        assemble(&AgentKey::new(1, "1").unwrap(), &serde_json::from_value(sources.clone()).unwrap()).agent.claims
    }

    fn every_source() -> Value {
        let registration =
            json!({"name": "registration", "version": "registration", "image": "registration", "a2aSkills": ["r"]});
        let card = json!({"name": "card", "version": "card", "iconUrl": "card", "skills": ["c"]});
        json!({
            "chain": {"name": "chain"},
            "imported": {
                "metadata_name": "imported metadata", "registration": registration.to_string(), "cards": [card.to_string()],
                "name": "record", "image": "record", "a2a_skills": ["only without documents"],
            },
        })
    }

    #[test]
    fn each_source_gives_way_to_the_next_when_it_is_gone() {
        let mut sources = every_source();
        for (source, field, name, version, image, skills) in [
            ("chain", "name", "chain", Some("card"), "registration", "r c"),
            ("imported", "metadata_name", "imported metadata", Some("card"), "registration", "r c"),
            ("imported", "registration", "registration", Some("card"), "registration", "r c"),
            ("imported", "cards", "card", Some("card"), "record", "c"),
            ("imported", "name", "record", None, "record", "only without documents"),
        ] {
            let claims = claims_of(&sources);
            let ids: Vec<String> = claims.skills.into_iter().map(|skill| skill.id).collect();
            assert_eq!(
                (claims.name.as_deref(), claims.version.as_deref(), claims.image.as_deref(), ids.join(" ").as_str()),
                (Some(name), version, Some(image), skills)
            );
            sources[source].as_object_mut().unwrap().remove(field);
        }
    }

    #[test]
    fn a_chain_overrules_imported_metadata_only_where_it_knows_better() {
        let mut sources = every_source();
        for (chain, expected) in [
            (json!({"owner": "0x1"}), "imported metadata"),
            (json!({"name": ""}), "registration"),
            (json!({"created_at": 1}), "registration"),
        ] {
            sources["chain"] = chain;
            assert_eq!(claims_of(&sources).name.unwrap(), expected);
        }
    }
}
