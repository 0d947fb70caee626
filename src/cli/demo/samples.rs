//! The demo's agents, each published in one of the dialects that real agents use.

use std::collections::{HashMap, HashSet};

use base64::Engine;
use serde_json::{Value, json};

use super::evidence::{self, Evidence, Showing};

/// Name, description and skills; `~` stands for `governance_and_trust/`. The last agent has no card.
const AGENTS: &str = include_str!("agents.txt");
/// It shows an agent that is not callable.
const INACTIVE_AGENT: usize = 23;
/// Its card is good, but nothing answers at its address.
const DEAD_AGENT: usize = 27;
const CHAINS: [i64; 3] = [8453, 1, 11_155_111];

#[derive(Clone, Default)]
pub struct Samples {
    pub records: Vec<Value>,
    /// What the demo's host serves, by path.
    pub hosted: HashMap<String, String>,
    /// The paths that take calls.
    pub answering: HashSet<String>,
}

fn card(index: usize, name: &str, description: &str, endpoint: &str, skills: &[String]) -> Value {
    let skill = |id: &String| {
        let segments: Vec<&str> = id.rsplit('/').collect();
        json!({"id": id, "name": segments[0].replace('_', " "), "tags": segments[1..]})
    };
    let mut card = json!({"name": name, "description": description, "version": format!("1.{}.0", index % 4), "capabilities": {}, "skills": skills.iter().map(skill).collect::<Vec<_>>()});
    match index % 2 {
        0 => card["url"] = endpoint.into(),
        _ => {
            card["supportedInterfaces"] =
                json!([{"url": endpoint, "protocolBinding": "JSONRPC", "protocolVersion": "1.0"}])
        }
    }
    card
}

/// A made-up address.
fn registry(chain_id: i64) -> String {
    format!("eip155:{chain_id}:0x{:040x}", 0x8004)
}

impl Samples {
    /// Both hosts serve the same pages. Only the secure one can vouch for an agent.
    pub fn new(plain_host: &str, secure_host: &str, now: i64) -> Self {
        let mut vouched_for = Vec::new();
        let mut samples = Self::default();
        let lines: Vec<&str> = AGENTS.lines().collect();
        for (index, line) in lines.iter().enumerate() {
            let [name, description, skills] = line.splitn(3, " | ").collect::<Vec<_>>()[..] else { continue };
            let skills: Vec<String> = skills.split(' ').map(|id| id.replace('~', "governance_and_trust/")).collect();
            let path = format!("/agents/{index}");
            let chain_id = CHAINS[index % CHAINS.len()];
            let evidence = Evidence::of_agent(index);
            let host = if evidence.domain == Showing::Nothing { plain_host } else { secure_host };
            let naming = |id: usize| json!({"agentId": id, "agentRegistry": registry(chain_id)});
            if evidence.domain == Showing::Rightly {
                vouched_for.push(naming(100 + index));
            }
            let endpoint = format!("{host}{path}");
            let card_path =
                format!("{path}/.well-known/{}", if index % 7 == 3 { "agent.json" } else { "agent-card.json" });
            let mut card = card(index, name, description, &endpoint, &skills);
            if evidence.signature != Showing::Nothing {
                evidence::sign(&mut card);
            }
            if evidence.signature == Showing::Wrongly {
                card["version"] = "2.0.0".into();
            }
            if index + 1 < lines.len() {
                samples.hosted.insert(card_path.clone(), card.to_string());
            }

            let mut registration = json!({
                "type": "https://eips.ethereum.org/EIPS/eip-8004#registration-v1", "name": name, "description": description,
                "active": index != INACTIVE_AGENT, "x402Support": index % 4 == 1, "supportedTrust": ["reputation"],
            });
            let mcp = json!({"name": "MCP", "endpoint": format!("{endpoint}/mcp"), "mcpTools": ["describe", "run"]});
            // In the last two dialects the skills are in the card alone.
            let (list, services) = match index % 5 {
                0 => (
                    "endpoints",
                    json!([{"name": "A2A", "endpoint": format!("{host}{card_path}"), "a2aSkills": skills}]),
                ),
                1 => ("services", json!([{"name": "A2A", "endpoint": endpoint, "a2aSkills": skills}, mcp])),
                2 => (
                    "services",
                    json!([{"type": "a2a", "url": endpoint, "skills": skills}, {"name": "OASF", "domains": ["technology/automation"]}]),
                ),
                3 => ("endpoints", json!({"a2a": endpoint})),
                _ => ("services", json!([{"name": "A2A", "endpoint": endpoint}, mcp])),
            };
            registration[list] = services;
            if index + 1 < lines.len() && index != DEAD_AGENT {
                samples.answering.extend([path.clone(), format!("{path}/mcp")]);
            }
            match evidence.back_reference {
                Showing::Rightly => registration["registrations"] = json!([naming(100 + index)]),
                Showing::Wrongly => registration["registrations"] = json!([naming(1)]),
                Showing::Nothing => {}
            }

            let mut record = json!({
                "chainId": chain_id, "agentId": (100 + index).to_string(), "createdAtTime": now - 86_400 * (index as i64 + 1),
                "agentIdentityOwnerAccount": format!("0x{:040x}", 0xde00 + index % 9),
            });
            match index % 4 {
                0 | 1 => record["rawJson"] = registration,
                2 => {
                    record["agentUri"] = format!(
                        "data:application/json;base64,{}",
                        base64::engine::general_purpose::STANDARD.encode(registration.to_string())
                    )
                    .into()
                }
                _ => {
                    record["agentUri"] = format!("{endpoint}/registration.json").into();
                    samples.hosted.insert(format!("{path}/registration.json"), registration.to_string());
                }
            }
            samples.records.push(record);
        }
        samples.hosted.insert(
            "/.well-known/agent-registration.json".to_owned(),
            json!({"registrations": vouched_for}).to_string(),
        );
        samples.hosted.insert("/.well-known/jwks.json".to_owned(), evidence::key_set().to_string());
        samples
    }
}
