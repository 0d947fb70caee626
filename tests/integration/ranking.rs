//! What comes first under `BEST_MATCH`, and what a caller is told about it.

use crate::meaning::embedded;
use crate::support::embeddings::EmbeddingService;
use crate::support::*;
use crate::words::described;

async fn best(api: &Api, text: &str) -> Value {
    let query = "query($text: String) { searchAgentsGraph(text: $text, textMode: BEST_MATCH, first: 10) { total isWeak agents { agentId } } }";
    let mut page = api.settled().await.field_with(query, json!({"text": text})).await;
    page["ids"] = pluck(&page["agents"], "agentId");
    page
}

fn hosted(id: u64, address: &str, description: &str) -> Value {
    let mut record = described(id, "Helper", description);
    record["rawJson"]["services"] = json!([{"name": "A2A", "endpoint": address}]);
    record
}

#[tokio::test]
async fn each_need_of_a_request_has_an_agent_on_the_first_page() {
    let mut records = Vec::from_iter((10..40).map(|id| described(id, "Wings", "Books cheap direct flights to Lisbon")));
    records.extend((40..400).map(|id| described(id, "Clerk", "Keeps the minutes of a meeting")));
    records.push(described(1, "Clerk", "Will translate whatever the committee sends over to the office"));
    let (_catalogue, api) = Catalogue::serving("", &records).await;
    let page = best(&api, "Book cheap direct flights to Lisbon with Wings, then translate this").await;
    assert!(items(&page["ids"]).contains(&json!("1")), "{page}");
}

#[tokio::test]
async fn a_long_request_counts_to_its_end() {
    let (_catalogue, api) = Catalogue::serving("", &[described(1, "One", "Tunes a harpsichord")]).await;
    let text = repeated(250, |index| format!("preamble{index} ")) + "harpsichord";
    assert_eq!(best(&api, &text).await["ids"], json!(["1"]));
}

#[tokio::test]
async fn example_requests_are_searched_and_embedded_and_one_import_adds_them() {
    let entry = json!({
        "identifier": "urn:air:desk.example:agents:desk", "displayName": "Desk", "type": "application/a2a-agent-card+json",
        "url": "https://desk.example/card.json", "representativeQueries": ["Count each ballot"],
    });
    let records = [
        described(1, "One", "Serves the public"),
        json!({"chainId": 1, "agentId": 2, "agentCardJson": {"skills": [{"id": "s", "examples": ["Book a ferry"]}]}}),
        json!({"specVersion": "1.0", "entries": [entry]}),
    ];
    let service = EmbeddingService::start().await;
    let (catalogue, api) = Catalogue::serving(&service.settings("topics"), &records).await;
    catalogue.import(&[json!({"chainId": 1, "agentId": 1, "exampleRequests": ["Will it rain on Friday?"]})]).await;
    embedded(&api).await;
    for (texts, id) in [(["friday", "umbrella"], "1"), (["book ferry", "voyage"], "2"), (["ballot", "vote"], "ard:")] {
        for text in texts {
            let page = best(&api, text).await;
            assert!(page["ids"][0].as_str().is_some_and(|first| first.starts_with(id)), "{text}: {page}");
        }
    }
    assert_eq!(api.agent("1:1", "description").await["description"], "Serves the public");
}

#[tokio::test]
async fn stray_letters_do_not_win_and_a_weak_match_says_so() {
    let mut records =
        Vec::from_iter((1..=20).map(|id| described(id, "Sky", "Tells the weather for any town on earth")));
    records.push(described(21, "f", "f f f"));
    let (_catalogue, api) = Catalogue::serving("", &records).await;
    assert!(!items(&best(&api, "weather f").await["ids"]).contains(&json!("21")));
    assert_eq!(best(&api, "asdf qwer zxcv").await["total"], 0);
    for (text, is_weak) in
        [("weather in my town", false), ("asdf qwer", true), ("audit smart contracts deployed on earth", true)]
    {
        assert_eq!(best(&api, text).await["isWeak"], is_weak, "{text}");
        assert_eq!(api.tool("search_agents", json!({"text": text})).await["is_weak"] == true, is_weak, "{text}");
    }
}

#[tokio::test]
async fn under_meaning_a_count_equals_what_its_filter_gives() {
    let agent = |id: u64| {
        let description = "rain ".repeat(20) + &"vote ".repeat(id as usize / 10);
        if id % 7 == 6 { hosted(id, "https://a.example/", &description) } else { described(id, "n", &description) }
    };
    let service = EmbeddingService::start().await;
    let (_catalogue, api) = Catalogue::serving(&service.settings("topics"), &Vec::from_iter((0..400).map(agent))).await;
    embedded(&api).await;
    let query = r#"query($where: AgentWhereInput) {
        searchAgentsGraph(text: "umbrella", textMode: BEST_MATCH, where: $where) { total protocolCounts { protocol count } } }"#;
    let all = api.field_with(query, json!({})).await;
    assert_eq!(all["protocolCounts"], json!([{"protocol": "A2A", "count": 57}]));
    assert_eq!(api.field_with(query, json!({"where": {"hasA2aEndpoint": true}})).await["total"], 57);
}

#[tokio::test]
async fn the_best_match_by_words_stays_among_the_first_five_under_meaning() {
    let mut records = Vec::from_iter((10..150).map(|id| described(id, "Sky", "Gives the forecast for any town")));
    records.push(described(1, "Shop", "Mends a Fulton umbrella, and advises on taxes and the levy"));
    let service = EmbeddingService::start().await;
    let (_catalogue, api) = Catalogue::serving(&service.settings("topics"), &records).await;
    embedded(&api).await;
    let page = best(&api, "mend my Fulton umbrella").await;
    assert_eq!(page["total"], 141);
    assert!(items(&page["ids"])[..5].contains(&json!("1")), "{page}");
}

#[tokio::test]
async fn one_agent_stands_for_a_publisher_and_tenants_stay_apart() {
    let addresses = [
        "https://a.vendor.example/",
        "https://b.vendor.example/",
        "https://vendor.example/c",
        "https://one.vercel.app/",
        "https://two.vercel.app/",
    ];
    let mut records = Vec::from_iter((1..).zip(addresses).map(|(id, address)| hosted(id, address, "Audits code")));
    records.extend([described(6, "Six", "Audits code"), described(7, "Seven", "Audits books")]);
    let (_catalogue, api) = Catalogue::serving("", &records).await;
    let query = "{ searchAgentsGraph(collapseHosts: true, orderBy: agentId, orderDirection: ASC) { agents { agentId publisherCount } } }";
    let agents = api.field(query).await["agents"].take();
    assert_eq!(pluck(&agents, "agentId"), json!(["1", "4", "5", "6", "7"]));
    assert_eq!(pluck(&agents, "publisherCount"), json!([3, 1, 1, 1, 1]));
}
