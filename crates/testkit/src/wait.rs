//! Waiting for conditions, and the clock that recordings use.

use std::thread::sleep;
use std::time::{Duration, Instant};

use rustix::time::{ClockId, clock_gettime};

use crate::Must;

/// How long a test waits for what should happen. It is generous, because machines get busy.
pub const PATIENCE: Duration = Duration::from_secs(45);

/// The monotonic clock, on which a [`Run`](crate::Run) is timed. All test hosts share it.
#[must_use]
pub fn now() -> Duration {
    Duration::try_from(clock_gettime(ClockId::Monotonic)).must("read the clock")
}

/// Asks `probe` again and again until it gives a value, or `limit` has passed.
pub fn poll<T>(limit: Duration, mut probe: impl FnMut() -> Option<T>) -> Option<T> {
    let start = Instant::now();
    loop {
        let waited = start.elapsed();
        let value = probe();
        if value.is_some() || waited >= limit {
            return value;
        }
        sleep((waited / 8).clamp(Duration::from_millis(2), Duration::from_millis(50)));
    }
}

/// The first value that `probe` gives. Panics, naming `what`, after [`PATIENCE`].
#[track_caller]
pub fn wait_for<T>(what: &str, probe: impl FnMut() -> Option<T>) -> T {
    poll(PATIENCE, probe).must(format_args!("see this within {PATIENCE:?}: {what}"))
}

/// Waits until `condition` holds. Panics, naming `what`, after [`PATIENCE`].
#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    wait_for(what, || condition().then_some(()));
}

/// Watches `condition` for the whole of `time`.
///
/// # Panics
///
/// If it ever fails to hold.
#[track_caller]
pub fn holds_for(time: Duration, what: &str, mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    let broken = poll(time, || (!condition()).then(|| start.elapsed()));
    assert!(broken.is_none(), "after {:?} this no longer held: {what}", broken.unwrap_or_default());
}
