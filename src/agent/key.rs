//! How agents and accounts are named.

use std::fmt;
use std::str::FromStr;

use alloy_primitives::U256;
use serde::{Deserialize, Serialize};

/// Keeps a key well inside PostgreSQL's limit for an index entry.
const MAX_OFF_CHAIN_ID_BYTES: usize = 512;

/// An agent's id within its chain. Off-chain ids sort as text, below every token.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum AgentId {
    OffChain(String),
    Token(U256),
}

impl AgentId {
    /// Reads a decimal uint256. Leading zeros are allowed; signs and separators are not.
    pub fn token(text: &str) -> Option<Self> {
        let is_decimal = !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
        let number = U256::from_str_radix(text, 10).ok().filter(|_| is_decimal)?;
        Some(Self::Token(number))
    }

    /// The token's number, if it is as small as those that a registry gives out.
    pub fn small_token(&self) -> Option<u64> {
        match self {
            Self::Token(number) => u64::try_from(number).ok().filter(|number| *number < 1 << 62),
            Self::OffChain(_) => None,
        }
    }

    /// The one spelling of an id that a caller wrote.
    pub fn canonical(text: &str) -> String {
        Self::token(text.trim()).map_or_else(|| text.to_owned(), |id| id.to_string())
    }
}

impl fmt::Display for AgentId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::OffChain(id) => formatter.write_str(id),
            Self::Token(number) => match u64::try_from(number) {
                Ok(small) => small.fmt(formatter),
                Err(_) => number.fmt(formatter),
            },
        }
    }
}

/// The identity of an agent. The field order is the tie-break of every sort.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct AgentKey {
    pub id: AgentId,
    pub chain_id: i64,
}

#[derive(Debug, thiserror::Error)]
pub enum KeyError {
    #[error("`chainId` must be a whole number from 0 to 2^63-1")]
    Chain,
    #[error("`agentId` must be a decimal number below 2^256")]
    Token,
    #[error("with `chainId` 0, `agentId` must start with its source, such as `file:` or `url:`")]
    Prefix,
    #[error("an agent id must have 1 to {MAX_OFF_CHAIN_ID_BYTES} bytes and no control characters")]
    OffChain,
    #[error("an agent is named as CHAIN:AGENTID, such as 8453:17")]
    Shape,
    #[error("the id has the form CHAIN:AGENTID, which names the agents of other sources")]
    Foreign,
}

impl AgentKey {
    pub fn new(chain_id: i64, agent_id: &str) -> Result<Self, KeyError> {
        let id = match chain_id {
            ..0 => return Err(KeyError::Chain),
            0 => {
                let (prefix, name) = agent_id.split_once(':').ok_or(KeyError::Prefix)?;
                Origin::of_prefix(prefix).ok_or(KeyError::Prefix)?;
                return Self::off_chain(prefix, name);
            }
            _ => AgentId::token(agent_id.trim()).ok_or(KeyError::Token)?,
        };
        Ok(Self { id, chain_id })
    }

    pub fn token(chain_id: i64, number: u64) -> Self {
        Self { id: AgentId::Token(U256::from(number)), chain_id }
    }

    pub fn off_chain(prefix: &str, name: &str) -> Result<Self, KeyError> {
        if name.is_empty() || name.len() > MAX_OFF_CHAIN_ID_BYTES || name.chars().any(char::is_control) {
            return Err(KeyError::OffChain);
        }
        Ok(Self { id: AgentId::OffChain(format!("{prefix}:{name}")), chain_id: 0 })
    }

    /// The key of an agent that registers under `id` with a protocol.
    pub fn registered(protocol: Origin, id: &str) -> Result<Self, KeyError> {
        if id.parse::<Self>().is_ok() {
            return Err(KeyError::Foreign);
        }
        Self::off_chain(protocol.name(), id)
    }

    /// The source that an off-chain id names, and the id within that source.
    pub fn off_chain_parts(&self) -> Option<(&str, &str)> {
        match &self.id {
            AgentId::OffChain(id) => id.split_once(':'),
            AgentId::Token(_) => None,
        }
    }

    /// The registry protocol that owns this key, if any.
    pub fn protocol(&self) -> Option<Origin> {
        let origin = Origin::of_prefix(self.off_chain_parts()?.0)?;
        (origin != Origin::Import).then_some(origin)
    }
}

impl fmt::Display for AgentKey {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}", self.chain_id, self.id)
    }
}

impl FromStr for AgentKey {
    type Err = KeyError;

    fn from_str(text: &str) -> Result<Self, KeyError> {
        let (chain, id) = text.split_once(':').ok_or(KeyError::Shape)?;
        Self::new(chain.parse().map_err(|_| KeyError::Shape)?, id)
    }
}

/// How an agent entered the catalogue.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Origin {
    Chain,
    Import,
    Static,
    Rest,
    Rtfs,
    Agentchat,
    Announce,
}

impl Origin {
    pub const ALL: [Self; 7] =
        [Self::Chain, Self::Import, Self::Static, Self::Rest, Self::Rtfs, Self::Agentchat, Self::Announce];

    pub fn name(self) -> &'static str {
        match self {
            Self::Chain => "chain",
            Self::Import => "import",
            Self::Static => "static",
            Self::Rest => "rest",
            Self::Rtfs => "rtfs",
            Self::Agentchat => "agentchat",
            Self::Announce => "announce",
        }
    }

    fn of_prefix(prefix: &str) -> Option<Self> {
        match prefix {
            "file" | "url" | "mcp" | "ard" => Some(Self::Import),
            "rest" => Some(Self::Rest),
            "rtfs" => Some(Self::Rtfs),
            "agentchat" => Some(Self::Agentchat),
            "announce" => Some(Self::Announce),
            _ => None,
        }
    }
}

/// An address as callers write it: bare, `CHAIN:0x…` or `eip155:CHAIN:0x…`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Account {
    pub chain_id: Option<i64>,
    pub address: String,
}

impl Account {
    pub fn parse(text: &str) -> Self {
        let text = text.trim().to_ascii_lowercase();
        let qualified = text.strip_prefix("eip155:").unwrap_or(&text).split_once(':');
        match qualified.and_then(|(chain, address)| Some((chain.parse().ok()?, address))) {
            Some((chain_id, address)) => Self { chain_id: Some(chain_id), address: address.to_owned() },
            None => Self { chain_id: None, address: text },
        }
    }

    pub fn is_ethereum_address(&self) -> bool {
        let digits = self.address.strip_prefix("0x").unwrap_or_default();
        digits.len() == 40 && digits.bytes().all(|byte| byte.is_ascii_hexdigit())
    }

    /// The stored form, `CHAIN:0xlowercase`.
    pub fn on_chain(&self, default_chain_id: i64) -> String {
        [&self.chain_id.unwrap_or(default_chain_id).to_string(), ":", &self.address].concat()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_sort_as_numbers_above_off_chain_ids() {
        let mut keys: Vec<AgentKey> =
            ["1:10", "2:9", "0:url:b", "1:009", "0:file:z"].map(|key| key.parse().unwrap()).into();
        keys.sort();
        let shown: Vec<_> = keys.iter().map(ToString::to_string).collect();
        assert_eq!(shown, ["0:file:z", "0:url:b", "1:9", "2:9", "1:10"]);
    }

    #[test]
    fn malformed_keys_are_refused() {
        let too_big = format!("1:{}", "9".repeat(78));
        for key in ["1:", "1:-1", "1:1_0", "1:0x10", "-1:1", "0:17", "0:other:x", "0:file:", "x", &too_big] {
            assert!(key.parse::<AgentKey>().is_err(), "{key}");
        }
    }
}
