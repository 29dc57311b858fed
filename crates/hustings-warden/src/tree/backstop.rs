//! The kernel's part in keeping a deadline: it kills a shepherd that is late, even a stopped or
//! frozen one, and the shepherd's death fires its tripwires.

use std::io;
use std::time::Duration;

use hustings_core::Instant;
use hustings_sys::KillTimer;

use crate::wait::{NEVER, now, since_boot};

const SHORTEST_SLEEP: Duration = Duration::from_millis(2);

#[derive(Debug)]
pub struct Backstop {
    timer: KillTimer,
    kill_at: Instant,
}

impl Backstop {
    pub fn new() -> io::Result<Self> {
        let timer = KillTimer::new().map_err(|error| {
            io::Error::other(format!("no timer can be made ({error}); raise `ulimit -i`"))
        })?;
        Ok(Self { timer, kill_at: NEVER })
    }

    /// Has the calling process killed `turn` after `kill_at`, unless it sets another by then.
    pub fn set(&mut self, kill_at: Instant, turn: Duration) {
        if std::mem::replace(&mut self.kill_at, kill_at) != kill_at {
            self.timer.set((kill_at != NEVER).then(|| since_boot(kill_at.max(now()) + turn)));
        }
    }

    /// When to look for a renewal, since none wakes the shepherd. It is early enough that a host
    /// which stalls loses the lease itself about as soon as the timer fires.
    pub fn look_at(&self, now: Instant) -> Instant {
        now + (self.kill_at.since(now) / 5 * 2).max(SHORTEST_SLEEP)
    }
}
