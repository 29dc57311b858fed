//! Caps the time that junk on one UDP socket can take.

use std::net::UdpSocket;
use std::time::Duration;

use hustings_core::Instant;
use socket2::{SockFilter, SockRef};

/// A flooded socket is left unread, or filtered, for this long.
pub const REST: Duration = Duration::from_millis(2);
/// So much junk within two rests is a flood, also when each packet is read as it comes.
const MOST_JUNK: usize = 128;
/// Where a packet's stream id begins: after the wire format's number.
const STREAM_OFFSET: u8 = 1;

/// The junk on one socket, and what is being done about it.
#[derive(Default)]
pub struct FloodGuard {
    /// How much junk has come since when.
    junk: (usize, Instant),
    /// The start of the last genuine packet's stream id. It is random, so only a forger who
    /// overhears the member can copy it.
    stream: Option<u32>,
    /// The same of the last packet of any kind.
    last_read: Option<u32>,
    resting_until: Option<Instant>,
    filtered_until: Option<Instant>,
}

impl FloodGuard {
    /// Each packet counts as junk until it is found to be a member's.
    pub fn note_read(&mut self, packet: &[u8]) {
        let stream = packet.get(STREAM_OFFSET.into()..).and_then(<[u8]>::first_chunk);
        self.last_read = stream.copied().map(u32::from_be_bytes);
        self.junk.0 += 1;
    }

    /// The packet that was read last is a member's. One that is not `fresh` may be a recording.
    pub fn note_genuine(&mut self, fresh: bool) {
        self.junk.0 = self.junk.0.saturating_sub(1);
        self.stream = self.last_read.filter(|_| fresh).or(self.stream);
    }

    pub fn is_flooded(&mut self, now: Instant) -> bool {
        if now.since(self.junk.1) > 2 * REST {
            self.junk = (0, now);
        }
        self.junk.0 > MOST_JUNK
    }

    pub fn rest(&mut self, now: Instant) {
        (self.junk, self.resting_until) = ((0, now), Some(now + REST));
    }

    /// For a socket that has one member's packets alone, so that the junk has a forged source.
    /// Resting would lose them with the junk, so first the kernel drops every other stream. That
    /// soon ends, since a member that restarts has a new one.
    pub fn filter_or_rest(&mut self, socket: &UdpSocket, now: Instant) {
        let attach = |stream| SockRef::from(socket).attach_filter(&only(stream)).is_ok();
        if self.filtered_until.is_none() && self.stream.is_some_and(attach) {
            (self.junk, self.filtered_until) = ((0, now), Some(now + REST));
        } else {
            self.filtered_until = self.filtered_until.map(|_| now + 2 * REST);
            self.rest(now);
        }
    }

    pub const fn is_resting(&self) -> bool {
        self.resting_until.is_some()
    }

    pub fn next_wake(&self) -> Option<Instant> {
        self.resting_until.into_iter().chain(self.filtered_until).min()
    }

    pub fn handle_timeout(&mut self, socket: &UdpSocket, now: Instant) {
        self.resting_until.take_if(|until| *until <= now);
        if self.filtered_until.take_if(|until| *until <= now).is_some() {
            let _ = SockRef::from(socket).detach_filter();
        }
    }
}

/// A classic BPF program that passes the packets of one stream.
fn only(stream: u32) -> [SockFilter; 4] {
    const UDP_HEADER: u32 = 8;
    const LOAD_WORD: u16 = 0x20;
    const JUMP_IF_EQUAL: u16 = 0x15;
    const KEEP_BYTES: u16 = 0x06;
    [
        SockFilter::new(LOAD_WORD, 0, 0, UDP_HEADER + u32::from(STREAM_OFFSET)),
        SockFilter::new(JUMP_IF_EQUAL, 0, 1, stream),
        SockFilter::new(KEEP_BYTES, 0, 0, u32::MAX),
        SockFilter::new(KEEP_BYTES, 0, 0, 0),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn junk_is_a_flood_by_its_rate() {
        let floods = |gap: Duration| {
            let mut guard = FloodGuard::default();
            (0..1000).any(|count| {
                guard.note_read(b"junk");
                guard.is_flooded(Instant(0) + gap * count)
            })
        };
        assert_eq!([10, 100].map(Duration::from_micros).map(floods), [true, false]);
    }
}
