//! The crawler logs in, and each way for a credential to stray is closed.

use axum::response::Redirect;

use super::{FETCHING, KEYS, publish, try_publish};
use crate::support::host::Host;
use crate::support::node::{Habits, Node};
use crate::support::scripted::{Call, Scripted, reply, status};
use crate::support::*;

const TOKEN: &str = "Bearer s3cret-t0ken";

fn has_token(call: &Call) -> bool {
    call.headers.get("authorization").is_some_and(|value| value == TOKEN)
}

/// It wants the token for everything. `/in/to/URL` redirects, and `/in/echo.json` quotes what it was sent.
async fn private_host() -> Scripted {
    Scripted::start(|call| match (call.path.as_str(), call.method.as_str()) {
        _ if !has_token(call) => status(401),
        (path, _) if path.starts_with("/in/to/") => reply(Redirect::temporary(&path["/in/to/".len()..])),
        ("/in/echo.json", _) => reply(json!({"name": TOKEN, "skills": [{"id": "s3cret-t0ken"}]}).to_string()),
        ("/in/registration", _) => {
            let endpoint = format!("http://{}/in/mcp", call.headers["host"].to_str().unwrap());
            reply(with_server(0, &endpoint)["rawJson"].to_string())
        }
        (_, "tools/list") => call.result(json!({"tools": [{"name": "private"}]})),
        _ => reply(card(&["private"]).to_string()),
    })
    .await
}

fn credential(host: &Scripted) -> String {
    format!("credential = [{{url = {:?}, value = {TOKEN:?}}}]\n", host.url("/in/"))
}

async fn with_private_skill(api: &Api) -> Value {
    sorted(&api.ids(json!({"skills_in": ["private"]})).await)
}

#[tokio::test]
async fn it_goes_only_to_addresses_below_its_url_and_along_no_redirect_elsewhere() {
    let (host, other) = (private_host().await, Scripted::start(|_| status(404)).await);
    let front = Host::start().await;
    let mut records = Vec::from_iter(
        [
            host.url("/in/card.json"),
            host.url("/in/to//in/moved.json"),
            host.url("/inside/card.json"),
            host.url("/card.json"),
            host.url("/in/..%2Fcard.json"),
            host.url("/in/to//out/card.json"),
            host.url(&format!("/in/to/{}", other.url("/in/card.json"))),
            other.url("/in/card.json"),
            front.answer("/card.json", Redirect::temporary(&host.url("/in/borrowed.json"))),
        ]
        .iter()
        .zip(1..)
        .map(|(url, id)| record_with_endpoint(id, url)),
    );
    // A document leads on to its own addresses only if it was behind the credential too.
    records.push(json!({"id": "1:10", "agentUri": host.url("/in/registration")}));
    records.push(json!({"id": "1:11", "agentUri": front.put("/public", with_server(0, &host.url("/in/other-mcp"))["rawJson"].clone())}));
    let (catalogue, api) = Catalogue::serving(&credential(&host), &records).await;
    catalogue.crawl().await;
    assert_eq!(with_private_skill(&api).await, json!(["1", "10", "2"]));
    assert!(other.call_count() > 0 && !other.take_calls().iter().any(has_token));
    for call in host.take_calls().iter().filter(|call| has_token(call)) {
        assert!(
            call.path.starts_with("/in/")
                && !["..", "borrowed", "other-mcp"].iter().any(|part| call.path.contains(part)),
            "{}",
            call.path
        );
    }
}

#[tokio::test]
async fn an_agent_from_a_chain_a_remote_source_or_a_keyless_write_cannot_borrow_it() {
    let (host, remote, node) = (private_host().await, Host::start().await, Node::recorded(Habits::default()).await);
    let (card_url, server_url) = (host.url("/in/card.json"), host.url("/in/mcp"));
    let naming = |name: &str| json!({"name": name, "services": [{"name": "A2A", "endpoint": card_url}, {"name": "MCP", "endpoint": server_url}]});
    node.chain().truncate(1);
    node.chain().register(0_u64, format!("data:application/json,{}", naming("chain")));
    let source = remote.put("/agents.jsonl", json!({"id": "1:1", "rawJson": naming("pulled")}));
    let (catalogue, api) = Catalogue::serving(&format!("{OPEN}\n{FETCHING}{KEYS}{}", credential(&host)), &[]).await;
    catalogue.configure(&format!(
        "{}source = [{{kind = 'file', url = {source:?}}}]\n{}",
        credential(&host),
        node.settings()
    ));
    catalogue.crawl().await;
    // An operator's tag does not vouch for an agent's addresses.
    catalogue.import(&[json!({"id": "1:1", "tags": ["seen"]})]).await;
    let keyless = publish(&api, "", json!({"document": naming("keyless")})).await;
    assert_mentions(try_publish(&api, "", json!({"url": card_url})).await.unwrap_err(), "401");
    assert!(host.call_count() > 0 && !host.take_calls().iter().any(has_token));

    // Nor do they get what is fetched for a team's agent at the same addresses, whether they come before it or after.
    let own = publish(&api, "blue-key", json!({"document": naming("team")})).await;
    assert_eq!(json!([own["a2aSkills"], own["mcpTools"]]), json!([["private"], ["private"]]));
    publish(&api, "", json!({"document": naming("later")})).await;
    api.field(r#"mutation { indexAgent(agentId: "0", chainId: 31337) { success } }"#).await;
    let agent_id = |agent: &Value| json!(agent["id"].as_str().unwrap()[2..]);
    assert_eq!(with_private_skill(&api).await, json!([agent_id(&own)]));
    assert_mentions(api.agent("1:1", "agentCardJson indexing { card { error } }").await, "takes a credential");

    let adopted = publish(&api, "red-key", json!({"document": naming("keyless")})).await;
    assert_eq!((&adopted["id"], &adopted["a2aSkills"]), (&keyless["id"], &json!(["private"])));
}

#[tokio::test]
async fn it_comes_from_a_file_and_is_in_no_log_status_or_export() {
    let host = private_host().await;
    let catalogue =
        Catalogue::new(&format!("{FETCHING}credential = [{{name = 'tools', url = {:?}}}]", host.url("/in"))).await;
    let local = catalogue.write_records(
        "local.jsonl",
        &[record_with_endpoint(1, &host.url("/in/card.json")), record_with_endpoint(2, &host.url("/in/echo.json"))],
    );
    let mut seen = String::new();
    for words in [
        &["index", "--source", &format!("file={local}")][..],
        &["status", "--failures", "--json"],
        &["export"],
        &["export", "--format", "csv"],
    ] {
        let mut command = catalogue.command(words);
        command
            .env("AGENTDEX_CREDENTIAL_TOOLS_VALUE_FILE", catalogue.write("token", format!("{TOKEN}\n")))
            .env("RUST_LOG", "trace");
        let finished = finish(command).await;
        assert_eq!(finished.code, 0, "{words:?}");
        seen += &(finished.stdout + &finished.stderr);
    }
    assert!(seen.contains(r#""a2aSkills":["private"]"#), "a local source is the operator's own");
    assert!(!seen.contains("s3cret"));
}
