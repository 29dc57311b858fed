//! Where a member listens: at its API's address, and at those of its HTTP link.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs, UdpSocket};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use futures_util::FutureExt;
use hustings::{Address, Endpoint};
use hustings_core::HostEvent;
use hyper::service::service_fn;
use tokio::net::TcpListener;
use tokio::task::JoinSet;

use super::Door;
use crate::daemon::Member;

/// How often addresses that were lost in a reload are tried again.
const RETRY: Duration = Duration::from_secs(2);

/// The addresses that a member's settings call for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Doors {
    api: SocketAddr,
    /// The API's host, as it was written.
    pub(super) name: String,
    links: Vec<SocketAddr>,
}

impl Doors {
    /// This may look up a name.
    pub fn new(endpoint: &Endpoint, addresses: &[Address]) -> anyhow::Result<Self> {
        let found = endpoint.to_socket_addrs().map(|all| all.min_by_key(SocketAddr::is_ipv6));
        let api =
            found.ok().flatten().with_context(|| format!("the `api` {endpoint} has no address"))?;
        let links = addresses.iter().filter(|address| address.is_http()).map(Address::endpoint);
        let links = links.map(|link| SocketAddr::new(own_or_any(link), link.port)).collect();
        Ok(Self { api, name: endpoint.host.to_string(), links })
    }

    /// Whether the API is for this host alone.
    pub(super) fn is_private(&self) -> bool {
        self.api.ip().is_loopback()
    }

    /// Whether other members reach this one by HTTP.
    pub(super) fn has_link(&self) -> bool {
        !self.links.is_empty()
    }

    fn listen(&self) -> anyhow::Result<Vec<TcpListener>> {
        let listen = |at| hustings_api::listen(at).map_err(|error| self.explain(at, &error));
        self.sockets().into_iter().map(listen).collect()
    }

    fn explain(&self, address: SocketAddr, error: &io::Error) -> anyhow::Error {
        let is_link = self.links.iter().any(|link| covers(address, *link));
        let (what, key) = if is_link { ("HTTP link", "address") } else { ("API", "api") };
        let mend = match error.kind() {
            io::ErrorKind::AddrInUse => format!(
                "this member runs already, or another program has that TCP port (`ss -ltnp sport = \
                 :{}` names it); stop that program, or set `{key}` in the file to a free port",
                address.port()
            ),
            io::ErrorKind::PermissionDenied => {
                format!(
                    "grant CAP_NET_BIND_SERVICE, or set `{key}` in the file to a port from 1024"
                )
            }
            io::ErrorKind::AddrNotAvailable => {
                format!("set `{key}` in the file to an address of this host")
            }
            _ => "raise this process's limit on descriptors or memory".to_owned(),
        };
        anyhow::anyhow!("cannot serve the {what} on {address}: {error}; {mend}")
    }

    /// The fewest sockets that cover them all: a port that is open on every address has one.
    fn sockets(&self) -> Vec<SocketAddr> {
        let mut wanted: Vec<_> = self.links.iter().copied().chain([self.api]).collect();
        wanted.sort_by_key(|at| (at.port(), !at.ip().is_unspecified(), at.is_ipv4(), at.ip()));
        wanted.dedup_by(|later, first| covers(*first, *later));
        wanted
    }

    fn at(&self, local: SocketAddr) -> Door {
        let (api, ip) = (self.api.ip(), local.ip().to_canonical());
        let open = api.is_unspecified() || api == ip || api.is_loopback() && ip.is_loopback();
        if open && local.port() == self.api.port() { Door::Api } else { Door::LinkOnly }
    }
}

fn covers(socket: SocketAddr, at: SocketAddr) -> bool {
    let every = socket.ip().is_unspecified() && (socket.is_ipv6() || at.is_ipv4());
    socket.port() == at.port() && (every || socket.ip() == at.ip())
}

/// A name may move, and an address may be a router's, so for those the link listens everywhere.
fn own_or_any(link: &Endpoint) -> IpAddr {
    let own = link.host.ip().filter(|ip| hustings_sys::is_local(*ip).unwrap_or(false));
    own.unwrap_or_else(|| match UdpSocket::bind((Ipv6Addr::UNSPECIFIED, 0)) {
        Ok(_) => Ipv6Addr::UNSPECIFIED.into(),
        Err(_) => Ipv4Addr::UNSPECIFIED.into(),
    })
}

