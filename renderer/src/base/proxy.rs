//! Which proxy the environment names for a server, by the rules of Go's HTTP client.

use std::net::IpAddr;

/// The URL of the proxy for a request, if it takes one. `ALL_PROXY` means nothing to Go.
pub(crate) fn from_env(is_encrypted: bool, host: &str, port: u16) -> Option<String> {
    let variable = |name: &str| {
        [name.to_owned(), name.to_lowercase()]
            .iter()
            .find_map(|it| std::env::var(it).ok().filter(|it| !it.is_empty()))
    };
    let proxy = variable(if is_encrypted { "HTTPS_PROXY" } else { "HTTP_PROXY" })?;
    (!is_exempt(&variable("NO_PROXY").unwrap_or_default(), host, port))
        .then(|| if proxy.contains("://") { proxy } else { format!("http://{proxy}") })
}

/// An entry of the list that makes no sense, such as Windows' `<local>`, matches nothing.
fn is_exempt(list: &str, host: &str, port: u16) -> bool {
    let host = host.trim_matches(['[', ']']).to_lowercase();
    let address = address_in(&host);
    let matches = |entry: &str| {
        if let Some((network, bits)) = entry.split_once('/') {
            return address.zip(address_in(network)).zip(bits.parse().ok()).is_some_and(is_within);
        }
        let with_port = entry.rsplit_once(':').filter(|_| address_in(entry).is_none());
        let (name, only_port) = with_port.unwrap_or((entry, ""));
        let is_host = match (
            address_in(name.trim_matches(['[', ']'])),
            name.strip_prefix("*.").or(name.strip_prefix('.')),
        ) {
            (Some(listed), _) => address == Some(listed),
            _ if address.is_some() || name.is_empty() => false,
            (None, Some(domain)) => host.ends_with(&format!(".{domain}")),
            (None, None) => host == name || host.ends_with(&format!(".{name}")),
        };
        entry == "*" || is_host && (only_port.is_empty() || only_port == port.to_string())
    };
    host == "localhost"
        || address.is_some_and(|address| address.is_loopback())
        || list.to_lowercase().split(',').map(str::trim).any(matches)
}

fn address_in(text: &str) -> Option<IpAddr> {
    text.parse::<IpAddr>().ok().map(|address| address.to_canonical())
}

fn is_within(((address, network), bits): ((IpAddr, IpAddr), u32)) -> bool {
    match (address, network) {
        (IpAddr::V4(a), IpAddr::V4(b)) => (a.to_bits() ^ b.to_bits()).leading_zeros() >= bits,
        (IpAddr::V6(a), IpAddr::V6(b)) => (a.to_bits() ^ b.to_bits()).leading_zeros() >= bits,
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_are_matched_by_value_and_by_network() {
        for (list, host, is_direct) in [
            ("10.0.0.0/8", "10.200.0.1", true),
            ("10.0.0.0/16", "10.200.0.1", false),
            ("10.0.0.0/33,10.0.0.0/x", "10.0.0.0", false),
            ("0.1", "10.200.0.1", false),
            ("fd00::/8", "[fd12::1]", true),
            ("fd12:0::1", "[fd12::1]", true),
            ("[fd12::1]:443", "[fd12::1]", true),
            ("[fd12::1]:80", "[fd12::1]", false),
            ("", "[::1]", true),
        ] {
            assert_eq!(is_exempt(list, host, 443), is_direct, "{list} {host}");
        }
    }
}
