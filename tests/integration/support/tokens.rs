//! The identity registry's state, worked out from its logs, and the calls that read it.

use std::collections::HashMap;

use alloy_primitives::{Address, B256, Bytes, U256, keccak256};
use alloy_sol_types::{SolCall, SolValue};
use serde_json::Value;

pub const MULTICALL3: &str = "0xca11bde05977b3631167028862be2a173976ca11";

alloy_sol_types::sol! {
    struct Part { address target; bool allowFailure; bytes callData; }
    struct Returned { bool success; bytes returnData; }
    function aggregate3(Part[] parts) returns (Returned[]);
}

#[derive(Default)]
struct Token {
    owner: Address,
    wallet: Address,
    uri: Bytes,
}

pub struct Tokens(HashMap<U256, Token>);

impl Tokens {
    pub fn from_logs<'a>(logs: impl Iterator<Item = &'a Value>) -> Self {
        let [registered, transfer, uri_updated, metadata_set] = [
            "Registered(uint256,string,address)",
            "Transfer(address,address,uint256)",
            "URIUpdated(uint256,string,address)",
            "MetadataSet(uint256,string,string,bytes)",
        ]
        .map(keccak256);
        let mut tokens = HashMap::<U256, Token>::new();
        for log in logs {
            let topics: Vec<B256> = serde_json::from_value(log["topics"].clone()).unwrap();
            let data: Bytes = serde_json::from_value(log["data"].clone()).unwrap();
            match (&topics[..], Bytes::abi_decode(&data)) {
                (&[event, _, to, id], _) if event == transfer => {
                    tokens.entry(id.into()).or_default().owner = Address::from_word(to)
                }
                (&[event, id, owner], Ok(uri)) if event == registered => {
                    let token = tokens.entry(id.into()).or_default();
                    (token.owner, token.uri) = (Address::from_word(owner), uri);
                }
                (&[event, id, _], Ok(uri)) if event == uri_updated => tokens.entry(id.into()).or_default().uri = uri,
                (&[event, id, _], Ok(key)) if event == metadata_set && key.as_ref() == b"agentWallet" => {
                    let (_, value) = <(Bytes, Bytes)>::abi_decode_params(&data).unwrap();
                    tokens.entry(id.into()).or_default().wallet = Address::try_from(&value[..]).unwrap_or_default();
                }
                _ => {}
            }
        }
        Self(tokens)
    }

    /// `None` if the call reverts.
    pub fn answer(&self, call: &[u8]) -> Option<Vec<u8>> {
        let token = self.0.get(&U256::abi_decode(&call[4..]).ok()?)?;
        let answers = [
            ("ownerOf(uint256)", token.owner.abi_encode()),
            ("tokenURI(uint256)", token.uri.abi_encode()),
            ("getAgentWallet(uint256)", token.wallet.abi_encode()),
        ];
        answers.into_iter().find(|(function, _)| keccak256(function)[..4] == call[..4]).map(|(_, answer)| answer)
    }
}

/// What Multicall3 returns, given how each contract answers.
pub fn aggregate(call: &[u8], answer: impl Fn(&str, &[u8]) -> Option<Vec<u8>>) -> Vec<u8> {
    let returned = |part: &Part| {
        let data = answer(&format!("{:#x}", part.target), &part.callData);
        Returned { success: data.is_some(), returnData: data.unwrap_or_default().into() }
    };
    aggregate3Call::abi_encode_returns(&aggregate3Call::abi_decode(call).unwrap().parts.iter().map(returned).collect())
}
