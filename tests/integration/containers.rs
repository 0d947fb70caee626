//! Running from cron or in a container: variables, secret files, health checks and interruptions.

use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};

use crate::support::node::{Habits, Node};
use crate::support::*;

#[tokio::test]
async fn a_key_from_a_file_closes_reads_and_health_needs_no_key() {
    let catalogue = Catalogue::new("").await;
    let mut command = catalogue.command(&["serve"]);
    command.env("AGENTDEX_READ_KEY_FILE", catalogue.write("key", "sekrit\n")).env("AGENTDEX_SERVER_MAX_PAGE_SIZE", "7");
    let (process, mut api) = catalogue.spawn(command).await;
    assert_eq!(api.get("/graphql?query={countAgents}").await.status, 401);
    api.key = Some("sekrit");
    assert_mentions(api.error("{ searchAgentsGraph(first: 8) { total } }").await, "7");

    let health = async || finish(catalogue.command(&["health", "--listen", &api.address])).await;
    assert_eq!(health().await.code, 0);
    drop(process);
    let down = health().await;
    assert_eq!(down.code, 1);
    assert_mentions(down.stderr, "no server answers");
}

#[tokio::test]
async fn a_variable_that_cannot_be_meant_is_refused_by_name() {
    let catalogue = Catalogue::new("").await;
    for (name, value, reason) in [
        ("AGENTDEX_READ_KEY_FILE", catalogue.write("empty", "\n"), "is empty"),
        ("AGENTDEX_DATABASE_URL_FILE", "no-such-file".to_owned(), "cannot read no-such-file"),
        ("AGENTDEX_READKEY", "sekrit".to_owned(), "did you mean AGENTDEX_READ_KEY?"),
        ("AGENTDEX_FETCH_PER_HOST", "sekrit".to_owned(), "AGENTDEX_FETCH_PER_HOST: invalid type"),
    ] {
        let mut command = catalogue.command(&["status"]);
        command.env(name, value);
        let refused = finish(command).await;
        assert!(refused.code == 2 && !refused.stderr.contains("sekrit"), "{refused:?}");
        assert_mentions(refused.stderr, reason);
    }
}

#[tokio::test]
async fn a_chain_can_be_described_by_variables_alone() {
    let (node, catalogue) = (Node::recorded(Habits::default()).await, Catalogue::new("").await);
    let mut command = catalogue.command(&["index"]);
    command.env("AGENTDEX_CHAIN_31337_RPC_URL_FILE", catalogue.write("url", &node.url));
    command.env("AGENTDEX_CHAIN_31337_IDENTITY_REGISTRY", node.chain().contracts["identity"].as_str().unwrap());
    assert_mentions(finish(command).await.stdout, "7 agents stored");
}

#[tokio::test]
async fn index_in_the_wrong_folder_warns_and_creates_nothing() {
    let catalogue = Catalogue::on(None, "");
    let run = finish(catalogue.command(&["index"])).await;
    assert_mentions(&run.stderr, "no catalogue");
    assert!(run.code == 0 && !catalogue.path("data").exists());
}

#[tokio::test]
async fn static_agents_stay_without_a_settings_file_and_go_with_one_that_lacks_them() {
    let catalogue = Catalogue::on(None, "[[static_agent]]\nid = 'fixed'\ncapabilities = ['a']");
    catalogue.serve().await.stop().await;
    let data = catalogue.path("data").display().to_string();
    let mut command = catalogue.command(&["serve", "--data", &data, "--listen", "127.0.0.1:0", "--no-fetch"]);
    command.env_remove("AGENTDEX_CONFIG");
    let (process, api) = catalogue.spawn(command).await;
    assert_eq!(api.ids(json!({})).await, json!(["announce:fixed"]));
    drop(process);
    catalogue.configure("");
    assert_eq!(catalogue.serve().await.ids(json!({})).await, json!([]));
}

#[tokio::test]
async fn an_interrupted_backup_leaves_no_hidden_copy() {
    let catalogue = Catalogue::on(None, "");
    catalogue.import(&[record(1, &["a"])]).await;
    catalogue.sql("CREATE TABLE ballast AS SELECT zeroblob(200000000)").await;
    let folder = catalogue.path("backups");
    std::fs::create_dir(&folder).unwrap();
    let files = || Vec::from_iter(folder.read_dir().unwrap().map(|entry| entry.unwrap().file_name()));
    let file = folder.join("copy").display().to_string();
    for signal in [Signal::TERM, Signal::KILL] {
        let mut process = Process(catalogue.command(&["backup", &file]).stderr(Stdio::null()).spawn().unwrap());
        eventually("the backup starts", async || !files().is_empty()).await;
        kill_process(Pid::from_child(&process.0), signal).unwrap();
        assert!(!process.0.wait().unwrap().success(), "the signal missed the work");
        // Nothing can tidy up after SIGKILL, so that copy has a plain name and the next backup replaces it.
        let is_expected =
            |name: &std::ffi::OsString| signal == Signal::KILL && name.to_string_lossy().starts_with("copy.partial");
        assert!(files().iter().all(is_expected), "{:?}", files());
    }
    catalogue.run(&["backup", &file]).await;
    assert_eq!(files(), ["copy"]);
}
