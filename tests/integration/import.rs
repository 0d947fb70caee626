use std::io::Write;

use crate::support::host::Host;
use crate::support::*;

const REGISTRY: &str = "eip155:1:0x00000000000000000000000000000000000000aa";

fn summary(added: u64, updated: u64, unchanged: u64) -> Value {
    json!({"added": added, "updated": updated, "unchanged": unchanged, "rejected": 0})
}

#[tokio::test]
async fn utf16_without_a_mark_is_refused_with_advice() {
    let catalogue = Catalogue::new("").await;
    for bytes in [u16::to_le_bytes, u16::to_be_bytes] {
        let content: Vec<u8> = record(1, &["a"]).to_string().encode_utf16().flat_map(bytes).collect();
        let outcome = finish(catalogue.command(&["import", &catalogue.write("input", content)])).await;
        assert_mentions(outcome.stderr, "save it as UTF-8, or as UTF-16 with a byte-order mark");
    }
}

#[tokio::test]
async fn every_shape_and_encoding_reads_like_clean_json_lines() {
    let records = [record(1, &["café"]), record(2, &["b"])];
    let lines = format!("{}\n{}\n", records[0], records[1]);
    let utf16 = |text: &str, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect::<Vec<u8>>();
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    gzip.write_all(lines.as_bytes()).unwrap();
    let files: [(&str, Vec<u8>); 9] = [
        ("lines", lines.clone().into()),
        ("mark and CRLF", format!("\u{feff}\r\n{}", lines.replace('\n', "\r\n\r\n")).into()),
        ("UTF-16LE", utf16(&format!("\u{feff}{lines}"), u16::to_le_bytes)),
        ("UTF-16BE", utf16(&format!("\u{feff}{lines}"), u16::to_be_bytes)),
        ("gzip", gzip.finish().unwrap()),
        ("array", json!(records).to_string().into()),
        ("pretty array", format!("{:#}", json!(records)).into()),
        ("pretty objects", format!("{:#}\n{:#}", records[0], records[1]).into()),
        (
            "GraphQL answer",
            format!("{:#}", json!({"data": {"searchAgentsGraph": {"total": 2, "agents": records, "hasMore": false}}}))
                .into(),
        ),
    ];
    let (catalogue, api) = Catalogue::serving("", &[]).await;
    for (name, content) in files {
        assert_eq!(
            catalogue.run_json(&["import", &catalogue.write("input", content)]).await,
            summary(2, 0, 0),
            "{name}"
        );
        assert_eq!(api.ids(json!({"a2aSkills_in": ["CAFÉ"]})).await, json!(["1"]), "{name}");
        catalogue.run(&["remove", "--chain", "1", "--imported"]).await;
    }
}

#[tokio::test]
async fn a_record_replaces_its_predecessor_and_a_repeat_changes_nothing() {
    let (catalogue, api) = Catalogue::serving("", &[record(1, &["a"]), record(2, &["a"])]).await;
    let position = async || api.settled().await.field("{ searchAgentsGraph { changeCursor } }").await;
    let before = position().await;
    catalogue.advance(100);
    assert_eq!(catalogue.import(&[record(1, &["a"]), record(2, &["a"])]).await, summary(0, 0, 2));
    assert_eq!(position().await, before);
    assert_eq!(catalogue.import(&[record(1, &["b"]), record(3, &["a"])]).await, summary(1, 1, 0));
    assert_eq!(api.ids(json!({"a2aSkills_in": ["a"]})).await, json!(["2", "3"]));
}

