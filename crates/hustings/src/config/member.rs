//! One entry in the list of members.

use std::net::{Ipv4Addr, SocketAddr};

use hustings_core::{MemberId, Role};

use super::{Address, AddressError, DEFAULT_PORT, Endpoint, Host};

/// One entry in the list of members.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Member {
    /// Its id.
    pub id: MemberId,
    /// Where the others reach it. They send each message to all of these.
    pub addresses: Vec<Address>,
    /// Where it binds for UDP, if not at its addresses: behind NAT, say.
    pub listen: Vec<SocketAddr>,
    /// Where `hustings run` serves its HTTP API.
    pub api: Endpoint,
    /// The greater priority leads; the greater id breaks a tie.
    pub priority: i32,
    /// Whether it votes, leads or both.
    pub role: Role,
}

impl Member {
    /// A member that votes and leads, with priority 0 and one address.
    ///
    /// # Errors
    /// If `address` is not one.
    pub fn new(id: u32, address: &str) -> Result<Self, AddressError> {
        Ok(Self::at(MemberId(id), vec![address.parse()?]))
    }

    /// A member that votes and leads, with priority 0. Its API is on loopback, at the port of its
    /// first HTTP address, or else at the TCP port with its UDP port's number.
    #[must_use]
    pub fn at(id: MemberId, addresses: Vec<Address>) -> Self {
        let api = default_api(&addresses, &[]);
        Self { id, addresses, listen: Vec::new(), api, priority: 0, role: Role::Full }
    }

    /// Where a client reaches its API: `api`, with the member's own host in place of a wildcard.
    #[must_use]
    pub fn api_for_others(&self) -> Endpoint {
        if !self.api.host.ip().is_some_and(|ip| ip.is_unspecified()) {
            return self.api.clone();
        }
        let own = self.addresses.iter().min_by_key(|address| !address.is_http());
        let own = own.map(|address| address.endpoint().host.clone());
        Endpoint { host: own.unwrap_or(Host::Ip(Ipv4Addr::LOCALHOST.into())), port: self.api.port }
    }
}

/// Members that share a host differ in their port or in their loopback address, so their APIs do.
pub(super) fn default_api(addresses: &[Address], listen: &[SocketAddr]) -> Endpoint {
    let http = addresses.iter().find(|address| address.is_http()).map(Address::endpoint);
    let bound = listen.first().copied().map(Endpoint::from);
    let own = http.or(bound.as_ref()).or(addresses.first().map(Address::endpoint));
    let ip = own.and_then(|own| own.host.ip());
    let ip = ip.filter(|ip| ip.is_loopback() && (ip.is_ipv4() || http.is_some()));
    let port = own.map_or(DEFAULT_PORT, |own| own.port);
    SocketAddr::new(ip.unwrap_or(Ipv4Addr::LOCALHOST.into()), port).into()
}
