//! The addresses and skills that an agent's history follows, and how well each is known.
//!
//! They come in parts, since one document may be in hand while another is awaited.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::mcp_tools::{definition_digest, digests_of_cut_tools};
use super::{Assembled, DefinitionPart, ToolDefinitions, assemble};
use crate::agent::{
    AgentKey, FetchState, Fetched, Interface, Outcome, Skill, SkillSource, Sources, TargetKind, fold_id,
};

/// A skill is in one part at a time. Where it has moved, the later part knows more of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum PartName {
    A2aAddresses,
    OtherAddresses,
    DeclaredSkills,
    CardSkills,
    Tools,
}

/// What the knowledge of one document rests on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Basis {
    /// There is nothing to fetch.
    Given,
    Fetched,
    /// A copy or a declaration stands in until it is fetched.
    StandIn,
    /// The same, but the fetch has failed, and callers are left with the stand-in.
    Unfetchable,
    Missing,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Part {
    /// Of the registration, and of the documents that it leads to.
    pub bases: [Basis; 2],
    /// By what makes two of them the same skill, or the same protocol's addresses.
    pub facts: BTreeMap<String, Fact>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fact {
    pub subject: String,
    pub text: String,
    /// Of a skill's whole definition, of which `text` may lack the end.
    pub digest: Option<u64>,
}

pub type Parts = BTreeMap<PartName, Part>;

pub fn read_parts(key: &AgentKey, sources: &Sources) -> Parts {
    let assembled = assemble(key, sources);
    let Assembled { agent, documents } = &assembled;
    let registration = match basis(sources, TargetKind::Registration, documents.registration.is_some()) {
        _ if agent.has_withdrawn_document && documents.registration.is_none() => Basis::Missing,
        // A URI that cannot be read says nothing of what the agent has.
        Basis::Given if agent.registration.state == FetchState::Failed && documents.registration.is_none() => {
            Basis::Missing
        }
        basis => basis,
    };
    let (a2a, others): (Vec<_>, Vec<_>) =
        agent.claims.interfaces.iter().partition(|interface| interface.protocol == Interface::A2A);
    // A declared address stands, whatever its server answers. Only a server card, once read, puts others in its place.
    let of_others =
        if basis(sources, TargetKind::Mcp, true) == Basis::Fetched { Basis::Fetched } else { Basis::Unfetchable };
    let mut skills = skill_facts(&assembled);
    let mut skills_from = |name, kind: Option<TargetKind>| {
        let facts = skills.remove(&name).unwrap_or_default();
        (name, kind.map_or(Basis::Given, |kind| basis(sources, kind, !facts.is_empty())), facts)
    };
    let parts = [
        (PartName::A2aAddresses, basis_of_a2a_addresses(sources), address_facts(&a2a)),
        (PartName::OtherAddresses, of_others, address_facts(&others)),
        skills_from(PartName::DeclaredSkills, None),
        skills_from(PartName::CardSkills, Some(TargetKind::Card)),
        skills_from(PartName::Tools, Some(TargetKind::Mcp)),
    ];
    parts.into_iter().map(|(name, own, facts)| (name, Part { bases: [registration, own], facts })).collect()
}

fn outcomes(sources: &Sources, kind: TargetKind) -> impl Iterator<Item = &Outcome> + Clone {
    sources.fetched.iter().filter(move |entry| entry.target.kind == kind).map(|entry| &entry.outcome)
}

/// Whether this release has read it. Format 2 kept tools without their schemas, and no reply.
pub fn is_read(Fetched { target, outcome }: &Fetched) -> bool {
    let is_listed = || outcome.reply.is_some() && !outcome.is_withdrawn;
    outcome.current_body().is_some() && (target.kind != TargetKind::Mcp || is_listed())
}

/// One address that always fails does not keep the others from counting.
fn basis(sources: &Sources, kind: TargetKind, has_stand_in: bool) -> Basis {
    let is_any_read = sources.fetched.iter().any(|entry| entry.target.kind == kind && is_read(entry));
    if outcomes(sources, kind).next().is_none() {
        Basis::Given
    } else if is_any_read && !outcomes(sources, kind).any(Outcome::is_untried) {
        Basis::Fetched
    } else if has_stand_in {
        Basis::StandIn
    } else {
        Basis::Missing
    }
}

fn basis_of_a2a_addresses(sources: &Sources) -> Basis {
    let has_just_failed = |outcome: &Outcome| outcome.error.is_some() && !outcome.expired && !outcome.is_withdrawn;
    match basis(sources, TargetKind::Card, true) {
        Basis::StandIn if outcomes(sources, TargetKind::Card).all(has_just_failed) => Basis::Unfetchable,
        basis => basis,
    }
}

/// One fact for each protocol, with an address on each line. Their order is no change.
fn address_facts(interfaces: &[&Interface]) -> BTreeMap<String, Fact> {
    let mut by_protocol: BTreeMap<&String, Vec<String>> = BTreeMap::new();
    for interface in interfaces {
        let tenant = interface.tenant.as_ref().map(|tenant| format!(" (tenant {tenant})")).unwrap_or_default();
        by_protocol.entry(&interface.protocol).or_default().push(format!("{}{tenant}", interface.url));
    }
    let fact = |(protocol, mut addresses): (&String, Vec<String>)| {
        addresses.sort();
        addresses.dedup();
        (protocol.clone(), Fact { subject: protocol.clone(), text: addresses.join("\n"), digest: None })
    };
    by_protocol.into_iter().map(fact).collect()
}

fn skill_facts(Assembled { agent, documents }: &Assembled) -> BTreeMap<PartName, BTreeMap<String, Fact>> {
    let skills = &agent.claims.skills;
    let mut parts: BTreeMap<PartName, BTreeMap<String, Fact>> = BTreeMap::new();
    if skills.is_empty() {
        return parts;
    }
    let definitions = ToolDefinitions::of(documents);
    let cut_tools = digests_of_cut_tools(documents);
    for skill in skills {
        let part = |part| definitions.value(skills, skill, part);
        let definition = definition([
            ("title", json!(skill.name)),
            ("description", json!(skill.description)),
            ("inputSchema", json!(part(DefinitionPart::InputSchema))),
            ("outputSchema", json!(part(DefinitionPart::OutputSchema))),
            ("annotations", json!(part(DefinitionPart::Annotations))),
        ]);
        let of_cut_tool = cut_tools.get(&skill.id).copied().filter(|_| skill.sources.contains(&SkillSource::Mcp));
        let digest = of_cut_tool.unwrap_or_else(|| definition_digest(&definition));
        let identity = format!("{} {}", fold_id(&skill.id), skill.repeats_id);
        let fact = Fact { subject: skill.id.clone(), text: definition.to_string(), digest: Some(digest) };
        parts.entry(part_of(skill)).or_default().insert(identity, fact);
    }
    parts
}

pub fn definition(fields: [(&str, Value); 5]) -> Value {
    fields.into_iter().filter(|(_, value)| !value.is_null()).collect()
}

fn part_of(skill: &Skill) -> PartName {
    if skill.sources.contains(&SkillSource::Card) {
        PartName::CardSkills
    } else if skill.sources.contains(&SkillSource::Mcp) {
        PartName::Tools
    } else {
        PartName::DeclaredSkills
    }
}
