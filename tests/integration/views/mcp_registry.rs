//! The MCP registry's read API.

use super::{SETTINGS, approval, names, server};
use crate::support::*;

const OFFICIAL: &str = "io.modelcontextprotocol.registry/official";

/// All items, by a client that sends nothing but the cursor for a later page.
async fn walk(api: &Api, base: &str, query: &str) -> Value {
    let mut page = api.settled().await.get(&format!("{base}/v0.1/servers?limit=2&{query}")).await.json();
    let mut all = items(&page["servers"]).clone();
    while let Some(cursor) = page["metadata"]["nextCursor"].as_str() {
        page = api.get(&format!("{base}/v0.1/servers?limit=2&cursor={cursor}")).await.json();
        assert!(page["metadata"]["count"].as_u64() > Some(0), "{page}");
        all.extend(items(&page["servers"]).clone());
    }
    json!({"servers": all})
}

fn whole_record() -> Value {
    json!({
        "$schema": "https://static.modelcontextprotocol.io/schemas/2025-12-11/server.schema.json",
        "name": "io.github.acme/tides", "title": "Tides", "description": "High and low water", "version": "2.1.0",
        "websiteUrl": "https://tides.example/", "repository": {"url": "https://git.example/tides", "source": "github"},
        "remotes": [{"type": "sse", "url": "https://{region}.tides.example/sse", "variables": {"region": {"default": "eu"}}, "headers": [{"name": "X-Key", "isSecret": true}]}],
        "packages": [{"registryType": "npm", "identifier": "tides", "version": "2.1.0", "transport": {"type": "stdio"}}],
        "_meta": {"io.modelcontextprotocol.registry/publisher-provided": {"tier": 1}},
    })
}

