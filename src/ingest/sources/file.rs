//! Pulls from any URL or path that `import` can read, with its further pages and linked catalogues.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use indicatif::ProgressBar;
use reqwest::{Method, StatusCode};
use serde_json::{Value, json};
use tempfile::NamedTempFile;
use url::Url;

use super::error::{PullError, Result, bad_page};
use super::remote::Remote;
use super::walk::{Ending, Walk};
use crate::document::{EntryContext, Notice, Paging, web_url};
use crate::ingest::crawl::{Fetcher, Outgoing, validators};
use crate::ingest::import::{Batches, Item, expand, read_file_as};
use crate::printable::shortened;
use crate::settings::Source;
use crate::store::Validators;

const FILE_BYTES: u64 = 8 << 30;
const DOWNLOAD_TIME: Duration = Duration::from_secs(3600);
const MOST_LINKS: usize = 100;

pub struct FileWalk<'a, 'w> {
    source: &'a Source,
    /// `None` under `--no-fetch`.
    fetcher: Option<&'a Fetcher>,
    walk: &'a mut Walk<'w>,
    /// The catalogues that the files have linked to.
    links: Vec<String>,
}

impl<'a, 'w> FileWalk<'a, 'w> {
    pub fn new(source: &'a Source, fetcher: Option<&'a Fetcher>, walk: &'a mut Walk<'w>) -> Self {
        Self { source, fetcher, walk, links: Vec::new() }
    }

    pub async fn of_path(mut self, root: &Path) -> Result<Ending> {
        for path in expand(root)? {
            let part = path.strip_prefix(root).unwrap_or(&path).to_string_lossy().into_owned();
            let paging = self.store_file(path, &part, None).await?;
            self.doubt_if_partial(&paging);
        }
        self.follow_links().await?;
        Ok(Ending { is_whole: true, checkpoint: None })
    }

    pub async fn of_url(mut self, remote: &Remote, checkpoint: Option<Value>) -> Result<Ending> {
        let known = checkpoint.clone().and_then(|known| serde_json::from_value(known).ok()).unwrap_or_default();
        let Some((file, validators)) = remote.patiently(|| download(remote, &remote.url, &known)).await? else {
            return Ok(Ending { is_whole: false, checkpoint });
        };
        let paging = self.store_file(file.path().to_owned(), "", Some(&remote.url)).await?;
        let is_one_file = !paging.has_more() && self.links.is_empty();
        self.follow_pages(remote, paging).await?;
        self.follow_links().await?;
        // That the first file is unchanged says nothing of any others.
        Ok(Ending { is_whole: true, checkpoint: (is_one_file && !self.walk.has_doubt()).then(|| json!(validators)) })
    }

    async fn follow_pages(&mut self, remote: &Remote, mut paging: Paging) -> Result<()> {
        let mut highest_total = paging.total;
        while let Some(offset) = paging.offset.filter(|_| paging.has_more()) {
            if paging.entries == 0 {
                return Err(bad_page(format!("it is empty at offset {offset}, before the list's end")));
            }
            let next = offset.saturating_add(paging.entries);
            self.walk.turn_page(&next.to_string())?;
            let (url, nothing_known) = (at_offset(&remote.url, next), Validators::default());
            let answer = remote.patiently(|| download(remote, &url, &nothing_known)).await?;
            let (file, _) = answer.ok_or_else(|| bad_page("it is a 304 that nobody asked for"))?;
            paging = self.store_file(file.path().to_owned(), "", Some(&url)).await?;
            if paging.offset != Some(next) {
                return Err(bad_page(format!("it is not the one at offset {next}, so the paging loops or is cut off")));
            }
            highest_total = highest_total.max(paging.total);
        }
        self.doubt_if_partial(&paging);
        self.walk.expect_total(highest_total.unwrap_or(0));
        Ok(())
    }

    fn doubt_if_partial(&mut self, paging: &Paging) {
        if paging.has_more() {
            self.walk
                .doubt("the file is one page of a longer list, and only paging by `offset` is followed".to_owned());
        }
    }

