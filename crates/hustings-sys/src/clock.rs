//! `CLOCK_BOOTTIME`, which runs on through a suspend and ignores steps of the wall clock.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::time::Duration;

use rustix::time::{
    ClockId, Itimerspec, TimerfdClockId, TimerfdFlags, TimerfdTimerFlags, Timespec, clock_gettime,
    timerfd_create, timerfd_settime,
};

const ZERO: Timespec = Timespec { tv_sec: 0, tv_nsec: 0 };

/// The time since boot. Reading it takes no system call.
#[must_use]
#[inline]
pub fn now() -> Duration {
    Duration::try_from(clock_gettime(ClockId::Boottime)).unwrap_or_default()
}

/// A descriptor that is readable from a deadline on the clock of [`now`] until it is set again.
#[derive(Debug)]
pub struct Timer(OwnedFd);

impl Timer {
    /// Makes a timer with no deadline.
    ///
    /// # Errors
    /// If the process has no descriptor left.
    pub fn new() -> io::Result<Self> {
        let flags = TimerfdFlags::CLOEXEC | TimerfdFlags::NONBLOCK;
        Ok(Self(timerfd_create(TimerfdClockId::Boottime, flags)?))
    }

    /// Replaces the deadline and forgets an earlier expiry. A deadline in the past fires at once.
    ///
    /// # Panics
    /// If the kernel refuses a valid time on a valid timer.
    pub fn set(&self, deadline: Option<Duration>) {
        // To the kernel, zero means no deadline.
        let valid =
            |at: Duration| at.clamp(Duration::from_nanos(1), Duration::from_nanos(u64::MAX));
        let it_value = deadline.and_then(|at| valid(at).try_into().ok()).unwrap_or(ZERO);
        let setting = Itimerspec { it_interval: ZERO, it_value };
        timerfd_settime(&self.0, TimerfdTimerFlags::ABSTIME, &setting).expect("a valid deadline");
    }
}

impl AsFd for Timer {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}
