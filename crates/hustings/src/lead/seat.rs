//! Where the program waits for the lead, and gives it back.

use std::io;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use hustings_core::{Deadline, Instant, Term};
use hustings_sys::Waker;

use super::Lead;
use crate::signal::Signal;
use crate::{Elector, Error, lock, now};

/// One leadership's deadline, which any thread reads with no lock.
#[derive(Debug)]
pub struct Tenure {
    pub term: Term,
    /// Zero once the stop has begun.
    stop_at: AtomicU64,
    kill_at: AtomicU64,
    pub ended: Signal,
}

impl Tenure {
    pub fn new(term: Term, deadline: Deadline) -> Self {
        let (stop_at, kill_at) = (deadline.stop_at.0.into(), deadline.kill_at.0.into());
        Self { term, stop_at, kill_at, ended: Signal::default() }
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
    pub fn new() -> io::Result<Arc<Self>> {
        let (queue, offers) = Default::default();
        Ok(Arc::new(Self { queue, offers, bell: Waker::new()? }))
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
                    Some(Ok(tenure))
                }
                _ => None,
            }
        };
        let tenure = self.offers.until(look).await?;
        Ok(Lead { tenure, seat: Arc::clone(self), _elector: elector.clone() })
    }

    pub(super) fn give_back(&self, panicked: bool) {
        lock(&self.queue).holder = Holder::Returned { panicked };
        self.bell.wake();
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn in_an_hour() -> Deadline {
        let at = now() + Duration::from_hours(1);
        Deadline { stop_at: at, kill_at: at }
    }

    #[test]
    fn the_clock_alone_ends_a_tenure_and_no_late_renewal_revives_it() {
        let tenure = Tenure::new(Term(1), in_an_hour());
        assert!(tenure.is_held());
        tenure.extend(Deadline { stop_at: now(), ..in_an_hour() });
        assert!(!tenure.is_held());
        tenure.extend(in_an_hour());
        assert!(!tenure.is_held());
    }
}
