//! Who controls an account? A contract is asked in the four ways that wallets commonly answer.

use alloy_primitives::{Address, Bytes, keccak256};
use alloy_sol_types::SolValue;
use serde_json::json;

use super::contracts::{Answer, ContractCall, call_bundled, call_singly, has_multicall};
use super::error::Result;
use super::node::Node;
use super::provider_errors::RpcError;
use super::rpc::{Call, parse};
use crate::agent::{Outcome, Target};
use crate::store::{Completed, FetchJob, FetchMemory, Store};

const RETRY_SECONDS: i64 = 600;
const CONTRACT_REFRESH_SECONDS: i64 = 86_400;
/// An account without code gets some only if it is a smart account that was not deployed yet.
const PLAIN_REFRESH_SECONDS: i64 = 7 * 86_400;
const ACCOUNTS_PER_MULTICALL: usize = 100;
const ACCOUNTS_PER_CLAIM: usize = 1000;
/// A server spends this much on look-ups, about 2,400 calls a day, and can save up for a burst.
const CALLS_PER_POLL: f64 = 1.0 / 3.0;
const MOST_SAVED_CALLS: f64 = 500.0;

type ReadController = fn(&[u8]) -> Option<Address>;

/// In the order of trust. The last is a Safe's.
const FUNCTIONS: [(&str, ReadController); 4] =
    [("owner()", single), ("getOwner()", single), ("owners()", first_of_list), ("getOwners()", first_of_list)];

fn single(data: &[u8]) -> Option<Address> {
    Address::abi_decode_validate(data).ok()
}

fn first_of_list(data: &[u8]) -> Option<Address> {
    Vec::<Address>::abi_decode(data).ok()?.first().copied()
}

enum AccountKind {
    Plain,
    Contract { controller: Option<Address> },
}

/// Works through one chain's due look-ups.
pub struct Controllers<'a> {
    store: &'a Store,
    chain_id: i64,
    holder: i64,
    saved_calls: f64,
}

impl<'a> Controllers<'a> {
    pub fn new(store: &'a Store, chain_id: i64, holder: i64) -> Self {
        Self { store, chain_id, holder, saved_calls: MOST_SAVED_CALLS }
    }

    pub async fn look_up_all_due(&self, node: &Node) -> Result<()> {
        let started_at = self.store.clock().now();
        while self.look_up_next(node, ACCOUNTS_PER_CLAIM, started_at).await? {}
        Ok(())
    }

    /// As many as one poll's share of calls allows.
    pub async fn look_up_some(&mut self, node: &Node) -> Result<()> {
        self.saved_calls = (self.saved_calls + CALLS_PER_POLL).min(MOST_SAVED_CALLS);
        let started_at = self.store.clock().now();
        while self.saved_calls >= 1.0 {
            let per_call = if node.has_multicall.get() == Some(&true) { ACCOUNTS_PER_MULTICALL } else { 1 };
            let limit = (self.saved_calls as usize * per_call).min(ACCOUNTS_PER_CLAIM);
            let calls_before = node.rpc.calls_sent();
            let may_go_on = self.look_up_next(node, limit, started_at).await?;
            self.saved_calls -= (node.rpc.calls_sent() - calls_before) as f64;
            if !may_go_on {
                break;
            }
        }
        Ok(())
    }

    /// False if nothing was due, or if the node answered nothing, so that the rest can wait too.
    async fn look_up_next(&self, node: &Node, limit: usize, due_by: i64) -> Result<bool> {
        let jobs = self.store.claim_for_host(&Target::chain_host(self.chain_id), limit, due_by, self.holder).await?;
        if jobs.is_empty() {
            return Ok(false);
        }
        let answers = look_up(node, self.chain_id, jobs, self.store.clock().now()).await;
        self.store.complete(&answers, self.holder).await?;
        Ok(answers.iter().any(|answer| answer.memory.is_some()))
    }
}

/// A look-up that fails is put off, and leaves the last answer standing.
pub async fn look_up(node: &Node, chain_id: i64, jobs: Vec<FetchJob>, now: i64) -> Vec<Completed> {
    let address_of = |job: &FetchJob| job.target.address.rsplit(':').next()?.parse().ok();
    let addresses: Vec<Address> = jobs.iter().map(|job| address_of(job).unwrap_or_default()).collect();
    let mut accounts = Vec::new();
    for chunk in addresses.chunks(ACCOUNTS_PER_MULTICALL) {
        match ask(node, chunk).await {
            Ok(found) => accounts.extend(found),
            Err(error) => {
                tracing::debug!(chain_id, %error, "controller look-ups were put off");
                break;
            }
        }
    }
    let mut accounts = accounts.into_iter();
    let complete = |job: FetchJob| {
        let remembered = |controller: Option<Address>| {
            let body = controller.map(|address| format!("{chain_id}:{address:#x}"));
            Some(FetchMemory { outcome: Outcome { body, ..Outcome::default() }, ..FetchMemory::default() })
        };
        let (memory, wait) = match accounts.next() {
            Some(AccountKind::Plain) => (remembered(None), PLAIN_REFRESH_SECONDS),
            Some(AccountKind::Contract { controller }) => (remembered(controller), CONTRACT_REFRESH_SECONDS),
            None => (None, RETRY_SECONDS),
        };
        Completed {
            target: job.target,
            memory,
            due_at: Some(now + wait + fastrand::i64(0..wait / 4)),
            is_waiting: false,
        }
    };
    jobs.into_iter().map(complete).collect()
}

fn questions(account: Address) -> [ContractCall; FUNCTIONS.len()] {
    FUNCTIONS.map(|(function, _)| ContractCall {
        contract: account,
        data: Bytes::copy_from_slice(&keccak256(function)[..4]),
    })
}

async fn ask(node: &Node, addresses: &[Address]) -> Result<Vec<AccountKind>, RpcError> {
    if has_multicall(node).await? {
        let calls: Vec<ContractCall> = addresses.iter().copied().flat_map(questions).collect();
        return call_bundled(node, &calls).await?.chunks(FUNCTIONS.len()).map(account_from).collect();
    }
    let calls: Vec<Call> = addresses.iter().map(|address| ("eth_getCode", json!([address, "latest"]))).collect();
    let mut accounts = Vec::new();
    for (address, code) in addresses.iter().zip(node.rpc.call_all(&calls).await) {
        accounts.push(if parse::<Bytes>(code)?.is_empty() {
            AccountKind::Plain
        } else {
            account_from(&call_singly(node, &questions(*address)).await)?
        });
    }
    Ok(accounts)
}

fn account_from(answers: &[Answer]) -> Result<AccountKind, RpcError> {
    // A call to an account without code succeeds, and returns nothing.
    if answers.iter().all(|answer| answer.as_ref().is_ok_and(|data| data.is_empty())) {
        return Ok(AccountKind::Plain);
    }
    for (answer, (_, read)) in answers.iter().zip(FUNCTIONS) {
        match answer {
            Ok(data) => {
                if let controller @ Some(_) = read(data).filter(|address| !address.is_zero()) {
                    return Ok(AccountKind::Contract { controller });
                }
            }
            Err(error) if error.is_refusal() => {}
            Err(error) => return Err(error.clone()),
        }
    }
    Ok(AccountKind::Contract { controller: None })
}
