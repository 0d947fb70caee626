//! The gateways through which content addresses are fetched, and the pace that each can bear.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;
use url::Url;

use crate::settings::Settings;

/// Public gateways allow about 200 requests a minute.
const PUBLIC_SPACING: Duration = Duration::from_millis(60_000 / 180);

pub struct Gateway {
    pub url: Url,
    turns: Mutex<Turns>,
}

struct Turns {
    next: Instant,
    /// `None` for the operator's own gateway, until it first complains.
    spacing: Option<Duration>,
}

impl Gateway {
    pub fn all(urls: &[Url], settings: &Settings) -> Vec<Self> {
        let chosen = settings.fetch.gateway_requests_per_minute;
        let chosen = chosen.map(|rate| Duration::from_secs(60).checked_div(rate).unwrap_or_default());
        let gateway = |url: &Url| {
            let spacing = chosen.or(Settings::is_public_gateway(url).then_some(PUBLIC_SPACING));
            Self { url: url.clone(), turns: Mutex::new(Turns { next: Instant::now(), spacing }) }
        };
        urls.iter().map(gateway).collect()
    }

    pub fn wait(&self) -> Duration {
        self.turns.lock().next.saturating_duration_since(Instant::now())
    }

    pub async fn take_turn(&self) {
        let turn = {
            let mut turns = self.turns.lock();
            let turn = turns.next.max(Instant::now());
            turns.next = turn + turns.spacing.unwrap_or_default();
            turn
        };
        if turn > Instant::now() {
            tokio::time::sleep_until(turn).await;
        }
    }

    pub fn slow_down(&self) {
        self.turns.lock().spacing.get_or_insert(PUBLIC_SPACING);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn seconds_for_181_turns(gateway: &Gateway) -> u128 {
        let started = Instant::now();
        for _ in 0..181 {
            gateway.take_turn().await;
        }
        (started.elapsed().as_millis() + 500) / 1000
    }

    #[tokio::test(start_paused = true)]
    async fn public_gateways_are_paced_and_an_own_one_only_after_it_complains() {
        let mut settings = Settings::default();
        for public in Gateway::all(&settings.ipfs_gateway, &settings) {
            assert_eq!(seconds_for_181_turns(&public).await, 60);
        }
        let own_url = ["http://127.0.0.1:1".parse().unwrap()];
        let own = &Gateway::all(&own_url, &settings)[0];
        assert_eq!(seconds_for_181_turns(own).await, 0);
        own.slow_down();
        assert_eq!(seconds_for_181_turns(own).await, 60);

        settings.fetch.gateway_requests_per_minute = Some(60);
        assert_eq!(seconds_for_181_turns(&Gateway::all(&own_url, &settings)[0]).await, 180);
    }
}
