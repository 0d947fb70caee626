//! Could anyone on the internet reach this address? Decided from its spelling alone.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::sync::LazyLock;

use ipnet::IpNet;
use url::{Host, Url};

/// From IANA's special-purpose registries. IPv6 outside 2000::/3 needs no entry.
static NOT_PUBLIC: LazyLock<Vec<IpNet>> = LazyLock::new(|| {
    let ranges = "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 \
        192.0.2.0/24 192.88.99.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 224.0.0.0/3 \
        2001::/23 2001:db8::/32 3fff::/20";
    ranges.split_whitespace().filter_map(|range| range.parse().ok()).collect()
});

const PRIVATE_SUFFIXES: [&str; 6] = [".localhost", ".local", ".internal", ".lan", ".localdomain", ".home.arpa"];
const CALLABLE_SCHEMES: [&str; 6] = ["http", "https", "ws", "wss", "grpc", "grpcs"];
/// A template's brackets, plain and percent-encoded.
const PLACEHOLDER_MARKS: [&str; 6] = ["{", "}", "<", ">", "%7B", "%7b"];

/// Why strangers cannot call an address.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum AddressFault {
    #[error("it has a placeholder that was never filled in")]
    Placeholder,
    #[error("its domain is kept for examples; give the real one")]
    Example,
    #[error("it is relative, or not a web address; give an absolute URL")]
    NotAbsolute,
    #[error("it is the wildcard that a server listens on; give the server's public name")]
    Wildcard,
    /// It can be called from inside the network that it belongs to.
    #[error("its host is not public")]
    Private { host: String },
}

pub fn address_fault(address: &str) -> Option<AddressFault> {
    if PLACEHOLDER_MARKS.iter().any(|mark| address.contains(mark)) {
        return Some(AddressFault::Placeholder);
    }
    let Some(host) = parse_host(address) else { return Some(AddressFault::NotAbsolute) };
    let ip = match &host {
        Host::Domain(name) if is_example(name) => return Some(AddressFault::Example),
        Host::Domain(name) if is_public_name(name) => return None,
        Host::Domain(_) => return Some(AddressFault::Private { host: host.to_string() }),
        Host::Ipv4(ip) => IpAddr::V4(*ip),
        Host::Ipv6(ip) => IpAddr::V6(*ip),
    };
    if ip.is_unspecified() {
        return Some(AddressFault::Wildcard);
    }
    (!is_public_address(ip)).then(|| AddressFault::Private { host: host.to_string() })
}

/// The host of a web address, in lower case and without a final dot.
pub fn host_of(address: &str) -> Option<String> {
    parse_host(address).map(|host| host.to_string())
}

/// Scheme, host and port, such as `https://agent.example`.
pub fn origin_of(address: &str) -> Option<String> {
    let origin = Url::parse(address).ok()?.origin();
    origin.is_tuple().then(|| origin.ascii_serialization())
}

/// A host as a caller writes it: bare, with a port, or inside a URL.
pub fn named_host(text: &str) -> Option<String> {
    let text = text.trim().trim_start_matches("*.").trim_start_matches('.');
    host_of(text).or_else(|| host_of(&format!("http://{text}"))).or_else(|| host_of(&format!("http://[{text}]")))
}

/// `com/example/api` for `api.example.com`, so that a subdomain lies below its domain as a skill
/// lies below its path. An IP address has nothing below it.
pub fn host_path(host: &str) -> String {
    if host.parse::<Ipv4Addr>().is_ok() {
        return host.to_owned();
    }
    host.rsplit('.').collect::<Vec<_>>().join("/")
}

fn parse_host(address: &str) -> Option<Host> {
    let url = Url::parse(address).ok().filter(|url| CALLABLE_SCHEMES.contains(&url.scheme()))?;
    let host = url.host_str()?;
    if url.is_special() && !host.ends_with('.') {
        return url.host().map(|host| host.to_owned());
    }
    // Parsed again, because a URL keeps the host of a scheme that it does not know as plain text.
    Host::parse(host.trim_end_matches('.')).ok()
}

fn is_example(name: &str) -> bool {
    let mut labels = name.rsplit('.');
    matches!((labels.next(), labels.next()), (Some("com" | "net" | "org"), Some("example")))
}

fn is_public_name(name: &str) -> bool {
    name.contains('.') && !PRIVATE_SUFFIXES.iter().any(|suffix| name.ends_with(suffix))
}

pub fn is_public_address(address: IpAddr) -> bool {
    let reached = reached_address(address);
    let is_unicast = !matches!(reached, IpAddr::V6(address) if address.segments()[0] >> 13 != 1);
    is_unicast && !NOT_PUBLIC.iter().any(|range| range.contains(&reached))
}

/// The address that a connection to this one ends at.
pub fn reached_address(address: IpAddr) -> IpAddr {
    match address {
        IpAddr::V6(address) => embedded_ipv4(address).map_or(address.into(), IpAddr::V4),
        IpAddr::V4(_) => address,
    }
}

/// The IPv4 address that a mapped, NAT64 or 6to4 address leads to.
fn embedded_ipv4(address: Ipv6Addr) -> Option<Ipv4Addr> {
    match address.segments() {
        [0, 0, 0, 0, 0, 0xffff, high, low] | [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
            Some(Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)))
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_unreachable_address_is_told_apart() {
        let private = |host: &str| Some(AddressFault::Private { host: host.to_owned() });
        for (address, expected) in [
            ("https://agent.example/a2a", None),
            ("wss://11.0.0.1:8443", None),
            ("grpc://Agent.Example.", None),
            ("https://agent.example/{agentId}/a2a", Some(AddressFault::Placeholder)),
            ("https://agent.example/%7BagentId%7D", Some(AddressFault::Placeholder)),
            ("https://<your-domain>/a2a", Some(AddressFault::Placeholder)),
            ("https://Weather.Example.com./a2a", Some(AddressFault::Example)),
            ("wss://example.org", Some(AddressFault::Example)),
            ("https://myexample.net", None),
            ("/a2a", Some(AddressFault::NotAbsolute)),
            ("agent.example:443", Some(AddressFault::NotAbsolute)),
            ("mailto:a@agent.example", Some(AddressFault::NotAbsolute)),
            ("http://0.0.0.0:8000/", Some(AddressFault::Wildcard)),
            ("http://[::]:8000/", Some(AddressFault::Wildcard)),
            ("http://LOCALHOST:9999", private("localhost")),
            ("http://printer.local", private("printer.local")),
            ("grpc://127.0.0.1:50051", private("127.0.0.1")),
            ("http://[::1]/", private("[::1]")),
        ] {
            assert_eq!(address_fault(address), expected, "{address}");
        }
        assert_eq!(NOT_PUBLIC.len(), 17);
    }

    #[test]
    fn a_host_may_be_named_in_several_ways() {
        for text in
            ["Agent.Example", "agent.example.", "agent.example:8443", "https://agent.example/a2a", "*.agent.example"]
        {
            assert_eq!(named_host(text).map(|host| host_path(&host)).as_deref(), Some("example/agent"), "{text}");
        }
    }
}
