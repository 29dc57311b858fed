//! P3: if an eligible member reaches a majority of the voters, there is a leader within four
//! leases; a leader that still reaches a majority is not unseated; and the lead comes to rest.
//! A link that is delayed or narrow counts as no link.

use std::time::Duration;

use hustings_core::{Health, Listed, Request, Timing};

use super::{Judge, Promise};
use crate::script::{Action, Agent, DiskMode, Weather};
use crate::world::{Group, Host, World, nanos};

/// The longest latency at which a link is sure to count as timely (R14), whatever the clocks' rates.
pub(crate) fn timely_latency(timing: &Timing) -> Duration {
    // An answer may wait for a heartbeat and a quarter, which the slowest clock undercounts.
    let unseen = timing.heartbeat / 3;
    (timing.longest_round_trip().saturating_sub(unseen) * 4 / 9).min(timing.lease / 6)
}

impl Judge {
    #[inline]
    pub fn note_serving(&mut self, now: u64, index: usize, serving: bool) {
        if self.serving.has(index) != serving {
            let others = self.serving & !Group::of(index);
            self.serving = if serving { others | Group::of(index) } else { others };
            self.served_until = now;
            self.backing[index] = (now, Group::NONE);
        }
    }
}

impl Host {
    /// Whether nothing of its own keeps it from voting.
    pub(super) fn is_sound(&self) -> bool {
        self.is_running() && !self.leaving && self.disk.mode == DiskMode::Ok
    }

    /// Whether nothing of its own keeps it from leading.
    pub(super) fn is_fit(&self) -> bool {
        self.is_sound()
            && self.health == Health::Passing
            && !self.keeper.is_stuck()
            && self.disk.content.is_none_or(|stored| !stored.paused)
            && self.settings.listing(self.id).is_some_and(|listing| listing.role.leads())
    }
}

impl World {
    /// Runs a fault, after which every promise of progress has its time afresh.
    pub fn disturb(&mut self, fault: impl FnOnce(&mut Self)) {
        self.check_progress();
        for index in self.judge.serving.iter() {
            self.judge.backing[index].1 = self.backers(index);
        }
        // The fault may set off another, such as a shutdown that ends.
        self.judge.calm_since = self.judge.calm_since.max(self.now);
        fault(self);
        for index in self.judge.serving.iter() {
            self.judge.backing[index].1 = self.judge.backing[index].1 & self.in_touch(index);
        }
        self.judge.calm_since = self.now.max(self.net.last_arrival);
        self.judge.blank = self.hosts_where(|host| host.disk.content.is_none());
        self.judge.moves = 0;
        self.weigh_twin();
    }

    /// Forgets who backs the leader, after a fault that may fairly cost it their votes.
    pub fn weigh_disturbance(&mut self, fault: &Action) {
        if matches!(
            fault,
            Action::Ask(_, Request::Stand | Request::Force(_))
                | Action::Reload(..)
                | Action::Twin(..)
                | Action::EndTwin
                | Action::Net(Weather::Deliver(_))
        ) {
            self.judge.backing.iter_mut().for_each(|(_, backers)| *backers = Group::NONE);
        }
    }

    /// Whether messages are quick and sure, and all files agree on the members and the lease.
    pub(super) fn is_fair(&self) -> bool {
        let file = &self.hosts[0].settings;
        let same = |host: &Host| {
            host.settings.members == file.members && host.settings.timing == file.timing
        };
        self.net.is_timely(nanos(timely_latency(&file.timing))) && self.members().iter().all(same)
    }

    /// The running members that exchange messages with `index`, itself included.
    pub(super) fn in_touch(&self, index: usize) -> Group {
        let heeds = |one: usize, other: usize| {
            let (host, id) = (&self.hosts[one], self.hosts[other].id);
            host.settings.listing(id).is_some()
                || host.disk.content.is_some_and(|stored| stored.voters.contains(id))
        };
        let hears = |one, other| {
            self.net.reaches(other, one) && !self.net.is_slowed(other, one) && heeds(one, other)
        };
        let linked = |&other: &usize| {
            other == index
                || (self.net.are_acquainted(index, other)
                    && hears(index, other)
                    && hears(other, index))
        };
        let linked: Group = self.everyone().iter().filter(linked).collect();
        if self.is_fair() { linked & self.hosts_where(Host::is_running) } else { Group::NONE }
    }

    /// Whether `group` holds a majority of each set of voters that a running member may go by.
    pub(super) fn is_majority(&self, group: Group) -> bool {
        self.hosts.iter().filter(|host| host.node.is_some()).all(|host| {
            let voters = match host.disk.content {
                Some(stored) => self.named(stored.voters.ids().iter().copied()),
                None => self.named(host.settings.wanted_voters()),
            };
            (voters & group).len() * 2 > voters.len()
        })
    }

