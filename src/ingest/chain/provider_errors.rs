//! What does a provider's refusal mean? There is no standard, so the wording decides.

use std::time::Duration;

use crate::text::printable::shortened;

const EXECUTION_REVERTED: i64 = 3;
const METHOD_NOT_FOUND: i64 = -32601;
const LIMIT_EXCEEDED: i64 = -32005;
const THROTTLED: [&str; 9] = [
    "rate limit",
    "rate-limit",
    "ratelimit",
    "too many requests",
    "credits limited",
    "per second",
    "/sec",
    "request count exceeded",
    "request rate",
];
const TOO_LARGE: [&str; 14] = [
    "range",
    "more than",
    "too large",
    "too many blocks",
    "too many logs",
    "too many results",
    "exceeds limit",
    "at most",
    "requested blocks",
    "maximum is set",
    "response size",
    "query timeout",
    "too big",
    "no backend is currently healthy",
];
const PRUNED: [&str; 6] =
    ["pruned", "history has been", "historical data", "earliest available", "oldest available", "archive"];
const DISABLED: [&str; 7] = [
    "disabled",
    "method not found",
    "method not allowed",
    "not supported",
    "unsupported method",
    "not whitelisted",
    "does not exist",
];
const BEHIND: [&str; 7] = [
    "header not found",
    "unknown block",
    "block not found",
    "beyond",
    "after last accepted block",
    "in the future",
    "greater than latest",
];

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum RpcError {
    #[error("the node refused a range of blocks: {message}")]
    TooLarge { message: String, suggested_blocks: Option<i64> },
    #[error("the node is throttling requests: {message}")]
    Throttled { message: String, wait: Option<Duration> },
    /// It names no limit, and may mean throttling, a cap, or that the method is turned off.
    #[error("the node answered: {0}")]
    OverSomeLimit(String),
    #[error("the node does not offer this: {0}")]
    Disabled(String),
    #[error("the node has pruned its history: {0}")]
    Pruned(String),
    #[error("the node is behind: {0}")]
    Behind(String),
    #[error("the chain changed while it was being read")]
    Moved,
    #[error("the call reverted: {0}")]
    Reverted(String),
    #[error("the node refused a batch of calls: {0}")]
    BatchRefused(String),
    /// The node understood and said no.
    #[error("the node answered: {0}")]
    Rejected(String),
    #[error("{0}")]
    Failed(String),
}

impl RpcError {
    /// Whether the node works, and said no to this one call.
    pub fn is_refusal(&self) -> bool {
        match self {
            Self::TooLarge { .. }
            | Self::OverSomeLimit(_)
            | Self::Disabled(_)
            | Self::Pruned(_)
            | Self::Reverted(_)
            | Self::Rejected(_) => true,
            Self::Throttled { .. } | Self::Behind(_) | Self::Moved | Self::BatchRefused(_) | Self::Failed(_) => false,
        }
    }
}

/// `code` is a JSON-RPC error code or an HTTP status.
pub fn classify(code: i64, message: &str, wait: Option<Duration>) -> RpcError {
    let lower = message.to_lowercase();
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| lower.contains(phrase));
    let message = format!("{} ({code})", shortened(message.trim(), 300)).trim_start().to_owned();
    // A contract chooses its revert's text, which may sound like any other error.
    if code == EXECUTION_REVERTED || says(&["revert", "out of gas", "invalid opcode"]) {
        RpcError::Reverted(message)
    } else if code == 429 || says(&THROTTLED) {
        RpcError::Throttled { message, wait }
    } else if says(&["batch"]) {
        RpcError::BatchRefused(message)
    } else if says(&PRUNED) {
        RpcError::Pruned(message)
    } else if says(&BEHIND) {
        RpcError::Behind(message)
    } else if code == 413 || says(&TOO_LARGE) {
        RpcError::TooLarge { message, suggested_blocks: suggested_range(&lower).or_else(|| stated_cap(&lower)) }
    } else if code == METHOD_NOT_FOUND || says(&DISABLED) {
        RpcError::Disabled(message)
    } else if code == LIMIT_EXCEEDED && wait.is_none_or(|wait| wait.is_zero()) {
        RpcError::OverSomeLimit(message)
    } else if matches!(code, 503 | LIMIT_EXCEEDED | -32007 | -32012 | -32016) {
        RpcError::Throttled { message, wait }
    } else {
        RpcError::Rejected(message)
    }
}

/// The length of the last `[0x…, 0x…]`.
fn suggested_range(message: &str) -> Option<i64> {
    let (from, to) = message.rsplit_once('[')?.1.split_once(']')?.0.split_once(',')?;
    let block = |text: &str| i64::from_str_radix(text.trim().strip_prefix("0x")?, 16).ok();
    block(to)?.checked_sub(block(from)?)?.checked_add(1).filter(|blocks| *blocks > 0)
}

/// The number after a phrase that introduces a cap on blocks.
fn stated_cap(message: &str) -> Option<i64> {
    let phrases = [
        "up to a ",
        "limited to a ",
        "at most ",
        "requested blocks is ",
        "max range: ",
        "maximum block range: ",
        "maximum is set to ",
    ];
    let rest = phrases.iter().find_map(|phrase| message.split_once(phrase))?.1;
    rest.split(|next: char| !next.is_ascii_digit() && next != ',')
        .next()?
        .replace(',', "")
        .parse()
        .ok()
        .filter(|blocks| *blocks > 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_providers_range_refusal_is_understood() {
        for (code, message, expected) in [
            (
                -32600,
                "you can make eth_getLogs requests with up to a 10 block range. this block range should work: [0x10, 0x19]",
                Some(10),
            ),
            (-32005, "query returned more than 10000 results. Try with this block range [0x0, 0xff].", Some(256)),
            (-32005, "query timeout exceeded", None),
            (413, "eth_getLogs is limited to a 10,000 range", Some(10_000)),
            (-32600, "block range is too wide", None),
            (-32602, "Block range limit exceeded", None),
            (-32005, "please limit the query to at most 1000 blocks", Some(1000)),
            (-32005, "Maximum allowed number of requested blocks is 1000", Some(1000)),
            (-32047, "Max range: 800", Some(800)),
            (-32701, "exceed maximum block range: 50000", Some(50_000)),
            (-32000, "logs matched by query exceeds limit of 10000", None),
            (-32000, "requested too many blocks from 0 to 9999, maximum is set to 2048", Some(2048)),
            (-32020, "backend response too large", None),
            (503, "no backend is currently healthy to serve traffic", None),
        ] {
            let RpcError::TooLarge { suggested_blocks, .. } = classify(code, message, None) else {
                panic!("{message}")
            };
            assert_eq!(suggested_blocks, expected, "{message}");
        }
    }

    #[test]
    fn throttling_and_lag_are_not_range_refusals() {
        for (code, message) in
            [(-32005, "credits limited to 6000/sec"), (429, ""), (503, ""), (-32016, "over rate limit")]
        {
            assert!(matches!(classify(code, message, None), RpcError::Throttled { .. }), "{code} {message}");
        }
        assert!(matches!(classify(-32602, "block range extends beyond current head block", None), RpcError::Behind(_)));
        assert!(matches!(classify(4444, "pruned history unavailable", None), RpcError::Pruned(_)));
        assert!(matches!(classify(-32005, "limit exceeded", None), RpcError::OverSomeLimit(_)));
        assert!(matches!(classify(-32000, "method eth_getLogs is disabled", None), RpcError::Disabled(_)));
    }
}
