//! Sealed packets: versioned, encrypted, authenticated, and of no use when replayed.
//!
//! A packet is a version byte, a 24-byte nonce, and the XChaCha20-Poly1305 of a postcard header
//! and messages. The nonce is the sender's random stream id and a counter. A receiver follows one
//! stream for each member and takes each counter once. It moves to another stream only on a packet
//! that echoes its current challenge, which it then changes, so nothing recorded can move it.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use core::fmt;
use core::time::Duration;

use chacha20poly1305::{AeadInOut, KeyInit, XChaCha20Poly1305, XNonce};
use serde::{Deserialize, Serialize};
use zeroize::Zeroizing;

use crate::{Instant, MemberId, Message, Ticket, supplement};

/// The wire format that this version writes and reads.
pub const WIRE_VERSION: u8 = 1;
/// No packet is longer, so none is fragmented on any IPv6 path.
pub const MAX_PACKET: usize = 1200;

const HEAD: usize = 1 + 24;
const TAG: usize = 16;
/// Packets that echo no challenge are answered at most this often for each member.
const HELLO_GAP: Duration = Duration::from_millis(2);

type StreamId = [u8; 16];

/// A cluster's secret.
#[derive(Clone, PartialEq, Eq)]
pub struct Key(Zeroizing<[u8; 32]>);

impl Key {
    /// Takes 32 random bytes.
    #[must_use]
    pub fn new(bytes: [u8; 32]) -> Self {
        Self(Zeroizing::new(bytes))
    }

    /// A secret for one purpose, which tells nothing of the key or of any other purpose's.
    #[must_use]
    #[expect(clippy::missing_panics_doc, reason = "HKDF gives up to 8,160 bytes")]
    pub fn derive(&self, purpose: &str) -> Zeroizing<[u8; 32]> {
        let mut secret = Zeroizing::new([0; 32]);
        hkdf::Hkdf::<sha2::Sha256>::new(Some(b"hustings"), &*self.0)
            .expand(purpose.as_bytes(), &mut *secret)
            .expect("32 bytes are within HKDF's limit");
        secret
    }

    /// A packet's stream and counter, if it was sealed with this key. It may still be a repeat.
    #[must_use]
    pub fn verify(&self, packet: &[u8]) -> Option<([u8; 16], u64)> {
        decrypt(&[self.cipher()], packet).ok().map(|(stream, counter, _)| (stream, counter))
    }

    fn cipher(&self) -> XChaCha20Poly1305 {
        XChaCha20Poly1305::new((&*self.derive("wire")).into())
    }
}

impl fmt::Debug for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Key(..)")
    }
}

#[derive(Serialize, Deserialize)]
enum Header {
    Stream {
        from: MemberId,
        to: MemberId,
        challenge: u64,
        echo: u64,
    },
    /// Sealed long before it is sent, so outside any stream. It states a fact that stays true.
    Will(Ticket),
}

/// A packet that was taken.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Opened {
    /// Who sealed it.
    pub from: MemberId,
    /// Its messages; none in a hello.
    pub messages: Vec<Message>,
    /// Whether it is the first of a new stream: tell the node, with `handle_contact`.
    pub first: bool,
}

/// Why a packet was dropped.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Dropped {
    /// It is no packet of ours.
    #[error("not a hustings packet")]
    Junk,
    /// It claims another wire format.
    #[error("wire format {0}, where this version reads {WIRE_VERSION}")]
    Version(u8),
    /// No key opens it.
    #[error("sealed with another key, or damaged")]
    Foreign,
    /// It was meant for another member.
    #[error("from member {from} and meant for member {to}")]
    Misaddressed {
        /// Who sealed it.
        from: MemberId,
        /// Whom it was for.
        to: MemberId,
    },
    /// It has been taken before, or is far out of order.
    #[error("a repeat from member {0}")]
    Replayed(MemberId),
    /// It is of a stream that has not answered the challenge: a member that has just started, a
    /// recording, or a second process with the same id.
    #[error("from a process that has not shown itself to be member {from}")]
    Unproven {
        /// Who sealed it.
        from: MemberId,
        /// A packet to send to that member's configured addresses, so that it can answer.
        hello: Option<Vec<u8>>,
        /// Whether this stream and the proven one are taking turns: two processes use the id.
        clash: bool,
        /// Whether it is a new packet of the stream that was proven before the present one. No
        /// recording holds such a packet, so the process that was replaced still runs: tell the
        /// node, with `handle_other_boot`.
        replaced: bool,
    },
}

/// Which of a stream's latest counters have been taken.
#[derive(Clone, Copy)]
struct Window {
    stream: StreamId,
    newest: u64,
    taken: u128,
}

