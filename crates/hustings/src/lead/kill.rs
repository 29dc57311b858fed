//! Has the kernel kill a program that holds its `Lead` past the end of the lease (R6).

use std::io;
use std::time::Duration;

use hustings_core::{Instant, MemberId, Term, millis};
use hustings_sys::KillTimer;
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use crate::now;

/// The earliest that the warning comes before the kill.
const LONGEST_WARNING: Duration = Duration::from_millis(250);
/// When the kill is due at once, the warning may hold it up for this long.
const TIME_TO_WARN: Duration = Duration::from_millis(2);

/// The timer of one member. It is set exactly while the program holds that member's `Lead`.
#[derive(Debug)]
pub struct Kill {
    timer: KillTimer,
    id: MemberId,
}

impl Kill {
    pub fn new(id: MemberId) -> io::Result<Self> {
        let timer = KillTimer::new().map_err(|error| {
            let text = format!("cannot make the lease's kill timer: {error}; raise `ulimit -i`");
            io::Error::new(error.kind(), text)
        })?;
        Ok(Self { timer, id })
    }

    pub fn set(&self, at: Option<Instant>) {
        self.timer.set(at.map(|at| Duration::from_nanos(at.0)));
    }

    /// Kills the process, because a later leader has replaced this one.
    pub fn at_once(&self, term: Term) {
        self.set(Some(now() + TIME_TO_WARN));
        let id = self.id;
        write_to_stderr(&format!(
            "hustings: killing this process: it holds member {id}'s Lead of term {term}, and a \
             later leader has replaced it while this host was paused\n"
        ));
        self.set(Some(now()));
    }

    /// When to warn a program that has from `stop_at` until `kill_at` to let go.
    pub fn warning_time(stop_at: Instant, kill_at: Instant) -> Instant {
        kill_at - (kill_at.since(stop_at) / 4).min(LONGEST_WARNING)
    }

    pub fn warn(&self, term: Term, kill_at: Instant) {
        let (id, left) = (self.id, millis(kill_at.since(now())));
        write_to_stderr(&format!(
            "hustings: member {id} has lost the lease of term {term}, and its Lead is still held; \
             the kernel kills this process in {left} ms unless it is dropped. Drop it sooner, or \
             raise `grace`\n"
        ));
    }
}

/// It takes no lock, which the stuck work may hold, and does not wait for a pipe that is full.
fn write_to_stderr(line: &str) {
    let stderr = io::stderr();
    let mut writable = [PollFd::new(&stderr, PollFlags::OUT)];
    let ready = poll(&mut writable, Some(&Timespec::default())).is_ok();
    if ready && writable[0].revents() == PollFlags::OUT {
        let _ = rustix::io::write(&stderr, line.as_bytes());
    }
}
