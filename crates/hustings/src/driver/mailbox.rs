//! A bounded queue into the protocol's thread.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use hustings_sys::Waker;

use crate::{Error, lock};

/// A bounded queue whose reader never waits, not even for a writer that the scheduler has put
/// aside. When it is full, it refuses the newest.
#[derive(Debug)]
pub struct Mailbox<T> {
    /// `None` once closed.
    queue: Mutex<Option<VecDeque<T>>>,
    limit: usize,
    waker: Arc<Waker>,
}

impl<T> Mailbox<T> {
    pub fn new(limit: usize, waker: &Arc<Waker>) -> Self {
        Self { queue: Mutex::new(Some(VecDeque::new())), limit, waker: Arc::clone(waker) }
    }

    pub fn post(&self, item: T) -> Result<(), Error> {
        let posted = match &mut *lock(&self.queue) {
            None => Err(Error::Stopped),
            Some(queue) if queue.len() >= self.limit => Err(Error::Busy),
            Some(queue) => {
                queue.push_back(item);
                Ok(())
            }
        };
        self.waker.wake();
        posted
    }

    /// Takes at most `budget` items. Whatever it leaves, another wake-up follows for.
    pub fn take(&self, budget: usize) -> Vec<T> {
        let Ok(mut guard) = self.queue.try_lock() else { return Vec::new() };
        let Some(queue) = &mut *guard else { return Vec::new() };
        if queue.len() > budget {
            self.waker.wake();
        }
        queue.drain(..budget.min(queue.len())).collect()
    }

    pub fn close(&self) {
        let abandoned = lock(&self.queue).take();
        drop(abandoned);
    }
}
