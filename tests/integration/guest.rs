//! The crawler as a guest: how much it asks of a host, and what it is told not to ask.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::http::StatusCode;
use axum::response::Redirect;
use futures_util::future::join_all;
use tokio::sync::Semaphore;

use crate::support::host::Host;
use crate::support::scripted::{Scripted, reply, status};
use crate::support::*;

async fn with_cards(api: &Api) -> usize {
    items(&api.ids(json!({"a2aSkills_in": ["a"]})).await).len()
}

#[tokio::test]
async fn redirects_from_many_hosts_keep_to_the_limit_of_the_host_that_they_lead_to() {
    let (fronts, behind) = (join_all((0..20).map(|_| Host::start())).await, Host::start().await);
    let (gate, under_way, most) =
        (Arc::new(Semaphore::new(0)), Arc::new(AtomicUsize::new(0)), Arc::new(AtomicUsize::new(0)));
    let record = |id: u64| {
        let (path, gate, under_way, most) = (format!("/{id}.json"), gate.clone(), under_way.clone(), most.clone());
        let target = behind.handle(&path, move |_| {
            most.fetch_max(under_way.fetch_add(1, Ordering::SeqCst) + 1, Ordering::SeqCst);
            let (gate, under_way) = (gate.clone(), under_way.clone());
            async move {
                gate.acquire().await.unwrap().forget();
                under_way.fetch_sub(1, Ordering::SeqCst);
                card(&["a"]).to_string()
            }
        });
        record_with_endpoint(id, &fronts[id as usize % 20].answer(&path, Redirect::temporary(&target)))
    };
    let (catalogue, api) =
        Catalogue::serving("[fetch]\ntimeout_ms = 60000", &Vec::from_iter((0..40).map(record))).await;
    let open_gate = async {
        eventually("every redirect", async || fronts.iter().all(|front| front.requests().len() == 2)).await;
        gate.add_permits(40);
    };
    tokio::join!(catalogue.crawl(), open_gate);
    assert!(most.load(Ordering::SeqCst) <= 4, "{most:?}");
    assert_eq!(with_cards(&api).await, 40);
}

#[tokio::test]
async fn a_host_that_keeps_failing_is_left_alone_and_its_fetches_stay_in_the_backlog() {
    let host = Scripted::start(|_| status(503)).await;
    let records = Vec::from_iter((0..200).map(|id| record_with_endpoint(id, &host.url(&format!("/{id}.json")))));
    let (catalogue, _api) = Catalogue::serving("", &records).await;
    let round = catalogue.crawl().await;
    let asked = host.call_count();
    assert!((30..=40).contains(&asked), "{asked}");
    assert_eq!(round["pendingFetches"], 200 - asked);
    catalogue.crawl().await;
    assert_eq!(host.call_count(), asked, "the pause holds for the next run");
}

#[tokio::test]
async fn one_tenants_retry_after_pauses_nobody_else() {
    for code in [StatusCode::NOT_FOUND, StatusCode::SERVICE_UNAVAILABLE] {
        let host = Host::start().await;
        let tenant = host.answer("/gone.json", (code, [("retry-after", "86400")]));
        let (catalogue, api) = Catalogue::serving("", &[record_with_endpoint(0, &tenant)]).await;
        catalogue.crawl().await;
        catalogue.import(&[record_with_endpoint(1, &host.put("/other.json", card(&["a"])))]).await;
        catalogue.advance(7200);
        catalogue.crawl().await;
        assert_eq!((with_cards(&api).await, host.hits("/gone.json")), (1, 1), "{code}");
    }
}

#[tokio::test]
async fn a_robots_txt_counts_where_it_names_agentdex_also_behind_a_redirect() {
    let (named, general, front) = (Host::start().await, Host::start().await, Host::start().await);
    named.put("/robots.txt", "User-agent: agentdex\nDisallow: /private");
    general.put("/robots.txt", "User-agent: *\nDisallow: /");
    let private = named.put("/private/card.json", card(&["a"]));
    let urls = [
        named.put("/open.json", card(&["a"])),
        general.put("/card.json", card(&["a"])),
        front.answer("/card.json", Redirect::temporary(&private)),
        private,
    ];
    let (catalogue, api) =
        Catalogue::serving("", &Vec::from_iter(urls.iter().zip(1..).map(|(url, id)| record_with_endpoint(id, url))))
            .await;
    catalogue.crawl().await;
    assert_eq!(api.ids(json!({"a2aSkills_in": ["a"]})).await, json!(["1", "2"]));
    assert_eq!((named.requests(), named.hits("/robots.txt")), (vec!["/open.json".to_owned()], 1));
    let refused = api.agent("1:4", "health indexing { card { error } }").await;
    assert_eq!(refused["health"], "UNKNOWN");
    assert_mentions(refused, "robots.txt");
}

#[tokio::test]
async fn the_user_agent_says_where_the_catalogue_is() {
    let host = Scripted::start(|_| reply(card(&["a"]).to_string())).await;
    let catalogue = Catalogue::new("public_url = 'https://agents.example'").await;
    catalogue.import(&[record_with_endpoint(1, &host.url("/card.json"))]).await;
    catalogue.crawl().await;
    let expected = format!("agentdex/{} (+https://agents.example/)", env!("CARGO_PKG_VERSION"));
    assert_eq!(host.take_calls()[0].headers["user-agent"], expected);
}
