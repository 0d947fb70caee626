//! Undoes the slips with which people write an agent URI, where only one reading is possible.

use super::json;

const QUOTES: [(char, char); 5] = [('"', '"'), ('\'', '\''), ('`', '`'), ('“', '”'), ('<', '>')];
/// `sh` has no `echo -n`, and prints the flag.
const SHELL_DEBRIS: [&str; 4] = ["echo ", "-n ", "-e ", "-ne "];

/// A text with one slip undone, and what the slip was.
pub type Mended = (String, &'static str);

/// For a URI or a document: what a shell or one more round of encoding has put around it.
pub fn unwrap(text: &str) -> Option<Mended> {
    let text = json::trim(text);
    if let Some(rest) = SHELL_DEBRIS.iter().find_map(|debris| text.strip_prefix(debris)) {
        return Some((rest.to_owned(), "has leftovers of a shell command"));
    }
    let decoded = if text.starts_with("{\\") {
        serde_json::from_str::<String>(&format!("\"{text}\""))
    } else {
        serde_json::from_str(text)
    };
    if let Some(inner) = decoded.ok().filter(|inner| json::trim(inner).starts_with('{')) {
        return Some((inner, "holds JSON that was encoded twice"));
    }
    let inner = QUOTES.iter().find_map(|(open, close)| text.strip_prefix(*open)?.strip_suffix(*close))?;
    Some((inner.to_owned(), "is wrapped in quotes"))
}

pub fn mend_uri(uri: &str) -> Option<Mended> {
    let (scheme, rest) = uri.split_once(':').unwrap_or_default();
    match scheme.to_ascii_lowercase().as_str() {
        "ipfs" | "ipns" | "ar" if !rest.starts_with("//") || rest.starts_with("///") => {
            Some((format!("{scheme}://{}", rest.trim_start_matches('/')), "needs two slashes after its scheme"))
        }
        "data" => {
            let payload_start = rest.find(['{', ',']).unwrap_or(rest.len());
            let header_end = rest[..payload_start].find("base64").map(|at| at + "base64".len());
            let (header, payload) = rest.split_at(header_end.or_else(|| rest.find(" {"))?);
            let lacks_comma = payload.starts_with(' ') && !payload.trim_start().starts_with([',', ';']);
            (lacks_comma && !header.contains(','))
                .then(|| (format!("data:{header},{}", payload.trim_start()), "has a space for its comma"))
        }
        _ => unwrap(uri),
    }
}
