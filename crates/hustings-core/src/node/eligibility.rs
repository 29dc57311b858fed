//! Whether this member may lead, and why not.

use core::time::Duration;

use super::{Life, Node, Tenure};
use crate::presence::Peer;
use crate::supplement::DutyState;
use crate::{Cause, DiskState, Health, MemberId, Phase, Presence, Rank, Reason, Role, Term};

/// What the keeper of duties last said of itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Keeper {
    Starting,
    Ready { overrun: Duration },
    Unfit { idle: bool },
}

impl Node {
    pub(super) fn rank(&self) -> Rank {
        let listing = self.context.settings.listing(self.context.id());
        Rank { priority: listing.map_or(0, |own| own.priority), id: self.context.id() }
    }

    pub(super) fn phase(&self) -> Phase {
        if self.voter.quiet_until().is_some() {
            Phase::Quiet
        } else if self.is_blank() {
            Phase::Blank
        } else {
            Phase::Voting
        }
    }

    pub(super) fn is_blank(&self) -> bool {
        self.inquiry.is_some() || self.disk.synced().is_none()
    }

    /// Whether it holds no ticket, and its duties are known to be gone.
    pub(super) fn is_idle(&self) -> bool {
        matches!(self.tenure, Tenure::None) && self.duties() == DutyState::Gone
    }

    /// What it tells the others of its duties (R12).
    pub(super) fn duties(&self) -> DutyState {
        let running = |overdue| DutyState::Running { term: self.last_led, overdue };
        match (self.office().filter(|leader| leader.has_duties()), self.keeper) {
            _ if self.vouched => DutyState::Gone,
            (_, Keeper::Unfit { idle: false }) => running(true),
            (Some(leader), _) => {
                running(self.context.now >= leader.end() + leader.rounds.bid.stop_time)
            }
            (None, Keeper::Starting) => DutyState::Unknown,
            (None, Keeper::Ready { .. } | Keeper::Unfit { idle: true }) => DutyState::Gone,
        }
    }

    /// R12: a member that failed to stop its duties stays to say so, or a successor would presume
    /// them gone. That is of no use before the first leadership, or once another leader acts.
    pub(super) fn must_stay(&self) -> bool {
        self.context.settings.stays_while_stuck
            && self.duties().is_running()
            && self.context.won > Term(0)
            && !self.peers.iter().filter_map(Peer::timely).any(|it| it.settled)
    }

    /// How long past a lease its duties may live, if they start now.
    pub(super) fn stop_time(&self) -> Duration {
        let overrun =
            if let Keeper::Ready { overrun } = self.keeper { overrun } else { Duration::ZERO };
        self.context.settings.timing.late_grace().saturating_add(overrun)
    }

    /// Whether a majority, with this member, hears it and reports something that passes `test`.
    pub(super) fn majority(&self, test: impl Fn(&Presence) -> bool) -> bool {
        let agrees =
            |id: MemberId| id == self.context.id() || self.peers.reachable(id).is_some_and(&test);
        // With a fenced pair's licence, this member's own vote is enough.
        self.pair.licence || self.voters.most(agrees)
    }

    /// What forbids leading, even to a member that leads already.
    pub(super) fn bar(&self) -> Option<(Reason, Cause)> {
        let role = self.context.settings.listing(self.context.id()).map(|own| own.role);
        Some(match (role, self.keeper) {
            (_, Keeper::Unfit { idle: false }) if !self.vouched => {
                (Reason::Stuck, Cause::DutyFailed)
            }
            _ if self.life != Life::Running => (Reason::Stopping, Cause::Shutdown),
            (None, _) => (Reason::Retired, Cause::Retired),
            (Some(Role::Witness), _) => (Reason::Witness, Cause::Retired),
            _ if self.has_twin => (Reason::Twin, Cause::Twin),
            _ if self.paused => (Reason::Paused, Cause::Paused),
            (_, Keeper::Unfit { .. }) => (Reason::Unfit, Cause::DutyFailed),
            _ if self.health == Health::Failing => (Reason::Unhealthy, Cause::Unhealthy),
            _ => return None,
        })
    }

    /// Why this member cannot stand, if it cannot.
    pub(super) fn reason(&self) -> Option<Reason> {
        if let Some((reason, _)) = self.bar() {
            return Some(reason);
        }
        // A write that is merely under way is soon done, and is no reason to pass this member over.
        let disk_fails = self.disk.state() != DiskState::Ok && !self.disk_covers_next_term();
        // A blank voter may stay so for long.
        let can_vote = |it: &Presence| it.phase != Phase::Blank || self.is_forming();
        Some(match self.phase() {
            _ if disk_fails => Reason::Disk,
            Phase::Quiet => Reason::Starting,
            Phase::Blank => Reason::Blank,
            _ if self.keeper == Keeper::Starting || self.health == Health::Pending => {
                Reason::Starting
            }
            _ if !self.majority(can_vote) && !self.leads_solo() => {
                if self.is_slow() {
                    Reason::Slow
                } else {
                    Reason::NoMajority
                }
            }
            _ if self.backoff.holds() => Reason::BackingOff,
            Phase::Voting => return None,
        })
    }

    /// Whether a majority answers it, but only with those that answer too late (R14).
    fn is_slow(&self) -> bool {
        let most = |heard: fn(&Peer) -> Option<&Presence>| {
            self.voters.most(|id| self.peers.get(id).is_none_or(|peer| heard(peer).is_some()))
        };
        most(Peer::answering) && !most(Peer::timely)
    }

    pub(super) fn disk_covers_next_term(&self) -> bool {
        self.disk.covers(&self.context, self.highest.plus(1), self.stop_time())
    }

    fn leads_solo(&self) -> bool {
        self.office().is_some_and(|leader| leader.rounds.solo)
    }
}
