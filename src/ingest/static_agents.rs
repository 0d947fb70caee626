//! The agents that the settings file lists.

use anyhow::{Context, anyhow};
use serde_json::json;

use crate::agent::{AgentKey, Capability, Endpoint, Listing, Origin};
use crate::document::check_capabilities;
use crate::settings::StaticAgent;
use crate::store::{Part, Store};

/// Makes the store's static agents these.
pub async fn replace(store: &Store, agents: &[StaticAgent]) -> anyhow::Result<()> {
    let mut stale = store.agents_without_lease(Origin::Announce).await?;
    let mut txn = store.begin().await?;
    for agent in agents {
        let (key, listing) = read(agent).with_context(|| format!("`static_agent` {:?}", agent.id))?;
        stale.retain(|other| *other != key);
        txn.put_listing(&key, listing).await?;
    }
    txn.commit().await?;
    store.remove_agents(&stale, Part::Everything).await?;
    Ok(())
}

/// A static agent has a key of the announce protocol, through which it may report its status.
fn read(agent: &StaticAgent) -> anyhow::Result<(AgentKey, Listing)> {
    let StaticAgent { id, name, version, description, capabilities, endpoints } = agent;
    let key = AgentKey::registered(Origin::Announce, id)?;
    let document = json!({
        "agentId": id, "agentName": name, "version": version, "capabilities": capabilities, "endpoints": endpoints,
        "metadata": {"description": description},
    });
    let listing = Listing {
        protected: true,
        description: description.clone(),
        version: version.clone(),
        capabilities: capabilities
            .iter()
            .map(|name| Capability { name: name.clone(), ..Capability::default() })
            .collect(),
        endpoints: endpoints.clone().into_iter().map(|(protocol, url)| Endpoint { protocol, url }).collect(),
        ..Listing::new(Origin::Static, name.as_ref().unwrap_or(id).clone(), document.to_string())
    };
    check_capabilities("capabilities", &listing.capabilities).map_err(|reason| anyhow!(reason))?;
    Ok((key, listing))
}
