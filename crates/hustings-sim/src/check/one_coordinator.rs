//! All that the textbook engine promises: once the network is quiet, each connected side has one
//! coordinator, its highest live member, and all on that side follow it.

use hustings_core::{Listed, MemberId};

use super::Promise;
use crate::world::{Group, Host, World, nanos};

impl World {
    /// For each host, the running members that it exchanges messages with, itself included.
    fn sides(&self) -> Vec<Group> {
        let running = self.hosts_where(Host::is_running);
        let linked = |one, other| {
            one == other || (self.net.reaches(one, other) && self.net.reaches(other, one))
        };
        let side = |one| running.iter().filter(|&other| linked(one, other)).collect();
        (0..self.hosts.len()).map(side).collect()
    }

    /// Whether all have the same settings, messages are quick and sure, and each cut is part of a
    /// clean partition.
    fn is_quiet(&self) -> bool {
        let (sides, running) = (self.sides(), self.hosts_where(Host::is_running));
        let file = &self.hosts[0].settings;
        let same = |host: &Host| {
            (host.settings.algorithm, host.settings.timing) == (file.algorithm, file.timing)
        };
        let clean = |one: usize, other: usize| {
            if sides[one].has(other) {
                sides[one] == sides[other] && !self.net.is_slowed(one, other)
            } else {
                !self.net.reaches(one, other)
            }
        };
        self.net.is_timely(nanos(file.timing.lease) / 8)
            && self.members().iter().all(same)
            && running.iter().all(|one| running.iter().all(|other| clean(one, other)))
    }

    /// A running member that does not follow the best of its side: it, whom it follows, and that best.
    fn dissent(&self) -> Option<(MemberId, Option<MemberId>, MemberId)> {
        let sides = self.sides();
        self.hosts_where(Host::is_running).iter().find_map(|index| {
            let best =
                self.ids(sides[index]).into_iter().max_by_key(|&id| self.variant.rank(id))?;
            let host = &self.hosts[index];
            let followed = host.textbook.as_ref()?.coordinator();
            (followed != Some(best)).then_some((host.id, followed, best))
        })
    }

    /// Whether the calm has lasted for a start, two timeouts and this many whole elections.
    fn has_had_time(&self, elections: u32) -> bool {
        let settings = self.textbook_settings(0);
        let (waits, members) = (settings.waits(), u32::try_from(self.hosts.len()).unwrap_or(0));
        let start = settings.timing.heartbeat + waits.answer / 4 * members;
        let time = start + (waits.answer + waits.result) * elections;
        self.now.saturating_sub(self.judge.calm_since) > nanos(time) + 2 * self.judge.lease
    }

    pub(super) fn awaits_coordinator(&mut self) -> bool {
        self.check_one_coordinator();
        self.dissent().is_some()
            && !self.judge.has_broken(Promise::OneCoordinator)
            && (self.is_quiet() || !self.has_had_time(1))
    }

    pub(super) fn check_one_coordinator(&mut self) {
        if self.has_had_time(4)
            && let Some((member, followed, best)) = self.dissent()
            && self.is_quiet()
        {
            let followed = Listed(followed.as_slice());
            let text =
                format!("{member} takes {followed} for the coordinator, and {best} should be");
            self.breach(Promise::OneCoordinator, text);
        }
    }

    /// To be called when `index` becomes a coordinator. One that it bullies out acts for one more
    /// message delay, and the story passes over that. One that cannot hear it is a split brain.
    pub fn check_split(&mut self, index: usize) {
        let hears = |other: usize| self.hosts[other].is_running() && self.net.reaches(index, other);
        if !self.acting().iter().all(|other| other == index || hears(other)) {
            self.check_one_leader(index);
        }
    }

    /// Tells of two coordinators that have both acted for longer than a message should take.
    pub(super) fn check_lasting_split(&mut self) {
        let lasting = self.now - self.judge.led_since > self.judge.lease / 6;
        if let Some(index) = self.acting().iter().next().filter(|_| lasting) {
            self.check_one_leader(index);
        }
    }
}
