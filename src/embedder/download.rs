//! Fetches the default model into the user's cache, once.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use alloy_primitives::hex;
use anyhow::{Context, anyhow, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use sha2::{Digest, Sha256};

use crate::platform::web;

pub const DEFAULT_NAME: &str = "all-MiniLM-L6-v2";
const HUB: &str = "https://huggingface.co";
const REPOSITORY: &str = "Xenova/all-MiniLM-L6-v2";
const REVISION: &str = "751bff37182d3f1213fa05d7196b954e230abad9";
const STALL_LIMIT: Duration = Duration::from_secs(120);

struct ModelFile {
    path: &'static str,
    bytes: u64,
    sha256: &'static str,
}

const FILES: [ModelFile; 2] = [
    ModelFile {
        path: "tokenizer.json",
        bytes: 711_661,
        sha256: "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
    },
    ModelFile {
        path: "onnx/model_quantized.onnx",
        bytes: 22_972_370,
        sha256: "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
    },
];

/// Gives the folder that holds it. A file that is missing or damaged is downloaded.
pub async fn default_model() -> anyhow::Result<PathBuf> {
    let cache = dirs::cache_dir().context("there is no cache folder for the model; set HOME, or use --model DIR")?;
    let folder = cache.join("agentdex").join(DEFAULT_NAME);
    for file in &FILES {
        let path = folder.join(file.path);
        if !std::fs::read(&path).is_ok_and(|bytes| hex::encode(Sha256::digest(bytes)) == file.sha256) {
            download(file, &path).await.with_context(|| {
                format!("cannot download {} of {REPOSITORY}; without a network, use --model DIR", file.path)
            })?;
        }
    }
    Ok(folder)
}

/// The file gets its name only once it is whole and has the right checksum.
async fn download(file: &ModelFile, path: &Path) -> anyhow::Result<()> {
    let hub = std::env::var("HF_ENDPOINT").unwrap_or_else(|_| HUB.to_owned());
    let url = format!("{}/{REPOSITORY}/resolve/{REVISION}/{}", hub.trim_end_matches('/'), file.path);
    let folder = path.parent().unwrap_or(path);
    let unfinished = std::fs::create_dir_all(folder).and_then(|()| tempfile::NamedTempFile::new_in(folder));
    let mut unfinished = unfinished.with_context(|| format!("cannot write in {}", folder.display()))?;

    tracing::info!(file = file.path, bytes = file.bytes, "downloading the embedding model");
    let client = web::operator_client(|builder| {
        builder.redirect(reqwest::redirect::Policy::default()).connect_timeout(STALL_LIMIT).read_timeout(STALL_LIMIT)
    })?;
    let cause = |error: reqwest::Error| anyhow!("{}", web::root_cause(&error.without_url()));
    let mut response = client.get(url).send().await.map_err(cause)?;
    ensure!(response.status().is_success(), "the hub answered HTTP {}", response.status());

    let style = ProgressStyle::with_template("downloading the model {wide_bar} {bytes}/{total_bytes} {eta}")?;
    let progress = ProgressBar::new(file.bytes).with_style(style);
    let mut checksum = Sha256::new();
    let mut received = 0;
    while let Some(chunk) = response.chunk().await.map_err(cause)? {
        received += chunk.len() as u64;
        ensure!(received <= file.bytes, "it is larger than the expected {} bytes", file.bytes);
        checksum.update(&chunk);
        unfinished.write_all(&chunk)?;
        progress.set_position(received);
    }
    progress.finish_and_clear();
    ensure!(hex::encode(checksum.finalize()) == file.sha256, "it does not have the expected checksum");
    unfinished.persist(path)?;
    Ok(())
}
