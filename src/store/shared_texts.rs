//! Keeps a long text once, however many agents, log entries and undo entries have it.
//!
//! In stored JSON such a string is replaced by its name between two marks. The text goes with its last use.

use std::collections::{BTreeMap, HashMap, HashSet};

use alloy_primitives::hex;
use sea_orm::sea_query::{Expr, ExprTrait};
use sea_orm::{ColumnTrait, ConnectionTrait, EntityTrait, QueryFilter, QuerySelect};
use sha2::{Digest, Sha256};

use super::entities::shared_texts::{self, Column};
use super::{Result, StoreError, bulk};

/// A shorter text costs less in its row than a lookup does.
const SHORTEST_SHARED_BYTES: usize = 2048;
/// JSON escapes every control character, so this occurs nowhere else.
const MARK: char = '\u{1}';
/// The SQL pattern of JSON that names a shared text.
pub const NAMES_A_TEXT: &str = "%\u{1}%";

fn names_in(stored: &str) -> impl Iterator<Item = &str> {
    stored.split(MARK).skip(1).step_by(2)
}

pub fn names_any(stored: &str) -> bool {
    stored.contains(MARK)
}

/// About the length that stored JSON has with its texts put back.
pub fn whole_length(stored: &str) -> usize {
    let length_of = |name: &str| name.split('-').next()?.parse::<usize>().ok();
    stored.len() + names_in(stored).filter_map(length_of).sum::<usize>()
}

/// Where the string that opens at `start` ends, its quote included.
fn end_of_string(json: &[u8], start: usize) -> usize {
    let mut place = start + 1;
    while let Some(ahead) = json.get(place..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest)) {
        if json[place + ahead] == b'"' {
            return place + ahead + 1;
        }
        place += ahead + 2;
    }
    json.len()
}

/// The long texts of rows that are about to be written.
#[derive(Default)]
pub struct NewUses(BTreeMap<String, shared_texts::Model>);

impl NewUses {
    /// Gives the JSON as it is stored.
    pub fn take_from(&mut self, json: String) -> String {
        if json.len() < SHORTEST_SHARED_BYTES {
            return json;
        }
        let mut stored = String::new();
        let mut rest = json.as_str();
        while let Some(start) = rest.find('"') {
            let end = end_of_string(rest.as_bytes(), start);
            let literal = &rest[start..end];
            if literal.len() < SHORTEST_SHARED_BYTES {
                stored.push_str(&rest[..end]);
            } else {
                let name = format!("{}-{}", literal.len(), hex::encode(Sha256::digest(literal)));
                stored.push_str(&format!("{}{MARK}{name}{MARK}", &rest[..start]));
                let unused =
                    |name: &String| shared_texts::Model { name: name.clone(), uses: 0, literal: literal.into() };
                self.0.entry(name).or_insert_with_key(unused).uses += 1;
            }
            rest = &rest[end..];
        }
        stored + rest
    }

    pub async fn save(mut self, db: &impl ConnectionTrait) -> Result<()> {
        let mut more_uses = HashMap::new();
        for names in Vec::from_iter(self.0.keys().cloned()).chunks(bulk::ROWS_PER_STATEMENT) {
            let known = shared_texts::Entity::find().filter(Column::Name.is_in(names.iter().cloned()));
            for name in known.select_only().column(Column::Name).into_tuple::<String>().all(db).await? {
                more_uses.extend(self.0.remove(&name).map(|text| (name, text.uses)));
            }
        }
        change_uses(db, more_uses).await?;
        bulk::upsert(db, &Vec::from_iter(self.0.into_values())).await
    }
}

