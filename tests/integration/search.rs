use crate::support::*;

/// The two queries of the skill-filtering requirement, as it writes them.
const DROPDOWN_QUERY: &str = r#"query SearchAgentsBySkill {
  searchAgentsGraph(
    where: {
      a2aSkills_in: ["governance_and_trust/membership/add_member"]
    }
    first: 50
    skip: 0
    orderBy: createdAtTime
    orderDirection: DESC
  ) {
    agents {
      chainId
      agentId
      agentName
      agentAccount
      # ... other fields
    }
    total
    hasMore
  }
}"#;
const CURL_BODY: &str = r#"{
    "query": "query { searchAgentsGraph(where: { a2aSkills_in: [\"governance_and_trust/membership/add_member\"] }, first: 10) { agents { agentId agentName } total } }"
  }"#;

#[tokio::test]
async fn the_demo_answers_both_queries_of_the_requirement_with_a_bearer_key() {
    for flags in [&["--demo", "--no-fetch=false"][..], &["--demo", "--no-fetch=false", "--read-key", "YOUR_API_KEY"]] {
        let catalogue = Catalogue::on(None, "");
        let (_process, mut api) = catalogue.spawn_server(flags).await;
        api.key = Some("YOUR_API_KEY");
        let page = api.field(DROPDOWN_QUERY).await;
        assert_eq!(pluck(&page["agents"], "agentId"), json!(["100", "101", "102", "106", "115", "116", "132"]));
        assert_eq!((&page["total"], &page["hasMore"]), (&json!(7), &json!(false)));
        let reply =
            Reply::to(api.request("POST", "/graphql").header("content-type", "application/json").body(CURL_BODY)).await;
        assert_eq!(
            reply.json()["data"]["searchAgentsGraph"]["agents"][6],
            json!({"agentId": "100", "agentName": "Guild Doorkeeper"})
        );

        let counts = api
            .field(r#"{ searchAgentsGraph { a2aSkillCounts(under: "governance_and_trust") { id: skillId } } }"#)
            .await;
        assert_eq!(items(&counts["a2aSkillCounts"]).len(), 13);
        assert_eq!(api.agent("8453:103", "skills { sources }").await["skills"], json!([{"sources": ["CARD"]}]));
        assert!(!catalogue.path("data").exists(), "the demo touches no real catalogue");
    }
}

#[tokio::test]
async fn text_is_split_stemmed_completed_forgiven_and_never_syntax() {
    let named = |id: u64, name: &str, description: &str| json!({"chainId": 1, "agentId": id, "rawJson": {"name": name, "description": description}});
    let mut carded = record(3, &["trust/validate-name.v2"]);
    carded["agentCardJson"] =
        json!({"skills": [{"id": "x", "name": "Bookkeeping", "description": "balances ledgers", "tags": ["finance"]}]});
    let records = [
        named(1, "Weather", "Forecasts for sailors 🦀"),
        named(2, "Planner", "Plans trips around the weather"),
        carded,
        named(4, "天气预报助手", "Café OR \"tea\""),
    ];
    let (_catalogue, api) = Catalogue::serving("", &records).await;
    let query = "query($text: String, $where: AgentWhereInput) { searchAgentsGraph(text: $text, where: $where) { agents { agentId } } }";
    for (text, expected) in [
        ("weather", json!(["1", "2"])),
        ("planning trip", json!(["2"])),
        ("weather sail", json!(["1"])),
        ("sail weather", json!([])),
        ("waether", json!(["2", "1"])),
        ("name validate", json!(["3"])),
        ("bookkeeping ledger finance", json!(["3"])),
        ("预报", json!(["4"])),
        ("CAFE", json!(["4"])),
        ("🦀", json!(["1"])),
        ("weather OR planner", json!(["2"])),
        ("find me a weather agent", json!(["1", "2"])),
        ("-\"tea* (or", json!(["4"])),
        ("*:*", json!([])),
        ("  ", json!(["4", "3", "2", "1"])),
    ] {
        assert_eq!(pluck(&api.field_with(query, json!({"text": text})).await["agents"], "agentId"), expected, "{text}");
    }
    assert_eq!(
        pluck(&api.field_with(query, json!({"text": "weather", "where": {"agentId": "2"}})).await["agents"], "agentId"),
        json!(["2"])
    );
}

#[tokio::test]
async fn a_cursor_walk_meets_each_unchanged_agent_once_through_writes_and_a_restart() {
    let named = |id: u64| json!({"chainId": 1, "agentId": id, "agentName": format!("name {}", id % 7)});
    let (catalogue, mut api) = Catalogue::serving("", &Vec::from_iter((0..60).map(named))).await;
    let (mut after, mut seen) = (Value::Null, Vec::new());
    for round in 0.. {
        let query = "query($after: String) { searchAgentsGraph(orderBy: agentName, first: 9, after: $after) { hasMore endCursor agents { agentId } } }";
        let page = api.settled().await.field_with(query, json!({"after": after})).await;
        seen.extend(
            items(&page["agents"]).iter().map(|agent| agent["agentId"].as_str().unwrap().parse::<u64>().unwrap()),
        );
        if page["hasMore"] == false {
            break;
        }
        after = page["endCursor"].clone();
        catalogue.import(&[named(100 + round), named(200 + round)]).await;
        catalogue.run(&["remove", &format!("1:{}", 50 + round)]).await;
        if round == 2 {
            api.stop().await;
            std::fs::remove_dir_all(catalogue.path("data/index")).unwrap();
            api = catalogue.serve().await;
        }
    }
    seen.retain(|id| *id < 50);
    seen.sort();
    assert_eq!(seen, Vec::from_iter(0..50));
}

#[tokio::test]
async fn a_response_is_one_snapshot_while_agents_change() {
    let all_with = |skill: &str| Vec::from_iter((0..50).map(|id| record(id, &[skill])));
    let (catalogue, api) = Catalogue::serving("", &all_with("a")).await;
    let (seen_with_a, _) = tokio::sync::watch::channel(None);
    // Each write waits until the reader has met its result, so the reader races every one of them.
    let write = async {
        for (skill, with_a) in [("b", 0), ("a", 50)].repeat(10) {
            catalogue.import(&all_with(skill)).await;
            let mut seen = seen_with_a.subscribe();
            let met = tokio::time::timeout(PATIENCE, seen.wait_for(|seen| *seen == Some(with_a))).await;
            assert!(met.is_ok(), "the reader never saw the skill {skill}");
        }
    };
    let read = async {
        loop {
            let query = r#"{ a: searchAgentsGraph(where: {a2aSkills_in: ["a"]}, first: 50) { total agents { a2aSkills } } b: searchAgentsGraph(where: {a2aSkills_in: ["b"]}) { total } }"#;
            let data = api.graphql(query, json!({})).await["data"].take();
            let with_a = data["a"]["total"].as_u64().unwrap() as usize;
            assert_eq!(
                (pluck(&data["a"]["agents"], "a2aSkills"), &data["b"]["total"]),
                (json!(vec![["a"]; with_a]), &json!(50 - with_a))
            );
            seen_with_a.send_replace(Some(with_a));
        }
    };
    tokio::select! { () = write => {}, () = read => {} }
}

#[tokio::test]
async fn a_bad_argument_gets_an_error_that_names_it() {
    let (_catalogue, api) = Catalogue::serving("", &[record(1, &["a"])]).await;
    let cursor = api.field("{ searchAgentsGraph { endCursor } }").await["endCursor"].take();
    for (arguments, expected) in [
        ("first: -1".to_owned(), "BAD_USER_INPUT: `first` must be between 0 and 10000, got -1"),
        ("skip: -1".to_owned(), "BAD_USER_INPUT: `skip` must not be negative"),
        (r#"after: "💥""#.to_owned(), "BAD_USER_INPUT: `after` is not a cursor"),
        (format!("after: {cursor}, orderDirection: ASC"), "`after` belongs to the order `agentId DESC`"),
        (r#"where: {version_range: "soon"}"#.to_owned(), "`version_range` is not a semver range"),
        (
            "where: {a2aSkills_in: [1]}".to_owned(),
            "GRAPHQL_VALIDATION_FAILED: Invalid value for argument \"where.a2aSkills_in.0\"",
        ),
        (
            format!("text: {:?}", Vec::from_iter((0..65).map(|word| word.to_string())).join(" ")),
            "LIMIT_EXCEEDED: `text` has 65 words",
        ),
    ] {
        assert_mentions(api.error(&format!("{{ searchAgentsGraph({arguments}) {{ total }} }}")).await, expected);
    }
    let extremes = "{ searchAgentsGraph(where: null, first: null, skip: 9223372036854775807, orderBy: null) { total hasMore agents { id } } }";
    assert_eq!(api.field(extremes).await, json!({"total": 1, "hasMore": false, "agents": []}));
    let by_default = "query($hide: Boolean = true, $first: Int = 0) { searchAgentsGraph(first: $first) { total @skip(if: $hide) agents { id } } }";
    assert_eq!(api.field(by_default).await, json!({"agents": []}));
}
