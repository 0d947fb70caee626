//! Reads from a model's folder how its vectors are made, in the files of sentence-transformers.

use std::path::Path;

use anyhow::{Context, bail};
use serde_json::Value;

use super::prefixes::Prefixes;
use crate::document::json;
use crate::text::printable::excerpt;

/// How the vectors of a text's tokens become one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pooling {
    Mean,
    FirstToken,
}

pub struct ModelConfig {
    pub pooling: Pooling,
    pub prefixes: Prefixes,
}

/// Null for a file that is not there.
fn read(folder: &Path, file: &str) -> anyhow::Result<Value> {
    match std::fs::read(folder.join(file)) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(Value::Null),
        bytes => json::parse(&json::decode_text(&bytes?)).with_context(|| format!("cannot read {file}")),
    }
}

impl ModelConfig {
    /// Refuses a model whose vectors would come out wrong here.
    pub fn read(folder: &Path, name: &str) -> anyhow::Result<Self> {
        for kind in
            read(folder, "modules.json")?.as_array().into_iter().flatten().filter_map(|module| module["type"].as_str())
        {
            if !["Transformer", "Pooling", "Normalize"].iter().any(|known| kind.ends_with(known)) {
                bail!("modules.json names the step `{}`, which cannot be run here", excerpt(kind));
            }
        }
        let modes = read(folder, "1_Pooling/config.json")?;
        let set = modes
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(mode, value)| mode.starts_with("pooling_mode_") && **value == true);
        let modes: Vec<&str> = set.map(|(mode, _)| mode.as_str()).chain(modes["pooling_mode"].as_str()).collect();
        let pooling = match modes[..] {
            [] | ["pooling_mode_mean_tokens" | "mean"] => Pooling::Mean,
            ["pooling_mode_cls_token" | "cls"] => Pooling::FirstToken,
            _ => bail!(
                "1_Pooling/config.json asks for `{}`; only the mean or the first token can be run here",
                excerpt(&modes.join(" and "))
            ),
        };
        let own_name = read(folder, "config.json")?["_name_or_path"].take();
        let known = Prefixes::of_model_named(&format!("{name} {}", own_name.as_str().unwrap_or_default()));
        let prompts = read(folder, "config_sentence_transformers.json")?["prompts"].take();
        let prompt = |keys: &[&str]| {
            keys.iter().find_map(|key| prompts[key].as_str().filter(|text| !text.is_empty())).map(str::to_owned)
        };
        let prefixes = Prefixes {
            query: prompt(&["query"]).unwrap_or(known.query),
            text: prompt(&["document", "passage"]).unwrap_or(known.text),
        };
        Ok(Self { pooling, prefixes })
    }
}