#[tokio::test]
async fn a_registrys_server_keeps_its_record_and_any_other_agent_gets_one() {
    let mut on_chain = with_server(7, "https://seven.example/mcp");
    on_chain["rawJson"]["description"] = "word ".repeat(40).into();
    let configured = json!({"mcpServers": {"files": {"command": "npx", "args": ["-y", "files-server@1.2.0"], "env": {"KEY": "SECRET"}}}});
    let (_catalogue, api) =
        Catalogue::serving("", &[json!({"server": whole_record()}), on_chain, configured, record(8, &["no server"])])
            .await;

    let own = api.get("/v0.1/servers/io.github.acme%2Ftides/versions/latest").await.json();
    assert_eq!(own["server"], whole_record());
    assert_eq!(
        (&own["_meta"][OFFICIAL]["status"], &own["_meta"]["dev.agentdex/agent"]["id"]),
        (&json!("active"), &json!("0:mcp:io.github.acme/tides"))
    );
    assert_eq!(api.get("/v0.1/servers/io.github.acme%2Ftides/versions").await.json()["servers"], json!([own]));
    assert_eq!(api.get("/v0.1/servers/io.github.acme%2Ftides/versions/2.0.0").await.status, 404);

    let made = api.get("/v0.1/servers/erc8004.1%2F7/versions/0.0.0").await.json()["server"].take();
    assert_eq!(made["remotes"], json!([{"type": "streamable-http", "url": "https://seven.example/mcp"}]));
    assert_eq!(made["description"].as_str().unwrap().chars().count(), 100);
    let all = walk(&api, "", "").await;
    assert_eq!(items(&all["servers"]).len(), 3);
    assert!(all.to_string().contains(r#""identifier":"files-server""#) && !all.to_string().contains("SECRET"), "{all}");
    for query in
        ["limit=0", "cursor=x", "updated_since=yesterday", "updated_since=2026-01-01T00:00:00Z&include_deleted=false"]
    {
        assert_eq!(api.get(&format!("/v0.1/servers?{query}")).await.json()["status"], 400, "{query}");
    }
}

#[tokio::test]
async fn search_takes_a_name_a_part_of_one_or_a_sentence() {
    let records = [
        server("com.corp/weather", "Rain and sun"),
        server("com.corp/sky", "Gives the weather forecast"),
        server("com.corp/ledger", "Posts entries"),
        with_server(7, "https://seven.example/mcp"),
    ];
    let (_catalogue, api) = Catalogue::serving("", &records).await;
    for (search, expected) in [
        ("com.corp%2Fsky", json!(["com.corp/sky"])),
        ("erc8004.1/7", json!(["erc8004.1/7"])),
        ("LEDG", json!(["com.corp/ledger"])),
        ("weather", json!(["com.corp/weather", "com.corp/sky"])),
        ("who+can+give+me+a+forecast", json!(["com.corp/sky"])),
    ] {
        assert_eq!(names(&walk(&api, "", &format!("search={search}")).await), expected, "{search}");
    }
}

#[tokio::test]
async fn the_requests_of_vs_code_get_what_it_needs() {
    let about = |number: u32| {
        server(&format!("com.corp/s{number}"), if number < 60 { "Reads the tides" } else { "Posts entries" })
    };
    let bare = json!({"name": "com.corp/bare", "packages": [{"registryType": "npm", "identifier": "bare"}]});
    let (_catalogue, api) = Catalogue::serving("", &Vec::from_iter((0..70).map(about).chain([bare]))).await;
    let mut cursor = String::new();
    for recorded in items(&json_fixture("vs-code-requests.json")) {
        let path = recorded["path"].as_str().unwrap().replace("CURSOR", &cursor);
        let reply = Reply::to(api.request("GET", &path).header("origin", "vscode-file://vscode-app")).await;
        assert_eq!(reply.headers["access-control-allow-origin"], "vscode-file://vscode-app");
        let page = reply.json();
        let listed = page.get("servers").cloned().unwrap_or_else(|| json!([page]));
        assert_eq!(
            (items(&listed).len(), page["metadata"]["nextCursor"].is_string()),
            (recorded["servers"].as_u64().unwrap() as usize, recorded["hasMore"] == true),
            "{path}"
        );
        for item in items(&listed) {
            let server = &item["server"];
            assert!(
                ["name", "description", "version"]
                    .iter()
                    .all(|field| server[field].as_str().is_some_and(|text| !text.is_empty())),
                "{item}"
            );
            assert!(
                (server["remotes"].is_array() || server["packages"].is_array()) && item["_meta"][OFFICIAL].is_object(),
                "{item}"
            );
        }
        cursor = page["metadata"]["nextCursor"].as_str().unwrap_or_default().to_owned();
        assert!(cursor.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte)));
    }
}

#[tokio::test]
async fn a_second_catalogue_that_pulls_the_first_ends_with_the_same_servers() {
    for base in ["", "/views/approved"] {
        let own = ["com.corp/a", "com.corp/b", "com.corp/c", "com.corp/d", "com.corp/e"];
        let mut records = Vec::from_iter(own.iter().flat_map(|name| [server(name, "First"), approval(name)]));
        records.extend([json!({"server": whole_record()}), approval("io.github.acme/tides")]);
        records.extend((7..9).flat_map(|id| {
            [with_server(id, "https://chain.example/mcp"), json!({"id": format!("1:{id}"), "tags": ["approved"]})]
        }));
        let (first, first_api) = Catalogue::serving(SETTINGS, &records).await;
        let (second, second_api) = Catalogue::serving("", &[]).await;
        second.configure(&format!("[[source]]\nkind = 'mcp-registry'\nurl = 'http://{}{base}'", first_api.address));
        let pull_and_compare = async |count: usize| {
            first_api.settled().await;
            second.run(&["index"]).await;
            let servers = async |api, base| sorted(&pluck(&walk(api, base, "").await["servers"], "server"));
            let expected = servers(&first_api, base).await;
            assert_eq!((servers(&second_api, "").await, items(&expected).len()), (expected.clone(), count), "{base}");
            [&first, &second].iter().for_each(|catalogue| catalogue.advance(3600));
        };
        pull_and_compare(8).await;
        pull_and_compare(8).await;

        let mut newer = server("com.corp/a", "Second");
        newer["version"] = "2.0.0".into();
        let mut short_lived = newer.clone();
        short_lived["name"] = "com.corp/b".into();
        first
            .import(&[
                newer,
                short_lived,
                server("com.corp/f", "New"),
                approval("com.corp/f"),
                record(8, &["no server any more"]),
            ])
            .await;
        first.run(&["remove", "0:mcp:com.corp/b"]).await;
        first.run(&["block", "0:mcp:com.corp/c"]).await;
        first.import(&[json!({"id": "0:mcp:com.corp/d", "tags": ["withdrawn"]})]).await;
        let changes = walk(&first_api, base, "updated_since=2027-01-15T09:30:00+00:00").await;
        let statuses = items(&changes["servers"])
            .iter()
            .map(|item| json!([item["server"]["name"], item["_meta"][OFFICIAL]["status"]]));
        let of_d = if base.is_empty() { "active" } else { "deleted" };
        let expected = [
            ("com.corp/a", "active"),
            ("com.corp/b", "deleted"),
            ("com.corp/c", "deleted"),
            ("com.corp/d", of_d),
            ("com.corp/f", "active"),
            ("erc8004.1/8", "deleted"),
        ];
        assert_eq!(sorted(&statuses.collect()), json!(expected));
        let left = if base.is_empty() { 6 } else { 5 };
        pull_and_compare(left).await;

        first.run(&["unblock", "0:mcp:com.corp/c"]).await;
        pull_and_compare(left + 1).await;
    }
}

