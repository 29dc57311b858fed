//! Waits that double with each recent flap or fault, and decay again.

use core::time::Duration;

use crate::context::Context;
use crate::time::nanos;
use crate::{ElectionEvent, Instant, timing};

/// No wait is doubled more often than this.
const MAX_DOUBLINGS: u32 = 6;
/// One flap is forgiven for each this many base waits without another.
const MEMORY: u32 = 60;

/// A count of recent mishaps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Flaps {
    count: u32,
    last: Instant,
}

impl Flaps {
    pub fn record(&mut self, context: &Context, now: Instant) {
        *self = Self { count: (self.count(context, now) + 1).min(MAX_DOUBLINGS + 1), last: now };
    }

    pub fn count(self, context: &Context, now: Instant) -> u32 {
        let base = context.settings.timing.preempt.unwrap_or_default().max(context.lease());
        let forgiven = nanos(now.since(self.last)) / nanos(base.saturating_mul(MEMORY));
        self.count.saturating_sub(u32::try_from(forgiven).unwrap_or(u32::MAX))
    }

    /// `base`, doubled for each recent mishap but the first: one crash is not yet flapping.
    pub fn stretch(self, context: &Context, base: Duration) -> Duration {
        let count = if context.settings.damping { self.count(context, context.now) } else { 0 };
        base.saturating_mul(1 << count.saturating_sub(1))
    }
}

/// Keeps a member that failed at leading from standing again at once.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Backoff {
    faults: Flaps,
    /// When it began and when it ends.
    span: Option<(Instant, Instant)>,
}

impl Backoff {
    pub fn after_fault(&mut self, context: &mut Context) {
        self.faults.record(context, context.now);
        let wait = self.faults.stretch(context, context.lease() * 2);
        context.tell(ElectionEvent::BackingOff { wait_ms: timing::millis(wait) });
        self.begin(context, wait);
    }

    pub fn begin(&mut self, context: &mut Context, wait: Duration) {
        self.span = Some((context.now, context.after(wait)));
    }

    pub const fn holds(&self) -> bool {
        self.span.is_some()
    }

    /// Ends the back-off on time, or early if it keeps the cluster without a leader.
    ///
    /// `needed_from` is when this member should lead for want of any other. Even then it rests for
    /// a lease, so that a job that cannot run is not started in a tight loop.
    pub fn advance(&mut self, context: &mut Context, needed_from: Option<Instant>) {
        self.span.take_if(|&mut (began, ends)| {
            let early = needed_from.map(|from| from.max(began + context.lease()));
            context.reached(early.map_or(ends, |early| early.min(ends)))
        });
    }
}
