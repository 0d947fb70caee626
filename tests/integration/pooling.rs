//! PostgreSQL behind PgBouncer, with no setting changed but the mode.

use std::process::{Command, Stdio};

use tempfile::TempDir;

use crate::support::*;

/// A catalogue whose connections go through a new PgBouncer.
async fn behind_pgbouncer(mode: &str) -> (Catalogue, Process, TempDir) {
    let mut url: url::Url = new_database().await.parse().unwrap();
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let (user, server_port, folder) = (url.username(), url.port().unwrap(), TempDir::new().unwrap());
    let settings = format!(
        "[databases]\n* = host=127.0.0.1 port={server_port} user={user}\n[pgbouncer]\nlisten_addr = 127.0.0.1\n\
         listen_port = {port}\nunix_socket_dir =\nauth_type = any\npool_mode = {mode}\n"
    );
    let file = folder.path().join("pgbouncer.ini");
    std::fs::write(&file, settings).unwrap();
    // It refuses to run as root.
    let other_user = if rustix::process::geteuid().is_root() { ["-u", "nobody"].as_slice() } else { &[] };
    let pooler = Command::new("/usr/sbin/pgbouncer").args(other_user).arg(file).stderr(Stdio::null()).spawn();
    let pooler = Process(pooler.unwrap());
    eventually("PgBouncer listens", async || std::net::TcpStream::connect(("127.0.0.1", port)).is_ok()).await;
    url.set_port(Some(port)).unwrap();
    (Catalogue::on(Some(url.into()), OPEN), pooler, folder)
}

#[tokio::test]
#[ignore = "needs TEST_POSTGRES_URL and Debian's pgbouncer"]
async fn session_mode_works_and_transaction_mode_is_refused_by_name() {
    let (catalogue, _pooler, _folder) = behind_pgbouncer("session").await;
    catalogue.import(&[record(1, &["a"])]).await;
    let api = catalogue.serve().await;
    assert_eq!(api.post("/api/v1/agents", &rest_agent("r", "x")).await.status, 201);
    assert_eq!(api.ids(json!({})).await, json!(["rest:r", "1"]));

    let (catalogue, _pooler, _folder) = behind_pgbouncer("transaction").await;
    for _ in 0..3 {
        assert_mentions(catalogue.try_run(&["status"]).await.unwrap_err(), "transaction mode");
    }
}
