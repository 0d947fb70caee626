//! Asks the identity registry for its tokens as they are now. Any node can answer, pruned or not.

use std::ops::Range;

use alloy_primitives::{Address, Bytes, U256};
use alloy_sol_types::SolValue;

use super::contracts::{Answer, ContractCall, call_bundled, call_singly, has_multicall};
use super::events::{MAX_URI_BYTES, cut, hex};
use super::node::Node;
use super::provider_errors::RpcError;
use crate::agent::Reading;

const CALLS_PER_TOKEN: usize = 3;
/// A reading counts as this much older than the head, so that the events of a short reorg still reach it.
const SHORT_REORG_BLOCKS: i64 = 16;

alloy_sol_types::sol! {
    function ownerOf(uint256 id) returns (address);
    function tokenURI(uint256 id) returns (string);
    function getAgentWallet(uint256 id) returns (address);
}

/// `None` for a call that reverted.
fn returned(answer: &Answer) -> Result<Option<&Bytes>, RpcError> {
    match answer {
        Ok(data) => Ok(Some(data)),
        Err(RpcError::Reverted(_)) => Ok(None),
        Err(error) => Err(error.clone()),
    }
}

fn account(answer: &Answer) -> Result<Option<String>, RpcError> {
    let address = returned(answer)?.and_then(|data| Address::abi_decode_validate(data).ok());
    Ok(address.filter(|address| !address.is_zero()).map(hex))
}

/// It is decoded as bytes, since a contract's string need not be UTF-8.
fn uri(answer: &Answer) -> Result<Option<String>, RpcError> {
    let bytes = returned(answer)?.and_then(|data| Bytes::abi_decode(data).ok());
    Ok(bytes.map(|bytes| cut(String::from_utf8_lossy(&bytes).into_owned(), MAX_URI_BYTES)))
}

async fn has_owner(node: &Node, id: U256) -> Result<bool, RpcError> {
    let answers = call_singly(node, &[ContractCall::new(node.identity_registry, ownerOfCall { id })]).await;
    Ok(answers.first().map(account).transpose()?.flatten().is_some())
}

pub async fn exists(node: &Node, id: u64) -> Result<bool, RpcError> {
    if !has_owner(node, U256::from(id)).await? {
        return Ok(false);
    }
    // Reading on until an id has no owner would never end with a contract that answers anything.
    let check = async || {
        if has_owner(node, U256::ONE << 200).await? {
            Err(RpcError::Rejected("the registry names an owner for any id".to_owned()))
        } else {
            Ok(())
        }
    };
    node.tells_ids_apart.get_or_try_init(check).await.map(|()| true)
}

/// The tokens from the start of `ids` on, as far as they exist. It may also stop earlier, but not before the first.
pub async fn read(node: &Node, ids: Range<u64>, head: i64) -> Result<Vec<(u64, Reading)>, RpcError> {
    let mut calls = Vec::new();
    for id in ids.clone().map(U256::from) {
        // The owner comes last, so that it fails too if the gas ran out before it.
        calls.push(ContractCall::new(node.identity_registry, getAgentWalletCall { id }));
        calls.push(ContractCall::new(node.identity_registry, tokenURICall { id }));
        calls.push(ContractCall::new(node.identity_registry, ownerOfCall { id }));
    }
    if !has_multicall(node).await? {
        return readings(ids, &call_singly(node, &calls).await, head);
    }
    let mut tokens = readings(ids.clone(), &call_bundled(node, &calls).await?, head)?;
    tokens.truncate(tokens.iter().take_while(|(_, reading)| reading.uri.is_some()).count());
    if tokens.is_empty() {
        calls.truncate(CALLS_PER_TOKEN);
        return readings(ids, &call_singly(node, &calls).await, head);
    }
    Ok(tokens)
}

fn readings(ids: Range<u64>, answers: &[Answer], head: i64) -> Result<Vec<(u64, Reading)>, RpcError> {
    let mut tokens = Vec::new();
    for (id, [wallet, token_uri, owner]) in ids.zip(answers.as_chunks::<CALLS_PER_TOKEN>().0) {
        let owner @ Some(_) = account(owner)? else { break };
        let block = head - SHORT_REORG_BLOCKS;
        tokens.push((id, Reading { owner, wallet: account(wallet)?, uri: uri(token_uri)?, block }));
    }
    Ok(tokens)
}
