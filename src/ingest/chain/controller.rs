//! Who controls an account? A contract is asked in the three ways that wallets commonly answer.

use alloy_primitives::{Address, Bytes, keccak256};
use alloy_sol_types::SolValue;
use serde_json::json;

use super::provider_errors::RpcError;
use super::rpc::{Call, Node, parse};
use crate::agent::Outcome;
use crate::store::{Completed, FetchJob, FetchMemory};

const RETRY_SECONDS: i64 = 600;
const CONTRACT_REFRESH_SECONDS: i64 = 86_400;
/// An account without code gets some only if it is a smart account that was not deployed yet.
const PLAIN_REFRESH_SECONDS: i64 = 7 * 86_400;

fn address_of(job: &FetchJob) -> &str {
    job.target.address.rsplit(':').next().unwrap_or_default()
}

/// A look-up that fails is put off, and leaves the last answer standing.
pub async fn look_up(node: &Node, chain_id: i64, jobs: Vec<FetchJob>, now: i64) -> Vec<Completed> {
    let calls: Vec<Call> = jobs.iter().map(|job| ("eth_getCode", json!([address_of(job), "latest"]))).collect();
    let mut answers = Vec::new();
    for (job, code) in jobs.into_iter().zip(node.call_all(&calls).await) {
        let found = match parse::<Bytes>(code) {
            Ok(code) if code.is_empty() => Ok((None, PLAIN_REFRESH_SECONDS)),
            Ok(_) => {
                ask_contract(node, address_of(&job)).await.map(|controller| (controller, CONTRACT_REFRESH_SECONDS))
            }
            Err(error) => Err(error),
        };
        let (memory, wait) = match found {
            Ok((controller, wait)) => {
                let outcome = Outcome {
                    body: controller.map(|address| format!("{chain_id}:{address:#x}")),
                    ..Outcome::default()
                };
                (Some(FetchMemory { outcome, ..FetchMemory::default() }), wait)
            }
            Err(error) => {
                tracing::debug!(chain_id, %error, "a controller look-up was put off");
                (None, RETRY_SECONDS)
            }
        };
        answers.push(Completed { target: job.target, memory, due_at: Some(now + wait + fastrand::i64(0..wait / 4)) });
    }
    answers
}

async fn ask_contract(node: &Node, account: &str) -> Result<Option<Address>, RpcError> {
    let single: fn(&[u8]) -> Option<Address> = |data| Address::abi_decode_validate(data).ok();
    let first_of_list: fn(&[u8]) -> Option<Address> = |data| Vec::<Address>::abi_decode(data).ok()?.first().copied();
    for (function, read) in [("owner()", single), ("getOwner()", single), ("owners()", first_of_list)] {
        let data = Bytes::copy_from_slice(&keccak256(function)[..4]);
        match parse::<Bytes>(node.call(&("eth_call", json!([{"to": account, "data": data}, "latest"]))).await) {
            Ok(returned) => {
                if let Some(controller) = read(&returned).filter(|address| !address.is_zero()) {
                    return Ok(Some(controller));
                }
            }
            Err(RpcError::Rejected(_) | RpcError::Reverted(_)) => {}
            Err(error) => return Err(error),
        }
    }
    Ok(None)
}
