//! One entry in the list of members.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use hustings_core::{MemberId, Role};

use super::address::API_PORT;
use super::{Address, AddressError, Endpoint, Host};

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

    /// A member that votes and leads, with priority 0. Its API is on loopback: at port 8080, or
    /// that of its first HTTP address.
    #[must_use]
    pub fn at(id: MemberId, addresses: Vec<Address>) -> Self {
        let http = addresses.iter().find(|address| address.is_http()).map(Address::endpoint);
        let ip = http.and_then(|link| link.host.ip()).filter(IpAddr::is_loopback);
        let port = http.map_or(API_PORT, |link| link.port);
        let api = SocketAddr::new(ip.unwrap_or(Ipv4Addr::LOCALHOST.into()), port);
        Self { id, addresses, listen: Vec::new(), api: api.into(), priority: 0, role: Role::Full }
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