impl Window {
    fn take(&mut self, counter: u64) -> bool {
        let shift = |by: u64| u32::try_from(by).unwrap_or(u32::MAX);
        if counter > self.newest {
            self.taken = self.taken.unbounded_shl(shift(counter - self.newest));
            self.newest = counter;
        }
        let bit = 1_u128.unbounded_shl(shift(self.newest - counter));
        let fresh = bit & !self.taken != 0;
        self.taken |= bit;
        fresh
    }
}

/// An unproven stream, and how often the proven one has spoken between its packets.
#[derive(Clone, Copy, Default)]
struct Rival {
    stream: StreamId,
    newest: u64,
    proven_newest: u64,
    turns: u8,
}

struct Correspondent {
    /// The stream that we send to this member, and its counter.
    stream: StreamId,
    sent: u64,
    challenge: u64,
    /// The member's own challenge, from the newest packet taken.
    echo: u64,
    window: Option<Window>,
    /// The window of the stream that was proven before that one.
    replaced: Option<Window>,
    rival: Rival,
    next_hello: Instant,
}

/// Seals and opens one member's packets.
pub struct Sealer {
    id: MemberId,
    ciphers: Vec<XChaCha20Poly1305>,
    entropy: Key,
    drawn: u64,
    correspondents: BTreeMap<MemberId, Correspondent>,
}

impl Sealer {
    /// `key` seals; it and `other_keys` open. `entropy` must be random, and new at each start.
    #[must_use]
    pub fn new(id: MemberId, key: &Key, other_keys: &[Key], entropy: [u8; 32]) -> Self {
        let entropy = Key::new(entropy);
        let mut sealer =
            Self { id, ciphers: Vec::new(), entropy, drawn: 0, correspondents: BTreeMap::new() };
        sealer.set_keys(key, other_keys);
        sealer
    }

    /// Changes the keys; streams go on.
    pub fn set_keys(&mut self, key: &Key, other_keys: &[Key]) {
        self.ciphers = [key].into_iter().chain(other_keys).map(Key::cipher).collect();
    }

    /// Seals as many of `messages` as fit in one packet, and at least one if there is any. Gives
    /// the packet and how many it holds.
    pub fn seal(&mut self, to: MemberId, messages: &[Message]) -> (Vec<u8>, usize) {
        let echo = self.correspondent(to).echo;
        self.seal_echoing(to, echo, messages)
    }

    /// Seals the last will of `ticket`. Any member can open it, at any time.
    pub fn seal_will(&mut self, ticket: Ticket) -> Vec<u8> {
        let stream = self.draw();
        self.close(append(head(stream, 0), &Header::Will(ticket)))
    }

    /// Opens a packet.
    ///
    /// # Errors
    /// Why the packet is dropped.
    pub fn open(&mut self, now: Instant, packet: &[u8]) -> Result<Opened, Dropped> {
        let (stream, counter, plain) = decrypt(&self.ciphers, packet)?;
        let (header, mut rest) = postcard::take_from_bytes(&plain).map_err(|_| Dropped::Junk)?;
        let (from, challenge, echo) = match header {
            Header::Will(ticket) => {
                return Ok(Opened {
                    from: ticket.id,
                    messages: alloc::vec![Message::Will(ticket)],
                    first: false,
                });
            }
            Header::Stream { from, to, .. } if to != self.id => {
                return Err(Dropped::Misaddressed { from, to });
            }
            Header::Stream { from, challenge, echo, .. } => (from, challenge, echo),
        };
        let peer = self.correspondent(from);
        let first = match &mut peer.window {
            Some(window) if window.stream == stream => {
                if !window.take(counter) {
                    return Err(Dropped::Replayed(from));
                }
                if window.newest == counter {
                    peer.echo = challenge;
                }
                false
            }
            _ if echo == peer.challenge => {
                let window = Window { stream, newest: counter, taken: u128::MAX };
                peer.replaced = peer.window.replace(window);
                peer.echo = challenge;
                let next = u64::from_le_bytes(self.draw());
                self.correspondent(from).challenge = next;
                true
            }
            _ => return Err(self.unproven(now, from, (stream, counter), challenge)),
        };
        let mut messages = Vec::new();
        // A message that a later version appended ends the packet; those before it stand.
        while let Ok((message, tail)) = postcard::take_from_bytes(rest) {
            messages.push(message);
            rest = tail;
        }
        supplement::read(rest, &mut messages);
        Ok(Opened { from, messages, first })
    }

