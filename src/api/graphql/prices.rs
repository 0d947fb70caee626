//! What each field adds to a request's cost.

const SEARCH: u64 = 1000;
const SCAN: u64 = 20_000;

#[derive(Clone, Copy)]
pub enum Price {
    /// Work of its own, and then its selections for each item of a page.
    Page { base: u64, size_argument: &'static str, default_size: u64 },
    /// No work of its own, and its selections this many times for each item of the enclosing page.
    Repeated(u64),
}

const fn page(base: u64, size_argument: &'static str, default_size: u64) -> Price {
    Price::Page { base, size_argument, default_size }
}

const fn single(base: u64) -> Price {
    page(base, "", 1)
}

/// A root field or an object that nobody priced costs as much as the dearest kind, and fails the test below.
pub fn price(name: &str, is_root: bool, has_selections: bool) -> Price {
    let listed = match (is_root, has_selections) {
        (true, _) => root_price(name),
        (false, true) => object_price(name),
        (false, false) => Some(Price::Repeated(1)),
    };
    listed.unwrap_or(page(SCAN, "first", 100))
}

fn root_price(name: &str) -> Option<Price> {
    Some(match name {
        "searchAgentsGraph" => page(SEARCH, "first", 20),
        "agents" | "agentsByChain" | "agentsByOwner" => page(SEARCH, "limit", 100),
        "agent" | "agentByName" | "countAgents" => single(SEARCH),
        "agentMetadata" | "searchFeedbacksGraph" => page(SCAN, "first", 100),
        "searchAgents" | "searchAgentsAdvanced" | "feedbacks" | "validationRequests" => page(SCAN, "limit", 100),
        "oasfSkills" | "oasfDomains" => page(SCAN, "limit", 1000),
        "semanticAgentSearch" => page(SCAN, "input", 10),
        "indexAgent" | "status" => single(SCAN),
        "agentChanges" | "agentMetadata_collection" | "__schema" | "__type" | "__typename" => Price::Repeated(1),
        _ => return None,
    })
}

fn object_price(name: &str) -> Option<Price> {
    Some(match name {
        "a2aSkillCounts" | "skillCounts" | "chainCounts" => page(SCAN, "first", 100),
        // The items of a result, which its own page size covers.
        "agents" | "agent" | "feedbacks" | "entries" | "matches" | "chains" | "sources" | "embedding" | "failures" => {
            Price::Repeated(1)
        }
        // Parts of an agent. Their texts count towards the response's size as they are read.
        "skills" | "endpoints" | "metadata" | "indexing" | "registration" | "card" | "mcp" | "checks"
        | "reputation" | "tags" | "securitySchemes" | "provider" => Price::Repeated(1),
        // Introspection.
        "types" | "fields" | "inputFields" => Price::Repeated(50),
        "args" => Price::Repeated(2),
        "type" | "ofType" | "queryType" | "mutationType" | "subscriptionType" | "directives" | "interfaces"
        | "possibleTypes" | "enumValues" => Price::Repeated(1),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;
    use crate::api::graphql::Engine;

    fn is_object(field_type: &Value) -> bool {
        field_type["kind"] == "OBJECT" || (field_type["ofType"].is_object() && is_object(&field_type["ofType"]))
    }

    #[tokio::test]
    async fn every_root_field_and_every_object_has_a_price() {
        let query = "{ __schema { types { name fields(includeDeprecated: true) { name type { kind ofType { kind ofType { kind ofType { kind } } } } } } } }";
        let schema = Engine::default().schema.execute(query).await.data.into_json().unwrap();
        let mut priced = 0;
        for owner in schema["__schema"]["types"].as_array().unwrap() {
            let is_root = ["Query", "Mutation", "Subscription"].iter().any(|root| owner["name"] == *root);
            for field in owner["fields"].as_array().into_iter().flatten() {
                let name = field["name"].as_str().unwrap();
                if is_root || is_object(&field["type"]) {
                    let price = if is_root { root_price(name) } else { object_price(name) };
                    assert!(price.is_some(), "{}.{name} has no price", owner["name"]);
                    priced += 1;
                }
            }
        }
        assert!(priced > 40, "only {priced} fields were seen");
    }
}
