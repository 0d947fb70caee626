//! The messages of graphql-transport-ws, and of the older graphql-ws.

use crate::support::*;

const CHANGES: &str = "subscription { agentChanges { agentKey } }";

#[tokio::test]
async fn the_server_pings_and_answers_pings() {
    let (_catalogue, api) = Catalogue::serving("[server]\nclient_timeout_ms = 3000", &[]).await;
    let mut socket = Socket::graphql(&api).await;
    assert_eq!(
        socket.ask(json!({"type": "ping", "payload": {"n": 1}})).await,
        json!({"type": "pong", "payload": {"n": 1}})
    );
    socket.hears_pings = true;
    assert_eq!(socket.next().await, json!({"type": "ping"}));
}

#[tokio::test]
async fn a_breach_of_the_protocol_closes_the_socket_with_its_code() {
    let (_catalogue, api) = Catalogue::serving("", &[]).await;
    for (frame, code) in [
        (json!({"type": "subscribe", "id": "1", "payload": {"query": CHANGES}}), 4409),
        (json!({"type": "connection_init"}), 4429),
        (json!({"type": "subscribe", "id": "2", "payload": {}}), 4400),
        (json!({"type": "nonsense"}), 4400),
    ] {
        let mut socket = Socket::graphql(&api).await;
        socket.subscribe("1", CHANGES).await;
        assert_eq!(socket.ask(&frame).await["closed"], code, "{frame}");
    }
    let mut uninitiated = Socket::open(&api, "/graphql").await.unwrap();
    uninitiated.subscribe("1", CHANGES).await;
    assert_eq!(uninitiated.next().await["closed"], 4401);
}

#[tokio::test]
async fn an_invalid_operation_ends_with_error_and_its_id_is_free_again() {
    let (_catalogue, api) = Catalogue::serving("", &[]).await;
    let mut socket = Socket::graphql(&api).await;
    for invalid in ["subscription { nonsense }", "{ nonsense }", "{"] {
        socket.subscribe("1", invalid).await;
        let frame = socket.next().await;
        assert_eq!((&frame["type"], items(&frame["payload"]).len()), (&json!("error"), 1), "{invalid}");
    }
    socket.subscribe("1", CHANGES).await;
    socket.send(json!({"type": "complete", "id": "1"})).await;
    socket.subscribe("1", "{ countAgents }").await;
    assert_eq!(socket.next().await, json!({"type": "next", "id": "1", "payload": {"data": {"countAgents": 0}}}));
    assert_eq!(socket.next().await, json!({"type": "complete", "id": "1"}));
}

#[tokio::test]
async fn the_older_protocol_keeps_its_own_messages() {
    let (_catalogue, api) = Catalogue::serving("", &[]).await;
    let mut socket = Socket::open_speaking(&api, "/graphql", None, "graphql-ws").await.unwrap();
    assert_eq!(socket.ask(json!({"type": "connection_init"})).await["type"], "connection_ack");
    let start = |query: &str| json!({"type": "start", "id": "1", "payload": {"query": query}});
    let refusal = socket.ask(start("{ nonsense }")).await;
    assert_eq!((&refusal["type"], items(&refusal["payload"]["errors"]).len()), (&json!("data"), 1));
    assert_eq!(socket.next().await["type"], "complete");
    socket.send(start(CHANGES)).await;
    assert_eq!(socket.ask(json!({"type": "stop", "id": "1"})).await, json!({"type": "complete", "id": "1"}));
}
