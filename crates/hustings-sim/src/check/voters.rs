//! M5: in a whole cluster with a leader, the voters become those that the file wants.

use hustings_core::Listed;

use super::Promise;
use crate::world::{Host, World};

/// The leases that a change may take, however many voters come and go.
const PATIENCE: u64 = 40;

impl Host {
    /// Whether its disk names other voters than its file.
    pub(super) fn is_changing_voters(&self) -> bool {
        let wanted = || self.settings.wanted_voters();
        self.disk.content.is_some_and(|stored| !wanted().eq(stored.voters.ids().iter().copied()))
    }
}

impl World {
    fn lagging_leader(&self) -> Option<&Host> {
        let leader = &self.hosts[self.judge.serving.iter().next()?];
        (leader.is_changing_voters() && self.is_whole()).then_some(leader)
    }

    pub(super) fn awaits_voters(&mut self) -> bool {
        self.check_voters();
        !self.judge.has_broken(Promise::M5) && self.lagging_leader().is_some()
    }

    pub(super) fn check_voters(&mut self) {
        if self.now > self.judge.calm_since + PATIENCE * self.judge.lease
            && let Some(leader) = self.lagging_leader()
        {
            let wanted: Vec<_> = leader.settings.wanted_voters().collect();
            self.breach(Promise::M5, format!("the voters have not become {}", Listed(&wanted)));
        }
    }
}
