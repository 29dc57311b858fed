//! Keeps the stored state in step in the background, and knows what it is safe to rely on (R8).

use core::time::Duration;

use crate::context::Context;
use crate::{Bug, DiskState, ElectionEvent, Instant, Output, Stored, Term};

/// The ceiling is set this far above the highest term heard of, and raised when half is used.
pub(crate) const BLOCK: u64 = 100;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Disk {
    /// What a restart is sure to find, or better. `None` until a blank member's first write.
    synced: Option<Stored>,
    /// The write under way, and when it began.
    writing: Option<(Stored, Instant)>,
    /// After a failed write the disk may hold either value, so one is due whatever is wanted.
    retry_at: Option<Instant>,
    state: DiskState,
}

impl Disk {
    pub const fn new(synced: Option<Stored>) -> Self {
        Self { synced, writing: None, retry_at: None, state: DiskState::Ok }
    }

    pub const fn synced(&self) -> Option<&Stored> {
        self.synced.as_ref()
    }

    pub const fn state(&self) -> DiskState {
        self.state
    }

    pub const fn is_idle(&self) -> bool {
        self.writing.is_none() && self.retry_at.is_none()
    }

    /// Whether a grant of this term and stop time would still be honoured after a restart.
    pub fn covers(&self, context: &Context, term: Term, stop_time: Duration) -> bool {
        let below = |synced: &Stored| term <= synced.ceiling || context.bug(Bug::NoCeiling);
        self.synced().is_some_and(below) && stop_time <= self.longest_stop_time(context)
    }

    /// The longest stop time that a restart would wait out for any member of today's roster.
    pub fn longest_stop_time(&self, context: &Context) -> Duration {
        let listed = |synced: &&Stored| synced.roster.is_none_or(|it| it == context.roster);
        self.synced().filter(listed).map_or_default(|synced| synced.stop_time)
    }

    /// The ceiling to hold when `highest` is the highest term heard of.
    pub fn ceiling_for(&self, highest: Term) -> Term {
        // A write that failed may have landed all the same, but nothing was granted on it.
        let ceiling = self.synced.map(|synced| synced.ceiling);
        ceiling.filter(|&ceiling| highest.plus(BLOCK / 2) <= ceiling).unwrap_or(highest.plus(BLOCK))
    }

    pub fn advance(&mut self, context: &mut Context, mut wanted: Stored) {
        if let Some((_, began)) = self.writing {
            if self.state == DiskState::Ok && context.reached(began + context.lease()) {
                self.set_state(context, DiskState::Stalled);
            }
            return;
        }
        // One roster follows another by way of none, so that of two values one is always the weaker.
        let stored = self.synced.and_then(|synced| synced.roster);
        wanted.roster.take_if(|roster| stored.is_some_and(|stored| stored != *roster));
        if !self.retry_at.map_or(self.synced != Some(wanted), |at| context.reached(at)) {
            return;
        }
        // From here on a crash may leave either value, so only the weaker of the two holds.
        if let Some(synced) = &mut self.synced {
            synced.lease = synced.lease.min(wanted.lease);
            synced.stop_time = synced.stop_time.min(wanted.stop_time);
            synced.roster = synced.roster.or(wanted.roster);
        }
        self.writing = Some((wanted, context.now));
        context.emit(Output::Store(wanted));
    }

    pub fn handle_stored(&mut self, context: &mut Context, ok: bool) {
        let Some((written, _)) = self.writing.take() else { return };
        self.retry_at = (!ok).then(|| context.now + context.lease());
        if ok {
            self.synced = Some(written);
        }
        self.set_state(context, if ok { DiskState::Ok } else { DiskState::Failing });
    }

    fn set_state(&mut self, context: &mut Context, state: DiskState) {
        if core::mem::replace(&mut self.state, state) != state {
            context.tell(ElectionEvent::Disk { state });
        }
    }
}
