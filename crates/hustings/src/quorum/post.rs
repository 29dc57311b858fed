//! Between messages and links: sealing, opening and counting.

use std::collections::BTreeMap;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use hustings_core::{Dropped, Instant, MemberId, Message, Opened, Sealer, Ticket, Will};

use super::drops::Drops;
use crate::driver::Outlet;
use crate::link::Links;
use crate::{Direction, Keys};

/// The most copies by other links that a member is owed at once.
const MAX_OWED: usize = 128;

/// The messages of one drain, by receiver, in the order of each one's first.
pub type Outbox = Vec<(MemberId, Vec<Message>)>;

/// What became of a packet.
pub enum Arrival {
    Taken(Opened),
    /// It was dropped, but shows that a second process runs with this id.
    OtherBoot(MemberId),
    Dropped,
}

/// Says whether a packet that is sent to a member, or received from it, gets through.
pub type Filter = Arc<dyn Fn(Direction, MemberId) -> bool + Send + Sync>;

pub struct Post {
    keys: Keys,
    sealer: Sealer,
    pub links: Links,
    filter: Option<Filter>,
    pub drops: Drops,
    pub outbox: Outbox,
    /// Copies of taken packets that may still come by another link, and so are no replays.
    owed: BTreeMap<MemberId, usize>,
}

fn sealer(id: MemberId, keys: &Keys) -> io::Result<Sealer> {
    Ok(Sealer::new(id, keys.current(), &keys.all().as_slice()[1..], crate::random()?))
}

impl Post {
    pub fn new(id: MemberId, keys: Keys, links: Links, filter: Option<Filter>) -> io::Result<Self> {
        let (drops, outbox, owed) = Default::default();
        Ok(Self { sealer: sealer(id, &keys)?, keys, links, filter, drops, outbox, owed })
    }

    fn passes(&self, direction: Direction, peer: MemberId) -> bool {
        self.filter.as_ref().is_none_or(|filter| filter(direction, peer))
    }

    pub fn set_keys(&mut self, keys: Keys) {
        self.sealer.set_keys(keys.current(), &keys.all().as_slice()[1..]);
        self.keys = keys;
    }

    pub fn queue(&mut self, to: MemberId, message: Message) {
        match self.outbox.iter_mut().find(|(receiver, _)| *receiver == to) {
            Some((_, messages)) => messages.push(message),
            None => self.outbox.push((to, vec![message])),
        }
    }

    /// Sends what is queued, in as few packets as it fits.
    pub fn flush(&mut self, out: &mut Outlet) {
        for (to, messages) in std::mem::take(&mut self.outbox) {
            let blocked = !self.passes(Direction::Sent, to);
            let direction = if blocked { Direction::Blocked } else { Direction::Sent };
            for message in &messages {
                out.traffic(direction, to, message);
            }
            let mut rest = &messages[..];
            while !blocked && !rest.is_empty() {
                let (packet, count) = self.sealer.seal(to, rest);
                self.send(to, &packet);
                rest = &rest[count..];
            }
        }
    }

    fn send(&mut self, to: MemberId, packet: &[u8]) {
        let (sent, unsent) = self.links.send(to, packet);
        self.drops.packets.sent += sent;
        self.drops.packets.unsent += unsent;
    }

    /// Opens a packet from `source`, or from HTTP if there is none.
    pub fn open(
        &mut self,
        out: &mut Outlet,
        packet: &[u8],
        source: Option<SocketAddr>,
        now: Instant,
    ) -> Arrival {
        let opened = self.sealer.open(now, packet);
        let from = match opened {
            Ok(Opened { from, .. })
            | Err(Dropped::Replayed(from) | Dropped::Unproven { from, .. }) => Some(from),
            Err(_) => None,
        };
        let mut arrival = Arrival::Dropped;
        let news = match (from, opened) {
            (Some(from), _) if !self.passes(Direction::Received, from) => None,
            (Some(from), _) if !self.links.knows(from) => self.drops.unlisted(from, source, now),
            (_, Ok(opened)) => {
                self.note_taken(out, &opened, source, now);
                return Arrival::Taken(opened);
            }
            (_, Err(Dropped::Replayed(from))) if self.take_owed(from) => {
                self.drops.packets.copies += 1;
                self.links.note_heard(from, source, false, now);
                None
            }
            (_, Err(dropped)) => {
                if let Dropped::Unproven { from, hello: Some(hello), .. } = &dropped
                    && self.passes(Direction::Sent, *from)
                {
                    self.send(*from, hello);
                }
                if let Dropped::Unproven { from, replaced: true, .. } = dropped {
                    arrival = Arrival::OtherBoot(from);
                }
                self.drops.refused(&dropped, source, || self.links.owner_of(source), now)
            }
        };
        if let Some(event) = news {
            out.host_event(event);
        }
        arrival
    }

    fn note_taken(
        &mut self,
        out: &mut Outlet,
        opened: &Opened,
        source: Option<SocketAddr>,
        now: Instant,
    ) {
        self.drops.packets.taken += 1;
        for message in &opened.messages {
            out.traffic(Direction::Received, opened.from, message);
        }
        if !is_will(opened) {
            self.links.note_heard(opened.from, source, true, now);
            let owed = self.owed.entry(opened.from).or_default();
            *owed = (*owed + self.links.spare_copies()).min(MAX_OWED);
        }
    }

    fn take_owed(&mut self, from: MemberId) -> bool {
        let owed = self.owed.get_mut(&from).filter(|owed| **owed > 0);
        owed.map(|owed| *owed -= 1).is_some()
    }

    pub fn will(&mut self, ticket: Ticket, heirs: &[MemberId]) -> Will {
        let heirs: Vec<_> =
            heirs.iter().copied().filter(|&id| self.passes(Direction::Sent, id)).collect();
        self.links.will(ticket.term, self.sealer.seal_will(ticket), &heirs)
    }
}

/// A will opens however often it is replayed, so it is no sign of life.
pub fn is_will(opened: &Opened) -> bool {
    matches!(opened.messages[..], [Message::Will(_)])
}
