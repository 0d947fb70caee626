//! The index against a plain scan: every filter, order, count and cursor, through updates,
//! deletions and merges. The cases come from fixed seeds.

mod feed;
mod generate;
mod scan;

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;

use self::feed::Stretch;
use self::generate::{WORDS, pick};
use crate::support::chat::Chatter;
use crate::support::*;

const ROUNDS: usize = 20;
const QUERY: &str = "query($where: AgentWhereInput, $text: String, $first: Int, $skip: Int, $after: String, $orderBy: AgentOrderBy, $direction: OrderDirection, $under: String) {
    searchAgentsGraph(where: $where, text: $text, first: $first, skip: $skip, after: $after, orderBy: $orderBy, orderDirection: $direction) {
        total hasMore endCursor agents { id } chainCounts { chainId count }
        a2aSkillCounts(under: $under, first: 5) { id count } skillCounts(under: $under) { id count } } }";

/// Agents by id, each as the flat object that the scan reads.
type Model = BTreeMap<String, Value>;

async fn change_something(rng: &mut Rng, catalogue: &Catalogue, api: &Api, model: &mut Model) {
    let (records, agents): (Vec<Value>, Vec<Value>) = (0..rng.usize(1..60)).map(|_| generate::imported(rng)).unzip();
    catalogue.import(&records).await;
    let mut written = agents;

    let (body, agent) = generate::registered(rng);
    api.send("DELETE", &format!("/api/v1/agents/{}", body["id"].as_str().unwrap()), &Value::Null).await;
    assert_eq!(api.post("/api/v1/agents", &body).await.status, 201);
    written.push(agent);
    let (seed, skills) = (rng.u8(0..4), generate::offers(rng));
    let agent_id = Chatter::join(api, seed).await.register(skills.clone()).await["agent_id"].take();
    written.push(generate::chatter(agent_id.as_str().unwrap(), seed, &skills));
    model.extend(written.into_iter().map(|agent| (agent["id"].as_str().unwrap().to_owned(), agent)));

    let count = rng.usize(1..12).min(model.len());
    let doomed = rng.choose_multiple(model.keys().cloned(), count);
    catalogue.run(&[&["remove"], &doomed.iter().map(String::as_str).collect::<Vec<_>>()[..]].concat()).await;
    model.retain(|id, _| !doomed.contains(id));
    Stretch::end(catalogue).await;
    api.settled().await;
}

