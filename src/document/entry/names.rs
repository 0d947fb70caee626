//! The one table of a record's fields, with the other names under which people export them.

use std::sync::LazyLock;

use foldhash::HashMap;

use self::Role::{Detail, Document, Identity, Record};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// Only the entry of an agent has it, and no wrapper around a list.
    Identity,
    /// Read as the record's own.
    Record,
    /// Only a document can say it, so a record that has it and no document is its own registration.
    Document,
    /// Goes into such a registration, but does not make one.
    Detail,
}

pub struct Field {
    pub name: &'static str,
    pub role: Role,
    /// The better ones first, in lower case and without separators.
    synonyms: &'static str,
    /// A spreadsheet's cell holds several values, or JSON.
    pub is_list: bool,
}

impl Field {
    pub fn is_date(&self) -> bool {
        ["createdAtTime", "updatedAtTime", "lastActivityAt", "agentCardReadAt", "atiComputedAt"].contains(&self.name)
    }

    /// Whether it can be a part of an agent's id.
    pub fn is_id(&self) -> bool {
        ["agentId", "tokenId", "id", "chainId"].contains(&self.name)
    }
}

const fn one(role: Role, name: &'static str, synonyms: &'static str) -> Field {
    Field { name, role, synonyms, is_list: false }
}

const fn list(role: Role, name: &'static str, synonyms: &'static str) -> Field {
    Field { name, role, synonyms, is_list: true }
}

const FIELDS: &[Field] = &[
    one(Identity, "agentId", "erc8004id onchainid"),
    one(Identity, "tokenId", "nftid"),
    one(Identity, "id", "globalid"),
    one(Identity, "agentUri", "tokenuri metadatauri registrationuri offchainuri uri metadataurl registrationurl"),
    one(
        Identity,
        "rawJson",
        "rawmetadata rawtext registrationfile registration registrationjson metadatajson offchaincontent",
    ),
    one(Identity, "agentCardJson", "agentcard cardjson a2acard card"),
    one(Identity, "wellKnownURI", "wellknownurl agentcardurl cardurl"),
    one(Record, "chainId", "chain networkid network chainname"),
    one(Record, "agentRegistry", "identityregistry registryaddress"),
    list(Record, "otherAgentCardsJson", ""),
    one(Record, "agentCardReadAt", ""),
    one(Record, "agentIdentityOwnerAccount", "owner owneraddress agentowner"),
    one(Record, "agentAccount", "agentwallet wallet walletaddress"),
    one(Record, "eoaAgentIdentityOwnerAccount", ""),
    one(Record, "eoaAgentAccount", ""),
    one(Record, "createdAtTime", "createdat created registeredat registered creationdate registrationdate"),
    one(Record, "createdAtBlock", "registeredblock createdblock createdblocknumber registrationblock blocknumber"),
    one(Record, "updatedAtTime", "updatedat updated lastupdated"),
    one(Record, "agentName", "name displayname"),
    one(Record, "description", "desc summary"),
    one(Record, "image", "imageurl imageuri"),
    one(Record, "type", ""),
    one(Record, "agentCategory", "category"),
    one(Record, "a2aEndpoint", "a2aurl"),
    list(Record, "a2aSkills", ""),
    one(Record, "did", ""),
    one(Record, "mcp", "hasmcp"),
    list(Record, "supportedProtocols", ""),
    one(Record, "x402support", "x402supported x402enabled x402"),
    one(Record, "active", "isactive"),
    list(Record, "supportedTrust", "supportedtrusts supportedtrustmodels trustmodels"),
    // A sentence has commas, so a spreadsheet's cell is not split at them.
    one(Record, "exampleRequests", "examplerequest representativequeries"),
    one(Record, "health", ""),
    one(Record, "callable", ""),
    one(Record, "hasWallet", ""),
    one(Record, "approvedAccount", ""),
    one(Record, "lastActivityAt", ""),
    list(Record, "reputation", ""),
    list(Record, "mcpToolListsJson", ""),
    list(Record, "viaCatalogues", ""),
    one(Record, "feedbackCount", "totalfeedback totalfeedbacks"),
    one(Record, "feedbackAverageScore", "averagescore"),
    one(Record, "validationPendingCount", ""),
    one(Record, "validationCompletedCount", ""),
    one(Record, "validationRequestedCount", "totalvalidations"),
    one(Record, "initiatedAssociationCount", ""),
    one(Record, "approvedAssociationCount", ""),
    one(Record, "atiOverallScore", ""),
    one(Record, "atiOverallConfidence", ""),
    one(Record, "atiVersion", ""),
    one(Record, "atiComputedAt", ""),
    one(Record, "atiBundleJson", ""),
    one(Record, "trustLedgerScore", ""),
    one(Record, "trustLedgerBadgeCount", ""),
    one(Record, "trustLedgerOverallRank", ""),
    one(Record, "trustLedgerCapabilityRank", ""),
    list(Document, "services", ""),
    list(Document, "endpoints", ""),
    list(Document, "skills", ""),
    list(Document, "capabilities", ""),
    list(Document, "protocols", ""),
    list(Document, "tools", ""),
    list(Document, "mcpTools", ""),
    list(Document, "mcpPrompts", ""),
    list(Document, "mcpResources", ""),
    one(Document, "mcpEndpoint", "mcpserver mcpurl"),
    one(Document, "webEndpoint", "website"),
    list(Document, "oasfSkills", ""),
    list(Document, "oasfDomains", "domains"),
    list(Document, "tags", ""),
    list(Document, "keywords", ""),
    list(Document, "supportedInterfaces", ""),
    list(Document, "remotes", ""),
    list(Document, "packages", ""),
    one(Detail, "url", "endpoint"),
    list(Detail, "metadata", ""),
    list(Detail, "registrations", ""),
    list(Detail, "operators", ""),
    one(Detail, "version", ""),
    one(Detail, "deprecated", ""),
    one(Detail, "provider", ""),
    one(Detail, "documentationUrl", ""),
    one(Detail, "iconUrl", ""),
    one(Detail, "protocolVersion", ""),
    one(Detail, "preferredTransport", ""),
    list(Detail, "additionalInterfaces", ""),
    list(Detail, "defaultInputModes", ""),
    list(Detail, "defaultOutputModes", ""),
    list(Detail, "securitySchemes", ""),
    list(Detail, "security", ""),
];