    /// Whether every member runs soundly and reaches every other.
    pub(super) fn is_whole(&self) -> bool {
        let all = self.everyone();
        self.twin.is_none()
            && self.members().iter().all(Host::is_sound)
            && all.iter().all(|it| self.in_touch(it) == all)
    }

    /// The members that are eligible and reach a majority that can vote.
    pub(super) fn contenders(&self) -> Group {
        // A blank member is sure to be able to join only when all the voters answer (R9).
        let blank = self.judge.blank;
        let joined = if self.is_whole() { self.everyone() } else { self.everyone() & !blank };
        let joined = joined & !self.twins();
        let voting = self.hosts_where(Host::is_sound) & joined;
        let fit = self.hosts_where(Host::is_fit) & joined;
        fit.iter().filter(|&index| self.is_majority(self.in_touch(index) & voting)).collect()
    }

    /// Four leases, and what a winner must wait out or shoot first. None if shots would fail, or if
    /// a member that cannot be shot says that its duties still run (R12).
    pub(super) fn patience(&self) -> Option<u64> {
        let host = &self.hosts[0];
        let overrun = self.hosts.iter().map(|host| host.keeper.overrun).max().unwrap_or_default();
        let stop_time = self.judge.grace + nanos(overrun);
        let mut fencing = Duration::ZERO;
        if host.settings.members.iter().any(|listing| listing.fenced) {
            for host in self.members() {
                let Agent::Works(time) = host.gun.agent else { return None };
                fencing = fencing.max(time + host.settings.timing.fence_delay);
            }
        } else if self.hosts.iter().any(|host| host.is_running() && host.keeper.is_stuck()) {
            return None;
        }
        let late = stop_time.saturating_sub(self.judge.lease / 5) + nanos(fencing);
        Some(4 * self.judge.lease + late + late / 2)
    }

    fn leaderless_for(&self) -> Option<u64> {
        let since = self.judge.calm_since.max(self.judge.served_until);
        self.judge.serving.is_empty().then(|| self.now.saturating_sub(since))
    }

    pub(super) fn awaits_leader(&mut self) -> bool {
        self.check_progress();
        let patience = self.patience().unwrap_or(4 * self.judge.lease);
        self.leaderless_for().is_some_and(|time| time <= patience)
            && !self.judge.has_broken(Promise::P3)
    }

    pub fn check_progress(&mut self) {
        if self.engine == crate::Engine::Textbook {
            return;
        }
        let Some(time) = self.leaderless_for().filter(|&it| it > 4 * self.judge.lease) else {
            return;
        };
        if self.patience().is_some_and(|patience| time > patience) {
            let able = self.ids(self.contenders());
            if !able.is_empty() {
                let (ms, able) = (time / 1_000_000, Listed(&able));
                self.breach(
                    Promise::P3,
                    format!("no leader for {ms} ms, though {able} could lead"),
                );
            }
        }
    }

    /// To be called when a leadership begins. With no fault, only take-backs go on moving the lead.
    pub fn check_at_rest(&mut self, index: usize) {
        // A take-back moves the lead, and again if that member cannot keep it. Damping slows that.
        if self.judge.gave_way.take().is_some_and(|earlier| earlier != index) {
            self.judge.moves = self.judge.moves.saturating_sub(1);
            return;
        }
        let calm = self.patience().is_some_and(|it| self.now > self.judge.calm_since + it);
        self.judge.moves += usize::from(calm);
        if self.judge.moves > 3 && !self.contenders().is_empty() {
            let moves = self.judge.moves;
            self.breach(
                Promise::P3,
                format!("the lead has moved {moves} times since the last fault"),
            );
        }
    }

    /// The voters that have been in touch with a leader for so long that they must be granting.
    fn backers(&self, index: usize) -> Group {
        let (since, backers) = self.judge.backing[index];
        if self.now < self.judge.calm_since.max(since) + 3 * self.judge.lease {
            return backers;
        }
        self.in_touch(index) & self.hosts_where(Host::is_sound) & !self.judge.blank & !self.twins()
    }

    /// To be called when a leader's lease runs out.
    pub fn check_unseated(&mut self, index: usize) {
        if self.judge.serving.has(index) && self.is_majority(self.backers(index)) {
            let id = self.hosts[index].id;
            self.breach(Promise::P3, format!("{id} lost its lease, though it reaches a majority"));
        }
    }
}
