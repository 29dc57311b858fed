//! P1: at no instant do two members act as leader.

use hustings_core::Listed;

use super::{Limit, Promise};
use crate::world::{Group, Host, Life, World};

impl Host {
    /// Whether its duties can touch the world. Those of a suspended host cannot, and its warden
    /// ends them as it wakes; but fencing promises more, so there they count until power is cut.
    pub fn is_working(&self) -> bool {
        let fenced = || self.settings.listing(self.id).is_some_and(|listing| listing.fenced);
        self.led_term().is_some() && (self.life != Life::Suspended || fenced())
    }
}

impl World {
    /// The members whose duties run, or that would answer "I lead".
    pub fn acting(&self) -> Group {
        self.hosts_where(Host::is_working) | self.lease_holders()
    }

    /// To be called whenever `index` may have begun to act.
    pub fn check_one_leader(&mut self, index: usize) {
        let acting = self.acting();
        if acting.has(index) && acting.len() > 1 {
            let unfenced = |host: &Host| !host.settings.members.iter().all(|it| it.fenced);
            let unfenced = self.hosts_where(unfenced) | self.judge.unlisted;
            let deaf = self.hosts_where(|it| it.keeper.resists() || it.life == Life::Suspended);
            // R12: no excuse where the new leader has had time to hear that the duties still run.
            let settled = self.now > self.judge.calm_since + self.judge.lease;
            let heard = if settled { self.in_touch(index) } else { Group::NONE };
            if !(acting & deaf & unfenced & !heard).is_empty() {
                self.judge.pass(Limit::Unfenced);
            }
            self.breach(
                Promise::P1,
                format!("{} act as leader at once", Listed(&self.ids(acting))),
            );
        }
    }
}
