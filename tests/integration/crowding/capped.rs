//! The real binary under a cap on its memory. Each of these loads once took more than that.

use futures_util::future::join_all;

use super::{folder_bytes, is_answered, record_of_long_skills};
use crate::support::node::{Habits, Node};
use crate::support::*;

const SMALL_BUDGET: &str = "[server]\nmemory_budget_mib = 96\n[index]\ncache_mib = 4";

pub async fn serve_under_cap(catalogue: &Catalogue) -> (Process, Api) {
    catalogue.spawn(catalogue.command_through(&["prlimit", "--data=536870912"], &["serve"])).await
}

async fn ask(api: &Api, query: &str) -> Reply {
    api.post("/graphql", &json!({"query": query})).await
}

#[tokio::test]
#[ignore = "needs `prlimit`"]
async fn many_wide_pages_at_once_are_answered_or_asked_to_come_back() {
    let catalogue = Catalogue::on(None, "[server]\nmemory_budget_mib = 12");
    catalogue.import(&Vec::from_iter((0..2000).map(|id| record(id, &["x"])))).await;
    let (_process, api) = serve_under_cap(&catalogue).await;
    let wide = format!("{{ agents(limit: 10000) {{ {} }} }}", repeated(140, |alias| format!("a{alias}: agentId")));
    let (replies, plain) = tokio::join!(join_all((0..16).map(|_| ask(&api, &wide))), api.field("{ countAgents }"));
    let answered = replies.iter().filter(|reply| is_answered(reply)).count();
    assert!((1..16).contains(&answered), "{answered} were answered");
    assert_eq!(plain, 2000);

    let alone = api.field(&wide).await;
    assert_eq!((items(&alone).len(), &alone[1999]["a139"]), (2000, &json!("0")));
}

#[tokio::test]
#[ignore = "needs `prlimit`"]
async fn pages_of_large_agents_hold_one_at_a_time_and_their_rows_are_packed() {
    let catalogue = Catalogue::on(None, SMALL_BUDGET);
    catalogue.import(&Vec::from_iter((0..20).map(record_of_long_skills))).await;
    let (_process, api) = serve_under_cap(&catalogue).await;
    let index_bytes = folder_bytes(&catalogue.path("data/index"));
    assert!(index_bytes < 20 * 250_000, "{index_bytes}");
    // `copyCount` makes each page wait, so that all are open at once.
    for (path, page) in [("/graphql", "agents { id copyCount }"), ("/subgraphs/2", "agents { id }")] {
        let query = format!("{{ {} }}", repeated(60, |alias| format!("a{alias}: {page}")));
        let reply = api.post(path, &json!({"query": query})).await;
        assert!(is_answered(&reply));
        assert_eq!(items(&reply.json()["data"]["a59"]).len(), 20);
    }
}

#[tokio::test]
#[ignore = "needs `prlimit`"]
async fn large_metadata_takes_memory_only_for_what_is_selected() {
    let node = Node::recorded(Habits::default()).await;
    node.chain().set_metadata(1, "large", &[b'x'; 100_000]);
    let catalogue = Catalogue::on(None, &node.settings());
    catalogue.run(&["index"]).await;
    catalogue
        .sql(
            "WITH RECURSIVE copies(number) AS (SELECT 1 UNION ALL SELECT number + 1 FROM copies WHERE number < 999)
             INSERT INTO chain_records
             SELECT agent_id, chain_id, kind, name || number, block_time, block, log_index, score, body
             FROM chain_records, copies WHERE kind = 'metadata' AND length(body) > 100000",
        )
        .await;
    catalogue.configure("[server]\nmax_response_bytes = 4000000");
    let (_process, api) = serve_under_cap(&catalogue).await;
    let large_entries = |entries: &Value| items(entries).iter().filter(|entry| entry["key"] == "large").count();
    assert_eq!(large_entries(&api.agent("31337:1", "metadata { key }").await["metadata"]), 1000);
    assert_eq!(large_entries(&api.field("{ agentMetadata(first: 10000) { entries { key } } }").await["entries"]), 1000);
    for with_values in [
        r#"{ agent(chainId: 31337, agentId: "1") { metadata { value } } }"#,
        "{ agentMetadata(first: 10000) { entries { valueText } } }",
    ] {
        assert_mentions(api.error(with_values).await, "limit of 4000000 bytes");
    }
}

