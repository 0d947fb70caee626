//! What a wrapper around entries says of further pages, and where the next one is.

use serde_json::Value;
use url::Url;

use super::names::plain_name;
use crate::text::printable::excerpt;

/// Objects in which wrappers keep their paging.
const HOLDERS: [&str; 10] =
    ["meta", "metadata", "pagination", "paging", "pageinfo", "links", "page", "cursors", "info", "responsemetadata"];
/// Fields that hold the next page's cursor, with the parameter that takes it back.
const CURSORS: [(&str, &str); 10] = [
    ("nextcursor", "cursor"),
    ("cursor", "cursor"),
    ("next", "cursor"),
    ("nextpagetoken", "pageToken"),
    ("pagetoken", "pageToken"),
    ("nexttoken", "nextToken"),
    ("continuationtoken", "continuationToken"),
    ("endcursor", "after"),
    ("after", "after"),
    ("nextoffset", "offset"),
];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Paging {
    /// In this file.
    pub entries: u64,
    pub total: Option<u64>,
    pub offset: Option<u64>,
    /// The pages of the list that were read before this one.
    pub pages_before: u64,
    pub error: Option<String>,
    page: Option<u64>,
    total_pages: Option<u64>,
    page_size: Option<u64>,
    /// Whether it says that there is more, or that there is not.
    verdict: Option<bool>,
    next_url: Option<String>,
    /// The parameter and the value that ask for the next page.
    cursor: Option<(String, String)>,
}

fn count(value: &Value) -> Option<u64> {
    value.as_u64().or_else(|| value.as_str()?.trim().parse().ok())
}

fn is_set(value: &Value) -> bool {
    match value {
        Value::Null => false,
        Value::Bool(flag) => *flag,
        Value::Number(number) => number.as_u64() != Some(0),
        Value::String(text) => !text.is_empty() && text != "false",
        Value::Array(items) => !items.is_empty(),
        Value::Object(fields) => !fields.is_empty(),
    }
}

impl Paging {
    /// Takes in one field of a wrapper, or one header of an answer.
    pub fn note(&mut self, name: &str, value: &Value) {
        let plain = plain_name(name);
        match (plain.trim_start_matches("@odata."), value) {
            (holder, Value::Object(inner)) if HOLDERS.contains(&holder) => {
                inner.iter().for_each(|(name, value)| self.note(name, value));
            }
            ("errors" | "error", _) if is_set(value) => self.error = Some(excerpt(&value.to_string())),
            ("success", Value::Bool(false)) => drop(self.error.get_or_insert_with(|| "`success` is false".to_owned())),
            // `count` is often the page's own, so the largest counts.
            (
                "total" | "totalcount" | "totalitems" | "totalresults" | "totalrecords" | "totalelements" | "count",
                _,
            ) => {
                self.total = self.total.max(count(value));
            }
            ("offset", _) => self.offset = count(value),
            ("page" | "currentpage" | "pagenumber", _) => self.page = count(value),
            ("totalpages" | "pages" | "pagecount" | "lastpage" | "numpages", Value::Number(_) | Value::String(_)) => {
                self.total_pages = count(value);
            }
            ("limit" | "pagesize" | "perpage", _) => self.page_size = count(value),
            ("last" | "islast" | "lastpage" | "islastpage", Value::Bool(is_last)) => self.verdict = Some(!is_last),
            ("hasmore" | "hasnext" | "hasnextpage" | "more" | "truncated" | "istruncated", _) => {
                self.verdict = Some(is_set(value));
            }
            (plain, _) => self.note_pointer(name, plain, value),
        }
    }

    /// A field that may point to the next page.
    fn note_pointer(&mut self, name: &str, plain: &str, value: &Value) {
        let parameter = CURSORS.iter().find(|(known, _)| *known == plain).map(|(_, parameter)| *parameter);
        let is_about_next = ["next", "hasmore", "continuation"].iter().any(|start| plain.starts_with(start));
        // A date such as `nextUpdate` promises no page.
        let is_about_time = ["update", "run", "refresh", "at"].iter().any(|end| plain.ends_with(end));
        if (parameter.is_none() && !is_about_next) || is_about_time {
            return;
        }
        if is_about_next {
            self.verdict.get_or_insert(is_set(value));
        }
        let text = match value.get("href").unwrap_or(value) {
            Value::String(text) if !text.is_empty() => text.clone(),
            Value::Number(number) if is_set(value) => number.to_string(),
            _ => return,
        };
        if text.starts_with("http://") || text.starts_with("https://") || (text.contains('?') && text.contains('=')) {
            self.next_url = Some(text);
        } else if plain == "nextpage" || (plain == "next" && value.is_number()) {
            self.cursor = Some(("page".to_owned(), text));
        } else if let Some(parameter) = parameter.filter(|_| is_about_next || self.cursor.is_none()) {
            // An API that writes `next_page_token` takes `page_token`.
            let parameter =
                if name.contains('_') { parameter.replace("Token", "_token") } else { parameter.to_owned() };
            self.cursor = Some((parameter, text));
        }
    }

