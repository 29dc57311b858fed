//! A network inside one process.

use std::collections::BTreeMap;
use std::sync::{Arc, RwLock, Weak};

use hustings_core::MemberId;

use crate::driver::Shared;

/// Passes packets between members of one process.
#[derive(Debug, Default)]
pub struct Switchboard(RwLock<BTreeMap<MemberId, Weak<Shared>>>);

impl Switchboard {
    pub(super) fn connect(&self, member: &Arc<Shared>) {
        if let Ok(mut members) = self.0.write() {
            members.insert(member.id, Arc::downgrade(member));
        }
    }

    pub(super) fn send(&self, to: MemberId, packet: &[u8]) -> bool {
        let member = self.0.read().ok().and_then(|members| members.get(&to)?.upgrade());
        member.is_some_and(|member| member.deliveries.post(packet.to_vec()).is_ok())
    }
}
