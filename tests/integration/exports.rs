//! Other projects' exports, as people have them.

use crate::support::node::address;
use crate::support::*;

/// Imports a sample, which must draw no rejection, and gives its agents.
async fn imported(name: &str, fields: &str) -> Value {
    let (catalogue, api) = Catalogue::serving("", &[]).await;
    catalogue.run(&["import", &catalogue.write(name, fixture(&format!("imports/{name}")))]).await;
    let query = format!("{{ searchAgentsGraph(orderDirection: ASC) {{ agents {{ {fields} }} }} }}");
    api.settled().await.field(&query).await["agents"].take()
}

/// Gives the exit code and standard error.
pub async fn import_text(catalogue: &Catalogue, text: impl ToString, flags: &[&str]) -> (i32, String) {
    let file = catalogue.write("input", text.to_string());
    let finished = finish(catalogue.command(&[&["import", &file], flags].concat())).await;
    (finished.code, finished.stderr)
}

#[tokio::test]
async fn every_sample_gives_its_agents_and_skills() {
    let one = "0:url:http://127.0.0.1:9/one";
    let two_cards = [format!("{one}/.well-known/agent-card.json"), one.replace("one", "two/.well-known/agent.json")];
    for (name, ids, skills) in [
        ("subgraph-answer.json", json!(["8453:42"]), json!([["route_planning"]])),
        (
            "capital-uri.jsonl",
            json!(["8453:7", "8453:8", "8453:9"]),
            json!([["route_planning"], ["translate"], ["watch_loans"]]),
        ),
        ("crawler-rows.jsonl", json!(["1:7", "1:8"]), json!([["route_planning"], []])),
        ("explorer-list.json", json!(["56:501", "56:502"]), json!([[], []])),
        ("explorer-detail.json", json!(["56:501"]), json!([["rebalance"]])),
        ("snake-case-rows.jsonl", json!(["8453:7"]), json!([["route_planning"]])),
        ("agents.csv", json!(["56:1", "56:2"]), json!([[], []])),
        ("urls-in-json.json", json!(two_cards), json!([[], []])),
        ("same-agent-urls.txt", json!([one]), json!([[]])),
    ] {
        let agents = imported(name, "id a2aSkills").await;
        assert_eq!((pluck(&agents, "id"), pluck(&agents, "a2aSkills")), (ids, skills), "{name}");
    }
}

#[tokio::test]
async fn the_samples_keep_their_other_fields() {
    let owner = |chain_id: u64, number: u64| format!("{chain_id}:{}", address(number));
    assert_eq!(
        imported(
            "subgraph-answer.json",
            "agentName agentUri agentIdentityOwnerAccount createdAtTime mcpTools feedbackCount"
        )
        .await,
        json!([{
            "agentName": "Route Finder", "agentUri": "http://127.0.0.1:9/42.json", "agentIdentityOwnerAccount": owner(8453, 0xa1),
            "createdAtTime": 1_770_000_000, "mcpTools": ["find_route"], "feedbackCount": 3,
        }])
    );
    assert_eq!(
        imported("explorer-list.json", "agentName description agentIdentityOwnerAccount mcp").await,
        json!([
            {"agentName": "Range Keeper", "description": "Keeps a pool position in range", "agentIdentityOwnerAccount": owner(56, 0xa1), "mcp": null},
            {"agentName": "Loan Watch", "description": "Warns before a liquidation", "agentIdentityOwnerAccount": owner(56, 0xa2), "mcp": true},
        ])
    );
    assert_eq!(
        imported("agents.csv", "agentIdentityOwnerAccount agentUri").await[1],
        json!({"agentIdentityOwnerAccount": owner(56, 0xa2), "agentUri": "http://127.0.0.1:9/2.json"})
    );
    assert_eq!(
        imported("explorer-detail.json", "agentUri").await,
        json!([{"agentUri": "http://127.0.0.1:9/501.json"}])
    );
    assert_eq!(
        imported("unindented.json", "agentName a2aSkills").await,
        json!([{"agentName": "Solo", "a2aSkills": ["route_planning"]}])
    );
    assert_eq!(
        imported("pandas.csv", "agentName interfaces { protocol url } skills { id: skillId }").await,
        json!([{"agentName": "Ferry", "interfaces": [{"protocol": "MCP", "url": "https://ferry.example/mcp"}], "skills": []}])
    );
    assert_eq!(imported("psql.csv", "active callable").await, json!([{"active": false, "callable": false}]));
    assert_eq!(imported("wildcard-address-card.json", "callable").await, json!([{"callable": false}]));
    let catalogue = Catalogue::new("").await;
    let card = catalogue.write("card.json", fixture("imports/wildcard-address-card.json"));
    assert_mentions(catalogue.run(&["check", &card]).await, "nobody else can call");
}

