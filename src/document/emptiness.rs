//! Does an entry give an agent with no text, no skill and nothing to fetch?

use serde::de::IgnoredAny;

use super::uri::AgentUri;
use super::{assemble, combined_record};
use crate::agent::{AgentKey, Sources};

pub struct EmptyAgent {
    /// Why its registration could not be read, if it has one.
    pub cause: Option<String>,
}

pub fn empty_agent(key: &AgentKey, sources: &Sources) -> Option<EmptyAgent> {
    let record = combined_record(sources);
    let is_remote = |uri: &String| matches!(AgentUri::read(uri), AgentUri::Remote(_));
    let has_name = |text: &String| text.contains("\"name\"") && serde_json::from_str::<IgnoredAny>(text).is_ok();
    let is_on_chain = sources.chain.as_ref().is_some_and(|chain| chain.current_uri().is_some());
    // Nearly every entry passes one of these, which spares assembling it.
    if record.name.is_some()
        || is_on_chain
        || record.uri.iter().any(is_remote)
        || record.registration.iter().any(has_name)
    {
        return None;
    }
    let agent = assemble(key, sources).agent;
    let claims = agent.claims;
    let has_text = claims.name.is_some() || claims.description.is_some();
    (!has_text && claims.skills.is_empty() && claims.endpoints.is_empty())
        .then_some(EmptyAgent { cause: agent.registration.error })
}
