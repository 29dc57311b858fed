//! A Kubernetes Lease as the arbiter.
//!
//! The Lease `NAME` is the seat, and can be shared with client-go. Its annotations hold the record
//! and the notice. Each member's card is a Lease of its own, `NAME-member-ID`.

mod access;
mod client;
mod lease;
mod plugin;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::Duration;

use access::Access;
use client::Client;
use hustings_core::{Boot, Instant, MemberId};
use hyper::{Method, StatusCode};
use lease::{CARD, Lease, NOTICE, RECORD, Sighting};
use serde_json::json;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use super::backend::{Backend, LULL, MAX_CONTENDERS, Vacancy};
use super::desk::{Bid, Desk, News, Task};
use super::net::{Fault, PATIENCE, Result};
use super::now;
use super::record::{Card, Holder, Notice, Record, identity, seconds};
use crate::config::{self, ConfigError};
use crate::lock;

/// The label of cards, whose value is the election's name.
const ELECTION: &str = "hustings/election";
/// How often a write is tried while others change the Lease's metadata.
const TRIES: usize = 4;

pub struct Kubernetes {
    client: Client,
    name: String,
    /// The path of the namespace's Leases.
    leases: String,
    sighting: watch::Sender<Option<Sighting>>,
    /// The Lease as this member last wrote it, or found it free.
    own: Mutex<Option<Lease>>,
    /// Each card's version, and until when it counts as alive.
    cards: Mutex<BTreeMap<MemberId, (String, Option<Instant>)>>,
}

impl Kubernetes {
    pub fn new(
        name: &str,
        settings: &config::Kubernetes,
    ) -> std::result::Result<Self, ConfigError> {
        let access = Access::find(settings)?;
        if access.url.tls {
            access.trust.connector("http/1.1")?;
        }
        let namespace = settings.namespace.as_ref().or(access.namespace.as_ref());
        let namespace = namespace.map_or("default", String::as_str);
        config::check_kubernetes_name("namespace", namespace)?;
        let (namespace, context) = (namespace.to_owned(), access.context.clone());
        Ok(Self {
            name: name.to_owned(),
            leases: format!("/apis/coordination.k8s.io/v1/namespaces/{namespace}/leases"),
            client: Client::new(
                config::Kubernetes { namespace: Some(namespace), context, ..settings.clone() },
                &access,
            ),
            sighting: watch::Sender::new(None),
            own: Mutex::default(),
            cards: Mutex::default(),
        })
    }

    fn path(&self, name: &str) -> String {
        format!("{}/{name}", self.leases)
    }

    fn card_name(&self, id: MemberId) -> String {
        format!("{}-member-{id}", self.name)
    }

    async fn get(&self, name: &str, limit: Duration) -> Result<Option<Lease>> {
        Ok(self.client.call(Method::GET, &self.path(name), None, limit).await?.object().map(Lease))
    }

    /// Writes the seat, unless it has changed or been deleted since it was read.
    async fn put(&self, lease: &Lease, limit: Duration) -> Result<bool> {
        let answer =
            self.client.call(Method::PUT, &self.path(&self.name), Some(&lease.0), limit).await?;
        let written = answer.object().map(Lease);
        lock(&self.own).clone_from(&written);
        Ok(written.is_some())
    }

    /// Changes the seat, for as long as `change` finds it to be this member's.
    async fn amend(&self, limit: Duration, change: impl Fn(&mut Lease) -> bool) -> Result<bool> {
        for _ in 0..TRIES {
            let known = lock(&self.own).clone();
            let lease = if known.is_some() { known } else { self.get(&self.name, limit).await? };
            let Some(mut lease) = lease else { return Ok(false) };
            if !change(&mut lease) {
                return Ok(false);
            }
            if self.put(&lease, limit).await? {
                return Ok(true);
            }
        }
        Err(Fault::new("others keep changing the Lease"))
    }