#[tokio::test]
async fn a_bad_record_is_reported_with_file_line_and_cause_and_costs_only_itself() {
    let catalogue = Catalogue::new("").await;
    let cut = record(2, &["a"]).to_string();
    let lines = [
        &record(1, &["a"]).to_string(),
        &cut[..cut.len() - 9],
        &record(3, &["a"]).to_string(),
        r#"{"chainId": 1}"#,
        r#"{"chainId": 1, "agentId": "x\u001b[2J"}"#,
        "hello",
    ];
    let file = catalogue.write(
        "mixed.jsonl",
        [lines.join("\n").as_bytes(), b"\n{\"chainId\":1,\"agentId\":9,\"agentName\":\"\xe9\"}"].concat(),
    );
    let finished = finish(catalogue.command(&["import", &file])).await;
    assert_eq!((finished.code, finished.stdout.as_str()), (1, "2 added, 0 updated, 0 unchanged, 5 rejected\n"));
    for expected in [
        "mixed.jsonl:2: the JSON is cut off",
        ":4: the record has no `agentId`",
        ":5: `agentId` must be",
        ":6: expected a JSON object",
        ":7: the text is not valid UTF-8",
    ] {
        assert_mentions(&finished.stderr, expected);
    }
    assert!(!finished.stderr.contains('\x1b'));
    assert_eq!(catalogue.serve().await.ids(json!({})).await, json!(["1", "3"]));
}

#[tokio::test]
async fn a_bare_registration_may_claim_a_free_identity_but_never_takes_one() {
    let (catalogue, api) = Catalogue::serving("", &[record(7, &["real"])]).await;
    let claimant = |name: &str, id: u64, skill: &str| {
        json!({"name": name, "a2aSkills": [skill], "registrations": [{"agentId": null}, {"agentId": id, "agentRegistry": REGISTRY}]}).to_string()
    };
    for (name, id, skill) in [("a", 7, "usurper"), ("b", 8, "old"), ("b", 8, "first"), ("c", 8, "usurper")] {
        catalogue.run(&["import", &catalogue.write(&format!("{name}.json"), claimant(name, id, skill))]).await;
    }
    assert_eq!(api.agent("1:7", "a2aSkills").await["a2aSkills"], json!(["real"]));
    assert_eq!(
        api.agent("1:8", "a2aSkills agentRegistry").await,
        json!({"a2aSkills": ["first"], "agentRegistry": REGISTRY})
    );
    let usurpers = api
        .field(
            r#"{ searchAgentsGraph(where: {a2aSkills_in: ["usurper"]}) { agents { chainId indexing { warnings } } } }"#,
        )
        .await;
    assert_eq!(pluck(&usurpers["agents"], "chainId"), json!([0, 0]));
    assert_mentions(&usurpers, "the claim was ignored");
}

#[tokio::test]
async fn on_standard_input_only_a_document_of_the_same_name_replaces_a_claim() {
    let catalogue = Catalogue::new("").await;
    for (name, skill, outcome) in [("A", "old", "1 added"), ("B", "usurper", "1 added"), ("A", "new", "1 updated")] {
        let document =
            json!({"name": name, "a2aSkills": [skill], "registrations": [{"agentId": 5, "agentRegistry": REGISTRY}]});
        let mut command = catalogue.command(&["import", "-"]);
        command.stdin(std::fs::File::open(catalogue.write("piped", document.to_string())).unwrap());
        assert_mentions(finish(command).await.stdout, outcome);
    }
    assert_eq!(catalogue.serve().await.agent("1:5", "a2aSkills").await["a2aSkills"], json!(["new"]));
}

#[tokio::test]
async fn a_doubtful_value_in_a_record_is_kept_and_reported() {
    let catalogue = Catalogue::new("").await;
    let file =
        catalogue.write_records("times.jsonl", &[json!({"chainId": 1, "agentId": 1, "createdAtTime": NOW * 1000})]);
    let finished = finish(catalogue.command(&["import", &file])).await;
    assert_eq!(finished.code, 0);
    assert_mentions(finished.stderr, "times.jsonl:1: warning: `createdAtTime` is in Unix seconds");
}