/// Gives whether the filter told some agents from others.
async fn compare(rng: &mut Rng, api: &Api, model: &Model, conditions: Value, order: &str) -> bool {
    let is_ranked = order == "relevance";
    let text = (is_ranked || rng.u8(0..6) == 0)
        .then(|| Vec::from_iter((0..rng.usize(1..3)).map(|_| pick(rng, &WORDS))).join(" "));
    let (direction, under) = (pick(rng, &["ASC", "DESC"]), pick(rng, &["", "a", "A/b/", "zz"]));
    let mut variables = json!({"where": conditions, "text": text, "orderBy": order, "direction": direction, "under": under, "first": 10_000});
    let mut matches: Vec<&Value> = model
        .values()
        .filter(|agent| scan::matches(agent, &conditions) && text.iter().all(|text| scan::has_words(agent, text)))
        .collect();
    matches.sort_by(|left, right| scan::compare(left, right, order, direction == "DESC"));
    let mut expected: Vec<Value> = matches.iter().map(|agent| agent["id"].clone()).collect();

    let whole = api.field_with(QUERY, variables.clone()).await;
    let found = pluck(&whole["agents"], "id");
    if is_ranked {
        // The scan has no scores, so the ranking is only checked for being the same on every page.
        assert_eq!(sorted(&found), sorted(&json!(expected)), "{variables}");
        expected = items(&found).clone();
    }
    assert_eq!((found, &whole["total"]), (json!(expected), &json!(expected.len())), "{variables}");
    let folded = |counts: &Value| {
        Value::from_iter(
            items(counts).iter().map(|entry| json!([entry["id"].as_str().unwrap().to_lowercase(), entry["count"]])),
        )
    };
    assert_eq!(folded(&whole["a2aSkillCounts"]), scan::counts(&matches, "a2aSkills", under, 5), "{variables}");
    assert_eq!(folded(&whole["skillCounts"]), scan::counts(&matches, "skills", under, 100), "{variables}");
    let by_chain =
        items(&whole["chainCounts"]).iter().map(|entry| json!([entry["chainId"].to_string(), entry["count"]]));
    assert_eq!(by_chain.collect::<Value>(), scan::counts(&matches, "chainId", "", 100), "{variables}");

    let mut at = 0;
    for _ in 0..3 {
        let (first, skip) = (pick(rng, &[0, 1, 3, 7, 25]), pick(rng, &[0, 0, 1, 4, 30]));
        (variables["first"], variables["skip"]) = (json!(first), json!(skip));
        let page = api.field_with(QUERY, variables.clone()).await;
        let (start, end) = ((at + skip).min(expected.len()), (at + skip + first).min(expected.len()));
        assert_eq!(
            (pluck(&page["agents"], "id"), &page["hasMore"]),
            (json!(expected[start..end]), &json!(end < expected.len())),
            "{variables}"
        );
        if end > start {
            (at, variables["after"]) = (end, page["endCursor"].clone());
        }
    }
    text.is_none() && (1..model.len()).contains(&expected.len())
}

#[tokio::test]
async fn every_search_agrees_with_a_plain_scan() {
    for seed in [1, 2] {
        let (mut rng, mut model) = (Rng::with_seed(seed), Model::new());
        let (catalogue, api) = Catalogue::serving(OPEN, &[]).await;
        let names = async |type_name: &str, list: &str| -> Vec<String> {
            serde_json::from_value(pluck(
                &api.field(&format!("{{ __type(name: {type_name:?}) {{ {list} {{ name }} }} }}")).await[list],
                "name",
            ))
            .unwrap()
        };
        let (filters, orders) =
            (names("AgentWhereInput", "inputFields").await, names("AgentOrderBy", "enumValues").await);
        let mut unproven: BTreeSet<&String> = filters.iter().collect();
        for round in 0..ROUNDS {
            let mut stretch = Stretch::begin(&api).await;
            change_something(&mut rng, &catalogue, &api, &mut model).await;
            let changed = stretch.changed_agents().await;
            let mut compare_in_memory = async |conditions: &Value| {
                let query = "query($where: AgentWhereInput) { searchAgentsGraph(where: $where, first: 10000) { agents { id } } }";
                let found = pluck(&api.field_with(query, json!({"where": conditions})).await["agents"], "id");
                stretch.assert_agrees(&changed, conditions, items(&found)).await;
            };
            for order in &orders {
                let conditions =
                    Value::from_iter((0..rng.usize(0..3)).map(|_| generate::condition(&mut rng, &filters, None)));
                compare_in_memory(&conditions).await;
                compare(&mut rng, &api, &model, conditions, order).await;
            }
            // Each filter is tried alone until it has kept some agents and dropped others.
            for filter in unproven.clone().into_iter().filter(|_| round >= 4) {
                let conditions = Value::from_iter([generate::condition(&mut rng, &filters, Some(filter))]);
                compare_in_memory(&conditions).await;
                if compare(&mut rng, &api, &model, conditions, "agentId").await {
                    unproven.remove(filter);
                }
            }
        }
        assert_eq!(unproven, BTreeSet::new(), "seed {seed}");
        let meta: Value =
            serde_json::from_slice(&std::fs::read(catalogue.path("data/index/meta.json")).unwrap()).unwrap();
        assert!(items(&meta["segments"]).len() < ROUNDS, "no merge happened");
    }
}
