//! Which of an agent's claims check out. Domains and keys are fetched over real TLS.

use axum::http::StatusCode;
use axum::response::Redirect;
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use ed25519_dalek::{Signer, SigningKey};

use crate::support::host::Host;
use crate::support::node::{Habits, Node, word};
use crate::support::*;

const PROOF: &str = "/.well-known/agent-registration.json";
const KEYS: &str = "/.well-known/jwks.json";
const REGISTRY: &str = "eip155:1:0x8004A169FB4a3325136EB29fA0ceB6D2e539a432";
const HOUR: u64 = 3600;

/// Settings under which these hosts' certificates count.
fn trusting(catalogue: &Catalogue, hosts: &[&Host]) -> String {
    let bundle: String = hosts.iter().map(|host| host.certificate_pem.as_deref().unwrap()).collect();
    format!("[fetch]\nca_file = {:?}\n", catalogue.write("authorities.pem", bundle))
}

async fn crawled(trusted: &[&Host], records: &[Value]) -> (Catalogue, Api) {
    let (catalogue, api) = Catalogue::serving("", records).await;
    catalogue.configure(&trusting(&catalogue, trusted));
    catalogue.crawl().await;
    (catalogue, api)
}

/// As `STATE: detail`.
async fn result(api: &Api, key: &str, check: &str) -> String {
    let agent = api.agent(key, "checks { check state detail }").await;
    let found = items(&agent["checks"]).iter().find(|found| found["check"] == check).unwrap();
    format!("{}: {}", found["state"].as_str().unwrap(), found["detail"].as_str().unwrap())
}

async fn assert_result(api: &Api, key: &str, check: &str, state: &str, detail: &str) {
    let found = result(api, key, check).await;
    assert!(found.starts_with(state) && found.contains(detail), "{key}: expected {state} with `{detail}`, got {found}");
}

fn naming(ids: &[u64], registry: &str) -> Value {
    json!({"registrations": Vec::from_iter(ids.iter().map(|id| json!({"agentId": id, "agentRegistry": registry})))})
}

fn at_host(id: u64, host: &Host) -> Value {
    json!({"chainId": 1, "agentId": id, "rawJson": {"name": "n", "services": [{"name": "web", "endpoint": host.url("/app")}]}})
}

