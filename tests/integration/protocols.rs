//! What the four registry protocols share: one catalogue, and a manual whose examples run.

use crate::support::chat::{self, Chatter};
use crate::support::*;

/// The origins of the agents with the skill `shared`, as each protocol and GraphQL report them.
async fn origins_everywhere(api: &Api) -> [Value; 5] {
    let wanted = json!({"capabilities": ["SHARED"]});
    let graphql = api.field(r#"{ searchAgentsGraph(where: {skills_in: ["shared"]}) { agents { origin } } }"#).await;
    [
        api.get("/api/v1/agents?capability_name=shared").await.json()["agents"].take(),
        api.post("/rpc", &rpc("discover", wanted.clone())).await.json()["result"]["agents"].take(),
        api.post("/discovery", &message("registry", "query", wanted)).await.json()["payload"]["agents"].take(),
        chat::search(api, json!({"capability": "shared"})).await["results"].take(),
        graphql["agents"].to_string().to_lowercase().parse().unwrap(),
    ]
    .map(|agents| sorted(&pluck(&agents, "origin")))
}

#[tokio::test]
async fn an_agent_registered_through_any_protocol_is_found_through_all_until_it_expires() {
    let (catalogue, api) = Catalogue::serving(OPEN, &[record(1, &["shared"])]).await;
    api.post("/api/v1/agents", &rest_agent("same-id", "shared")).await;
    api.post(
        "/rpc",
        &rpc("register", json!({"agent_card": {"name": "same-id", "capabilities": ["shared"]}, "ttl_seconds": 1})),
    )
    .await;
    api.post(
        "/discovery",
        &message("registry", "register", json!({"agentId": "same-id", "capabilities": ["shared"], "ttl": 100})),
    )
    .await;
    Chatter::join(&api, 1).await.register(json!([{"capability": "shared"}])).await;
    let everywhere = |origins: Value| [(); 5].map(|()| origins.clone());
    let all = everywhere(json!(["agentchat", "announce", "import", "rest", "rtfs"]));
    assert_eq!(origins_everywhere(&api).await, all);
    assert_eq!(api.ids(json!({"a2aSkills_in": ["shared"]})).await, json!(["1"]));
    let listed = api.get("/api/v1/agents").await.json();
    assert_eq!(items(&pluck(&listed["agents"], "id"))[1..], ["0:announce:same-id", "same-id", "0:rtfs:same-id", "1:1"]);

    api.stop().await;
    let api = catalogue.serve().await;
    assert_eq!(origins_everywhere(&api).await, all);
    catalogue.advance(1);
    eventually("the short lease ends", async || {
        origins_everywhere(&api).await == everywhere(json!(["agentchat", "announce", "import", "rest"]))
    })
    .await;

    api.stop().await;
    catalogue.advance(99);
    assert_eq!(origins_everywhere(&catalogue.serve().await).await, everywhere(json!(["agentchat", "import", "rest"])));
}

/// Whether `found` has everything that the manual shows. A `…` stands for any text.
fn shows(found: &Value, shown: &Value) -> bool {
    match (found, shown) {
        (Value::Object(found), Value::Object(shown)) => {
            shown.iter().all(|(key, shown)| found.get(key).is_some_and(|found| shows(found, shown)))
        }
        (Value::Array(found), Value::Array(shown)) => {
            found.len() == shown.len() && found.iter().zip(shown).all(|(found, shown)| shows(found, shown))
        }
        _ => found == shown || shown == "…",
    }
}

/// A block marked `http` is a request line and a body; one marked `websocket` is a frame. The `json`
/// block after either is part of its answer.
#[tokio::test]
async fn the_examples_in_each_protocols_page_work() {
    for page in ["rest", "rtfs", "announce", "agentchat"] {
        let (_catalogue, api) = Catalogue::serving(OPEN, &[record(17, &["code_review"])]).await;
        let text = std::fs::read_to_string(format!("{}/docs/protocols/{page}.md", env!("CARGO_MANIFEST_DIR"))).unwrap();
        let (mut socket, mut answer, mut checked) = (Socket::open(&api, "/agentchat").await.unwrap(), Value::Null, 0);
        for (language, block) in text.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap()) {
            match language {
                "http" => {
                    let (request_line, body) = block.split_once('\n').unwrap();
                    let (method, path) = request_line.split_once(' ').unwrap();
                    let reply = Reply::to(api.request(method, path).body(body.to_owned())).await;
                    assert!(reply.status < 300, "{page}: {reply:?}");
                    answer = reply.text.parse().unwrap_or_default();
                }
                "websocket" => answer = socket.ask(block).await,
                "json" => {
                    assert!(shows(&answer, &block.parse().unwrap()), "{page} shows {block} but the answer is {answer}");
                    checked += 1;
                }
                _ => {}
            }
        }
        assert!(checked >= 2, "{page} has too few examples");
    }
}

#[tokio::test]
async fn a_row_that_was_served_before_follows_its_agent() {
    let (catalogue, api) = Catalogue::serving(OPEN, &[]).await;
    for skill in ["earlier", "later"] {
        catalogue.import(&[record(1, &[skill])]).await;
        let api = api.settled().await;
        assert_mentions(api.get("/api/v1/agents").await.text, skill);
        assert_mentions(api.post("/rpc", &rpc("discover", json!({}))).await.text, skill);
        assert_mentions(api.post("/discovery", &message("discovery", "query", json!({}))).await.text, skill);
    }

    // A renewal leaves the index alone, but shows in the row.
    let mut last_seen = Vec::new();
    for _ in 0..2 {
        api.post("/discovery", &message("discovery", "announce", json!({"agentId": "a", "capabilities": ["x"]}))).await;
        last_seen.push(api.get("/api/v1/agents?capability_name=x").await.json()["agents"][0]["last_seen"].take());
        catalogue.advance(10);
    }
    assert!(last_seen[0].as_str().unwrap() < last_seen[1].as_str().unwrap(), "{last_seen:?}");
}
