//! Pulls from any URL or path that `import` can read, with its further pages and linked catalogues.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use indicatif::ProgressBar;
use reqwest::header::HeaderMap;
use reqwest::{Method, StatusCode};
use serde_json::{Value, json};
use tempfile::NamedTempFile;
use url::Url;

use super::error::{PullError, Result, bad_page};
use super::remote::Remote;
use super::walk::{Ending, Walk};
use crate::document::{EntryContext, Link, Notice, Paging, Refusal, web_url};
use crate::ingest::crawl::{Fetcher, Outgoing, validators};
use crate::ingest::import::{Batches, Item, expand, read_file_as};
use crate::settings::Source;
use crate::store::Validators;
use crate::text::printable::shortened;

const FILE_BYTES: u64 = 8 << 30;
const DOWNLOAD_TIME: Duration = Duration::from_secs(3600);
const MOST_LINKS: usize = 100;
const ONE_PAGE: &str = "the file is one page of a longer list, whose next page could not be asked for";
/// Headers in which APIs page a bare list, with the fields of a wrapper that mean the same.
const PAGING_HEADERS: [(&str, &str); 9] = [
    ("x-total-count", "total"),
    ("x-total", "total"),
    ("x-wp-total", "total"),
    ("x-total-pages", "totalPages"),
    ("x-wp-totalpages", "totalPages"),
    ("x-page", "page"),
    ("x-next-page", "nextPage"),
    ("x-next-cursor", "nextCursor"),
    ("x-has-more", "hasMore"),
];

pub struct FileWalk<'a, 'w> {
    source: &'a Source,
    /// `None` under `--no-fetch`.
    fetcher: Option<&'a Fetcher>,
    walk: &'a mut Walk<'w>,
    /// The catalogues that the files have linked to.
    links: Vec<Link>,
    /// Why the last entry could not be read.
    last_refusal: Option<String>,
}

struct Download {
    file: NamedTempFile,
    headers: HeaderMap,
}

impl<'a, 'w> FileWalk<'a, 'w> {
    pub fn new(source: &'a Source, fetcher: Option<&'a Fetcher>, walk: &'a mut Walk<'w>) -> Self {
        Self { source, fetcher, walk, links: Vec::new(), last_refusal: None }
    }

    pub async fn of_path(mut self, root: &Path) -> Result<Ending> {
        for path in expand(root)? {
            let part = path.strip_prefix(root).unwrap_or(&path).to_string_lossy().into_owned();
            self.store_lone_file(path, &part, self.context(None)).await?;
        }
        self.follow_links().await?;
        Ok(Ending { is_whole: true, checkpoint: None })
    }

    pub async fn of_url(mut self, remote: &Remote, checkpoint: Option<Value>) -> Result<Ending> {
        let known = checkpoint.clone().and_then(|known| serde_json::from_value(known).ok()).unwrap_or_default();
        let Some(first) = remote.patiently(|| download(remote, &remote.url, &known)).await? else {
            return Ok(Ending { is_whole: false, checkpoint });
        };
        let paging = self.store_page(&first, &remote.url).await?;
        // That the first file is unchanged says nothing of any others.
        let is_one_file = !paging.has_more(0) && self.links.is_empty();
        self.follow_pages(remote, paging).await?;
        self.follow_links().await?;
        let is_settled = is_one_file && self.walk.tally.incomplete_because.is_none();
        Ok(Ending { is_whole: true, checkpoint: is_settled.then(|| json!(validators(&first.headers))) })
    }

    async fn store_page(&mut self, page: &Download, url: &Url) -> Result<Paging> {
        let mut paging = self.store_file(page.file.path().to_owned(), "", self.context(Some(url))).await?;
        let texts = |name| page.headers.get_all(name).into_iter().filter_map(|value| value.to_str().ok());
        texts("link").for_each(|header| paging.note_link_header(header));
        for (header, field) in PAGING_HEADERS {
            texts(header).for_each(|text| paging.note(field, &text.into()));
        }
        paging.note_request(url);
        // A count that is no more than the page's own entries may be just that.
        paging
            .total
            .into_iter()
            .filter(|total| *total > paging.entries)
            .for_each(|total| self.walk.tally.note_total(total));
        Ok(paging)
    }

    async fn follow_pages(&mut self, remote: &Remote, mut paging: Paging) -> Result<()> {
        let mut url = remote.url.clone();
        let mut entries_before = 0;
        while paging.has_more(entries_before) {
            // The source's key must not go to another origin.
            let Some(mut next) = paging.next_page(&url).filter(|next| next.origin() == url.origin()) else {
                self.walk.tally.mark_incomplete(ONE_PAGE);
                break;
            };
            let _has_host = next.set_username(url.username()).and(next.set_password(url.password()));
            let offset = paging.offset.map(|offset| offset.saturating_add(paging.entries));
            let offset = offset
                .filter(|offset| next.query_pairs().any(|pair| pair == ("offset".into(), offset.to_string().into())));
            if let Some(offset) = offset.filter(|_| paging.entries == 0) {
                return Err(bad_page(format!("it is empty at offset {offset}, before the list's end")));
            }
            self.walk.tally.turn_page(next.as_str())?;
            let found_before = self.walk.tally.found();
            let nothing_known = Validators::default();
            let answer = remote.patiently(|| download(remote, &next, &nothing_known)).await?;
            let page = answer.ok_or_else(|| bad_page("it is a 304 that nobody asked for"))?;
            entries_before += paging.entries;
            let pages_before = paging.pages_before + 1;
            paging = self.store_page(&page, &next).await?;
            paging.pages_before = pages_before;
            // A page that breaks off has lost what it says of the next one.
            if let Some(cause) = self.last_refusal.take().filter(|_| !paging.has_more(entries_before)) {
                return Err(bad_page(cause));
            }
            if let Some(offset) = offset.filter(|offset| paging.offset != Some(*offset)) {
                return Err(bad_page(format!(
                    "it is not the one at offset {offset}, so the paging loops or is cut off"
                )));
            }
            if paging.entries > 0 && self.walk.tally.found() == found_before {
                // The source has not understood the request for the next page.
                self.walk.tally.incomplete_because = Some(ONE_PAGE.to_owned());
                break;
            }
            url = next;
        }
        self.walk.tally.check_total();
        Ok(())
    }

