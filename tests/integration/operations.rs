use crate::support::host::Host;
use crate::support::*;

#[tokio::test]
async fn a_second_server_on_one_data_folder_is_refused_by_name() {
    let (catalogue, _api) = Catalogue::serving("", &[]).await;
    let expected = format!("another `agentdex serve` is using the data folder {}", catalogue.path("data").display());
    assert_eq!(catalogue.start().await.err().unwrap().to_string(), expected);
}

#[tokio::test]
async fn a_database_from_a_newer_version_is_refused_untouched() {
    let catalogue = Catalogue::new("").await;
    catalogue.import(&[record(1, &["a"])]).await;
    catalogue.sql("INSERT INTO seaql_migrations VALUES ('m999_future', 0)").await;
    let file = || std::fs::read(catalogue.path("data/catalogue.sqlite")).ok();
    let before = file();
    assert_mentions(catalogue.start().await.err().unwrap(), "newer agentdex (migration `m999_future`)");
    assert!(catalogue.try_run(&["remove", "1:1"]).await.is_err() && file() == before);
    catalogue.sql("DELETE FROM seaql_migrations WHERE version = 'm999_future'").await;
    assert_eq!(catalogue.serve().await.ids(json!({})).await, json!(["1"]));
}

#[tokio::test]
async fn until_the_index_is_there_ready_is_503_and_a_write_says_that_it_is_not_searchable() {
    let catalogue = Catalogue::new(OPEN).await;
    let lock = std::fs::File::create(catalogue.write("data/index.lock", "")).unwrap();
    lock.lock().unwrap();
    let api = catalogue.start().await.unwrap();
    assert_eq!([api.get("/health").await.status, api.get("/ready").await.status], [200, 503]);
    let agent = rest_agent("early", "x");
    let (written, read) = tokio::join!(api.post("/api/v1/agents", &agent), api.get("/graphql?query={countAgents}"));
    assert_eq!(
        (written.status, written.headers["x-agentdex-searchable"].to_str().unwrap(), read.status),
        (201, "false", 503)
    );
    drop(lock);
    assert_eq!(api.ready().await.ids(json!({})).await, json!(["rest:early"]));
}

#[tokio::test]
async fn a_backup_taken_while_serving_opens_as_a_catalogue() {
    let catalogue = Catalogue::on(None, OPEN);
    catalogue.import(&[record(1, &["a"])]).await;
    let api = catalogue.serve().await;
    api.post("/api/v1/agents", &rest_agent("r", "x")).await;
    let restored = Catalogue::on(None, "");
    restored.write("data/placeholder", "");
    let file = restored.path("data/catalogue.sqlite").display().to_string();
    catalogue.run(&["backup", &file]).await;
    assert_mentions(catalogue.try_run(&["backup", &file]).await.unwrap_err(), "exists already");
    assert_eq!(restored.serve().await.everything().await, api.everything().await);
}

#[tokio::test]
async fn metrics_cover_requests_index_fetches_and_chains() {
    let (host, node) = (Host::start().await, node::Node::recorded(Default::default()).await);
    node.chain().truncate(5);
    let records = [
        record_with_endpoint(1, &host.put("/card.json", card(&["a"]))),
        record_with_endpoint(2, &host.url("/none.json")),
    ];
    let (_catalogue, api) =
        Catalogue::serving(&format!("no_fetch = false\nallow_network = '127.0.0.1'\n{}", node.settings()), &records)
            .await;
    api.get("/api/v1/agents/secret-name").await;
    for line in [
        r#"agentdex_request_duration_seconds_count{route="/api/v1/agents/{id}",status="404"} 1"#,
        r#"agentdex_fetches_total{kind="card",outcome="ok"} 1"#,
        r#"agentdex_fetches_total{kind="card",outcome="failed"} 1"#,
        r#"agentdex_chain_lag_blocks{chain_id="31337"} 0"#,
        "agentdex_fetch_backlog 0",
        "agentdex_index_lag_changes 0",
        "agentdex_agents 2",
    ] {
        eventually(line, async || api.get("/metrics").await.text.lines().any(|found| found == line)).await;
    }
}

