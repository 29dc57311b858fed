//! etcd as the arbiter.
//!
//! The queue under `NAME/` is that of `etcdctl elect` and `etcdctl lock`: a key for each waiter,
//! named after its lease, of which the oldest holds the seat. All else is under `NAME.hustings/`.

mod client;
mod grpc;
mod proto;

use std::convert::Infallible;
use std::sync::Mutex;
use std::time::Duration;

use client::Client;
use hustings_core::{Boot, MemberId, Term};
use proto::{Compare, Event, KeyValue, Operation, Range, Txn};
use serde_json::Value;
use tokio::time::{sleep, timeout};
use tokio::{select, try_join};

use super::backend::{Backend, LULL, MAX_CONTENDERS, Vacancy};
use super::desk::{Bid, Desk, News, Task};
use super::net::{PATIENCE, Result};
use super::now;
use super::record::{Card, Holder, Notice, Record, decode, encode, identity};
use crate::config::{self, ConfigError};
use crate::lock;

/// This member's key in the queue.
#[derive(Clone, Copy, Default)]
struct Place {
    lease: i64,
    created: i64,
    posted: Option<Notice>,
    released: bool,
}

/// This member's card as it was last put up.
#[derive(Clone, Copy)]
struct Shown {
    lease: i64,
    life: Duration,
    card: Option<Card>,
}

pub struct Etcd {
    client: Client,
    queue: String,
    record: String,
    notice: String,
    cards: String,
    place: Mutex<Place>,
    shown: Mutex<Option<Shown>>,
}

impl Etcd {
    pub fn new(name: &str, settings: &config::Etcd) -> std::result::Result<Self, ConfigError> {
        Ok(Self {
            client: Client::new(settings)?,
            queue: format!("{name}/"),
            record: format!("{name}.hustings/record"),
            notice: format!("{name}.hustings/leader"),
            cards: format!("{name}.hustings/member/"),
            place: Mutex::default(),
            shown: Mutex::default(),
        })
    }

    fn key(&self, lease: i64) -> String {
        format!("{}{lease:x}", self.queue)
    }

    fn card_key(&self, id: MemberId) -> String {
        format!("{}{id}", self.cards)
    }

    async fn read(&self, ranges: impl IntoIterator<Item = Range>) -> Result<proto::TxnOutcome> {
        self.client
            .txn(Txn::always(ranges.into_iter().map(Operation::get).collect()), PATIENCE)
            .await
    }

    /// Keeps this member's lease alive, and does `success` if its key is still in the queue.
    async fn if_queued(&self, success: Vec<Operation>, limit: Duration) -> Result<bool> {
        let Place { lease, created, .. } = *lock(&self.place);
        let txn = Txn::when(Compare::created_at(&self.key(lease), created), success);
        let (alive, outcome) =
            try_join!(self.client.keep_alive(lease, limit), self.client.txn(txn, limit))?;
        Ok(alive && outcome.succeeded)
    }

    async fn enqueue(&self, card: &Card, bid: &Bid) -> Result<Place> {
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
    async fn advance(&self, place: Place, lease: Duration) -> Result<Option<Vacancy>> {
        loop {
            let ahead = Range::under(&self.queue).just_before(place.created);
            let own = Range::key(&self.key(place.lease));
            let seen = self.read([own, ahead, Range::key(&self.record)]).await?;
            if seen.found(0).iter().all(|own| own.create_revision != place.created) {
                return Ok(None);
            }
            let Some(ahead) = seen.found(1).first() else {
                return Ok(Some(Vacancy {
                    prior: value(seen.found(2).first()),
                    // etcd does not say whether a key ran out or was deleted under a live leader.
                    since: now(),
                    term: Term(place.created.unsigned_abs()),
                }));
            };
            let ahead = Range { key: ahead.key.clone(), ..Range::default() };
            let mut watch = self.client.watch(ahead, seen.revision(), lease).await?;
            while !watch.next().await?.iter().any(Event::is_deletion) {}
        }
    }

    /// Ends when this member is no longer in the queue.
    async fn stay_queued(&self, bid: &Bid) -> Result<()> {
        loop {
            sleep(bid.timing.lease.max(Duration::from_secs(1)) / 3).await;
            if !self.if_queued(Vec::new(), PATIENCE).await? {
                return Ok(());
            }
        }
    }

    /// Follows the notice, from a fresh read until it is gone or the queue behind it changes.
    async fn follow_once(&self, desk: &Desk) -> Result<()> {
        let lease = desk.wish().lease;
        let seen =
            self.read([Range::key(&self.notice), Range::under(&self.queue).oldest()]).await?;
        let mut notices =
            self.client.watch(Range::key(&self.notice), seen.revision(), lease).await?;
        let mut notice: Option<Notice> = value(seen.found(0).first());
        let latest = |events: Vec<Event>| value(events.last()?.entry.as_ref());
        desk.tell(News::Working(Task::Follow)).await;
        if notice.is_none() {
            let mut queue =
                self.client.watch(Range::under(&self.queue), seen.revision(), lease).await?;
            let first = seen.found(1).first().map(|first| {
                let name = if first.value.is_empty() { &first.key } else { &first.value };
                Holder::unannounced(&String::from_utf8_lossy(name))
            });
            desk.tell(News::Seen(first.unwrap_or(Holder::Nobody))).await;
            select! {
                events = notices.next() => notice = latest(events?),
                events = queue.next() => drop(events?),
            }
        }
        loop {
            while let Some(posted) = notice {
                desk.tell(News::Seen(Holder::Member(posted))).await;
                notice = latest(notices.next().await?);
                if notice.is_none() {
                    desk.tell(News::Seen(Holder::Nobody)).await;
                }
            }
            // The next leader's notice is usually on its way, and spares everyone a read.
            let spread = if desk.wish().crowded { lease.mul_f32(fastrand::f32()) } else { LULL };
            let Ok(events) = timeout(LULL * 2 + spread, notices.next()).await else {
                return Ok(());
            };
            notice = latest(events?);
        }
    }
}

fn value<T: serde::de::DeserializeOwned>(entry: Option<&KeyValue>) -> Option<T> {
    decode(&entry?.value)
}

impl Backend for Etcd {
    async fn follow(&self, desk: &Desk) -> Result<Infallible> {
        loop {
            self.follow_once(desk).await?;
        }
    }

