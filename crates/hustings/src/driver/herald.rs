//! Carries records from the protocol's thread to observers, once the urgent work is over.

use std::sync::Arc;
use std::sync::mpsc::{self, SyncSender};
use std::time::{Duration, SystemTime};
use std::{io, mem};

use hustings_core::{Event, Instant, MemberId, Term};

use super::Shared;
use crate::{Record, Traffic, now};

/// Observers wake this long after the first thing that they are told of. A failover is over by
/// then, so they do not compete with it for a core.
const DELAY: Duration = Duration::from_millis(4);
/// If the thread falls behind by this many batches, later ones are lost, and readers are told.
const MAX_BATCHES: usize = 64;

struct Batch {
    events: Vec<Record<Event>>,
    traffic: Vec<Record<Traffic>>,
    changed: bool,
}

/// Records of one stream that have not left the protocol's thread.
struct Pending<T> {
    records: Vec<Record<T>>,
    seq: u64,
}

impl<T> Pending<T> {
    fn push(&mut self, at: Instant, id: MemberId, term: Term, event: T) {
        let wall = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let unix_us = wall.saturating_sub(now().since(at)).as_micros().try_into().unwrap_or(0);
        self.records.push(Record { seq: self.seq, unix_us, boot_ns: at.0, id, term, event });
        self.seq += 1;
    }
}

/// The protocol's end of the thread that wakes observers. When it is dropped, that thread passes
/// on what is left and then says that the member has stopped.
pub struct Herald {
    id: MemberId,
    batches: SyncSender<Batch>,
    events: Pending<Event>,
    traffic: Pending<Traffic>,
    changed: bool,
    due: Option<Instant>,
}

impl Herald {
    pub fn start(shared: Arc<Shared>) -> io::Result<Self> {
        let id = shared.id;
        let (batches, incoming) = mpsc::sync_channel::<Batch>(MAX_BATCHES);
        crate::spawn("events", move || {
            for batch in incoming {
                shared.events.publish(batch.events);
                shared.traffic.publish(batch.traffic);
                if batch.changed {
                    shared.changes.raise();
                }
            }
            shared.close();
        })?;
        Ok(Self {
            id,
            batches,
            events: Pending { records: Vec::new(), seq: 0 },
            traffic: Pending { records: Vec::new(), seq: 0 },
            changed: false,
            due: None,
        })
    }

    pub fn event(&mut self, at: Instant, term: Term, event: Event) {
        self.events.push(at, self.id, term, event);
        self.schedule();
    }

    pub fn traffic(&mut self, term: Term, traffic: Traffic) {
        self.traffic.push(now(), self.id, term, traffic);
        self.schedule();
    }

    pub fn standing_changed(&mut self) {
        self.changed = true;
        self.schedule();
    }

    pub const fn due(&self) -> Option<Instant> {
        self.due
    }

    fn schedule(&mut self) {
        self.due.get_or_insert_with(|| now() + DELAY);
    }

    pub fn flush(&mut self) {
        self.due = None;
        let events = mem::take(&mut self.events.records);
        let traffic = mem::take(&mut self.traffic.records);
        let changed = mem::take(&mut self.changed);
        if self.batches.try_send(Batch { events, traffic, changed }).is_err() && changed {
            self.standing_changed();
        }
    }
}

impl Drop for Herald {
    fn drop(&mut self) {
        self.flush();
    }
}
