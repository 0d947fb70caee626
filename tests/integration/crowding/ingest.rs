//! The real binary takes in large and widely shared documents under a cap on its memory.
//!
//! A debug build gets a fiftieth of each load. With `TEST_RELEASE_BINARY` it is whole, and `--nocapture`
//! shows the peak memory and how long another agent took to become searchable.

use std::time::{Duration, Instant};

use axum::http::header;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use futures_util::future::join_all;

use super::folder_bytes;
use crate::support::host::Host;
use crate::support::node::{Habits, Node};
use crate::support::*;

const CAP: [&str; 2] = ["prlimit", "--data=1073741824"];
const FETCHING: &str = "no_fetch = false\nallow_network = '127.0.0.0/8'\n";

fn scaled(full: usize) -> usize {
    if release_binary().is_some() { full } else { full / 50 }
}

/// Described skills of about this many bytes in all. The first is `large`.
fn large_skills(bytes: usize, seed: usize) -> Vec<Value> {
    let mut rng = fastrand::Rng::with_seed(seed as u64);
    let skill = |index| {
        let id = if index == 0 { "large".to_owned() } else { format!("s{index}") };
        json!({"id": id, "name": id, "description": String::from_iter((0..300).map(|_| format!("w{} ", rng.u16(1000..9999))))})
    };
    (0..bytes / 1850).map(skill).collect()
}

fn large_card(bytes: usize, seed: usize) -> Value {
    json!({"name": "card", "skills": large_skills(bytes, seed)})
}

struct Run {
    catalogue: Catalogue,
    process: Process,
    api: Api,
}

impl Run {
    async fn start(settings: &str) -> Self {
        let catalogue = Catalogue::on(None, &format!("{OPEN}\n{FETCHING}{settings}"));
        let (process, api) = catalogue.spawn(catalogue.command_through(&CAP, &["serve"])).await;
        Self { catalogue, process, api }
    }

    async fn command(&self, words: &[&str]) -> Finished {
        finish(self.catalogue.command_through(&CAP, words)).await
    }

    async fn import(&self, records: &[Value]) {
        let finished = self.command(&["import", &self.catalogue.write_records("load.jsonl", records)]).await;
        assert_eq!(finished.code, 0, "{finished:?}");
    }

    async fn count(&self, conditions: &str) -> Value {
        self.api.field(&format!("{{ searchAgentsGraph(where: {{{conditions}}}) {{ total }} }}")).await["total"].take()
    }

    /// It waits for as long as the count keeps growing.
    async fn reaches(&self, conditions: &str, agents: usize) {
        while let count = self.count(conditions).await
            && count != agents
        {
            eventually("more agents", async || self.count(conditions).await != count).await;
        }
    }

    /// Registers other agents, one after another, for as long as the load lasts.
    async fn beside(&self, name: &str, load: impl Future<Output = ()>) {
        let (started, mut longest_wait) = (Instant::now(), Duration::ZERO);
        let others = async {
            for number in 0.. {
                let (id, asked) = (format!("other{number}"), Instant::now());
                let mut other = rest_agent(&id, &id);
                other["endpoint"]["host"] = "192.0.2.1".into();
                assert_eq!(self.api.post("/api/v1/agents", &other).await.status, 201);
                eventually("the other agent", async || self.count(&format!("skills_in: [{id:?}]")).await == 1).await;
                longest_wait = longest_wait.max(asked.elapsed());
                self.api.send("DELETE", &format!("/api/v1/agents/{id}"), &Value::Null).await;
            }
        };
        tokio::select! { () = load => {}, () = others => {} }
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.process.0.id())).unwrap();
        let peak = status.lines().find(|line| line.starts_with("VmHWM")).expect("the server has died");
        println!("{name}: took {:.1?}, another agent waited {longest_wait:.1?} at most, {peak}", started.elapsed());
    }
}

