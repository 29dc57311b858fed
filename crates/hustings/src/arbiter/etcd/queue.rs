//! Waiting in etcd's queue for the seat.

use std::time::Duration;

use hustings_core::{Instant, Term, Timing};
use tokio::time::sleep;
use tokio::{select, try_join};

use super::proto::{Compare, Event, KeyValue, Operation, Range, Txn, TxnOutcome};
use super::{Etcd, value};
use crate::arbiter::backend::Vacancy;
use crate::arbiter::desk::Bid;
use crate::arbiter::net::{PATIENCE, Result};
use crate::arbiter::record::{Card, IDENTITY, Notice, identity};
use crate::{lock, now};

/// This member's key in the queue.
#[derive(Clone, Copy, Default)]
pub struct Place {
    pub lease: i64,
    pub created: i64,
    pub posted: Option<Notice>,
    pub released: bool,
}

/// A6: while the key of this creation revision stands, no renewal sent after `since` has counted.
#[derive(Clone, Copy)]
struct Doubt {
    created: i64,
    since: Instant,
}

impl Doubt {
    fn stands(&self, found: &[KeyValue]) -> bool {
        found.iter().any(|entry| entry.create_revision == self.created)
    }
}

impl Etcd {
    /// Keeps this member's lease alive, and does `steps` if its key is still in the queue.
    pub(super) async fn if_queued(
        &self,
        steps: Vec<Operation>,
        limit: Duration,
    ) -> Result<Option<TxnOutcome>> {
        let Place { lease, created, .. } = *lock(&self.place);
        let txn = Txn::when(Compare::created_at(&self.key(lease), created), steps);
        let (alive, outcome) =
            try_join!(self.client.keep_alive(lease, limit), self.client.txn(txn, limit))?;
        Ok((alive && outcome.succeeded).then_some(outcome))
    }

    pub(super) async fn enqueue(&self, card: &Card, bid: &Bid) -> Result<Place> {
        // Other programs know nothing of stop time, so etcd's own lease covers it.
        let lease = self.client.grant(bid.hold()).await?;
        *lock(&self.place) = Place { lease, ..Place::default() };
        let put = Operation::put(&self.key(lease), identity(card.id, card.boot), lease);
        let created = self.client.txn(Txn::always(vec![put]), PATIENCE).await?.revision();
        let mut place = lock(&self.place);
        place.created = created;
        Ok(*place)
    }

    /// Watches the one key ahead, until none is. Gives nothing if this member's own is gone.
    pub(super) async fn advance(&self, place: Place, timing: &Timing) -> Result<Option<Vacancy>> {
        let mut doubt: Option<Doubt> = None;
        loop {
            let ahead = Range::under(&self.queue).just_before(place.created);
            let own = Range::key(&self.key(place.lease));
            let seen =
                self.read([own, ahead, Range::key(&self.record), Range::key(&self.doubt)]).await?;
            if seen.found(0).iter().all(|own| own.create_revision != place.created) {
                return Ok(None);
            }
            let Some(ahead) = seen.found(1).first() else {
                // etcd does not say whether a key ran out or was deleted under a live leader.
                let standing = doubt.filter(|doubt| doubt.stands(seen.found(3)));
                return Ok(Some(Vacancy {
                    prior: value(seen.found(2).first()),
                    since: standing.map_or_else(now, |doubt| doubt.since),
                    not_before: Instant::default(),
                    term: Term(place.created.unsigned_abs()),
                }));
            };
            let key = Range { key: ahead.key.clone(), ..Range::default() };
            let mut watch = self.client.watch(key, seen.revision(), timing.lease).await?;
            let gone = async {
                while !watch.next().await?.iter().any(Event::is_deletion) {}
                Result::Ok(())
            };
            select! {
                gone = gone => gone?,
                Err(fault) = self.suspect(ahead, timing.heartbeat, &mut doubt),
                    if ahead.value.starts_with(IDENTITY.as_bytes()) => return Err(fault),
            }
        }
    }

    /// Casts a doubt whenever the member `ahead` seems silent. A wrong guess costs two writes.
    async fn suspect(
        &self,
        ahead: &KeyValue,
        heartbeat: Duration,
        doubt: &mut Option<Doubt>,
    ) -> Result<!> {
        loop {
            sleep(heartbeat).await;
            if self.client.neglect(ahead.lease).await? < heartbeat * 3 / 2 {
                continue;
            }
            let get = Operation::get(Range::key(&self.doubt));
            let put = Operation::put(&self.doubt, String::new(), lock(&self.place).lease);
            let txn = Txn {
                compare: vec![Compare::created_at(&self.doubt, 0)],
                success: vec![put, get.clone()],
                failure: vec![get],
            };
            let seen = self.client.txn(txn, PATIENCE).await?;
            let found = seen.found(seen.succeeded.into());
            let fresh = |entry: &KeyValue| Doubt { created: entry.create_revision, since: now() };
            *doubt = doubt.filter(|doubt| doubt.stands(found)).or(found.first().map(fresh));
        }
    }

    /// Ends when this member is no longer in the queue.
    pub(super) async fn stay_queued(&self, bid: &Bid) -> Result<()> {
        loop {
            sleep(bid.timing.lease.max(Duration::from_secs(1)) / 3).await;
            if self.if_queued(Vec::new(), PATIENCE).await?.is_none() {
                return Ok(());
            }
        }
    }
}
