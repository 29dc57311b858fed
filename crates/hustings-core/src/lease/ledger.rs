//! A voter's record of the tickets whose duties may still run.
//!
//! A winner's majority shares a voter with every earlier leader's last majority, so between them
//! the winner's voters name every earlier leader that is not accounted for.

use alloc::vec::Vec;
use core::time::Duration;

use crate::presence::{Peer, Peers};
use crate::{Dues, Forgotten, Instant, MemberId, Roster, Term, Ticket, Timing};

/// More debts than this would not fit a packet; the oldest is then put down to anyone.
const MAX_DEBTS: usize = 16;

/// How long some duties may run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Debt {
    until: Instant,
    stop_time: Duration,
}

impl Debt {
    fn new(expiry: Instant, stop_time: Duration) -> Self {
        Self { until: expiry + Timing::beyond(stop_time), stop_time }
    }

    fn merge(self, other: Self) -> Self {
        Self { until: self.until.max(other.until), stop_time: self.stop_time.max(other.stop_time) }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Ledger {
    debts: Vec<(Ticket, Debt)>,
    /// What is owed under tickets that this voter has forgotten.
    anyone: Option<Debt>,
    /// The roster that holds whoever owes that, if one is known to.
    among: Option<Roster>,
    /// The highest term forgotten for lack of room.
    crowded_out: Term,
}

impl Ledger {
    /// Notes that forgotten grants, to members of `among` if it is known, may last until `expiry`.
    pub fn forget(&mut self, expiry: Instant, stop_time: Duration, among: Option<Roster>) {
        self.charge_anyone(Debt::new(expiry, stop_time));
        self.among = among;
    }

    pub fn record(&mut self, ticket: Ticket, expiry: Instant, stop_time: Duration) {
        self.charge(ticket, Debt::new(expiry, stop_time));
    }

    pub fn holds(&self, ticket: Ticket) -> bool {
        self.debts.iter().any(|&(debtor, _)| debtor == ticket)
    }

    /// The longest stop time that `ticket` has been granted.
    pub fn stop_time(&self, ticket: Ticket) -> Duration {
        let found = self.debts.iter().find(|&&(debtor, _)| debtor == ticket);
        found.map_or_default(|(_, debt)| debt.stop_time)
    }

    pub fn release(&mut self, ticket: Ticket) {
        self.debts.retain(|&(debtor, _)| debtor != ticket);
    }

    /// `member` has no duties of any term under `term`, and never will.
    pub fn clear_member(&mut self, member: MemberId, term: Term) {
        self.debts.retain(|(debtor, _)| debtor.id != member || debtor.term >= term);
    }

    /// `leader` has accounted for all before it, and was acting after every grant that this voter
    /// forgot by restarting had ended. So what was forgotten can be owed by that leader alone.
    pub fn settle(&mut self, leader: Ticket, released: bool) {
        let later = self.crowded_out > leader.term;
        self.debts.retain(|(debtor, _)| debtor.term >= leader.term);
        // A later ticket may have been forgotten for lack of room.
        if let Some(debt) = self.anyone.take_if(|_| !later).filter(|_| !released) {
            self.charge(leader, debt);
        }
    }

    /// What a candidate with `ticket` must wait for.
    pub fn dues(&self, now: Instant, ticket: Ticket, peers: &Peers) -> Dues {
        let others = || self.debts.iter().filter(|&&(debtor, _)| debtor != ticket);
        let until = others().map(|(_, debt)| debt).chain(&self.anyone).map(|debt| debt.until).max();
        let forgotten = match (self.anyone, self.among) {
            (None, _) => Forgotten::Nobody,
            (Some(_), None) => Forgotten::Anyone,
            // What was granted before this start went to the boots that have ended, or to earlier ones.
            (Some(_), Some(roster)) => Forgotten::Among {
                roster,
                stopped: peers.iter().filter(|peer| peer.has_stopped()).map(Peer::id).collect(),
            },
        };
        Dues {
            tickets: others().map(|&(debtor, _)| debtor).collect(),
            forgotten,
            wait: until.map_or(Duration::ZERO, |until| until.since(now)),
        }
    }

    /// The longest stop time that has not run out, which a restart must therefore remember.
    pub fn longest_stop_time(&self, now: Instant) -> Duration {
        let debts = self.debts.iter().map(|(_, debt)| debt).chain(&self.anyone);
        debts.filter(|debt| now < debt.until).map(|debt| debt.stop_time).max().unwrap_or_default()
    }

    /// Whether every debt that has not run out is that of a member of `roster`, whose ids are `known`.
    pub fn is_within(
        &self,
        now: Instant,
        roster: Roster,
        known: impl Fn(MemberId) -> bool,
    ) -> bool {
        self.debts.iter().all(|(debtor, debt)| now >= debt.until || known(debtor.id))
            && self.anyone.is_none_or(|debt| now >= debt.until || self.among == Some(roster))
    }

    fn charge(&mut self, ticket: Ticket, debt: Debt) {
        if let Some((_, known)) = self.debts.iter_mut().find(|(debtor, _)| *debtor == ticket) {
            *known = known.merge(debt);
            return;
        }
        if self.debts.len() == MAX_DEBTS {
            let (debtor, oldest) = self.debts.remove(0);
            self.crowded_out = self.crowded_out.max(debtor.term);
            self.charge_anyone(oldest);
            self.among = None;
        }
        self.debts.push((ticket, debt));
    }

    fn charge_anyone(&mut self, debt: Debt) {
        self.anyone = Some(self.anyone.map_or(debt, |known| known.merge(debt)));
    }
}