    /// Takes in a `Link` header, as RFC 8288 has it.
    pub fn note_link_header(&mut self, header: &str) {
        for link in header.split('<').skip(1) {
            let Some((url, parameters)) = link.split_once('>') else { continue };
            let mut relations = parameters.split(';').filter_map(|parameter| parameter.trim().strip_prefix("rel="));
            if relations.any(|names| names.split(['"', ' ', ',']).any(|name| name.eq_ignore_ascii_case("next"))) {
                self.next_url = Some(url.to_owned());
            }
        }
    }

    /// Takes from the URL that was asked what the answer does not repeat.
    pub fn note_request(&mut self, url: &Url) {
        let sent = |wanted: &str| url.query_pairs().find(|(name, _)| name == wanted).map(|(_, value)| value);
        self.offset = self.offset.or_else(|| sent("offset")?.parse().ok());
        self.page = self.page.or_else(|| sent("page")?.parse().ok());
        // Some answers repeat the cursor that asked for them.
        self.cursor.take_if(|(parameter, cursor)| sent(parameter).is_some_and(|sent| sent == *cursor));
    }

    /// Whether a wrapper had any field about paging or an error.
    pub fn says_something(&self) -> bool {
        *self != Self { entries: self.entries, ..Self::default() }
    }

    /// `entries_before` are those of the earlier pages.
    pub fn has_more(&self, entries_before: u64) -> bool {
        if let Some(verdict) = self.verdict {
            return verdict || self.next_url.is_some();
        }
        // Pages may count from 0 or from 1.
        let by_pages = self.total_pages.map(|total| self.page.unwrap_or(0).max(self.pages_before + 1) < total);
        let by_total =
            self.total.map(|total| self.offset.unwrap_or(entries_before).saturating_add(self.entries) < total);
        let is_full = self.page_size == Some(self.entries);
        let has_cursor = self.cursor.is_some() && self.entries > 0;
        self.next_url.is_some() || has_cursor || by_pages.or(by_total).unwrap_or(is_full)
    }

    /// The page after the one at `url`, if its kind of paging is known.
    pub fn next_page(&self, url: &Url) -> Option<Url> {
        if let Some(next) = &self.next_url {
            return url.join(next).ok();
        }
        let by_offset =
            self.offset.map(|offset| ("offset".to_owned(), offset.saturating_add(self.entries).to_string()));
        let is_numbered = self.page.is_some() || self.total_pages.is_some() || self.verdict == Some(true);
        let by_number = is_numbered.then(|| ("page".to_owned(), self.page.unwrap_or(1).saturating_add(1).to_string()));
        let (parameter, value) = self.cursor.clone().or(by_offset).or(by_number)?;
        let mut next = url.clone();
        let others = url.query_pairs().filter(|(name, _)| *name != parameter);
        next.query_pairs_mut().clear().extend_pairs(others).append_pair(&parameter, &value);
        Some(next)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// The query of the page after a first one of two entries: empty if it is not known, `None` at the end.
    fn next_query(wrapper: Value) -> Option<String> {
        let mut paging = Paging { entries: 2, ..Paging::default() };
        wrapper.as_object().unwrap().iter().for_each(|(name, value)| paging.note(name, value));
        let next = paging.next_page(&"https://a.test/list".parse().unwrap());
        paging.has_more(0).then(|| next.map(|url| url.query().unwrap().to_owned()).unwrap_or_default())
    }

    #[test]
    fn each_sign_of_a_further_page_is_seen() {
        for (wrapper, expected) in [
            (json!({"offset": 0, "total": 3}), "offset=2"),
            (json!({"offset": 0, "limit": 2}), "offset=2"),
            (json!({"total_pages": 2}), "page=2"),
            (json!({"meta": {"page": 0, "totalPages": 2}}), "page=1"),
            (json!({"has_next": true, "page": 1}), "page=2"),
            (json!({"next_page": 2}), "page=2"),
            (json!({"nextPageToken": "t"}), "pageToken=t"),
            (json!({"next_page_token": "t"}), "page_token=t"),
            (json!({"cursor": "c"}), "cursor=c"),
            (json!({"metadata": {"next_cursor": "c", "count": 2}}), "cursor=c"),
            (json!({"pageInfo": {"endCursor": "c", "hasNextPage": true}}), "after=c"),
            (json!({"count": 9, "next": "https://a.test/list?p=2"}), "p=2"),
            (json!({"_links": {"next": {"href": "/list?p=2"}}}), "p=2"),
            (json!({"@odata.nextLink": "https://a.test/list?skip=2"}), "skip=2"),
            (json!({"totalItems": 3}), ""),
        ] {
            assert_eq!(next_query(wrapper.clone()).as_deref(), Some(expected), "{wrapper}");
        }
    }

    #[test]
    fn a_whole_list_has_no_further_page() {
        for wrapper in [
            json!({"total": 2, "limit": 2}),
            json!({"page": 1, "total_pages": 1}),
            json!({"endCursor": "c", "hasMore": false}),
            json!({"next": null, "cursor": "c"}),
            json!({"nextPageToken": "", "count": 2}),
            json!({"nextUpdate": "2027-01-01"}),
        ] {
            assert_eq!(next_query(wrapper.clone()), None, "{wrapper}");
        }
    }
}