    fn unproven(
        &mut self,
        now: Instant,
        from: MemberId,
        (stream, counter): (StreamId, u64),
        challenge: u64,
    ) -> Dropped {
        let peer = self.correspondent(from);
        let proven_newest = peer.window.map_or(0, |window| window.newest);
        let rival = &mut peer.rival;
        if rival.stream != stream {
            *rival = Rival { stream, newest: counter, proven_newest, turns: 0 };
        } else if counter > rival.newest && proven_newest != rival.proven_newest {
            *rival = Rival {
                stream,
                newest: counter,
                proven_newest,
                turns: rival.turns.saturating_add(1),
            };
        }
        let clash = rival.turns >= 3;
        let replaced = peer.replaced.as_mut().is_some_and(|window| {
            window.stream == stream && counter > window.newest && window.take(counter)
        });
        let due = now >= peer.next_hello;
        if due {
            peer.next_hello = now + HELLO_GAP;
        }
        Dropped::Unproven {
            from,
            hello: due.then(|| self.seal_echoing(from, challenge, &[]).0),
            clash,
            replaced,
        }
    }

    fn seal_echoing(&mut self, to: MemberId, echo: u64, messages: &[Message]) -> (Vec<u8>, usize) {
        let from = self.id;
        let peer = self.correspondent(to);
        peer.sent += 1;
        let header = Header::Stream { from, to, challenge: peer.challenge, echo };
        let mut packet = append(head(peer.stream, peer.sent), &header);
        let (mut supplements, mut count) = (Vec::new(), 0);
        for message in messages {
            let lengths = (packet.len(), supplements.len());
            packet = append(packet, message);
            supplements = supplement::write(supplements, message);
            if count > 0 && packet.len() + supplements.len() + TAG > MAX_PACKET {
                packet.truncate(lengths.0);
                supplements.truncate(lengths.1);
                break;
            }
            count += 1;
        }
        packet.append(&mut supplements);
        (self.close(packet), count)
    }

    fn close(&self, mut packet: Vec<u8>) -> Vec<u8> {
        let (head, body) = packet.split_at_mut(HEAD);
        let tag = self.ciphers[0]
            .encrypt_inout_detached(&nonce(head), &head[..1], body.into())
            .expect("a packet is far below the cipher's limit");
        packet.extend_from_slice(&tag);
        packet
    }

    fn correspondent(&mut self, id: MemberId) -> &mut Correspondent {
        let Self { correspondents, entropy, drawn, .. } = self;
        correspondents.entry(id).or_insert_with(|| Correspondent {
            stream: draw(entropy, drawn),
            sent: 0,
            challenge: u64::from_le_bytes(draw(entropy, drawn)),
            echo: 0,
            window: None,
            replaced: None,
            rival: Rival::default(),
            next_hello: Instant::default(),
        })
    }

    fn draw<const N: usize>(&mut self) -> [u8; N] {
        draw(&self.entropy, &mut self.drawn)
    }
}

fn decrypt(
    ciphers: &[XChaCha20Poly1305],
    packet: &[u8],
) -> Result<(StreamId, u64, Vec<u8>), Dropped> {
    let parts = || {
        let (&[version], rest) = packet.split_first_chunk()?;
        let (stream, rest) = rest.split_first_chunk::<16>()?;
        let (counter, rest) = rest.split_first_chunk()?;
        let (body, tag) = rest.split_last_chunk::<TAG>()?;
        (packet.len() <= MAX_PACKET).then_some((
            version,
            *stream,
            u64::from_le_bytes(*counter),
            body,
            tag,
        ))
    };
    let (version, stream, counter, body, tag) = parts().ok_or(Dropped::Junk)?;
    match version {
        WIRE_VERSION => {}
        2..=8 => return Err(Dropped::Version(version)),
        _ => return Err(Dropped::Junk),
    }
    let nonce = nonce(packet);
    let mut plain = body.to_vec();
    // A cipher checks the tag first, and leaves the bytes alone if it is wrong.
    let opens = |cipher: &XChaCha20Poly1305| {
        cipher
            .decrypt_inout_detached(&nonce, &[version], plain.as_mut_slice().into(), tag.into())
            .is_ok()
    };
    if ciphers.iter().any(opens) { Ok((stream, counter, plain)) } else { Err(Dropped::Foreign) }
}

/// The stream id and the counter, which follow the version byte.
fn nonce(packet: &[u8]) -> XNonce {
    XNonce::from_fn(|index| packet[1 + index])
}

/// Up to 32 bytes that nobody can foresee and that are never drawn again.
fn draw<const N: usize>(entropy: &Key, drawn: &mut u64) -> [u8; N] {
    *drawn += 1;
    let bytes = entropy.derive(&alloc::format!("{drawn}"));
    core::array::from_fn(|index| bytes[index])
}

fn head(stream: StreamId, counter: u64) -> Vec<u8> {
    let mut packet = Vec::with_capacity(384);
    packet.push(WIRE_VERSION);
    packet.extend_from_slice(&stream);
    packet.extend_from_slice(&counter.to_le_bytes());
    packet
}

pub(crate) fn append(packet: Vec<u8>, value: &impl Serialize) -> Vec<u8> {
    postcard::to_extend(value, packet).expect("every message can be written to memory")
}
