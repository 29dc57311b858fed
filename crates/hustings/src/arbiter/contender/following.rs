//! The member as a follower: whom it follows, whether it could lead, and when it seeks the seat.

use std::time::Duration;

use hustings_core::{Cause, ElectionEvent, Health, HostEvent, Instant, MemberId, Reason, Ticket};

use super::office::Office;
use super::{Contender, Fitness, Life};
use crate::arbiter::desk::{Bid, News, Task};
use crate::arbiter::record::{Card, Holder, Notice};

/// Members that start together wait a lease, but no longer than this, to see who else has.
const SETTLE: Duration = Duration::from_secs(2);

/// Who has the seat, and who is expected to have it next.
pub struct Scene {
    pub holder: Holder,
    /// When the holder last changed.
    pub since: Instant,
    /// The last leader and its heir, until somebody else has the seat.
    pub last: Option<(Ticket, Option<MemberId>)>,
    /// When the arbiter last came within reach.
    reached_at: Instant,
    /// Whether this member's own card has been seen, so that another's in its place is news.
    own_card_seen: bool,
}

impl Scene {
    pub const fn new(now: Instant) -> Self {
        Self {
            holder: Holder::Nobody,
            since: now,
            last: None,
            reached_at: now,
            own_card_seen: false,
        }
    }

    pub const fn notice(&self) -> Option<&Notice> {
        if let Holder::Member(notice) = &self.holder { Some(notice) } else { None }
    }
}

impl Contender {
    pub(super) fn hear(&mut self, news: News) {
        let context = &mut self.context;
        match news {
            News::Working(task) => self.note_working(task),
            News::Failing(task, error) => self.note_failing(task, error),
            News::Seen(holder) => self.see(holder),
            News::Roster(cards) if self.wish.roster.is_some() => {
                self.roster.replace(context, &cards);
                for card in &cards {
                    self.heed(card);
                }
                self.note_working(Task::Roster);
            }
            News::Card(card) if self.roster.fresh => {
                self.roster.insert(context, card, !self.wish.crowded);
                self.heed(&card);
            }
            News::CardGone(id) => self.roster.remove(context, id),
            News::Won(win) => self.take_office(*win),
            News::Renewed(term, sent) => {
                if let Some(office) = self.office.as_mut().filter(|office| office.term() == term) {
                    office.note_renewal(context, sent);
                }
            }
            News::Unseated(term) => {
                if let Some(office) = self.office.as_mut().filter(|office| office.term() == term) {
                    context.tell(HostEvent::Unseated);
                    office.resign(context, Cause::LeaseLost, None);
                }
            }
            News::Redeclared(term, bid, errand) => {
                if let Some(office) = self.office.as_mut().filter(|office| office.term() == term) {
                    self.will = errand;
                    office.note_redeclared(context, bid);
                }
            }
            News::Successor(notice) => {
                self.office.iter_mut().for_each(|office| office.note_leader(context, &notice));
            }
            News::Left if self.life != Life::Stopped => self.life = Life::Leaving(context.now),
            News::Roster(_) | News::Card(_) | News::Left => {}
        }
    }

    fn note_working(&mut self, task: Task) {
        let reached = self.reaches_arbiter();
        if self.faults.remove(&task).is_some() && self.faults.is_empty() {
            self.context.tell(HostEvent::ArbiterReached);
        }
        if !reached {
            self.scene.reached_at = self.context.now;
        }
    }

    fn note_failing(&mut self, task: Task, error: String) {
        if self.faults.values().all(Option::is_none) {
            self.context.tell(HostEvent::ArbiterLost { error: error.clone() });
        }
        self.faults.insert(task, Some(error));
        match task {
            Task::Follow => {
                self.see(Holder::Nobody);
                self.scene.last = None;
            }
            Task::Roster => self.roster.fresh = false,
            Task::Card | Task::Seat => {}
        }
    }

    pub(super) fn reaches_arbiter(&self) -> bool {
        !self.faults.contains_key(&Task::Follow) && !self.faults.contains_key(&Task::Card)
    }

