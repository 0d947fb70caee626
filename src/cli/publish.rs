//! `publish`: hands a URL or a file to a running server, as a team's CI does.

use std::io::Read;
use std::time::Duration;

use anyhow::Context;
use serde_json::{Value, json};

use super::arguments::PublishArguments;
use super::{Invocation, WrongUsage, complain};
use crate::document::{AgentUri, json};
use crate::limits;
use crate::platform::web;
use crate::text::printable::{printable, shortened};

const PUBLISH: &str = "mutation($url: String, $document: JSON) { publishAgent(url: $url, document: $document) {
    agent { id agentName serverName team health skills { skillId } } warnings isNew } }";
const UNPUBLISH: &str = "mutation($id: ID!) { unpublishAgent(id: $id) }";
/// The server asks the agent's hosts before it answers.
const TIME_LIMIT: Duration = Duration::from_secs(300);

/// A failure that is not the document's, with the exit code that tells a script so.
#[derive(Debug, thiserror::Error)]
pub enum NotPublished {
    #[error("{0}")]
    NotPermitted(String),
    #[error("{0}")]
    TryAgain(String),
}

impl NotPublished {
    pub fn exit_code(&self) -> u8 {
        match self {
            Self::NotPermitted(_) => 3,
            Self::TryAgain(_) => 4,
        }
    }
}

fn read_document(path: &str) -> anyhow::Result<String> {
    let input: Box<dyn Read> =
        if path == "-" { Box::new(std::io::stdin()) } else { Box::new(std::fs::File::open(path)?) };
    let mut bytes = Vec::new();
    input.take(limits::RECORD_BYTES as u64).read_to_end(&mut bytes)?;
    Ok(json::decode_text(&bytes))
}

/// Gives the mutation's result.
async fn ask(run: &Invocation<'_>, server: Option<&str>, query: &str, variables: Value) -> anyhow::Result<Value> {
    let settings = &run.settings;
    let own = settings.public_url.as_ref().map_or_else(|| format!("http://{}", settings.listen), ToString::to_string);
    let base = server.unwrap_or(&own).trim_end_matches('/').trim_end_matches("/graphql");
    let url = crate::document::web_url(&format!("{base}/graphql"))
        .map_err(|_| WrongUsage("--server takes an http or https URL".to_owned()))?;
    let origin = url.origin().ascii_serialization();
    let request = web::operator_client(|builder| builder.timeout(TIME_LIMIT))?
        .post(url)
        .json(&json!({"query": query, "variables": variables}));
    let request = settings.write_key.iter().take(1).fold(request, |request, key| request.bearer_auth(key));
    let unanswered = |error: reqwest::Error| {
        NotPublished::TryAgain(format!("no server answers at {origin}: {}", web::root_cause(&error)))
    };
    let response = request.send().await.map_err(unanswered)?;
    let status = response.status();
    let text = response.text().await.map_err(unanswered)?;
    let mut answer: Value = serde_json::from_str(&text).unwrap_or_default();
    let error = &answer["errors"][0];
    let message = error["message"]
        .as_str()
        .map_or_else(|| format!("{origin} answered HTTP {status}: {}", shortened(text.trim(), 200)), str::to_owned);
    match (error["extensions"]["code"].as_str(), status.as_u16()) {
        (None, _) if answer["data"].is_object() => Ok(answer["data"].take()),
        (Some("UNAUTHENTICATED" | "FORBIDDEN"), _) | (None, 401 | 403) => {
            Err(NotPublished::NotPermitted(message).into())
        }
        (Some("BAD_USER_INPUT" | "LIMIT_EXCEEDED"), _) | (None, 413) => Err(anyhow::Error::msg(message)),
        _ => Err(NotPublished::TryAgain(message).into()),
    }
}

pub async fn publish(run: &mut Invocation<'_>, arguments: PublishArguments) -> anyhow::Result<()> {
    let PublishArguments { agent, remove, server, format } = arguments;
    if remove {
        let answer = ask(run, server.as_deref(), UNPUBLISH, json!({"id": agent})).await?;
        anyhow::ensure!(answer["unpublishAgent"] == true, "nothing is published as {agent}");
        return if format.json {
            run.print_json(&json!({"removed": agent}))
        } else {
            Ok(writeln!(run.output, "removed {}", printable(&agent))?)
        };
    }
    let variables = if agent.contains("://") && matches!(AgentUri::read(&agent), AgentUri::Remote(_)) {
        json!({"url": agent})
    } else {
        json!({"document": read_document(&agent).with_context(|| format!("cannot read {agent}"))?})
    };
    let result = ask(run, server.as_deref(), PUBLISH, variables).await?["publishAgent"].take();
    if format.json {
        return run.print_json(&result);
    }
    let text = |value: &Value| printable(value.as_str().unwrap_or_default());
    for warning in result["warnings"].as_array().into_iter().flatten() {
        complain(&format!("warning: {}", text(warning)));
    }
    let agent = &result["agent"];
    let skills = agent["skills"].as_array().map_or(0, Vec::len);
    let (id, name, health) = (text(&agent["id"]), text(&agent["agentName"]), text(&agent["health"]).to_lowercase());
    let server =
        agent["serverName"].as_str().map(|name| format!(", server name: {}", printable(name))).unwrap_or_default();
    let news = if result["isNew"] == true { "new" } else { "updated" };
    Ok(writeln!(run.output, "published {id}: \"{name}\", skills: {skills}, health: {health}{server} ({news})")?)
}
