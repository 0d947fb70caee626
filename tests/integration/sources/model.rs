//! Random imports, pulls, removals and damaged walks, against a plain statement of the rules.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;

use super::file_source;
use crate::support::*;

const AGENTS: u64 = 60;
const SOURCES: [&str; 3] = ["a", "b", "c"];
const FIELDS: [&str; 4] = ["agentName", "description", "atiOverallScore", "feedbackCount"];

type Record = BTreeMap<&'static str, Value>;
type Records = BTreeMap<u64, Record>;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Damage {
    None,
    CutWithinRow,
    CutBetweenRows,
    RepeatedAgent,
    BadRowWithId,
    BadRowWithoutId,
}

#[derive(Default)]
struct Model {
    imported: Records,
    pulled: BTreeMap<&'static str, Records>,
    withheld: BTreeMap<&'static str, BTreeSet<u64>>,
    /// The sources of the settings, and then the retired ones.
    order: Vec<&'static str>,
    first_seen: BTreeMap<u64, i64>,
}

impl Model {
    fn import(&mut self, id: u64, record: Record, replaces: bool) {
        let stored = self.imported.entry(id).or_default();
        stored.retain(|_, _| !replaces);
        stored.extend(record);
        stored.retain(|_, value| !value.is_null());
    }

    /// `spared` is the agent of a bad row whose id can be read.
    fn pull(&mut self, source: &'static str, listed: Records, spared: Option<u64>, has_doubt: bool) {
        let (stored, withheld) = (self.pulled.entry(source).or_default(), self.withheld.entry(source).or_default());
        let is_present = |id: &u64| listed.contains_key(id) || spared == Some(*id);
        let absent: BTreeSet<u64> = stored.keys().copied().filter(|id| !is_present(id)).collect();
        let is_too_many = absent.len() > 20 && absent.len() * 10 > stored.len();
        withheld.retain(|id| !is_present(id));
        if has_doubt || is_too_many {
            withheld.extend(absent.iter().filter(|_| !has_doubt));
            listed.into_iter().for_each(|(id, record)| stored.entry(id).or_default().extend(record));
        } else {
            withheld.clear();
            stored.retain(|id, _| !absent.contains(id));
            stored.extend(listed);
        }
    }

    fn agents(&mut self, now: i64) -> Value {
        let agents = (0..AGENTS).filter_map(|id| {
            let sources = self.order.iter().filter(|source| self.pulled[*source].contains_key(&id));
            let records: Vec<&Record> = self
                .imported
                .get(&id)
                .into_iter()
                .chain(sources.clone().map(|source| &self.pulled[source][&id]))
                .collect();
            records.first()?;
            let created_at = *self.first_seen.entry(id).or_insert(now);
            let mut agent =
                json!({"agentId": id.to_string(), "sources": Vec::from_iter(sources), "createdAtTime": created_at});
            for field in FIELDS {
                let fallback = if field == "agentName" { json!("") } else { Value::Null };
                agent[field] = records.iter().find_map(|record| record.get(field).cloned()).unwrap_or(fallback);
            }
            Some(agent)
        });
        agents.collect()
    }
}

fn random_record(rng: &mut Rng, has_nulls: bool) -> Record {
    let mut record = Record::new();
    for field in FIELDS {
        let number = rng.u8(1..100);
        match rng.u8(..6) {
            0 if has_nulls => record.insert(field, Value::Null),
            0..3 => None,
            _ if matches!(field, "agentName" | "description") => record.insert(field, json!(format!("text {number}"))),
            _ => record.insert(field, json!(number)),
        };
    }
    record
}

fn line(id: u64, record: &Record) -> String {
    let mut line = json!({"chainId": 1, "agentId": id});
    record.iter().for_each(|(field, value)| line[field] = value.clone());
    format!("{line}\n")
}

