//! Runs a sentence-embedding model in this process: a BERT-like ONNX model, with its tokens' mean as the vector.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::{Arc, mpsc};

use alloy_primitives::hex;
use anyhow::{Context, anyhow, bail, ensure};
use futures_util::future::try_join_all;
use parking_lot::Mutex;
use rten::{Model, ModelOptions, RunOptions, ThreadPool, Value};
use rten_text::Tokenizer;
use rten_text::tokenizer::EncodeOptions;
use sha2::{Digest, Sha256};
use tokio::sync::oneshot;

use super::vector::{EmbedError, MAX_DIMENSIONS, mean_direction};
use crate::agent::is_filler;
use crate::platform::priority;

const MODEL_FILES: [&str; 4] = ["onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx"];
/// Enough to sort into batches of like length, and few enough that progress is stored every few seconds.
pub const TEXTS_AT_ONCE: usize = 256;
const TEXTS_PER_BATCH: usize = 8;
/// Longer texts cost more and ranked no better.
const TEXT_TOKENS: usize = 64;
const QUERY_TOKENS: usize = 128;
const QUERY_SENTENCES: usize = 4;
const MAX_QUERY_WORKERS: usize = 4;

pub struct LocalModel {
    /// Of the model's and the tokenizer's files.
    pub checksum: String,
    /// These run at low priority, so that a search never waits behind them.
    for_texts: Workers,
    for_queries: Workers,
}

impl LocalModel {
    pub async fn load(folder: &Path) -> anyhow::Result<Self> {
        let tokenizer = std::fs::read_to_string(folder.join("tokenizer.json")).context("cannot read tokenizer.json")?;
        let file = MODEL_FILES.into_iter().find(|file| folder.join(file).exists());
        let file = file.with_context(|| format!("it has none of {}", MODEL_FILES.join(", ")))?;
        let weights = std::fs::read(folder.join(file)).with_context(|| format!("cannot read {file}"))?;
        let checksum = hex::encode(Sha256::new().chain_update(&weights).chain_update(&tokenizer).finalize());
        let model = ModelOptions::with_all_ops().prepack_weights(true).load(weights);
        let model = model.map_err(|error| anyhow!("{file} is not a usable ONNX model: {error}"))?;

        let files = Arc::new(Files { model, tokenizer });
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let loaded = Self {
            checksum,
            for_texts: Workers::start(&files, cores, priority::become_idle_worker)?,
            for_queries: Workers::start(&files, cores.min(MAX_QUERY_WORKERS), || {})?,
        };
        loaded.for_queries.embed(vec!["test".to_owned()], QUERY_TOKENS).await?;
        Ok(loaded)
    }

    pub async fn embed_texts(&self, texts: Vec<String>) -> Result<Vec<Vec<f32>>, EmbedError> {
        // A batch is padded to its longest text. The longest go first, so that the workers end together.
        let mut order: Vec<usize> = (0..texts.len()).collect();
        order.sort_by_key(|index| std::cmp::Reverse(texts[*index].len()));
        let batch = |indexes: &[usize]| {
            self.for_texts.embed(indexes.iter().map(|index| texts[*index].clone()).collect(), TEXT_TOKENS)
        };
        let embedded = try_join_all(order.chunks(TEXTS_PER_BATCH).map(batch)).await?;
        let mut vectors = vec![Vec::new(); texts.len()];
        for (index, vector) in order.into_iter().zip(embedded.into_iter().flatten()) {
            vectors[index] = vector;
        }
        Ok(vectors)
    }

    /// A small model is led astray by a request's phrasing. So the vector lies between those of the
    /// whole text, of its words without filler, and of its sentences.
    pub async fn embed_query(&self, text: &str) -> Result<Vec<f32>, EmbedError> {
        let is_kept = |word: &&str| {
            !word
                .to_lowercase()
                .split(|next: char| !next.is_alphanumeric())
                .all(|part| part.is_empty() || is_filler(part))
        };
        let plain = text.split_whitespace().filter(is_kept).collect::<Vec<_>>().join(" ");
        let sentences = sentences(text);
        let mut texts = vec![text.to_owned(), if plain.is_empty() { text.to_owned() } else { plain }];
        if sentences.len() > 1 {
            texts.extend(sentences.into_iter().take(QUERY_SENTENCES).map(str::to_owned));
        }
        // One at a time: their lengths differ widely, and the workers share them out.
        let vectors = try_join_all(texts.into_iter().map(|text| self.for_queries.embed(vec![text], QUERY_TOKENS)))
            .await?
            .concat();
        let (whole, of_sentences) = vectors.split_at(2);
        let of_sentences = if of_sentences.is_empty() {
            whole[0].clone()
        } else {
            mean_direction(of_sentences.iter().map(Vec::as_slice))
        };
        Ok(mean_direction(whole.iter().chain([&of_sentences]).map(Vec::as_slice)))
    }
}

fn sentences(text: &str) -> Vec<&str> {
    let mut previous = ' ';
    let ends_sentence =
        |next: char| matches!(std::mem::replace(&mut previous, next), '.' | '?' | '!') && next.is_whitespace();
    text.split(ends_sentence).map(str::trim).filter(|sentence| !sentence.is_empty()).collect()
}

