//! Large rows and documents, taken apart so that each part that agents may share can be a blob.

use serde::{Deserialize, Serialize};

use super::Result;
use super::blobs::{Blobs, Packed};
use crate::agent::{Agent, Documents, Skill};

#[derive(Serialize, Deserialize)]
pub struct PackedAgent {
    rest: Packed,
    description: Packed,
    tags: Packed,
    mcp_tools: Packed,
    /// One run for each source, since a registration may add a skill of its own to a shared card's.
    skills: Vec<Packed>,
}

impl PackedAgent {
    pub fn new(mut agent: Agent, blobs: &Blobs) -> Result<Self> {
        let skills = std::mem::take(&mut agent.claims.skills);
        let runs = skills.chunk_by(|one, next| one.sources == next.sources);
        Ok(Self {
            skills: runs.map(|run| blobs.pack(run)).collect::<Result<_>>()?,
            description: blobs.pack(&agent.claims.description.take())?,
            tags: blobs.pack(&std::mem::take(&mut agent.claims.tags))?,
            mcp_tools: blobs.pack(&std::mem::take(&mut agent.claims.mcp_tools))?,
            rest: blobs.pack(&agent)?,
        })
    }

    pub fn parts(&self) -> impl Iterator<Item = &Packed> {
        [&self.rest, &self.description, &self.tags, &self.mcp_tools].into_iter().chain(&self.skills)
    }

    /// Also gives the size of the row.
    pub fn unpack(&self, blobs: &Blobs) -> Result<(Agent, usize)> {
        let mut bytes = 0;
        let mut agent: Agent = blobs.unpack(&self.rest, &mut bytes)?;
        agent.claims.description = blobs.unpack(&self.description, &mut bytes)?;
        agent.claims.tags = blobs.unpack(&self.tags, &mut bytes)?;
        agent.claims.mcp_tools = blobs.unpack(&self.mcp_tools, &mut bytes)?;
        for run in &self.skills {
            agent.claims.skills.extend(blobs.unpack::<Vec<Skill>>(run, &mut bytes)?);
        }
        Ok((agent, bytes))
    }
}

#[derive(Serialize, Deserialize)]
pub struct PackedDocuments {
    uri: Packed,
    registration: Packed,
    ati_bundle: Packed,
    cards: Vec<Packed>,
    tool_lists: Packed,
}

impl PackedDocuments {
    pub fn new(documents: &Documents, blobs: &Blobs) -> Result<Self> {
        Ok(Self {
            tool_lists: blobs.pack(&documents.tool_lists)?,
            uri: blobs.pack(&documents.uri)?,
            registration: blobs.pack(&documents.registration)?,
            ati_bundle: blobs.pack(&documents.ati_bundle)?,
            cards: documents.cards.iter().map(|card| blobs.pack(card)).collect::<Result<_>>()?,
        })
    }

    pub fn parts(&self) -> impl Iterator<Item = &Packed> {
        [&self.uri, &self.registration, &self.ati_bundle, &self.tool_lists].into_iter().chain(&self.cards)
    }

    pub fn unpack(&self, blobs: &Blobs) -> Result<Documents> {
        Ok(Documents {
            tool_lists: blobs.unpack(&self.tool_lists, &mut 0)?,
            uri: blobs.unpack(&self.uri, &mut 0)?,
            registration: blobs.unpack(&self.registration, &mut 0)?,
            ati_bundle: blobs.unpack(&self.ati_bundle, &mut 0)?,
            cards: self.cards.iter().map(|card| blobs.unpack(card, &mut 0)).collect::<Result<_>>()?,
        })
    }
}
