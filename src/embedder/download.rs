//! Fetches the default model into the user's cache, once.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use alloy_primitives::hex;
use anyhow::{Context, anyhow, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use reqwest::{Client, RequestBuilder, Response, StatusCode};
use sha2::{Digest, Sha256};

use crate::platform::clock::Clock;
use crate::platform::web;

pub const DEFAULT_NAME: &str = "all-MiniLM-L6-v2";
const HUB: &str = "https://huggingface.co";
const REPOSITORY: &str = "Xenova/all-MiniLM-L6-v2";
const REVISION: &str = "751bff37182d3f1213fa05d7196b954e230abad9";
const ATTEMPTS: u32 = 4;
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
    let is_sound = |folder: &Path, file: &ModelFile| {
        std::fs::read(folder.join(file.path)).is_ok_and(|bytes| hex::encode(Sha256::digest(bytes)) == file.sha256)
    };
    let own = dirs::cache_dir().map(|cache| cache.join("agentdex").join(DEFAULT_NAME));
    let in_hub_cache =
        |home: PathBuf| home.join(format!("hub/models--{}/snapshots/{REVISION}", REPOSITORY.replace('/', "--")));
    let chosen = variable("HF_HOME").map(|home| in_hub_cache(home.into()));
    let shared = dirs::home_dir().map(|home| in_hub_cache(home.join(".cache/huggingface")));
    let is_whole = |folder: &&PathBuf| FILES.iter().all(|file| is_sound(folder, file));
    if let Some(folder) = chosen.iter().chain(&own).chain(&shared).find(is_whole) {
        return Ok(folder.clone());
    }
    let is_offline = variable("HF_HUB_OFFLINE")
        .is_some_and(|value| ["1", "true", "yes", "on"].contains(&value.to_lowercase().as_str()));
    ensure!(!is_offline, "{REPOSITORY} is in no cache, and HF_HUB_OFFLINE forbids downloading it; use --model DIR");
    let folder = chosen.or(own).context("there is no cache folder for the model; set HOME, or use --model DIR")?;
    for file in FILES.iter().filter(|file| !is_sound(&folder, file)) {
        download(file, &folder.join(file.path)).await.with_context(|| {
            format!("cannot download {} of {REPOSITORY}; without a network, use --model DIR", file.path)
        })?;
    }
    Ok(folder)
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// Asks again while the hub is throttling or failing. The token does not follow a redirect to another host.
async fn ask(client: &Client, url: &str) -> reqwest::Result<Response> {
    let mut attempts = 0;
    loop {
        let request = variable("HF_TOKEN").iter().fold(client.get(url), RequestBuilder::bearer_auth);
        let response = request.send().await?;
        attempts += 1;
        let may_pass = response.status() == StatusCode::TOO_MANY_REQUESTS || response.status().is_server_error();
        if !may_pass || attempts == ATTEMPTS {
            return Ok(response);
        }
        let wait =
            web::retry_after(response.headers(), &Clock::default()).unwrap_or(Duration::from_secs(1 << (attempts - 1)));
        tokio::time::sleep(wait.min(STALL_LIMIT)).await;
    }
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
    let mut response = ask(&client, &url).await.map_err(cause)?;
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
