//! Settings from the environment: `AGENTDEX_FETCH_PER_HOST` is `per_host` in `[fetch]`, and
//! `AGENTDEX_CHAIN_8453_POLL_MS` is `poll_ms` of that chain. With `_FILE` at its end, a variable names
//! a file that holds the value.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, anyhow, bail, ensure};
use serde::de::DeserializeOwned;
use toml::Value;

use super::{ChainSettings, CredentialSettings, Settings, SourceSettings, TeamSettings, without_quoted_value};
use crate::document::json::decode_text;

const PREFIX: &str = "AGENTDEX_";

/// A table of the settings file.
pub trait Table: DeserializeOwned {
    const KEYS: &[&str];

    /// Takes over one key's value.
    fn take(&mut self, key: &str, other: Self);
}

pub struct Variables {
    values: BTreeMap<String, String>,
    /// Every name that has been looked for.
    known: BTreeSet<String>,
}

impl Variables {
    /// `of_flags` are those that the command line reads itself.
    pub fn from_environment(of_flags: impl Iterator<Item = String>) -> Self {
        let texts =
            std::env::vars_os().map(|(name, value)| (name.to_string_lossy().into(), value.to_string_lossy().into()));
        Self {
            values: texts.filter(|(name, _): &(String, _)| name.starts_with(PREFIX)).collect(),
            known: of_flags.collect(),
        }
    }

    /// The text in the file that `NAME_FILE` names.
    pub fn file_of(&mut self, name: &str) -> anyhow::Result<Option<String>> {
        let file_name = format!("{name}_FILE");
        self.known.insert(file_name.clone());
        let Some(path) = self.values.get(&file_name) else { return Ok(None) };
        ensure!(!self.values.contains_key(name), "set either {name} or {file_name}, not both");
        let bytes = std::fs::read(path).with_context(|| format!("cannot read {path}, which {file_name} names"))?;
        let text = decode_text(&bytes).trim().to_owned();
        // An empty file of keys would leave a server open.
        ensure!(!text.is_empty(), "{path}, which {file_name} names, is empty");
        Ok(Some(text))
    }

    /// Sets all that has no flag.
    pub fn apply(&mut self, settings: &mut Settings) -> anyhow::Result<()> {
        self.fill("", settings, &["static_agent", "intents", "views", "public_url", "write_timeout_ms"])?;
        self.fill_all("FETCH_", &mut settings.fetch)?;
        self.fill_all("SERVER_", &mut settings.server)?;
        self.fill_all("INDEX_", &mut settings.index)?;
        self.fill_all("EMBEDDING_", &mut settings.embedding)?;
        self.fill_all("REGISTRY_", &mut settings.registry)?;
        for id in self.labels::<ChainSettings>("CHAIN_").iter().filter_map(|label| label.parse().ok()) {
            self.fill_all(&format!("CHAIN_{id}_"), settings.chain_with_id(id))?;
        }
        for label in self.labels::<SourceSettings>("SOURCE_") {
            let new = SourceSettings { name: Some(label.to_lowercase()), ..Default::default() };
            self.fill_all(
                &format!("SOURCE_{label}_"),
                labelled(&mut settings.source, &label, |source| source.name.as_ref(), new),
            )?;
        }
        for label in self.labels::<TeamSettings>("TEAM_") {
            let new = TeamSettings { name: label.to_lowercase(), ..Default::default() };
            self.fill_all(
                &format!("TEAM_{label}_"),
                labelled(&mut settings.team, &label, |team| Some(&team.name), new),
            )?;
        }
        for label in self.labels::<CredentialSettings>("CREDENTIAL_") {
            let new = CredentialSettings { name: Some(label.to_lowercase()), ..Default::default() };
            let credential = labelled(&mut settings.credential, &label, |credential| credential.name.as_ref(), new);
            self.fill_all(&format!("CREDENTIAL_{label}_"), credential)?;
        }
        Ok(())
    }

    /// What stands between `start` and a key, in the names of variables for a list of tables.
    fn labels<T: Table>(&self, start: &str) -> BTreeSet<String> {
        let label = |name: &String| {
            let rest = name.strip_prefix(PREFIX)?.strip_prefix(start)?.trim_end_matches("_FILE");
            T::KEYS.iter().find_map(|key| Some(rest.strip_suffix(&format!("_{}", key.to_uppercase()))?.to_owned()))
        };
        self.values.keys().filter_map(label).collect()
    }

    fn fill_all<T: Table>(&mut self, start: &str, table: &mut T) -> anyhow::Result<()> {
        self.fill(start, table, T::KEYS)
    }

    fn fill<T: Table>(&mut self, start: &str, table: &mut T, keys: &[&str]) -> anyhow::Result<()> {
        for key in keys {
            let name = format!("{PREFIX}{start}{}", key.to_uppercase());
            self.known.insert(name.clone());
            if let Some(text) = self.file_of(&name)?.or_else(|| self.values.get(&name).cloned()) {
                table.take(key, read(key, &text).map_err(|reason| anyhow!("{name}: {reason}"))?);
            }
        }
        Ok(())
    }

    /// A mistyped key variable would leave a server open. A name that resembles no setting is left
    /// alone: it belongs to a script, or to an orchestrator that names variables after services.
    pub fn refuse_mistyped(&self) -> anyhow::Result<()> {
        for name in self.values.keys().filter(|name| !self.known.contains(*name)) {
            if let Some(meant) = self.known.iter().find(|known| strsim::damerau_levenshtein(known, name) <= 2) {
                bail!("the variable {name} is not a setting; did you mean {meant}?");
            }
        }
        Ok(())
    }
}

/// Variables spell a name in capitals, with underscores. `new` is added if no table has that name yet.
fn labelled<'a, T>(tables: &'a mut Vec<T>, label: &str, name_of: fn(&T) -> Option<&String>, new: T) -> &'a mut T {
    let as_label = |name: &String| name.to_uppercase().replace(|letter: char| !letter.is_alphanumeric(), "_");
    let place = tables.iter().position(|table| name_of(table).map(as_label).as_deref() == Some(label));
    let place = place.unwrap_or_else(|| {
        tables.push(new);
        tables.len() - 1
    });
    &mut tables[place]
}

/// The items of a list that has commas or line breaks between them.
pub fn split_list(text: &str) -> impl Iterator<Item = String> {
    text.split([',', '\n']).map(str::trim).filter(|item| !item.is_empty()).map(str::to_owned)
}

/// A table with only this key. A variable has no type, so each reading is tried until the key takes one.
fn read<T: Table>(key: &str, text: &str) -> Result<T, String> {
    let switch = match text.to_lowercase().as_str() {
        "1" | "true" | "yes" | "on" => Some(true),
        "0" | "false" | "no" | "off" => Some(false),
        _ => None,
    };
    let readings = [
        text.trim().parse::<Value>().ok(),
        switch.map(Value::Boolean),
        Some(Value::Array(split_list(text).map(Value::String).collect())),
        Some(Value::String(text.to_owned())),
    ];
    let mut reason = String::new();
    for value in readings.into_iter().flatten() {
        match toml::Table::from_iter([(key.to_owned(), value)]).try_into() {
            Ok(table) => return Ok(table),
            Err(error) => reason = without_quoted_value(error.message().to_owned()),
        }
    }
    Err(reason)
}
