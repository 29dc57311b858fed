//! R1 and R2 together: no member wins the lease while another's lasts.

use super::Promise;
use crate::world::{Group, World};

impl World {
    /// The members that would answer "I lead".
    pub(super) fn lease_holders(&self) -> Group {
        self.hosts_where(|host| {
            let lasts = host.claim.is_some_and(|it| host.clock.read(self.now) < it.until);
            lasts && !host.clock.is_stopped()
        })
    }

    /// To be called when `index` wins the lease.
    pub fn check_one_lease(&mut self, index: usize) {
        let holder = (self.lease_holders() & !Group::of(index)).iter().next();
        if let Some(holder) = holder {
            let (winner, holder) = (self.hosts[index].id, self.hosts[holder].id);
            self.breach(Promise::R1, format!("{winner} wins the lease while {holder} holds it"));
        }
    }
}
