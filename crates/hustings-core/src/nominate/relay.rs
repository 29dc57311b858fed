//! What both rings share: passing a lap to the next member that answers, and announcing the result.

use alloc::vec::Vec;

use super::{Ballot, Field, Lap, Step};
use crate::{ElectionEvent, Instant, MemberId};

/// What one ring algorithm does with the lap of an election.
pub(super) trait Rule: Default {
    /// The lap that a member starts.
    fn open(field: &Field<'_>) -> Lap;

    /// Judges a lap that has arrived. `taking_part` is whether this member has passed one on.
    fn judge(lap: Lap, taking_part: bool, field: &Field<'_>) -> Verdict;

    /// Takes `absent` out of the running.
    fn strike(lap: &mut Lap, absent: MemberId, field: &Field<'_>);
}

pub(super) enum Verdict {
    Pass(Lap),
    Announce(MemberId),
    Drop(MemberId),
    Ignore,
}

/// A hop that is not yet acknowledged.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Pending {
    hop: u32,
    to: MemberId,
    lap: Lap,
    due: Instant,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Relay<R> {
    rule: core::marker::PhantomData<R>,
    hops: u32,
    pending: Vec<Pending>,
    /// Successors that failed to answer in this election, so that later laps skip them at once.
    silent: Vec<MemberId>,
    /// While this member takes part: when it gives up waiting for the result.
    result_due: Option<Instant>,
}

impl<R: Rule> Relay<R> {
    pub fn start(&mut self, field: &Field<'_>, steps: &mut Vec<Step>) {
        if self.result_due.is_none() {
            steps.push(Step::Tell(ElectionEvent::ElectionStarted));
            self.take_part(R::open(field), field, steps);
        }
    }

    pub fn handle_ballot(
        &mut self,
        from: MemberId,
        ballot: Ballot,
        field: &Field<'_>,
        steps: &mut Vec<Step>,
    ) {
        match ballot {
            Ballot::Hop { hop, lap } => {
                self.arrive(lap, field, steps);
                steps.push(Step::Send(from, Ballot::Ack(hop)));
            }
            Ballot::Ack(hop) => {
                self.pending.retain(|pending| (pending.hop, pending.to) != (hop, from));
            }
            Ballot::Election | Ballot::Ok | Ballot::Coordinator => {}
        }
    }

    /// Hops under way are still seen through, since other members wait for them.
    pub const fn leave(&mut self) {
        self.result_due = None;
    }

    pub fn handle_timeout(&mut self, field: &Field<'_>, steps: &mut Vec<Step>) {
        // Every hop to a silent successor goes on at once, so that no later lap overtakes it. One
        // that arrived after the result would start a second election.
        let failed = |pending: &Pending, silent: &[MemberId]| {
            field.now >= pending.due
                || silent.contains(&pending.to)
                || !field.seat(pending.to).is_some_and(|seat| seat.open)
        };
        while let Some(index) = self.pending.iter().position(|it| failed(it, &self.silent)) {
            let Pending { to, lap, .. } = self.pending.remove(index);
            if !self.silent.contains(&to) {
                steps.push(Step::Tell(ElectionEvent::NoAnswer { from: alloc::vec![to] }));
                self.silent.push(to);
            }
            self.pass(lap, field, steps);
        }
        if self.result_due.take_if(|due| field.now >= *due).is_some() {
            steps.push(Step::Tell(ElectionEvent::NoResult));
            self.start(field, steps);
        }
    }

    pub fn poll_timeout(&self) -> Option<Instant> {
        self.pending.iter().map(|pending| pending.due).chain(self.result_due).min()
    }

    fn arrive(&mut self, lap: Lap, field: &Field<'_>, steps: &mut Vec<Step>) {
        if let Lap::Coordinator { winner, origin } = lap {
            // A lap whose origin has no seat here would never end.
            if origin != field.rank().id && field.seat(origin).is_some() {
                self.announce(winner, origin, field, steps);
            }
            return;
        }
        // A member in the running may be back. To strike it unasked could keep every lap from ending.
        self.silent.retain(|id| !lap.carried().contains(id));
        match R::judge(lap, self.result_due.is_some(), field) {
            Verdict::Pass(lap) => self.take_part(lap, field, steps),
            Verdict::Announce(winner) => self.announce(winner, field.rank().id, field, steps),
            Verdict::Drop(member) => {
                steps.push(Step::Tell(ElectionEvent::DroppedBallot { member }));
            }
            Verdict::Ignore => {}
        }
    }

    fn take_part(&mut self, lap: Lap, field: &Field<'_>, steps: &mut Vec<Step>) {
        if self.result_due.replace(field.now + field.waits.result).is_none()
            && self.pending.is_empty()
        {
            self.silent.clear();
        }
        self.pass(lap, field, steps);
    }

    fn announce(
        &mut self,
        winner: MemberId,
        origin: MemberId,
        field: &Field<'_>,
        steps: &mut Vec<Step>,
    ) {
        self.result_due = None;
        steps.push(Step::Decided(winner));
        self.pass(Lap::Coordinator { winner, origin }, field, steps);
    }

    /// Sends `lap` to the first successor that may be there, or brings it home if there is none.
    fn pass(&mut self, mut lap: Lap, field: &Field<'_>, steps: &mut Vec<Step>) {
        let (before, after) = field.seats.split_at(field.own);
        for seat in after[1..].iter().chain(before) {
            let to = seat.rank.id;
            if seat.open && !self.silent.contains(&to) {
                return self.send(to, lap, field, steps);
            }
            match lap {
                Lap::Coordinator { origin, .. } if origin == to => return,
                Lap::Coordinator { .. } => {}
                Lap::Roll(_) | Lap::Highest(_) => R::strike(&mut lap, to, field),
            }
        }
        if !matches!(lap, Lap::Coordinator { .. }) {
            self.result_due = None;
            steps.push(Step::Decided(field.rank().id));
        }
    }

    fn send(&mut self, to: MemberId, lap: Lap, field: &Field<'_>, steps: &mut Vec<Step>) {
        self.hops = self.hops.wrapping_add(1);
        let hop = self.hops;
        steps.push(Step::Send(to, Ballot::Hop { hop, lap: lap.clone() }));
        match &lap {
            Lap::Roll(ids) => {
                steps.push(Step::Tell(ElectionEvent::PassedOn { to, ids: ids.clone() }));
            }
            Lap::Highest(rank) => {
                steps.push(Step::Tell(ElectionEvent::PassedOn { to, ids: alloc::vec![rank.id] }));
            }
            Lap::Coordinator { .. } => {}
        }
        // An election has at most two laps for each starter. More than that are repeats, and are
        // sent without being watched.
        if self.pending.len() < 2 * field.seats.len() {
            self.pending.push(Pending { hop, to, lap, due: field.now + field.waits.answer });
        }
    }
}
