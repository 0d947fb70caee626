//! A month of flapping hosts, changing skills, transfers, kills and a rebuild, against a plain model.

use std::collections::BTreeMap;
use std::sync::Arc;

use fastrand::Rng;
use parking_lot::Mutex;

use super::DAY;
use crate::support::node::{Habits, Node, address};
use crate::support::scripted::{Scripted, reply, status};
use crate::support::*;

const INTERVAL: i64 = 8 * 3600;
const SKILLS: [&str; 3] = ["a", "b", "c"];

/// What a host really does. The first has a card and takes A2A calls, and the second is an MCP server.
#[derive(Clone, Default)]
struct Truth {
    is_down: bool,
    hangs: bool,
    /// Each skill's description.
    skills: BTreeMap<&'static str, String>,
}

async fn start_host(truth: &Arc<Mutex<Truth>>) -> Scripted {
    let truth = truth.clone();
    let host = Scripted::start(move |call| {
        let truth = truth.lock();
        let skills = truth.skills.iter().map(|(id, text)| json!({"id": id, "name": id, "description": text}));
        let skills: Vec<Value> = skills.collect();
        let url = format!("http://{}/a2a", call.headers["host"].to_str().unwrap());
        match call.method.as_str() {
            _ if truth.hangs => None,
            "GET" if call.path == "/card.json" => reply(json!({"name": "n", "url": url, "skills": skills}).to_string()),
            _ if truth.is_down => status(503),
            "tasks/get" => call.error(-32001),
            _ => call.result(json!({"tools": skills})),
        }
    });
    host.await
}

/// What the catalogue should know of one host's agents.
#[derive(Default)]
struct Model {
    skills: BTreeMap<&'static str, String>,
    failures: u32,
    /// When it was probed, and whether it then counted as up.
    probes: Vec<(i64, bool)>,
    events: Vec<Value>,
}

impl Model {
    fn look(&mut self, truth: &Truth, sees_skills_while_down: bool, now: i64) {
        let was_up = self.probes.last().map(|(_, is_up)| *is_up);
        self.failures = if truth.is_down { self.failures + 1 } else { 0 };
        let is_up = self.failures < 2;
        self.probes.push((now, is_up));
        let name = |is_up| if is_up { "ONLINE" } else { "OFFLINE" };
        if was_up == Some(!is_up) {
            self.events.push(json!([now, "HEALTH_CHANGED", null, name(!is_up), name(is_up)]));
        }
        if truth.is_down && !sees_skills_while_down {
            return;
        }
        for id in SKILLS.into_iter().filter(|_| was_up.is_some()) {
            let kind = match (self.skills.get(id), truth.skills.get(id)) {
                (before, after) if before == after => continue,
                (None, _) => "SKILL_ADDED",
                (_, None) => "SKILL_REMOVED",
                _ => "SKILL_CHANGED",
            };
            self.events.push(json!([now, kind, id, self.skills.get(id), truth.skills.get(id)]));
        }
        self.skills = truth.skills.clone();
    }

    /// A probe counts until the next, but for two intervals at most.
    fn uptime(&self, since: i64, now: i64) -> f64 {
        let next_times = self.probes.iter().skip(1).map(|(at, _)| *at).chain([now + 1]);
        let (mut up, mut observed) = (0, 0);
        for ((at, is_up), next) in self.probes.iter().zip(next_times) {
            let seconds = (next.min(at + 2 * INTERVAL) - since.max(*at)).max(0);
            observed += seconds;
            up += if *is_up { seconds } else { 0 };
        }
        up as f64 / observed as f64
    }
}

fn change_something(rng: &mut Rng, truth: &mut Truth) {
    truth.is_down ^= rng.u8(0..10) < if truth.is_down { 4 } else { 2 };
    let id = rng.choice(SKILLS).unwrap();
    match rng.u8(0..8) {
        0 => drop(truth.skills.remove(id)),
        1 | 2 => drop(truth.skills.insert(id, format!("version {}", rng.u8(0..3)))),
        _ => {}
    }
}

/// The run is dropped while it holds its leases and waits for answers.
async fn kill_a_run(catalogue: &Catalogue, truths: &[Arc<Mutex<Truth>>], hosts: &[Scripted]) {
    truths.iter().for_each(|truth| truth.lock().hangs = true);
    hosts.iter().for_each(|host| drop(host.take_calls()));
    let are_all_asked = eventually("the requests", async || hosts.iter().all(|host| host.call_count() > 0));
    tokio::select! { () = are_all_asked => {}, round = catalogue.crawl() => panic!("the run ended: {round}") }
    truths.iter().for_each(|truth| truth.lock().hangs = false);
    catalogue.advance(20);
}