#[tokio::test]
async fn a_back_reference_must_name_this_very_agent() {
    let cases = [
        (naming(&[9, 7], REGISTRY), "PASSED", "names agent 7"),
        (
            json!({"registrations": [{"agentId": "7", "agentRegistry": REGISTRY.to_lowercase()}]}),
            "PASSED",
            "names agent 7",
        ),
        (naming(&[8], REGISTRY), "FAILED", r#"add {"agentId": 7"#),
        (naming(&[7], &REGISTRY.replace(":1:", ":8453:")), "FAILED", "eip155:8453"),
        (json!({"registrations": [{"agentId": null, "agentRegistry": REGISTRY}]}), "ABSENT", r#"write {"agentId": 7"#),
        (json!({"name": "n"}), "ABSENT", "add `registrations`"),
    ];
    for (registration, state, detail) in cases {
        let record = json!({"chainId": 1, "agentId": 7, "rawJson": registration});
        let (catalogue, api) = Catalogue::serving("", &[record]).await;
        assert_result(&api, "1:7", "BACK_REFERENCE", state, detail).await;
        assert_eq!(api.ids(json!({"checks_passed": ["BACK_REFERENCE"]})).await == json!(["7"]), state == "PASSED");
        let report = catalogue.run(&["check", catalogue.path("records.jsonl").to_str().unwrap()]).await;
        assert_mentions(report, &format!("BACK_REFERENCE {state}"));
    }
}

#[tokio::test]
async fn a_domain_is_asked_once_and_vouches_only_for_those_it_lists() {
    let host = Host::start_secure().await;
    host.put(PROOF, naming(&[1, 2], REGISTRY));
    let (catalogue, api) = crawled(&[&host], &[at_host(1, &host), at_host(2, &host), at_host(3, &host)]).await;
    assert_eq!(host.requests(), [PROOF]);
    assert_eq!(api.ids(json!({"checks_passed": ["DOMAIN"]})).await, json!(["1", "2"]));
    assert_result(&api, "1:1", "DOMAIN", "PASSED", host.origin.trim_start_matches("https://")).await;
    assert_result(&api, "1:3", "DOMAIN", "FAILED", r#"does not list it; list {"agentId": 3"#).await;

    catalogue.import(&[at_host(4, &host)]).await;
    host.put(PROOF, naming(&[2, 4], REGISTRY));
    catalogue.advance(HOUR);
    catalogue.crawl().await;
    assert_eq!(api.ids(json!({"checks_passed": ["DOMAIN"]})).await, json!(["2", "4"]));

    host.answer(PROOF, StatusCode::NOT_FOUND);
    catalogue.advance(HOUR);
    catalogue.crawl().await;
    assert_result(&api, "1:2", "DOMAIN", "ABSENT", "there is no file").await;
}

#[tokio::test]
async fn an_untrusted_certificate_plain_http_and_a_redirect_elsewhere_prove_nothing() {
    let (honest, untrusted, plain) = (Host::start_secure().await, Host::start_secure().await, Host::start().await);
    let (redirects_away, redirects_within) = (Host::start_secure().await, Host::start_secure().await);
    let everyone = naming(&[1, 2, 3, 4], REGISTRY);
    for host in [&honest, &untrusted, &plain] {
        host.put(PROOF, &everyone);
    }
    redirects_away.answer(PROOF, Redirect::temporary(&honest.url(PROOF)));
    redirects_within.answer(PROOF, Redirect::temporary(&redirects_within.put("/proof.json", &everyone)));
    let records =
        [at_host(1, &untrusted), at_host(2, &plain), at_host(3, &redirects_away), at_host(4, &redirects_within)];
    let (_catalogue, api) = crawled(&[&honest, &redirects_away, &redirects_within], &records).await;

    assert_eq!(api.ids(json!({"checks_passed": ["DOMAIN"]})).await, json!(["4"]));
    assert_result(&api, "1:1", "DOMAIN", "FAILED", "certificate").await;
    assert_result(&api, "1:2", "DOMAIN", "ABSENT", "no https endpoint").await;
    assert_result(&api, "1:3", "DOMAIN", "FAILED", "redirect").await;
    assert_eq!([honest.requests(), untrusted.requests(), plain.requests()].concat(), [""; 0]);
}

#[tokio::test]
async fn a_domain_that_serves_the_registration_needs_no_file_if_the_back_reference_holds() {
    let host = Host::start_secure().await;
    let mut registration = at_host(1, &host)["rawJson"].take();
    registration["registrations"] = naming(&[1], REGISTRY)["registrations"].take();
    let uri = host.put("/agent.json", registration);
    let records = [1, 2].map(|id| json!({"chainId": 1, "agentId": id, "agentUri": uri}));
    let (_catalogue, api) = crawled(&[&host], &records).await;
    assert_result(&api, "1:1", "DOMAIN", "PASSED", "serves its registration").await;
    assert_result(&api, "1:2", "DOMAIN", "ABSENT", "there is no file").await;
}

#[tokio::test]
async fn a_transfer_checks_again_and_another_registry_does_not_count() {
    let (host, node, catalogue) =
        (Host::start_secure().await, Node::recorded(Habits::default()).await, Catalogue::new("").await);
    let registry = format!("eip155:31337:{}", node.chain().contracts["identity"].as_str().unwrap());
    host.put(PROOF, naming(&[1], &registry));
    node.chain().truncate(1);
    node.chain().register(1_u64, format!("data:application/json,{}", at_host(1, &host)["rawJson"]));
    let api = catalogue.serve().await;
    catalogue.configure(&(trusting(&catalogue, &[&host]) + &node.settings()));
    catalogue.crawl().await;
    assert_result(&api, "31337:1", "DOMAIN", "PASSED", "vouches for it").await;

    host.put(PROOF, naming(&[1], &REGISTRY.replace(":1:", ":31337:")));
    node.chain().emit(
        "identity",
        "Transfer(address,address,uint256)",
        &[word(0xabc_u64), word(0xdef_u64), word(1_u64)],
        vec![],
    );
    catalogue.advance(1);
    catalogue.crawl().await;
    assert_result(&api, "31337:1", "DOMAIN", "FAILED", "does not list it").await;
}

fn key_set(seed: u8) -> Value {
    let public = SigningKey::from_bytes(&[seed; 32]).verifying_key();
    json!({"keys": [{"kty": "OKP", "crv": "Ed25519", "kid": "k", "x": URL_SAFE_NO_PAD.encode(public)}]})
}

/// The fields are in canonical order, so that plain JSON text is the payload.
fn plain_card() -> Value {
    json!({"name": "n", "skills": [{"id": "a"}], "url": "https://call.example/"})
}

fn signed(payload: &Value, header: Value, seed: u8) -> Value {
    let protected = URL_SAFE_NO_PAD.encode(header.to_string());
    let message = format!("{protected}.{}", URL_SAFE_NO_PAD.encode(payload.to_string()));
    let signature = SigningKey::from_bytes(&[seed; 32]).sign(message.as_bytes());
    let mut card = plain_card();
    card["signatures"] = json!([{"protected": protected, "signature": URL_SAFE_NO_PAD.encode(signature.to_bytes())}]);
    card
}

#[tokio::test]
async fn a_signature_passes_only_with_a_key_from_the_cards_own_origin() {
    let (host, elsewhere) = (Host::start_secure().await, Host::start_secure().await);
    host.put(KEYS, key_set(1));
    let (own_keys, foreign_keys) = (host.put("/keys", key_set(2)), elsewhere.put("/keys", key_set(3)));
    let header = |algorithm: &str, keys: Option<&str>| json!({"alg": algorithm, "kid": "k", "jku": keys});
    let (whole, without_url) = (plain_card(), json!({"name": "n", "skills": [{"id": "a"}]}));
    let mut tampered = signed(&whole, header("EdDSA", None), 1);
    tampered["url"] = "https://thief.example/".into();
    let cases = [
        (signed(&whole, header("EdDSA", None), 1), "PASSED", KEYS),
        (signed(&whole, header("EdDSA", Some(&own_keys)), 2), "PASSED", own_keys.as_str()),
        (
            signed(&without_url, header("EdDSA", None), 1),
            "FAILED",
            "https://call.example/, lies outside what was signed",
        ),
        (signed(&whole, header("EdDSA", Some(&foreign_keys)), 3), "FAILED", "another origin"),
        (signed(&whole, header("EdDSA", None), 2), "FAILED", "does not match"),
        (tampered, "FAILED", "does not match"),
        (signed(&whole, header("none", None), 1), "FAILED", "`none` does not count"),
        (signed(&whole, header("HS256", None), 1), "FAILED", "`HS256` does not count"),
        (signed(&whole, header("ES256", None), 1), "FAILED", "no ES256 key"),
        (plain_card(), "ABSENT", "no card is signed"),
    ];
    let records =
        (0..).zip(&cases).map(|(id, (card, ..))| record_with_endpoint(id, &host.put(&format!("/{id}.json"), card)));
    let (catalogue, api) = crawled(&[&host, &elsewhere], &Vec::from_iter(records)).await;
    for (id, (_, state, detail)) in cases.iter().enumerate() {
        assert_result(&api, &format!("1:{id}"), "CARD_SIGNATURE", state, detail).await;
    }
    assert!(!result(&api, "1:0", "CARD_SIGNATURE").await.contains("outside"));
    assert_eq!((host.hits(KEYS), elsewhere.requests().len()), (1, 0));

    host.put(KEYS, key_set(9));
    catalogue.advance(HOUR);
    catalogue.crawl().await;
    assert_eq!(
        api.ids(json!({"checks_passed": ["CARD_SIGNATURE"]})).await,
        json!(["1"]),
        "a withdrawn key stops counting"
    );
}

#[tokio::test]
async fn keys_behind_an_untrusted_certificate_or_a_redirect_elsewhere_do_not_count() {
    let (untrusted, redirects, elsewhere) =
        (Host::start_secure().await, Host::start_secure().await, Host::start_secure().await);
    untrusted.put(KEYS, key_set(1));
    redirects.answer(KEYS, Redirect::temporary(&elsewhere.put(KEYS, key_set(1))));
    let card = signed(&plain_card(), json!({"alg": "EdDSA"}), 1);
    let mut with_imported_card = record_with_endpoint(1, &untrusted.put("/card.json", &card));
    with_imported_card["agentCardJson"] = card.clone();
    let records = [with_imported_card, record_with_endpoint(2, &redirects.put("/card.json", &card))];
    let (_catalogue, api) = crawled(&[&redirects, &elsewhere], &records).await;
    assert_result(&api, "1:1", "CARD_SIGNATURE", "FAILED", "certificate").await;
    assert_result(&api, "1:2", "CARD_SIGNATURE", "FAILED", "redirect").await;
}

#[tokio::test]
async fn a_signature_needs_a_key_over_https_and_every_card_signed() {
    let (secure, plain) = (Host::start_secure().await, Host::start().await);
    let good = signed(&plain_card(), json!({"alg": "EdDSA"}), 1);
    let mut large = good.clone();
    large["padding"] = "x".repeat(200_000).into();
    for host in [&secure, &plain] {
        host.put(KEYS, key_set(1));
    }
    let mut with_two_cards = record_with_endpoint(2, &secure.put("/signed.json", &good));
    let unsigned = json!({"name": "A2A", "endpoint": secure.put("/other.json", plain_card())});
    with_two_cards["rawJson"]["services"].as_array_mut().unwrap().push(unsigned);
    let records = [
        record_with_endpoint(1, &plain.put("/card.json", &good)),
        with_two_cards,
        record_with_endpoint(3, &secure.put("/large.json", large)),
    ];
    let (_catalogue, api) = crawled(&[&secure], &records).await;
    assert_result(&api, "1:1", "CARD_SIGNATURE", "FAILED", "serve it over https").await;
    assert_result(&api, "1:2", "CARD_SIGNATURE", "FAILED", "another of its cards is not signed").await;
    assert_result(&api, "1:3", "CARD_SIGNATURE", "FAILED", "limit of 131072 bytes").await;
    assert_eq!(plain.hits(KEYS), 0);
}

#[tokio::test]
async fn only_the_origins_that_one_would_call_can_vouch() {
    let (vouching, silent) = (Host::start_secure().await, Host::start_secure().await);
    vouching.put(PROOF, naming(&[1, 2, 3, 4], REGISTRY));
    let calling = |id: u64, url: String| {
        record_with_endpoint(id, &vouching.put(&format!("/{id}.json"), json!({"name": "n", "url": url, "skills": []})))
    };
    let mut beside_a_website = at_host(3, &vouching);
    beside_a_website["rawJson"]["services"]
        .as_array_mut()
        .unwrap()
        .push(json!({"name": "MCP", "endpoint": silent.url("/mcp")}));
    let records = [
        calling(1, vouching.url("/a2a")),
        calling(2, silent.url("/a2a")),
        beside_a_website,
        calling(4, "http://127.0.0.1:9/a2a".to_owned()),
    ];
    let (_catalogue, api) = crawled(&[&vouching, &silent], &records).await;
    assert_eq!(api.ids(json!({"checks_passed": ["DOMAIN"]})).await, json!(["1"]));
    assert_result(&api, "1:2", "DOMAIN", "ABSENT", &silent.url(PROOF)).await;
}

#[tokio::test]
async fn the_demo_shows_each_result_of_each_check() {
    let catalogue = Catalogue::on(None, "");
    let (_process, api) = catalogue.spawn_server(&["--demo", "--no-fetch=false"]).await;
    let agents = api.field("{ agents(limit: 100) { callable checks { check state } reputation { rating } } }").await;
    let results = Vec::from_iter(items(&agents).iter().flat_map(|agent| items(&agent["checks"])));
    for check in ["BACK_REFERENCE", "DOMAIN", "CARD_SIGNATURE"] {
        for state in ["PASSED", "FAILED", "ABSENT"] {
            assert!(results.contains(&&json!({"check": check, "state": state})), "no {check} is {state}");
        }
    }
    for is_callable in [true, false] {
        assert!(
            items(&agents).iter().any(|agent| agent["callable"] == is_callable),
            "none has callable: {is_callable}"
        );
    }
}
