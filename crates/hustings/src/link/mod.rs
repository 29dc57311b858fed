//! Links move sealed bytes between members, and know no protocol.

mod flood;
mod frame;
#[cfg(feature = "http")]
mod http;
mod memory;
mod resolver;
mod route;
mod udp;

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

pub use frame::{MAX_BODY, unframe};
#[cfg(feature = "http")]
pub use http::run_errand;
use hustings_core::{HostEvent, Instant, MemberId, Term, Will};
pub use memory::Switchboard;
use resolver::Resolver;
use route::Route;
use udp::Sockets;

use crate::driver::Shared;
use crate::{Config, Error, LinkStatus};

/// Names are reviewed at most this often.
const REVIEW: Duration = Duration::from_millis(100);
/// A link is down once it has been silent for a lease and others have brought this many packets.
const MISSES: u32 = 8;

/// The ways from one member to every other.
pub struct Links {
    id: MemberId,
    /// This member's own are here too: they tell how many copies of each packet come.
    routes: BTreeMap<MemberId, Vec<Route>>,
    pub sockets: Sockets,
    resolver: Resolver,
    switchboard: Option<Arc<Switchboard>>,
    #[cfg(feature = "http")]
    courier: Option<http::Courier>,
    next_review: Instant,
}

impl Links {
    pub fn new(shared: &Arc<Shared>, switchboard: Option<Arc<Switchboard>>) -> Self {
        if let Some(switchboard) = &switchboard {
            switchboard.connect(shared);
        }
        Self {
            id: shared.id,
            routes: BTreeMap::new(),
            sockets: Sockets::default(),
            resolver: Resolver::new(&shared.waker),
            switchboard,
            #[cfg(feature = "http")]
            courier: None,
            next_review: Instant(0),
        }
    }

    /// Takes the addresses in `config`, and keeps those of `departing` members that it no longer
    /// lists. On an error nothing changes.
    pub fn configure(&mut self, config: &Config, departing: &[MemberId]) -> Result<(), Error> {
        let mut addresses = config.members.iter().flat_map(|member| &member.addresses);
        if addresses.any(crate::Address::is_http) {
            self.start_courier()?;
        }
        if let Some(own) = config.member(self.id).filter(|_| self.switchboard.is_none()) {
            self.sockets.listen_as(own)?;
        }
        let mut old = std::mem::take(&mut self.routes);
        for member in &config.members {
            let mut known = old.remove(&member.id).unwrap_or_default();
            let route = |address: &crate::Address| {
                let kept = known.iter().position(|route| route.address == *address);
                kept.map_or_else(|| self.open(member.id, address), |index| known.swap_remove(index))
            };
            let routes = member.addresses.iter().map(route).collect();
            self.routes.insert(member.id, routes);
        }
        old.retain(|id, _| *id == self.id || departing.contains(id));
        self.routes.extend(old);
        #[cfg(feature = "http")]
        for line in self.routes.values().flatten().filter_map(|route| route.line.as_ref()) {
            line.set_lease(config.timing.lease);
        }
        let names: std::collections::BTreeSet<_> =
            self.routes.values().flatten().filter_map(Route::name).collect();
        self.resolver.retain(|name| names.contains(name));
        self.next_review = Instant(0);
        Ok(())
    }

    #[cfg(feature = "http")]
    fn start_courier(&mut self) -> Result<(), Error> {
        if self.courier.is_none() {
            self.courier = Some(http::Courier::start()?);
        }
        Ok(())
    }

    #[cfg(not(feature = "http"))]
    fn start_courier(&mut self) -> Result<(), Error> {
        let cause = format!("member {} cannot send to an http:// address in this build", self.id);
        Err(crate::ConfigError::new(cause, "turn on the `http` feature of the hustings crate")
            .into())
    }

    fn open(&self, member: MemberId, address: &crate::Address) -> Route {
        let mut route = Route::new(address.clone());
        if member != self.id && address.is_http() {
            #[cfg(feature = "http")]
            {
                let authority = address.endpoint().to_string();
                route.line = self.courier.as_ref().map(|courier| courier.open(authority));
            }
        }
        route.aim(&self.resolver);
        route
    }

    pub fn knows(&self, member: MemberId) -> bool {
        member != self.id && self.routes.contains_key(&member)
    }

    /// Sends to each configured address of a member. Gives how many packets left, and how many not.
    pub fn send(&mut self, to: MemberId, packet: &[u8]) -> (u64, u64) {
        let mut counts = (0, 0);
        for route in self.routes.get_mut(&to).into_iter().flatten() {
            let left = match &self.switchboard {
                Some(switchboard) => switchboard.send(to, packet),
                None => route.send(&mut self.sockets, packet),
            };
            *(if left { &mut counts.0 } else { &mut counts.1 }) += 1;
        }
        counts
    }

