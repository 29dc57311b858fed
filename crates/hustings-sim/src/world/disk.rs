//! A host's disk. A write that fails or is cut short by a crash may have landed or not.

use std::time::Duration;

use fastrand::Rng;
use hustings_core::{Instant, Stored};

use crate::script::DiskMode;

/// How long a healthy disk takes to sync.
const SYNC: Duration = Duration::from_millis(2);

#[derive(Clone, Debug, Default)]
pub(crate) struct Disk {
    pub mode: DiskMode,
    pub content: Option<Stored>,
    /// The write under way, and when it began.
    writing: Option<(Stored, Instant)>,
}

impl Disk {
    /// Begins a write; false if one is under way, which the core promises never to cause.
    pub fn write(&mut self, now: Instant, stored: Stored) -> bool {
        self.writing.replace((stored, now)).is_none()
    }

    #[inline]
    pub fn due(&self) -> Option<Instant> {
        let &(_, began) = self.writing.as_ref()?;
        match self.mode {
            DiskMode::Ok | DiskMode::Failing => Some(began + SYNC),
            DiskMode::Slow(time) => Some(began + time),
            DiskMode::Stalled => None,
        }
    }

    /// Ends the write, and says whether it is synced.
    pub fn finish(&mut self, rng: &mut Rng) -> bool {
        if self.mode == DiskMode::Failing {
            self.abandon(rng);
            return false;
        }
        self.content = self.writing.take().map(|(stored, _)| stored).or(self.content);
        true
    }

    pub fn abandon(&mut self, rng: &mut Rng) {
        if let Some((stored, _)) = self.writing.take()
            && rng.bool()
        {
            self.content = Some(stored);
        }
    }
}
