//! Who may do what, and how often.

use std::hash::Hash;
use std::net::{IpAddr, Ipv6Addr};
use std::num::NonZeroU32;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use axum::http::HeaderMap;
use governor::middleware::NoOpMiddleware;
use governor::state::keyed::DashMapStateStore;
use governor::{Quota, RateLimiter};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;
use tokio::sync::OwnedSemaphorePermit;

use super::origins::Page;
use crate::agent::{AgentKey, Author};
use crate::catalogue::budget::Permit;
use crate::catalogue::error::{Kind, Result};
use crate::platform::clock::Clock;
use crate::settings::{Network, Settings};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Credential {
    Absent,
    Wrong,
    Read,
    /// By its place in the settings.
    Team(usize),
    Write,
}

/// The other end of a connection. It holds the connection's place, also after a WebSocket upgrade.
#[derive(Clone)]
pub struct Peer {
    pub address: IpAddr,
    pub _place: Option<Arc<OwnedSemaphorePermit>>,
}

#[derive(Clone)]
pub struct Caller {
    pub credential: Credential,
    pub permit: Permit,
    /// What rate limits count by.
    address: IpAddr,
    page: Page,
    /// Set when a write was acknowledged before the index had it.
    pub has_unsearchable_write: Arc<AtomicBool>,
    _peer: Peer,
}

impl Caller {
    pub fn with_permit(self, permit: Permit) -> Self {
        Self { permit, ..self }
    }

    pub fn note_write(&self, is_searchable: bool) {
        self.has_unsearchable_write.fetch_or(!is_searchable, Ordering::Relaxed);
    }
}

/// A rate limit for each value of `K`.
pub struct Limiter<K: Hash + Eq + Clone> {
    buckets: Option<RateLimiter<K, DashMapStateStore<K>, Clock, NoOpMiddleware<Duration>>>,
    description: String,
}

impl<K: Hash + Eq + Clone> Limiter<K> {
    fn new(rate: u32, quota: fn(NonZeroU32) -> Quota, unit: &str, clock: &Clock) -> Self {
        let buckets = NonZeroU32::new(rate.min(1_000_000))
            .map(|rate| RateLimiter::dashmap_with_clock(quota(rate), clock.clone()));
        Self { buckets, description: format!("over the rate limit of {rate} {unit}") }
    }

    fn check(&self, key: &K) -> Result<()> {
        let Some(buckets) = &self.buckets else { return Ok(()) };
        buckets.check_key(key).map_err(|denial| {
            Kind::RateLimited(denial.wait_time_from(governor::clock::Clock::now(buckets.clock())))
                .because(&self.description)
        })
    }

    fn forget_idle(&self) {
        self.buckets.iter().for_each(|buckets| {
            buckets.retain_recent();
            buckets.shrink_to_fit();
        });
    }
}

pub struct Access {
    read_keys: Vec<[u8; 32]>,
    write_keys: Vec<[u8; 32]>,
    /// Each team's name and keys.
    teams: Vec<(String, Vec<[u8; 32]>)>,
    is_registration_open: bool,
    trusted_proxies: Vec<Network>,
    reads: Limiter<IpAddr>,
    keyless_writes: Limiter<IpAddr>,
    refreshes: Limiter<IpAddr>,
    agent_refreshes: Limiter<AgentKey>,
}

fn digest(key: &str) -> [u8; 32] {
    Sha256::digest(key).into()
}

/// The key in an `Authorization` value.
pub fn bearer(value: &str) -> Option<&str> {
    value.trim().split_once(' ').filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|(_, key)| key)
}

impl Access {
    pub fn new(settings: &Settings, clock: &Clock) -> Self {
        let server = &settings.server;
        Self {
            read_keys: settings.read_key.iter().map(|key| digest(key)).collect(),
            write_keys: settings.write_key.iter().map(|key| digest(key)).collect(),
            teams: settings
                .team
                .iter()
                .map(|team| (team.name.clone(), team.write_key.iter().map(|key| digest(key)).collect()))
                .collect(),
            is_registration_open: settings.open_registration,
            trusted_proxies: server.trusted_proxies.clone(),
            reads: Limiter::new(server.reads_per_second, Quota::per_second, "requests a second", clock),
            keyless_writes: Limiter::new(
                server.keyless_writes_per_second,
                Quota::per_second,
                "writes a second without a key",
                clock,
            ),
            refreshes: Limiter::new(
                server.refreshes_per_minute,
                Quota::per_minute,
                "refreshes a minute for one caller",
                clock,
            ),
            agent_refreshes: Limiter::new(
                server.refreshes_per_agent_per_minute,
                Quota::per_minute,
                "refreshes a minute for one agent",
                clock,
            ),
        }
    }

