//! A clone of a running host, with its id, its address and a copy of its disk.
//!
//! Both send from the one address, but each member's packets reach only one of them. So only that
//! one can answer the member's challenge, and the member takes packets from no other.

use hustings_core::Message;

use super::keeper::Keeper;
use super::network::Payload;
use super::{Group, Host, World};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Twin {
    pub original: usize,
    /// The host that follows the members.
    pub clone: usize,
    /// The members whose packets reach the clone.
    reached_by: Group,
}

impl World {
    pub(super) fn start_twin(&mut self, original: usize, reached_by: Group) {
        self.end_twin();
        let (source, clone) = (&self.hosts[original], self.members().len());
        let mut keeper = Keeper::default();
        (keeper.overrun, keeper.lateness) = (source.keeper.overrun, source.keeper.lateness);
        let mut host = Host::new(source.settings.clone(), clone, source.clock, keeper);
        host.clock.set_stopped(self.now, false);
        host.disk.content = source.disk.content;
        host.boots = self.hosts.get(clone).map_or(0, |earlier| earlier.boots);
        self.hosts.truncate(clone);
        self.hosts.push(host);
        self.twin = Some(Twin { original, clone, reached_by: reached_by & !Group::of(original) });
        self.boot(clone);
        self.attend(clone);
    }

    pub(super) fn end_twin(&mut self) {
        if let Some(Twin { clone, .. }) = self.twin.take() {
            self.power_off(clone);
            self.attend(clone);
        }
    }

    /// The host that gets what `from` sends to member `to`.
    #[inline]
    pub(super) fn route(&self, from: usize, to: usize) -> usize {
        let twin = self.twin.filter(|twin| twin.original == to && twin.reached_by.has(from));
        twin.map_or(to, |twin| twin.clone)
    }

    /// The member that a host runs as.
    #[inline]
    pub(super) fn member_of(&self, host: usize) -> usize {
        self.twin.filter(|twin| twin.clone == host).map_or(host, |twin| twin.original)
    }

    /// Whether the seal of host `to` would open this message from host `from`.
    #[inline]
    pub(super) fn is_proven(&self, from: usize, to: usize, payload: &Payload) -> bool {
        self.route(to, self.member_of(from)) == from
            || matches!(payload, Payload::Safe(Message::Will(_)))
    }

    /// The two hosts that share an id, if any do.
    pub fn twins(&self) -> Group {
        self.twin.into_iter().flat_map(|twin| [twin.original, twin.clone]).collect()
    }
}
