//! What callers share: the memory for subscriptions, the database's connections, and what is known of a query text.

use futures_util::future::join_all;
use sea_orm::{ConnectionTrait, TransactionTrait};

use crate::support::*;

#[tokio::test]
async fn a_subscription_that_finds_no_memory_is_refused_until_another_ends() {
    let (_catalogue, api) = Catalogue::serving("[server]\nmemory_budget_mib = 1", &[]).await;
    let skills = json!(Vec::from_iter((0..500).map(|index| format!("{index:0400}"))));
    let large = format!("subscription {{ agentChanges(where: {{a2aSkills_in: {skills}}}) {{ kind }} }}");
    let mut socket = Socket::graphql(&api).await;
    socket.subscribe("1", &large).await;
    socket.subscribe("2", &large).await;
    let refusal = socket.next().await;
    assert_eq!((&refusal["id"], &refusal["payload"][0]["extensions"]["code"]), (&json!("2"), &json!("UNAVAILABLE")));
    assert_eq!(api.field("{ countAgents }").await, 0);

    socket.send(json!({"type": "complete", "id": "1"})).await;
    eventually("there is room again", async || {
        socket.subscribe("3", &large).await;
        socket.subscribe("probe", "{ countAgents }").await;
        let mut frames = vec![socket.next().await];
        while frames.last().unwrap()["type"] != "complete" {
            frames.push(socket.next().await);
        }
        frames.iter().all(|frame| frame["id"] == "probe")
    })
    .await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn scans_of_feedback_hold_up_neither_status_nor_indexing() {
    let catalogue = Catalogue::on(Some(new_database().await), "");
    let api = catalogue.serve().await;
    let lock = catalogue.connect().await.begin().await.unwrap();
    lock.execute_unprepared("LOCK TABLE chain_records").await.unwrap();
    let scan = |alias| format!("a{alias}: feedbacks(limit: 1, orderBy: \"score\", offset: 99980) {{ id }}");
    let scans = format!("{{ {} }}", repeated(70, scan));
    let others = async {
        let waiting = "pg_locks WHERE NOT granted AND database = (SELECT oid FROM pg_database WHERE datname = current_database())";
        eventually("the scans are stuck", async || catalogue.has_rows(&format!("{waiting} OFFSET 1")).await).await;
        catalogue.import(&[record(1, &["x"])]).await;
        assert_eq!(api.ids(json!({})).await, json!(["1"]));
        assert_mentions(api.get("/metrics").await.text, "agentdex_database_up 1");
        lock.rollback().await.unwrap();
    };
    let (answers, ()) = tokio::join!(join_all((0..12).map(|_| api.graphql(&scans, json!({})))), others);
    assert!(answers.iter().any(|answer| answer["data"]["a69"] == json!([])));
}

#[tokio::test]
async fn a_text_that_was_valid_once_is_still_refused_with_wrong_variables() {
    let (_catalogue, api) = Catalogue::serving("", &[record(1, &["x"])]).await;
    let query = "query($where: AgentWhereInput, $order: AgentOrderBy, $id: String! = \"1\") {
        searchAgentsGraph(where: $where, orderBy: $order) { total } agent(chainId: 1, agentId: $id) { id } }";
    let wrong = [
        json!({"where": {"noSuchCondition": 1}, "order": "agentId"}),
        json!({"where": {"or": [{"a2aSkills_in": [7]}]}, "order": "agentId"}),
        json!({"where": {}, "order": "noSuchOrder"}),
        json!({"where": {}, "order": "agentId", "id": null}),
    ];
    let before = join_all(wrong.iter().map(|variables| api.graphql(query, variables.clone()))).await;
    for _ in 0..2 {
        let right = api.graphql(query, json!({"where": {"a2aSkills_in": ["x"]}, "order": "agentId"})).await;
        assert_eq!(right, json!({"data": {"searchAgentsGraph": {"total": 1}, "agent": {"id": "1:1"}}}));
    }
    for (variables, before) in wrong.into_iter().zip(before) {
        assert_eq!(before["errors"][0]["extensions"]["code"], "GRAPHQL_VALIDATION_FAILED", "{before}");
        assert_eq!(api.graphql(query, variables).await, before);
    }
}

#[tokio::test]
async fn a_list_that_is_selected_in_several_places_has_all_their_fields_in_order() {
    let (_catalogue, api) = Catalogue::serving("", &[record(1, &["x"])]).await;
    let query = "query($no: Boolean = false) { searchAgentsGraph { agents { id skills { id: skillId } } ...More @skip(if: $no) }
        ... { searchAgentsGraph { agents { chainId hidden: id @include(if: $no) } } } }
        fragment More on AgentSearchResult { agents { copyCount id skills { sources } __typename } }";
    let row = r#"{"id":"1:1","skills":[{"id":"x","sources":["REGISTRATION"]}],"copyCount":1,"__typename":"Agent","chainId":1}"#;
    let reply = api.post("/graphql", &json!({"query": query})).await;
    assert_eq!(reply.text, format!(r#"{{"data":{{"searchAgentsGraph":{{"agents":[{row}]}}}}}}"#));
}