    fn see(&mut self, holder: Holder) {
        let holder = match holder {
            // This member knows best whether it leads, and news of its predecessor is stale.
            Holder::Member(notice) if notice.ticket.boot == self.wish.card.boot => Holder::Nobody,
            Holder::Member(notice)
                if self.office.is_some() && notice.ticket.term < self.context.term =>
            {
                Holder::Nobody
            }
            holder => holder,
        };
        match &holder {
            Holder::Member(notice) => {
                if let Some(office) = &mut self.office {
                    office.note_leader(&mut self.context, notice);
                }
                let ticket = notice.ticket;
                if ticket.term > self.context.term {
                    self.context.term = ticket.term;
                    self.context.tell(ElectionEvent::NewLeader { leader: ticket.id });
                }
                self.wish.latest =
                    self.wish.latest.max((ticket.term, Duration::from_millis(notice.hold_ms)));
                self.wish.crowded = notice.crowded;
                self.scene.last = Some((ticket, notice.heir));
            }
            Holder::Stranger(_) => self.scene.last = None,
            Holder::Nobody => {}
        }
        if self.scene.holder != holder {
            (self.scene.holder, self.scene.since) = (holder, self.context.now);
        }
    }

    /// Acts on what a card asks of everyone, or of the leader.
    fn heed(&mut self, card: &Card) {
        self.memory.orders.floor = self.memory.orders.floor.max(card.floor);
        if let Some(vouch) = card.vouch {
            self.roster.vouch(vouch);
            self.vouched |= vouch == (self.id(), self.wish.card.boot);
        }
        if card.id == self.id() {
            let own = card.boot == self.wish.card.boot;
            if std::mem::replace(&mut self.scene.own_card_seen, own) && !own {
                self.context.tell(HostEvent::IdClash { member: card.id });
            }
        } else if let Some((term, to)) = card.handover
            && self.office.as_ref().is_some_and(|office| office.term() == term)
        {
            // The member that was asked has checked what it could, and watches for the outcome.
            let _ = self.hand_over(Some(to));
        }
    }

    /// What forbids leading, even to a member that leads already.
    pub(super) fn bar(&self) -> Option<(Reason, Cause)> {
        Some(match self.fitness {
            _ if self.life != Life::Running => (Reason::Stopping, Cause::Shutdown),
            Fitness::Unfit { idle: false } => (Reason::Stuck, Cause::DutyFailed),
            _ if self.memory.orders.paused => (Reason::Paused, Cause::Paused),
            Fitness::Unfit { idle: true } => (Reason::Unfit, Cause::DutyFailed),
            _ if self.health == Health::Failing => (Reason::Unhealthy, Cause::Unhealthy),
            _ => return None,
        })
    }

    /// Why this member cannot seek the seat, if it cannot.
    pub(super) fn reason(&self) -> Option<Reason> {
        let fails = |task| self.faults.get(&task).is_some_and(Option::is_some);
        // A7: its successor's wait may be nearly over, and rests on these duties being gone.
        if self.office.as_ref().is_some_and(|office| office.is_overdue(self.context.now))
            || self.fitness == (Fitness::Unfit { idle: false })
        {
            return Some(Reason::Stuck);
        }
        // No other reason may hide that the duties of an earlier boot are not known to be gone.
        if self.fitness == Fitness::Starting && self.life == Life::Running {
            return Some(Reason::Starting);
        }
        self.bar().map(|(reason, _)| reason).or_else(|| {
            Some(if fails(Task::Follow) || fails(Task::Card) {
                Reason::NoArbiter
            } else if !self.reaches_arbiter() || self.health == Health::Pending {
                Reason::Starting
            } else {
                self.backoff.holds().then_some(Reason::BackingOff)?
            })
        })
    }

    /// How long past a lease its duties may live, if they start now.
    pub(super) fn stop_time(&self) -> Duration {
        let overrun =
            if let Fitness::Ready { overrun } = self.fitness { overrun } else { Duration::ZERO };
        self.context.settings.timing.late_grace().saturating_add(overrun)
    }

