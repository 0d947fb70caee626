//! The demo's agents, each published in one of the dialects that real agents use.

use std::collections::HashMap;

use base64::Engine;
use serde_json::{Value, json};

/// Name, description and skills; `~` stands for `governance_and_trust/`. The last agent has no card.
const AGENTS: &str = include_str!("agents.txt");
const CHAINS: [i64; 3] = [8453, 1, 11_155_111];

#[derive(Default)]
pub struct Samples {
    pub records: Vec<Value>,
    /// What the demo's host serves, by path.
    pub hosted: HashMap<String, String>,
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

impl Samples {
    pub fn new(host: &str, now: i64) -> Self {
        let mut samples = Self::default();
        let lines: Vec<&str> = AGENTS.lines().collect();
        for (index, line) in lines.iter().enumerate() {
            let [name, description, skills] = line.splitn(3, " | ").collect::<Vec<_>>()[..] else { continue };
            let skills: Vec<String> = skills.split(' ').map(|id| id.replace('~', "governance_and_trust/")).collect();
            let (path, chain_id) = (format!("/agents/{index}"), CHAINS[index % CHAINS.len()]);
            let endpoint = format!("{host}{path}");
            let card_path =
                format!("{path}/.well-known/{}", if index % 7 == 3 { "agent.json" } else { "agent-card.json" });
            if index + 1 < lines.len() {
                samples
                    .hosted
                    .insert(card_path.clone(), card(index, name, description, &endpoint, &skills).to_string());
            }

            let mut registration = json!({
                "type": "https://eips.ethereum.org/EIPS/eip-8004#registration-v1", "name": name, "description": description,
                "active": true, "x402Support": index % 4 == 1, "supportedTrust": ["reputation"],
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
        samples
    }
}