/// A member's listeners, and the task that serves them.
pub struct Server {
    doors: Doors,
    /// Those that are bound and not yet served.
    listeners: Vec<TcpListener>,
    tasks: JoinSet<!>,
}

impl Server {
    pub fn bind(doors: Doors) -> anyhow::Result<Self> {
        Ok(Self { listeners: doors.listen()?, doors, tasks: JoinSet::new() })
    }

    /// It comes after the process has locked its memory, so that what clients cost can be returned.
    pub fn start(&mut self, member: &Arc<Member>) -> anyhow::Result<()> {
        if self.doors.has_link() {
            super::lane::start().context("cannot start the threads of the HTTP link")?;
        }
        member.elector.emit(HostEvent::Listening { address: self.doors.api.to_string() });
        let (sorter, has_link) = (member.clone(), self.doors.has_link());
        let sort = move |opening: &[u8]| has_link.then(|| super::lane::choose(&sorter, opening))?;
        let (member, doors) = (member.clone(), self.doors.clone());
        let service = move |local| {
            let (member, door) = (member.clone(), doors.at(local));
            service_fn(move |request| super::answer(member.clone(), door, request).map(Ok::<_, !>))
        };

        self.tasks.spawn(hustings_api::serve_each(
            std::mem::take(&mut self.listeners),
            sort,
            service,
        ));
        Ok(())
    }

    fn reopen(&mut self, member: &Arc<Member>, doors: &Doors) -> anyhow::Result<()> {
        let mut server = Self::bind(doors.clone())?;
        server.start(member)?;
        *self = server;
        Ok(())
    }

    /// Ends once addresses that a reload lost are served again, and otherwise never.
    pub async fn retry(&mut self, member: &Arc<Member>) {
        while self.tasks.is_empty() {
            tokio::time::sleep(RETRY).await;
            if self.reopen(member, &self.doors.clone()).is_ok() {
                return;
            }
        }
        std::future::pending::<()>().await;
    }

    /// Moves to other addresses. If they cannot be had, it stays where it was.
    pub async fn move_to(&mut self, member: &Arc<Member>, doors: &Doors) -> anyhow::Result<()> {
        if self.doors == *doors {
            return Ok(());
        }
        // The new addresses may overlap the old, so these go first.
        self.tasks.shutdown().await;
        let outcome = self.reopen(member, doors);
        if outcome.is_err()
            && let Err(error) = self.reopen(member, &self.doors.clone())
        {
            let (address, error) = (self.doors.api.to_string(), format!("{error:#}"));
            member.elector.emit(HostEvent::ApiUnavailable { address, error });
        }
        outcome
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn doors(api: &str, link: &str) -> Doors {
        let links = vec![link.parse().unwrap()];
        Doors { api: api.parse().unwrap(), name: String::new(), links }
    }

    #[test]
    fn one_port_has_one_socket_when_that_covers_both() {
        let sockets = |api, link| format!("{:?}", doors(api, link).sockets());
        assert_eq!(sockets("127.0.0.1:80", "127.0.0.1:80"), "[127.0.0.1:80]");
        assert_eq!(sockets("0.0.0.0:80", "192.0.2.1:80"), "[0.0.0.0:80]");
        assert_eq!(sockets("0.0.0.0:80", "[::]:80"), "[[::]:80]");
        assert_eq!(sockets("127.0.0.1:80", "192.0.2.1:80"), "[127.0.0.1:80, 192.0.2.1:80]");
        assert_eq!(sockets("127.0.0.1:80", "[::]:81"), "[127.0.0.1:80, [::]:81]");
    }

    #[test]
    fn a_link_on_every_address_does_not_open_the_api_on_them() {
        let doors = doors("127.0.0.1:80", "[::]:80");
        assert!(doors.at("[::ffff:127.0.0.1]:80".parse().unwrap()) == Door::Api);
        assert!(doors.at("[::ffff:192.0.2.1]:80".parse().unwrap()) == Door::LinkOnly);
    }
}
