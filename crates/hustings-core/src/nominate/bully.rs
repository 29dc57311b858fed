//! Bully (Garcia-Molina, 1982): ask every higher member, and win if none answers.

use alloc::vec::Vec;

use super::{Ballot, Field, Step};
use crate::{ElectionEvent, Instant, MemberId};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) enum Bully {
    #[default]
    Idle,
    AwaitingOk(Instant),
    AwaitingCoordinator(Instant),
    /// The result is known. Until this instant an ELECTION is a straggler of the same election,
    /// and starts no new one.
    Decided(Instant),
}

fn higher(field: &Field<'_>) -> impl Iterator<Item = MemberId> {
    let own = field.rank();
    field.open().filter(move |&rank| rank > own).map(|rank| rank.id)
}

impl Bully {
    pub fn start(&mut self, field: &Field<'_>, steps: &mut Vec<Step>) {
        // Without this, every ELECTION would start another, and traffic would be exponential.
        if self.poll_timeout().is_some() {
            return;
        }
        steps.push(Step::Tell(ElectionEvent::ElectionStarted));
        let to: Vec<_> = higher(field).collect();
        if to.is_empty() {
            return self.win(field, steps);
        }
        steps.extend(to.iter().map(|&id| Step::Send(id, Ballot::Election)));
        steps.push(Step::Tell(ElectionEvent::SentElection { to }));
        *self = Self::AwaitingOk(field.now + field.waits.answer);
    }

    pub fn handle_ballot(
        &mut self,
        from: MemberId,
        ballot: Ballot,
        field: &Field<'_>,
        steps: &mut Vec<Step>,
    ) {
        match (ballot, *self) {
            (Ballot::Election, state) => {
                steps.push(Step::Send(from, Ballot::Ok));
                if !matches!(state, Self::Decided(until) if field.now < until) {
                    self.start(field, steps);
                }
            }
            (Ballot::Ok, Self::AwaitingOk(_)) => {
                steps.push(Step::Tell(ElectionEvent::GotOk { from }));
                *self = Self::AwaitingCoordinator(field.now + field.waits.result);
            }
            (Ballot::Coordinator, _) => self.decide(from, field, steps),
            _ => {}
        }
    }

    pub const fn leave(&mut self) {
        *self = Self::Idle;
    }

    pub fn handle_timeout(&mut self, field: &Field<'_>, steps: &mut Vec<Step>) {
        let Some(due) = self.poll_timeout() else { return };
        if higher(field).next().is_none() {
            self.win(field, steps);
        } else if field.now >= due && matches!(self, Self::AwaitingOk(_)) {
            steps.push(Step::Tell(ElectionEvent::NoAnswer { from: higher(field).collect() }));
            self.win(field, steps);
        } else if field.now >= due {
            steps.push(Step::Tell(ElectionEvent::NoResult));
            *self = Self::Idle;
            self.start(field, steps);
        }
    }

    pub const fn poll_timeout(&self) -> Option<Instant> {
        match *self {
            Self::AwaitingOk(due) | Self::AwaitingCoordinator(due) => Some(due),
            Self::Idle | Self::Decided(_) => None,
        }
    }

    fn win(&mut self, field: &Field<'_>, steps: &mut Vec<Step>) {
        let own = field.rank();
        let lower = field.open().filter(|&rank| rank < own);
        steps.extend(lower.map(|rank| Step::Send(rank.id, Ballot::Coordinator)));
        self.decide(own.id, field, steps);
    }

    fn decide(&mut self, winner: MemberId, field: &Field<'_>, steps: &mut Vec<Step>) {
        steps.push(Step::Decided(winner));
        *self = Self::Decided(field.now + field.waits.answer);
    }
}
