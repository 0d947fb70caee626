//! No acknowledged write is lost, and whatever happens to the index, it ends up equal to the store.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use crate::support::host::Host;
use crate::support::*;

const KILLS_PER_ROUND: usize = 27;

pub fn copy_folder(from: &Path, to: &Path) {
    std::fs::create_dir_all(to).unwrap();
    for entry in std::fs::read_dir(from).unwrap().map(Result::unwrap) {
        if entry.file_type().unwrap().is_dir() {
            copy_folder(&entry.path(), &to.join(entry.file_name()));
        } else {
            std::fs::copy(entry.path(), to.join(entry.file_name())).unwrap();
        }
    }
}

async fn contents(catalogue: &Catalogue) -> Value {
    let api = catalogue.serve().await;
    (api.everything().await, api.stop().await).0
}

async fn contents_after_rebuild(catalogue: &Catalogue) -> Value {
    std::fs::remove_dir_all(catalogue.path("data/index")).unwrap();
    contents(catalogue).await
}

#[tokio::test]
async fn sigkill_during_imports_crawls_and_registry_writes_loses_nothing_acknowledged() {
    let (host, mut rng) = (Host::start().await, fastrand::Rng::with_seed(8004));
    let catalogue = Catalogue::new("open_registration = true\nno_fetch = false\nallow_network = '127.0.0.1'\n[server]\nkeyless_writes_per_second = 0").await;
    let agent = |id: u64| record_with_endpoint(id, &host.put(&format!("/{id}.json"), card(&[&format!("skill{id}")])));
    let (mut acknowledged, mut cut_short) = (BTreeSet::new(), 0);
    let kills = KILLS_PER_ROUND * test_rounds() as usize;
    for round in 0..kills as u64 {
        let (server, api) = catalogue.spawn_server(&[]).await;
        let mut registered = Vec::new();
        let register = async {
            for id in (0..).map(|count| format!("{round}-{count}")) {
                let mut agent = rest_agent(&id, "x");
                agent["endpoint"] = json!({"type": "http", "url": host.url("/probe")});
                assert_eq!(api.post("/api/v1/agents", &agent).await.status, 201);
                registered.push(format!("0:rest:{id}"));
            }
        };
        let import_then_strike = async {
            let ids = round * 20..round * 20 + 20;
            let file = catalogue.write_records("whole.jsonl", &Vec::from_iter(ids.clone().map(agent)));
            assert_eq!(finish(catalogue.command(&["import", &file])).await.code, 0);
            let rewrites = Vec::from_iter((5000..7500).map(|id| record(id, &[&format!("round{round}")])));
            let file = catalogue.write_records("cut.jsonl", &rewrites);
            let mut importer = Process(catalogue.command(&["import", &file]).stdout(Stdio::null()).spawn().unwrap());
            tokio::time::sleep(Duration::from_millis(rng.u64(0..500))).await;
            cut_short += usize::from(importer.0.try_wait().unwrap().is_none());
            ids.map(|id| format!("1:{id}"))
        };
        tokio::select! { () = register => {}, imported = import_then_strike => acknowledged.extend(imported) }
        drop(server);
        acknowledged.extend(registered);
    }
    assert!(
        cut_short >= kills / 10 && acknowledged.len() > kills * 20 && host.requests().len() > kills,
        "the kills missed the work"
    );

    // The dead processes' leases run out, and their fetches are taken over.
    catalogue.sql("UPDATE fetches SET leased_until = 0").await;
    assert_eq!(finish(catalogue.command(&["index"])).await.code, 0);
    catalogue.configure("");
    let survived = contents(&catalogue).await;
    let found: BTreeSet<String> = serde_json::from_value(pluck(&survived["agents"], "id")).unwrap();
    assert_eq!(Vec::from_iter(acknowledged.difference(&found)), Vec::<&String>::new());
    assert_eq!(
        items(&survived["agents"]).iter().filter(|agent| agent["a2aSkills"].to_string().contains("skill")).count(),
        kills * 20
    );
    assert!(contents_after_rebuild(&catalogue).await == survived, "the index differs from the store");
}

#[tokio::test]
async fn an_index_that_is_deleted_truncated_garbled_or_swapped_is_rebuilt() {
    let (catalogue, other) = (Catalogue::new("").await, Catalogue::new("").await);
    catalogue.import(&Vec::from_iter((0..50).map(|id| record(id, &["ours"])))).await;
    other.import(&Vec::from_iter((0..50).map(|id| record(id, &["theirs"])))).await;
    let (expected, index) = (contents(&catalogue).await, catalogue.path("data/index"));
    assert_ne!(contents(&other).await, expected);
    assert_eq!(contents_after_rebuild(&catalogue).await, expected);

    let file_with = |extension: &str| {
        std::fs::read_dir(&index)
            .unwrap()
            .map(|entry| entry.unwrap().path())
            .find(|path| path.extension().is_some_and(|found| found == extension))
            .unwrap()
    };
    for extension in ["store", "term", "idx", "fast", "json"] {
        let file = if extension == "json" { index.join("meta.json") } else { file_with(extension) };
        let bytes = std::fs::read(&file).unwrap();
        std::fs::write(&file, &bytes[..bytes.len() / 2]).unwrap();
        assert_eq!(contents(&catalogue).await, expected, "a truncated .{extension}");
    }

    let (file, mut bytes) = (file_with("store"), std::fs::read(file_with("store")).unwrap());
    let at = bytes.windows(4).position(|window| window == b"ours").unwrap();
    bytes[at] = b'h';
    std::fs::write(file, bytes).unwrap();
    let api = catalogue.serve().await;
    eventually("the checksums are read", async || api.everything().await == expected).await;
    api.stop().await;

    std::fs::remove_dir_all(&index).unwrap();
    copy_folder(&other.path("data/index"), &index);
    assert_eq!(contents(&catalogue).await, expected);
}

#[tokio::test]
async fn an_older_backup_restored_under_the_index_wins_even_at_the_same_log_position() {
    for later_writes in [0, 1, 2] {
        let catalogue = Catalogue::on(None, "");
        catalogue.import(&[record(1, &["kept"])]).await;
        catalogue.run(&["backup", catalogue.path("backup").to_str().unwrap()]).await;
        catalogue.import(&[record(2, &["lost"])]).await;
        assert_eq!(contents(&catalogue).await["total"], 2);

        for suffix in ["-wal", "-shm"] {
            let _absent_after_a_clean_stop =
                std::fs::remove_file(catalogue.path(&format!("data/catalogue.sqlite{suffix}")));
        }
        std::fs::rename(catalogue.path("backup"), catalogue.path("data/catalogue.sqlite")).unwrap();
        catalogue.import(&Vec::from_iter((0..later_writes).map(|id| record(10 + id, &["new"])))).await;
        let restored = contents(&catalogue).await;
        assert!(restored["total"] == 1 + later_writes && !restored.to_string().contains("lost"), "{restored}");
    }
}
