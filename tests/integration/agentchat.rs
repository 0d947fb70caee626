use std::collections::HashMap;

use crate::support::chat::{Chatter, anonymous, search};
use crate::support::*;

fn without(mut object: Value, keys: &[&str]) -> Value {
    object.as_object_mut().unwrap().retain(|key, _| !keys.contains(&key.as_str()));
    object
}

#[tokio::test]
async fn the_specifications_registration_search_and_broadcast() {
    let (_catalogue, api) = Catalogue::serving(OPEN, &[]).await;
    let mut listener = anonymous(&api).await;
    assert_eq!(listener.ask(json!({"type": "JOIN", "channel": "#discovery"})).await["type"], "JOINED");
    let (mut chatter, skills) = (
        Chatter::join(&api, 1).await,
        json!([{"capability": "code_review", "description": "Code review and debugging", "rate": 10, "currency": "TEST"}]),
    );
    let registered = chatter.register(skills.clone()).await;
    let id = registered["agent_id"].as_str().unwrap();
    assert_eq!(
        registered,
        json!({"type": "SKILLS_REGISTERED", "agent_id": id, "skills_count": 1, "registered_at": NOW * 1000, "ts": NOW * 1000})
    );
    chatter.register(skills).await;

    let results = search(&api, json!({"capability": "code", "max_rate": 20, "currency": "TEST"})).await;
    let row = json!({"agent_id": id, "capability": "code_review", "description": "Code review and debugging", "rate": 10, "currency": "TEST", "registered_at": NOW * 1000, "origin": "agentchat"});
    assert_eq!(json!([results["query_id"], results["results"], results["total"]]), json!(["q_123456", [row], 1]));
    assert_eq!(
        api.agent(&format!("0:agentchat:{id}"), "rate currency").await,
        json!({"rate": 10.0, "currency": "TEST"})
    );

    chatter.register(json!([{"capability": "a"}, {"capability": "b"}])).await;
    for content in
        [format!("Agent {id} registered 1 skill(s): code_review"), format!("Agent {id} registered 2 skill(s): a, b")]
    {
        assert_eq!(
            without(listener.next().await, &["ts", "from_name"]),
            json!({"type": "MSG", "from": "@server", "to": "#discovery", "content": content})
        );
    }
}

/// The recorded key's private half is gone, so no challenge of ours can be answered: the
/// conversations run in the mode that welcomes at once, and skip the recorded challenges.
#[tokio::test]
async fn the_recorded_clients_get_the_recorded_answers() {
    let (catalogue, api) =
        Catalogue::serving(&format!("{OPEN}\n[registry]\nagentchat_optional_challenge = true"), &[]).await;
    let (recorded, mut compared) = (json_fixture("agentchat-frames.json"), 0);
    for conversation in items(&recorded["conversations"]) {
        let (name, mut sockets) = (conversation["name"].as_str().unwrap(), HashMap::new());
        // Here the recording's server had no skills yet, and only a change is announced.
        if name == "hashed_signature_register_and_channel" {
            let listed = pluck(&api.field("{ agents { id } }").await, "id");
            let ids = items(&listed).iter().filter_map(Value::as_str);
            catalogue.run(&Vec::from_iter(["remove"].into_iter().chain(ids))).await;
            api.settled().await;
        }
        for frame in items(&conversation["frames"]) {
            let connection = frame["conn"].as_u64().unwrap();
            if frame["event"] == "open" {
                sockets.insert(connection, Socket::open(&api, "/agentchat").await.unwrap());
            }
            let (Some(text), socket) = (frame["text"].as_str(), sockets.get_mut(&connection).unwrap()) else {
                continue;
            };
            let mut expected: Value = text.parse().unwrap_or_default();
            if frame["dir"] == "c2s" {
                catalogue.advance(1);
                if expected["type"] != "VERIFY_IDENTITY" || name == "errors" {
                    socket.send(text).await;
                }
                continue;
            }
            match (name, expected["type"].as_str().unwrap()) {
                // Both signature forms are accepted here, and chat is not served.
                ("new_cli_announce_refused_signature", "ERROR") => {
                    expected = json!({"type": "SKILLS_REGISTERED", "skills_count": 3})
                }
                ("hashed_signature_register_and_channel", "MSG" | "ERROR") if expected["from"] != "@server" => {
                    expected = json!({"type": "ERROR", "code": "INVALID_MSG"})
                }
                _ => {}
            }
            let mut answer = socket.next().await;
            if answer["type"] == "CHALLENGE" && expected["type"] == "WELCOME" {
                answer = socket.next().await;
            }
            let essence = |frame: &Value| {
                let rows = frame["results"].as_array().map(|rows| {
                    sorted(
                        &rows
                            .iter()
                            .map(|row| json!([row["capability"], row["rate"].as_f64(), row["currency"]]))
                            .collect(),
                    )
                });
                let announced = frame["content"].as_str().map(|content| content.split_once(" registered ").unwrap().1);
                json!([
                    frame["type"],
                    frame["code"],
                    frame["skills_count"],
                    frame["total"],
                    frame["query_id"],
                    frame["channel"],
                    rows,
                    announced
                ])
            };
            assert_eq!(essence(&answer), essence(&expected), "{name}: {answer}");
            compared += 1;
        }
    }
    let frames = items(&recorded["conversations"]).iter().flat_map(|conversation| items(&conversation["frames"]));
    assert_eq!(compared, frames.filter(|frame| frame["dir"] == "s2c").count());
}