    /// How many copies of each packet this member may get besides the first.
    pub fn spare_copies(&self) -> usize {
        let own = self.routes.get(&self.id).into_iter().flatten();
        own.map(|route| route.targets.len().max(1)).sum::<usize>().saturating_sub(1)
    }

    /// Notes that a packet of `from` came, for the first time if it is `fresh`.
    pub fn note_heard(
        &mut self,
        from: MemberId,
        source: Option<SocketAddr>,
        fresh: bool,
        now: Instant,
    ) {
        if source.is_some() {
            self.sockets.note_genuine(fresh);
        }
        let Some(routes) = self.routes.get_mut(&from) else { return };
        let best = routes.iter().map(|route| route.likeness(source)).max();
        for route in routes {
            if Some(route.likeness(source)) == best {
                (route.heard_at, route.missed, route.unanswered) = (Some(now), 0, false);
                route.source = if fresh { source } else { route.source };
            } else {
                route.missed = route.missed.saturating_add(1);
            }
        }
    }

    /// The one member whose address `source` is or, failing that, whose host it is.
    pub fn owner_of(&self, source: Option<SocketAddr>) -> Option<MemberId> {
        [3, 2].into_iter().find_map(|likeness| {
            let mut owners = self.routes.iter().filter(|(_, routes)| {
                routes.iter().any(|route| route.likeness(source) == likeness)
            });
            owners.next().filter(|_| owners.next().is_none()).map(|(&id, _)| id)
        })
    }

    /// Keeps members' packets out of the queue of a socket that is flooded.
    pub fn shelter(&mut self, socket: usize, now: Instant) {
        let others = self.routes.iter().filter(|&(&id, _)| id != self.id).flat_map(|(_, all)| all);
        let udp = others.filter(|route| !route.address.is_http());
        let mut sources: Vec<_> =
            udp.flat_map(|route| route.targets.iter().copied().chain(route.source)).collect();
        sources.sort_unstable();
        sources.dedup();
        self.sockets.shelter(socket, &sources, now);
    }

    /// Keeps names fresh, and gives what has changed.
    pub fn tend(&mut self, now: Instant, lease: Duration) -> Vec<HostEvent> {
        self.sockets.end_rests(now);
        while let Some(socket) = self.sockets.flooded(now) {
            self.shelter(socket, now);
        }
        let mut news = self.resolver.poll(now);
        if !news.is_empty() {
            self.routes.values_mut().flatten().for_each(|route| route.aim(&self.resolver));
        }
        if now < self.next_review {
            return news;
        }
        self.next_review = now + REVIEW;
        for (&member, routes) in &mut self.routes {
            for route in routes {
                let silent = route.heard_at.is_none_or(|at| now.since(at) > lease);
                if let Some(name) = route.name() {
                    self.resolver.refresh(name, silent && route.unanswered, now);
                }
                let down = silent && route.missed >= MISSES;
                if std::mem::replace(&mut route.reported_down, down) != down {
                    let address = route.address.to_string();
                    news.push(if down {
                        HostEvent::LinkDown { member, address }
                    } else {
                        HostEvent::LinkUp { member, address }
                    });
                }
            }
        }
        news
    }

    /// Addresses a sealed will to `heirs`.
    pub fn will(&self, term: Term, sealed: Vec<u8>, heirs: &[MemberId]) -> Will {
        let routes = || heirs.iter().filter_map(|heir| self.routes.get(heir)).flatten();
        let udp = routes().filter(|route| !route.address.is_http());
        let addresses = udp.flat_map(|route| route.targets.iter().copied()).collect();
        #[cfg(feature = "http")]
        let errand = {
            let http = routes().filter(|route| route.address.is_http());
            http::errand(
                &sealed,
                http.map(|route| (route.address.endpoint().to_string(), &*route.targets)),
            )
        };
        #[cfg(not(feature = "http"))]
        let errand = None;
        Will { term, sealed, addresses, errand }
    }

    pub fn status(&self, now: Instant, lease: Duration) -> Vec<LinkStatus> {
        let others = self.routes.iter().filter(|&(&id, _)| id != self.id);
        let routes = others.flat_map(|(&id, routes)| routes.iter().map(move |route| (id, route)));
        let status = |(member, route): (MemberId, &Route)| {
            let silence = route.heard_at.map(|at| now.since(at));
            LinkStatus {
                member,
                address: route.address.to_string(),
                up: silence.is_some_and(|silence| silence <= lease),
                heard_ms_ago: silence.and_then(|silence| silence.as_millis().try_into().ok()),
                error: route.error(&self.resolver),
            }
        };
        routes.map(status).collect()
    }
}
