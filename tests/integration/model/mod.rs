//! The index against a plain scan: every filter, order, count and cursor, through updates,
//! deletions and merges. The cases come from fixed seeds.

mod feed;
mod generate;
mod large_groups;
mod on_chain;
mod ranking;
mod scan;
mod suggestions;
mod walk;

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;

use self::feed::Stretch;
use self::generate::{WORDS, pick};
use self::on_chain::OnChain;
use self::walk::Walk;
use crate::support::chat::Chatter;
use crate::support::*;

const KEYS: &str = "\nwrite_key = 'operator'\nteam = [{name = 'blue', write_key = 'blue'}]";
const ROUNDS: usize = 20;
/// Few agents have a rate, so one random bound in a round often divides nothing.
const TRIES_PER_ROUND: usize = 4;
const SOURCE_FILE: &str = "partner.jsonl";
/// Only the source has agents on it.
const SOURCE_CHAIN: i64 = 10;
const QUERY: &str = "query($where: AgentWhereInput, $text: String, $first: Int, $skip: Int, $after: String, $orderBy: AgentOrderBy, $direction: OrderDirection, $under: String, $mode: TextMode, $collapse: Boolean, $hosts: Boolean) {
    searchAgentsGraph(where: $where, text: $text, first: $first, skip: $skip, after: $after, orderBy: $orderBy, orderDirection: $direction, textMode: $mode, collapseCopies: $collapse, collapseHosts: $hosts) {
        total hasMore endCursor agents { id } chainCounts { chainId count }
        healthCounts { id: health count } protocolCounts { protocol count } tagCounts { id: tag count }
        a2aSkillCounts(under: $under, first: 5) { id: skillId count } skillCounts(under: $under) { id: skillId count } } }";

/// Agents by id, each as the flat object that the scan reads.
type Model = BTreeMap<String, Value>;