#[tokio::test]
async fn a_deletion_is_told_though_the_log_is_gone_or_the_view_has_changed() {
    let records = ["com.corp/a", "com.corp/b", "com.corp/c"].map(|name| [server(name, name), approval(name)]).concat();
    let (catalogue, api) = Catalogue::serving(SETTINGS, &records).await;
    walk(&api, "", "include_deleted=true").await;
    api.stop().await;
    catalogue.run(&["remove", "0:mcp:com.corp/a"]).await;
    for id in 0..2 {
        catalogue.advance(2 * 86_400);
        catalogue.import(&[record(id, &[])]).await;
    }
    let since = "updated_since=2027-01-16T00:00:00Z";
    let api = catalogue.serve().await;
    assert_eq!(names(&walk(&api, "/views/approved", since).await), json!(["com.corp/a"]));
    api.stop().await;
    catalogue.configure("[views]\napproved = {id_in = ['0:mcp:com.corp/c']}");
    assert_eq!(
        names(&walk(&catalogue.serve().await, "/views/approved", since).await),
        json!(["com.corp/a", "com.corp/b"])
    );
}

#[tokio::test]
async fn a_server_that_a_wider_view_takes_in_counts_as_updated() {
    let records = [server("com.corp/a", "a"), approval("com.corp/a"), server("com.corp/b", "b")];
    let (catalogue, api) = Catalogue::serving(SETTINGS, &records).await;
    walk(&api, "", "include_deleted=true").await;
    api.stop().await;
    catalogue.advance(3600);
    catalogue.configure("[views]\napproved = {mcp = true}");
    let changes = walk(&catalogue.serve().await, "/views/approved", "updated_since=2027-01-15T08:30:00Z").await;
    assert_eq!(names(&changes), json!(["com.corp/b"]));
}

#[tokio::test]
async fn a_malformed_record_is_served_in_a_form_that_clients_can_read() {
    let packages = json!([{"registryType": "npm", "identifier": "a"}, "junk", {"size": 1}]);
    let (_catalogue, api) =
        Catalogue::serving("", &[json!({"name": "com.corp/a", "title": 5, "packages": packages})]).await;
    let expected = json!({
        "name": "com.corp/a", "version": "0.0.0", "description": "com.corp/a",
        "packages": [{"registryType": "npm", "identifier": "a", "transport": {"type": "stdio"}}],
    });
    assert_eq!(pluck(&walk(&api, "", "version=0.0.0").await["servers"], "server"), json!([expected]));
}