/// Writes a source's file, and tells the model what a walk of it will find.
fn publish(catalogue: &Catalogue, model: &mut Model, source: &'static str, rng: &mut Rng) {
    use Damage::*;
    let damage = *rng
        .choice(&[None, None, None, CutWithinRow, CutBetweenRows, RepeatedAgent, BadRowWithId, BadRowWithoutId])
        .unwrap();
    let last = if matches!(damage, CutWithinRow | CutBetweenRows) { rng.u64(2..AGENTS) } else { AGENTS };
    let ids: Vec<u64> = (0..last).filter(|id| *id == 0 || rng.u8(..10) > 0).collect();
    let mut listed: Records = ids.into_iter().map(|id| (id, random_record(rng, false))).collect();
    let spared = (damage == BadRowWithId).then(|| rng.u64(1..AGENTS));
    listed.retain(|id, _| spared != Some(*id));
    let whole: String = listed.iter().map(|(id, record)| line(*id, record)).collect();
    let text = match damage {
        None | CutBetweenRows => whole,
        CutWithinRow => whole + &line(last, &Record::new())[..rng.usize(1..20)],
        RepeatedAgent => whole + &line(0, &listed[&0]),
        BadRowWithId => format!("{{\"chainId\":1,\"agentId\":{},\"agentName\":\"cut\n{whole}", spared.unwrap()),
        BadRowWithoutId => format!("{{\"chainId\":1}}\n{whole}"),
    };
    catalogue.write(source, text);
    model.pull(source, listed, spared, matches!(damage, CutWithinRow | RepeatedAgent | BadRowWithoutId));
}

async fn take_step(catalogue: &Catalogue, model: &mut Model, rng: &mut Rng) {
    let (id, source) = (rng.u64(..AGENTS), rng.choice(model.order.clone()));
    match (rng.u8(..12), source) {
        (0..3, _) => {
            let (replaces, mut text) = (rng.u8(..3) == 0, String::new());
            for id in Vec::from_iter((0..25).map(|_| rng.u64(..AGENTS))) {
                let record = random_record(rng, true);
                text += &line(id, &record);
                model.import(id, record, replaces);
            }
            catalogue
                .run(&["import", &catalogue.write("import", text), if replaces { "--replace" } else { "--merge" }])
                .await;
        }
        (3, Some(source)) => {
            catalogue.run(&["remove", "--source", source]).await;
            model.order.retain(|other| *other != source);
            model.pulled.remove(source);
            model.withheld.remove(source);
        }
        (4, Some(source)) => {
            catalogue.run(&["remove", "--source", source, "--missing"]).await;
            let accepted = model.withheld.remove(source).unwrap_or_default();
            model.pulled.get_mut(source).unwrap().retain(|id, _| !accepted.contains(id));
        }
        (5, Some(_)) => {
            catalogue.try_run(&["remove", &format!("1:{id}")]).await.unwrap();
            model.pulled.values_mut().chain([&mut model.imported]).for_each(|records| drop(records.remove(&id)));
            model.withheld.values_mut().for_each(|ids| _ = ids.remove(&id));
        }
        (6, Some(_)) if id % 2 == 0 => {
            catalogue.run(&["remove", "--chain", "1", "--imported"]).await;
            model.imported.clear();
        }
        (6, Some(_)) => drop(catalogue.run(&["remove", "--chain", "1"]).await),
        _ => {
            let mut configured = SOURCES.to_vec();
            rng.shuffle(&mut configured);
            configured.truncate(rng.usize(1..=3));
            configured.iter().for_each(|source| publish(catalogue, model, source, rng));
            let settings =
                configured.iter().map(|source| file_source(source, catalogue.path(source).to_str().unwrap()));
            catalogue.configure(&String::from_iter(settings));
            catalogue.run(&["index"]).await;
            model.order.retain(|source| !configured.contains(source));
            model.order.splice(0..0, configured);
        }
    }
}

#[tokio::test]
async fn the_catalogue_equals_the_rules_after_any_order_of_steps() {
    let query = format!(
        "{{ searchAgentsGraph(first: 100, orderDirection: ASC) {{ agents {{ agentId sources createdAtTime {} }} }} }}",
        FIELDS.join(" ")
    );
    for seed in 0..2 * test_rounds() {
        let (catalogue, api) = Catalogue::serving("", &[]).await;
        let (mut model, mut rng) = (Model::default(), Rng::with_seed(seed));
        for step in 0..40 {
            catalogue.advance(60);
            take_step(&catalogue, &mut model, &mut rng).await;
            let (found, expected) =
                (api.settled().await.field(&query).await["agents"].take(), model.agents(catalogue.clock.now()));
            assert_eq!(pluck(&found, "agentId"), pluck(&expected, "agentId"), "seed {seed}, step {step}");
            items(&found)
                .iter()
                .zip(items(&expected))
                .for_each(|(found, expected)| assert_eq!(found, expected, "seed {seed}, step {step}"));
        }
        // An index that is built afresh has the same agents.
        api.stop().await;
        std::fs::remove_dir_all(catalogue.path("data/index")).unwrap();
        catalogue.configure("");
        assert_eq!(catalogue.serve().await.field(&query).await["agents"], model.agents(0), "seed {seed}");
    }
}
