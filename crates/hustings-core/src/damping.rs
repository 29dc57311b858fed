//! Waits that double with each recent flap or fault, and decay again.

use core::time::Duration;

use crate::time::nanos;
use crate::{Instant, Settings};

/// No wait is doubled more often than this.
const MAX_DOUBLINGS: u32 = 6;
/// One flap is forgiven for each this many base waits without another.
const MEMORY: u32 = 60;

/// A count of recent mishaps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Flaps {
    count: u32,
    last: Instant,
}

impl Flaps {
    /// Counts one more.
    pub fn record(&mut self, settings: &Settings, now: Instant) {
        *self = Self { count: (self.count(settings, now) + 1).min(MAX_DOUBLINGS + 1), last: now };
    }

    /// Those that are not yet forgiven.
    #[must_use]
    pub fn count(self, settings: &Settings, now: Instant) -> u32 {
        let base = settings.timing.preempt.unwrap_or_default().max(settings.timing.lease);
        let forgiven = nanos(now.since(self.last)) / nanos(base.saturating_mul(MEMORY));
        self.count.saturating_sub(u32::try_from(forgiven).unwrap_or(u32::MAX))
    }

    /// `base`, doubled for each recent mishap but the first: one crash is not yet flapping.
    #[must_use]
    pub fn stretch(self, settings: &Settings, now: Instant, base: Duration) -> Duration {
        let count = if settings.damping { self.count(settings, now) } else { 0 };
        base.saturating_mul(1 << count.saturating_sub(1))
    }
}

/// Keeps a member that failed at leading from standing again at once.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Backoff {
    faults: Flaps,
    /// When it began and when it ends.
    span: Option<(Instant, Instant)>,
}

impl Backoff {
    /// Counts a fault, and begins the wait that it gives.
    pub fn after_fault(&mut self, settings: &Settings, now: Instant) -> Duration {
        self.faults.record(settings, now);
        let wait = self.faults.stretch(settings, now, settings.timing.lease * 2);
        self.begin(now, wait);
        wait
    }

    /// Begins a wait.
    pub fn begin(&mut self, now: Instant, wait: Duration) {
        self.span = Some((now, now + wait));
    }

    /// Whether a wait is under way.
    #[must_use]
    pub const fn holds(&self) -> bool {
        self.span.is_some()
    }

    /// Ends the back-off on time, or early if it keeps the cluster without a leader. `reached` says
    /// whether an instant has come, and sees to a wake-up if not.
    ///
    /// `needed_from` is when this member should lead for want of any other. Even then it rests for
    /// a lease, so that a job that cannot run is not started in a tight loop.
    pub fn advance(
        &mut self,
        lease: Duration,
        needed_from: Option<Instant>,
        reached: impl FnOnce(Instant) -> bool,
    ) {
        self.span.take_if(|&mut (began, ends)| {
            let early = needed_from.map(|from| from.max(began + lease));
            reached(early.map_or(ends, |early| early.min(ends)))
        });
    }
}
