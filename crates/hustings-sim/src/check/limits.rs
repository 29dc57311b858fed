//! The stated limits of the promises. A breach past one is told in the story, but is no bug.

use std::fmt;

use hustings_core::{Force, Request, State, Timing};
use serde::Serialize;

use super::{Judge, Promise};
use crate::script::{Action, Blow, Change};
use crate::world::{Group, Host, Life, World, nanos};

/// The terms that a member skips when it cannot know those of the other.
const LEAP: u64 = 10_000;

/// A stated limit of the promises.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Limit {
    /// The members run the textbook engine, which has no majority rule.
    NoQuorum,
    /// A clock's rate is off by more than `rho`.
    Clock,
    /// The clock of a member that led, stood or was joining has stood still.
    StoodStill,
    /// A member has a twin, and is the only voter, or the members do not all hear each other.
    Twin,
    /// Duties outlive every signal, and no fence agent is set.
    Unfenced,
    /// Most voters' disks were wiped together, or one of a fenced pair's.
    StateLost,
    /// The same, where a stop time or fencing was in use.
    DuesLost,
    /// A disk was wiped while the voters were changing.
    WipedInChange,
    /// The voters were changed to members that had never joined.
    Unformed,
    /// An operator forced the cluster, or vouched for a host that had power or had left its pair.
    Forced,
    /// One of a fenced pair was vouched off after terms had leapt, perhaps unknown to the other.
    Leapt,
}

impl Limit {
    pub(super) fn covers(self, promise: Promise) -> bool {
        match self {
            _ if matches!(promise, Promise::Contract | Promise::R11) => false,
            Self::StoodStill | Self::Twin => {
                matches!(promise, Promise::P1 | Promise::P2 | Promise::R1)
            }
            _ if promise == Promise::OneCoordinator => self == Self::Clock,
            Self::Unfenced | Self::DuesLost => promise == Promise::P1,
            Self::StateLost | Self::Leapt => promise == Promise::P2,
            Self::NoQuorum | Self::Clock | Self::WipedInChange | Self::Unformed | Self::Forced => {
                true
            }
        }
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NoQuorum => "without a quorum",
            Self::Clock => "when a clock's rate is off by more than 11%",
            Self::StoodStill => "when a leader's clock stands still",
            Self::Twin => "of twins that the other members cannot compare",
            Self::Unfenced => "of a job that cannot be killed, without fencing",
            Self::StateLost => "once most disks are wiped",
            Self::DuesLost => "past the lease, once most disks are wiped",
            Self::WipedInChange => "when a disk is wiped while the voters change",
            Self::Unformed => "when all the new voters are blank",
            Self::Forced => "against an operator's word",
            Self::Leapt => "when one of a pair is vouched off after an earlier leap of the terms",
        })
    }
}

impl Judge {
    pub(super) fn pass(&mut self, limit: Limit) {
        if !self.limits.contains(&limit) {
            self.limits.push(limit);
        }
    }
}

impl World {
    /// Notes any limit that `action` is about to pass on host `index`.
    pub fn weigh_limits(&mut self, index: usize, action: &Action) {
        let blank = self.hosts_where(|host| host.disk.content.is_none());
        self.judge.wiped = self.judge.wiped & blank;
        if let Action::Reload(_, Change::Listed(ids)) = action {
            self.judge.unlisted = self.judge.unlisted | !self.named(ids.iter().copied());
        }
        let limit = match action {
            Action::Host(Blow::Wipe, _) => return self.weigh_wipe(index),
            Action::Clock(_, ppm) if ppm.unsigned_abs() > Timing::RHO_PPM => Limit::Clock,
            Action::Host(Blow::Stall, _) if self.relies_on_its_clock(index) => Limit::StoodStill,
            Action::Ask(_, Request::Force(Force::Form | Force::Voters(_))) => Limit::Forced,
            Action::Ask(_, Request::Force(Force::Vouch(id)))
                if self.index(*id).is_some_and(|it| self.may_act_alone(it, index)) =>
            {
                Limit::Forced
            }
            Action::Ask(_, Request::Force(Force::Vouch(_)))
                if self.hosts[index].settings.is_fenced_pair() && self.judge.term.0 >= LEAP =>
            {
                Limit::Leapt
            }
            Action::Reload(_, Change::Voters(_) | Change::Listed(_))
                if !self.judge.wiped.is_empty() =>
            {
                Limit::WipedInChange
            }
            Action::Reload(_, change @ (Change::Voters(_) | Change::Listed(_))) => {
                let mut file = self.hosts[index].settings.clone();
                change.apply(&mut file);
                if file.check().is_err() || !(self.named(file.wanted_voters()) & !blank).is_empty()
                {
                    return;
                }
                Limit::Unformed
            }
            _ => return,
        };
        self.judge.pass(limit);
    }

    /// Whether a host has duties or a ticket, or is asking what it has promised. A voter's grants
    /// only last longer when its clock stands still.
    fn relies_on_its_clock(&self, index: usize) -> bool {
        let host = &self.hosts[index];
        let state = host.node.as_ref().map(|node| node.state(host.clock.read(self.now)));
        host.keeper.term().is_some()
            || host.disk.content.is_none()
            || matches!(state, Some(State::Candidate | State::Leader))
    }

    /// Notes whether twins could go unnoticed: each must be heard, by members that hear each other.
    pub fn weigh_twin(&mut self) {
        let Some(twin) = self.twin else { return };
        let others = self.everyone() & !Group::of(twin.original);
        let connected =
            others.iter().all(|it| self.in_touch(it) & self.everyone() == self.everyone());
        let alone = self.is_majority(Group::of(twin.original));
        if !connected || alone || !self.judge.blank.is_empty() {
            self.judge.pass(Limit::Twin);
        }
    }

    /// Whether `target` has power, or has left the pair that `voucher` takes it to be part of.
    fn may_act_alone(&self, target: usize, voucher: usize) -> bool {
        let (target, file) = (&self.hosts[target], &self.hosts[voucher].settings);
        let stored = target.disk.content.filter(|_| file.is_fenced_pair());
        target.life != Life::Off
            || stored.is_some_and(|it| !file.wanted_voters().eq(it.voters.ids().iter().copied()))
    }

    fn weigh_wipe(&mut self, index: usize) {
        self.judge.wiped = self.judge.wiped | Group::of(index);
        let Host { settings: file, keeper, .. } = &self.hosts[index];
        let differs = |host: &Host| !host.settings.wanted_voters().eq(file.wanted_voters());
        let changing = self.members().iter().any(|host| differs(host) || host.is_changing_voters());
        let voters = self.named(file.wanted_voters());
        let lost = (voters & self.judge.wiped).len() * 2 > voters.len() || file.is_fenced_pair();
        let dues = !keeper.overrun.is_zero()
            || self.judge.grace > nanos(file.timing.lease) / 5
            || file.members.iter().any(|listing| listing.fenced);
        for (limit, passed) in [
            (Limit::WipedInChange, changing),
            (Limit::StateLost, lost),
            (Limit::DuesLost, lost && dues),
        ] {
            if passed {
                self.judge.pass(limit);
            }
        }
    }
}
