//! Streams of records that any number of readers follow, each at its own pace.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use hustings_core::{MemberId, Term};
use serde::{Deserialize, Serialize};

use crate::lock;
use crate::signal::{Signal, block_for, block_on};

/// Something that happened, with when and where.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Record<T> {
    /// Counts the records of one stream from 0.
    pub seq: u64,
    /// The wall clock, in microseconds since 1970. It is for people; it can step.
    pub unix_us: u64,
    /// The clock of [`now`](crate::now), in nanoseconds.
    pub boot_ns: u64,
    /// The member on which it happened.
    pub id: MemberId,
    /// The latest leadership that the member knew of.
    pub term: Term,
    /// What happened.
    #[serde(flatten)]
    pub event: T,
}

/// Why a [`Subscription`] gave no record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum RecvError {
    /// The reader fell behind, and this many records are lost to it. Later ones follow.
    #[error("fell behind and lost {0} records")]
    Lagged(u64),
    /// The member has stopped, and every record has been read.
    #[error("the member has stopped")]
    Closed,
    /// No record has come yet.
    #[error("no record yet")]
    Empty,
}

/// The latest records of one stream.
#[derive(Debug)]
pub(crate) struct Feed<T> {
    ring: Mutex<Ring<T>>,
    capacity: usize,
    readers: AtomicUsize,
    signal: Signal,
}

#[derive(Debug)]
struct Ring<T> {
    records: VecDeque<Record<T>>,
    next: u64,
    closed: bool,
}

impl<T> Feed<T> {
    pub fn new(capacity: usize) -> Arc<Self> {
        let ring = Mutex::new(Ring { records: VecDeque::new(), next: 0, closed: false });
        Arc::new(Self { ring, capacity, readers: AtomicUsize::new(0), signal: Signal::default() })
    }

    pub fn has_readers(&self) -> bool {
        self.readers.load(Relaxed) > 0
    }

    /// Adds records, whose numbers must rise. A gap in them is a loss that readers are told of.
    pub fn publish(&self, records: Vec<Record<T>>) {
        if records.is_empty() {
            return;
        }
        let mut ring = lock(&self.ring);
        for record in records {
            if ring.records.len() == self.capacity {
                ring.records.pop_front();
            }
            ring.next = record.seq + 1;
            ring.records.push_back(record);
        }
        drop(ring);
        self.signal.raise();
    }

    pub fn close(&self) {
        lock(&self.ring).closed = true;
        self.signal.raise();
    }

    pub fn subscribe(self: &Arc<Self>, with_history: bool) -> Subscription<T> {
        self.readers.fetch_add(1, Relaxed);
        let ring = lock(&self.ring);
        let oldest = ring.records.front().filter(|_| with_history);
        Subscription { feed: Arc::clone(self), next: oldest.map_or(ring.next, |record| record.seq) }
    }
}

/// One reader's place in a member's stream of records.
///
/// A reader that falls behind holds up nothing: it loses records, and is told how many.
///
/// ```
/// use hustings::{ElectionEvent, Event, testing::Cluster};
///
/// let cluster = Cluster::new(1)?;
/// let mut events = cluster.elector(1).events();
/// let lead = cluster.elector(1).lead_blocking()?;
/// while events.recv_blocking()?.event != Event::Election(ElectionEvent::Leading) {}
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Subscription<T> {
    feed: Arc<Feed<T>>,
    next: u64,
}

impl<T: Clone> Subscription<T> {
    /// The next record, if it has come.
    ///
    /// # Errors
    /// Why there is none.
    pub fn try_recv(&mut self) -> Result<Record<T>, RecvError> {
        let ring = lock(&self.feed.ring);
        match ring.records.get(ring.records.partition_point(|record| record.seq < self.next)) {
            None if ring.closed => Err(RecvError::Closed),
            None => Err(RecvError::Empty),
            Some(record) if record.seq > self.next => {
                Err(RecvError::Lagged(record.seq - std::mem::replace(&mut self.next, record.seq)))
            }
            Some(record) => {
                self.next += 1;
                Ok(record.clone())
            }
        }
    }

    /// Waits for the next record. Cancelling the wait loses none.
    ///
    /// # Errors
    /// If records were lost, or the member has stopped.
    pub async fn recv(&mut self) -> Result<Record<T>, RecvError> {
        let feed = Arc::clone(&self.feed);
        let look = || Some(self.try_recv()).filter(|next| !matches!(next, Err(RecvError::Empty)));
        feed.signal.until(look).await
    }

    /// Blocks until the next record.
    ///
    /// # Errors
    /// If records were lost, or the member has stopped.
    pub fn recv_blocking(&mut self) -> Result<Record<T>, RecvError> {
        block_on(self.recv())
    }

    /// Blocks until the next record, for at most `timeout`.
    ///
    /// # Errors
    /// Why there is none.
    pub fn recv_timeout(&mut self, timeout: Duration) -> Result<Record<T>, RecvError> {
        block_for(timeout, self.recv()).unwrap_or(Err(RecvError::Empty))
    }
}

impl<T> Drop for Subscription<T> {
    fn drop(&mut self) {
        self.feed.readers.fetch_sub(1, Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn records(numbers: std::ops::Range<u64>) -> Vec<Record<()>> {
        let (id, term) = (MemberId(1), Term(1));
        numbers.map(|seq| Record { seq, unix_us: 0, boot_ns: 0, id, term, event: () }).collect()
    }

    fn next(reader: &mut Subscription<()>) -> Result<u64, RecvError> {
        reader.try_recv().map(|record| record.seq)
    }

    #[test]
    fn a_slow_reader_is_told_how_many_records_it_lost() {
        let feed = Feed::new(2);
        let mut reader = feed.subscribe(false);
        feed.publish(records(0..5));
        feed.close();
        let read = [(); 4].map(|()| next(&mut reader));
        assert_eq!(read, [Err(RecvError::Lagged(3)), Ok(3), Ok(4), Err(RecvError::Closed)]);
    }

    #[test]
    fn records_that_were_never_published_count_as_lost() {
        let feed = Feed::new(8);
        feed.publish(records(0..1));
        feed.publish(records(3..4));
        let mut reader = feed.subscribe(true);
        let read = [(); 4].map(|()| next(&mut reader));
        assert_eq!(read, [Ok(0), Err(RecvError::Lagged(2)), Ok(3), Err(RecvError::Empty)]);
        assert_eq!(next(&mut feed.subscribe(false)), Err(RecvError::Empty));
    }
}