    /// The best of the keys offered.
    pub fn credential<'a>(&self, offered: impl IntoIterator<Item = &'a str>) -> Credential {
        let rank = |key: &str| {
            let offered = digest(key.trim());
            let is_among = |keys: &[[u8; 32]]| keys.iter().any(|key| key[..].ct_eq(&offered).into());
            match (
                is_among(&self.write_keys),
                self.teams.iter().position(|(_, keys)| is_among(keys)),
                is_among(&self.read_keys),
            ) {
                (true, _, _) => Credential::Write,
                (_, Some(team), _) => Credential::Team(team),
                (_, _, true) => Credential::Read,
                _ => Credential::Wrong,
            }
        };
        offered.into_iter().map(rank).max().unwrap_or(Credential::Absent)
    }

    pub fn identify(
        &self,
        permit: Permit,
        peer: Peer,
        page: Page,
        headers: &HeaderMap,
        key_in_url: Option<&str>,
    ) -> Caller {
        let text = |name: &str| headers.get(name).and_then(|value| value.to_str().ok());
        let offered = [text("authorization").and_then(bearer), text("x-api-key"), key_in_url];
        Caller {
            permit,
            credential: self.credential(offered.into_iter().flatten()),
            address: self.rate_limited_address(peer.address, headers),
            page,
            has_unsearchable_write: Arc::default(),
            _peer: peer,
        }
    }

    pub fn is_proxy(&self, address: IpAddr) -> bool {
        self.trusted_proxies.iter().any(|range| range.0.contains(&address.to_canonical()))
    }

    /// The nearest address that is not a trusted proxy's. An IPv6 caller owns a whole /64.
    fn rate_limited_address(&self, peer: IpAddr, headers: &HeaderMap) -> IpAddr {
        let lists = headers.get_all("x-forwarded-for").iter().rev().filter_map(|value| value.to_str().ok());
        let mut hops = lists.flat_map(|list| list.rsplit(',')).map_while(|hop| hop.trim().parse::<IpAddr>().ok());
        let mut address = peer.to_canonical();
        while self.is_proxy(address)
            && let Some(hop) = hops.next()
        {
            address = hop.to_canonical();
        }
        match address {
            IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
            IpAddr::V4(_) => address,
        }
    }

    pub fn may_read(&self, credential: Credential) -> Result<()> {
        if self.read_keys.is_empty() || credential >= Credential::Read {
            Ok(())
        } else {
            Err(Kind::Unauthenticated
                .because("a valid API key is needed, as `Authorization: Bearer KEY` or `X-API-Key: KEY`"))
        }
    }

    pub fn count_read(&self, caller: &Caller) -> Result<()> {
        self.reads.check(&caller.address)
    }

    pub fn may_write(&self, caller: &Caller) -> Result<Author> {
        let has_write_keys = !self.write_keys.is_empty() || !self.teams.is_empty();
        let needs_key = || {
            Kind::Unauthenticated
                .because("a valid write key is needed, as `Authorization: Bearer KEY` or `X-API-Key: KEY`")
        };
        match (caller.credential, self.is_registration_open) {
            (Credential::Write, _) => Ok(Author::Operator),
            (Credential::Team(team), _) => Ok(Author::Team(self.teams[team].0.clone())),
            // A mistyped key must not quietly register an agent that anyone may then change.
            (Credential::Wrong, _) | (_, false) if has_write_keys => Err(needs_key()),
            (_, false) => {
                Err(Kind::Forbidden
                    .because("registration is closed: the server needs --write-key or --open-registration"))
            }
            _ if caller.page == Page::Stranger => Err(Kind::Forbidden
                .because("a page on another site needs a write key, or its origin in `server.cors_origins`")),
            (_, true) => self.keyless_writes.check(&caller.address).map(|()| Author::Anyone),
        }
    }

    /// Publishing sends requests to other hosts, so without a key it counts as a refresh too.
    pub fn may_publish(&self, caller: &Caller) -> Result<Author> {
        match self.may_write(caller)? {
            Author::Anyone => self.refreshes.check(&caller.address).map(|()| Author::Anyone),
            with_key => Ok(with_key),
        }
    }

    pub fn may_refresh(&self, caller: &Caller, agent: &AgentKey) -> Result<()> {
        self.refreshes.check(&caller.address).and_then(|()| self.agent_refreshes.check(agent))
    }

    pub fn forget_idle_callers(&self) {
        [&self.reads, &self.keyless_writes, &self.refreshes].into_iter().for_each(Limiter::forget_idle);
        self.agent_refreshes.forget_idle();
    }
}
