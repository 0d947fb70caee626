//! Several servers on one PostgreSQL database.

use std::time::Duration;

use futures_util::future::join_all;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

use crate::chain::assert_recorded_state;
use crate::support::host::Host;
use crate::support::node::{Habits, Node};
use crate::support::*;

async fn pair(settings: &str) -> [Catalogue; 2] {
    let url = new_database().await;
    [(); 2].map(|()| Catalogue::on(Some(url.clone()), settings))
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn replicas_that_start_together_end_with_identical_answers_and_fetch_each_card_once() {
    let host = Host::start().await;
    let replicas = pair("write_key = 'w'\nno_fetch = false\nallow_network = '127.0.0.1'").await;
    let mut apis = join_all(replicas.iter().map(Catalogue::serve)).await;
    apis.iter_mut().for_each(|api| api.key = Some("w"));
    // Some transactions dawdle between taking their log position and committing, and others overtake them if they can.
    replicas[0]
        .sql("CREATE FUNCTION dawdle() RETURNS trigger AS $$ BEGIN PERFORM pg_sleep(0.03); RETURN NULL; END $$ LANGUAGE plpgsql;
              CREATE CONSTRAINT TRIGGER dawdle AFTER INSERT ON changes DEFERRABLE INITIALLY DEFERRED FOR EACH ROW
              WHEN (NEW.agent_id LIKE 'rest:slow%') EXECUTE FUNCTION dawdle()")
        .await;

    let writers = join_all(["slow-a", "quick-a", "quick-b", "slow-b"].iter().zip(apis.iter().cycle()).map(
        async |(writer, api)| {
            for count in 0..15 {
                let mut agent = rest_agent(&format!("{writer}{count}"), "x");
                agent["endpoint"] = json!({"type": "http", "url": host.url("/probe")});
                assert_eq!(api.post("/api/v1/agents", &agent).await.status, 201);
            }
        },
    ));
    let importers = join_all(replicas.iter().zip([0, 100]).map(async |(replica, start)| {
        for ids in Vec::from_iter(start..start + 100).chunks(20) {
            replica
                .import(&Vec::from_iter(
                    ids.iter()
                        .map(|id| record_with_endpoint(*id, &host.put(&format!("/{id}.json"), card(&["fetched"])))),
                ))
                .await;
        }
    }));
    tokio::join!(writers, importers);
    eventually("every fetch is done", async || {
        apis[0].field("{ status { pendingFetches } }").await["pendingFetches"] == 0
    })
    .await;

    let everything = apis[0].everything().await;
    assert!(everything["total"] == 260 && apis[1].everything().await == everything);
    assert_eq!(items(&apis[1].ids(json!({"a2aSkills_in": ["fetched"]})).await).len(), 200);
    assert_eq!(Vec::from_iter((0..200).map(|id| host.hits(&format!("/{id}.json")))), [1; 200]);
    let cursor = apis[0].field("{ searchAgentsGraph(first: 7) { endCursor } }").await["endCursor"].take();
    assert_eq!(
        apis[1].field(&format!("{{ searchAgentsGraph(after: {cursor}) {{ agents {{ id }} }} }}")).await["agents"][0]["id"],
        everything["agents"][7]["id"]
    );
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_writer_cannot_idle_on_the_lock_for_more_than_a_minute() {
    let catalogue = Catalogue::on(Some(new_database().await), "");
    catalogue.import(&[record(1, &["a"])]).await;
    let rule = "current_setting('idle_in_transaction_session_timeout') = '1min'";
    catalogue.sql(&format!("ALTER TABLE changes ADD CHECK ({rule}) NOT VALID")).await;
    assert_eq!(catalogue.import(&[record(2, &["a"])]).await["added"], 1);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn killing_the_replica_that_follows_a_chain_moves_the_work_to_the_other() {
    let (first_node, second_node) = (Node::recorded(Habits::default()).await, Node::recorded(Habits::default()).await);
    first_node.chain().truncate(20);
    let [first, second] = pair(&first_node.settings()).await;
    second.configure(&second_node.settings());
    let (follower, first_api) = first.spawn_server(&[]).await;
    let block =
        async |api: &Api| api.field("{ status { chains { indexedBlock } } }").await["chains"][0]["indexedBlock"].take();
    eventually("the first replica syncs", async || block(&first_api).await == 19).await;
    let (_standby, second_api) = second.spawn_server(&[]).await;
    assert_eq!(second_api.everything().await, first_api.everything().await);
    assert_eq!(second_node.chain().requests, 0, "one process at a time follows a chain");

    drop(follower);
    eventually("the second replica takes over", async || block(&second_api).await == 29).await;
    assert_recorded_state(&second_api, "after failover").await;
}

#[tokio::test]
async fn a_dead_workers_fetch_is_taken_over_when_its_lease_ends() {
    let host = Host::start().await;
    let url = host.handle("/card.json", |_| std::future::pending::<()>());
    let (catalogue, api) = Catalogue::serving("", &[record_with_endpoint(1, &url)]).await;
    tokio::select! {
        round = catalogue.crawl() => panic!("{round}"),
        () = eventually("the first worker asks", async || host.requests().len() == 1) => {}
    }
    host.put("/card.json", card(&["a"]));
    catalogue.import(&[record_with_endpoint(2, &host.put("/free.json", card(&["b"])))]).await;
    let lease_ends = async {
        eventually("the second worker does the rest", async || {
            api.ids(json!({"a2aSkills_in": ["b"]})).await == json!(["2"])
        })
        .await;
        assert_eq!(host.hits("/card.json"), 1);
        catalogue.advance(15);
    };
    let (round, ()) = tokio::join!(catalogue.crawl(), lease_ends);
    assert_eq!(round["fetched"], 2);
    assert_eq!(api.ids(json!({"a2aSkills_in": ["a"]})).await, json!(["1"]));
}

#[tokio::test]
async fn an_index_that_fell_behind_the_pruned_log_is_rebuilt() {
    let (catalogue, api) = Catalogue::serving("", &[record(1, &["a"]), record(2, &["a"])]).await;
    api.stop().await;
    catalogue.run(&["remove", "1:1"]).await;
    catalogue.import(&[record(3, &["a"]), record(4, &["a"])]).await;
    catalogue.advance(100_000);
    catalogue.run(&["index"]).await;
    assert_eq!(catalogue.serve().await.ids(json!({})).await, json!(["2", "3", "4"]));
}

#[derive(Clone, Copy, PartialEq)]
enum Line {
    Open,
    /// Every connection is closed at once.
    Cut,
    /// New connections get no answer.
    Silent,
}

/// A relay to the database, which behaves as the switch says. Gives its URL.
async fn relay(database_url: &str, switch: watch::Receiver<Line>) -> (String, AbortOnDropHandle<()>) {
    let (mut url, listener) = (url::Url::parse(database_url).unwrap(), TcpListener::bind("127.0.0.1:0").await.unwrap());
    let database = url.socket_addrs(|| Some(5432)).unwrap();
    url.set_port(Some(listener.local_addr().unwrap().port())).unwrap();
    let task = tokio::spawn(async move {
        while let Ok((mut client, _)) = listener.accept().await {
            let (mut switch, mut server) = (switch.clone(), TcpStream::connect(&database[..]).await.unwrap());
            tokio::spawn(async move {
                let _ = switch.wait_for(|line| *line != Line::Silent).await;
                tokio::select! { biased; _ = switch.wait_for(|line| *line != Line::Open) => {}, _ = tokio::io::copy_bidirectional(&mut client, &mut server) => {} }
            });
        }
    });
    (url.into(), AbortOnDropHandle::new(task))
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn with_the_database_down_searches_answer_writes_fail_clearly_and_all_recovers() {
    let (switch, position) = watch::channel(Line::Open);
    let (url, _relay) = relay(&new_database().await, position).await;
    let catalogue = Catalogue::on(Some(url), OPEN);
    let host = Host::start().await;
    catalogue.import(&[record_with_endpoint(1, &host.put("/card.json", card(&["a"])))]).await;
    catalogue.crawl().await;
    let api = catalogue.serve().await;
    let lease = rpc("register", json!({"agent_card": {"name": "brief", "capabilities": []}, "ttl_seconds": 5}));
    api.post("/rpc", &lease).await;

    switch.send(Line::Cut).unwrap();
    let refused = api.post("/api/v1/agents", &rest_agent("r", "x")).await;
    assert_eq!((refused.status, refused.text.as_str()), (503, "the database is unavailable; try again shortly\n"));
    assert_eq!(
        api.field(r#"{ searchAgentsGraph(where: {a2aSkills_in: ["a"]}) { agents { id rawJson agentCardReadAt } } }"#)
            .await["agents"][0]["id"],
        "1:1"
    );
    assert_eq!(
        (api.get("/api/v1/agents").await.json()["total"].take(), api.get("/ready").await.status),
        (json!(2), 200)
    );
    assert_mentions(api.get("/metrics").await.text, "agentdex_database_up 0");

    // One search waits for the database, and the others are all answered meanwhile.
    switch.send(Line::Silent).unwrap();
    let search = || Box::pin(api.field("{ agents { agentCardReadAt } }"));
    let (_, waiting) = futures_util::future::select(search(), search()).await.factor_first();
    tokio::select! {
        _ = futures_util::future::join_all((0..5).map(|_| search())) => {}
        _ = waiting => panic!("the other searches waited for the database too"),
    }

    catalogue.clock.advance(Duration::from_secs(5));
    switch.send(Line::Open).unwrap();
    eventually("writes work again", async || api.post("/api/v1/agents", &rest_agent("r", "x")).await.status == 201)
        .await;
    eventually("the background tasks run again", async || api.ids(json!({})).await == json!(["rest:r", "1"])).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn copy_moves_agents_chain_state_fetch_state_and_blocks_to_postgresql() {
    let (host, node, source) =
        (Host::start().await, Node::recorded(Habits::default()).await, Catalogue::on(None, OPEN));
    source.import(&[record_with_endpoint(1, &host.put("/card.json", card(&["fetched"])))]).await;
    source.crawl().await;
    source.run(&["block", "1:2"]).await;
    source.configure(&format!("{OPEN}\n{}", node.settings()));
    source.run(&["index"]).await;
    let api = source.serve().await;
    api.post("/api/v1/agents", &rest_agent("r", "x")).await;
    let query = "{ status { pendingFetches chains { indexedBlock } } feedbacks { id } searchAgentsGraph { changeCursor agents { id lastSeenAt metadata { value } indexing { card { nextAttemptAt } } } } }";
    let expected = (api.everything().await, api.graphql(query, json!({})).await);
    api.stop().await;

    let url = new_database().await;
    assert_eq!(source.run(&["copy", "--database-url", &url]).await, "9 agents copied\n");
    assert_mentions(source.try_run(&["copy", "--database-url", &url]).await.unwrap_err(), "already holds a catalogue");
    let destination = Catalogue::on(Some(url), &node.settings());
    let api = destination.serve().await;
    assert_eq!((api.everything().await, api.graphql(query, json!({})).await), expected);
    destination.import(&[record(2, &[])]).await;
    assert_eq!(api.ids(json!({"chainId": 1})).await, json!(["1"]));
    node.chain().truncate(5);
    node.chain().mine(30);
    eventually("a reorg of blocks synced before the copy", async || {
        api.ids(json!({"chainId": 31337})).await == json!([])
    })
    .await;
}
