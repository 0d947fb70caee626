//! Random agents and filters, drawn from few values so that they collide.

use fastrand::Rng;

use super::on_chain::CLIENTS;
use crate::support::node::address;
use crate::support::*;

/// No word is a prefix, a stem or a typo of another.
pub const WORDS: [&str; 5] = ["amber", "birch", "coral", "dune", "étoile"];
const LABELS: [&str; 8] = ["a", "a/b", "A/B", "a/b/c", "a/bc", "z/é", "Z/É", "z/b_c"];
const SKILL_NAMES: [&str; 3] = ["Add members", "member list", "z add"];
const PHRASES: [&str; 8] = ["b a", "c B", "bc", "É z", "member add", "members", "z b", "add c"];
/// The scan says what each stands for.
pub const INTENTS: &str = r#"
[intents]
one = "A/b"
list = ["a/bc", "z/é"]
whole = {mcp = true, skills_match = ["c"]}
"#;
const TEXTS: [&str; 7] =
    ["amber", "Amber birch", "100% coral_", "Étoile", "étoile dune", "birch.8004-Agent.eth", "dune"];
const IDS: [&str; 4] = ["18446744073709551615", "18446744073709551616", "99999999999999999999999", "0"];
const ACCOUNTS: [&str; 5] = [
    "0xAA",
    "0xab",
    "0xb0",
    "0xFFfeFFfeFFfeFFfeFFfeFFfeFFfeFFfeFFfeFFfe",
    "0xaa00000000000000000000000000000000000000",
];
const NUMBERS: [&str; 10] = [
    "feedbackCount",
    "validationPendingCount",
    "validationCompletedCount",
    "validationRequestedCount",
    "atiOverallScore",
    "atiComputedAt",
    "trustLedgerScore",
    "trustLedgerBadgeCount",
    "trustLedgerOverallRank",
    "trustLedgerCapabilityRank",
];
/// Each with its publisher. Only the first three are public.
const HOSTS: [(&str, &str); 5] = [
    ("one.example", "one.example"),
    ("api2.one.example", "one.example"),
    ("shop.vercel.app", "shop.vercel.app"),
    ("api3.one.example.local", "example.local"),
    ("127.0.0.1", "127.0.0.1"),
];
pub const VERSIONS: [&str; 3] = ["1.2.0", "1.10.0", "2.0.0"];

pub fn pick<T: Clone>(rng: &mut Rng, options: &[T]) -> T {
    rng.choice(options).unwrap().clone()
}

fn maybe(rng: &mut Rng, options: &[impl Clone + Into<Value>]) -> Value {
    if rng.u8(0..4) == 0 { Value::Null } else { pick(rng, options).into() }
}

fn labels(rng: &mut Rng) -> Value {
    (0..rng.usize(0..3)).map(|_| pick(rng, &LABELS)).collect()
}

fn joined(lists: &[&Value]) -> Value {
    lists.iter().flat_map(|list| items(list).clone()).collect()
}

/// An import record, and the agent that it should give.
pub fn imported(rng: &mut Rng) -> (Value, Value) {
    let chain_id = pick(rng, &[1, 8453, 1_i64 << 40]);
    record_on(rng, chain_id)
}

