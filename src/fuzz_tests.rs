//! Feeds seeded mutations of real-looking input to every parser written here. None may panic, and
//! a hang would keep the test from ending.

use fastrand::Rng;
use futures_util::{SinkExt, StreamExt};
use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::Message;

use crate::agent::{Account, AgentKey, Imported, Sources, Target, VersionRange};
use crate::catalogue::{Order, decode_cursor};
use crate::document::{self, AgentUri, Entry, EntryContext, json};
use crate::ingest::chain;
use crate::ingest::import::read_entries;
use crate::platform::clock::Clock;
use crate::server::Server;
use crate::settings::{ChainSettings, Settings};

const SPLINTERS: [&str; 22] = [
    "\"",
    "\\",
    "{",
    "}",
    "[",
    "]",
    ",",
    ":",
    "\n",
    "\0",
    "%",
    "#",
    "/",
    "..",
    "é",
    "🦀",
    "\\ud800",
    "\u{feff}",
    "-",
    "1e999",
    "99999999999999999999",
    "\"\"\"",
];

fn fixture(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

fn mutate_bytes(rng: &mut Rng, text: &str) -> Vec<u8> {
    let mut bytes = text.as_bytes().to_vec();
    for _ in 0..rng.usize(1..4) {
        let start = rng.usize(..=bytes.len());
        let end = (start + rng.usize(..12)).min(bytes.len());
        match rng.u8(..5) {
            0 => bytes.truncate(start),
            1 => drop(bytes.drain(start..end)),
            2 => drop(bytes.splice(start..start, bytes[start..end].repeat(rng.usize(..80)))),
            3 => bytes.insert(start, rng.u8(..)),
            _ => drop(bytes.splice(start..end, rng.choice(SPLINTERS).unwrap().bytes())),
        }
    }
    bytes
}

fn mutate_text(rng: &mut Rng, text: &str) -> String {
    String::from_utf8_lossy(&mutate_bytes(rng, text)).into_owned()
}

/// Changes one value somewhere inside, so that the result is still JSON and gets past the syntax.
fn mutate_value(rng: &mut Rng, value: &mut Value) {
    let children: Vec<&mut Value> = match value {
        Value::Array(items) => items.iter_mut().collect(),
        Value::Object(fields) => fields.values_mut().collect(),
        _ => Vec::new(),
    };
    if let Some(child) = rng.choice(children).filter(|_| rng.u8(..8) > 0) {
        return mutate_value(rng, child);
    }
    let odd = [
        json!(null),
        json!(-1),
        json!(i64::MAX),
        json!(i64::MIN),
        json!(1e308),
        json!(0.5),
        json!(""),
        json!(true),
        json!([[]]),
        json!({"id": {}}),
        json!([value]),
    ];
    *value = match value.as_str().filter(|_| rng.bool()) {
        Some(text) => mutate_text(rng, text).into(),
        None => rng.choice(odd).unwrap(),
    };
}

fn mutate(rng: &mut Rng, sample: &Value) -> String {
    let mut value = sample.clone();
    mutate_value(rng, &mut value);
    if rng.u8(..4) == 0 { mutate_text(rng, &sample.to_string()) } else { value.to_string() }
}

#[test]
fn mutated_files_and_documents_are_read_or_refused() {
    let cases = fixture(&include_str!("../tests/fixtures/document-cases.json").replace("{HOST}", "https://a.test"));
    let mut rng = Rng::with_seed(1);
    let key = AgentKey::new(1, "1").unwrap();
    let mut accepted = 0;
    for case in cases["cases"].as_array().unwrap() {
        let mut record = case["record"].clone();
        (record["chainId"], record["agentId"], record["createdAtTime"]) = (json!(1), json!("1"), json!(1));
        let samples: Vec<&Value> =
            [&record, &record["rawJson"]].into_iter().chain(case["host"].as_object().unwrap().values()).collect();
        for _ in 0..400 {
            let sample = rng.choice(&samples).unwrap();
            let text = mutate(&mut rng, sample);
            let file = mutate_bytes(&mut rng, &format!("{{\"data\":{{\"agents\":[{text}]}}}}\n{text}\n[\n{text}]"));
            let sheet = mutate_bytes(&mut rng, &format!("title\nid;raw_text\n1:1;\"{}\"", text.replace('"', "\"\"")));
            let context = EntryContext::default();
            for file in [file, sheet] {
                let most = file.len() + 2;
                assert!(
                    read_entries(std::io::Cursor::new(file), &context).take(most + 1).count() <= most,
                    "reading is stuck"
                );
            }

            let imported = match document::read_entry(&text, &context) {
                Ok(Entry::Record { imported, .. } | Entry::Bare(document::Bare { imported, .. })) => {
                    accepted += 1;
                    imported
                }
                _ => Imported {
                    uri: Some(text.clone()),
                    registration: Some(text.clone()),
                    cards: vec![text],
                    ..Imported::default()
                },
            };
            let sources = Sources { imported: Some(imported), ..Sources::default() };
            document::plan(&key, &sources);
            let exported = document::export_record(&sources, &document::assemble(&key, &sources));
            assert!(
                matches!(document::read_entry(&exported.to_string(), &context), Ok(Entry::Record { .. })),
                "{exported}"
            );
        }
    }
    assert!(accepted > 2000, "only {accepted} mutations got past the syntax");
}

#[test]
fn mutated_uris_and_other_short_texts_are_read_or_refused() {
    let samples = [
        "data:application/json;enc=gzip;base64,H4sIAAAAAAACA6tWykvMTVWyUlDyzMvJzEtV0lFQKk4tKstMTi0GikZXw+UdjRxBkolGicHZmTk5YFmlTLAm/WKQiFJsbWwtAGamKjBQAAAA",
        "data:application/json,%7B%22name%22:\"a\\ud83d\\ude00\"}",
        "ipfs://QmYwAPJzv5CZsnA625s3Xf2nemtYgPpHdWEz79ojWnPbdG/a%2Fb.json",
        "card https://u:p@a.ipfs.b.test:8080/x/.well-known/agent.json?q#f",
        "https://a.test/ipfs/QmYwAPJzv5CZsnA625s3Xf2nemtYgPpHdWEz79ojWnPbdG",
        "eip155:8453:0x8004A169FB4a3325136EB29fA0ceB6D2e539a432",
        ">=1.2.0 <2.0.0 || 3.x || 1 - 2",
        "WyJhZ2VudElkIERFU0MiLG51bGwsIjE6MSJd",
        "up to a 10,000 block range; try [0x0, 0x7fffffffffffffff]",
        "天气预报 Café ＡＩ🦀 queries",
    ];
    let mut rng = Rng::with_seed(2);
    let mut remote = 0;
    for text in samples.repeat(1500).into_iter().map(|sample| mutate_text(&mut rng, sample)) {
        if let AgentUri::Remote(address) = AgentUri::read(&text) {
            remote += 1;
            assert!(address.len() <= crate::limits::URL_BYTES && !address.contains('\0'), "{address}");
            document::gateway_path(&address);
            assert!(document::web_url(&address).iter().all(|url| !document::card_candidates(url).is_empty()));
        }
        drop((
            json::parse(&text),
            text.parse::<AgentKey>(),
            Account::parse(&text),
            Target::parse(&text).map(|target| target.host()),
        ));
        drop((
            VersionRange::parse(&text).map(|range| range.contains(&text)),
            decode_cursor("after", &text, Order::AgentId, Default::default()),
        ));
        drop((chain::classify(-32005, &text, None), crate::agent::query_words(&text), Settings::from_toml(&text)));
    }
    assert!(remote > 500, "only {remote} URIs were usable");
}

#[test]
fn mutated_logs_are_applied_or_skipped() {
    let recording = fixture(include_str!("../tests/fixtures/chain-logs.json"));
    let address = |name: &str| recording["contracts"][name].as_str().unwrap().parse().ok();
    let identity_registry = address("identity");
    let reputation_registry = address("reputation");
    let validation_registry = address("validation");
    let settings = ChainSettings {
        id: 1,
        rpc_url: vec!["http://127.0.0.1:9".parse().unwrap()],
        identity_registry,
        reputation_registry,
        validation_registry,
        ..Default::default()
    };
    let chain = settings.resolve().unwrap();
    let mut rng = Rng::with_seed(3);
    let mut states = Default::default();
    let mut records = Default::default();
    let mut applied = 0;
    let mut skipped = 0;
    for sample in recording["response"]["result"].as_array().unwrap().iter().cycle().take(20_000) {
        let mut log: chain::Log = serde_json::from_str(&mutate(&mut rng, sample))
            .unwrap_or_else(|_| serde_json::from_value(sample.clone()).unwrap());
        let mut data = log.data.to_vec();
        for _ in 0..rng.usize(..4).min(data.len()) {
            let at = rng.usize(..data.len());
            let end = (at + rng.choice([1, 32]).unwrap()).min(data.len());
            data[at..end].fill(rng.choice([0, 0x7f, 0xff]).unwrap());
        }
        log.data = data.into();
        match chain::decode(&chain, &log) {
            Ok(Some(event)) => {
                chain::apply("registry", event, &mut states, &mut records);
                applied += 1;
            }
            Ok(None) => {}
            Err(_) => skipped += 1,
        }
    }
    for (key, state) in states {
        document::assemble(&key, &Sources { chain: state, ..Sources::default() });
    }
    assert!(applied > 5000 && skipped > 500, "{applied} applied, {skipped} skipped");
}

#[tokio::test]
async fn mutated_requests_and_frames_never_fail_the_server() {
    let folder = tempfile::tempdir().unwrap();
    let clock = Clock::stopped_at(1_800_000_000);
    let mut rng = Rng::with_seed(4);
    let settings = format!(
        "data = {:?}\nlisten = '127.0.0.1:0'\nno_fetch = true\nopen_registration = true\n[registry]\nagentchat_optional_challenge = true",
        folder.path()
    );
    let server = Server::start(Settings::from_toml(&settings).unwrap(), clock.clone()).await.unwrap();
    crate::platform::web::install_tls_provider();
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    let search = r#"query($w: AgentWhereInput, $n: Int = 1) { searchAgentsGraph(where: $w, first: $n, skip: 1, text: """a "b" c""") { ...f } } # x
        fragment f on AgentSearchResult { total skillCounts(under: "x") { id } agents { id rawJson } }"#;
    let card = json!({"name": "n", "version": "1.0.0", "capabilities": [{"name": "x", "version": "2"}], "communication": {"endpoints": [{"url": "ws://a.test"}]}, "metadata": {"tags": ["t"]}});
    let rpc = |method: &str, params: Value| json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
    let requests = [
        (
            "graphql",
            json!({"query": search, "variables": {"n": 2, "w": {"or": [{"rate_lt": 1.5}, {"createdAtTime_gt": 1}, {"version_range": "^1"}], "skills_under": ["x"]}}}),
        ),
        (
            "graphql",
            json!({"query": "query($p: JSON) { searchAgentsAdvanced(params: $p) { total } }", "variables": {"p": {"chains": [1], "createdWithinDays": 2, "minAssociations": 1}}}),
        ),
        (
            "api/v1/agents",
            json!({"id": "a", "name": "n", "capabilities": [{"type": "tool", "name": "x", "permissions": []}], "endpoint": {"type": "http", "host": "a.test", "port": "1", "path": "p"}}),
        ),
        (
            "rpc",
            json!([
                rpc("rtfs.registry.register", json!({"agent_card": card, "ttl_seconds": 50})),
                rpc("rtfs.registry.discover", json!({"capabilities": ["x"], "version_range": ">=1", "offset": 0}))
            ]),
        ),
        (
            "discovery",
            json!({"type": "registry", "action": "register", "payload": {"agentId": "a", "capabilities": ["x"], "endpoints": {"http": "http://a.test"}, "ttl": 9}}),
        ),
        (
            "discovery",
            json!({"type": "handshake", "action": "confirm", "payload": {"sessionId": "session-1-2-3", "selectedCapabilities": {"auth": "none"}}}),
        ),
        (
            "mcp",
            rpc(
                "tools/call",
                json!({"name": "search_agents", "arguments": {"text": "n", "skills": ["x"], "limit": 1}}),
            ),
        ),
    ];
    for (path, sample) in requests.iter().cycle().take(2100) {
        clock.advance(std::time::Duration::from_millis(20));
        let body = mutate(&mut rng, sample);
        let request = client
            .post(format!("http://{}/{path}", server.address()))
            .header("content-type", "application/json")
            .header("accept", "application/json, text/event-stream");
        let response = request.body(body.clone()).send().await.unwrap();
        assert!(
            !response.status().is_server_error() && !response.text().await.unwrap().contains("unexpectedly"),
            "/{path}: {body}"
        );
    }

    let recorded = fixture(include_str!("../tests/fixtures/agentchat-frames.json"));
    for conversation in recorded["conversations"].as_array().unwrap().iter().cycle().take(180) {
        let (mut socket, _) =
            tokio_tungstenite::connect_async(format!("ws://{}/agentchat", server.address())).await.unwrap();
        for frame in conversation["frames"].as_array().unwrap().iter().filter(|frame| frame["dir"] == "c2s") {
            let sample = json::parse(frame["text"].as_str().unwrap()).unwrap_or_default();
            socket
                .send(Message::text(if rng.bool() { mutate(&mut rng, &sample) } else { sample.to_string() }))
                .await
                .unwrap();
        }
        socket.send(Message::Ping("still there?".into())).await.unwrap();
        while !socket.next().await.expect("a bad frame closed the connection").unwrap().is_pong() {}
    }
    server.shut_down().await.unwrap();
}