/// As the model writes them, with a skill's description in place of its definition.
fn plain_events(history: &Value) -> Value {
    let side = |event: &Value, name: &str| match event[name].as_str().filter(|_| event["subject"].is_string()) {
        Some(definition) => definition.parse::<Value>().unwrap()["description"].take(),
        None => event[name].clone(),
    };
    let plain = |event: &Value| {
        json!([event["at"], event["kind"], event["subject"], side(event, "before"), side(event, "after")])
    };
    items(history).iter().map(plain).collect()
}

#[tokio::test]
async fn a_month_gives_exactly_the_history_and_uptime_of_a_plain_model() {
    for seed in 1..=test_rounds() {
        let mut rng = Rng::with_seed(seed);
        let truths: [Arc<Mutex<Truth>>; 2] = Default::default();
        let hosts = [start_host(&truths[0]).await, start_host(&truths[1]).await];
        let node = Node::recorded(Habits::default()).await;
        node.chain().truncate(1);
        // The last two share their server.
        let records = [
            record_with_endpoint(0, &hosts[0].url("/card.json")),
            with_server(1, &hosts[1].url("/mcp")),
            with_server(2, &hosts[1].url("/mcp")),
        ];
        for (id, record) in (0_u64..).zip(&records) {
            node.chain().register(id, format!("data:application/json,{}", record["rawJson"]));
        }
        let intervals = format!(
            "[fetch]\nrefresh_seconds = {INTERVAL}\nmcp_refresh_seconds = {INTERVAL}\nexpire_after_seconds = {}",
            60 * DAY
        );
        let catalogue = Catalogue::new(&format!("{}\n{intervals}", node.settings())).await;

        let mut models = [Model::default(), Model::default()];
        let mut owners = [0xabc; 3];
        let mut transfers: [Vec<Value>; 3] = Default::default();
        for round in 0..80 {
            if round > 0 {
                // Now and then nobody looks for two days.
                catalogue.advance(if round % 25 == 0 { 2 * DAY } else { INTERVAL as u64 });
                truths.iter().for_each(|truth| change_something(&mut rng, &mut truth.lock()));
            }
            if round % 16 == 8 {
                kill_a_run(&catalogue, &truths, &hosts).await;
            }
            let now = catalogue.clock.now();
            if round > 0 && rng.u8(0..6) == 0 {
                let (id, to) = (rng.usize(0..3), 1000 + round);
                node.chain().transfer(id as u64, owners[id], to);
                let [before, after] =
                    [std::mem::replace(&mut owners[id], to), to].map(|owner| format!("31337:{}", address(owner)));
                transfers[id].push(json!([now, "OWNER_CHANGED", null, before, after]));
            }
            catalogue.crawl().await;
            models[0].look(&truths[0].lock(), true, now);
            models[1].look(&truths[1].lock(), false, now);
            if round == 40 {
                catalogue.run(&["search"]).await;
                std::fs::remove_dir_all(catalogue.path("data/index")).unwrap();
                catalogue.run(&["search"]).await;
            }
        }

        catalogue.configure("");
        let (api, now) = (catalogue.serve().await, catalogue.clock.now());
        assert!(now - NOW > 30 * DAY as i64);
        for (id, transfers) in transfers.iter().enumerate() {
            let model = &models[id.min(1)];
            let expected = [&model.events[..], transfers, &[json!([NOW, "APPEARED", null, null, null])]].concat();
            let fields = "history(first: 1000) { at kind subject before after } healthSince lastChangedAt uptime week: uptime(days: 7)";
            let agent = api.agent(&format!("31337:{id}"), fields).await;
            assert_eq!(sorted(&plain_events(&agent["history"])), sorted(&json!(expected)), "seed {seed}, agent {id}");
            assert!(
                expected.len() > 15
                    && items(&agent["history"]).is_sorted_by_key(|event| -event["at"].as_i64().unwrap())
            );

            let last = |is_wanted: fn(&Value) -> bool| {
                expected.iter().filter(|event| is_wanted(&event[1])).filter_map(|event| event[0].as_i64()).max()
            };
            assert_eq!(agent["healthSince"], json!(last(|kind| kind == "HEALTH_CHANGED")));
            assert_eq!(agent["lastChangedAt"], json!(last(|kind| kind != "HEALTH_CHANGED")));
            for (field, days) in [("uptime", 30), ("week", 7)] {
                assert_eq!(
                    agent[field],
                    model.uptime(now - days * DAY as i64, now),
                    "seed {seed}, agent {id}, {field}"
                );
            }
        }
    }
}
