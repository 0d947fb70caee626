//! Which addresses may a request for an agent's document connect to?

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use reqwest::dns::{Addrs, Name, Resolve, Resolving};

use crate::agent::{is_public_address, reached_address};
use crate::settings::Network;

#[derive(Debug, thiserror::Error)]
#[error("the address is not public; the server fetches from it only with --allow-network")]
pub struct Refused;

#[derive(Debug, thiserror::Error)]
#[error("no name server answered")]
pub struct NoNameServer;

#[derive(Clone)]
pub struct AddressGuard {
    allowed: Arc<[Network]>,
}

impl AddressGuard {
    pub fn new(allowed: &[Network]) -> Self {
        Self { allowed: allowed.into() }
    }

    pub fn permits(&self, address: IpAddr) -> bool {
        is_public_address(address) || self.allowed.iter().any(|range| range.0.contains(&reached_address(address)))
    }

    /// A proxy resolves names itself, so all that can be done here is to refuse what is known to be private.
    pub async fn may_permit(&self, name: &str) -> bool {
        let mut found = tokio::net::lookup_host((name, 0)).await.into_iter().flatten();
        found.all(|address| self.permits(address.ip()))
    }
}

/// Filtering in the resolver checks the very addresses that are connected to, so a name that
/// changes its answer gains nothing.
impl Resolve for AddressGuard {
    fn resolve(&self, name: Name) -> Resolving {
        let guard = self.clone();
        Box::pin(async move {
            let found = match tokio::net::lookup_host((name.as_str(), 0)).await {
                Ok(found) => found,
                // The standard library gives `EAI_AGAIN` only as the text of glibc or musl.
                Err(error)
                    if ["Temporary failure", "Try again"].iter().any(|text| error.to_string().contains(text)) =>
                {
                    return Err(NoNameServer.into());
                }
                Err(_) => return Err("the host name does not resolve".into()),
            };
            let permitted: Vec<SocketAddr> = found.filter(|address| guard.permits(address.ip())).collect();
            if permitted.is_empty() { Err(Refused.into()) } else { Ok(Box::new(permitted.into_iter()) as Addrs) }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn permitted(guard: &AddressGuard, addresses: &str) -> Vec<bool> {
        addresses.split_whitespace().map(|address| guard.permits(address.parse().unwrap())).collect()
    }

    #[test]
    fn only_public_addresses_pass_by_default() {
        let guard = AddressGuard::new(&[]);
        let private = "0.0.0.0 10.1.2.3 100.64.0.1 127.0.0.1 127.255.0.9 169.254.1.1 172.16.0.1 172.31.255.255 192.0.0.8 \
            192.168.1.1 198.18.0.1 203.0.113.5 224.0.0.1 240.0.0.1 255.255.255.255 :: ::1 ::127.0.0.1 ::ffff:127.0.0.1 \
            ::ffff:10.0.0.1 64:ff9b::7f00:1 64:ff9b:1::1 2002:c0a8:101:: 2001::1 2001:db8::1 fc00::1 fd12::1 fe80::1 ff02::1";
        assert!(!permitted(&guard, private).contains(&true));
        let public =
            "9.255.255.255 11.0.0.0 100.128.0.0 172.32.0.0 223.255.255.255 ::ffff:11.0.0.1 64:ff9b::b00:1 2600::1";
        assert!(!permitted(&guard, public).contains(&false));
    }

    #[test]
    fn an_allowed_range_opens_only_itself() {
        let guard = AddressGuard::new(&["10.1.0.0/16".parse().unwrap()]);
        assert_eq!(permitted(&guard, "10.1.2.3 ::ffff:10.1.2.3 10.2.0.1 127.0.0.1"), [true, true, false, false]);
    }
}