pub fn record_on(rng: &mut Rng, chain_id: i64) -> (Value, Value) {
    let agent_id = if rng.u8(0..8) == 0 { pick(rng, &IDS).to_owned() } else { rng.u32(0..60).to_string() };
    let mut agent = json!({"chainId": chain_id, "agentId": agent_id, "createdAtTime": rng.i64(0..6), "updatedAtTime": rng.i64(1..6), "reviewerCount": 0, "createdAtBlock": maybe(rng, &[1, 2, 3])});
    for name in NUMBERS {
        agent[name] = maybe(rng, &[-1, 0, 2, 3]);
    }
    agent["feedbackAverageScore"] = maybe(rng, &[-1.5, 0.0, 2.0, 2.25]);
    agent["health"] = pick(rng, &["ONLINE", "OFFLINE", "UNKNOWN"]).into();
    for name in ["agentIdentityOwnerAccount", "agentAccount", "eoaAgentIdentityOwnerAccount", "eoaAgentAccount"] {
        agent[name] = format!("{chain_id}:{}", pick(rng, &ACCOUNTS)).into();
    }
    let mut record = agent.clone();

    for name in ["agentName", "agentCategory", "did"] {
        agent[name] = maybe(rng, &TEXTS);
    }
    agent["active"] = maybe(rng, &[true, false]);
    agent["deprecated"] = maybe(rng, &[true, false]);
    let named_id = pick(rng, &[agent_id.as_str(), "7"]);
    agent["checks"] = json!((named_id == agent_id).then_some("BACK_REFERENCE"));
    // Half of the agents take the rest from one of a few templates, which makes them copies.
    let rng = &mut if rng.bool() { Rng::with_seed(rng.u64(0..5)) } else { rng.fork() };
    agent["description"] = maybe(rng, &TEXTS);
    for name in [
        "oasfSkills",
        "oasfDomains",
        "supportedTrust",
        "operator",
        "mcpTools",
        "mcpPrompts",
        "mcpResources",
        "skillTags",
    ] {
        agent[name] = labels(rng);
    }
    for name in ["x402support", "mcp", "hasA2aEndpoint"] {
        agent[name] = maybe(rng, &[true, false]);
    }
    agent["installable"] = (agent["mcp"] == true && rng.bool()).into();
    let packages = (agent["installable"] == true).then(|| json!([{"registryType": "npm", "identifier": "kit"}]));
    agent["skillName"] = maybe(rng, &SKILL_NAMES);
    agent["version"] = maybe(rng, &VERSIONS);
    let (declared, in_card) = (labels(rng), json!([pick(rng, &LABELS)]));
    let mut services = vec![json!({"name": "OASF", "skills": agent["oasfSkills"], "domains": agent["oasfDomains"]})];
    services.extend((agent["mcp"] == true).then(|| json!({"name": "MCP"})));
    if agent["hasA2aEndpoint"] == true {
        let (host, publisher) = pick(rng, &HOSTS);
        services.push(json!({"name": "A2A", "endpoint": format!("http://{host}:9/")}));
        agent["host"] = host.into();
        agent["publisher"] = publisher.into();
        agent["callable"] = (HOSTS[..3].contains(&(host, publisher)) && agent["active"] != false).into();
    }
    record["rawJson"] = json!({
        "name": agent["agentName"], "description": agent["description"], "category": agent["agentCategory"], "did": agent["did"],
        "version": agent["version"], "active": agent["active"], "x402Support": agent["x402support"], "supportedTrust": agent["supportedTrust"],
        "operators": agent["operator"], "mcpTools": agent["mcpTools"], "mcpPrompts": agent["mcpPrompts"], "mcpResources": agent["mcpResources"],
        "a2aSkills": declared, "services": services, "packages": packages, "deprecated": agent["deprecated"],
        "registrations": [{"agentId": named_id, "agentRegistry": format!("eip155:{chain_id}:{}", ACCOUNTS[3])}],
    });
    record["agentCardJson"] =
        json!({"skills": [{"id": in_card[0], "name": agent["skillName"], "tags": agent["skillTags"]}]});
    (agent["registrationState"], agent["cardState"]) = ("OK".into(), "OK".into());
    agent["a2aSkills"] = joined(&[&declared, &in_card]);
    agent["skills"] = joined(&[&agent["a2aSkills"], &agent["oasfSkills"], &agent["mcpTools"]]);
    (agent["id"], agent["origin"]) = (format!("{chain_id}:{agent_id}").into(), "IMPORT".into());
    (record, agent)
}

fn off_chain(origin: &str, id: &str, name: &str, skills: Value) -> Value {
    let agent_id = format!("{}:{id}", origin.to_lowercase());
    json!({"id": format!("0:{agent_id}"), "chainId": 0, "agentId": agent_id, "origin": origin, "agentName": name, "skills": skills, "health": "UNKNOWN", "createdAtTime": NOW, "updatedAtTime": NOW, "reviewerCount": 0,
        "registrationState": "NONE", "cardState": "NONE"})
}

/// A REST registration, and the agent that it should give.
pub fn registered(rng: &mut Rng) -> (Value, Value) {
    let (id, skill, level, version) = (
        pick(rng, &["b", "a10", "a9", "é"]),
        pick(rng, &LABELS),
        pick(rng, &["trusted", "sandboxed"]),
        pick(rng, &VERSIONS),
    );
    let (mut body, mut agent) = (rest_agent(id, skill), off_chain("REST", id, id, json!([skill])));
    (body["trust_level"], body["version"]) = (level.into(), version.into());
    (agent["trustLevel"], agent["version"]) = (level.into(), version.into());
    agent["host"] = "127.0.0.1".into();
    agent["publisher"] = "127.0.0.1".into();
    (body, agent)
}

pub fn offers(rng: &mut Rng) -> Value {
    (0..2).map(|_| json!({"capability": pick(rng, &LABELS), "rate": pick(rng, &[0.5, 2.25, 3.5]), "currency": pick(rng, &["SOL", "usdc"])})).collect()
}