async fn change_something(rng: &mut Rng, catalogue: &Catalogue, api: &Api, model: &mut Model) {
    let (records, agents): (Vec<Value>, Vec<Value>) = (0..rng.usize(1..60)).map(|_| generate::imported(rng)).unzip();
    // Agents are then first seen, and change, at different times.
    let seconds_ago = rng.u64(0..3);
    catalogue.clock.set_back(std::time::Duration::from_secs(seconds_ago));
    catalogue.run(&["import", "--replace", &catalogue.write_records("changed.jsonl", &records)]).await;
    catalogue.advance(seconds_ago);
    let mut written = agents;

    let (body, mut agent) = generate::registered(rng);
    let path = format!("/api/v1/agents/{}", body["id"].as_str().unwrap());
    let with_key =
        |method, path: &str, key, body: &Value| Reply::to(api.request(method, path).bearer_auth(key).json(body));
    with_key("DELETE", &path, "operator", &Value::Null).await;
    let key = if body["trust_level"] == "trusted" { "operator" } else { "blue" };
    assert_eq!(with_key("POST", "/api/v1/agents", key, &body).await.status, 201);
    agent["team"] = json!((key == "blue").then_some(key));
    if rng.bool() {
        with_key("PUT", &path, key, &json!({"status": "online"})).await;
        agent["health"] = "ONLINE".into();
    }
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

/// The next `index` replaces the source's agents with these.
fn rewrite_source(rng: &mut Rng, catalogue: &Catalogue, model: &mut Model) {
    // Each comes once, since a repeated agent casts doubt on the walk.
    let drawn = (0..3).map(|_| generate::record_on(rng, SOURCE_CHAIN));
    let by_id: BTreeMap<String, _> = drawn.map(|(record, agent)| (agent["id"].to_string(), (record, agent))).collect();
    let (records, agents): (Vec<Value>, Vec<Value>) = by_id.into_values().unzip();
    catalogue.write_records(SOURCE_FILE, &records);
    model.retain(|_, agent| agent["source"].is_null());
    for mut agent in agents {
        agent["source"] = "partner".into();
        model.insert(agent["id"].as_str().unwrap().to_owned(), agent);
    }
}

/// The groups' ids are the product's own, but which agents share one is checked. The times are learned
/// too; the history's own model checks those.
async fn learn_copy_groups(api: &Api, model: &mut Model) {
    let likenesses: BTreeMap<String, String> =
        model.iter().map(|(id, agent)| (id.clone(), ranking::likeness(agent))).collect();
    let mut groups: BTreeMap<&String, Value> = BTreeMap::new();
    for found in items(&api.field("{ agents(limit: 10000) { id copyGroup copyCount publisher publisherCount firstSeenAt healthSince lastChangedAt } }").await)
    {
        let id = found["id"].as_str().unwrap();
        assert_eq!(found["copyCount"], likenesses.values().filter(|other| **other == likenesses[id]).count(), "{id}");
        assert_eq!(
            *groups.entry(&likenesses[id]).or_insert_with(|| found["copyGroup"].clone()),
            found["copyGroup"],
            "{id}"
        );
        let publisher = &model[id]["publisher"];
        let fellows = model.values().filter(|other| !publisher.is_null() && other["publisher"] == *publisher).count();
        assert_eq!((&found["publisher"], &found["publisherCount"]), (publisher, &json!(fellows.max(1))), "{id}");
        for field in ["copyGroup", "firstSeenAt", "healthSince", "lastChangedAt"] {
            model.get_mut(id).unwrap()[field] = found[field].clone();
        }
    }
}

/// Gives each match the product's score as its `relevance`. Those of `BEST_MATCH` must be the scan's, within rounding.
async fn learn_scores(api: &Api, model: &Model, variables: &Value, matches: &mut [Value]) {
    let query = "query($where: AgentWhereInput, $text: String, $mode: TextMode) {
        searchAgentsGraph(where: $where, text: $text, textMode: $mode, first: 10000) { matches { score agent { id } } } }";
    let scored = api.field_with(query, variables.clone()).await;
    let expected_score = ranking::scorer(variables["text"].as_str().unwrap(), &Vec::from_iter(model.values()));
    let mut shared_factor = None;
    for agent in matches {
        let found = items(&scored["matches"]).iter().find(|found| found["agent"]["id"] == agent["id"]);
        agent["relevance"] = found.unwrap_or_else(|| panic!("{agent} is missing under {variables}"))["score"].clone();
        if variables["mode"] == "BEST_MATCH" {
            let factor = agent["relevance"].as_f64().unwrap() / expected_score(agent);
            assert!((factor / *shared_factor.get_or_insert(factor) - 1.0).abs() < 0.001, "{agent} under {variables}");
        }
    }
}