#[tokio::test]
#[ignore = "needs `prlimit`"]
async fn thousands_of_tokens_name_one_fetched_card_which_the_index_holds_once() {
    let (host, node, tokens) = (Host::start().await, Node::recorded(Habits::default()).await, scaled(2500));
    let url = host.put("/card.json", large_card(1_000_000, 0));
    let uri = |id| format!("data:application/json,{}", record_with_endpoint(id, &url)["rawJson"]);
    node.chain().truncate(1);
    node.chain().register(1_u64, uri(1));
    let run = Run::start(&node.settings()).await;
    run.reaches(r#"a2aSkills_in: ["large"]"#, 1).await;
    {
        let mut chain = node.chain();
        (2..=tokens as u64).for_each(|id| chain.register(id, uri(id)));
    }
    run.beside("one card", run.reaches(r#"a2aSkills_in: ["large"]"#, tokens)).await;
    let index_bytes =
        folder_bytes(&run.catalogue.path("data/index")) + folder_bytes(&run.catalogue.path("data/index/blobs"));
    println!("one card: the index has {index_bytes} bytes");
    assert!(index_bytes < 5_000_000 + 60_000 * tokens as u64, "{index_bytes}");
    let last = run.api.agent(&format!("31337:{tokens}"), "agentCardJson").await;
    assert_eq!(last["agentCardJson"], large_card(1_000_000, 0).to_string());
}

#[tokio::test]
#[ignore = "needs `prlimit`"]
async fn a_source_of_agents_with_one_large_card_is_walked_again_and_merged_into() {
    let (host, agents, run) = (Host::start().await, scaled(3000), Run::start("").await);
    let url = host.put("/card.json", large_card(200_000, 0));
    let source = run
        .catalogue
        .write_records("source.jsonl", &Vec::from_iter((0..agents as u64).map(|id| record_with_endpoint(id, &url))));
    let load = async {
        for _ in 0..2 {
            let finished = run.command(&["index", "--all", "--source", &format!("file={source}")]).await;
            assert_eq!(finished.code, 0, "{finished:?}");
        }
        run.import(&Vec::from_iter((0..agents).map(|id| json!({"chainId": 1, "agentId": id, "tags": ["merged"]}))))
            .await;
        run.reaches(r#"a2aSkills_in: ["large"], skillTags_in: ["merged"]"#, agents).await;
    };
    run.beside("source and merge", load).await;
}

#[tokio::test]
#[ignore = "needs `prlimit`"]
async fn many_hosts_answer_with_large_cards_and_tool_lists_at_once() {
    let (hosts, run) = (join_all((0..50).map(|_| Host::start())).await, Run::start("").await);
    let (cards, lists) = (scaled(800), scaled(2000));
    let card = large_card(1_000_000, 0).to_string();
    let list = json!({"result": {"tools": large_skills(900_000, 1)}}).to_string();
    let record = |id: usize| {
        // Each answer is different, so that none is shared.
        let (protocol, text) = if id < cards { ("A2A", card.clone()) } else { ("MCP", list.clone()) };
        let text = std::sync::Arc::<str>::from(text);
        let path = if id < cards { format!("/{id}.json") } else { format!("/{id}") };
        let url = hosts[id % hosts.len()]
            .handle(&path, move |_| std::future::ready(text.replacen("\"s1\"", &format!("\"own{id}\""), 2)));
        json!({"chainId": 1, "agentId": id, "rawJson": {"name": "n", "services": [{"name": protocol, "endpoint": url}]}})
    };
    run.import(&Vec::from_iter((0..cards + lists).map(record))).await;
    run.beside("cards and tool lists", run.reaches(r#"skills_in: ["large"]"#, cards + lists)).await;
}

#[tokio::test]
#[ignore = "needs `prlimit`"]
async fn huge_pages_and_records_are_refused_by_their_limits() {
    let (host, run) = (Host::start().await, Run::start("").await);
    let zeros = format!("[{}0]", "0,".repeat(scaled(29 << 20).max(2 << 20) / 2));
    let record = format!(r#"{{"chainId": 1, "agentId": 1, "a2aSkills": {zeros}}}"#);
    let page_of = |entries: String| {
        let page = format!(r#"{{"data": {{"exportAgents": {{"records": [{entries}]}}}}}}"#);
        ([(header::CONTENT_ENCODING, "gzip")], gzip(page.as_bytes()))
    };
    let pages = [
        (host.answer("/empty", page_of("{},".repeat(scaled(60 << 20) / 3) + "{}")), "limit of 100000 entries"),
        (host.answer("/large", page_of(format!("{record},{record}"))), "limit of 600000 values"),
    ];
    let files = [
        (run.catalogue.write("record.jsonl", &record), "limit of 600000 values"),
        (run.catalogue.write("wide.csv", format!("id,name\n1:1{}\n", ",".repeat(zeros.len()))), "limit of 20000 cells"),
    ];
    let load = async {
        for (url, cause) in pages {
            let finished = run.command(&["index", "--source", &format!("graphql={url}")]).await;
            assert!(finished.code == 1 && finished.stderr.contains(cause), "{finished:?}");
        }
        for (file, cause) in files {
            let finished = run.command(&["import", &file]).await;
            assert!(finished.code == 1 && finished.stderr.contains(cause), "{finished:?}");
        }
    };
    run.beside("pages and records", load).await;
}

#[tokio::test]
#[ignore = "needs `prlimit`"]
async fn eight_large_cards_with_wrong_signatures_hold_nobody_up() {
    let host = Host::start_secure().await;
    let key = json!({"kty": "OKP", "crv": "Ed25519", "x": BASE64_URL_SAFE_NO_PAD.encode([9; 32])});
    host.put("/.well-known/jwks.json", json!({"keys": [key, key, key, key]}));
    let authority = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&authority, host.certificate_pem.as_ref().unwrap()).unwrap();
    let run = Run::start(&format!("[fetch]\nca_file = {:?}", authority.path())).await;
    let wrong = json!({"protected": BASE64_URL_SAFE_NO_PAD.encode(r#"{"alg":"EdDSA"}"#), "signature": BASE64_URL_SAFE_NO_PAD.encode([1; 64])});
    // The second agent's cards are just small enough to be checked.
    let record = |id: usize, bytes: usize| {
        let service = |number| {
            let mut card = large_card(bytes, number);
            card["signatures"] = json!([wrong, wrong, wrong, wrong]);
            json!({"name": "A2A", "endpoint": host.put(&format!("/{id}/{number}.json"), card)})
        };
        json!({"chainId": 1, "agentId": id, "rawJson": {"name": "n", "services": Vec::from_iter((0..8).map(service))}})
    };
    run.import(&[record(1, 950_000), record(2, 125_000)]).await;
    let load = async {
        for (key, cause) in [("1:1", "limit of 131072 bytes"), ("1:2", "does not match")] {
            eventually(cause, async || run.api.agent(key, "checks { detail }").await.to_string().contains(cause)).await;
        }
    };
    run.beside("signatures", load).await;
}
