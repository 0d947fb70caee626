//! Collapsing and counting take shorter ways for large groups and a long tail of skills, which the
//! main model's few agents never reach.

use fastrand::Rng;

use super::generate::{WORDS, pick};
use super::{ranking, scan};
use crate::support::*;

const AGENTS: u32 = 900;
const SEARCH: &str = "query($where: AgentWhereInput, $text: String, $order: AgentOrderBy, $direction: OrderDirection,
        $copies: Boolean, $hosts: Boolean, $first: Int, $after: String) {
    searchAgentsGraph(where: $where, text: $text, textMode: BEST_MATCH, orderBy: $order, orderDirection: $direction,
        collapseCopies: $copies, collapseHosts: $hosts, first: $first, after: $after) {
        total endCursor skillCounts(first: 3) { skillId count } matches { score agent {
            id chainId agentId agentName createdAtTime callable copyGroup publisher a2aSkills } } } }";

fn some_agent(rng: &mut Rng, id: u32) -> Value {
    let (template, host) = (rng.u32(0..3), rng.u32(0..2));
    let (description, url, skills) = if rng.bool() {
        (WORDS[template as usize].to_owned(), format!("https://template{}.test/", template % 2), vec![])
    } else {
        let skills =
            [format!("skill{}", rng.u32(0..1000).pow(3) / 20_000_000), format!("own{id}a"), format!("own{id}b")];
        (format!("{} {}", pick(rng, &WORDS), pick(rng, &WORDS)), format!("https://host{host}.test/{id}"), skills.into())
    };
    let services = json!([{"name": "A2A", "endpoint": (rng.u8(0..9) > 0).then_some(url), "a2aSkills": skills}]);
    json!({
        "chainId": rng.i64(1..3), "agentId": id.to_string(),
        "createdAtTime": 1_700_000_000 + rng.i64(0..5),
        "rawJson": {"name": pick(rng, &WORDS), "description": description, "active": rng.u8(0..4) > 0, "services": services},
    })
}

fn rows(page: &Value) -> Vec<Value> {
    let with_score = |found: &Value| {
        let mut agent = found["agent"].clone();
        agent["relevance"] = found["score"].clone();
        agent
    };
    items(&page["matches"]).iter().map(with_score).collect()
}

fn assert_counts(page: &Value, agents: &[Value], variables: &Value) {
    let counts = items(&page["skillCounts"]).iter().map(|entry| json!([entry["skillId"], entry["count"]]));
    assert_eq!(counts.collect::<Value>(), scan::counts(agents, "a2aSkills", "", 3), "{variables}");
}

#[tokio::test]
async fn collapsed_pages_and_top_counts_agree_with_a_plain_scan() {
    let mut rng = Rng::with_seed(1);
    let (catalogue, api) = Catalogue::serving("", &[]).await;
    // Each import makes a segment. The last one replaces agents of the others.
    for ids in [0..400, 400..AGENTS, 350..450] {
        catalogue.import(&Vec::from_iter(ids.map(|id| some_agent(&mut rng, id)))).await;
        api.settled().await;
    }
    for order in ["createdAtTime", "agentId", "alphabetical", "relevance", "relevance"] {
        for conditions in [json!({}), json!({"chainId": 2, "callable": false})] {
            let (is_descending, text) = (rng.u8(0..3) > 0, format!("{} {}", WORDS[0], pick(&mut rng, &WORDS)));
            let mut variables = json!({
                "where": conditions, "order": order, "direction": if is_descending { "DESC" } else { "ASC" },
                "text": (order == "relevance").then_some(text), "first": 10_000,
            });
            let whole = api.field_with(SEARCH, variables.clone()).await;
            assert_counts(&whole, &rows(&whole), &variables);
            for (copies, hosts) in [(true, false), (false, true), (true, true)] {
                let mut expected = rows(&whole);
                for (field, _) in [("copyGroup", copies), ("publisher", hosts)].iter().filter(|(_, is_on)| *is_on) {
                    ranking::collapse(&mut expected, field, order, is_descending);
                }
                expected.sort_by(|left, right| scan::compare(left, right, order, is_descending));
                (variables["copies"], variables["hosts"]) = (copies.into(), hosts.into());
                (variables["first"], variables["after"]) = (7.into(), Value::Null);
                for expected_page in expected.chunks(7).take(4) {
                    let page = api.field_with(SEARCH, variables.clone()).await;
                    assert_eq!(
                        (&rows(&page)[..], &page["total"]),
                        (expected_page, &json!(expected.len())),
                        "{variables}"
                    );
                    assert_counts(&page, &expected, &variables);
                    variables["after"] = page["endCursor"].clone();
                }
            }
        }
    }
}