#[tokio::test]
#[ignore = "needs `prlimit`"]
async fn a_socket_full_of_large_subscriptions_hears_of_a_large_agent_and_the_server_stops() {
    let catalogue = Catalogue::on(None, SMALL_BUDGET);
    let (mut process, api) = serve_under_cap(&catalogue).await;
    let skills = |list: usize| Vec::from_iter((0..1000).map(|index| format!("s{list}_{index}")));
    let lists = Vec::from_iter((0..24).map(|list| json!({"a2aSkills_in": skills(list)})));
    let query = "subscription($where: AgentWhereInput) { agentChanges(where: $where) { kind agentKey } }";
    let payload = json!({"query": query, "variables": {"where": {"or": lists}}}).to_string();
    let mut socket = Socket::graphql(&api).await;
    for id in 0..100 {
        socket.send(format!(r#"{{"type": "subscribe", "id": "{id}", "payload": {payload}}}"#)).await;
        assert_eq!(socket.ask(json!({"type": "ping"})).await["type"], "pong");
    }

    // Only the last skill of the last list matches.
    let mut offered = skills(99);
    offered[0] = "s23_999".to_owned();
    catalogue.import(&[record(7, &Vec::from_iter(offered.iter().map(String::as_str)))]).await;
    for _ in 0..100 {
        assert_eq!(
            socket.next().await["payload"]["data"]["agentChanges"],
            json!({"kind": "ENTERED", "agentKey": "1:7"})
        );
    }
    catalogue.import(&Vec::from_iter((0..10).map(record_of_long_skills))).await;
    assert_eq!(api.settled().await.get("/health").await.status, 200);
    let pid = rustix::process::Pid::from_child(&process.0);
    rustix::process::kill_process(pid, rustix::process::Signal::TERM).unwrap();
    eventually("the server exits", async || process.0.try_wait().unwrap().is_some_and(|exit| exit.success())).await;
}

/// The processor time that a process has used, in ticks.
fn work_done(process: &Process) -> u64 {
    let stat = std::fs::read_to_string(format!("/proc/{}/stat", process.0.id())).unwrap();
    stat.rsplit(')')
        .next()
        .unwrap()
        .split_whitespace()
        .skip(11)
        .take(2)
        .map(|ticks| ticks.parse::<u64>().unwrap())
        .sum()
}

#[tokio::test]
#[ignore = "needs `prlimit`"]
async fn match_reasons_are_worked_out_only_for_a_caller_who_selects_them_and_waits() {
    let catalogue = Catalogue::on(None, "[server]\nmax_concurrent_requests = 1");
    let words = |count| repeated(count, |index| format!("word{index}"));
    let described = |id| json!({"chainId": 1, "agentId": id, "rawJson": {"name": "n", "description": words(150)}});
    catalogue.import(&Vec::from_iter((0..400).map(described))).await;
    let (process, api) = serve_under_cap(&catalogue).await;
    let search = |fields: &str| {
        format!("{{ semanticAgentSearch(input: {{text: {:?}, topK: 1000}}) {{ matches {{ {fields} }} }} }}", words(450))
    };
    let work_of = async |fields: &str| {
        let before = work_done(&process);
        assert_eq!(items(&api.field(&search(fields)).await["matches"]).len(), 400);
        work_done(&process) - before
    };
    let (with_reasons, without) = (work_of("matchReasons").await, work_of("score").await);
    assert!(without < with_reasons / 4, "{without} against {with_reasons}");

    let (before, impatient, endless) = (
        work_done(&process),
        Api::new(api.address.clone(), None),
        repeated(200, |alias| format!("a{alias}: matchReasons")),
    );
    let endless = search(&endless);
    tokio::select! {
        reply = ask(&impatient, &endless) => panic!("{reply:?}"),
        () = eventually("the work is under way", async || work_done(&process) > before + with_reasons / 2) => {}
    }
    drop(impatient);
    eventually("the only place is free", async || ask(&api, "{ countAgents }").await.status == 200).await;
    // Had the other request gone on, its work would be counted too.
    let afterwards = work_of("matchReasons").await;
    assert!(afterwards < with_reasons * 3 / 2, "{afterwards} against {with_reasons}");
}
