//! A clock that is set back, a frozen writer, too few files and a full disk.

use std::time::Duration;

use sea_orm::{ConnectionTrait, TransactionTrait};

use crate::support::*;

#[tokio::test]
async fn a_clock_that_is_set_back_locks_no_caller_out() {
    let (catalogue, api) = Catalogue::serving("[server]\nreads_per_second = 1", &[]).await;
    let read = async || api.get("/api/v1/agents").await.status;
    assert_eq!([read().await, read().await], [200, 429]);
    catalogue.clock.set_back(Duration::from_secs(3600));
    catalogue.advance(1);
    assert_eq!([read().await, read().await], [200, 429]);
}

#[tokio::test]
async fn writes_behind_a_frozen_writer_get_503_and_work_again_when_it_goes_on() {
    let (catalogue, api) = Catalogue::serving(&format!("{OPEN}\nwrite_timeout_ms = 200"), &[]).await;
    let frozen = catalogue.connect().await.begin().await.unwrap();
    let take_lock = match catalogue.database_url {
        Some(_) => "SELECT pg_advisory_xact_lock(8004)",
        None => "UPDATE stored_format SET version = version",
    };
    frozen.execute_unprepared(take_lock).await.unwrap();
    let register = async |id: &str| api.post("/api/v1/agents", &rest_agent(id, "x")).await;
    for refused in futures_util::future::join_all(["a", "b", "c"].map(register)).await {
        assert_eq!((refused.status, refused.headers.contains_key("retry-after")), (503, true));
        assert_mentions(refused.text, "within the limit of 200ms; a suspended `import`");
    }
    assert_eq!(api.field("{ countAgents }").await, 0);

    frozen.rollback().await.unwrap();
    eventually("a write succeeds", async || register("d").await.status == 201).await;
    assert_eq!(api.ids(json!({})).await, json!(["rest:d"]));
}

#[cfg(target_os = "linux")]
#[tokio::test]
#[ignore = "needs `prlimit`"]
async fn idle_connections_leave_files_for_the_index() {
    rlimit::increase_nofile_limit(4096).unwrap();
    let catalogue = Catalogue::on(None, "[server]\nclient_timeout_ms = 600000");
    let (_process, api) = catalogue.spawn(catalogue.command_through(&["prlimit", "--nofile=1024"], &["serve"])).await;
    assert_mentions(catalogue.log(), "the limit on open files is too low");
    let mut idle = Vec::new();
    for _ in 0..1100 {
        idle.push(tokio::net::TcpStream::connect(&api.address).await.unwrap());
    }
    let newcomer = Api::new(api.address.clone(), None);
    let is_turned_away =
        async || newcomer.request("GET", "/health").send().await.is_ok_and(|reply| reply.status() == 503);
    eventually("every place is taken", is_turned_away).await;
    catalogue.import(&[record(1, &["x"])]).await;
    assert_eq!(api.ids(json!({})).await, json!(["1"]));
    assert!(!catalogue.log().contains("Too many open files"), "{}", catalogue.log());
}

#[cfg(target_os = "linux")]
#[tokio::test]
#[ignore = "needs PostgreSQL, and `unshare` to mount a small disk"]
async fn an_index_on_a_full_disk_says_so_and_recovers() {
    let catalogue = Catalogue::on(Some(new_database().await), "");
    let data = catalogue.path("data").display().to_string();
    std::fs::create_dir(&data).unwrap();
    let launcher = ["unshare", "-rm", "sh", "-c", r#"mount -t tmpfs -o size=4m none "$0" && exec "$@""#, &data];
    let (process, api) = catalogue.spawn(catalogue.command_through(&launcher, &["serve"])).await;
    let ballast = format!("/proc/{}/root{data}/ballast", process.0.id());
    std::fs::write(&ballast, vec![0; 4 << 20]).unwrap_err();
    catalogue.import(&[record(1, &["x"])]).await;
    eventually("the log names the cause", async || catalogue.log().contains("only 0 MiB of space left")).await;

    std::fs::remove_file(ballast).unwrap();
    assert_eq!(api.ids(json!({})).await, json!(["1"]));
}