    /// A linked catalogue is a stranger's, so it goes through the guard, and its failure is not the source's.
    async fn follow_links(&mut self) -> Result<()> {
        self.walk.only_adds = true;
        let mut next = 0;
        while let Some(link) = self.links.get(next).cloned() {
            next += 1;
            match self.store_linked(&link).await {
                Err(PullError::Lasting(reason)) => {
                    let link = shortened(&link.url, 200);
                    self.walk.tally.mark_incomplete(format!("the linked catalogue {link} was not read: {reason}"));
                }
                stored => stored?,
            }
        }
        Ok(())
    }

    async fn store_linked(&mut self, link: &Link) -> Result<()> {
        let fetcher = self.fetcher.ok_or_else(|| PullError::Lasting("--no-fetch is set".to_owned()))?;
        let url = web_url(&link.url).map_err(PullError::Lasting)?;
        let text = fetcher.linked_file(&url).await.map_err(|error| PullError::Lasting(error.to_string()))?;
        let mut file = NamedTempFile::new()?;
        file.write_all(text.as_bytes())?;
        let context = EntryContext { linked_by: Some(link.clone()), ..self.context(Some(&url)) };
        self.store_lone_file(file.path().to_owned(), &link.url, context).await
    }

    fn context(&self, url: Option<&Url>) -> EntryContext {
        // Relative URLs are shown to everyone, so they must not inherit a login.
        let base =
            url.and_then(|url| Url::parse(&format!("{}{}", url.origin().ascii_serialization(), url.path())).ok());
        EntryContext { chain_id: self.source.chain_id, base, prefers_card_url: true, linked_by: None }
    }

    /// A file whose further pages cannot be asked for.
    async fn store_lone_file(&mut self, path: PathBuf, part: &str, context: EntryContext) -> Result<()> {
        self.walk.tally.begin_list();
        if self.store_file(path, part, context).await?.has_more(0) {
            self.walk.tally.mark_incomplete(ONE_PAGE);
        }
        Ok(())
    }

    /// `part` tells the file from the source's others.
    async fn store_file(&mut self, path: PathBuf, part: &str, context: EntryContext) -> Result<Paging> {
        let place = format!("{} {part}", self.source.name);
        let bare_ids = self.walk.bare_ids.clone();
        let mut batches =
            Batches::of(move || read_file_as(&path, Some(&place), &context, &bare_ids, &ProgressBar::hidden()));
        let mut paging = Paging::default();
        while let Some(batch) = batches.next().await? {
            let mut items = Vec::new();
            for arrival in batch {
                match arrival.item {
                    Ok(Item::Notice(Notice::Paging(said))) => paging = said,
                    Ok(Item::Notice(Notice::Link(link))) => self.note_link(link),
                    Ok(Item::Notice(Notice::EmptyFile)) if part.is_empty() => {}
                    Ok(Item::Notice(Notice::EmptyFile)) => {
                        self.walk.tally.mark_incomplete(format!("{} is empty", shortened(part, 200)))
                    }
                    item => {
                        paging.entries += u64::from(!matches!(item, Ok(Item::Notice(Notice::OpenEnd))));
                        self.last_refusal = item.as_ref().err().map(|refusal| refusal.cause.clone());
                        let at_line = |refusal: Refusal| Refusal {
                            cause: format!("line {}: {}", arrival.line, refusal.cause),
                            ..refusal
                        };
                        items.push(item.map_err(at_line));
                    }
                }
            }
            self.walk.store_items(items).await?;
        }
        match paging.error {
            Some(error) => Err(PullError::Lasting(format!("the source answered with an error: {error}"))),
            None => Ok(paging),
        }
    }

    fn note_link(&mut self, link: Link) {
        self.walk.tally.note_others(1);
        if self.links.len() == MOST_LINKS {
            self.walk
                .tally
                .mark_incomplete(format!("the source links to more than the limit of {MOST_LINKS} catalogues"));
        } else if self.links.iter().all(|known| known.url != link.url) {
            self.links.push(link);
        }
    }
}

/// To a file, so that memory stays flat and a broken download stores nothing. `None` if nothing has changed.
async fn download(remote: &Remote, url: &Url, known: &Validators) -> Result<Option<Download>> {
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
    let mut file = NamedTempFile::new()?;
    let mut bytes = 0;
    while let Some(chunk) = response.chunk().await? {
        bytes += chunk.len() as u64;
        if bytes > FILE_BYTES {
            return Err(bad_page(format!("it is larger than the limit of {FILE_BYTES} bytes")));
        }
        file.write_all(&chunk)?;
    }
    Ok(Some(Download { file, headers: response.headers().clone() }))
}
