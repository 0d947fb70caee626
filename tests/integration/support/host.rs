//! A loopback web host whose pages a test sets, and which remembers what it was asked.

use std::collections::HashMap;
use std::sync::Arc;

use agentdex::internal::Listening;
use axum::Router;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use tokio_util::task::AbortOnDropHandle;

type Page = Arc<dyn Fn(HeaderMap) -> BoxFuture<'static, Response> + Send + Sync>;

#[derive(Default)]
struct State {
    pages: HashMap<String, Page>,
    requests: Vec<String>,
}

pub struct Host {
    pub origin: String,
    state: Arc<Mutex<State>>,
    /// Of the authority behind a secure host.
    pub certificate_pem: Option<String>,
    _task: AbortOnDropHandle<()>,
}

/// Serves on a free loopback port, and gives the origin.
pub async fn listen(router: Router) -> (String, AbortOnDropHandle<std::io::Result<()>>) {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    (
        format!("http://{}", listener.local_addr().unwrap()),
        AbortOnDropHandle::new(tokio::spawn(axum::serve(listener, router).into_future())),
    )
}

impl Host {
    pub async fn start() -> Self {
        Self::on(Listening::plain().await.unwrap())
    }

    pub async fn start_secure() -> Self {
        Self::on(Listening::secure().await.unwrap())
    }

    fn on(listening: Listening) -> Self {
        let state: Arc<Mutex<State>> = Arc::default();
        let shared = state.clone();
        let answer = move |uri: Uri, headers: HeaderMap| {
            let mut state = shared.lock();
            state.requests.push(uri.path().to_owned());
            state
                .pages
                .get(uri.path())
                .map_or_else(|| async { StatusCode::NOT_FOUND.into_response() }.boxed(), |page| page(headers))
        };
        let (origin, certificate_pem) = (listening.origin.clone(), listening.certificate_pem.clone());
        Self { origin, state, certificate_pem, _task: listening.serve(Router::new().fallback(answer)) }
    }

    /// Gives the page's URL.
    pub fn handle<F: Future<Output: IntoResponse> + Send + 'static>(
        &self,
        path: &str,
        page: impl Fn(HeaderMap) -> F + Send + Sync + 'static,
    ) -> String {
        self.state
            .lock()
            .pages
            .insert(path.to_owned(), Arc::new(move |headers| page(headers).map(IntoResponse::into_response).boxed()));
        self.url(path)
    }

    pub fn answer(&self, path: &str, response: impl IntoResponse + Clone + Send + Sync + 'static) -> String {
        self.handle(path, move |_| std::future::ready(response.clone()))
    }

    pub fn put(&self, path: &str, body: impl ToString) -> String {
        self.answer(path, body.to_string())
    }

    pub fn url(&self, path: &str) -> String {
        format!("{}{path}", self.origin)
    }

    /// Without those for `robots.txt`.
    pub fn requests(&self) -> Vec<String> {
        self.state.lock().requests.iter().filter(|path| *path != "/robots.txt").cloned().collect()
    }

    pub fn hits(&self, path: &str) -> usize {
        self.state.lock().requests.iter().filter(|asked| *asked == path).count()
    }
}