#[tokio::test]
async fn bare_cards_and_urls_in_a_folder_get_stable_off_chain_ids() {
    let (host, (catalogue, api)) = (Host::start().await, Catalogue::serving("", &[]).await);
    let urls = [
        host.put("/card.json", card(&["from_card"])),
        host.put("/me.json", record(0, &["from_registration"])["rawJson"].clone()),
    ];
    catalogue.write("agents/deep/card.json", card(&["first"]).to_string());
    catalogue.write("agents/urls.txt", urls.join("\n"));
    catalogue.write("agents/notes.md", "not agents");
    let folder = catalogue.path("agents").display().to_string();
    assert_eq!(catalogue.run_json(&["import", &folder]).await, summary(3, 0, 0));
    assert_eq!(host.requests().len(), 0);

    let id = api.ids(json!({"a2aSkills_in": ["first"]})).await;
    catalogue.write("agents/deep/card.json", card(&["second"]).to_string());
    assert_eq!(catalogue.run_json(&["import", &folder]).await, summary(0, 1, 2));
    assert_eq!(api.ids(json!({"a2aSkills_in": ["second"]})).await, id);
    catalogue.crawl().await;
    assert_eq!(
        api.ids(json!({"a2aSkills_in": ["from_card", "from_registration"]})).await,
        json!(urls.map(|url| format!("url:{url}")))
    );
}

#[tokio::test]
async fn a_chain_is_bound_to_one_registry() {
    let with_registry = |id: u64, registry: &str| json!({"chainId": 1, "agentId": id, "agentRegistry": registry});
    let catalogue = Catalogue::new("").await;
    let file = catalogue
        .write_records("two.jsonl", &[with_registry(1, REGISTRY), with_registry(2, &REGISTRY.replace("aa", "bb"))]);
    assert_eq!(
        catalogue.try_run(&["import", &file]).await.unwrap(),
        (false, "1 added, 0 updated, 0 unchanged, 1 rejected\n".to_owned())
    );
    assert_mentions(
        catalogue.try_run(&["index", "--chain", "1=http://127.0.0.1:9"]).await.unwrap_err(),
        "is bound to the registry",
    );
}

#[tokio::test]
async fn export_then_import_gives_the_same_search_results() {
    let host = Host::start().await;
    let mut scored = record(u64::MAX, &["a"]);
    (scored["feedbackCount"], scored["feedbackAverageScore"], scored["agentAccount"]) =
        (json!(3), json!(4.5), json!("0xAB"));
    let fetched = json!({"chainId": 8453, "agentId": "5", "agentUri": host.put("/r", record_with_endpoint(0, &host.put("/c.json", card(&["fetched"])))["rawJson"].clone())});
    let (first, api) = Catalogue::serving(
        "",
        &[scored, fetched, card(&["bare"]), json!({"chainId": 1, "agentId": 2, "agentUri": "nonsense"})],
    )
    .await;
    first.crawl().await;

    let second = Catalogue::new("").await;
    second.advance(1000);
    assert_eq!(
        second.run_json(&["import", &second.write("export.jsonl", first.run(&["export"]).await)]).await,
        summary(4, 0, 0)
    );
    let everything = api.everything().await;
    assert_mentions(&everything, "fetched");
    assert_eq!(second.serve().await.everything().await, everything);
}

#[tokio::test]
async fn different_cards_with_one_name_and_address_in_one_folder_are_all_kept() {
    let (catalogue, api) = Catalogue::serving("", &[]).await;
    for (file, skill) in [("a", "book"), ("b", "cancel"), ("copy of a", "book")] {
        let card = json!({"name": "Hotel", "url": "http://127.0.0.1:9/", "skills": [{"id": skill}]});
        catalogue.write(&format!("cards/{file}.json"), card.to_string());
    }
    for _ in 0..2 {
        catalogue.run(&["import", catalogue.path("cards").to_str().unwrap()]).await;
        let agents = api.settled().await.field("{ agents { a2aSkills } }").await;
        assert_eq!(sorted(&pluck(&agents, "a2aSkills")), sorted(&json!([["book"], ["cancel"]])));
    }
}
