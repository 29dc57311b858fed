//! Keeps web pages from driving a server that asks for no credential.

use std::net::IpAddr;

use hyper::HeaderMap;
use hyper::header::{HOST, ORIGIN};
use hyper::http::uri::Authority;

/// Whether a page that this server did not serve has sent the request.
///
/// Browsers put the page's origin on every POST; other clients send none.
#[must_use]
pub fn is_foreign_page(headers: &HeaderMap) -> bool {
    let host = headers.get(HOST).map(AsRef::as_ref);
    headers.get(ORIGIN).is_some_and(|origin| {
        origin.as_bytes().strip_prefix(b"http://").is_none_or(|origin| Some(origin) != host)
    })
}

/// Whether the request calls this server by an IP address, `localhost`, one of `names`, or nothing.
///
/// A page whose own name has been pointed at this host is of the same origin, and only that name
/// gives it away.
#[must_use]
pub fn is_known_host<'a>(headers: &HeaderMap, names: impl IntoIterator<Item = &'a str>) -> bool {
    let Some(header) = headers.get(HOST) else { return true };
    let Ok(authority) = Authority::try_from(header.as_bytes()) else { return false };
    let host = authority.host();
    host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
        || names.into_iter().chain(["localhost"]).any(|name| name.eq_ignore_ascii_case(host))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn headers(host: &str, origin: Option<&str>) -> HeaderMap {
        let pairs = [(HOST, Some(host)), (ORIGIN, origin)].into_iter();
        pairs.filter_map(|(name, value)| Some((name, value?.parse().unwrap()))).collect()
    }

    #[test]
    fn only_a_page_of_the_same_origin_or_no_page_passes() {
        let foreign = |origin| is_foreign_page(&headers("localhost:3000", origin));
        assert!(!foreign(None) && !foreign(Some("http://localhost:3000")));
        for origin in ["null", "http://localhost:3001", "https://localhost:3000", "http://a.test"] {
            assert!(foreign(Some(origin)), "{origin}");
        }
    }

    #[test]
    fn only_addresses_and_listed_names_are_known() {
        let known = |host| is_known_host(&headers(host, None), ["node1"]);
        for host in ["127.0.0.1:8080", "[::1]:8080", "LocalHost", "Node1:8080"] {
            assert!(known(host), "{host}");
        }
        for host in ["a.test:8080", "localhost.a.test", "127.0.0.1.a.test", "node1.a.test", ""] {
            assert!(!known(host), "{host}");
        }
    }
}