struct Files {
    model: Model,
    tokenizer: String,
}

struct Job {
    texts: Vec<String>,
    max_tokens: usize,
    reply: oneshot::Sender<Result<Vec<Vec<f32>>, EmbedError>>,
}

/// Threads that each run whole batches on one core, which is faster than sharing cores within a batch.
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
        let (reply, answer) = oneshot::channel();
        // If no worker is left, the job is dropped, and the answer says so.
        let _ = self.0.send(Job { texts, max_tokens, reply });
        answer.await.unwrap_or_else(|_| Err(EmbedError::Model("its thread has stopped".to_owned())))
    }
}

fn work(files: &Files, jobs: &Mutex<mpsc::Receiver<Job>>) {
    // A tokenizer cannot move between threads, and the pool's thread takes this one's priority.
    let tokenizer =
        Tokenizer::from_json(&files.tokenizer).map_err(|error| format!("tokenizer.json is not usable: {error}"));
    let pool = Arc::new(ThreadPool::with_num_threads(1));
    loop {
        let Ok(job) = jobs.lock().recv() else { return };
        if job.reply.is_closed() {
            continue;
        }
        let vectors = match &tokenizer {
            // A model that panics on one job must not take the worker with it.
            Ok(tokenizer) => catch_unwind(AssertUnwindSafe(|| run(&files.model, tokenizer, &pool, &job)))
                .unwrap_or_else(|_| Err(anyhow!("it crashed on a text")))
                .map_err(|error| format!("{error:#}")),
            Err(reason) => Err(reason.clone()),
        };
        let _ = job.reply.send(vectors.map_err(EmbedError::Model));
    }
}

fn tokenize(tokenizer: &Tokenizer, text: &str, max_tokens: usize) -> anyhow::Result<Vec<u32>> {
    // rten-text 0.27 counts each `##` towards a piece's offset, and panics if that passes the end of the text.
    // It splits no word of over 100 characters, so this many spaces are always enough.
    let padded = text.to_owned() + &" ".repeat(200);
    let options = EncodeOptions { max_chunk_len: Some(max_tokens), overlap: 0 };
    Ok(tokenizer.encode(padded.as_str(), Some(options)).map_err(|error| anyhow!("{error}"))?.into_token_ids())
}

fn run(model: &Model, tokenizer: &Tokenizer, pool: &Arc<ThreadPool>, job: &Job) -> anyhow::Result<Vec<Vec<f32>>> {
    let tokens = job.texts.iter().map(|text| tokenize(tokenizer, text, job.max_tokens));
    let tokens = tokens.collect::<anyhow::Result<Vec<_>>>()?;
    let width = tokens.iter().map(Vec::len).max().unwrap_or(0);
    let padded = |of_token: fn(u32) -> i32| -> Vec<i32> {
        tokens.iter().flat_map(|row| (0..width).map(move |at| row.get(at).copied().map_or(0, of_token))).collect()
    };
    let mut inputs = Vec::new();
    for id in model.input_ids() {
        let data = match model.node_info(*id).and_then(|node| node.name()).unwrap_or_default() {
            "input_ids" => padded(|token| token as i32),
            "attention_mask" => padded(|_| 1),
            "token_type_ids" => padded(|_| 0),
            other => bail!("it takes the input `{other}`, which a BERT model does not"),
        };
        inputs.push((*id, Value::from_shape([tokens.len(), width], data)?.into()));
    }
    let options = RunOptions::default().with_thread_pool(Some(pool.clone()));
    let output_id = *model.output_ids().first().context("it has no output")?;
    let [output] = model.run_n(inputs, [output_id], Some(options))?;
    let ([texts, places, dimensions], states) =
        output.into_shape_vec::<f32, 3>().context("its first output is not a vector for each token")?;
    ensure!(
        (texts, places) == (tokens.len(), width) && width > 0 && (1..=MAX_DIMENSIONS).contains(&dimensions),
        "its first output is not a vector for each token"
    );
    let of_texts = states.chunks(width * dimensions).zip(&tokens);
    Ok(of_texts.map(|(states, row)| mean_direction(states.chunks(dimensions).take(row.len()))).collect())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_word_of_many_pieces_is_tokenized_at_any_length() {
        let description = json!({
            "normalizer": {"type": "BertNormalizer", "lowercase": true, "strip_accents": null},
            "pre_tokenizer": {"type": "BertPreTokenizer"},
            "model": {"type": "WordPiece", "vocab": {"[UNK]": 0, "[CLS]": 1, "[SEP]": 2, "x": 3, "##x": 4}},
        });
        let tokenizer = Tokenizer::from_json(&description.to_string()).unwrap();
        assert_eq!(tokenize(&tokenizer, "Xxx é", 64).unwrap(), [1, 3, 4, 4, 0, 2]);
        for length in 1..=100 {
            assert_eq!(tokenize(&tokenizer, &"x".repeat(length), 128).unwrap().len(), length + 2);
        }
        assert_eq!(tokenize(&tokenizer, &"x".repeat(101), 128).unwrap(), [1, 0, 2]);
    }
}
