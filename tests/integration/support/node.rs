//! A JSON-RPC node that starts as the recorded chain, with real providers' habits to switch on.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::sync::Arc;

use alloy_primitives::hex;
use alloy_primitives::{B256, keccak256};
use alloy_sol_types::SolValue;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use parking_lot::{Mutex, MutexGuard};
use serde_json::{Value, json};
use tokio_util::task::AbortOnDropHandle;

use super::tokens::{MULTICALL3, Tokens, aggregate};
use super::{host, items, json_fixture};

/// An HTTP status, a JSON-RPC code and a message.
pub type Refusal = (u16, i64, &'static str);

#[derive(Clone, Debug, Default)]
pub struct Habits {
    pub max_blocks: Option<(usize, Refusal)>,
    pub max_logs: Option<(usize, Refusal)>,
    /// Refuses every third request.
    pub throttles: Option<Refusal>,
    pub omits_times: bool,
    pub refuses_batches: bool,
    /// Reports the full head but has only this many blocks.
    pub has_blocks: Option<usize>,
    /// Has every header, but logs for only this many blocks.
    pub has_logs: Option<usize>,
    /// Answers by hash in full, but by range with the logs of only this many blocks.
    pub ranges_have_logs: Option<usize>,
    /// Fails everything after this many more `eth_getLogs`.
    pub breaks_after: Option<usize>,
    /// Fails every thirteenth request.
    pub is_flaky: bool,
    /// Refuses everything.
    pub refuses_all: Option<Refusal>,
    /// Refuses every `eth_getLogs`.
    pub refuses_logs: Option<Refusal>,
    /// Refuses every `eth_call`.
    pub refuses_contracts: Option<Refusal>,
    /// Has no logs before this block.
    pub pruned_before: usize,
    /// Says so, and does not just answer an empty list.
    pub admits_pruning: Option<Refusal>,
    /// Reverts every call to the identity registry.
    pub hides_state: bool,
    /// Throttles calls to contracts after this many more.
    pub contract_calls_left: Option<usize>,
    pub has_multicall: bool,
}

pub struct Chain {
    pub id: i64,
    pub habits: Habits,
    pub blocks: Vec<Value>,
    pub logs: Vec<Value>,
    pub contracts: Value,
    /// What `eth_call` returns, by contract and call data.
    pub calls: HashMap<(String, String), String>,
    /// How often a habit showed.
    pub quirks: usize,
    pub requests: usize,
    /// The method of every call, each one of a batch too. A call for the head is noted as `latest`.
    pub methods: Vec<String>,
}

pub fn number(quantity: &Value) -> usize {
    usize::from_str_radix(&quantity.as_str().unwrap()[2..], 16).unwrap()
}

/// The account that [`word`] makes of a number.
pub fn address(number: u64) -> String {
    format!("0x{number:040x}")
}

pub fn word(value: impl SolValue) -> B256 {
    B256::from_slice(&value.abi_encode())
}

impl Chain {
    pub fn mine(&mut self, count: usize) {
        for _ in 0..count {
            let (height, hash) = (self.blocks.len(), keccak256(fastrand::u128(..).to_be_bytes()));
            self.blocks.push(json!({
                "number": format!("{height:#x}"), "hash": hash, "parentHash": self.blocks.last().map(|parent| &parent["hash"]),
                "timestamp": format!("{:#x}", 1_767_225_600 + 12 * height),
            }));
        }
    }

    /// Mines a block with one log of the named registry.
    pub fn emit(&mut self, registry: &str, signature: &str, indexed: &[B256], data: Vec<u8>) {
        self.mine(1);
        let block = self.blocks.last().unwrap();
        self.logs.push(json!({
            "address": self.contracts[registry], "topics": ([&[keccak256(signature)], indexed].concat()), "data": format!("0x{}", hex::encode(data)),
            "blockNumber": block["number"], "blockHash": block["hash"], "blockTimestamp": block["timestamp"],
            "transactionHash": block["hash"], "logIndex": "0x0",
        }));
    }

    pub fn register(&mut self, id: impl SolValue, uri: impl AsRef<[u8]>) {
        let data = (alloy_primitives::Bytes::copy_from_slice(uri.as_ref()),).abi_encode_params();
        self.emit("identity", "Registered(uint256,string,address)", &[word(id), word(0xabc_u64)], data);
    }

    pub fn set_uri(&mut self, id: u64, uri: &str) {
        self.emit(
            "identity",
            "URIUpdated(uint256,string,address)",
            &[word(id), word(0xabc_u64)],
            (uri,).abi_encode_params(),
        );
    }

    pub fn transfer(&mut self, id: u64, from: u64, to: u64) {
        self.emit("identity", "Transfer(address,address,uint256)", &[word(from), word(to), word(id)], Vec::new());
    }

    pub fn set_metadata(&mut self, id: u64, key: &str, value: &[u8]) {
        let entry = (key, alloy_primitives::Bytes::copy_from_slice(value)).abi_encode_params();
        self.emit("identity", "MetadataSet(uint256,string,string,bytes)", &[word(id), keccak256(key)], entry);
    }

    /// `value` has no decimals.
    pub fn give_feedback(&mut self, agent: u64, client: u64, index: u64, value: i128, tag: &str) {
        self.emit(
            "reputation",
            "NewFeedback(uint256,address,uint64,int128,uint8,string,string,string,string,string,bytes32)",
            &[word(agent), word(client), keccak256(tag)],
            (index, value, 0_u64, tag, "", "", "", B256::ZERO).abi_encode_params(),
        );
    }

    pub fn revoke_feedback(&mut self, agent: u64, client: u64, index: u64) {
        self.emit(
            "reputation",
            "FeedbackRevoked(uint256,address,uint64)",
            &[word(agent), word(client), word(index)],
            vec![],
        );
    }

    /// Drops every block from `height` on.
    pub fn truncate(&mut self, height: usize) {
        self.blocks.truncate(height);
        self.logs.retain(|log| number(&log["blockNumber"]) < height);
    }

    fn logs_for(&mut self, filter: &Value) -> Result<Value, Refusal> {
        let known = self.habits.has_blocks.or(self.habits.has_logs).unwrap_or(self.blocks.len());
        let known = self.habits.ranges_have_logs.filter(|_| filter.get("blockHash").is_none()).unwrap_or(known);
        let (from, to) = match filter.get("blockHash") {
            Some(hash) => self.blocks[..known]
                .iter()
                .position(|block| block["hash"] == *hash)
                .map(|at| (at, at))
                .ok_or((200, -32000, "unknown block"))?,
            None => (number(&filter["fromBlock"]), number(&filter["toBlock"])),
        };
        let refusal = self.habits.admits_pruning.filter(|_| from < self.habits.pruned_before);
        self.habits.refuses_logs.or(refusal).map_or(Ok(()), Err)?;
        let is_wanted = |log: &&Value| {
            (from.max(self.habits.pruned_before)..=to).contains(&number(&log["blockNumber"]))
                && number(&log["blockNumber"]) < known
                && items(&filter["address"]).contains(&log["address"])
        };
        let mut logs: Vec<Value> = self.logs.iter().filter(is_wanted).cloned().collect();
        for (size, cap) in [(to - from + 1, self.habits.max_blocks), (logs.len(), self.habits.max_logs)] {
            cap.filter(|(max, _)| size > *max).map_or(Ok(()), |(_, refusal)| Err(refusal))?;
        }
        if self.habits.omits_times {
            self.quirks += 1;
            logs.iter_mut().for_each(|log| drop(log.as_object_mut().unwrap().remove("blockTimestamp")));
        }
        self.habits.breaks_after = self.habits.breaks_after.map(|left| left.saturating_sub(1));
        Ok(logs.into())
    }

    fn has_code(&self, account: &str) -> bool {
        self.contracts["identity"] == account
            || (self.habits.has_multicall && account == MULTICALL3)
            || self.calls.keys().any(|(contract, _)| contract == account)
    }

    /// `None` if the call reverts.
    fn run_contract(&self, contract: &str, call: &[u8], tokens: &OnceCell<Tokens>) -> Option<Vec<u8>> {
        if !self.has_code(contract) {
            Some(Vec::new())
        } else if contract == MULTICALL3 {
            Some(aggregate(call, |contract, call| self.run_contract(contract, call, tokens)))
        } else if self.contracts["identity"] == contract && !self.habits.hides_state {
            let logs = self.logs.iter().filter(|log| log["address"] == contract);
            tokens.get_or_init(|| Tokens::from_logs(logs)).answer(call)
        } else {
            let answer = self.calls.get(&(contract.to_owned(), format!("0x{}", hex::encode(call))))?;
            Some(hex::decode(&answer[2..]).unwrap())
        }
    }

    fn call(&mut self, request: &Value, tokens: &OnceCell<Tokens>) -> (u16, Value) {
        let (method, first) = (request["method"].as_str().unwrap(), &request["params"][0]);
        let text = |value: &Value| value.as_str().unwrap().to_lowercase();
        self.methods.push(if first == "latest" { "latest" } else { method }.to_owned());
        let result = match method {
            _ if self.habits.breaks_after == Some(0) => Err((500, -32603, "internal error")),
            "eth_chainId" => Ok(json!(format!("{:#x}", self.id))),
            "eth_getBlockByNumber" if first == "latest" => Ok(json!(self.blocks.last())),
            "eth_getBlockByNumber" => {
                Ok(json!(self.blocks[..self.habits.has_blocks.unwrap_or(self.blocks.len())].get(number(first))))
            }
            "eth_getLogs" => self.logs_for(first),
            "eth_getCode" => Ok(json!(if self.has_code(&text(first)) { "0x60" } else { "0x" })),
            "eth_call" if self.habits.refuses_contracts.is_some() => Err(self.habits.refuses_contracts.unwrap()),
            "eth_call" if self.habits.contract_calls_left == Some(0) => Err((429, 429, "slow down")),
            "eth_call" => {
                self.habits.contract_calls_left = self.habits.contract_calls_left.map(|left| left - 1);
                let call = hex::decode(&text(&first["data"])[2..]).unwrap();
                let answer = self.run_contract(&text(&first["to"]), &call, tokens);
                answer.map(|data| json!(format!("0x{}", hex::encode(data)))).ok_or((200, 3, "execution reverted"))
            }
            other => panic!("unexpected method {other}"),
        };
        result.map_or_else(
            |refusal| self.refuse(&request["id"], refusal),
            |result| (200, json!({"jsonrpc": "2.0", "id": request["id"], "result": result})),
        )
    }

    fn refuse(&mut self, id: &Value, (status, code, message): Refusal) -> (u16, Value) {
        self.quirks += 1;
        (
            status,
            json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message, "data": {"rate": {"backoff_seconds": 0}}}}),
        )
    }

    fn answer(&mut self, request: &Value) -> Response {
        self.requests += 1;
        let (throttle, tokens) = (self.habits.throttles.filter(|_| self.requests.is_multiple_of(3)), OnceCell::new());
        let failure =
            (self.habits.is_flaky && self.requests.is_multiple_of(13)).then_some((500, -32603, "internal error"));
        let (status, body) = match (request, self.habits.refuses_all.or(throttle).or(failure)) {
            (_, Some(refusal)) => self.refuse(&request["id"], refusal),
            (Value::Array(_), _) if self.habits.refuses_batches => {
                self.refuse(&Value::Null, (200, -32600, "batch requests are not supported"))
            }
            (Value::Array(calls), _) => (200, calls.iter().rev().map(|call| self.call(call, &tokens).1).collect()),
            _ => self.call(request, &tokens),
        };
        (StatusCode::from_u16(status).unwrap(), (status == 429).then_some([("retry-after", "0")]), Json(body))
            .into_response()
    }
}