pub fn chatter(agent_id: &str, seed: u8, offers: &Value) -> Value {
    let mut agent = off_chain("AGENTCHAT", agent_id, &format!("chatter{seed}"), pluck(offers, "capability"));
    agent["rate"] = items(offers).iter().filter_map(|offer| offer["rate"].as_f64()).reduce(f64::min).into();
    agent["currency"] = pluck(offers, "currency");
    agent
}

/// The named condition, or a random one. A filter that this does not know fails the test.
pub fn condition(rng: &mut Rng, filters: &[String], agents: &[&Value], name: Option<&String>) -> (String, Value) {
    let name = name.cloned().unwrap_or_else(|| pick(rng, filters));
    let (field, operator) = name.split_once('_').unwrap_or((&name, ""));
    let value = |rng: &mut Rng| match (field, operator) {
        ("and" | "or" | "not", _) => Value::from_iter([condition(rng, filters, agents, None)]),
        (_, "gt" | "gte" | "lt" | "lte") if matches!(field, "rate" | "feedbackAverageScore" | "rating") => {
            json!(pick(rng, &[0.0, 0.5, 2.0, 2.25]))
        }
        ("firstSeenAt" | "healthSince" | "lastChangedAt", _) => json!(NOW + rng.i64(-1..=1)),
        (_, "gt" | "gte" | "lt" | "lte") => json!(rng.i64(0..4)),
        (_, "under") => json!(pick(rng, &["a", "a/", "A/b/*", "a/b/c", "z"])),
        ("skills", "named") => json!(pick(rng, &["b", "B-C", "bC", "x/É", "z"])),
        ("skills", "match") => json!(pick(rng, &PHRASES)),
        ("intent", _) => json!(pick(rng, &["one", "list", "whole"])),
        ("publisher", _) => json!(pick(rng, &["one.example", "Shop.vercel.app", "vercel.app"])),
        ("host", _) => json!(pick(rng, &["one.example", "API2.one.example", "ne.example", "example", "127.0.0.1"])),
        ("checks", _) => json!(pick(rng, &["BACK_REFERENCE", "BACK_REFERENCE", "DOMAIN"])),
        ("reviewedBy", _) => json!(address(rng.u64(1..=CLIENTS + 1))),
        ("copyGroup" | "id", _) => pick(rng, agents)[field].clone(),
        (_, "range") => json!(pick(rng, &[">=1.3.0", "1.2.0"])),
        ("agentName" | "description" | "agentCategory" | "did", "" | "in") => json!(pick(rng, &TEXTS)),
        ("agentName" | "description" | "agentCategory" | "did", _) => {
            json!(pick(rng, &["amber", "Amber", "%", "_", "ÉTOILE", "dune", "birch", "."]))
        }
        ("team", _) => json!(pick(rng, &["Blue", "red"])),
        ("source", _) => json!(pick(rng, &["partner", "stranger"])),
        ("chainId", _) => json!(pick(rng, &[0, 1, 1_i64 << 40])),
        ("agentId", _) => json!(if rng.bool() { pick(rng, &IDS).to_owned() } else { rng.u32(0..60).to_string() }),
        ("origin", _) => json!(pick(rng, &["IMPORT", "REST", "AGENTCHAT", "CHAIN"])),
        ("health", _) => json!(pick(rng, &["ONLINE", "UNKNOWN"])),
        ("registrationState" | "cardState", _) => json!(pick(rng, &["NONE", "OK", "FAILED"])),
        ("trustLevel", _) => json!(pick(rng, &["TRUSTED", "SANDBOXED"])),
        ("currency", _) => json!(pick(rng, &["sol", "USDC"])),
        ("hasA2aEndpoint" | "mcp" | "x402support" | "active" | "is8004Agent" | "callable", _) => json!(rng.bool()),
        ("installable" | "deprecated", _) => json!(rng.bool()),
        _ if field.ends_with("Account") => {
            json!(format!(
                "{}{}",
                pick(rng, &["", "1:", "eip155:8453:"]),
                pick(rng, &["0xaa", "0xAB", ACCOUNTS[3], ACCOUNTS[4]])
            ))
        }
        (_, "in" | "all" | "not_in") => json!(pick(rng, &LABELS)),
        _ => panic!("the test does not know the filter {name}"),
    };
    let is_list = matches!(operator, "in" | "all" | "not_in" | "under" | "named" | "match" | "passed")
        || matches!(field, "and" | "or");
    let value = if is_list { (0..pick(rng, &[0, 1, 1, 2, 2])).map(|_| value(rng)).collect() } else { value(rng) };
    (name, value)
}