/// Gives whether the filter told some agents from others.
async fn compare(rng: &mut Rng, api: &Api, model: &Model, conditions: Value, order: &str) -> bool {
    let is_ranked = order == "relevance";
    let text = (is_ranked || rng.u8(0..6) == 0)
        .then(|| Vec::from_iter((0..rng.usize(1..4)).map(|_| pick(rng, &WORDS))).join(" "));
    let (direction, under) = (pick(rng, &["ASC", "DESC"]), pick(rng, &["", "a", "A/b/", "zz"]));
    let (mode, collapses) = (pick(rng, &["ALL_WORDS", "BEST_MATCH", "BEST_MATCH"]), rng.u8(0..3) == 0);
    let collapses_hosts = rng.u8(0..4) == 0;
    let mut variables = json!({
        "hosts": collapses_hosts, "where": conditions, "text": text, "mode": mode, "collapse": collapses, "orderBy": order, "direction": direction, "under": under, "first": 10_000,
    });
    let has_text = |agent: &Value, text: &String| {
        let mut found = text.split(' ').map(|word| ranking::has_word(agent, word));
        if mode == "ALL_WORDS" { found.all(|has| has) } else { found.any(|has| has) }
    };
    let is_match = |agent: &&Value| scan::matches(agent, &conditions) && text.iter().all(|text| has_text(agent, text));
    let mut matches: Vec<Value> = model.values().filter(is_match).cloned().collect();
    if is_ranked {
        learn_scores(api, model, &variables, &mut matches).await;
    }
    if collapses {
        ranking::collapse(&mut matches, "copyGroup", order, direction == "DESC");
    }
    if collapses_hosts {
        ranking::collapse(&mut matches, "publisher", order, direction == "DESC");
    }
    matches.sort_by(|left, right| scan::compare(left, right, order, direction == "DESC"));
    let expected: Vec<Value> = matches.iter().map(|agent| agent["id"].clone()).collect();

    let whole = api.field_with(QUERY, variables.clone()).await;
    assert_eq!(
        (pluck(&whole["agents"], "id"), &whole["total"]),
        (json!(expected), &json!(expected.len())),
        "{variables}"
    );
    let folded = |counts: &Value| {
        Value::from_iter(
            items(counts).iter().map(|entry| json!([entry["id"].as_str().unwrap().to_lowercase(), entry["count"]])),
        )
    };
    assert_eq!(folded(&whole["a2aSkillCounts"]), scan::counts(&matches, "a2aSkills", under, 5), "{variables}");
    assert_eq!(folded(&whole["skillCounts"]), scan::counts(&matches, "skills", under, 100), "{variables}");
    assert_eq!(folded(&whole["tagCounts"]), scan::counts(&matches, "skillTags", "", 100), "{variables}");
    assert_eq!(
        sorted(&folded(&whole["healthCounts"])),
        sorted(&scan::counts(&matches, "health", "", 100)),
        "{variables}"
    );
    let by_protocol = items(&whole["protocolCounts"]).iter().map(|entry| json!([entry["protocol"], entry["count"]]));
    assert_eq!(sorted(&by_protocol.collect()), scan::protocol_counts(&matches), "{variables}");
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
    text.is_none() && !collapses && !collapses_hosts && (1..model.len()).contains(&expected.len())
}

#[tokio::test]
async fn every_search_agrees_with_a_plain_scan() {
    for seed in 1..=test_rounds() {
        let (mut rng, mut model) = (Rng::with_seed(seed), Model::new());
        let (catalogue, api) = Catalogue::serving(&format!("{OPEN}{KEYS}{}", generate::INTENTS), &[]).await;
        let source = format!("[[source]]\nname = 'partner'\nkind = 'file'\nurl = {:?}", catalogue.path(SOURCE_FILE));
        let mut on_chain = OnChain::start(&catalogue, &source).await;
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
            let mut walks = Vec::new();
            for _ in 0..4 {
                walks.push(Walk::begin(&mut rng, &api).await);
            }
            rewrite_source(&mut rng, &catalogue, &mut model);
            on_chain.change_something(&mut rng, &catalogue, &api, &mut model).await;
            change_something(&mut rng, &catalogue, &api, &mut model).await;
            learn_copy_groups(&api, &mut model).await;
            let changed = stretch.changed_agents().await;
            for walk in walks {
                walk.finish(&api, &changed).await;
            }
            let mut compare_in_memory = async |conditions: &Value| {
                let query = "query($where: AgentWhereInput) { searchAgentsGraph(where: $where, first: 10000) { agents { id } } }";
                let found = pluck(&api.field_with(query, json!({"where": conditions})).await["agents"], "id");
                stretch.assert_agrees(&changed, conditions, items(&found)).await;
            };
            for order in orders.iter().map(String::as_str).chain(["relevance"; 3]) {
                let conditions = Value::from_iter(
                    (0..rng.usize(0..3))
                        .map(|_| generate::condition(&mut rng, &filters, &Vec::from_iter(model.values()), None)),
                );
                compare_in_memory(&conditions).await;
                suggestions::compare(&mut rng, &api, &model, &conditions).await;
                compare(&mut rng, &api, &model, conditions, order).await;
            }
            // Each filter is tried alone until it has kept some agents and dropped others.
            let tries = unproven.iter().flat_map(|filter| [*filter; TRIES_PER_ROUND]).filter(|_| round >= 4);
            for filter in Vec::from_iter(tries) {
                if !unproven.contains(filter) {
                    continue;
                }
                let conditions = Value::from_iter([generate::condition(
                    &mut rng,
                    &filters,
                    &Vec::from_iter(model.values()),
                    Some(filter),
                )]);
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
