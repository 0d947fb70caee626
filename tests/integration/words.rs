//! Finding agents by words, and folding their copies.

use crate::support::*;

pub fn described(id: u64, name: &str, description: &str) -> Value {
    json!({"chainId": 1, "agentId": id, "rawJson": {"name": name, "description": description}})
}

async fn found(api: &Api, text: &str, mode: &str) -> Value {
    let query = "query($text: String, $mode: TextMode) { searchAgentsGraph(text: $text, textMode: $mode) { agents { agentId } } }";
    pluck(&api.settled().await.field_with(query, json!({"text": text, "mode": mode})).await["agents"], "agentId")
}

#[tokio::test]
async fn everything_that_an_agent_declares_is_searched() {
    let mut records: Vec<Value> =
        fixture("imports/searchable-words.jsonl").lines().map(|line| line.parse().unwrap()).collect();
    records.push(json!({
        "chainId": 7, "agentId": 6, "rawJson": {"name": "Six", "mcpPrompts": ["draft_sonnet"]},
        "agentCardJson": {"provider": {"organization": "Harbour Works"}, "skills": [{"id": "x", "examples": ["Book a ferry"]}]},
    }));
    let (_catalogue, api) = Catalogue::serving("", &records).await;
    for (id, texts) in [
        ("1", &["oracle", "token price", "weatheroracle", "getTokenPrice"][..]),
        ("2", &["list_invoices", "invoices", "listInvoices"]),
        ("3", &["telemedicine"]),
        ("4", &["lending", "escrow", "tutoring"]),
        ("5", &["tidewater.example"]),
        ("6", &["sonnet", "harbour", "ferry"]),
    ] {
        for text in texts {
            assert_eq!(found(&api, text, "ALL_WORDS").await, json!([id]), "{text}");
            assert_eq!(found(&api, text, "BEST_MATCH").await[0], id, "{text}");
        }
    }
    for (conditions, expected) in [
        (json!({"skills_in": ["list_invoices"]}), json!(["2"])),
        (json!({"a2aSkills_in": ["list_invoices"]}), json!([])),
        (json!({"skillTags_in": ["lending"]}), json!(["4"])),
        (json!({"oasfDomains_in": ["education/tutoring"]}), json!(["4"])),
        (json!({"skills_named": ["get_token_price", "Translation"]}), json!(["1", "4"])),
    ] {
        assert_eq!(api.ids(conditions.clone()).await, expected, "{conditions}");
    }
    assert_eq!(
        api.agent("7:2", "skills { id: skillId sources }").await["skills"],
        json!([{"id": "list_invoices", "sources": ["MCP"]}])
    );
}

#[tokio::test]
async fn a_typo_is_forgiven_only_in_a_word_that_no_agent_has() {
    let records = [described(1, "Booker", "books a flight"), described(2, "Lamp", "gives light")];
    let (catalogue, api) = Catalogue::serving("", &records).await;
    for mode in ["ALL_WORDS", "BEST_MATCH"] {
        assert_eq!(found(&api, "flight", mode).await, json!(["1"]));
        assert_eq!(found(&api, "fligth", mode).await, json!(["1"]));
    }
    catalogue.run(&["remove", "1:1"]).await;
    assert_eq!(found(&api, "flight", "ALL_WORDS").await, json!(["2"]));
}

#[tokio::test]
async fn the_demo_answers_plain_sentences_through_every_door() {
    let catalogue = Catalogue::on(None, "");
    let (_process, api) = catalogue.spawn_server(&["--demo", "--no-fetch=false"]).await;
    assert_eq!(found(&api, "add a member", "ALL_WORDS").await, found(&api, "add member", "ALL_WORDS").await);
    for (text, expected) in [
        ("who can add a member", "Guild Doorkeeper"),
        ("review my code", "Patch Reviewer"),
        ("find me a weather agent", "Forecast Relay"),
    ] {
        let graph = api
            .field(&format!(
                "{{ searchAgentsGraph(text: {text:?}, textMode: BEST_MATCH, first: 3) {{ agents {{ agentName }} }} }}"
            ))
            .await;
        let names = pluck(&graph["agents"], "agentName");
        assert!(items(&names).contains(&json!(expected)), "{text}: {names}");
        let semantic = api.field(&format!("{{ semanticAgentSearch(input: {{text: {text:?}, topK: 3}}) {{ matches {{ agent {{ agentName }} }} }} }}")).await;
        assert_eq!(pluck(&pluck(&semantic["matches"], "agent"), "agentName"), names);
        let answer = api.tool("search_agents", json!({"text": text, "limit": 3})).await;
        assert_eq!(pluck(&answer["agents"], "name"), names);
    }
}