    fn see(&self, lease: Option<Lease>) -> Sighting {
        let sighting = Sighting::after(self.sighting.borrow().as_ref(), lease, now());
        self.sighting.send_replace(Some(sighting.clone()));
        sighting
    }

    /// Notes a card's heartbeat. Gives the card if it counts as alive.
    fn hear(&self, lease: &Lease) -> Option<Card> {
        let card: Card = lease.note(CARD)?;
        let mut cards = lock(&self.cards);
        let (version, until) = cards.entry(card.id).or_default();
        if version != lease.version() {
            (*version, *until) = (lease.version().to_owned(), Some(now() + lease.duration()));
        }
        until.map(|_| card)
    }

    fn lapsed_card(&self) -> Option<MemberId> {
        let now = now();
        lock(&self.cards)
            .iter_mut()
            .find_map(|(&id, (_, until))| until.take_if(|until| *until <= now).map(|_| id))
    }
}

impl Backend for Kubernetes {
    async fn follow(&self, desk: &Desk) -> Result<!> {
        let query = format!("{}?fieldSelector=metadata.name%3D{}", self.leases, self.name);
        let mut told = None;
        loop {
            let (mut found, mut watch) = self.client.list_and_watch(&query).await?;
            let (mut sighting, mut heard) = (self.see(found.pop().map(Lease)), now());
            loop {
                let lease = sighting.lease.as_ref();
                lease.map(Lease::check_uncoordinated).transpose()?;
                let left = sighting.free_at().since(now());
                let holder =
                    lease.filter(|_| !left.is_zero()).map_or(Holder::Nobody, Lease::holder);
                // A holder renews within half its lease, so a watch that is quiet for longer may
                // have stalled. Another program's lease may be longer than ours.
                let theirs = if matches!(holder, Holder::Stranger(_)) {
                    sighting.life()
                } else {
                    Duration::ZERO
                };
                let patience = (heard + desk.wish().lease.max(theirs) / 2).since(now());
                if told.is_none() {
                    desk.tell(News::Working(Task::Follow)).await;
                }
                if told.replace(holder.clone()).as_ref() != Some(&holder) {
                    desk.tell(News::Seen(holder)).await;
                }
                let runs_out = !left.is_zero() && left < patience;
                match timeout(if runs_out { left } else { patience }, watch.next()).await {
                    Ok(Some(change)) => {
                        (sighting, heard) =
                            (self.see((!change.deleted).then_some(Lease(change.object))), now());
                    }
                    Err(_) if runs_out => {}
                    Err(_) => break,
                    Ok(None) => break sleep(LULL).await,
                }
            }
        }
    }

    async fn roster(&self, desk: &Desk) -> Result<!> {
        let query = format!("{}?labelSelector={ELECTION}%3D{}", self.leases, self.name);
        loop {
            let (found, mut watch) = self.client.list_and_watch(&query).await?;
            let found = found.into_iter().take(MAX_CONTENDERS.into());
            desk.tell(News::Roster(found.filter_map(|object| self.hear(&Lease(object))).collect()))
                .await;
            // This member's own card beats, so a watch that is quiet for long has stalled.
            while let Ok(Some(change)) = timeout(desk.wish().card_life() / 2, watch.next()).await {
                let lease = Lease(change.object);
                if !change.deleted
                    && let Some(card) = self.hear(&lease)
                {
                    desk.tell(News::Card(card)).await;
                } else if let Some(Card { id, .. }) = lease.note(CARD).filter(|_| change.deleted) {
                    lock(&self.cards).remove(&id);
                    desk.tell(News::CardGone(id)).await;
                }
                while let Some(id) = self.lapsed_card() {
                    desk.tell(News::CardGone(id)).await;
                }
            }
            sleep(LULL).await;
        }
    }

