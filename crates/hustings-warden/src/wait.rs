//! Time, and sleeping until something happens.

use std::io;
use std::os::fd::BorrowedFd;
use std::time::Duration;

use hustings_core::Instant;
use hustings_sys::Timer;
use rustix::event::{PollFd, PollFlags, poll};

/// Before every instant.
pub const AT_ONCE: Instant = Instant(0);
/// After every instant.
pub const NEVER: Instant = Instant(u64::MAX);

pub fn now() -> Instant {
    hustings_sys::now().into()
}

pub const fn since_boot(instant: Instant) -> Duration {
    Duration::from_nanos(instant.0)
}

/// What the next sleep ends on.
#[derive(Debug)]
pub struct Interest<'a> {
    fds: Vec<PollFd<'a>>,
    until: Instant,
}

impl<'a> Interest<'a> {
    pub fn new() -> Self {
        Self { fds: Vec::with_capacity(8), until: NEVER }
    }

    pub fn readable(&mut self, fd: BorrowedFd<'a>) {
        self.fds.push(PollFd::from_borrowed_fd(fd, PollFlags::IN));
    }

    pub fn writable(&mut self, fd: BorrowedFd<'a>) {
        self.fds.push(PollFd::from_borrowed_fd(fd, PollFlags::OUT));
    }

    pub fn at(&mut self, instant: Instant) {
        self.until = self.until.min(instant);
    }

    pub const fn until(&self) -> Instant {
        self.until
    }
}

/// Sleeps by `CLOCK_BOOTTIME`, so that a deadline that passes during a suspend is met on waking.
#[derive(Debug)]
pub struct Sleeper {
    timer: Timer,
    set_for: Instant,
}

impl Sleeper {
    pub fn new() -> io::Result<Self> {
        Ok(Self { timer: Timer::new()?, set_for: NEVER })
    }

    pub fn sleep(&mut self, interest: Interest<'_>) {
        let Interest { mut fds, until } = interest;
        if until != self.set_for {
            self.timer.set((until != NEVER).then(|| since_boot(until)));
            self.set_for = until;
        }
        fds.push(PollFd::new(&self.timer, PollFlags::IN));
        // Whatever ended the sleep, the caller looks at everything.
        let _ = poll(&mut fds, None);
    }
}
