//! Is it the host that is down, or our own network? Hosts that answered lately are the witnesses.

use futures_util::future::join_all;
use tokio::sync::Mutex;
use url::Url;

use super::client::GuardedClient;
use super::error::{FetchError, Stage};
use super::visit::Visit;
use crate::agent::{AddressFault, Target, address_fault};
use crate::document::web_url;
use crate::store::Store;

/// For this long, what the witnesses showed stands.
const VERDICT_SECONDS: i64 = 10;
const WITNESSES: usize = 4;
const CANDIDATES: usize = 64;

#[derive(Clone)]
enum Verdict {
    Answered,
    /// The hosts of the witnesses, none of which answered.
    Silent(Vec<String>),
}

/// A private network may work while the way to the internet is cut, so each has its own verdict.
#[derive(Default)]
pub struct Witnesses {
    public: Mutex<Option<(i64, Verdict)>>,
    private: Mutex<Option<(i64, Verdict)>>,
}

fn is_private(target: &Target) -> bool {
    matches!(address_fault(&target.address), Some(AddressFault::Private { .. }))
}

impl Witnesses {
    fn verdict_for(&self, target: &Target) -> &Mutex<Option<(i64, Verdict)>> {
        if is_private(target) { &self.private } else { &self.public }
    }

    /// Any answer shows that the network works, so in a busy crawl no witness is ever asked.
    pub fn note_answer(&self, target: &Target, now: i64) {
        if let Ok(mut verdict) = self.verdict_for(target).try_lock() {
            *verdict = Some((now, Verdict::Answered));
        }
    }

    /// Whether the failure is likely to be ours.
    pub async fn show_outage(
        &self,
        target: &Target,
        error: &FetchError,
        store: &Store,
        client: &GuardedClient,
        visit: &Visit,
    ) -> bool {
        let silent_needed = match error {
            FetchError::Unreachable { stage: Stage::NoWayOut, .. } => 0,
            // Somebody did answer, so it takes more to doubt it.
            FetchError::Unreachable { stage: Stage::TurnedDown, .. } => WITNESSES - 1,
            FetchError::Unreachable { .. } | FetchError::TimedOut(_) => 1,
            _ => return false,
        };
        let mut known = self.verdict_for(target).lock().await;
        let recent = known.clone().filter(|(at, _)| (0..VERDICT_SECONDS).contains(&(store.clock().now() - at)));
        let verdict = match recent {
            Some((_, verdict)) => verdict,
            None => {
                let verdict = Box::pin(ask_witnesses(target, store, client, visit)).await;
                if matches!(&verdict, Verdict::Silent(hosts) if hosts.len() >= WITNESSES - 1) {
                    tracing::warn!("none of the hosts that answered last can be reached; the network seems to be down");
                }
                known.insert((store.clock().now(), verdict)).1.clone()
            }
        };
        matches!(verdict, Verdict::Silent(hosts) if hosts.iter().filter(|host| **host != target.host()).count() >= silent_needed)
    }
}

async fn ask_witnesses(failing: &Target, store: &Store, client: &GuardedClient, visit: &Visit) -> Verdict {
    let candidates = store.last_answering(CANDIDATES).await.unwrap_or_default();
    let alike =
        candidates.iter().filter(|other| is_private(other) == is_private(failing) && other.host() != failing.host());
    let with_url = alike.filter_map(|other| Some((other.host(), web_url(&other.address).ok()?)));
    let witnesses: Vec<(String, Url)> = with_url.take(WITNESSES).collect();
    let answers = join_all(witnesses.iter().map(|(_, url)| client.fetch_robots(url, visit))).await;
    let mut silent = Vec::new();
    for ((host, _), answer) in witnesses.into_iter().zip(answers) {
        match answer {
            Err(FetchError::Unreachable { .. } | FetchError::TimedOut(_)) => silent.push(host),
            Err(FetchError::Refused | FetchError::Blocked | FetchError::Paused { .. }) => {}
            _ => return Verdict::Answered,
        }
    }
    Verdict::Silent(silent)
}
