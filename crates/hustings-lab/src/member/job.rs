//! Runs a textbook coordinator's duties. With no lease, only its own word ends them.

use std::time::Duration;

use hustings::harness::Outlet;
use hustings_core::{Cause, Deadline, Instant, Leadership, Order, Report, Term};

const NO_DEADLINE: Duration = Duration::from_hours(24 * 365);
/// Duties that end by themselves are started again after this long.
const PAUSE: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Job {
    /// The term that the member coordinates.
    pub wanted: Option<Term>,
    /// The term whose duties may be running.
    running: Option<Leadership>,
    stopping: bool,
    /// When the keeper may next be told to start, if it is ready.
    ready_at: Option<Instant>,
}

impl Job {
    pub fn handle_report(&mut self, out: &Outlet, now: Instant, report: &Report) {
        match *report {
            Report::Ready { .. } => _ = self.ready_at.get_or_insert(now),
            Report::Unfit { .. } => self.ready_at = None,
            Report::Up { .. } if !self.stopping => out.lead(self.running),
            Report::Stopping { .. } => out.lead(None),
            Report::Gone { clean, .. } => {
                let pause = if self.stopping { Duration::ZERO } else { PAUSE };
                self.ready_at = self.ready_at.filter(|_| clean).map(|_| now + pause);
                (self.running, self.stopping) = (None, false);
                out.lead(None);
            }
            _ => {}
        }
    }

    /// Orders whatever brings the duties in line with `wanted`.
    pub fn advance(&mut self, out: &mut Outlet, now: Instant, cause: Cause) {
        match (self.running, self.wanted) {
            (Some(Leadership { term, .. }), wanted) if wanted != Some(term) && !self.stopping => {
                self.stopping = true;
                out.lead(None);
                out.order(Order::Stop { term, cause });
            }
            (None, Some(term)) if self.ready_at.is_some_and(|at| at <= now) => {
                let until = now + NO_DEADLINE;
                self.running = Some(Leadership { term, until });
                let deadline = Deadline { stop_at: until, kill_at: until };
                out.order(Order::Start { term, deadline });
            }
            _ => {}
        }
    }

    pub fn next_wake(&self) -> Option<Instant> {
        self.ready_at.filter(|_| self.running.is_none() && self.wanted.is_some())
    }

    pub const fn is_gone(&self) -> bool {
        self.running.is_none()
    }
}
