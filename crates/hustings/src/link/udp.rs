//! A member's UDP sockets.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};
use std::os::fd::{AsFd, BorrowedFd};

use hustings_core::Instant;
use socket2::{Domain, SockRef, Socket, Type};

use super::flood::FloodGuard;
use crate::{Error, Member};

const WILDCARDS: [IpAddr; 2] =
    [IpAddr::V4(Ipv4Addr::UNSPECIFIED), IpAddr::V6(Ipv6Addr::UNSPECIFIED)];
/// Room for a burst from a hundred members. The kernel may give less.
const RECEIVE_BUFFER: usize = 1 << 20;

struct Port {
    socket: UdpSocket,
    local: SocketAddr,
    role: Use,
    guard: FloodGuard,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Use {
    /// Bound as the settings say.
    Listening,
    /// Bound to any port, to send where no other socket can.
    Sending,
    /// Shares a listening socket's address, and gets the packets of this one source.
    Shelter(SocketAddr),
}

/// A member's UDP sockets. A wake-up names them by their index, so they are only added at the end
/// between one wake-up and its reads; a stale index costs at most an empty read.
#[derive(Default)]
pub struct Sockets {
    ports: Vec<Port>,
    last_read: usize,
}

impl Sockets {
    /// Binds where `member` listens, keeping the sockets that stay. On an error nothing changes.
    pub fn listen_as(&mut self, member: &Member) -> Result<(), Error> {
        let wanted = binds(member);
        let mut added = Vec::new();
        for &address in &wanted {
            if self.ports.iter().any(|port| port.role == Use::Listening && port.local == address) {
                continue;
            }
            match self.bind(address, Use::Listening) {
                Ok(port) => added.push(port),
                // A name may have IPv6 addresses, and this host no IPv6.
                Err(error)
                    if member.listen.is_empty()
                        && address.ip() == WILDCARDS[1]
                        && error.kind() != io::ErrorKind::AddrInUse => {}
                Err(error) => return Err(Error::Bind { address, error }),
            }
        }
        self.ports.retain(|port| port.role == Use::Listening && wanted.contains(&port.local));
        self.ports.extend(added);
        Ok(())
    }

    /// The port is shared only for the moment of binding, and only with this member's own sockets,
    /// so a second process is still refused.
    fn bind(&self, local: SocketAddr, role: Use) -> io::Result<Port> {
        let socket = Socket::new(Domain::for_address(local), Type::DGRAM.nonblocking(), None)?;
        if local.is_ipv6() {
            socket.set_only_v6(true)?;
        }
        socket.set_recv_buffer_size(RECEIVE_BUFFER)?;
        let own = || {
            self.ports.iter().filter(|own| local.port() != 0 && own.local.port() == local.port())
        };
        let share = |on| {
            let mut sockets = own().map(|own| SockRef::from(&own.socket));
            sockets.try_for_each(|own| own.set_reuse_address(on))?;
            socket.set_reuse_address(on && own().next().is_some())
        };
        let bound = share(true).and_then(|()| socket.bind(&local.into()));
        share(false).and(bound)?;
        if let Use::Shelter(source) = role {
            socket.connect(&source.into())?;
        }
        Ok(Port { socket: socket.into(), local, role, guard: FloodGuard::default() })
    }

    /// Sends from the listening address that is nearest to `target`, so that each of several
    /// networks carries its own link.
    pub fn send(&mut self, target: SocketAddr, packet: &[u8]) -> io::Result<()> {
        let usable = self.ports.iter().filter(|port| !matches!(port.role, Use::Shelter(_)));
        let scored =
            usable.filter_map(|port| Some((nearness(port.local.ip(), target.ip())?, port)));
        if let Some((_, port)) =
            scored.max_by_key(|&(score, port)| (port.role == Use::Listening, score))
        {
            return port.socket.send_to(packet, target).map(drop);
        }
        let port = self.bind((WILDCARDS[usize::from(target.is_ipv6())], 0).into(), Use::Sending)?;
        let sent = port.socket.send_to(packet, target);
        self.ports.push(port);
        sent.map(drop)
    }

    /// The sockets to wait on, each with its index.
    pub fn awake(&self) -> impl Iterator<Item = (usize, BorrowedFd<'_>)> {
        let awake = self.ports.iter().enumerate().filter(|(_, port)| !port.guard.is_resting());
        awake.map(|(index, port)| (index, port.socket.as_fd()))
    }

    pub fn receive(&mut self, index: usize, buffer: &mut [u8]) -> Option<(usize, SocketAddr)> {
        let port = self.ports.get_mut(index)?;
        let (length, source) = port.socket.recv_from(buffer).ok()?;
        port.guard.note_read(&buffer[..length]);
        self.last_read = index;
        Some((length, source))
    }

    /// The packet that was received last is a member's, and no copy if it is `fresh`.
    pub fn note_genuine(&mut self, fresh: bool) {
        if let Some(port) = self.ports.get_mut(self.last_read) {
            port.guard.note_genuine(fresh);
        }
    }

    /// A socket that has had too much junk of late, until [`Sockets::shelter`] answers that.
    pub fn flooded(&mut self, now: Instant) -> Option<usize> {
        self.ports.iter_mut().position(|port| port.guard.is_flooded(now))
    }

