use crate::support::host::Host;
use crate::support::*;

#[tokio::test]
async fn search_and_status_work_alone_and_beside_a_running_server() {
    let catalogue = Catalogue::new("").await;
    catalogue.import(&[record(1, &["a"]), record_with_endpoint(2, "http://127.0.0.1:9/")]).await;
    let found = async |words: &[&str]| pluck(&catalogue.run_json(&[&["search"], words].concat()).await["agents"], "id");
    assert_eq!(found(&["--skill", "A"]).await, json!(["1:1"]));
    let _api = catalogue.serve().await;
    catalogue
        .import(&[
            json!({"chainId": 2, "agentId": 3, "rawJson": {"name": "evil\u{1b}[2J\u{9b} name", "a2aSkills": ["a"]}}),
        ])
        .await;
    assert_eq!(
        (found(&["--skill", "a"]).await, found(&["agent", "--chain", "1", "--limit", "1"]).await),
        (json!(["2:3", "1:1"]), json!(["1:2"]))
    );
    for words in [&["search", "evil"][..], &["search", "--json"], &["export"]] {
        let shown = catalogue.run(words).await;
        assert!(shown.contains("evil") && !shown.contains(['\u{1b}', '\u{9b}']), "{shown}");
    }
    assert_eq!(
        catalogue.run_json(&["status"]).await,
        json!({"agents": 3, "pendingFetches": 1, "oldestDueFetchAt": NOW, "failingFetches": 0, "indexLag": 0, "chains": []})
    );
}

#[tokio::test]
async fn check_says_which_skills_come_from_where_and_what_looked_wrong() {
    let catalogue = Catalogue::on(None, "");
    let registration = json!({"name": "N", "active": "maybe", "services": [{"name": "A2A", "endpoint": "https://a.example/card.json", "a2aSkills": ["one"]}, {"name": "OASF", "skills": ["two"]}]});
    let file = catalogue.write("agent.json", format!("{registration:#}"));
    let expected = format!(
        "{file}:1: registration \"N\"\n  skill: one, from the registration's A2A skills (a2aSkills_in and skills_in)\n  skill: two, from the OASF entry (skills_in only)\n  \
         check: BACK_REFERENCE ABSENT: no registration names an agent; add `registrations` with this agent's `agentId` and `agentRegistry`\n  \
         check: DOMAIN ABSENT: only an agent with a token can be vouched for; check its import record, with `chainId` and `agentId`\n  \
         check: CARD_SIGNATURE PENDING: the card, or its keys, have not been fetched yet\n  \
         would try: https://a.example/card.json\n  warning: `active` should be true or false; ignored \"maybe\"\n"
    );
    assert_eq!(catalogue.run(&["check", &file]).await, expected);
    let report = catalogue.run_json(&["check", &catalogue.write("card.json", card(&["x"]).to_string())]).await;
    assert_eq!(
        (&report["kind"], &report["skills"]),
        (&json!("agent card"), &json!([{"id": "x", "sources": ["CARD"]}]))
    );
    assert!(!catalogue.try_run(&["check", &catalogue.write("empty.json", "{}")]).await.unwrap().0);
    assert!(!catalogue.path("data").exists());
}

#[tokio::test]
async fn remove_takes_agents_or_a_chain_and_reports_an_unknown_one() {
    let (catalogue, api) =
        Catalogue::serving("", &[record(1, &[]), record(2, &[]), json!({"chainId": 2, "agentId": 3})]).await;
    assert_eq!(catalogue.try_run(&["remove", "1:1", "1:99"]).await.unwrap(), (false, "1 removed\n".to_owned()));
    catalogue.run(&["remove", "--chain", "2", "--imported"]).await;
    assert_eq!(api.ids(json!({})).await, json!(["2"]));
}