/// A name in lower case, without spaces, underscores and hyphens.
pub fn plain_name(name: &str) -> String {
    let is_separator = |letter: char| letter.is_whitespace() || matches!(letter, '_' | '-');
    name.chars().filter(|letter| !is_separator(*letter)).map(|letter| letter.to_ascii_lowercase()).collect()
}

/// The field that a name stands for, and the name's rank. Of two names in one record, the lower rank counts.
pub fn ranked_field(name: &str) -> Option<(&'static Field, usize)> {
    static BY_NAME: LazyLock<HashMap<String, (&Field, usize)>> = LazyLock::new(|| {
        let mut by_name = HashMap::default();
        for field in FIELDS {
            let others = [field.name].into_iter().chain(field.synonyms.split_whitespace());
            by_name.extend(others.zip(1..).map(|(other, rank)| (plain_name(other), (field, rank))));
            by_name.insert(field.name.to_owned(), (field, 0));
        }
        by_name
    });
    BY_NAME.get(name).or_else(|| BY_NAME.get(&plain_name(name))).copied()
}

pub fn field_named(name: &str) -> Option<&'static Field> {
    ranked_field(name).map(|(field, _)| field)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_name_stands_for_two_fields() {
        for field in FIELDS {
            for name in [field.name].into_iter().chain(field.synonyms.split_whitespace()) {
                assert_eq!(field_named(&name.to_uppercase()).unwrap().name, field.name);
            }
        }
    }
}
