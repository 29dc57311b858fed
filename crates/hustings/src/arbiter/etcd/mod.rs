//! etcd as the arbiter.
//!
//! The queue under `NAME/` is that of `etcdctl elect` and `etcdctl lock`: a key for each waiter,
//! named after its lease, of which the oldest holds the seat. All else is under `NAME.hustings/`.

mod client;
mod grpc;
mod proto;
mod queue;
#[cfg(test)]
mod tests;

use std::sync::Mutex;
use std::time::Duration;

use client::Client;
use hustings_core::{Boot, MemberId};
use proto::{Compare, Event, KeyValue, Operation, Range, Txn};
use queue::Place;
use serde_json::Value;
use tokio::select;
use tokio::time::{sleep, timeout};

use super::backend::{Backend, LULL, MAX_CONTENDERS, Vacancy};
use super::desk::{Bid, Desk, News, Task};
use super::net::{PATIENCE, Result};
use super::record::{Card, Holder, Notice, Record, decode, encode};
use crate::config::{self, ConfigError};
use crate::lock;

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
    doubt: String,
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
            doubt: format!("{name}.hustings/doubt"),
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
    async fn follow(&self, desk: &Desk) -> Result<!> {
        loop {
            self.follow_once(desk).await?;
        }
    }

    async fn roster(&self, desk: &Desk) -> Result<!> {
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
                vacancy = self.advance(place, &bid.timing) => if let Some(vacancy) = vacancy? {
                    return Ok(vacancy);
                },
                dropped = self.stay_queued(bid) => dropped?,
            }
            self.withdraw().await;
        }
    }

    async fn take(&self, record: &Record, _: &Notice) -> Result<bool> {
        // A6: this counts as a renewal.
        let steps =
            vec![Operation::put(&self.record, encode(record), 0), Operation::delete(&self.doubt)];
        Ok(self.if_queued(steps, PATIENCE).await?.is_some())
    }

    async fn renew(&self, notice: &Notice, limit: Duration) -> Result<bool> {
        let Place { lease, posted, .. } = *lock(&self.place);
        // A renewal is a read, which needs no disk and adds no revision, unless the notice is
        // new or has been deleted.
        let step = if posted == Some(*notice) {
            Operation::get(Range::key(&self.notice))
        } else {
            Operation::put(&self.notice, encode(notice), lease)
        };
        let steps = vec![step, Operation::get(Range::key(&self.doubt))];
        let Some(seen) = self.if_queued(steps, limit).await? else { return Ok(false) };
        let stands = posted != Some(*notice) || value(seen.found(0).first()) == posted;
        lock(&self.place).posted = stands.then_some(*notice);
        // A6.
        Ok(seen.found(1).is_empty()
            || self.if_queued(vec![Operation::delete(&self.doubt)], limit).await?.is_some())
    }

    async fn redeclare(&self, record: &Record, limit: Duration) -> Result<bool> {
        let put = Operation::put(&self.record, encode(record), 0);
        Ok(self.if_queued(vec![put], limit).await?.is_some())
    }

    async fn read_notice(&self) -> Result<Option<Notice>> {
        Ok(value(self.read([Range::key(&self.notice)]).await?.found(0).first()))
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
