//! P4: once things are quiet, no eligible member would take the lead back from the leader, unless
//! an operator chose that one.

use std::time::Duration;

use hustings_core::Rank;

use super::Promise;
use crate::world::{Group, Host, World, nanos};

/// More than damping can multiply `preempt` by.
const MAX_DAMPING: u64 = 128;
/// More leases than a member backs off for after a fault.
const MAX_BACK_OFF: u64 = 200;

impl World {
    /// The leader, and the member that should lead in its place.
    fn usurped(&self) -> Option<(usize, usize)> {
        let leader = self.judge.serving.iter().next()?;
        let host = &self.hosts[leader];
        let timing = host.settings.timing;
        let rank = |index: usize| {
            let Host { id, settings, .. } = &self.hosts[index];
            Rank { priority: settings.listing(*id).map_or(0, |it| it.priority), id: *id }
        };
        let fit = self.hosts_where(Host::is_fit);
        if self.twin.is_some()
            || !fit.iter().any(|index| timing.takes_back(rank(index), rank(leader)))
        {
            return None;
        }
        let best = self.contenders().iter().max_by_key(|&index| rank(index))?;
        // Quiet means that those whom the leader reaches all reach each other, and nobody else.
        let side = self.in_touch(leader);
        let apart = |one: usize, other: usize| {
            !self.net.reaches(one, other) && !self.net.reaches(other, one)
        };
        let outside: Group = self.hosts_where(Host::is_running) & !side;
        let quiet = side.iter().all(|one| {
            self.in_touch(one) == side
                && self.hosts[one].is_sound()
                && outside.iter().all(|other| apart(one, other))
        });
        let pinned =
            || host.node.as_ref().is_some_and(|it| it.status(host.clock.read(self.now)).pinned);
        (timing.takes_back(rank(best), rank(leader)) && quiet && !pinned())
            .then_some((leader, best))
    }

    fn best_is_overdue(&self) -> bool {
        let file = &self.hosts[0].settings;
        let preempt = nanos(file.timing.preempt.unwrap_or(Duration::ZERO));
        let damped = if file.damping {
            preempt.saturating_mul(MAX_DAMPING).saturating_add(MAX_BACK_OFF * self.judge.lease)
        } else {
            preempt + 10 * self.judge.lease
        };
        let handover = nanos(self.drain) + 2 * self.patience().unwrap_or(0);
        self.now.saturating_sub(self.judge.calm_since) > damped.saturating_add(handover)
    }

    pub(super) fn awaits_best_leader(&mut self) -> bool {
        self.check_best_leader();
        !self.judge.has_broken(Promise::P4) && self.usurped().is_some()
    }

    pub(super) fn check_best_leader(&mut self) {
        if self.best_is_overdue()
            && let Some((leader, best)) = self.usurped()
        {
            let (leader, best) = (self.hosts[leader].id, self.hosts[best].id);
            self.breach(Promise::P4, format!("{leader} still leads, though {best} outranks it"));
        }
    }
}
