//! Other people's public data. It names real hosts, so nothing here ever fetches.

use std::collections::{BTreeMap, BTreeSet};

use crate::support::*;

/// A scan that shares no code with the product: `a2aSkills` anywhere, and `skills` on an A2A entry.
fn scan(value: &Value, found: &mut BTreeSet<String>) {
    match value {
        Value::Array(list) => list.iter().for_each(|item| scan(item, found)),
        Value::Object(fields) => {
            let is_a2a = ["name", "type", "protocol"]
                .iter()
                .any(|key| value[key].as_str().is_some_and(|kind| kind.eq_ignore_ascii_case("a2a")));
            for skills in [&value["a2aSkills"]].into_iter().chain(is_a2a.then(|| &value["skills"])) {
                let listed = skills.as_array().map_or(std::slice::from_ref(skills), Vec::as_slice);
                let ids =
                    listed.iter().filter_map(|item| item.as_str().or(item["id"].as_str()).or(item["name"].as_str()));
                found.extend(ids.map(|id| id.trim().to_lowercase()).filter(|id| !id.is_empty()));
            }
            fields.values().for_each(|field| scan(field, found));
        }
        _ => {}
    }
}

#[tokio::test]
#[ignore = "needs the folder named by REAL_DATA_DIR"]
async fn real_data_imports_whole_and_every_skill_filter_agrees_with_a_plain_scan() {
    let folder = std::env::var("REAL_DATA_DIR").expect("REAL_DATA_DIR must name the folder of real registrations");
    let whole = Catalogue::new("").await;
    assert_eq!(whole.run_json(&["import", &folder]).await["rejected"], 0);

    let (catalogue, registrations) = (Catalogue::new("").await, format!("{folder}/registrations.jsonl"));
    catalogue.run(&["import", &registrations, &format!("{folder}/cards")]).await;
    let api = catalogue.serve().await;
    let mut expected: BTreeMap<String, Vec<String>> = BTreeMap::new();
    let mut expect = |agent: String, skills: BTreeSet<String>| {
        skills.into_iter().for_each(|skill| expected.entry(skill).or_default().push(agent.clone()))
    };
    for line in std::fs::read_to_string(&registrations).unwrap().lines() {
        let (record, mut skills) = (serde_json::from_str::<Value>(line).unwrap(), BTreeSet::new());
        scan(&record["rawJson"], &mut skills);
        expect(format!("{}:{}", record["chainId"], record["agentId"].as_str().unwrap()), skills);
    }
    for file in std::fs::read_dir(format!("{folder}/cards")).unwrap() {
        let (card, mut skills) =
            (serde_json::from_slice::<Value>(&std::fs::read(file.unwrap().path()).unwrap()).unwrap(), BTreeSet::new());
        scan(&json!({"a2aSkills": card["skills"]}), &mut skills);
        expect(format!("card of {}", card["name"].as_str().unwrap().trim()), skills);
    }

    assert!(expected.len() > 100, "only {} skills", expected.len());
    let counts = api.field("{ searchAgentsGraph { a2aSkillCounts(first: 10000) { id: skillId } } }").await;
    assert_eq!(items(&counts["a2aSkillCounts"]).len(), expected.len());
    let query = "query($id: String!) { searchAgentsGraph(where: {a2aSkills_in: [$id]}, first: 10000) { agents { id chainId agentName } } }";
    for (skill, agents) in &expected {
        let found = api.field_with(query, json!({"id": skill})).await;
        let label = |agent: &Value| {
            if agent["chainId"] == 0 {
                json!(format!("card of {}", agent["agentName"].as_str().unwrap()))
            } else {
                agent["id"].clone()
            }
        };
        assert_eq!(sorted(&items(&found["agents"]).iter().map(label).collect()), sorted(&json!(agents)), "{skill}");
    }
    println!("{} skills agree over {} agents", expected.len(), api.field("{ countAgents }").await);
}

#[tokio::test]
#[ignore = "needs the folder named by REAL_DATA_DIR"]
async fn every_address_that_a_real_card_names_is_among_its_interfaces() {
    let folder = std::env::var("REAL_DATA_DIR").expect("REAL_DATA_DIR must name the folder of real registrations");
    let read = |file: std::io::Result<std::fs::DirEntry>| std::fs::read(file.unwrap().path()).unwrap();
    let files = std::fs::read_dir(format!("{folder}/cards")).unwrap();
    let cards: Vec<Value> = files.map(|file| serde_json::from_slice(&read(file)).unwrap()).collect();
    let records =
        cards.iter().enumerate().map(|(id, card)| json!({"chainId": 1, "agentId": id, "agentCardJson": card}));
    let (_catalogue, api) = Catalogue::serving("", &Vec::from_iter(records)).await;

    let mut cards_with_address = 0;
    for (id, card) in cards.iter().enumerate() {
        let listed = ["supportedInterfaces", "supported_interfaces", "additionalInterfaces", "interfaces"]
            .into_iter()
            .flat_map(|list| card[list].as_array().into_iter().flatten());
        let named = Vec::from_iter(
            listed.chain([card]).filter_map(|entry| entry["url"].as_str()).filter(|url| !url.is_empty()),
        );
        let found = pluck(&api.agent(&format!("1:{id}"), "interfaces { url }").await["interfaces"], "url");
        for url in &named {
            assert!(items(&found).contains(&json!(url.trim())), "{url} is not in {found}");
        }
        cards_with_address += usize::from(!named.is_empty());
    }
    assert!(cards_with_address > cards.len() / 2);
    println!("{cards_with_address} of {} cards name an address", cards.len());
}