#[cfg(unix)]
#[tokio::test]
async fn json_logs_carry_request_ids_but_no_key_and_sigterm_ends_cleanly() {
    let catalogue = Catalogue::new("read_key = 'sekrit'").await;
    let mut command = catalogue.command(&["serve", "--log-format", "json"]);
    command.env("RUST_LOG", "agentdex=debug");
    let (mut process, api) = catalogue.spawn(command).await;
    let id_for = async |given: &str| {
        Reply::to(api.request("GET", "/health").header("x-request-id", given)).await.headers["x-request-id"].clone()
    };
    assert_eq!(id_for("trace-1").await, "trace-1");
    assert_eq!(id_for("\"forged\"").await.len(), 16);
    let mut socket = Socket::open(&api, "/agentchat?key=sekrit").await.unwrap();

    rustix::process::kill_process(rustix::process::Pid::from_child(&process.0), rustix::process::Signal::TERM).unwrap();
    assert_eq!(socket.next().await["closed"], 1001);
    eventually("the process ends", async || process.0.try_wait().unwrap().is_some()).await;
    assert!(process.0.wait().unwrap().success());
    let lines: Vec<Value> = catalogue.log().lines().map(|line| line.parse().unwrap()).collect();
    assert!(lines.iter().any(|line| line["request_id"] == "trace-1" && line["status"] == 200));
    assert!(!catalogue.log().contains("sekrit"));
}

#[tokio::test]
#[ignore = "needs `unshare`, to mount a small disk"]
async fn a_full_disk_gives_a_clear_error_corrupts_nothing_and_needs_no_restart() {
    let catalogue = Catalogue::on(None, OPEN);
    let data = catalogue.path("data").display().to_string();
    std::fs::create_dir(&data).unwrap();
    let launcher = ["unshare", "-rm", "sh", "-c", r#"mount -t tmpfs -o size=24m none "$0" && exec "$@""#, &data];
    let (process, api) = catalogue.spawn(catalogue.command_through(&launcher, &["serve"])).await;
    let disk = format!("/proc/{}/root{data}", process.0.id());
    let register = async |id: usize| {
        let mut agent = rest_agent(&format!("{id:04}"), "x");
        agent["description"] = "word ".repeat(20_000).into();
        api.post("/api/v1/agents", &agent).await
    };
    assert_eq!(register(0).await.status, 201);
    std::fs::write(format!("{disk}/ballast"), vec![0; 24 << 20]).unwrap_err();

    let refused = register(1).await;
    assert_eq!((refused.status, refused.text.as_str()), (503, "the database's disk is full\n"));
    assert_eq!(api.field("{ countAgents }").await, 1);
    std::fs::remove_file(format!("{disk}/ballast")).unwrap();
    assert_eq!(register(2).await.status, 201);
    assert_eq!(api.ready().await.ids(json!({})).await, json!(["rest:0000", "rest:0002"]));
}

#[tokio::test]
async fn restore_replaces_only_an_idle_catalogue_and_only_with_a_whole_backup() {
    let catalogue = Catalogue::on(None, "");
    catalogue.import(&[record(1, &["a"])]).await;
    let backup = catalogue.path("backup.sqlite").to_str().unwrap().to_owned();
    catalogue.run(&["backup", &backup]).await;
    let (process, api) = catalogue.spawn_server(&[]).await;
    catalogue.import(&[record(2, &["a"])]).await;
    assert_eq!(api.ids(json!({})).await, json!(["1", "2"]));
    assert_mentions(catalogue.try_run(&["restore", &backup]).await.unwrap_err(), "in use");
    // The kill leaves SQLite's log behind, which must not reach the restored file.
    drop(process);

    let whole = std::fs::read(&backup).unwrap();
    for bad in [&b""[..], b"not a database", &whole[..whole.len() / 2]] {
        let refusal = catalogue.try_run(&["restore", &catalogue.write("bad", bad)]).await.unwrap_err();
        assert_mentions(refusal, "is not a whole backup");
    }
    assert_mentions(catalogue.run(&["restore", &backup]).await, "1 agents restored");
    let api = catalogue.serve().await;
    assert_eq!(api.ids(json!({})).await, json!(["1"]));
    api.stop().await;
    let replaced = catalogue.path("data/catalogue.sqlite.before-restore");
    assert_mentions(catalogue.run(&["restore", replaced.to_str().unwrap()]).await, "2 agents restored");
}