pub struct Node {
    pub url: String,
    chain: Arc<Mutex<Chain>>,
    _task: AbortOnDropHandle<std::io::Result<()>>,
}

impl Node {
    pub async fn recorded(habits: Habits) -> Self {
        let recording = json_fixture("chain-logs.json");
        let (blocks, logs) = (items(&recording["blocks"]).clone(), items(&recording["response"]["result"]).clone());
        let chain = Chain {
            id: 31337,
            habits,
            blocks,
            logs,
            contracts: recording["contracts"].clone(),
            calls: HashMap::new(),
            quirks: 0,
            requests: 0,
            methods: Vec::new(),
        };
        let chain = Arc::new(Mutex::new(chain));
        let shared = chain.clone();
        let (url, task) = host::listen(
            Router::new()
                .fallback(move |Json(request): Json<Value>| std::future::ready(shared.lock().answer(&request))),
        )
        .await;
        Self { url, chain, _task: task }
    }

    /// Another node that has the same blocks, as they are now.
    pub async fn twin(&self, habits: Habits) -> Self {
        let twin = Self::recorded(habits).await;
        {
            let (own, mut other) = (self.chain(), twin.chain());
            (other.blocks, other.logs) = (own.blocks.clone(), own.logs.clone());
        }
        twin
    }

    pub fn calls_of(&self, method: &str) -> usize {
        self.chain().methods.iter().filter(|called| *called == method).count()
    }

    pub fn chain(&self) -> MutexGuard<'_, Chain> {
        self.chain.lock()
    }

    pub fn settings(&self) -> String {
        self.settings_with(&[&self.url])
    }

    pub fn settings_with(&self, urls: &[&str]) -> String {
        let chain = self.chain();
        let registries = ["identity", "reputation", "validation"]
            .map(|name| format!("{name}_registry = {}\n", chain.contracts[name]))
            .concat();
        format!("[[chain]]\nid = {}\nrpc_url = {urls:?}\npoll_ms = 50\n{registries}", chain.id)
    }
}