    /// The member that failed last gets the first chance, so that the lead does not wander among
    /// members that all fail.
    pub(super) fn advance_backoff(&mut self) {
        if !self.backoff.holds() {
            return;
        }
        let alone = self.roster.fresh && self.roster.eligible().next().is_none();
        let led_last = self.scene.last.is_some_and(|(ticket, _)| ticket.id == self.id());
        let wait = self.context.lease() * if led_last { 0 } else { 3 };
        let needed_from =
            (alone && self.scene.holder == Holder::Nobody).then(|| self.scene.since + wait);
        self.backoff.advance(self.context.lease(), needed_from, |end| self.context.reached(end));
    }

    fn is_heir(&self) -> bool {
        self.scene.last.is_some_and(|(_, heir)| heir == Some(self.id()))
    }

    pub(super) fn advance_card(&mut self) {
        let (old, reason) = (self.wish.card, self.reason());
        if reason != old.reason {
            self.context.tell(ElectionEvent::Eligibility { reason });
        }
        self.vouched &= reason == Some(Reason::Stuck);
        self.wish.lease = self.context.lease();
        let floor = self.memory.orders.floor.max(self.wish.latest.0);
        let current = self.office.as_ref().map(Office::term);
        let current = current.or(self.scene.last.map(|(ticket, _)| ticket.term));
        self.wish.card = Card {
            priority: self.rank().priority,
            reason,
            heir_to: self
                .scene
                .last
                .filter(|_| self.is_heir())
                .map(|(ticket, _)| ticket.term)
                .or(old.heir_to),
            vouch: old.vouch.filter(|&vouch| {
                if vouch.0 == self.id() {
                    reason == Some(Reason::Stuck)
                } else {
                    self.roster.vouch(vouch)
                }
            }),
            handover: old.handover.filter(|_| !self.context.reached(self.asking_until)),
            // A floor that the leader meets is no news, so a failover rewrites no card for it.
            floor: if current >= Some(floor) { old.floor } else { floor },
            ..old
        };
    }

    pub(super) fn advance_bid(&mut self) {
        // In a crowd the others look at the cards only when the heir has not come forward, and
        // not all at once.
        let scatter = self.context.lease()
            * (512 + u32::from(self.wish.card.boot.0.to_le_bytes()[0]) * 2)
            / 1024;
        let watches = (self.reaches_arbiter() && !self.wish.crowded)
            || self.office.is_some()
            || self.wish.card.reason == Some(Reason::Stuck)
            || self.is_heir()
            || (self.wish.crowded
                && self.scene.notice().is_none()
                && self.context.reached(self.scene.since + scatter));
        self.wish.roster = watches.then(|| self.wish.roster.unwrap_or(self.context.now));
        if !watches {
            self.roster = super::Roster::default();
        }
        self.wish.blocked = !self.roster.blockers().is_empty();
        let stands = self.office.is_none() && self.reason().is_none() && self.is_next();
        self.wish.bid = stands
            .then(|| Bid { timing: self.context.settings.timing, stop_time: self.stop_time() });
    }

    /// A5: the heir seeks the seat at all times. With no leader the others do too, by rank, each
    /// half a lease after the one before.
    fn is_next(&mut self) -> bool {
        if self.is_heir() || self.scene.notice().is_some() {
            return self.is_heir();
        }
        let (own, lease) = (self.rank(), self.context.lease());
        let (leader, heir) =
            self.scene.last.map_or((None, None), |(ticket, heir)| (Some(ticket.boot), heir));
        let ahead =
            |card: &Card| Some(card.id) == heir || (card.rank() > own && Some(card.boot) != leader);
        let place = self.roster.eligible().filter(|peer| ahead(&peer.card)).count();
        let wait = lease / 2 * u32::try_from(place).unwrap_or(u32::MAX);
        let settled = self.scene.reached_at + lease.min(SETTLE);
        self.roster.fresh
            && (place == 0 || self.scene.holder == Holder::Nobody)
            && self.context.reached(settled.max(self.scene.since) + wait)
    }
}
