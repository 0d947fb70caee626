use crate::support::*;

async fn change_cursor(api: &Api) -> Value {
    api.settled().await.field("{ searchAgentsGraph { changeCursor } }").await["changeCursor"].take()
}

async fn follow(api: &Api, after: &Value, fields: &str) -> Socket {
    let mut socket = Socket::graphql(api).await;
    socket
        .subscribe(
            "1",
            &format!(
                r#"subscription {{ agentChanges(where: {{a2aSkills_in: ["a"]}}, after: {after}) {{ {fields} }} }}"#
            ),
        )
        .await;
    socket
}

async fn next_change(socket: &mut Socket) -> Value {
    socket.next().await["payload"]["data"]["agentChanges"].take()
}

#[tokio::test]
async fn changes_are_relative_to_the_filter_and_resume_after_a_restart() {
    let (catalogue, api) = Catalogue::serving("", &[record(1, &["a"])]).await;
    let start = change_cursor(&api).await;
    for agent in [record(2, &["other"]), record(2, &["a"]), record(2, &["a", "b"]), record(2, &["b"])] {
        catalogue.import(&[agent]).await;
    }
    catalogue.run(&["block", "1:1"]).await;
    let fields = "cursor kind id: agentKey agent { a2aSkills }";
    let mut socket = follow(&api, &start, fields).await;
    let entered = next_change(&mut socket).await;
    assert_eq!(
        json!([entered["kind"], entered["id"], entered["agent"]]),
        json!(["ENTERED", "1:2", {"a2aSkills": ["a"]}])
    );
    drop(socket);
    api.stop().await;

    let api = catalogue.serve().await;
    let mut socket = follow(&api, &entered["cursor"], fields).await;
    for expected in [
        json!(["UPDATED", "1:2", {"a2aSkills": ["a", "b"]}]),
        json!(["LEFT", "1:2", {"a2aSkills": ["b"]}]),
        json!(["LEFT", "1:1", null]),
    ] {
        let change = next_change(&mut socket).await;
        assert_eq!(json!([change["kind"], change["id"], change["agent"]]), expected);
    }
    catalogue.import(&[record(3, &["a"])]).await;
    assert_eq!(next_change(&mut socket).await["id"], "1:3");
    assert_eq!(api.field(r#"{ countAgents(agentId: "3") }"#).await, 1, "a change is sent once it is searchable");
}

#[tokio::test]
async fn a_text_needs_all_its_words() {
    let (catalogue, api) = Catalogue::serving("", &[]).await;
    let start = change_cursor(&api).await;
    for (id, description) in [(1, "reads tides"), (2, "Tide tables"), (3, "lays a table"), (2, "weather tables")] {
        catalogue.import(&[json!({"chainId": 1, "agentId": id, "rawJson": {"description": description}})]).await;
    }
    let mut socket = Socket::graphql(&api).await;
    let query = format!(r#"subscription {{ agentChanges(text: "table tides", after: {start}) {{ kind agentKey }} }}"#);
    socket.subscribe("1", &query).await;
    for kind in ["ENTERED", "LEFT"] {
        assert_eq!(next_change(&mut socket).await, json!({"kind": kind, "agentKey": "1:2"}));
    }
}

#[tokio::test]
async fn a_cursor_lasts_a_day_and_an_older_or_foreign_one_is_refused() {
    let (catalogue, api) = Catalogue::serving("", &[record(1, &["a"])]).await;
    let start = change_cursor(&api).await;
    catalogue.import(&[record(2, &["a"]), record(3, &["a"])]).await;
    catalogue.advance(86_400);
    catalogue.run(&["index"]).await;
    assert_eq!(next_change(&mut follow(&api, &start, "id: agentKey").await).await["id"], "1:2");

    catalogue.advance(1);
    catalogue.run(&["index"]).await;
    let (_other, foreign) = Catalogue::serving("", &[record(1, &["a"]), record(2, &["a"]), record(3, &["a"])]).await;
    for (cursor, code) in [
        (start, "CURSOR_EXPIRED"),
        (change_cursor(&foreign).await, "CURSOR_EXPIRED"),
        (json!("nonsense"), "BAD_USER_INPUT"),
    ] {
        assert_eq!(
            follow(&api, &cursor, "id: agentKey").await.next().await["payload"]["errors"][0]["extensions"]["code"],
            code
        );
    }
}

#[tokio::test]
async fn a_slow_subscriber_holds_up_nothing_and_is_told_where_to_resume() {
    const AGENTS: u64 = 150;
    let (catalogue, api) = Catalogue::serving("[server]\nclient_timeout_ms = 600000", &[]).await;
    let mut slow = follow(&api, &change_cursor(&api).await, "cursor agent { rawJson }").await;
    // Far more than the sockets' buffers hold.
    let bulky =
        |id: u64| json!({"chainId": 1, "agentId": id, "rawJson": {"a2aSkills": ["a"], "padding": "x".repeat(300_000)}});
    catalogue.import(&Vec::from_iter((0..AGENTS).map(bulky))).await;
    assert_eq!(items(&api.ids(json!({})).await).len() as u64, AGENTS);

    let (mut heard, mut cursor) = (0, Value::Null);
    let error = loop {
        let mut payload = slow.next().await["payload"].take();
        if let Some(errors) = payload.get("errors") {
            break errors[0].clone();
        }
        (heard, cursor) = (heard + 1, payload["data"]["agentChanges"]["cursor"].take());
        assert!(heard < AGENTS, "it was never dropped");
        catalogue.advance(201);
    };
    assert_eq!(error["extensions"]["code"], "SLOW_SUBSCRIBER");
    assert_mentions(&error["message"], cursor.as_str().unwrap());
    assert_eq!(next_change(&mut follow(&api, &cursor, "id: agentKey").await).await["id"], format!("1:{heard}"));
}
