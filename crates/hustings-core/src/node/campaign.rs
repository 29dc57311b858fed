//! From a vacancy to a candidacy: when nomination runs, and when its winner stands (R10).

use alloc::vec::Vec;
use core::time::Duration;

use super::{Node, Tenure};
use crate::context::Context;
use crate::presence::Peer;
use crate::{
    Algorithm, Ballot, ElectionEvent, Field, Heir, Instant, MemberId, Message, Nominator, Phase,
    Presence, Reason, Seat, Step, Term,
};

/// A loser waits at random for up to a heartbeat or a round trip for each defeat in a row, up to
/// this many.
const MAX_SPREAD: u32 = 4;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Campaign {
    nominator: Nominator,
    /// Who should stand, and until when it is waited for.
    nominee: Option<(Heir, Instant)>,
    /// Since when a majority has been free to elect, with no leader known.
    vacant_since: Option<Instant>,
    /// Since when no leader has been known.
    leaderless_since: Option<Instant>,
    /// Until a leader is known: how long higher members that are still starting are waited for.
    starters_until: Option<Instant>,
    /// It started with no state, so the cluster may be new.
    began_blank: bool,
    retry_at: Instant,
    defeats: u32,
}

impl Campaign {
    pub fn new(context: &Context, quiet_until: Instant) -> Self {
        Self {
            nominator: Nominator::new(context.settings.algorithm),
            nominee: None,
            vacant_since: None,
            leaderless_since: None,
            starters_until: Some(quiet_until + context.lease() * 2),
            began_blank: false,
            retry_at: context.now,
            defeats: 0,
        }
    }

    pub fn is_in_election(&self) -> bool {
        self.nominator.poll_timeout().is_some()
    }

    pub fn leave_election(&mut self, algorithm: Algorithm) {
        self.nominator = Nominator::new(algorithm);
        self.nominee = None;
        self.vacant_since = None;
        self.retry_at = Instant::default();
        self.defeats = 0;
    }

    /// `leader` no longer leads, and may have named its successor.
    pub fn note_loss(&mut self, context: &Context, leader: MemberId, heir: Option<Heir>) {
        self.nominee.take_if(|(nominee, _)| nominee.id == leader);
        if let Some(heir) = heir {
            self.nominee = Some((heir, context.now + context.settings.timing.waits().answer));
        }
    }

    /// Nomination has yielded a candidate, so the wait for the last resort begins again. Otherwise
    /// every member would go on standing at once, each with its own vote.
    pub const fn note_candidate(&mut self) {
        self.vacant_since = None;
    }

    /// R10: losers back off at random. `took` is the length of the candidacy, about a round trip.
    pub fn note_defeat(&mut self, context: &mut Context, took: Duration) {
        self.note_candidate();
        self.defeats = (self.defeats + 1).min(MAX_SPREAD);
        let spread = took.max(context.heartbeat()) * self.defeats;
        let wait = context.random_wait(spread.min(context.lease() / 2));
        self.retry_at = context.after(wait);
        // An operator's choice outlasts a defeat; nomination's is made again.
        self.nominee.take_if(|(nominee, _)| !nominee.pinned);
    }
}

impl Node {
    pub(super) fn hear_ballot(&mut self, from: MemberId, after: Term, ballot: Ballot) {
        self.learn_won(after);
        if after == self.context.won && self.reason().is_none() {
            self.nominate(|nominator, field, steps| {
                nominator.handle_ballot(from, ballot, field, steps);
            });
        }
    }

    pub(super) fn start_election(&mut self) {
        self.nominate(Nominator::start);
    }

    pub(super) fn advance_backoff(&mut self) {
        if !self.backoff.holds() {
            return;
        }
        // The member that failed last gets the first chance, so that the lead does not wander
        // among members that all fail.
        let led_last = self.released.is_some_and(|(ticket, _)| ticket.id == self.context.id());
        let wait = self.context.lease() * if led_last { 0 } else { 3 };
        let needed_from = self.campaign.leaderless_since.filter(|_| self.peers.best().is_none());
        let needed_from = needed_from.map(|since| since + wait);
        self.backoff.advance(self.context.lease(), needed_from, |end| self.context.reached(end));
    }

    pub(super) fn advance_campaign(&mut self) {
        let led = self.first_hand_leader().is_some();
        if led || self.hearsay_leader().is_some() {
            (self.campaign.vacant_since, self.campaign.leaderless_since) = (None, None);
            self.campaign.starters_until = None;
        } else {
            self.campaign.leaderless_since.get_or_insert(self.context.now);
        }
        if self.phase() != Phase::Voting {
            self.campaign.began_blank |= self.is_blank();
            // A new cluster may wait any time for its last voter, and all then join together.
            let patience = self.context.now + self.context.lease() * 2;
            self.campaign.starters_until =
                self.campaign.starters_until.map(|until| until.max(patience));
        }
        self.campaign.nominee.take_if(|(_, until)| self.context.reached(*until));
        if self.campaign.is_in_election() {
            if self.reason().is_some() {
                self.campaign.nominator = Nominator::new(self.context.settings.algorithm);
            } else {
                self.nominate(Nominator::handle_timeout);
            }
        }
        if !led && self.is_vacant() && self.reason().is_none() {
            if self.awaits_starters() {
                // P3 has no room for both this wait and that for the last resort, so they overlap.
                let lease = self.context.lease();
                self.campaign.vacant_since = self.campaign.starters_until.map(|end| end - lease);
            } else {
                self.fill_vacancy();
            }
        }
        if let Some(due) = self.campaign.nominator.poll_timeout() {
            self.context.reached(due);
        }
    }