    async fn show(&self, card: &Card, life: Duration) -> Result<()> {
        self.client.give_way().await;
        let name = self.card_name(card.id);
        let mut lease = Lease::named(&name);
        lease.0["metadata"]["labels"] = json!({ ELECTION: self.name });
        lease.give_to(&identity(card.id, card.boot), seconds(life));
        lease.annotate(CARD, card);
        let path = format!("{}?fieldManager=hustings&force=true", self.path(&name));
        self.client.call(Method::PATCH, &path, Some(&lease.0), PATIENCE).await?.success().map(drop)
    }

    async fn leave(&self, id: MemberId, boot: Boot) -> Result<()> {
        let name = self.card_name(id);
        let own = |lease: &Lease| lease.note(CARD).is_some_and(|card: Card| card.boot == boot);
        if let Some(lease) = self.get(&name, PATIENCE).await?.filter(own) {
            let options = json!({ "preconditions": { "resourceVersion": lease.version() } });
            self.client.call(Method::DELETE, &self.path(&name), Some(&options), PATIENCE).await?;
        }
        Ok(())
    }

    async fn turn(&self, _: &Card, _: &Bid) -> Result<Vacancy> {
        let mut sightings = self.sighting.subscribe();
        loop {
            let sighting = sightings.borrow_and_update().clone();
            let left = sighting.as_ref().map_or(PATIENCE, |it| it.free_at().since(now()));
            match sighting.filter(|_| left.is_zero()) {
                Some(Sighting { lease: Some(lease), since, owed_until: not_before }) => {
                    lease.check_uncoordinated()?;
                    let (prior, term) = (lease.note(RECORD), lease.next_term()?);
                    *lock(&self.own) = Some(lease);
                    return Ok(Vacancy { prior, since, not_before, term });
                }
                // It is made empty and then taken, because a term needs a version to start from.
                Some(Sighting { lease: None, .. }) => {
                    let empty = Lease::named(&self.name);
                    let answer = self
                        .client
                        .call(Method::POST, &self.leases, Some(&empty.0), PATIENCE)
                        .await?;
                    if answer.status != StatusCode::CONFLICT {
                        answer.success()?;
                    }
                    let _ = timeout(PATIENCE, sightings.changed()).await;
                }
                None => drop(timeout(left, sightings.changed()).await),
            }
        }
    }

    async fn take(&self, record: &Record, notice: &Notice) -> Result<bool> {
        let Some(mut lease) = lock(&self.own).take() else { return Ok(false) };
        lease.take(record);
        lease.annotate(NOTICE, notice);
        let won = self.put(&lease, PATIENCE).await?;
        if !won {
            // The watch has yet to bring the change that came first.
            sleep(LULL).await;
        }
        Ok(won)
    }

    async fn renew(&self, notice: &Notice, limit: Duration) -> Result<bool> {
        self.amend(limit, |lease| {
            lease.renew();
            lease.annotate(NOTICE, notice);
            lease.held().is_some_and(|record| record.ticket == notice.ticket)
        })
        .await
    }

    async fn redeclare(&self, record: &Record, limit: Duration) -> Result<bool> {
        self.amend(limit, |lease| {
            let ours = lease.held().is_some_and(|held| held.ticket == record.ticket);
            lease.declare(record);
            ours
        })
        .await
    }

    async fn read_notice(&self) -> Result<Option<Notice>> {
        Ok(match self.get(&self.name, PATIENCE).await?.map(|lease| lease.holder()) {
            Some(Holder::Member(notice)) => Some(notice),
            _ => None,
        })
    }

    async fn release(&self, held: &Record, ended: &Record) -> Result<()> {
        let release = |lease: &mut Lease| {
            let ours = lease.held() == Some(*held);
            lease.give_to("", 1);
            lease.annotate(RECORD, ended);
            ours
        };
        self.amend(PATIENCE, release).await.map(drop)
    }

    fn pin(&self, settings: &mut config::Backend) {
        *settings = config::Backend::Kubernetes(self.client.settings.clone());
    }
}
