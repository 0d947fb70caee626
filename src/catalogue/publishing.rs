//! Handing in a URL or a document over the network, and taking it back.

use std::sync::Arc;

use super::budget::Permit;
use super::error::{Kind, Result, bad_input};
use super::registry::{check_room, log_write, not_yours};
use super::{Catalogue, ListingWrite};
use crate::agent::{Agent, AgentKey, Author, Imported, Published, Sources, borrows_server_name};
use crate::document::{AgentUri, Assembled, assemble, document_errors, empty_agent, publishers_warnings};
use crate::ingest::import::{Item, read_text, settle_url};
use crate::store::Txn;
use crate::text::printable::excerpt;

pub struct Publication {
    pub assembled: Assembled,
    pub warnings: Vec<String>,
    pub is_new: bool,
    /// The log entry at which it stands.
    pub seq: i64,
    pub is_searchable: bool,
}

fn only_item(text: String) -> Result<Item> {
    let mut entries = read_text(text).map(|arrival| arrival.item);
    let item = entries
        .next()
        .ok_or_else(|| bad_input("the document is empty"))?
        .map_err(|refusal| bad_input(refusal.cause))?;
    match (item, entries.find(|entry| !matches!(entry, Ok(Item::Notice(_))))) {
        (_, Some(_)) => Err(bad_input("the document holds more than one entry; publish one agent at a time")),
        (Item::Notice(notice), None) => Err(bad_input(format!("the document gives no agent: {notice}"))),
        (item, None) => Ok(item),
    }
}

/// What an agent may say of itself. Owners, times, scores and health are for the operator to import.
fn own_word(record: Imported) -> Imported {
    let mut warnings = record.warnings;
    if record.owner.is_some() || record.account.is_some() || record.scores.is_some() || record.reputation.is_some() {
        warnings
            .push("the record's accounts and scores were ignored, since only the operator may give those".to_owned());
    }
    Imported {
        uri: record.uri,
        registration: record.registration,
        is_registration_of_fields: record.is_registration_of_fields,
        cards: record.cards,
        name: record.name,
        description: record.description,
        image: record.image,
        document_type: record.document_type,
        category: record.category,
        a2a_endpoint: record.a2a_endpoint,
        a2a_skills: record.a2a_skills,
        did: record.did,
        mcp: record.mcp,
        x402: record.x402,
        active: record.active,
        supported_trust: record.supported_trust,
        tags: record.tags,
        example_requests: record.example_requests,
        warnings,
        ..Imported::default()
    }
}

fn check_permitted(author: &Author, key: &AgentKey, sources: &Sources) -> Result<()> {
    let id = excerpt(&key.to_string());
    let forbidden = |reason: &str| Err(Kind::Forbidden.because(format!("agent `{id}` {reason}")));
    match sources.current_publication() {
        _ if key.protocol().is_some() => {
            forbidden("has an id of a registry protocol, and is changed only through that")
        }
        _ if *author == Author::Operator => Ok(()),
        _ if key.chain_id != 0 => forbidden("is on a chain, so changing it needs a write key of the operator's"),
        _ if borrows_server_name(key) => forbidden("has a name that this catalogue gives to other agents"),
        Some(published) if !author.may_change_work_of(&published.author) => Err(not_yours(&id, &published.author)),
        // The operator's approval of it must not pass to whoever comes next.
        Some(published) if published.author == *author && (*author != Author::Anyone || sources.imported.is_none()) => {
            Ok(())
        }
        _ if sources.is_described_elsewhere() => {
            forbidden("was imported or pulled, so changing it needs a write key of the operator's")
        }
        _ if sources.imported.is_some() => forbidden(
            "has an import of the operator's, such as a tag; it is free again once the operator runs `agentdex remove` on it",
        ),
        _ => Ok(()),
    }
}

/// Else one team could take the id of another's address, and keep that team from publishing it.
fn check_id_is_own(author: &Author, key: &AgentKey) -> Result<()> {
    if *author != Author::Operator && key.off_chain_parts().is_some_and(|(source, _)| source == "url") {
        return Err(Kind::Forbidden.because("an id that starts with `0:url:` is given only by publishing that URL"));
    }
    Ok(())
}