async fn change_uses(db: &impl ConnectionTrait, changes: HashMap<String, i64>) -> Result<()> {
    let mut by_change: BTreeMap<i64, Vec<String>> = BTreeMap::new();
    for (name, change) in changes {
        by_change.entry(change).or_default().push(name);
    }
    for (change, names) in by_change {
        for names in names.chunks(bulk::ROWS_PER_STATEMENT) {
            let is_named = Column::Name.is_in(names.iter().cloned());
            let changed =
                shared_texts::Entity::update_many().col_expr(Column::Uses, Expr::col(Column::Uses).add(change));
            changed.filter(is_named.clone()).exec(db).await?;
            if change < 0 {
                shared_texts::Entity::delete_many().filter(is_named).filter(Column::Uses.lte(0)).exec(db).await?;
            }
        }
    }
    Ok(())
}

/// Ends the uses in JSON that is being deleted.
pub async fn release(db: &impl ConnectionTrait, deleted: &[String]) -> Result<()> {
    let mut changes: HashMap<String, i64> = HashMap::new();
    for name in deleted.iter().flat_map(|stored| names_in(stored)) {
        *changes.entry(name.to_owned()).or_default() -= 1;
    }
    change_uses(db, changes).await
}

/// Puts the texts back into stored JSON.
pub async fn restore(db: &impl ConnectionTrait, mut rows: Vec<&mut String>) -> Result<()> {
    rows.retain(|stored| names_any(stored));
    let names: HashSet<String> = rows.iter().flat_map(|stored| names_in(stored)).map(str::to_owned).collect();
    let found = bulk::find_in(db, shared_texts::Entity::find(), Column::Name, &Vec::from_iter(names)).await?;
    let literals: HashMap<String, String> = found.into_iter().map(|text| (text.name, text.literal)).collect();
    // Outside a transaction, the row may have been pruned since it was read. Asking again then succeeds.
    let gone = || StoreError::Database("a text was pruned while its row was being read".to_owned());
    for stored in rows {
        let mut whole = String::with_capacity(whole_length(stored));
        for (index, part) in stored.split(MARK).enumerate() {
            let is_name = index % 2 == 1;
            whole.push_str(if is_name { literals.get(part).ok_or_else(gone)? } else { part });
        }
        *stored = whole;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use sea_orm::PaginatorTrait;
    use serde_json::json;

    use super::*;
    use crate::platform::clock::Clock;
    use crate::store::{Location, Store};

    #[tokio::test]
    async fn any_json_comes_back_as_it_was_and_a_text_goes_with_its_last_use() {
        let folder = tempfile::tempdir().unwrap();
        let location = Location::Sqlite(folder.path().join("catalogue.sqlite"));
        let store = Store::open(&location, Clock::default(), 1, std::time::Duration::from_secs(30)).await.unwrap();
        let db = &store.writer;
        let mut rng = fastrand::Rng::with_seed(16);
        let mut text =
            |length| String::from_iter((0..length).filter_map(|_| rng.choice(['a', '"', '\\', MARK, 'é', '\0'])));
        let common = text(3000);
        let originals = Vec::from_iter(
            (0..40).map(|row| json!({"own": text(row * 40), "common": [common, common], "last": text(3)}).to_string()),
        );
        let mut stored = Vec::new();
        for some in originals.chunks(7) {
            let mut uses = NewUses::default();
            stored.extend(some.iter().map(|json| uses.take_from(json.clone())));
            uses.save(db).await.unwrap();
        }
        assert!(stored.iter().all(|json| json.len() < SHORTEST_SHARED_BYTES + 300));

        release(db, &stored[1..]).await.unwrap();
        assert_eq!(shared_texts::Entity::find().count(db).await.unwrap(), 1);
        let mut uses = NewUses::default();
        originals[1..].iter().for_each(|json| drop(uses.take_from(json.clone())));
        uses.save(db).await.unwrap();
        let mut restored = stored.clone();
        restore(db, restored.iter_mut().collect()).await.unwrap();
        assert_eq!(restored, originals);
        release(db, &stored).await.unwrap();
        assert_eq!(shared_texts::Entity::find().count(db).await.unwrap(), 0);
    }
}