#[tokio::test]
async fn the_sample_of_searchable_words_is_found_by_each() {
    let (catalogue, api) = Catalogue::serving("", &[]).await;
    catalogue.run(&["import", &catalogue.write("words.jsonl", fixture("imports/searchable-words.jsonl"))]).await;
    let words = [
        "oracle,token price",
        "list_invoices,invoices",
        "telemedicine",
        "lending,escrow,tutoring",
        "tidewater.example",
    ];
    for (texts, id) in words.iter().zip(1..) {
        for text in texts.split(',') {
            let found = api
                .settled()
                .await
                .field(&format!("{{ searchAgentsGraph(text: {text:?}) {{ agents {{ agentId }} }} }}"))
                .await;
            assert_eq!(found["agents"], json!([{"agentId": id.to_string()}]), "{text}");
        }
    }
    for (filter, value, id) in [
        ("skills_in", "list_invoices", "2"),
        ("skillTags_in", "lending", "4"),
        ("oasfDomains_in", "education/tutoring", "4"),
    ] {
        assert_eq!(api.ids(json!({filter: [value]})).await, json!([id]));
    }
}

#[tokio::test]
async fn an_identity_is_kept_in_every_spelling() {
    let registry = address(0x8004);
    let rows = [
        json!({"id": "8453:1"}),
        json!({"ID": format!("eip155:8453:{registry}:2")}),
        json!({"Token ID": "3", "Network": "Base Mainnet", "id": 999}),
        json!({"agent_id": "b9c1-uuid", "token_id": 4, "chain": "eip155:8453"}),
        json!({"agentId": 5, "agentRegistry": format!("eip155:8453:{registry}"), "services": []}),
        json!({"id": "did:8004:8453:6", "data": {"name": "inner"}}),
        json!({"tokenId": 7}),
    ];
    let (catalogue, api) = Catalogue::serving("", &[]).await;
    assert_eq!(import_text(&catalogue, json!({"results": rows}), &["--chain", "8453"]).await.0, 0);
    assert_eq!(api.ids(json!({"chainId": 8453})).await, json!(["1", "2", "3", "4", "5", "6", "7"]));
    assert_eq!(api.agent("8453:6", "agentName").await["agentName"], "inner");
    let (code, errors) = import_text(&catalogue, json!({"id": "1:8", "chainId": 56}), &[]).await;
    assert!(code == 1 && errors.contains("names chain 1, but `chainId` is 56"), "{errors}");
}

#[tokio::test]
async fn what_could_be_misread_draws_one_warning_for_each_kind() {
    let catalogue = Catalogue::new("").await;
    let rows = |row: fn(u64) -> Value| Value::from_iter((0..30).map(row));
    for (text, expected) in [
        (
            rows(|id| json!({"chainId": 1, "agentId": id, "blurb": "x", "titel": "y"})),
            "empty agent, and these fields were not read: `blurb`, `titel`",
        ),
        (
            rows(|id| json!({"chainId": 2, "agentId": id, "agentUri": "{\"name\":\u{a0}\"n\"}"})),
            "empty agent; agent 2:0: not valid JSON",
        ),
        (
            rows(|id| json!({"chainId": 3, "agentId": id, "rawJson": "{\"name\": \"cut o"})),
            "empty agent; agent 3:0: not valid JSON",
        ),
        (
            rows(|id| json!({"chainId": 4, "agentId": id, "agentUri": "to do"})),
            "empty agent; agent 4:0: `to do` is not",
        ),
        (
            rows(|id| json!({"id": id, "name": "n", "ledger": "base"})),
            "(not read either: `ledger`); the record has no `chainId`",
        ),
        (rows(|id| json!({"id": id, "name": "n", "chain": "atlantis"})), "known chain's name, got atlantis"),
        (json!({"items": [record(50, &[])], "total": 9}), "one page of a longer list"),
        (json!([]), "holds no entry"),
        (json!({"data": {"agents": []}}), "holds no entry"),
    ] {
        let (code, errors) = import_text(&catalogue, &text, &[]).await;
        assert_mentions(&errors, expected);
        assert_eq!((code, errors.matches("warning:").count()), (0, 1), "{errors}");
    }
    assert_mentions(import_text(&catalogue, "", &[]).await.1, "holds no entry");
}