    /// R10: whether a majority freshly reports, first-hand, that it holds no live grant. One to a
    /// released ticket counts as none, since the Release travels with the Acquire.
    fn is_vacant(&self) -> bool {
        let free = |presence: &Presence| {
            presence.phase == Phase::Voting
                && presence.reason != Some(Reason::Disk)
                && presence.grant.is_none_or(|ticket| self.voter.is_released(ticket))
        };
        self.tenure == Tenure::None && self.voter.grant().is_none() && self.majority(free)
    }

    /// Whether the cluster may be new, so that its blank voters can be expected to join at once.
    pub(super) fn is_forming(&self) -> bool {
        self.campaign.began_blank
            && self.context.won == Term(0)
            && self.campaign.starters_until.is_some_and(|until| self.context.now < until)
    }

    /// Members started together elect the highest first, with no interim leader.
    fn awaits_starters(&mut self) -> bool {
        let own = self.rank();
        let starting = |peer: &Peer| {
            peer.rank() > own
                && peer
                    .alive()
                    .is_some_and(|it| matches!(it.reason, Some(Reason::Starting | Reason::Blank)))
        };
        // R9: a voter that is still blank when the first leader is lost could never join.
        let joining = |peer: &Peer| {
            self.is_forming()
                && self.voters.contains(peer.id())
                && peer.alive().is_some_and(|it| it.voters.is_none())
        };
        self.peers.iter().any(|peer| starting(peer) || joining(peer))
            && self.campaign.starters_until.is_some_and(|until| !self.context.reached(until))
    }

    fn fill_vacancy(&mut self) {
        let now = self.context.now;
        let since = self.campaign.vacant_since.map_or(now, |since| since.min(now));
        self.campaign.vacant_since = Some(since);
        if !self.context.reached(self.campaign.retry_at) {
            return;
        }
        let (own, hearsay) = (self.rank(), self.peers.hearsay(&self.context).1);
        let contends = |peer: &&Peer| {
            peer.is_eligible()
                || (!self.talks_with(peer) && peer.is_among(hearsay) && !peer.is_gone())
        };
        let higher = || self.peers.iter().filter(|peer| peer.rank() > own).filter(contends);
        let place = u32::try_from(higher().count()).unwrap_or(u32::MAX).min(4);
        // Only the best contender takes part, or an election would cost the square of their number.
        let outranked = !self.is_central() && higher().any(|peer| !peer.central);

        let absent =
            |id| id != own.id && !self.peers.iter().filter(contends).any(|peer| peer.id() == id);
        if self.campaign.nominee.is_some_and(|(nominee, _)| absent(nominee.id)) {
            self.campaign.nominee = None;
        }
        if self.campaign.nominee.is_none() && !self.campaign.is_in_election() && !outranked {
            self.start_election();
        }
        // Nomination may name two, as when their algorithms differ. After a defeat the lower one
        // gives way, or they would go on splitting the vote.
        let gives_way = place > 0 && self.campaign.defeats > 0;
        let nominated = self
            .campaign
            .nominee
            .map(|(nominee, _)| nominee)
            .filter(|nominee| nominee.id == own.id && (nominee.pinned || !gives_way));
        // Nomination is not trusted to finish: in the end members stand anyway, the highest first.
        // They see the vacancy up to a delay apart, so the stagger must exceed a round trip.
        let lease = self.context.lease();
        let last_resort = since + lease + lease / 3 * place;
        // Clocks that run at different rates can undo the stagger, so the highest waits only once.
        let first_in_line = place == 0 && self.campaign.defeats > 0;
        if nominated.is_some() || first_in_line || self.context.reached(last_resort) {
            self.stand(nominated.is_some_and(|nominee| nominee.pinned));
        }
    }

    /// Runs one step of the nomination algorithm.
    fn nominate(&mut self, step: impl FnOnce(&mut Nominator, &Field<'_>, &mut Vec<Step>)) {
        let (seats, own) = self.seats();
        let waits = self.context.settings.timing.waits();
        let mut steps = Vec::new();
        step(
            &mut self.campaign.nominator,
            &Field { seats: &seats, own, waits, now: self.context.now },
            &mut steps,
        );
        for step in steps {
            match step {
                Step::Send(to, ballot) => {
                    self.context.send(to, Message::Ballot { after: self.context.won, ballot });
                }
                Step::Tell(event) => self.context.tell(event),
                Step::Decided(id) => self.note_nominee(id, self.context.now + waits.result),
            }
        }
    }

    fn note_nominee(&mut self, id: MemberId, until: Instant) {
        if self.campaign.nominee.is_some_and(|(nominee, _)| nominee.pinned || nominee.id == id) {
            return;
        }
        self.campaign.nominee = Some((Heir { id, pinned: false }, until));
        self.context.reached(until);
        if id == self.context.id() {
            self.context.tell(ElectionEvent::Nominated);
        }
    }

    /// Every member's seat in ring order, and the index of this member's.
    fn seats(&self) -> (Vec<Seat>, usize) {
        let own = self.rank();
        let contenders = self.peers.iter().filter(|peer| !peer.central && peer.is_eligible());
        let best_contender = contenders.map(Peer::rank).max().filter(|_| self.is_central());
        let open = |peer: &Peer| {
            peer.is_eligible() && (peer.central || Some(peer.rank()) == best_contender)
        };
        let mut seats: Vec<_> =
            self.peers.iter().map(|peer| Seat { rank: peer.rank(), open: open(peer) }).collect();
        let index = seats.partition_point(|seat| seat.rank.id < own.id);
        seats.insert(index, Seat { rank: own, open: true });
        let ring = &self.context.settings.ring;
        if ring.is_empty() {
            return (seats, index);
        }
        seats.sort_by_cached_key(|seat| ring.iter().position(|&id| id == seat.rank.id));
        let index = seats.iter().take_while(|seat| seat.rank.id != own.id).count();
        (seats, index)
    }
}