    /// Answers a flood on a socket. The kernel drops whatever overflows a socket's queue, members'
    /// packets too, so each of `sources` gets a queue of its own, and the flooded one rests.
    pub fn shelter(&mut self, index: usize, sources: &[SocketAddr], now: Instant) {
        let Some(port) = self.ports.get_mut(index) else { return };
        if matches!(port.role, Use::Shelter(_)) {
            return port.guard.filter_or_rest(&port.socket, now);
        }
        port.guard.rest(now);
        if port.role == Use::Sending {
            return;
        }
        let local = port.local;
        self.ports.retain(
            |port| !matches!(port.role, Use::Shelter(source) if !sources.contains(&source)),
        );
        for &source in sources.iter().filter(|source| nearness(local.ip(), source.ip()).is_some()) {
            let role = Use::Shelter(source);
            if !self.ports.iter().any(|port| port.role == role && port.local == local) {
                self.ports.extend(self.bind(local, role));
            }
        }
    }

    pub fn next_wake(&self) -> Option<Instant> {
        self.ports.iter().filter_map(|port| port.guard.next_wake()).min()
    }

    pub fn end_rests(&mut self, now: Instant) {
        for port in &mut self.ports {
            port.guard.handle_timeout(&port.socket, now);
        }
    }
}

/// A name's addresses may be unknown yet, or move, so for a name a member binds the wildcards.
fn binds(member: &Member) -> Vec<SocketAddr> {
    let mut binds = member.listen.clone();
    if binds.is_empty() {
        for own in
            member.addresses.iter().filter(|own| !own.is_http()).map(crate::Address::endpoint)
        {
            match own.literal() {
                Some(address) => binds.push(address),
                None => binds.extend(WILDCARDS.map(|ip| SocketAddr::new(ip, own.port))),
            }
        }
    }
    binds.sort_unstable();
    binds.dedup_by(|later, first| {
        later == first
            || (first.ip().is_unspecified()
                && later.is_ipv4() == first.is_ipv4()
                && later.port() == first.port())
    });
    binds
}

/// How many leading bits two addresses share, or `None` if `local` cannot send to `target`.
fn nearness(local: IpAddr, target: IpAddr) -> Option<u32> {
    match (local, target) {
        _ if local.is_loopback() && !target.is_loopback() => None,
        (IpAddr::V4(a), IpAddr::V4(b)) => Some((a.to_bits() ^ b.to_bits()).leading_zeros()),
        (IpAddr::V6(a), IpAddr::V6(b)) => Some((a.to_bits() ^ b.to_bits()).leading_zeros()),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::super::flood::REST;
    use super::*;

    /// Whether a member's packet is read when junk has filled the queue before it.
    fn survives_overflow(sheltered: bool) -> bool {
        let own = Member::new(1, &format!("127.0.0.1:{}", testkit::free_port())).unwrap();
        let address = own.addresses[0].endpoint().literal().unwrap();
        let [member, stranger] = [(); 2].map(|()| UdpSocket::bind("127.0.0.1:0").unwrap());
        let mut sockets = Sockets::default();
        sockets.listen_as(&own).unwrap();
        if sheltered {
            sockets.shelter(0, &[member.local_addr().unwrap()], Instant(0));
            assert_eq!(sockets.awake().count(), 1);
            sockets.end_rests(Instant(0) + REST);
        }
        assert!(Sockets::default().listen_as(&own).is_err(), "the port must stay taken");
        for _ in 0..RECEIVE_BUFFER / 100 {
            stranger.send_to(b"junk", address).unwrap();
        }
        member.send_to(b"renewal", address).unwrap();
        (0..sockets.awake().count()).any(|index| {
            let mut packets = std::iter::from_fn(|| sockets.receive(index, &mut [0; 16]));
            packets.any(|(_, source)| source == member.local_addr().unwrap())
        })
    }

    #[test]
    fn a_sheltered_member_is_heard_through_a_flood_that_would_drown_it() {
        assert_eq!([false, true].map(survives_overflow), [false, true]);
    }

    #[test]
    fn a_flood_from_a_members_address_is_filtered_or_else_rested_and_a_new_stream_gets_its_turn() {
        let own = Member::new(1, &format!("127.0.0.1:{}", testkit::free_port())).unwrap();
        let member = UdpSocket::bind("127.0.0.1:0").unwrap();
        member.connect(own.addresses[0].endpoint()).unwrap();
        let (mut sockets, sources) = (Sockets::default(), [member.local_addr().unwrap()]);
        sockets.listen_as(&own).unwrap();
        sockets.shelter(0, &sources, Instant(0));
        sockets.end_rests(Instant(0) + REST);
        let next = |sockets: &mut Sockets| {
            let mut buffer = [0; 16];
            let (length, _) = testkit::wait_for("it comes", || sockets.receive(1, &mut buffer));
            buffer[..length].to_vec()
        };

        let now = Instant(0) + REST;
        member.send(b"1same, first").unwrap();
        next(&mut sockets);
        sockets.note_genuine(true);
        sockets.shelter(1, &sources, now);
        for _ in 0..RECEIVE_BUFFER / 100 {
            member.send(b"1forged").unwrap();
        }
        member.send(b"1same, second").unwrap();
        assert_eq!((sockets.awake().count(), next(&mut sockets)), (2, b"1same, second".to_vec()));

        // A forger who copies the stream passes the filter.
        sockets.shelter(1, &sources, now);
        assert_eq!(sockets.awake().count(), 1);
        sockets.end_rests(now + 2 * REST);
        member.send(b"1restarted").unwrap();
        assert_eq!((sockets.awake().count(), next(&mut sockets)), (2, b"1restarted".to_vec()));
    }
}