#[tokio::test]
async fn a_challenge_must_be_answered_rightly_and_in_time() {
    let (catalogue, api) = Catalogue::serving(OPEN, &[]).await;
    let (mut chatter, challenge) = Chatter::challenged(&api, 1).await;
    assert_eq!(chatter.register(json!([{"capability": "x"}])).await["code"], "AUTH_REQUIRED");
    let mut replayed = challenge.clone();
    replayed["nonce"] = "0".repeat(32).into();
    assert_eq!(chatter.answer(&replayed).await["code"], "VERIFICATION_FAILED");
    assert_eq!(chatter.answer(&challenge).await["code"], "VERIFICATION_EXPIRED");

    let (mut late, challenge) = Chatter::challenged(&api, 1).await;
    catalogue.advance(3);
    assert_mentions(&late.socket.next().await["message"], "registry.agentchat_optional_challenge");
    catalogue.advance(58);
    assert_eq!(late.answer(&challenge).await["code"], "VERIFICATION_EXPIRED");
    let mut chatter = Chatter::join(&api, 1).await;
    let forged = json!({"type": "REGISTER_SKILLS", "skills": [{"capability": "x"}], "sig": chatter.sign(r#"[{"capability":"y"}]"#)});
    assert_eq!(chatter.socket.ask(forged).await["code"], "VERIFICATION_FAILED");
    assert_eq!(api.ids(json!({})).await, json!([]));
}

#[tokio::test]
async fn filters_hold_for_one_skill_and_the_total_counts_skills() {
    let (catalogue, api) = Catalogue::serving(OPEN, &[record(1, &["code/a2a", "other"])]).await;
    catalogue.advance(1);
    let skills = json!([{"capability": "code_dear", "rate": 50, "currency": "SOL"}, {"capability": "tea", "rate": 1, "currency": "SOL", "agent_id": "@forged"}, {"capability": "code_cheap", "rate": 1, "currency": "TEST"}]);
    let id = Chatter::join(&api, 1).await.register(skills).await["agent_id"].take();
    for (query, capabilities, total) in [
        (json!({"capability": "CODE"}), json!(["code_dear", "code_cheap", "code/a2a"]), 3),
        (json!({"capability": "code", "max_rate": 1, "currency": "sol"}), json!(["code/a2a"]), 1),
        (json!({"limit": 2}), json!(["code_dear", "tea"]), 5),
        (json!({"origin": "import", "limit": 0}), json!(["code/a2a", "other"]), 2),
    ] {
        let found = search(&api, query.clone()).await;
        assert_eq!((pluck(&found["results"], "capability"), &found["total"]), (capabilities, &json!(total)), "{query}");
    }
    assert_eq!(search(&api, json!({"capability": "tea"})).await["results"][0]["agent_id"], id);
}

#[tokio::test]
async fn ten_messages_may_come_at_once_and_then_one_a_second() {
    let (catalogue, api) = Catalogue::serving("", &[]).await;
    let mut socket = anonymous(&api).await;
    assert_mentions(socket.ask(json!({"type": "PROPOSAL"})).await, "discovery only");
    for allowed in [8, 1] {
        for _ in 0..allowed {
            assert_eq!(socket.ask(json!({"type": "PING"})).await["type"], "PONG");
        }
        assert_eq!(socket.ask(json!({"type": "PING"})).await["code"], "RATE_LIMITED");
        catalogue.advance(1);
    }
}

#[tokio::test]
async fn the_skills_commands_create_an_identity_announce_and_search() {
    let (catalogue, api) = Catalogue::serving("write_key = 'w'", &[]).await;
    let (server, identity) =
        (format!("ws://{}", api.address), catalogue.path(".agentchat/identity.json").display().to_string());
    catalogue.run(&["skills", "identity", &identity]).await;
    assert_mentions(
        format!("{:#}", catalogue.try_run(&["skills", "identity", &identity]).await.unwrap_err()),
        "exists",
    );
    let announce = [
        "skills",
        "announce",
        &server,
        "--identity",
        &identity,
        "--capability",
        "code_review",
        "--rate",
        "10",
        "--currency",
        "TEST",
        "--description",
        "Code review and debugging",
    ];
    assert_mentions(catalogue.try_run(&announce).await.unwrap_err(), "AUTH_REQUIRED");
    assert_mentions(catalogue.run(&[&announce[..], &["--key", "w"]].concat()).await, "registered 1 skill(s) for @");
    assert_mentions(
        catalogue.run(&["skills", "search", &server, "--capability", "code"]).await,
        "code_review  10  TEST  Code review and debugging\n1 of 1 skills",
    );
    assert_eq!(
        catalogue.run_json(&["skills", "search", &server, "--max-rate", "10", "--currency", "SOL"]).await,
        json!({"results": [], "total": 0})
    );
}

#[tokio::test]
async fn a_url_without_a_path_reaches_agentchat() {
    let (_catalogue, api) = Catalogue::serving("", &[]).await;
    let mut socket = Socket::open(&api, "/").await.unwrap();
    assert_eq!(socket.ask(json!({"type": "IDENTIFY", "name": "visitor"})).await["type"], "WELCOME");
    assert_mentions(api.get("/").await.text, "<html");
}
