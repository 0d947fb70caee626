//! Every filter that the schema lists, and every way to page, against a plain scan of all entities.

use std::cmp::Ordering;

use fastrand::Rng;

use super::field;
use crate::chain::synced;
use crate::support::feedback::Ledger;
use crate::support::node::{Habits, Node};
use crate::support::*;

const AGENT: &str = "id agentId chainId owner agentWallet operators createdAt updatedAt lastActivity totalFeedback registrationFile {
    name description ens did mcpEndpoint a2aEndpoint webEndpoint active x402Support hasOASF supportedTrusts oasfSkills oasfDomains
    mcpTools mcpPrompts mcpResources a2aSkills }";
const FEEDBACK: &str = "id agent { id } clientAddress value tag1 tag2 endpoint isRevoked createdAt";
const METADATA: &str = "id agent { id } key value updatedAt";

/// The recorded chain, with agents whose ids sort differently as text, and more feedback than one step of a walk.
async fn busy_chain() -> (Catalogue, Api) {
    let (node, mut rng, mut ledger) = (Node::recorded(Habits::default()).await, Rng::with_seed(1), Ledger::default());
    for id in 7..14_u64 {
        let services = json!([
            {"name": "MCP", "endpoint": format!("https://M{id}.example/mcp"), "mcpTools": [format!("Tool{}", id % 2)], "mcpPrompts": ["p"], "mcpResources": ["r"]},
            {"name": "web", "endpoint": format!("https://w{id}.example")}, {"name": "ENS", "endpoint": format!("n{id}.eth")},
            {"name": "DID", "endpoint": format!("did:web:d{id}.example")}, {"name": "OASF", "skills": ["a/b"], "domains": ["c"]},
        ]);
        let file = json!({"name": format!("Agent {id}"), "active": id % 2 == 0, "x402Support": id % 3 == 0, "services": services});
        node.chain().register(id, if id == 13 { String::new() } else { file.to_string() });
    }
    for _ in 0..300 {
        let agent = rng.u64(8..14);
        ledger.add_event(&mut rng, &mut node.chain(), agent, 4);
    }
    let catalogue = Catalogue::new("").await;
    let api = synced(&catalogue, &node).await;
    (catalogue, api)
}

fn value_of<'a>(entity: &'a Value, name: &str) -> &'a Value {
    if name == "agent" { &entity[name]["id"] } else { &entity[name] }
}

fn compare(name: &str, left: &Value, right: &Value) -> Ordering {
    let (left, right) = (left.as_str().unwrap(), right.as_str().unwrap());
    match (left.parse::<f64>(), right.parse::<f64>()) {
        _ if matches!(name, "id" | "agent") => left.splitn(3, ':').cmp(right.splitn(3, ':')),
        (Ok(left), Ok(right)) => left.total_cmp(&right),
        _ => left.cmp(right),
    }
}

fn lower_case(value: &Value) -> Value {
    value.as_str().unwrap().to_lowercase().into()
}

fn passes(entity: &Value, filter: &str, wanted: &Value) -> bool {
    let (name, suffix) = filter.split_once('_').unwrap_or((filter, ""));
    let own = value_of(entity, name);
    let (is_negated, suffix) = (suffix.starts_with("not"), suffix.trim_start_matches("not").trim_start_matches('_'));
    if wanted.is_null() {
        return own.is_null() != is_negated;
    }
    let holds = match suffix {
        _ if own.is_null() => return false,
        _ if own.is_array() => items(own).iter().any(|item| lower_case(item) == lower_case(&wanted[0])),
        "" => own == wanted,
        "in" => items(wanted).contains(own),
        "gt" => compare(name, own, wanted).is_gt(),
        "gte" => compare(name, own, wanted).is_ge(),
        "lt" => compare(name, own, wanted).is_lt(),
        "lte" => compare(name, own, wanted).is_le(),
        _ => {
            let spelled = |text: &Value| if suffix.ends_with("_nocase") { lower_case(text) } else { text.clone() };
            let (own, wanted) = (spelled(own), spelled(wanted));
            let (own, wanted) = (own.as_str().unwrap(), wanted.as_str().unwrap());
            match suffix.trim_end_matches("_nocase") {
                "contains" => own.contains(wanted),
                "starts_with" => own.starts_with(wanted),
                "ends_with" => own.ends_with(wanted),
                _ => panic!("the scan does not know {filter}"),
            }
        }
    };
    holds != is_negated
}

