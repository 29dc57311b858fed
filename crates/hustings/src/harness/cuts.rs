//! The links of one member that are cut.

use std::sync::{Arc, Mutex};

use hustings_core::{Listed, MemberId};

use crate::{Cut, Direction, lock};

/// The links of one member that are cut. Clones share them.
#[derive(Clone, Debug, Default)]
pub struct Cuts(Arc<Mutex<Cut>>);

impl Cuts {
    /// Whether a message that is sent to `peer`, or received from it, gets through.
    #[must_use]
    pub fn passes(&self, direction: Direction, peer: MemberId) -> bool {
        let cut = lock(&self.0);
        !if direction == Direction::Received { &cut.from } else { &cut.to }.contains(&peer)
    }

    pub(super) fn get(&self) -> Cut {
        lock(&self.0).clone()
    }

    pub(super) fn add(&self, more: Cut) {
        let Cut { to, from } = &mut *lock(&self.0);
        for (list, more) in [(to, more.to), (from, more.from)] {
            list.extend(more);
            list.sort_unstable();
            list.dedup();
        }
    }

    pub(super) fn remove(&self, mended: &Cut) {
        let mut cut = lock(&self.0);
        cut.to.retain(|id| !mended.to.contains(id));
        cut.from.retain(|id| !mended.from.contains(id));
    }

    pub(super) fn describe(&self) -> String {
        match &self.get() {
            Cut { to, from } if to.is_empty() && from.is_empty() => "every link works".into(),
            Cut { to, from } if to == from => format!("cut off from {}", Listed(to)),
            Cut { to, from } => {
                format!("cut the links to {} and from {}", Listed(to), Listed(from))
            }
        }
    }
}
