//! What each field adds to a request's cost.

pub const SEARCH: u64 = 1000;
pub const SCAN: u64 = 20_000;

#[derive(Clone, Copy)]
pub enum Price {
    /// Work of its own, and then its selections for each item of a page.
    Page { base: u64, size_argument: &'static str, default_size: u64 },
    /// No work of its own, and its selections this many times for each item of the enclosing page.
    Repeated(u64),
}

pub const fn page(base: u64, size_argument: &'static str, default_size: u64) -> Price {
    Price::Page { base, size_argument, default_size }
}

pub const fn single(base: u64) -> Price {
    page(base, "", 1)
}

/// The prices of one schema's fields, by name.
#[derive(Clone, Copy)]
pub struct PriceList {
    pub of_root: fn(&str) -> Option<Price>,
    pub of_object: fn(&str) -> Option<Price>,
}

pub const PRICES: PriceList = PriceList { of_root: root_price, of_object: object_price };

impl PriceList {
    /// A root field or an object that nobody priced costs as much as the dearest kind, and fails the test below.
    pub fn price(self, name: &str, is_root: bool, has_selections: bool) -> Price {
        self.listed(name, is_root, has_selections).unwrap_or(page(SCAN, "first", 100))
    }

    fn listed(self, name: &str, is_root: bool, has_selections: bool) -> Option<Price> {
        match (is_root, has_selections) {
            (true, _) => (self.of_root)(name).or_else(|| introspection_price(name)),
            (false, true) => (self.of_object)(name).or_else(|| introspection_price(name)),
            (false, false) => Some(Price::Repeated(1)),
        }
    }
}

fn root_price(name: &str) -> Option<Price> {
    Some(match name {
        "searchAgentsGraph" => page(SEARCH, "first", 20),
        "agents" | "agentsByChain" | "agentsByOwner" => page(SEARCH, "limit", 100),
        "agent" | "agentByName" | "countAgents" => single(SEARCH),
        "agentMetadata" | "searchFeedbacksGraph" | "failingFetches" | "exportAgents" => page(SCAN, "first", 100),
        "searchAgents" | "searchAgentsAdvanced" | "feedbacks" | "validationRequests" => page(SCAN, "limit", 100),
        "oasfSkills" | "oasfDomains" => page(SCAN, "limit", 1000),
        "searchSkills" => page(SCAN, "first", 20),
        "suggestSkills" => page(SCAN, "first", 10),
        "semanticAgentSearch" => page(SCAN, "input", 10),
        "indexAgent" | "publishAgent" | "unpublishAgent" | "status" => single(SCAN),
        "agentChanges" | "intents" | "views" | "publicUrl" | "agentMetadata_collection" => Price::Repeated(1),
        _ => return None,
    })
}

fn object_price(name: &str) -> Option<Price> {
    Some(match name {
        "a2aSkillCounts" | "skillCounts" | "chainCounts" | "tagCounts" => page(SCAN, "first", 100),
        "healthCounts" | "protocolCounts" => page(SCAN, "", 4),
        // The items of a result, which its own page size covers.
        "agents" | "agent" | "feedbacks" | "entries" | "matches" | "chains" | "sources" | "embedding" | "failures" => {
            Price::Repeated(1)
        }
        // The request's limit on lookups in the store bounds these.
        "history" | "events" => Price::Repeated(1),
        "responses" | "skill" | "probes" => Price::Repeated(1),
        "matchedSkills" => Price::Repeated(3),
        "packages"
        | "headers"
        | "variables"
        | "logins"
        | "schemes"
        | "runtimeArguments"
        | "packageArguments"
        | "environmentVariables" => Price::Repeated(1),
        // Parts of an agent. Their texts count towards the response's size as they are read.
        "skills" | "endpoints" | "metadata" | "indexing" | "registration" | "card" | "mcp" | "checks"
        | "reputation" | "tags" | "securitySchemes" | "provider" => Price::Repeated(1),
        _ => return None,
    })
}

fn introspection_price(name: &str) -> Option<Price> {
    Some(match name {
        "__schema" | "__type" | "__typename" => Price::Repeated(1),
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
    use crate::api::graphql::{Engine, subgraph};

    fn is_object(field_type: &Value) -> bool {
        field_type["kind"] == "OBJECT" || (field_type["ofType"].is_object() && is_object(&field_type["ofType"]))
    }

    #[tokio::test]
    async fn every_root_field_and_every_object_has_a_price() {
        let query = "{ __schema { types { name fields(includeDeprecated: true) { name type { kind ofType { kind ofType { kind ofType { kind } } } } } } } }";
        let engine = Engine::default();
        assert_all_priced(engine.main.executor.execute(query).await, PRICES, 40);
        assert_all_priced(engine.subgraph.executor.execute(query).await, subgraph::PRICES, 25);
    }

    fn assert_all_priced(introspection: async_graphql::Response, prices: PriceList, at_least: usize) {
        let schema = introspection.data.into_json().unwrap();
        let mut priced = 0;
        for owner in schema["__schema"]["types"].as_array().unwrap() {
            let is_root = ["Query", "Mutation", "Subscription"].iter().any(|root| owner["name"] == *root);
            for field in owner["fields"].as_array().into_iter().flatten() {
                let name = field["name"].as_str().unwrap();
                if is_root || is_object(&field["type"]) {
                    assert!(prices.listed(name, is_root, true).is_some(), "{}.{name} has no price", owner["name"]);
                    priced += 1;
                }
            }
        }
        assert!(priced > at_least, "only {priced} fields were seen");
    }
}