    async fn roster(&self, desk: &Desk) -> Result<Infallible> {
        let cards = Range { limit: MAX_CONTENDERS.into(), ..Range::under(&self.cards) };
        let seen = self.read([cards.clone()]).await?;
        let mut watch = self.client.watch(cards, seen.revision(), desk.wish().lease).await?;
        desk.tell(News::Roster(
            seen.found(0).iter().filter_map(|entry| value(Some(entry))).collect(),
        ))
        .await;
        loop {
            for entry in watch.next().await?.into_iter().filter_map(|event| event.entry) {
                let id = entry.key.strip_prefix(self.cards.as_bytes()).and_then(decode);
                if let Some(news) = decode(&entry.value).map(News::Card).or(id.map(News::CardGone))
                {
                    desk.tell(news).await;
                }
            }
        }
    }

    async fn show(&self, card: &Card, life: Duration) -> Result<()> {
        let key = self.card_key(card.id);
        let shown = lock(&self.shown).filter(|shown| shown.life == life);
        let shown = match shown {
            Some(shown) if self.client.keep_alive(shown.lease, PATIENCE).await? => shown,
            _ => Shown { lease: self.client.grant(life).await?, life, card: None },
        };
        *lock(&self.shown) = Some(Shown { card: None, ..shown });
        let cheap = Range { serializable: true, ..Range::key(&key) };
        if shown.card != Some(*card) || self.read([cheap]).await?.found(0).is_empty() {
            let put = Operation::put(&key, encode(card), shown.lease);
            self.client.txn(Txn::always(vec![put]), PATIENCE).await?;
        }
        *lock(&self.shown) = Some(Shown { card: Some(*card), ..shown });
        Ok(())
    }

    async fn leave(&self, id: MemberId, boot: Boot) -> Result<()> {
        let key = self.card_key(id);
        for entry in self.read([Range::key(&key)]).await?.found(0) {
            if value(Some(entry)).is_some_and(|card: Card| card.boot == boot) {
                let same = Compare::holds(&key, entry.value.clone());
                self.client.txn(Txn::when(same, vec![Operation::delete(&key)]), PATIENCE).await?;
            }
        }
        Ok(())
    }

    async fn turn(&self, card: &Card, bid: &Bid) -> Result<Vacancy> {
        loop {
            let place = self.enqueue(card, bid).await?;
            select! {
                vacancy = self.advance(place, bid.timing.lease) => if let Some(vacancy) = vacancy? {
                    return Ok(vacancy);
                },
                dropped = self.stay_queued(bid) => dropped?,
            }
            self.withdraw().await;
        }
    }

    async fn take(&self, record: &Record, _: &Notice) -> Result<bool> {
        self.if_queued(vec![Operation::put(&self.record, encode(record), 0)], PATIENCE).await
    }

    async fn renew(&self, notice: &Notice, limit: Duration) -> Result<bool> {
        let Place { lease, created, posted, .. } = *lock(&self.place);
        // A renewal is a read, which needs no disk and adds no revision, unless the notice is
        // new or has been deleted.
        let step = if posted == Some(*notice) {
            Operation::get(Range::key(&self.notice))
        } else {
            Operation::put(&self.notice, encode(notice), lease)
        };
        let txn = Txn::when(Compare::created_at(&self.key(lease), created), vec![step]);
        let (alive, outcome) =
            try_join!(self.client.keep_alive(lease, limit), self.client.txn(txn, limit))?;
        let stands = posted != Some(*notice) || value(outcome.found(0).first()) == posted;
        lock(&self.place).posted = stands.then_some(*notice);
        Ok(alive && outcome.succeeded)
    }

    async fn release(&self, held: &Record, ended: &Record) -> Result<()> {
        let leave = Operation::delete(&self.key(lock(&self.place).lease));
        let txn = Txn {
            compare: vec![Compare::holds(&self.record, encode(held))],
            success: vec![Operation::put(&self.record, encode(ended), 0), leave.clone()],
            failure: vec![leave],
        };
        self.client.txn(txn, PATIENCE).await?;
        lock(&self.place).released = true;
        Ok(())
    }

    async fn withdraw(&self) {
        let Place { lease, released, .. } = std::mem::take(&mut *lock(&self.place));
        if released {
            // The notice goes with the lease, and wakes every member. The heir replaces it first.
            sleep(LULL * 2).await;
        }
        if lease != 0 {
            self.client.revoke(lease).await;
        }
    }

    fn abandon(&self) {
        *lock(&self.place) = Place::default();
    }

    fn claim(&self) -> Value {
        serde_json::json!([lock(&self.place).lease, *lock(&self.client.session)])
    }

    fn adopt(&self, claim: Value) {
        if let Ok((lease, session)) = serde_json::from_value(claim) {
            lock(&self.place).lease = lease;
            *lock(&self.client.session) = session;
        }
    }
}
