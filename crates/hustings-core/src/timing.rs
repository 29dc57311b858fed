//! The lease, and every wait that follows from it.

use core::time::Duration;

use crate::{Deadline, Instant, Rank, Waits};

/// The lease and the other waits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Timing {
    /// A silent leader is replaced after this long.
    pub lease: Duration,
    /// The time between renewals, and between reports of presence.
    pub heartbeat: Duration,
    /// Time to stop when the lease is being lost. What exceeds a fifth of the lease is stop time.
    pub grace: Duration,
    /// How long a higher member must be steady before it takes the lead back; `None` is never.
    pub preempt: Option<Duration>,
    /// Whether a greater id takes the lead back among equal priorities. A file that sets `preempt`
    /// turns this on.
    pub preempt_by_id: bool,
    /// In a fenced pair, how long the member that was not leading holds its shot.
    pub fence_delay: Duration,
    /// Whether this member may use real-time priority, and so can do with a short kill margin.
    pub prompt: bool,
}

impl Default for Timing {
    fn default() -> Self {
        Self::new(Duration::from_secs(1))
    }
}

impl Timing {
    /// `rho`, in parts per million: how far any clock's rate may be from the true one. A time daemon
    /// may slew a clock by a tenth, so the fastest clock counts up to 5 while the slowest counts 4.
    pub const RHO_PPM: u32 = 111_000;
    /// The shortest lease that leaves room for [`Timing::KILL_MARGIN`] and a few renewals.
    pub const MIN_LEASE: Duration = Duration::from_millis(40);
    /// The longest lease.
    pub const MAX_LEASE: Duration = Duration::from_hours(1);
    /// SIGKILL is due at least this long before the lease ends, in case the warden wakes late.
    /// It is enough only with real-time priority. `docs/benchmarks.md` has the measurements.
    pub const KILL_MARGIN: Duration = Duration::from_millis(15);
    /// The margin without real-time priority, and under any lease that has room for it.
    pub const FULL_MARGIN: Duration = Duration::from_millis(50);
    /// The shortest lease that has room for [`Timing::FULL_MARGIN`].
    pub const MIN_UNPRIVILEGED_LEASE: Duration = Self::FULL_MARGIN.saturating_mul(5);

    /// The defaults for a lease.
    #[must_use]
    pub fn new(lease: Duration) -> Self {
        Self {
            lease,
            heartbeat: lease / 10,
            grace: lease / 5,
            preempt: Some(Duration::from_secs(5)),
            preempt_by_id: false,
            fence_delay: Duration::from_secs(5),
            prompt: true,
        }
    }

    /// Slow enough to watch: heartbeat 2 s, lease 6 s, and so 2 s for OK and 5 s for COORDINATOR.
    #[must_use]
    pub fn classroom() -> Self {
        let usual = Self::new(Duration::from_secs(6));
        Self { heartbeat: Duration::from_secs(2), preempt_by_id: true, ..usual }
    }

    /// Whether a member of rank `other` takes the lead from `leader` once it has been steady (P4).
    #[must_use]
    pub fn takes_back(&self, other: Rank, leader: Rank) -> bool {
        let higher =
            if self.preempt_by_id { other > leader } else { other.priority > leader.priority };
        higher && self.preempt.is_some()
    }

    /// The time between renewals: a heartbeat, but short enough that one may be lost.
    #[must_use]
    pub fn renewal_interval(&self) -> Duration {
        self.heartbeat.min(self.lease / 4)
    }

    /// The longest round trip over which a lease can be kept, with an eighth to spare.
    #[must_use]
    pub fn longest_round_trip(&self) -> Duration {
        let until_stop = Self::within(self.lease).saturating_sub(self.stop_lead(self.lease));
        until_stop.saturating_sub(self.renewal_interval()) / 8 * 7
    }

    /// How long nomination waits for an answer and for a result.
    #[must_use]
    pub fn waits(&self) -> Waits {
        Waits { answer: self.lease / 3, result: self.lease * 5 / 6 }
    }

    /// The part of `grace` that does not fit inside the lease, and so counts as stop time.
    #[must_use]
    pub fn late_grace(&self) -> Duration {
        self.grace.saturating_sub(self.lease / 5)
    }

    /// How long before the end of a lease of this length SIGKILL is due.
    #[must_use]
    pub fn margin(&self, lease: Duration) -> Duration {
        let floor = if self.prompt { Self::KILL_MARGIN } else { Self::FULL_MARGIN };
        (lease / 5).clamp(floor, Self::FULL_MARGIN).max(lease / 20)
    }

    /// When duties must end under a lease of length `lease` that ends at `end`, for a leader that
    /// has declared `late_grace`.
    #[must_use]
    pub fn deadline(&self, end: Instant, lease: Duration, late_grace: Duration) -> Deadline {
        let kill_at = end + late_grace - self.margin(lease);
        Deadline { stop_at: end - self.stop_lead(lease), kill_at }
    }

    /// How long before the end of a lease of this length its duties begin to stop.
    fn stop_lead(&self, lease: Duration) -> Duration {
        self.grace.min(lease / 5).max(self.margin(lease))
    }

    /// The longest that this clock may count while surely staying inside `span` on another (R2).
    #[must_use]
    pub fn within(span: Duration) -> Duration {
        span / 5 * 4
    }

    /// The shortest that this clock must count for `span` to have surely passed on another.
    #[must_use]
    pub fn beyond(span: Duration) -> Duration {
        span.saturating_add(span / 4)
    }
}

/// Whole milliseconds, for events and status.
#[must_use]
pub fn millis(duration: Duration) -> u64 {
    u64::try_from(duration.as_millis()).unwrap_or(u64::MAX)
}
