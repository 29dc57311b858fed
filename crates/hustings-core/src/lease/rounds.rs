//! Rounds of asking, and the lease that a majority's answers to one of them give (R2).

use alloc::vec::Vec;
use core::time::Duration;

use crate::context::Context;
use crate::voters::Tally;
use crate::{Ask, Bug, Deadline, Grant, Instant, MemberId, Stamp, Ticket, Timing, Voters};

/// Answers to rounds older than this many are not counted.
const MAX_OPEN: usize = 16;

/// What a member stands on. Voters record the stop time, so it may grow and never shrinks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Bid {
    pub ticket: Ticket,
    /// How long past the lease the duties may live.
    pub stop_time: Duration,
    /// The job's part of that.
    pub late_grace: Duration,
    /// Whether an operator chose this member.
    pub pinned: bool,
}

/// The right to act that one round gave.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Lease {
    pub start: Instant,
    pub length: Duration,
    pub end: Instant,
    /// The stamp of the voters that gave it; none if a pair's licence did.
    pub stamp: Option<Stamp>,
    pub deadline: Deadline,
    /// How long past `kill_at` the voters that gave it will wait for the duties.
    pub overrun: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Round {
    number: u64,
    start: Instant,
    voters: Voters,
    /// Whether this member's own vote is enough.
    alone: bool,
    /// The shortest lease granted.
    length: Duration,
    stop_time: Duration,
    granted: Tally,
    /// Those that granted with this round's stamp on their disk.
    stamped: Tally,
    won: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Rounds {
    pub bid: Bid,
    /// In a fenced pair, the other member is off. That holds until it answers again.
    pub solo: bool,
    /// While `solo`, the first round begun so. Such rounds close before a slow answer can come.
    solo_since: Option<u64>,
    /// The newest stamp that has committed under this ticket (M4).
    pub committed: Option<Stamp>,
    /// When the next round is due.
    pub due: Instant,
    begun: u64,
    open: Vec<Round>,
}

impl Rounds {
    pub const fn new(bid: Bid, now: Instant) -> Self {
        Self {
            bid,
            solo: false,
            solo_since: None,
            committed: None,
            due: now,
            begun: 0,
            open: Vec::new(),
        }
    }

    /// Begins a round, and sets the next for `pace` from now.
    pub fn begin(&mut self, context: &mut Context, voters: Voters, pace: Duration) -> Ask {
        self.begun += 1;
        self.solo_since = self.solo.then(|| self.solo_since.unwrap_or(self.begun));
        self.due = context.after(pace);
        if self.open.len() == MAX_OPEN {
            self.open.remove(0);
        }
        let earlier = self.open.last().filter(|round| context.bug(Bug::MixedRounds) && !round.won);
        self.open.push(Round {
            number: self.begun,
            // R2: read before sending, so every voter's grant begins later.
            start: context.now,
            voters,
            alone: self.solo,
            length: context.lease(),
            stop_time: self.bid.stop_time,
            granted: earlier.map_or_else(Tally::default, |round| round.granted),
            stamped: Tally::default(),
            won: false,
        });
        let Bid { ticket, stop_time, .. } = self.bid;
        Ask { ticket, round: self.begun, lease: context.lease(), stop_time, voters }
    }

    /// Whether `voter` has granted the latest round.
    pub fn has_granted(&self, voter: MemberId) -> bool {
        self.open.last().is_some_and(|round| round.granted.has(&round.voters, voter))
    }

    /// Counts a grant of this ticket. Gives a lease if it completes a majority in good time.
    pub fn count(&mut self, context: &Context, from: MemberId, grant: &Grant) -> Option<Lease> {
        let own = from == context.id();
        if self.solo_since.take_if(|&mut since| !own && grant.round >= since).is_some() {
            self.solo = false;
        }
        let index = if context.bug(Bug::MixedRounds) {
            self.open.len().checked_sub(1)?
        } else {
            self.open.iter().position(|round| round.number == grant.round)?
        };
        let round = &mut self.open[index];
        round.length = round.length.min(grant.lease);
        round.granted.add(&round.voters, from);
        if grant.stamp == round.voters.stamp() {
            round.stamped.add(&round.voters, from);
        }
        if round.stamped.is_majority(&round.voters) {
            self.committed = self.committed.max(Some(round.voters.stamp()));
        }
        if round.won || !(round.granted.is_majority(&round.voters) || (round.alone && own)) {
            return None;
        }
        round.won = true;
        let Round { start, length, stop_time, alone, voters, .. } = *round;
        let stamp = (!alone).then_some(voters.stamp());
        // A won round stays open, for the stamps of slower voters.
        self.open.drain(..index);

        let start = if context.bug(Bug::LateStart) { context.now } else { start };
        let end =
            start + if context.bug(Bug::NoDriftMargin) { length } else { Timing::within(length) };
        let deadline = context.settings.timing.deadline(end, length, self.bid.late_grace);
        let overrun = stop_time.saturating_sub(self.bid.late_grace);
        let lease = Lease { start, length, end, stamp, deadline, overrun };
        (context.now < deadline.stop_at).then_some(lease)
    }
}