#[tokio::test]
async fn substance_and_a_working_address_decide_between_near_equals_and_a_list_of_everything_does_not_win() {
    let mut callable = described(1, "Helper", "Files tax returns for small firms");
    callable["rawJson"]["services"] = json!([{"name": "A2A", "endpoint": "https://helper.example/a2a"}]);
    let mut stuffed = described(4, "Everything", "Does all kinds of work for you");
    stuffed["rawJson"]["skills"] = (0..200).map(|index| format!("skill{index}")).chain(["tax".to_owned()]).collect();
    let records =
        [callable, described(2, "Helper", "Files tax returns for small firms"), described(3, "Helper", "tax"), stuffed];
    let (catalogue, api) = Catalogue::serving("", &records).await;
    let text = "I need help with my taxes";
    assert_eq!(found(&api, text, "BEST_MATCH").await, json!(["1", "2", "3", "4"]));
    assert_eq!(
        pluck(&catalogue.run_json(&["search", "--best-match", "taxes", "unheard"]).await["agents"], "agentId"),
        json!(["1", "2", "3", "4"])
    );

    let query = format!(
        "{{ semanticAgentSearch(input: {{text: {text:?}, where: {{callable: true}}}}) {{ rankedBy matches {{ matchReasons }} }} }}"
    );
    assert_eq!(
        api.field(&query).await,
        json!({"rankedBy": "WORDS", "matches": [{"matchReasons": ["description: taxes"]}]})
    );
}

#[tokio::test]
async fn copies_are_folded_only_when_asked() {
    let copy = |id: u64| {
        let mut record = described(id, &format!("voter_{id}"), &format!("Governance helper #{id}."));
        record["createdAtTime"] = json!(100 - id);
        record["agentIdentityOwnerAccount"] = json!(format!("0x{id:040x}"));
        record
    };
    let mut records: Vec<Value> = (1..=5).map(copy).collect();
    records.push(described(6, "Original", "Drafts governance proposals and counts their votes"));
    let (catalogue, api) = Catalogue::serving("", &records).await;
    assert_eq!(items(&found(&api, "governance", "BEST_MATCH").await).len(), 6);
    let folded = api.field(r#"{ searchAgentsGraph(text: "governance", textMode: BEST_MATCH, collapseCopies: true) { total chainCounts { count } agents { agentId copyCount copyGroup } } }"#).await;
    assert_eq!((&folded["total"], &folded["chainCounts"]), (&json!(2), &json!([{"count": 2}])));
    assert_eq!(
        (pluck(&folded["agents"], "agentId"), pluck(&folded["agents"], "copyCount")),
        (json!(["6", "5"]), json!([1, 5]))
    );
    assert_eq!(api.ids(json!({"copyGroup": folded["agents"][1]["copyGroup"]})).await, json!(["1", "2", "3", "4", "5"]));
    assert_eq!(catalogue.run_json(&["search", "--collapse-copies"]).await["total"], 2);
}

#[tokio::test]
async fn a_word_is_found_however_it_is_spelled() {
    let mut records: Vec<Value> = fixture("imports/words.jsonl").lines().map(|line| line.parse().unwrap()).collect();
    let texts = [
        "Runs GPT-4 on Node.js, and sends e-mail",
        "Mints erc721 with gpt5, vuejs and ebooks",
        "Łódź smørrebrød œuvre ılık co\u{ad}pilot שָׁלוֹם",
        "Reviews C patches",
        "US payroll",
        "UK payroll, for all of us",
        "東京の天気を予報します",
    ];
    records.extend((9..).zip(texts).map(|(id, text)| described(id, "Zq", text)));
    let (_catalogue, api) = Catalogue::serving("", &records).await;
    for (id, texts) in [
        ("0", &["天气查询"][..]),
        ("1", &["혈당에서"]),
        ("2", &["doi tien"]),
        ("3", &["مترجم"]),
        ("4", &["C++ patches"]),
        ("5", &["C# patches"]),
        ("6", &["IT helpdesk"]),
        ("8", &["erc20", "ERC 20"]),
        ("9", &["gpt4", "nodejs", "email"]),
        ("10", &["ERC-721", "GPT-5", "Vue.js", "e-book"]),
        ("11", &["lodz", "smorrebrod", "oeuvre", "ilik", "copilot", "שלום"]),
        ("12", &["C patches"]),
        ("13", &["US payroll"]),
        ("15", &["天気予報"]),
    ] {
        for text in texts {
            assert_eq!(found(&api, text, "ALL_WORDS").await, json!([id]), "{text}");
            assert_eq!(found(&api, text, "BEST_MATCH").await[0], id, "{text}");
        }
    }
}
