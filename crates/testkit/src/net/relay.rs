//! Delay, narrow links, repeats and reordering, for kernels that have no netem.
//!
//! The bridge drops the packets of a shaped path. The relay sees them arrive at the bridge, and
//! later hands them to their host through a raw socket there.

use std::collections::BTreeMap;
use std::net::{IpAddr, SocketAddr};
use std::num::NonZeroU32;
use std::os::fd::OwnedFd;
use std::sync::{Mutex, Weak};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::net::{
    AddressFamily, Protocol, RecvFlags, SendFlags, SocketFlags, SocketType, ipproto, sockopt,
};

use super::lan::State;
use crate::{Host, Must};

const ETH_P_ALL: u16 = 3;
const ETHERNET_HEADER: usize = 14;
/// Past this many waiting packets the relay drops, as a full router would.
const QUEUE: usize = 65_536;
/// How many packets wait for a narrow link.
const NARROW_QUEUE: u32 = 16;
const IDLE: Duration = Duration::from_millis(10);

struct Packet {
    from: u32,
    to: u32,
    bytes: Vec<u8>,
}

struct Relay {
    tap: OwnedFd,
    /// By the time when each is due, then by arrival.
    queue: BTreeMap<(Instant, u64), Packet>,
    held: Vec<Packet>,
    /// When each path has passed the packets that wait for it.
    free_at: BTreeMap<(u32, u32), Instant>,
    arrivals: u64,
    outlets: BTreeMap<(u32, bool), OwnedFd>,
    random: fastrand::Rng,
}

/// Starts a relay that ends when its network does.
pub(super) fn start(bridge: &Host, state: Weak<Mutex<State>>) {
    let all = NonZeroU32::new(ETH_P_ALL.to_be().into()).map(Protocol::from_raw);
    let tap = raw_socket(bridge, AddressFamily::PACKET, all);
    sockopt::set_socket_recv_buffer_size_force(&tap, 4 << 20).must("size the relay's buffer");
    let mut relay = Relay {
        tap,
        queue: BTreeMap::new(),
        held: Vec::new(),
        free_at: BTreeMap::new(),
        arrivals: 0,
        outlets: BTreeMap::new(),
        random: fastrand::Rng::with_seed(1),
    };
    std::thread::spawn(move || {
        let mut frame = vec![0; 1 << 17];
        while let Some(state) = state.upgrade() {
            relay.wait();
            let state = state.lock().must("read the network's state");
            relay.receive(&state, &mut frame);
            relay.deliver(&state);
        }
    });
}

fn raw_socket(host: &Host, family: AddressFamily, protocol: Option<Protocol>) -> OwnedFd {
    let flags = SocketFlags::CLOEXEC | SocketFlags::NONBLOCK;
    host.enter(|| rustix::net::socket_with(family, SocketType::RAW, flags, protocol))
        .must("open a raw socket")
}

impl Relay {
    fn wait(&self) {
        let next = self.queue.keys().next();
        let time = next.map_or(IDLE, |(due, _)| due.saturating_duration_since(Instant::now()));
        let timeout = Timespec::try_from(time.min(IDLE)).ok();
        let _ = rustix::event::poll(&mut [PollFd::new(&self.tap, PollFlags::IN)], timeout.as_ref());
    }

    fn receive(&mut self, state: &State, frame: &mut [u8]) {
        for _ in 0..256 {
            let Ok((length, _)) = rustix::net::recv(&self.tap, &mut *frame, RecvFlags::empty())
            else {
                return;
            };
            // A test host's hardware address is 02:00:00:00:NETWORK:ID.
            let [2, 0, 0, _, _, to, 2, 0, 0, _, _, from, ..] = frame[..length] else { continue };
            let (from, to) = (from.into(), to.into());
            let Some(shape) = state.rules.shapes.get(&(from, to)) else { continue };
            let bytes = &mut frame[ETHERNET_HEADER..length];
            let relayed = shape.needs_relay() && state.rules.passes(from, to);
            if !relayed || self.happens(shape.loss) || finish_checksum(bytes).is_none() {
                continue;
            }
            for _ in 0..=u8::from(self.happens(shape.repeats)) {
                if self.queue.len() + self.held.len() >= QUEUE {
                    break;
                }
                let packet = Packet { from, to, bytes: bytes.to_vec() };
                if shape.hold {
                    self.held.push(packet);
                } else if let Some(wait) = self.wait_for_turn((from, to), shape.spacing) {
                    let jitter = shape.jitter.mul_f64(self.random.f64());
                    self.enqueue(wait + shape.delay + jitter, packet);
                }
            }
        }
    }

