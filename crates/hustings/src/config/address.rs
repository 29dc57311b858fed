//! Hosts, ports and addresses as people write them.

use std::net::{IpAddr, Ipv4Addr, SocketAddr, ToSocketAddrs};
use std::str::FromStr;
use std::{fmt, io, vec};

/// The UDP port of an address that names none, and the TCP port of that member's API.
pub const DEFAULT_PORT: u16 = 7400;
/// The port of an `http://` address that names none.
const HTTP_LINK_PORT: u16 = 8080;

/// Why some text is not an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum AddressError {
    /// The host is missing or malformed.
    #[error("the host is neither an IP address nor a name")]
    Host,
    /// The port is malformed.
    #[error("the port is not a number from 1 to 65535")]
    Port,
    /// A port is needed.
    #[error("the port is missing")]
    NoPort,
    /// An IPv6 address may or may not end in a port.
    #[error("an IPv6 address needs brackets to tell it from its port, as in [2001:db8::1]:7400")]
    Brackets,
    /// The scheme is unknown.
    #[error("links are UDP or plain http://; messages are encrypted on both")]
    Scheme,
    /// The address stands for no single host.
    #[error("other members cannot send to this address")]
    Unreachable,
}

/// An IP address or a name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Host {
    /// An address that needs no look-up.
    Ip(IpAddr),
    /// A name, in lower case.
    Name(String),
}

impl Host {
    /// Its IP address, if that is known with no look-up. `localhost` is 127.0.0.1.
    #[must_use]
    pub fn ip(&self) -> Option<IpAddr> {
        match self {
            Self::Ip(ip) => Some(*ip),
            Self::Name(name) => (name == "localhost").then_some(Ipv4Addr::LOCALHOST.into()),
        }
    }

    /// Whether it is known, with no look-up, to be this host's loopback.
    #[must_use]
    pub fn is_loopback(&self) -> bool {
        self.ip().is_some_and(|ip| ip.is_loopback())
    }

    fn parse(text: &str) -> Result<Self, AddressError> {
        if let Ok(ip) = text.parse::<IpAddr>() {
            return Ok(Self::Ip(ip.to_canonical()));
        }
        let is_label = |label: &str| {
            (1..=63).contains(&label.len())
                && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
        };
        // A resolver would read "10.0.1" or "010.0.0.1" as some other address.
        let numeric = text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
        let name = text.trim_suffix('.');
        if numeric || name.len() > 253 || !name.split('.').all(is_label) {
            return Err(AddressError::Host);
        }
        Ok(Self::Name(text.to_ascii_lowercase()))
    }
}

/// An IPv6 address is shown in brackets.
impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Ip(IpAddr::V4(ip)) => ip.fmt(f),
            Self::Ip(IpAddr::V6(ip)) => write!(f, "[{ip}]"),
            Self::Name(name) => f.write_str(name),
        }
    }
}

/// A host and a port.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Endpoint {
    /// The host.
    pub host: Host,
    /// The port.
    pub port: u16,
}

impl Endpoint {
    /// Reads the address of an API, which may begin with `http://` and leave out port 7400.
    ///
    /// # Errors
    /// If the text is no such address.
    pub fn parse_api(text: &str) -> Result<Self, AddressError> {
        Self::parse_api_or(text, DEFAULT_PORT)
    }

    pub(super) fn parse_api_or(text: &str, default_port: u16) -> Result<Self, AddressError> {
        let text = text.trim().to_ascii_lowercase();
        Self::parse(text.trim_prefix("http://").trim_end_matches('/'), Some(default_port))
    }

    /// Reads `HOST:PORT`, or `HOST` alone if there is a `default_port`.
    ///
    /// ```
    /// let endpoint = hustings::Endpoint::parse("[::1]", Some(8080))?;
    /// assert_eq!(endpoint.to_string(), "[::1]:8080");
    /// # Ok::<(), hustings::AddressError>(())
    /// ```
    ///
    /// # Errors
    /// If the text is neither.
    pub fn parse(text: &str, default_port: Option<u16>) -> Result<Self, AddressError> {
        let text = text.trim();
        let (host, port) = if let Some(rest) = text.strip_prefix('[') {
            match rest.split_once(']').ok_or(AddressError::Brackets)? {
                (host, "") => (host, None),
                (host, port) => (host, Some(port.strip_prefix(':').ok_or(AddressError::Port)?)),
            }
        } else {
            match text.rsplit_once(':') {
                None => (text, None),
                Some((host, port)) if !host.contains(':') => (host, Some(port)),
                Some((host, port)) => {
                    let could_be_port = port.len() > 2 && port.parse::<u16>().is_ok();
                    if could_be_port && host.parse::<IpAddr>().is_ok() {
                        return Err(AddressError::Brackets);
                    }
                    (text, None)
                }
            }
        };
        let host = Host::parse(host.trim())?;
        let port = match port {
            Some(port) => {
                port.trim().parse().ok().filter(|&port| port > 0).ok_or(AddressError::Port)?
            }
            None => default_port.ok_or(AddressError::NoPort)?,
        };
        Ok(Self { host, port })
    }

    /// Its socket address, if that is known with no look-up.
    #[must_use]
    pub fn literal(&self) -> Option<SocketAddr> {
        self.host.ip().map(|ip| SocketAddr::new(ip, self.port))
    }
}

impl From<SocketAddr> for Endpoint {
    fn from(address: SocketAddr) -> Self {
        Self { host: Host::Ip(address.ip().to_canonical()), port: address.port() }
    }
}

/// A name is looked up, which can block.
impl ToSocketAddrs for Endpoint {
    type Iter = vec::IntoIter<SocketAddr>;

    fn to_socket_addrs(&self) -> io::Result<Self::Iter> {
        match self.literal() {
            Some(address) => Ok(vec![address].into_iter()),
            None => (self.host.to_string(), self.port).to_socket_addrs(),
        }
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}

/// Where other members reach a member.
///
/// ```
/// use hustings::Address;
///
/// assert_eq!("DB1.example".parse::<Address>()?.to_string(), "db1.example:7400");
/// assert!(matches!("http://node3:8080".parse()?, Address::Http(_)));
/// # Ok::<(), hustings::AddressError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Address {
    /// By datagram.
    Udp(Endpoint),
    /// By `POST /message`.
    Http(Endpoint),
}

impl Address {
    /// Its host and port.
    #[must_use]
    pub const fn endpoint(&self) -> &Endpoint {
        let (Self::Udp(endpoint) | Self::Http(endpoint)) = self;
        endpoint
    }

    /// Whether it is reached by HTTP.
    #[must_use]
    pub const fn is_http(&self) -> bool {
        matches!(self, Self::Http(_))
    }
}

impl FromStr for Address {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self, AddressError> {
        let (scheme, rest) = text.trim().split_once("://").unwrap_or(("udp", text));
        let address = match scheme.to_ascii_lowercase().as_str() {
            "udp" => Self::Udp(Endpoint::parse(rest, Some(DEFAULT_PORT))?),
            "http" => {
                Self::Http(Endpoint::parse(rest.trim_end_matches('/'), Some(HTTP_LINK_PORT))?)
            }
            _ => return Err(AddressError::Scheme),
        };
        match address.endpoint().host.ip() {
            Some(ip) if ip.is_unspecified() || ip.is_multicast() => Err(AddressError::Unreachable),
            _ => Ok(address),
        }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Udp(endpoint) => endpoint.fmt(f),
            Self::Http(endpoint) => write!(f, "http://{endpoint}"),
        }
    }
}
