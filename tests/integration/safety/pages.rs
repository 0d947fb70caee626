use crate::support::*;

async fn count_with(api: &Api, headers: &[(&str, &str)]) -> Reply {
    let request = api.request("POST", "/graphql").json(&json!({"query": "{ countAgents }"}));
    Reply::to(headers.iter().fold(request, |request, (name, value)| request.header(*name, *value))).await
}

#[tokio::test]
async fn by_default_only_own_pages_and_those_on_loopback_are_answered() {
    let (_catalogue, api) = Catalogue::serving("public_url = 'https://agents.corp.example'", &[]).await;
    let own = format!("http://{}", api.address);
    for origin in
        [&own, "https://agents.corp.example", "http://localhost:5173", "http://app.localhost", "http://[::1]:3"]
    {
        let reply = count_with(&api, &[("origin", origin)]).await;
        assert_eq!((reply.status, reply.headers["access-control-allow-origin"].to_str().unwrap()), (200, origin));
    }
    for origin in ["https://evil.example", "null", "http://localhost.evil.example", "http://127.0.0.1.evil.example"] {
        for (method, path) in
            [("POST", "/graphql"), ("OPTIONS", "/graphql"), ("GET", "/api/v1/agents"), ("POST", "/mcp")]
        {
            let reply = Reply::to(api.request(method, path).header("origin", origin)).await;
            assert!(reply.status == 403 && !reply.headers.contains_key("access-control-allow-origin"), "{reply:?}");
            assert_mentions(reply.text, "server.cors_origins");
        }
    }
}

#[tokio::test]
async fn a_rebound_name_neither_reads_nor_writes_but_the_proxy_and_the_public_name_do() {
    let settings = format!(
        "{OPEN}\npublic_url = 'https://agents.corp.example'\n[server]\ncors_origins = '*'\ntrusted_proxies = '127.0.0.1'"
    );
    let (_catalogue, api) = Catalogue::serving(&settings, &[]).await;
    let rebound = api.address.replace("127.0.0.1", "evil.example");
    let write = api.request("POST", "/api/v1/agents").json(&rest_agent("a", "x")).header("host", &rebound);
    let refused =
        Reply::to(write.header("origin", format!("http://{rebound}")).header("x-forwarded-for", "8.8.8.8")).await;
    assert_eq!((refused.status, api.ids(json!({})).await), (403, json!([])));
    assert_mentions(refused.text, "public_url");
    assert_eq!(count_with(&api, &[("host", "evil.example")]).await.status, 403);

    let through_proxy = [("host", "other.corp.example"), ("x-forwarded-for", "8.8.8.8")];
    for headers in [&[("host", "localhost:1")][..], &[("host", "Agents.Corp.Example")], &through_proxy] {
        assert_eq!(count_with(&api, headers).await.status, 200, "{headers:?}");
    }
    assert_eq!(count_with(&api, &[("origin", "https://anyone.example")]).await.status, 200);
}

#[tokio::test]
async fn every_foreign_file_of_graphiql_is_pinned() {
    let (_catalogue, api) = Catalogue::serving("", &[]).await;
    let page = api.get("/graphiql").await.text;
    let foreign = Vec::from_iter(page.split('<').filter(|tag| tag.contains("\"https://")));
    assert!(foreign.len() == 4 && foreign.iter().all(|tag| tag.contains("integrity=\"sha384-")), "{foreign:?}");
}

#[cfg(unix)]
#[tokio::test]
async fn only_its_owner_can_read_the_data_folder() {
    use std::fs::{Permissions, metadata, set_permissions};
    use std::os::unix::fs::PermissionsExt;

    let catalogue = Catalogue::on(None, "");
    let mode = |name: &str| metadata(catalogue.path(name)).unwrap().permissions().mode() & 0o777;
    let open_up = || set_permissions(catalogue.path("data"), Permissions::from_mode(0o755)).unwrap();
    catalogue.import(&[record(1, &[])]).await;
    assert_eq!(mode("data"), 0o700);
    open_up();
    catalogue.run(&["search"]).await;
    assert_eq!(mode("data"), 0o700);

    catalogue.write("data/notes.txt", "somebody else's");
    open_up();
    catalogue.run(&["search"]).await;
    assert_eq!(["data", "data/catalogue.sqlite", "data/index"].map(mode), [0o755, 0o600, 0o700]);
}
