//! Calls contracts at the head: many in one call through Multicall3, or else one by one.

use alloy_primitives::{Address, Bytes, address};
use alloy_sol_types::SolCall;
use serde_json::json;

use super::node::Node;
use super::provider_errors::RpcError;
use super::rpc::{Call, parse};

const MULTICALL3: Address = address!("cA11bde05977b3631167028862bE2a173976CA11");
/// A bundle that fails is halved, until it is no larger than this.
const SMALLEST_BUNDLE: usize = 4;

alloy_sol_types::sol! {
    struct Call3 { address target; bool allowFailure; bytes callData; }
    struct Returned { bool success; bytes returnData; }
    function aggregate3(Call3[] calls) returns (Returned[]);
}

pub struct ContractCall {
    pub contract: Address,
    pub data: Bytes,
}

impl ContractCall {
    pub fn new(contract: Address, function: impl SolCall) -> Self {
        Self { contract, data: function.abi_encode().into() }
    }

    fn to_rpc(&self) -> Call {
        ("eth_call", json!([{"to": self.contract, "data": self.data}, "latest"]))
    }
}

pub type Answer = Result<Bytes, RpcError>;

pub async fn has_multicall(node: &Node) -> Result<bool, RpcError> {
    let look = async || match parse::<Bytes>(node.rpc.call(&("eth_getCode", json!([MULTICALL3, "latest"]))).await) {
        Ok(code) => Ok(!code.is_empty()),
        Err(error) if error.is_refusal() => Ok(false),
        Err(error) => Err(error),
    };
    node.has_multicall.get_or_try_init(look).await.copied()
}

pub async fn call_singly(node: &Node, calls: &[ContractCall]) -> Vec<Answer> {
    let calls: Vec<Call> = calls.iter().map(ContractCall::to_rpc).collect();
    node.rpc.call_all(&calls).await.into_iter().map(parse).collect()
}

/// The calls share their gas, so one may revert here and succeed alone.
pub async fn call_bundled(node: &Node, calls: &[ContractCall]) -> Result<Vec<Answer>, RpcError> {
    let mut answers = Vec::new();
    let mut size = calls.len();
    while answers.len() < calls.len() {
        let bundle = &calls[answers.len()..calls.len().min(answers.len() + size)];
        match aggregate(node, bundle).await {
            Ok(answered) => {
                answers.extend(answered);
                size *= 2;
            }
            Err(error) if !error.is_refusal() => return Err(error),
            Err(_) if bundle.len() <= SMALLEST_BUNDLE => answers.extend(call_singly(node, bundle).await),
            Err(_) => size = bundle.len() / 2,
        }
    }
    Ok(answers)
}

async fn aggregate(node: &Node, calls: &[ContractCall]) -> Result<Vec<Answer>, RpcError> {
    let part = |call: &ContractCall| Call3 { target: call.contract, allowFailure: true, callData: call.data.clone() };
    let bundle = ContractCall::new(MULTICALL3, aggregate3Call { calls: calls.iter().map(part).collect() });
    let encoded: Bytes = parse(node.rpc.call(&bundle.to_rpc()).await)?;
    let returned = aggregate3Call::abi_decode_returns(&encoded).ok().filter(|returned| returned.len() == calls.len());
    let returned = returned.ok_or_else(|| RpcError::Rejected("Multicall3's answer is malformed".to_owned()))?;
    let answer = |part: Returned| {
        if part.success { Ok(part.returnData) } else { Err(RpcError::Reverted("inside Multicall3".to_owned())) }
    };
    Ok(returned.into_iter().map(answer).collect())
}
