//! `GET /api/stream`. A page has no queue: each update is made when the last has been sent, from
//! the board as it then is.

use std::sync::Arc;
use std::time::Duration;

use hyper::StatusCode;
use serde::Serialize;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use super::{Refusal, Reply, flowing};
use crate::Lab;
use crate::lab::Mode;
use crate::page::{Election, Flight, Ms, Note, Scene, Timeline};
use crate::store::Summary;

const MAX_PAGES: usize = 200;
/// The longest time between updates.
const BEAT: Duration = Duration::from_millis(250);
/// News waits this long for what follows it, which also leaves the cores to a failover.
const GATHER: Duration = Duration::from_millis(10);

#[derive(Serialize)]
pub struct Update {
    now: Ms,
    epoch: Ms,
    fresh: bool,
    mode: Mode,
    scene: Scene,
    #[serde(skip_serializing_if = "Option::is_none")]
    timeline: Option<Timeline>,
    #[serde(skip_serializing_if = "Option::is_none")]
    elections: Option<Vec<Election>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    store: Option<Summary>,
    notes: Vec<Note>,
    flights: Vec<Flight>,
}

/// What a page has been told.
#[derive(Default)]
pub struct Told {
    notes: usize,
    flights: usize,
    timeline: Option<Timeline>,
    elections: Option<Vec<Election>>,
    store: Option<Summary>,
}

fn if_new<T: Clone + PartialEq>(told: &mut Option<T>, value: T) -> Option<T> {
    (told.as_ref() != Some(&value)).then(|| told.insert(value).clone())
}

impl Told {
    pub fn update(&mut self, lab: &Lab) -> Update {
        let (mode, now, fresh) = (lab.mode(), lab.now(), self.timeline.is_none());
        let board = lab.board();
        let mut flights = board.flights.since(&mut self.flights);
        flights.retain(|_| !fresh);
        flights.sort_by(|a, b| a.at.total_cmp(&b.at));
        Update {
            now,
            epoch: lab.epoch,
            fresh,
            mode,
            scene: board.scene(now),
            timeline: if_new(&mut self.timeline, board.timeline(now)),
            elections: if_new(&mut self.elections, board.elections.list()),
            store: if_new(&mut self.store, board.store.summary.clone()),
            notes: board.notes.since(&mut self.notes),
            flights,
        }
    }
}

pub fn subscribe(lab: Arc<Lab>) -> Result<Reply, Refusal> {
    if lab.news.receiver_count() >= MAX_PAGES {
        let cause = format!("{MAX_PAGES} pages are open, which is the limit");
        return Err((StatusCode::SERVICE_UNAVAILABLE, cause));
    }
    let next = |(lab, mut news, mut told): (Arc<Lab>, watch::Receiver<()>, Told)| async move {
        if told.timeline.is_some() && timeout(BEAT, news.changed()).await.is_ok() {
            sleep(GATHER).await;
        }
        news.mark_unchanged();
        let json = serde_json::to_string(&told.update(&lab)).ok()?;
        Some((format!("data: {json}\n\n"), (lab, news, told)))
    };
    let news = lab.news.subscribe();
    let updates = futures_util::stream::unfold((lab, news, Told::default()), next);
    Ok(flowing("text/event-stream", updates))
}
