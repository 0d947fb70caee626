//! The static pages: the explorer and GraphiQL.

use axum::extract::Path;
use axum::http::header;
use axum::response::{Html, IntoResponse, Response};
use include_dir::{Dir, include_dir};

use crate::catalogue::error::Kind;

static EXPLORER: Dir = include_dir!("$CARGO_MANIFEST_DIR/explorer");

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' https: http:; \
    connect-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'; require-trusted-types-for 'script'";

pub async fn explorer() -> Response {
    explorer_file(Path("index.html".to_owned())).await
}

pub async fn explorer_file(Path(path): Path<String>) -> Response {
    let content_type = match path.rsplit('.').next() {
        Some("html") => Some("text/html; charset=utf-8"),
        Some("js") => Some("text/javascript; charset=utf-8"),
        Some("css") => Some("text/css; charset=utf-8"),
        Some("svg") => Some("image/svg+xml"),
        _ => None,
    };
    let Some((file, content_type)) = EXPLORER.get_file(&path).zip(content_type) else {
        return Kind::NotFound.because("no such file").into_response();
    };
    let headers = [
        (header::CONTENT_TYPE, content_type),
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::REFERRER_POLICY, "no-referrer"),
        (header::CACHE_CONTROL, "no-cache"),
    ];
    (headers, file.contents()).into_response()
}

pub async fn graphiql() -> Response {
    let page = include_str!("graphiql.html");
    // Its scripts are pinned, but are other people's, and need not reach into an explorer tab that holds a key.
    ([("cross-origin-opener-policy", "noopener-allow-popups"), ("x-frame-options", "DENY")], Html(page)).into_response()
}
