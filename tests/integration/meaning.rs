//! Search by meaning, against a mock service. `checks/` has the real model.

use axum::http::StatusCode;

use crate::support::embeddings::EmbeddingService;
use crate::support::*;
use crate::words::described;

const FORECASTS: &str = "Gives the forecast for any town";
const ACCOUNTS: &str = "An accountant for small firms and traders";

fn records() -> Vec<Value> {
    let mut carded = described(3, "Three", "Counts each ballot with great care");
    carded["agentCardJson"] =
        json!({"skills": [{"id": "bookFerry", "description": "Reserves a seat"}, {"id": "undescribed"}]});
    vec![
        described(1, "One", FORECASTS),
        described(2, "Two", ACCOUNTS),
        carded,
        described(4, "A copy of one", FORECASTS),
    ]
}

pub async fn embedded(api: &Api) -> Value {
    let status = async || {
        api.settled().await.field("{ status { embedding { embeddedTexts pendingTexts isComplete } } }").await["embedding"].take()
    };
    eventually("everything is embedded", async || status().await["isComplete"] == true).await;
    status().await
}

async fn search(api: &Api, text: &str, conditions: Value) -> Value {
    let query = "query($text: String, $where: AgentWhereInput) { searchAgentsGraph(text: $text, textMode: BEST_MATCH, where: $where) {
        total rankedBy notice agents { agentId } matches { matchReasons } } }";
    api.field_with(query, json!({"text": text, "where": conditions})).await
}

async fn ids(api: &Api, text: &str) -> Value {
    pluck(&search(api, text, Value::Null).await["agents"], "agentId")
}

