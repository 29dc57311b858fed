//! One address of one member, and how it is doing.

use std::net::SocketAddr;

use hustings_core::Instant;

use super::resolver::Resolver;
use super::udp::Sockets;
use crate::{Address, Host};

/// One address of one member, and how it is doing.
pub struct Route {
    pub address: Address,
    /// What the address stands for now.
    pub targets: Vec<SocketAddr>,
    pub heard_at: Option<Instant>,
    /// Where its last fresh packet came from. Nothing is ever sent there on that account.
    pub source: Option<SocketAddr>,
    /// Packets that the member's other routes have brought since this one last brought any.
    pub missed: u32,
    pub reported_down: bool,
    /// Whether it has been sent to since it was last heard.
    pub unanswered: bool,
    error: Option<std::io::Error>,
    #[cfg(feature = "http")]
    pub line: Option<super::http::Line>,
}

impl Route {
    pub const fn new(address: Address) -> Self {
        Self {
            address,
            targets: Vec::new(),
            heard_at: None,
            source: None,
            missed: 0,
            reported_down: false,
            unanswered: false,
            error: None,
            #[cfg(feature = "http")]
            line: None,
        }
    }

    /// Its name, if that needs looking up.
    pub fn name(&self) -> Option<&str> {
        match &self.address.endpoint().host {
            host @ Host::Name(name) if host.ip().is_none() => Some(name),
            _ => None,
        }
    }

    /// Brings the targets up to date with the resolver.
    pub fn aim(&mut self, resolver: &Resolver) {
        let endpoint = self.address.endpoint();
        let named = self.name().map_or(&[][..], |name| resolver.ips(name));
        let named = named.iter().map(|&ip| SocketAddr::new(ip, endpoint.port));
        self.targets = named.chain(endpoint.literal()).collect();
        #[cfg(feature = "http")]
        if let Some(line) = &self.line {
            line.aim(&self.targets);
        }
    }

    /// Gives whether the packet left.
    pub fn send(&mut self, sockets: &mut Sockets, packet: &[u8]) -> bool {
        self.unanswered = true;
        #[cfg(feature = "http")]
        if let Some(line) = &self.line {
            return line.send(packet);
        }
        let outcomes = self.targets.iter().map(|&target| sockets.send(target, packet));
        self.error = outcomes.reduce(Result::or).and_then(Result::err);
        self.error.is_none() && !self.targets.is_empty()
    }

    pub fn error(&self, resolver: &Resolver) -> Option<String> {
        let error = self.name().and_then(|name| resolver.error(name));
        #[cfg(feature = "http")]
        let error = error.or_else(|| self.line.as_ref()?.error());
        error.or_else(|| self.error.as_ref().map(ToString::to_string))
    }

    /// How surely a packet from `source`, or by HTTP if there is none, came this way: 0 to 3.
    pub fn likeness(&self, source: Option<SocketAddr>) -> u8 {
        match source {
            _ if self.address.is_http() != source.is_none() => 0,
            Some(source) if self.targets.contains(&source) => 3,
            Some(source) if self.targets.iter().any(|target| target.ip() == source.ip()) => 2,
            _ => 1,
        }
    }
}
