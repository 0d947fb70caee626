//! From one agentdex to another, by a pull or by an export.

use super::{log_position, reading_beside};
use crate::schemas::members;
use crate::support::host::Host;
use crate::support::node::{Habits, Node};
use crate::support::*;

/// What a catalogue has seen for itself, or holds entry by entry. Every other field must come along.
const NOT_COPIED: [&str; 15] = [
    "checks",
    "indexing",
    "origin",
    "team",
    "sources",
    "lastSeenAt",
    "firstSeenAt",
    "healthSince",
    "lastChangedAt",
    "uptime",
    "responseMs",
    "history",
    "metadata",
    "agentCardReadAt",
    "Reputation.tags",
];

fn pulling(api: &Api) -> String {
    format!("[[source]]\nname = 'other'\nkind = 'graphql'\nurl = 'http://{}/graphql'\n", api.address)
}

/// Selects every field of a type, by the schema file, so that a new field is compared from its first day.
fn every_field(type_name: &str) -> String {
    let members = members(include_str!("../../../schema.graphql"));
    let fields = members.iter().filter_map(|(path, (field_type, is_input, _))| {
        let name = path.strip_prefix(&format!("{type_name}.")).filter(|_| !is_input)?;
        let is_left_out = NOT_COPIED.contains(&path.as_str()) || (type_name == "Agent" && NOT_COPIED.contains(&name));
        let inner = field_type.trim_matches(['[', ']', '!']);
        // Enum values have no type.
        let is_object =
            members.iter().any(|(path, member)| path.starts_with(&format!("{inner}.")) && !member.0.is_empty());
        (!is_left_out).then(|| if is_object { format!("{name} {{ {} }}", every_field(inner)) } else { name.to_owned() })
    });
    Vec::from_iter(fields).join(" ")
}

async fn whole_agents(api: &Api) -> Vec<Value> {
    let query = format!("{{ searchAgentsGraph(first: 100) {{ agents {{ {} }} }} }}", every_field("Agent"));
    items(&api.settled().await.field(&query).await["agents"]).clone()
}

#[tokio::test]
async fn an_export_and_a_pull_carry_every_field_of_every_agent() {
    let (host, node) = (Host::start().await, Node::recorded(Habits::default()).await);
    node.chain().give_feedback(1, 0xc1, 1, 80, "starred");
    let tools = json!({"tools": [{"name": "list_invoices", "description": "Lists invoices", "inputSchema": {"type": "object"}}]});
    let rich_card = json!({
        "name": "rich", "description": "d", "version": "2.0.0", "url": host.url("/a2a"), "protocolVersion": "0.3.0",
        "provider": {"organization": "o"}, "capabilities": {"streaming": true}, "defaultInputModes": ["text/plain"],
        "securitySchemes": {"key": {"type": "apiKey", "in": "header", "name": "X-Key"}},
        "skills": [{"id": "a", "name": "A", "description": "Does a", "tags": ["t"], "examples": ["do a"]}],
    });
    let records = [
        record_with_endpoint(1, &host.put("/card.json", rich_card)),
        json!({"id": "1:2", "rawJson": {"name": "books", "services": [{"name": "MCP", "endpoint": host.put("/tools.json", tools)}]}}),
        json!({"id": "1:3", "name": "plain", "a2aSkills": ["b"], "owner": node::address(1), "atiOverallScore": 7, "atiBundleJson": {"a": 1}}),
        json!({"id": "1:1", "tags": ["approved"]}),
        json!(host.put("/other.json", card(&["c"]))),
    ];
    let (first, first_api) = Catalogue::serving("", &records).await;
    first.configure(&node.settings());
    first.run(&["index"]).await;
    first.configure("");
    // The recorded chain goes before the crawl, since its addresses must not be asked.
    let on_chain = first.run(&["export", "--chain", "31337"]).await;
    let expected_on_chain =
        whole_agents(&first_api).await.into_iter().filter(|agent| agent["chainId"] == 31337).collect();
    assert_copied(expected_on_chain, &on_chain, None).await;

    first.run(&["remove", "--chain", "31337"]).await;
    first.crawl().await;
    assert_eq!(first_api.ids(json!({"mcpTools_in": ["list_invoices"]})).await, json!(["2"]));
    for format in ["jsonl", "csv"] {
        let exported = first.run(&["export", "--format", format]).await;
        assert_copied(whole_agents(&first_api).await, &exported, Some(&first_api)).await;
    }
}

async fn assert_copied(expected: Vec<Value>, exported: &str, pulled: Option<&Api>) {
    let mut copies = vec![reading_beside("").await];
    copies[0].0.advance(500);
    copies[0].0.run(&["import", &copies[0].0.write("export", exported)]).await;
    if let Some(api) = pulled {
        copies.push(reading_beside(&pulling(api)).await);
        copies[1].0.advance(500);
        copies[1].0.run(&["index"]).await;
    }
    for (_, api) in &copies {
        let copied = whole_agents(api).await;
        assert!(copied.len() == expected.len() && copied.len() > 3);
        for (agent, copy) in expected.iter().zip(&copied) {
            for (name, value) in agent.as_object().unwrap() {
                assert_eq!(&copy[name], value, "`{name}` of {}", agent["id"]);
            }
        }
    }
}

#[tokio::test]
async fn catalogues_that_pull_each_other_come_to_rest_and_drop_an_agent() {
    let (one, one_api) = Catalogue::serving("", &[record(1, &["a"]), record(2, &["a"])]).await;
    let (other, other_api) = Catalogue::serving("", &[record(2, &["b"]), record(3, &["b"])]).await;
    one.configure(&pulling(&other_api));
    other.configure(&pulling(&one_api));
    let pull_both = async || {
        for catalogue in [&one, &other, &one] {
            catalogue.advance(60);
            catalogue.run(&["index"]).await;
        }
        [log_position(&one_api).await, log_position(&other_api).await]
    };
    pull_both().await;
    assert_eq!(pull_both().await, pull_both().await);
    assert_eq!(other_api.ids(json!({})).await, json!(["1", "2", "3"]));
    one.run(&["remove", "1:1"]).await;
    pull_both().await;
    assert_eq!([one_api.ids(json!({})).await, other_api.ids(json!({})).await], [json!(["2", "3"]), json!(["2", "3"])]);
}

#[tokio::test]
async fn a_catalogue_of_agents_that_no_full_page_can_hold_is_pulled() {
    let large =
        |id| json!({"chainId": 1, "agentId": id, "rawJson": {"name": "n", "padding": format!("{id} ").repeat(20_000)}});
    let (_first, api) =
        Catalogue::serving("[server]\nmax_response_bytes = 200000", &Vec::from_iter((0..30).map(large))).await;
    assert_eq!(Catalogue::new(&pulling(&api)).await.run_json(&["index"]).await["agents"], 30);
}
