//! What GraphQL clients expect of HTTP: batches, persisted queries, compression and entity tags.

use std::io::Read;

use alloy_primitives::hex;
use sha2::{Digest, Sha256};

use crate::support::*;

const COUNT: &str = "{ countAgents }";

fn error_codes(results: &Value) -> Value {
    items(results).iter().map(|result| result["errors"][0]["extensions"]["code"].clone()).collect()
}

#[tokio::test]
async fn each_request_of_a_batch_has_a_result_of_its_own() {
    let (_catalogue, api) = Catalogue::serving("", &[record(1, &["a"])]).await;
    let batch = json!([{"query": COUNT}, {"query": "{ nonsense }"}, 7, {"query": "{ agents { id } }"}]);
    let results = api.post("/graphql", &batch).await.json();
    assert_eq!(pluck(&results, "data"), json!([{"countAgents": 1}, null, null, {"agents": [{"id": "1:1"}]}]));
    assert_mentions(&results[1]["errors"], "nonsense");
    assert_eq!(error_codes(&results)[2], "BAD_USER_INPUT");

    let of_size = async |size| api.post("/graphql", &json!(vec![json!({"query": COUNT}); size])).await;
    assert_eq!(items(&of_size(100).await.json()).len(), 100);
    assert_mentions(of_size(101).await.text, "the limit is 100");
    assert_mentions(of_size(0).await.text, "no requests");
}

#[tokio::test]
async fn a_batch_shares_the_limits_of_one_request() {
    let large = json!({"chainId": 1, "agentId": 1, "rawJson": {"name": "n", "padding": "x".repeat(40_000)}});
    let (_catalogue, api) = Catalogue::serving("[server]\nmax_response_bytes = 100000", &[large]).await;
    let fields = repeated(100, |alias| format!("a{alias}: agentId"));
    let costly = json!({"query": format!("{{ agents(limit: 10000) {{ {fields} }} }}")});
    let results = api.post("/graphql", &json!([costly, costly, {"query": COUNT}])).await.json();
    assert_eq!(error_codes(&results), json!([null, "LIMIT_EXCEEDED", null]));
    assert_mentions(&results[1], "those before it in the batch");

    let bulky = json!({"query": "{ agents { rawJson } }"});
    let results = api.post("/graphql", &json!([bulky, bulky, bulky])).await.json();
    assert_eq!(error_codes(&results), json!([null, null, "LIMIT_EXCEEDED"]));
}

#[tokio::test]
async fn a_batch_is_no_way_round_the_rate_limit() {
    let (catalogue, api) = Catalogue::serving("[server]\nreads_per_second = 3", &[]).await;
    catalogue.advance(60);
    let results = api.post("/graphql", &json!(vec![json!({"query": COUNT}); 5])).await.json();
    assert_eq!(error_codes(&results), json!([null, null, null, "RATE_LIMITED", "RATE_LIMITED"]));
}

fn hash_of(query: &str) -> Value {
    json!({"persistedQuery": {"version": 1, "sha256Hash": hex::encode(Sha256::digest(query))}})
}

async fn ask_by_hash(api: &Api, query: &str) -> Value {
    let parameter = url::form_urlencoded::byte_serialize(hash_of(query).to_string().as_bytes()).collect::<String>();
    api.get(&format!("/graphql?extensions={parameter}")).await.json()
}

async fn persist(api: &Api, query: &str) -> Value {
    api.post("/graphql", &json!({"query": query, "extensions": hash_of(query)})).await.json()
}

#[tokio::test]
async fn a_persisted_query_needs_its_text_once() {
    let (_catalogue, api) = Catalogue::serving("", &[record(1, &[])]).await;
    assert_eq!(ask_by_hash(&api, COUNT).await["errors"][0]["message"], "PersistedQueryNotFound");
    assert_eq!(persist(&api, COUNT).await["data"]["countAgents"], 1);

    let forged = api.post("/graphql", &json!({"query": "{ agents { id } }", "extensions": hash_of(COUNT)})).await;
    assert_mentions(forged.text, "is not the hash of `query`");
    assert_eq!(ask_by_hash(&api, COUNT).await, json!({"data": {"countAgents": 1}}));

    let mutation = r#"mutation { indexAgent(agentId: "1") { success } }"#;
    persist(&api, mutation).await;
    assert_mentions(ask_by_hash(&api, mutation).await, "must be sent by POST");
}

#[tokio::test]
async fn the_persisted_queries_are_bounded() {
    let (_catalogue, api) = Catalogue::serving("", &[]).await;
    let text_bytes = 60_000;
    let queries = Vec::from_iter((0..170).map(|number| format!("{COUNT} # {number} {}", "x".repeat(text_bytes))));
    for query in &queries {
        assert_eq!(persist(&api, query).await["data"]["countAgents"], 0);
    }
    let mut kept = 0;
    for query in &queries {
        kept += usize::from(ask_by_hash(&api, query).await.get("data").is_some());
    }
    assert!((1..=(8 << 20) / text_bytes).contains(&kept), "{kept}");
}

#[tokio::test]
async fn only_a_large_answer_is_compressed_and_only_when_asked() {
    let (_catalogue, api) = Catalogue::serving("", &Vec::from_iter((0..100).map(|id| record(id, &["a"])))).await;
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).no_gzip().build().unwrap();
    let ask = async |query: &str, accepted: &str| {
        let request = client.post(format!("http://{}/graphql", api.address)).header("accept-encoding", accepted);
        let response = request.json(&json!({"query": query})).send().await.unwrap();
        let is_compressed = response.headers().get("content-encoding").is_some_and(|coding| coding == "gzip");
        (is_compressed, response.bytes().await.unwrap())
    };
    let large = "{ agents(limit: 100) { rawJson } }";
    let (is_compressed, plain) = ask(large, "identity").await;
    assert!(!is_compressed);
    let (is_compressed, packed) = ask(large, "gzip").await;
    assert!(is_compressed && packed.len() * 4 < plain.len());
    let mut unpacked = Vec::new();
    flate2::read::GzDecoder::new(&packed[..]).read_to_end(&mut unpacked).unwrap();
    assert_eq!(unpacked, plain);
    assert!(!ask(COUNT, "gzip").await.0);
}

#[tokio::test]
async fn an_entity_tag_holds_for_one_answer_and_one_key() {
    let (catalogue, mut api) = Catalogue::serving("read_key = ['one', 'two']", &[record(1, &[])]).await;
    let ask = async |api: &Api, tag: &str| {
        Reply::to(api.request("GET", "/graphql?query=%7BcountAgents%7D").header("if-none-match", tag)).await
    };
    api.key = Some("one");
    let first = ask(&api, "\"unknown\"").await;
    let tag = first.headers["etag"].to_str().unwrap();
    assert_mentions(first.headers["cache-control"].to_str().unwrap(), "private");
    let again = ask(&api, &format!("\"other\", {tag}")).await;
    assert_eq!((again.status, again.text.as_str()), (304, ""));

    for (key, status) in [(Some("two"), 200), (None, 401)] {
        api.key = key;
        assert_eq!(ask(&api, tag).await.status, status, "{key:?}");
    }
    api.key = Some("one");
    catalogue.import(&[record(2, &[])]).await;
    assert_eq!(ask(api.settled().await, tag).await.json()["data"]["countAgents"], 2);
    assert!(!api.post("/graphql", &json!({"query": COUNT})).await.headers.contains_key("etag"));
}