#[tokio::test]
async fn a_block_hides_an_agent_or_a_host_through_reimport_until_it_is_lifted() {
    let host = Host::start().await;
    let records = [
        record(1, &[]),
        record_with_endpoint(2, "https://deep.spam.example/a"),
        record_with_endpoint(3, "https://notspam.example/a"),
    ];
    let (catalogue, api) = Catalogue::serving("", &records).await;
    assert_eq!(catalogue.run(&["block", "1:1", "--host", "SPAM.example"]).await, "2 hidden\n");
    catalogue.run(&["remove", "--chain", "1", "--imported"]).await;
    catalogue.import(&records).await;
    assert_eq!(api.ids(json!({})).await, json!(["3"]));
    assert_eq!(catalogue.run(&["block"]).await, "agent 1:1\nhost spam.example\n");
    catalogue.run(&["unblock", "1:1", "spam.example"]).await;
    assert_eq!(api.ids(json!({})).await, json!(["1", "2", "3"]));

    catalogue.run(&["remove", "--chain", "1", "--imported"]).await;
    catalogue.import(&[json!({"name": "only a card", "url": "http://127.0.0.1:9/a2a"})]).await;
    assert_eq!(catalogue.run(&["block", "127.0.0.1"]).await, "1 hidden\n");
    catalogue.import(&[record_with_endpoint(4, &host.put("/card.json", card(&[])))]).await;
    catalogue.crawl().await;
    assert_eq!(host.requests().len(), 0);
}

#[tokio::test]
async fn flags_override_variables_which_override_the_file() {
    let catalogue = Catalogue::on(None, "");
    let file = catalogue.write_records("one.jsonl", &[record(1, &[])]);
    let flagged = catalogue.path("flag").display().to_string();
    for (folder, flags, uses_variable) in
        [("flag", &["--data", &flagged][..], true), ("variable", &[], true), ("data", &[], false)]
    {
        assert!(!catalogue.path(folder).exists());
        let mut command = catalogue.command(&[&["import", &file], flags].concat());
        command.envs(uses_variable.then(|| ("AGENTDEX_DATA", catalogue.path("variable"))));
        assert_eq!(finish(command).await.code, 0);
        assert!(catalogue.path(folder).join("catalogue.sqlite").exists(), "{folder}");
    }
}

#[tokio::test]
async fn a_key_variable_is_a_list_but_a_key_flag_is_never_split() {
    let catalogue = Catalogue::on(None, "");
    let mut command = catalogue.command(&["serve", "--read-key", "a,b"]);
    command.env("AGENTDEX_WRITE_KEY", "c,d");
    let (_process, mut api) = catalogue.spawn(command).await;
    for (key, status) in [("a,b", 200), ("a", 401), ("c", 200), ("c,d", 401)] {
        api.key = Some(key);
        assert_eq!(api.get("/api/v1/agents").await.status, status, "{key}");
    }
}

#[tokio::test]
async fn wrong_usage_exits_with_2_names_the_fault_and_keeps_secrets() {
    for (settings, words, variable, named) in [
        ("read_kye = 'sekrit'", &["status"][..], "UNRELATED", "read_kye"),
        ("chain = ['8453=https://rpc.test/sekrit']", &["status"], "UNRELATED", "`chain[0]`"),
        ("ipfs_gateway = 'gateway.test/sekrit'", &["status"], "UNRELATED", "`ipfs_gateway`"),
        ("[fetch]\nper_host = 0", &["status"], "UNRELATED", "`fetch.per_host` must be between"),
        ("", &["status"], "AGENTDEX_READ_KEYS", "did you mean AGENTDEX_READ_KEY"),
        ("", &["index", "--chain", "http://127.0.0.1:9/sekrit"], "UNRELATED", "ID=RPC_URL"),
        ("", &["index", "--chain", "77=http://127.0.0.1:9/sekrit"], "UNRELATED", "`identity_registry`"),
        ("", &["status", "--database-url", "mysql://me:sekrit@127.0.0.1"], "UNRELATED", "postgres://"),
        ("", &["remove"], "UNRELATED", "CHAIN:AGENTID"),
        ("", &["frobnicate"], "UNRELATED", "frobnicate"),
    ] {
        let catalogue = Catalogue::on(None, settings);
        let mut command = catalogue.command(words);
        command.env(variable, "sekrit");
        let finished = finish(command).await;
        assert!(
            finished.code == 2 && finished.stderr.contains(named) && !finished.stderr.contains("sekrit"),
            "{finished:?}"
        );
    }
    let unreachable =
        finish(Catalogue::on(Some("postgres://me:sekrit@127.0.0.1:9/x".to_owned()), "").command(&["index"])).await;
    assert!(
        unreachable.code == 1 && unreachable.stderr.contains("PostgreSQL") && !unreachable.stderr.contains("sekrit"),
        "{unreachable:?}"
    );
}

#[tokio::test]
async fn completions_are_printed() {
    assert_mentions(Catalogue::on(None, "").run(&["completions", "bash"]).await, "--open-registration");
}
