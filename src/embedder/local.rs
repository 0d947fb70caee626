//! Runs a sentence-embedding model in this process: a BERT-like model in ONNX, on rten.
//!
//! Each text runs alone. A quantized model rounds a whole batch on one scale, so in a batch a text's vector,
//! and with it the ranking, would depend on which other texts happened to be waiting.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::{Arc, mpsc};

use alloy_primitives::hex;
use anyhow::{Context, anyhow, bail, ensure};
use futures_util::future::try_join_all;
use parking_lot::Mutex;
use rten::{Model, ModelOptions, RunOptions, ThreadPool, Value};
use sha2::{Digest, Sha256};
use tokio::sync::oneshot;

use super::model_config::Pooling;
use super::vector::{EmbedError, MAX_DIMENSIONS, mean_direction};
use super::vocabulary::Vocabulary;
use crate::platform::priority;

const MODEL_FILES: [&str; 4] = ["onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx"];
/// Enough to keep every core busy, and few enough that progress is stored every few seconds.
pub const TEXTS_AT_ONCE: usize = 256;
/// Longer texts cost more and ranked no better.
const TEXT_TOKENS: usize = 64;
const QUERY_TOKENS: usize = 128;
const MAX_QUERY_WORKERS: usize = 4;

pub struct LocalModel {
    /// Of the model's and the tokenizer's files.
    pub checksum: String,
    files: Arc<Files>,
    /// These run at low priority, so that a search never waits behind them.
    for_texts: Workers,
    for_queries: Workers,
}

impl LocalModel {
    pub async fn load(folder: &Path, pooling: Pooling) -> anyhow::Result<Self> {
        let tokenizer = std::fs::read(folder.join("tokenizer.json")).context("cannot read tokenizer.json")?;
        let file = MODEL_FILES.into_iter().find(|file| folder.join(file).exists());
        let file = file.with_context(|| format!("it has none of {}", MODEL_FILES.join(", ")))?;
        let weights = std::fs::read(folder.join(file)).with_context(|| format!("cannot read {file}"))?;
        let checksum = hex::encode(Sha256::new().chain_update(&weights).chain_update(&tokenizer).finalize());
        let model = ModelOptions::with_all_ops().prepack_weights(true).load(weights);
        let model = model.map_err(|error| anyhow!("{file} is not a usable ONNX model: {error}"))?;

        let files = Arc::new(Files { model, vocabulary: Vocabulary::new(&tokenizer)?, pooling });
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let loaded = Self {
            checksum,
            for_texts: Workers::start(&files, cores, priority::become_idle_worker)?,
            for_queries: Workers::start(&files, cores.min(MAX_QUERY_WORKERS), || {})?,
            files,
        };
        loaded.for_queries.embed(vec!["test".to_owned()], QUERY_TOKENS).await?;
        Ok(loaded)
    }

    pub async fn embed_texts(&self, texts: Vec<String>) -> Result<Vec<Vec<f32>>, EmbedError> {
        self.for_texts.embed(texts, TEXT_TOKENS).await
    }

    pub fn understands(&self, text: &str) -> bool {
        self.files.vocabulary.understands(text)
    }

    pub async fn embed_queries(&self, texts: Vec<String>) -> Result<Vec<Vec<f32>>, EmbedError> {
        self.for_queries.embed(texts, QUERY_TOKENS).await
    }
}

struct Files {
    model: Model,
    vocabulary: Vocabulary,
    pooling: Pooling,
}

struct Job {
    text: String,
    max_tokens: usize,
    reply: oneshot::Sender<Result<Vec<f32>, EmbedError>>,
}

/// Threads that each run whole texts on one core, which is faster than sharing cores within a text.
/// They end when this is dropped.
struct Workers(mpsc::Sender<Job>);

impl Workers {
    fn start(files: &Arc<Files>, count: usize, set_priority: fn()) -> std::io::Result<Self> {
        let (sender, jobs) = mpsc::channel();
        let jobs = Arc::new(Mutex::new(jobs));
        for _ in 0..count {
            let files = files.clone();
            let jobs = jobs.clone();
            std::thread::Builder::new().name("embedder".to_owned()).spawn(move || {
                set_priority();
                work(&files, &jobs);
            })?;
        }
        Ok(Self(sender))
    }

    async fn embed(&self, texts: Vec<String>, max_tokens: usize) -> Result<Vec<Vec<f32>>, EmbedError> {
        try_join_all(texts.into_iter().map(|text| self.embed_one(text, max_tokens))).await
    }

    async fn embed_one(&self, text: String, max_tokens: usize) -> Result<Vec<f32>, EmbedError> {
        let (reply, answer) = oneshot::channel();
        // If no worker is left, the job is dropped, and the answer says so.
        let _ = self.0.send(Job { text, max_tokens, reply });
        answer.await.unwrap_or_else(|_| Err(EmbedError::Model("its thread has stopped".to_owned())))
    }
}

fn work(files: &Files, jobs: &Mutex<mpsc::Receiver<Job>>) {
    // The pool's thread takes this one's priority.
    let pool = Arc::new(ThreadPool::with_num_threads(1));
    loop {
        let Ok(job) = jobs.lock().recv() else { return };
        if job.reply.is_closed() {
            continue;
        }
        // A model that panics on one job must not take the worker with it.
        let vector = catch_unwind(AssertUnwindSafe(|| run(files, &pool, &job)))
            .unwrap_or_else(|_| Err(anyhow!("it crashed on a text")))
            .map_err(|error| format!("{error:#}"));
        let _ = job.reply.send(vector.map_err(EmbedError::Model));
    }
}

fn run(Files { model, vocabulary, pooling }: &Files, pool: &Arc<ThreadPool>, job: &Job) -> anyhow::Result<Vec<f32>> {
    let tokens = vocabulary.tokens(&job.text, job.max_tokens)?;
    let length = tokens.len();
    let mut inputs = Vec::new();
    for id in model.input_ids() {
        let data: Vec<i32> = match model.node_info(*id).and_then(|node| node.name()).unwrap_or_default() {
            "input_ids" => tokens.iter().map(|token| *token as i32).collect(),
            "attention_mask" => vec![1; length],
            "token_type_ids" => vec![0; length],
            other => bail!("it takes the input `{other}`, which a BERT model does not"),
        };
        inputs.push((*id, Value::from_shape([1, length], data)?.into()));
    }
    let options = RunOptions::default().with_thread_pool(Some(pool.clone()));
    let output_id = *model.output_ids().first().context("it has no output")?;
    let [output] = model.run_n(inputs, [output_id], Some(options))?;
    let ([texts, places, dimensions], states) =
        output.into_shape_vec::<f32, 3>().context("its first output is not a vector for each token")?;
    ensure!(
        (texts, places) == (1, length) && length > 0 && (1..=MAX_DIMENSIONS).contains(&dimensions),
        "its first output is not a vector for each token"
    );
    let pooled_tokens = if *pooling == Pooling::Mean { length } else { 1 };
    Ok(mean_direction(states.chunks(dimensions).take(pooled_tokens)))
}