#[tokio::test]
async fn an_import_keeps_what_it_does_not_mention_and_only_a_null_or_replace_takes_it_away() {
    let mut full = record(1, &["kept"]);
    (full["feedbackCount"], full["atiOverallScore"], full["active"]) = (json!(3), json!(1), json!(true));
    let (catalogue, api) = Catalogue::serving("", &[full]).await;
    let scores = json!({"chainId": 1, "agentId": 1, "atiOverallScore": 7, "active": false});
    assert_eq!(import_text(&catalogue, &scores, &[]).await, (0, String::new()));
    assert_eq!(import_text(&catalogue, "id,tags\n1:1,new", &["--merge"]).await, (0, String::new()));
    assert_eq!(
        api.agent("1:1", "a2aSkills tags feedbackCount atiOverallScore active").await,
        json!({"a2aSkills": ["kept"], "tags": ["new"], "feedbackCount": 3, "atiOverallScore": 7, "active": false})
    );
    catalogue.import(&[json!({"id": "1:1", "feedbackCount": null, "tags": null})]).await;
    assert_eq!(
        api.agent("1:1", "a2aSkills tags feedbackCount atiOverallScore").await,
        json!({"a2aSkills": ["kept"], "tags": [], "feedbackCount": null, "atiOverallScore": 7})
    );
    assert_mentions(import_text(&catalogue, &scores, &["--replace"]).await.1, "takes away the stored `rawJson`");
    assert_eq!(api.agent("1:1", "a2aSkills").await, json!({"a2aSkills": []}));
}

#[tokio::test]
async fn a_url_that_is_stored_keeps_its_id_under_any_later_spelling() {
    let (catalogue, api) = Catalogue::serving("", &[]).await;
    import_text(&catalogue, "http://127.0.0.1:9/a/.well-known/agent.json # the old name", &[]).await;
    let file = catalogue
        .write("more.txt", "HTTP://127.0.0.1:9/a\n  # a comment\nhttp://127.0.0.1:9/a/#top\nhttp://127.0.0.1:9/b");
    assert_eq!(catalogue.run(&["import", &file]).await, "1 added, 0 updated, 2 unchanged, 0 rejected\n");
    assert_eq!(
        api.ids(json!({})).await,
        json!(["url:http://127.0.0.1:9/a/.well-known/agent.json", "url:http://127.0.0.1:9/b"])
    );
}

#[tokio::test]
async fn a_bare_document_is_one_agent_whatever_file_holds_it() {
    let named = |name: &str, skill: &str| json!({"name": name, "url": "https://a.invalid/", "skills": [{"id": skill}]});
    let (catalogue, api) = Catalogue::serving("", &[]).await;
    catalogue.run(&["import", &catalogue.write_records("cards.jsonl", &[named("one", "a")])]).await;
    let id = api.ids(json!({})).await;
    let both = [named("two", "a"), named("one", "b")];
    for (file, summary) in [("cards.jsonl", "1 added, 1 updated"), ("moved/cards.jsonl", "0 added")] {
        assert_mentions(catalogue.run(&["import", &catalogue.write_records(file, &both)]).await, summary);
    }
    assert_eq!(api.ids(json!({"a2aSkills_in": ["b"]})).await, id);
    assert_eq!(items(&api.ids(json!({})).await).len(), 2);
}

#[tokio::test]
async fn a_columns_plain_dates_settle_its_ambiguous_ones() {
    let (catalogue, api) = Catalogue::serving("", &[]).await;
    let (second_of_january, first_of_february) = (1_767_312_000, 1_769_904_000);
    let sheet = "id,name,created,updated\n1:1,a,01/02/2026,01/02/2026\n1:2,b,25/12/2025,12/25/2025\n";
    assert_eq!(import_text(&catalogue, sheet, &[]).await, (0, String::new()));
    assert_eq!(
        api.agent("1:1", "createdAtTime updatedAtTime").await,
        json!({"createdAtTime": first_of_february, "updatedAtTime": second_of_january})
    );
    let mixed = "id,name,created\n1:3,a,25/12/2025\n1:4,b,01/02/2026\n1:5,c,12/25/2025\n";
    assert_mentions(import_text(&catalogue, mixed, &[]).await.1, ":3: warning: `createdAtTime`");
}

#[tokio::test]
async fn a_broken_object_in_a_cell_gives_no_fragments() {
    let catalogue = Catalogue::new("").await;
    let (code, errors) = import_text(&catalogue, "id,services\n1:1,\"[{'name': 'MCP', 'endp...\"\n", &[]).await;
    assert!(code == 1 && errors.contains("`services` holds a list or an object that cannot be read"), "{errors}");
}