/// What became of a publication that its author may not expect.
fn remarks_on(agent: &Agent, sources: &Sources) -> Vec<String> {
    let mut remarks = Vec::new();
    if sources.imported.as_ref().is_some_and(|record| record.has_document() || record.uri.is_some()) {
        remarks.push("the agent was also imported, and where the two differ the import is served".to_owned());
    }
    if agent.claims.skills.is_empty() && !agent.is_callable && agent.claims.packages.is_empty() {
        remarks.push("it has no skill, no package and no address to call".to_owned());
    }
    if let Some(("mcp", name)) = agent.key.off_chain_parts() {
        remarks.extend(match &agent.server_name {
            None => {
                Some("the registry's API leaves it out, as it has no http or https address and no package".to_owned())
            }
            Some(served) if served != name => {
                Some(format!("its name is not one that a registry takes, so it is served as `{served}`"))
            }
            Some(_) => None,
        });
    }
    remarks
}

fn check_sound(key: &AgentKey, record: &Imported) -> Result<()> {
    let alone = Sources { imported: Some(record.clone()), ..Sources::default() };
    let errors = document_errors(&assemble(key, &alone).agent);
    if !errors.is_empty() {
        return Err(bad_input(errors.join("; ")));
    }
    empty_agent(key, &alone)
        .map_or(Ok(()), |_| Err(bad_input("the document has no name, description, skill or address")))
}

impl Catalogue {
    /// `text` is a URL, or one entry in any form that `import` reads. A refused one changes nothing.
    pub async fn publish(self: &Arc<Self>, permit: &Permit, author: Author, text: String) -> Result<Publication> {
        let item = permit.compute(move |_| only_item(text)).await?;
        let catalogue = self.clone();
        // A task of its own, so that a caller who hangs up cuts no transaction short and leaves no lease behind.
        let publishing = tokio::spawn(async move { Box::pin(catalogue.publish_item(author, item)).await });
        publishing.await.map_err(|_| Kind::Internal.because("publishing failed unexpectedly"))?
    }

    async fn publish_item(&self, author: Author, item: Item) -> Result<Publication> {
        let mut remarks = Vec::new();
        let (key, is_new) = match item {
            Item::Listing(key, listing) => {
                let is_new = self.store.sources(&key).await?.is_none_or(|sources| sources.listing.is_none());
                self.write_listing(author, key.clone(), ListingWrite::Put { listing, ttl_ms: None }).await?;
                (key, is_new)
            }
            Item::Url { spellings, imported } => {
                let imported = self.recognize(&author, &imported, &mut remarks).await?.unwrap_or(imported);
                self.store_publication(&author, Item::Url { spellings, imported }).await?
            }
            Item::Claimant { claim, fallback, imported, .. } => {
                remarks.push(format!(
                    "the registration claims to be agent {claim}, which only its chain can show; the claim was ignored"
                ));
                self.store_publication(&author, Item::Record(fallback, imported)).await?
            }
            Item::Record(key, imported) => {
                check_id_is_own(&author, &key)?;
                // A record that only points elsewhere is as good as what is there.
                let is_remote = |uri: &String| matches!(AgentUri::read(uri), AgentUri::Remote(_));
                if !imported.has_document() && imported.uri.as_ref().is_some_and(is_remote) {
                    self.recognize(&author, &imported, &mut remarks).await?;
                }
                self.store_publication(&author, Item::Record(key, imported)).await?
            }
            other => self.store_publication(&author, other).await?,
        };
        remarks.extend(self.running_ingest()?.refresh(&key).await?.document_errors);
        let sources = self.store.sources(&key).await?.filter(Sources::is_shown);
        let gone =
            || Kind::Conflict.because(format!("agent `{}` has been removed or blocked", excerpt(&key.to_string())));
        let sources = sources.ok_or_else(gone)?;
        let assembled = assemble(&key, &sources);
        remarks.extend(remarks_on(&assembled.agent, &sources));
        let seq = self.store.head().await?.seq;
        let warnings = [publishers_warnings(&assembled.agent), remarks].concat();
        Ok(Publication { assembled, warnings, is_new, seq, is_searchable: self.becomes_searchable(Some(seq)).await? })
    }