#[tokio::test]
async fn an_agent_is_found_by_meaning_and_says_why() {
    let service = EmbeddingService::start().await;
    let (catalogue, api) = Catalogue::serving(&service.settings("topics"), &records()).await;
    assert_eq!(embedded(&api).await, json!({"embeddedTexts": 4, "pendingTexts": 0, "isComplete": true}));
    assert_mentions(api.get("/metrics").await.text, "agentdex_embedded_texts 4\n");
    assert_mentions(catalogue.run(&["status"]).await, "embedding (topics): 4 texts done, 0 waiting");

    assert_eq!(ids(&api, "do I need an umbrella?").await, json!(["4", "1"]));
    assert_eq!(ids(&api, "nothing that anybody offers").await, json!([]));
    assert_eq!(
        search(&api, "a voyage with care", Value::Null).await,
        json!({
            "total": 1, "rankedBy": "WORDS_AND_MEANING", "notice": null, "agents": [{"agentId": "3"}],
            "matches": [{"matchReasons": ["description: care", "close in meaning: the skill bookFerry"]}],
        })
    );
    let semantic =
        api.field(r#"{ semanticAgentSearch(input: {text: "levy"}) { matches { agent { agentId } } } }"#).await;
    assert_eq!(semantic["matches"], json!([{"agent": {"agentId": "2"}}]));
    assert_eq!(
        pluck(&catalogue.run_json(&["search", "--best-match", "levy"]).await["agents"], "agentId"),
        json!(["2"])
    );
    assert_eq!(
        api.field(r#"{ searchAgentsGraph(text: "levy") { total } }"#).await["total"],
        0,
        "ALL_WORDS goes by words"
    );
}

#[tokio::test]
async fn all_that_are_near_enough_match_whatever_the_filter() {
    let service = EmbeddingService::start().await;
    // The more it says of ballots, the further an agent is from the weather.
    let at_distance = |id: u64| {
        described(id, "n", &format!("{}{}", "rain ".repeat(20 + id as usize % 20), "vote ".repeat(id as usize / 4)))
    };
    let (_catalogue, api) =
        Catalogue::serving(&service.settings("topics"), &Vec::from_iter((0..280).map(at_distance))).await;
    embedded(&api).await;
    assert_eq!(search(&api, "umbrella", Value::Null).await["total"], 280);
    let farthest = json!({"agentId_in": ["260", "261", "262"]});
    assert_eq!(pluck(&search(&api, "umbrella", farthest).await["agents"], "agentId"), json!(["262", "261", "260"]));
}

#[tokio::test]
async fn each_text_is_embedded_once_for_each_model() {
    let service = EmbeddingService::start().await;
    let catalogue = Catalogue::new(&service.settings("topics")).await;
    catalogue.import(&records()).await;
    assert_eq!(catalogue.run_json(&["index"]).await["embedding"]["embeddedTexts"], 4);
    let all_texts = [ACCOUNTS, "Counts each ballot with great care", FORECASTS, "book Ferry: Reserves a seat"];
    assert_eq!(service.take_texts(), all_texts);

    catalogue.import(&[described(5, "Another copy", FORECASTS)]).await;
    for loses_index in [false, true] {
        if loses_index {
            std::fs::remove_dir_all(catalogue.path("data/index")).unwrap();
        }
        let api = catalogue.serve().await;
        assert_eq!(ids(&api, "umbrella").await, json!(["5", "4", "1"]));
        embedded(&api).await;
        assert_eq!(service.take_texts(), ["umbrella"]);
        api.stop().await;
    }

    catalogue.configure(&service.settings("mirrored"));
    let api = catalogue.serve().await;
    embedded(&api).await;
    assert_eq!(service.take_texts(), all_texts);
    assert_eq!(ids(&api, "umbrella").await, json!(["5", "4", "1"]));
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn replicas_share_their_vectors() {
    let (service, database) = (EmbeddingService::start().await, new_database().await);
    let replicas = [(); 2].map(|()| Catalogue::on(Some(database.clone()), &service.settings("topics")));
    let apis = [replicas[0].serve().await, replicas[1].serve().await];
    replicas[0].import(&records()).await;
    for api in &apis {
        embedded(api).await;
    }
    assert_eq!(service.take_texts().len(), 4);
    for api in &apis {
        assert_eq!(ids(api, "umbrella").await, json!(["4", "1"]));
    }
}

#[tokio::test]
async fn useful_agents_come_first_and_unwanted_texts_are_forgotten() {
    let service = EmbeddingService::start().await;
    let catalogue = Catalogue::new(&format!("{}batch_size = 1", service.settings("topics"))).await;
    let mut records: Vec<Value> = (1..=20).map(|id| described(id, "n", &format!("idle {id}"))).collect();
    let skills: Vec<Value> =
        (0..100).map(|index| json!({"id": format!("s{index}"), "description": "useful"})).collect();
    records.push(json!({"chainId": 1, "agentId": 21, "agentCardJson": {"description": "useful", "url": "https://a.example", "skills": skills}}));
    catalogue.import(&records).await;
    assert_eq!(catalogue.run_json(&["index"]).await["embedding"]["embeddedTexts"], 121);
    assert!(service.state().texts[..96].iter().all(|text| text.contains("useful")));

    catalogue.run(&["remove", "1:21"]).await;
    service.take_texts();
    catalogue.advance(5 * 7 * 86_400);
    assert_eq!(catalogue.run_json(&["index"]).await["embedding"]["embeddedTexts"], 20);
    assert_eq!(service.take_texts(), [""; 0]);
}

#[tokio::test]
async fn while_the_service_is_down_search_goes_by_words_and_says_so() {
    let service = EmbeddingService::start().await;
    service.state().is_down = true;
    let (catalogue, api) = Catalogue::serving(&service.settings("topics"), &records()).await;
    let by_words = search(&api, "forecast", Value::Null).await;
    assert_eq!((&by_words["total"], &by_words["rankedBy"]), (&json!(2), &json!("WORDS")));
    assert_eq!(
        by_words["notice"],
        "ranked by words alone, because the embedding service answered HTTP 502 Bad Gateway: no upstream"
    );
    assert!(!catalogue.try_run(&["index"]).await.unwrap().0);
    assert_mentions(catalogue.run(&["status"]).await, "4 waiting; last error: the embedding service answered HTTP 502");

    *service.state() =
        embeddings::State { refused_word: Some(("accountant", StatusCode::BAD_REQUEST)), ..Default::default() };
    embedded(&api).await;
    assert_eq!(ids(&api, "umbrella").await, json!(["4", "1"]), "one refused text holds up no other");
    assert_eq!(ids(&api, "umbrella traders").await, json!(["2", "4", "1"]), "an agent without a vector is not buried");
}
