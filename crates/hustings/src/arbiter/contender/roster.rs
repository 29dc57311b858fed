//! The other members, as their cards show them.

use std::collections::BTreeMap;

use hustings_core::{Boot, ElectionEvent, Flaps, Instant, MemberId, Reason, Ticket};

use super::context::Context;
use crate::arbiter::backend::MAX_CONTENDERS;
use crate::arbiter::record::Card;

/// With more members than this, only the leader and its heir watch them all.
const CROWD: usize = 32;
/// The most members that are remembered after they have gone.
const MAX_ABSENT: usize = 100;

pub struct Peer {
    pub card: Card,
    /// When its card went, if it has.
    gone: Option<Instant>,
    /// Since when it has been eligible without a break.
    pub steady_since: Option<Instant>,
    pub flaps: Flaps,
    /// An operator has said that the duties that it could not stop are gone.
    vouched: bool,
    /// Its last word, before any restart that is under way, was that its duties may still run.
    was_stuck: bool,
}

impl Peer {
    pub fn reason(&self) -> Option<Reason> {
        self.gone.map(|_| Reason::Down).or(self.card.reason)
    }

    /// Whether it says that its duties may still run.
    pub fn is_stuck(&self) -> bool {
        self.gone.is_none() && self.was_stuck
    }

    /// Whether it would soon take the lead from a member that has been ready since `ready_at`. One
    /// that flaps, or that stays in its start, is not waited for.
    pub fn is_on_its_way(&self, context: &mut Context, ready_at: Instant) -> bool {
        self.flaps.count(&context.settings, context.now) <= 1
            && match self.reason() {
                None => true,
                Some(Reason::Starting) => !context.reached(ready_at + context.lease() * 2),
                Some(_) => false,
            }
    }

    fn note_eligibility(&mut self, context: &Context) {
        if self.reason().is_none() {
            self.steady_since.get_or_insert(context.now);
        } else if self.steady_since.take().is_some() {
            self.flaps.record(&context.settings, context.now);
        }
    }
}

#[derive(Default)]
pub struct Roster {
    peers: BTreeMap<MemberId, Peer>,
    /// Whether it has been read whole, and has been watched ever since.
    pub fresh: bool,
    /// A leader whose last will has come. Its card lingers for a moment.
    dead: Option<Ticket>,
}

impl Roster {
    pub fn get(&self, id: MemberId) -> Option<&Peer> {
        self.peers.get(&id)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Peer> {
        self.peers.values()
    }

    pub fn eligible(&self) -> impl Iterator<Item = &Peer> {
        self.iter().filter(|peer| peer.steady_since.is_some())
    }

    /// A7: the members whose word holds every winner back.
    pub fn blockers(&self) -> Vec<MemberId> {
        self.iter()
            .filter(|peer| peer.is_stuck() && !peer.vouched)
            .map(|peer| peer.card.id)
            .collect()
    }

    /// Takes an operator's word, for as long as that boot of the member goes on saying otherwise.
    pub fn vouch(&mut self, (id, boot): (MemberId, Boot)) -> bool {
        let peer = self.peers.get_mut(&id).filter(|peer| peer.card.boot == boot && peer.is_stuck());
        peer.map(|peer| peer.vouched = true).is_some()
    }

    pub fn is_crowded(&self) -> bool {
        self.iter().filter(|peer| peer.gone.is_none()).nth(CROWD - 1).is_some()
    }

    pub fn replace(&mut self, context: &mut Context, cards: &[Card]) {
        let present: std::collections::BTreeSet<_> = cards.iter().map(|card| card.id).collect();
        let absent: Vec<_> =
            self.peers.keys().copied().filter(|id| !present.contains(id)).collect();
        for id in absent {
            self.remove(context, id);
        }
        for card in cards {
            self.insert(context, *card, cards.len() <= CROWD);
        }
        self.fresh = true;
    }

    pub fn insert(&mut self, context: &mut Context, card: Card, aloud: bool) {
        let full = self.peers.len() >= MAX_ABSENT + usize::from(MAX_CONTENDERS);
        if card.id == context.settings.id
            || self.dead.is_some_and(|dead| dead.boot == card.boot)
            || (full && !self.peers.contains_key(&card.id))
        {
            return;
        }
        let new = || Peer {
            card,
            gone: Some(context.now),
            steady_since: None,
            flaps: Flaps::default(),
            vouched: false,
            was_stuck: false,
        };
        let peer = self.peers.entry(card.id).or_insert_with(new);
        if peer.gone.take().is_some() && aloud {
            context.tell(ElectionEvent::MemberUp { member: card.id });
        }
        peer.was_stuck = match card.reason {
            Some(Reason::Stuck) => true,
            Some(Reason::Starting) => peer.was_stuck && !peer.vouched,
            _ => false,
        };
        peer.vouched &= peer.card.boot == card.boot && card.reason == Some(Reason::Stuck);
        peer.card = card;
        peer.note_eligibility(context);
    }

    pub fn remove(&mut self, context: &mut Context, id: MemberId) {
        let Some(peer) = self.peers.get_mut(&id).filter(|peer| peer.gone.is_none()) else { return };
        peer.gone = Some(context.now);
        peer.note_eligibility(context);
        context.tell(ElectionEvent::MemberDown { member: id });
        let absent = || self.peers.values().filter_map(|peer| Some((peer.gone?, peer.card.id)));
        if let Some((_, oldest)) = absent().nth(MAX_ABSENT).and_then(|_| absent().min()) {
            self.peers.remove(&oldest);
        }
    }

    pub fn bury(&mut self, context: &mut Context, dead: Ticket) {
        self.dead = Some(dead);
        if self.get(dead.id).is_some_and(|peer| peer.card.boot == dead.boot) {
            self.remove(context, dead.id);
        }
    }
}
