//! Tells a warden that is frozen from one that is asleep or a little late.

use std::time::Duration;

use hustings_core::Instant;

use crate::slate::Slate;

/// A warden that is this late is frozen. The job's shepherd keeps the deadline meanwhile.
pub const PATIENCE: Duration = Duration::from_secs(1);
/// The same, once the duties should be stopping.
const SHORT_PATIENCE: Duration = Duration::from_millis(50);
/// If the whole host was frozen, the warden needs a moment to show that it has thawed too.
const SECOND_LOOK: Duration = Duration::from_millis(20);

#[derive(Debug, Default)]
pub struct Vigil {
    /// The wake-up that the warden has missed, and when to look once more.
    missed: Option<(Instant, Instant)>,
}

impl Vigil {
    /// When to call [`Self::finds_frozen`] next.
    pub fn look_at(&self, slate: &Slate, on_duty: bool) -> Instant {
        self.missed.map_or_else(|| late_at(slate, on_duty), |(_, look_at)| look_at)
    }

    pub fn finds_frozen(&mut self, slate: &Slate, on_duty: bool, now: Instant) -> bool {
        let due = slate.due();
        match self.missed {
            _ if now < late_at(slate, on_duty) => self.missed = None,
            Some((missed, look_at)) if missed == due => return now >= look_at,
            _ => self.missed = Some((due, now + SECOND_LOOK)),
        }
        false
    }
}

fn late_at(slate: &Slate, on_duty: bool) -> Instant {
    let due = slate.due();
    if on_duty {
        slate.deadline().stop_at.clamp(due + SHORT_PATIENCE, due + PATIENCE)
    } else {
        due + PATIENCE
    }
}
