//! R11: a leader whose clock has stood still kills its duties as soon as it knows of a later term.

use super::Promise;
use crate::world::World;

impl World {
    /// To be called when a host has had its turn.
    #[inline]
    pub fn check_replaced(&mut self, index: usize) {
        let host = &self.hosts[index];
        let Some(term) = host.stalled_in.filter(|&term| host.keeper.term() == Some(term)) else {
            return;
        };
        let knows = host.node.as_ref().is_some_and(|node| node.term() > term);
        // What is due later than this is stop time, which a successor waits out.
        let timing = host.settings.timing;
        let lease_lasts =
            host.keeper.kill_at() > Some(host.clock.read(self.now) + timing.late_grace());
        if knows && lease_lasts && host.is_running() && host.keeper.is_serving() {
            let text =
                format!("{} goes on in term {term}, though it knows of a later one", host.id);
            self.breach(Promise::R11, text);
        }
    }
}