    /// A linked catalogue is a stranger's, so it goes through the guard, and its failure is not the source's.
    async fn follow_links(&mut self) -> Result<()> {
        let mut next = 0;
        while let Some(link) = self.links.get(next).cloned() {
            next += 1;
            let fetched = match (self.fetcher, web_url(&link)) {
                (Some(fetcher), Ok(url)) => {
                    fetcher.linked_file(&url).await.map(|text| (text, url)).map_err(|error| error.to_string())
                }
                (Some(_), Err(reason)) => Err(reason),
                (None, _) => Err("--no-fetch is set".to_owned()),
            };
            match fetched {
                Ok((text, url)) => {
                    let mut file = NamedTempFile::new()?;
                    file.write_all(text.as_bytes())?;
                    let paging = self.store_file(file.path().to_owned(), &link, Some(&url)).await?;
                    self.doubt_if_partial(&paging);
                }
                Err(reason) => {
                    self.walk.doubt(format!("the linked catalogue {} was not read: {reason}", shortened(&link, 200)))
                }
            }
        }
        Ok(())
    }

    /// `part` tells the file from the source's others.
    async fn store_file(&mut self, path: PathBuf, part: &str, url: Option<&Url>) -> Result<Paging> {
        // Relative URLs are shown to everyone, so they must not inherit a login.
        let base =
            url.and_then(|url| Url::parse(&format!("{}{}", url.origin().ascii_serialization(), url.path())).ok());
        let (context, place) = (
            EntryContext { chain_id: self.source.chain_id, base, prefers_card_url: true },
            format!("{} {part}", self.source.name),
        );
        let mut batches = Batches::of(move || read_file_as(&path, Some(&place), &context, &ProgressBar::hidden()));
        let mut paging = Paging::default();
        while let Some(batch) = batches.next().await? {
            let mut items = Vec::new();
            for arrival in batch {
                match arrival.item {
                    Ok(Item::Notice(Notice::Paging(said))) => paging = said,
                    Ok(Item::Notice(Notice::Link(link))) => self.note_link(link),
                    Ok(Item::Notice(Notice::EmptyFile)) if !part.is_empty() => {
                        self.walk.doubt(format!("{} is empty", shortened(part, 200)))
                    }
                    item => items.push(item.map_err(|cause| format!("line {}: {cause}", arrival.line))),
                }
            }
            self.walk.store_items(items).await?;
        }
        match paging.error {
            Some(error) => Err(PullError::Lasting(format!("the source answered with an error: {error}"))),
            None => Ok(paging),
        }
    }

    fn note_link(&mut self, link: String) {
        if self.links.len() == MOST_LINKS {
            self.walk.doubt(format!("the source links to more than the limit of {MOST_LINKS} catalogues"));
        } else if !self.links.contains(&link) {
            self.links.push(link);
        }
    }
}

fn at_offset(url: &Url, offset: u64) -> Url {
    let mut moved = url.clone();
    let others = url.query_pairs().filter(|(name, _)| name != "offset");
    moved.query_pairs_mut().clear().extend_pairs(others).append_pair("offset", &offset.to_string());
    moved
}

/// To a file, so that memory stays flat and a broken download stores nothing. `None` if nothing has changed.
async fn download(remote: &Remote, url: &Url, known: &Validators) -> Result<Option<(NamedTempFile, Validators)>> {
    let request = remote.request(Method::GET, url.clone()).timeout(DOWNLOAD_TIME);
    let request =
        Outgoing::get(known).headers.into_iter().fold(request, |request, (name, value)| request.header(name, value));
    let mut response = request.send().await?;
    if response.status() == StatusCode::NOT_MODIFIED && *known != Validators::default() {
        return Ok(None);
    }
    if !response.status().is_success() {
        return Err(remote.refusal(response).await);
    }
    let (mut file, mut bytes) = (NamedTempFile::new()?, 0);
    while let Some(chunk) = response.chunk().await? {
        bytes += chunk.len() as u64;
        if bytes > FILE_BYTES {
            return Err(bad_page(format!("it is larger than the limit of {FILE_BYTES} bytes")));
        }
        file.write_all(&chunk)?;
    }
    Ok(Some((file, validators(response.headers()))))
}