/// Operands for a filter, made from values that the entities have.
fn operands(rng: &mut Rng, filter: &str, entities: &[&Value]) -> Vec<Value> {
    let (name, suffix) = filter.split_once('_').unwrap_or((filter, ""));
    let known = entities.iter().map(|entity| value_of(entity, name)).filter(|value| !value.is_null());
    let known = Vec::from_iter(known.filter(|value| **value != json!([]) && !value.is_object()));
    let mut operands = if matches!(suffix, "" | "not") { vec![Value::Null] } else { Vec::new() };
    let Some(sample) = rng.choice(&known).copied() else { return operands };
    match sample {
        Value::Array(list) => operands.push(json!([list[0]])),
        _ if suffix.ends_with("in") => operands.push(json!([sample, rng.choice(&known)])),
        Value::String(text) if suffix.contains("contains") || suffix.contains("with") => {
            let (start, end) = text.split_at(text.floor_char_boundary(text.len() / 2));
            let part = if suffix.contains("ends") { end } else { start };
            operands.extend([json!(part), json!(part.to_ascii_uppercase())]);
        }
        _ => operands.push(sample.clone()),
    }
    operands
}

#[tokio::test]
async fn every_filter_agrees_with_a_plain_scan() {
    let ((_catalogue, api), mut rng) = (busy_chain().await, Rng::with_seed(2));
    for (list, selection, list_filter, child) in [
        ("agents", AGENT, "Agent_filter", None),
        ("agents", AGENT, "Agent_filter", Some("registrationFile")),
        ("feedbacks", FEEDBACK, "Feedback_filter", None),
        ("agentMetadatas", METADATA, "AgentMetadata_filter", None),
    ] {
        let all = field(&api, &format!("{{ {list}(first: 1000) {{ {selection} }} }}"), json!({})).await;
        let tested = Vec::from_iter(items(&all).iter().map(|entity| child.map_or(entity, |child| &entity[child])));
        let filter_type = child.map_or(list_filter, |_| "AgentRegistrationFile_filter");
        let described = format!("{{ __type(name: {filter_type:?}) {{ inputFields {{ name }} }} }}");
        let filters = pluck(&field(&api, &described, json!({})).await["inputFields"], "name");
        let query = format!("query($where: {list_filter}) {{ {list}(where: $where, first: 1000) {{ id }} }}");
        let mut selective = 0;
        for filter in items(&filters).iter().filter_map(Value::as_str) {
            if matches!(filter, "and" | "or" | "registrationFile_") {
                continue;
            }
            for wanted in operands(&mut rng, filter, &tested) {
                let passed =
                    items(&all).iter().zip(&tested).filter(|(_, own)| !own.is_null() && passes(own, filter, &wanted));
                let expected = Vec::from_iter(passed.map(|(entity, _)| &entity["id"]));
                let plain = json!({filter: wanted});
                let conditions = child.map_or(plain.clone(), |child| json!({format!("{child}_"): plain}));
                // Inside `or` a condition cannot shorten the walk, so both ways are tried.
                for conditions in [conditions.clone(), json!({"or": [{"and": [conditions]}, {"id": "none"}]})] {
                    let found = field(&api, &query, json!({"where": conditions})).await;
                    assert_eq!(pluck(&found, "id"), json!(expected), "{list} with {conditions}");
                }
                selective += usize::from((1..tested.len()).contains(&expected.len()));
            }
        }
        assert!(selective * 2 > items(&filters).len(), "{filter_type}: {selective}");
    }
}

#[tokio::test]
async fn every_order_is_total_and_pages_by_skip_and_by_id() {
    let (_catalogue, api) = busy_chain().await;
    for (list, selection, orders, size) in [
        (
            "agents",
            AGENT,
            &["id", "agentId", "chainId", "createdAt", "updatedAt", "lastActivity", "totalFeedback"][..],
            3,
        ),
        ("feedbacks", FEEDBACK, &["id", "createdAt"], 70),
        ("agentMetadatas", METADATA, &["id", "updatedAt"], 3),
    ] {
        let page = async |arguments: String| {
            items(&field(&api, &format!("{{ {list}({arguments}) {{ {selection} }} }}"), json!({})).await).clone()
        };
        for (order, direction) in orders.iter().flat_map(|order| [(order, "asc"), (order, "desc")]) {
            let ordered = format!("orderBy: {order}, orderDirection: {direction}");
            let all = page(format!("{ordered}, first: 1000")).await;
            let wrong_way = if direction == "asc" { Ordering::Greater } else { Ordering::Less };
            assert!(
                all.windows(2).all(|pair| compare(order, &pair[0][order], &pair[1][order]) != wrong_way),
                "{list} {ordered}"
            );
            let mut walked = Vec::new();
            for skip in (0..all.len()).step_by(size) {
                walked.extend(page(format!("{ordered}, first: {size}, skip: {skip}")).await);
            }
            assert!(all.len() > size && walked == all, "{list} {ordered}");
        }

        let all = page("first: 1000".to_owned()).await;
        let mut walked: Vec<Value> = Vec::new();
        for _ in 0..=all.len() / size {
            let last = walked.last().map_or(json!(""), |entity| entity["id"].clone());
            walked.extend(page(format!("first: {size}, where: {{id_gt: {last}}}")).await);
        }
        assert_eq!(walked, all, "{list}");
    }
}
