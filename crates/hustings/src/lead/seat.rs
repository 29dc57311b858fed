//! Where the program waits for the lead, and gives it back.

use std::io;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use hustings_core::{Deadline, Instant, Term};
use hustings_sys::Waker;

use super::{Kill, Lead};
use crate::signal::Signal;
use crate::{Elector, Error, lock, now};

/// One leadership's deadline, which any thread reads with no lock.
#[derive(Debug)]
pub struct Tenure {
    pub term: Term,
    /// Zero once the stop has begun.
    stop_at: AtomicU64,
    kill_at: AtomicU64,
    /// How long past `kill_at` the program may hold the lead, as the voters were told.
    overrun: Duration,
    pub ended: Signal,
}

impl Tenure {
    pub fn new(term: Term, deadline: Deadline, overrun: Duration) -> Self {
        let (stop_at, kill_at) = (deadline.stop_at.0.into(), deadline.kill_at.0.into());
        Self { term, stop_at, kill_at, overrun, ended: Signal::default() }
    }

    /// Whoever first sees the deadline pass begins the stop, so no late renewal calls it off.
    #[inline]
    pub fn is_held(&self) -> bool {
        let now = now().0;
        let lapse = |stop_at| (stop_at != 0 && stop_at <= now).then_some(0);
        self.stop_at.try_update(SeqCst, SeqCst, lapse).is_err_and(|stop_at| stop_at != 0)
    }

    pub fn deadline(&self) -> Deadline {
        let (stop_at, kill_at) = (self.stop_at.load(SeqCst), self.kill_at.load(SeqCst));
        Deadline { stop_at: Instant(stop_at), kill_at: Instant(kill_at) }
    }

    /// When the program must have let go.
    pub fn overdue_at(&self) -> Instant {
        self.deadline().kill_at + self.overrun
    }

    pub fn extend(&self, deadline: Deadline) {
        self.kill_at.store(deadline.kill_at.0, SeqCst);
        let renew = |stop_at| (stop_at != 0).then_some(deadline.stop_at.0);
        let _ = self.stop_at.try_update(SeqCst, SeqCst, renew);
    }

    pub fn end(&self) {
        self.stop_at.store(0, SeqCst);
        self.ended.raise();
    }
}

/// Who has the lead.
#[derive(Debug, Default)]
pub enum Holder {
    #[default]
    Nobody,
    /// It waits to be taken.
    Offered(Arc<Tenure>),
    Program,
    /// The program has let go.
    Returned {
        panicked: bool,
    },
}

#[derive(Debug, Default)]
pub struct Queue {
    pub waiters: usize,
    pub holder: Holder,
    pub closed: bool,
}

/// Where the program waits for the lead, and gives it back.
#[derive(Debug)]
pub struct Seat {
    pub(super) queue: Mutex<Queue>,
    /// Wakes the program.
    pub(super) offers: Signal,
    /// Wakes the usher.
    pub(super) bell: Waker,
    /// It is set only under the queue's lock, so no renewal sets it after the program has let go.
    pub(super) kill: Option<Kill>,
}

/// Counts as a waiter for as long as it lives.
struct Waiter<'a>(&'a Seat);

impl Drop for Waiter<'_> {
    fn drop(&mut self) {
        lock(&self.0.queue).waiters -= 1;
        self.0.bell.wake();
    }
}

impl Seat {
    pub fn new(kill: Option<Kill>) -> io::Result<Arc<Self>> {
        let (queue, offers) = Default::default();
        Ok(Arc::new(Self { queue, offers, bell: Waker::new()?, kill }))
    }

    pub async fn take(self: &Arc<Self>, elector: &Elector) -> Result<Lead, Error> {
        lock(&self.queue).waiters += 1;
        let _waiter = Waiter(self);
        self.bell.wake();
        let look = || {
            let mut queue = lock(&self.queue);
            match &queue.holder {
                _ if queue.closed => Some(Err(Error::Stopped)),
                Holder::Offered(tenure) if tenure.is_held() => {
                    let tenure = Arc::clone(tenure);
                    queue.holder = Holder::Program;
                    self.set_kill(Some(tenure.overdue_at()));
                    Some(Ok(tenure))
                }
                _ => None,
            }
        };
        let tenure = self.offers.until(look).await?;
        Ok(Lead { tenure, seat: Arc::clone(self), _elector: elector.clone() })
    }

    pub(super) fn give_back(&self, panicked: bool) {
        let mut queue = lock(&self.queue);
        self.set_kill(None);
        queue.holder = Holder::Returned { panicked };
        drop(queue);
        self.bell.wake();
    }

    /// Moves the deadline of `tenure`, and with it the kill if the program holds the lead.
    pub(super) fn extend(&self, tenure: &Tenure, deadline: Deadline) {
        let queue = lock(&self.queue);
        let replaced = deadline.kill_at < tenure.deadline().kill_at && deadline.kill_at <= now();
        tenure.extend(deadline);
        match self.kill.as_ref().filter(|_| matches!(queue.holder, Holder::Program)) {
            Some(kill) if replaced => kill.at_once(tenure.term),
            Some(kill) => kill.set(Some(tenure.overdue_at())),
            None => {}
        }
    }

    fn set_kill(&self, at: Option<Instant>) {
        self.kill.iter().for_each(|kill| kill.set(at));
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::process::ExitStatusExt;
    use std::process::Command;

    use hustings_core::MemberId;

    use super::*;

    fn in_an_hour() -> Deadline {
        let at = now() + Duration::from_hours(1);
        Deadline { stop_at: at, kill_at: at }
    }

    #[test]
    fn the_clock_alone_ends_a_tenure_and_no_late_renewal_revives_it() {
        let tenure = Tenure::new(Term(1), in_an_hour(), Duration::ZERO);
        assert!(tenure.is_held());
        tenure.extend(Deadline { stop_at: now(), ..in_an_hour() });
        assert!(!tenure.is_held());
        tenure.extend(in_an_hour());
        assert!(!tenure.is_held());
    }

    #[test]
    fn a_deadline_that_moves_to_the_present_kills_at_once_whatever_the_overrun() {
        const CHILD: &str = "HUSTINGS_TEST_CHILD";
        if std::env::var_os(CHILD).is_some() {
            let seat = Seat::new(Some(Kill::new(MemberId(1)).unwrap())).unwrap();
            lock(&seat.queue).holder = Holder::Program;
            let tenure = Tenure::new(Term(7), in_an_hour(), Duration::from_hours(1));
            seat.extend(&tenure, Deadline { stop_at: now(), kill_at: now() });
            return std::thread::sleep(testkit::PATIENCE);
        }
        let mut child = Command::new(std::env::current_exe().unwrap());
        child.args(["--exact", std::thread::current().name().unwrap()]).env(CHILD, "1");
        assert_eq!(child.output().unwrap().status.signal(), Some(9));
    }
}
