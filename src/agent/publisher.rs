//! Who is behind an agent, going by its address?

use url::Url;

use super::host_of;

/// The first folder on these hosts names a user.
const HOSTS_WITH_USERS: [&str; 12] = [
    "github.com",
    "raw.githubusercontent.com",
    "gist.githubusercontent.com",
    "gitlab.com",
    "storage.googleapis.com",
    "s3.amazonaws.com",
    "server.smithery.ai",
    "gitmcp.io",
    "x.com",
    "twitter.com",
    "t.me",
    "medium.com",
];

/// The registrable domain by the public suffix list, which knows the platforms that give each tenant a
/// subdomain. On a platform that gives each a folder, the folder is added.
pub fn publisher_of(address: &str) -> Option<String> {
    let host = host_of(address)?;
    let url = Url::parse(address).ok()?;
    let folder = url.path_segments().and_then(|mut folders| folders.next()).unwrap_or_default();
    let is_tenant = folder.starts_with(['@', '~']) || (HOSTS_WITH_USERS.contains(&host.as_str()) && !folder.is_empty());
    let is_ip_address = host.starts_with('[') || host.parse::<std::net::Ipv4Addr>().is_ok();
    Some(match psl::domain_str(&host).filter(|_| !is_ip_address) {
        _ if is_tenant => format!("{host}/{}", folder.to_lowercase()),
        Some(domain) => domain.to_owned(),
        None => host,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn subdomains_are_one_publisher_and_tenants_are_not() {
        for (address, publisher) in [
            ("https://a.b.vendor.co.uk:8443/x", "vendor.co.uk"),
            ("https://shop.vercel.app/a2a", "shop.vercel.app"),
            ("https://mcp.platform.example/@Team/tool", "mcp.platform.example/@team"),
            ("https://github.com/team/tool", "github.com/team"),
            ("http://203.0.113.7/", "203.0.113.7"),
        ] {
            assert_eq!(publisher_of(address).as_deref(), Some(publisher));
        }
    }
}