    /// How long until a packet has passed a narrow link, unless the queue there is full.
    fn wait_for_turn(&mut self, path: (u32, u32), spacing: Duration) -> Option<Duration> {
        if spacing.is_zero() {
            return Some(Duration::ZERO);
        }
        let now = Instant::now();
        let free_at = self.free_at.entry(path).or_insert(now);
        let wait = free_at.saturating_duration_since(now) + spacing;
        (wait <= spacing * NARROW_QUEUE).then(|| {
            *free_at = now + wait;
            wait
        })
    }

    fn happens(&mut self, percent: u8) -> bool {
        self.random.u8(..100) < percent
    }

    fn enqueue(&mut self, delay: Duration, packet: Packet) {
        self.arrivals += 1;
        self.queue.insert((Instant::now() + delay, self.arrivals), packet);
    }

    fn deliver(&mut self, state: &State) {
        let shapes = &state.rules.shapes;
        let is_free = |p: &mut Packet| !shapes.get(&(p.from, p.to)).is_some_and(|shape| shape.hold);
        for packet in self.held.extract_if(.., is_free).collect::<Vec<_>>() {
            self.enqueue(Duration::ZERO, packet);
        }
        while let Some(entry) = self.queue.first_entry().filter(|e| e.key().0 <= Instant::now()) {
            let Packet { to, bytes, .. } = entry.remove();
            let Some(target) = destination(&bytes) else { continue };
            let outlet = self.outlets.entry((to, target.is_ipv6())).or_insert_with(|| {
                let family =
                    if target.is_ipv6() { AddressFamily::INET6 } else { AddressFamily::INET };
                raw_socket(&state.hosts[&to], family, Some(ipproto::RAW))
            });
            let _ = rustix::net::sendto(
                outlet,
                &bytes,
                SendFlags::empty(),
                &SocketAddr::new(target, 0),
            );
        }
    }
}

fn destination(packet: &[u8]) -> Option<IpAddr> {
    match packet.first()? >> 4 {
        4 => Some(IpAddr::from(*packet.get(16..)?.first_chunk::<4>()?)),
        _ => Some(IpAddr::from(*packet.get(24..)?.first_chunk::<16>()?)),
    }
}

/// Fills in the checksum that the sender left to its network card. Gives nothing unless the packet
/// is TCP or UDP.
fn finish_checksum(packet: &mut [u8]) -> Option<()> {
    let header: [u8; 20] = *packet.first_chunk()?;
    let (protocol, addresses, start) = match header[0] >> 4 {
        4 => (header[9], 12..20, usize::from(header[0] & 15) * 4),
        6 => (header[6], 8..40, 40),
        _ => return None,
    };
    let is_fragment = match header[0] >> 4 {
        4 => u16::from_be_bytes([header[6], header[7]]) & 0x3fff != 0,
        _ => protocol == 44,
    };
    if is_fragment {
        // The sender had to sum the packet before it could split it.
        return Some(());
    }
    let field = start + [(6, 16), (17, 6)].into_iter().find(|(known, _)| *known == protocol)?.1;
    packet.get_mut(field..field + 2)?.fill(0);
    let length = u64::try_from(packet.len() - start).ok()?;
    let mut total = sum(&packet[addresses]) + u64::from(protocol) + length + sum(&packet[start..]);
    while total > 0xffff {
        total = (total & 0xffff) + (total >> 16);
    }
    let checksum = !u16::try_from(total).ok()?;
    let checksum = if checksum == 0 { 0xffff } else { checksum };
    packet[field..field + 2].copy_from_slice(&checksum.to_be_bytes());
    Some(())
}

fn sum(bytes: &[u8]) -> u64 {
    let word = |pair: &[u8]| u16::from_be_bytes([pair[0], pair.get(1).copied().unwrap_or(0)]);
    bytes.chunks(2).map(|pair| u64::from(word(pair))).sum()
}