    /// The record with what is at its URI. `None` if nothing is fetched.
    async fn recognize(
        &self,
        author: &Author,
        record: &Imported,
        remarks: &mut Vec<String>,
    ) -> Result<Option<Imported>> {
        let recognized = self.running_ingest()?.recognize(record, *author != Author::Anyone).await?;
        if recognized.is_none() {
            remarks.push("the URL was not fetched, as the server runs with --no-fetch".to_owned());
        }
        recognized
            .transpose()
            .map_err(|failure| if failure.may_pass { Kind::Unavailable } else { Kind::BadInput }.because(failure.cause))
    }

    /// Also gives whether nothing was published under the key before.
    async fn store_publication(&self, author: &Author, mut item: Item) -> Result<(AgentKey, bool)> {
        let mut txn = self.store.begin().await?;
        txn.keep_bare_ids("", Vec::from_iter(item.key_from_content())).await?;
        let (mut edits, _) = txn.load_first(&[&item], |item| item.keys()).await?;
        let (key, record) = match item {
            Item::Url { spellings, imported } if imported.uri.is_some() => settle_url(spellings, imported, &mut edits),
            // An MCP server is called at the very address that was given.
            Item::Url { spellings, imported } => (settle_url(spellings, Imported::default(), &mut edits).0, imported),
            Item::Record(key, imported) => (key, imported),
            _ => return Err(Kind::Internal.because("the entry is no record")),
        };
        let sources = edits.get(&key).ok_or_else(|| Kind::Internal.because("the agent was not loaded"))?;
        check_permitted(author, &key, sources)?;
        let record = if *author == Author::Operator { record } else { own_word(record) };
        check_sound(&key, &record)?;
        if *author == Author::Anyone && sources.published.is_none() {
            check_room(&txn, self.settings.registry.max_open_agents).await?;
        }
        let owner = author.succeeding(sources.current_publication().map(|published| &published.author));
        txn.count_as_listing(&key, owner == Author::Anyone).await?;
        let is_new = sources.published.replace(Published { author: owner, record }).is_none();
        txn.author = Some(author.clone());
        let effect = txn.save(edits).await?.pop();
        check_shown(&txn, &key).await?;
        txn.commit().await?;
        log_write(author, &key, effect);
        Ok((key, is_new))
    }

    /// Gives whether there was a publication, and whether its removal is searchable.
    pub async fn unpublish(self: &Arc<Self>, author: Author, key: AgentKey) -> Result<(bool, bool)> {
        if key.protocol().is_some() {
            return match self.write_listing(author, key, ListingWrite::Remove).await {
                Err(error) if error.kind == Kind::NotFound => Ok((false, true)),
                written => Ok((true, written?.is_searchable)),
            };
        }
        let store = self.store.clone();
        let removing = tokio::spawn(async move {
            let mut txn = store.begin().await?;
            let mut edits = txn.load_next(&mut vec![key.clone()]).await?.unwrap_or_default();
            let Some(sources) = edits.get(&key).filter(|sources| sources.has_source()) else { return Ok(None) };
            if sources.published.as_ref().is_none_or(|published| published.author != author) {
                check_permitted(&author, &key, sources)?;
            }
            if sources.published.take().is_none() {
                return Ok(None);
            }
            txn.count_as_listing(&key, false).await?;
            txn.author = Some(author.clone());
            let effect = txn.save(edits).await?.pop();
            let last_written = txn.commit().await?;
            log_write(&author, &key, effect);
            Result::<_>::Ok(last_written)
        });
        match removing.await.map_err(|_| Kind::Internal.because("the removal failed unexpectedly"))?? {
            Some(seq) => Ok((true, self.becomes_searchable(Some(seq)).await?)),
            None => Ok((false, true)),
        }
    }
}

/// Blocks are applied when an agent is saved, so this comes between that and the commit.
async fn check_shown(txn: &Txn<'_>, key: &AgentKey) -> Result<()> {
    let mut saved = txn.load_next(&mut vec![key.clone()]).await?.unwrap_or_default();
    if saved.get(key).is_some_and(|sources| sources.is_shown()) {
        return Ok(());
    }
    Err(Kind::Forbidden.because(format!(
        "agent `{}` is blocked here, or names another registry than its chain's",
        excerpt(&key.to_string())
    )))
}
