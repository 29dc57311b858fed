//! The sample job: it sells a numbered seat each second, as a primary with the only copy would.

use std::io::{self, Write as _};
use std::time::Duration;

use hustings_api::Client;
use serde::de::DeserializeOwned;
use tokio::time::{MissedTickBehavior, interval};

use crate::store::{Opening, Write};

const PERIOD: Duration = Duration::from_secs(1);

async fn ask<T: DeserializeOwned>(store: &Client, target: &str) -> Option<T> {
    store.post_json(target, &()).await.ok()?.json().ok()
}

/// Writes to the store of the dashboard at `store`, and says when its writes begin to conflict or
/// to be refused. It reads the next seat only once, and counts on from there.
///
/// # Errors
/// If its output is closed.
pub async fn job(store: Option<String>) -> io::Result<!> {
    let [id, term] =
        ["HUSTINGS_ID", "HUSTINGS_TERM"].map(|name| std::env::var(name).unwrap_or_default());
    let say = |text: &str| {
        io::stdout().write_all(format!("    sample job on member {id}: {text}\n").as_bytes())
    };
    say(&format!("started, with term {term} as its token"))?;
    let Some(store) = store else { return std::future::pending().await };
    let (store, who) = (Client::new(store, PERIOD), format!("member={id}&term={term}"));
    let (mut ticks, mut next, mut told) = (interval(PERIOD), None, Vec::new());
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        ticks.tick().await;
        if next.is_none() {
            next = ask(&store, &format!("/api/store/open?{who}")).await;
        }
        let Some(Opening { session, seat }) = next else { continue };
        let target = format!("/api/store/write?{who}&session={session}&seat={seat}");
        let write: Option<Write> = ask(&store, &target).await;
        next = write.map(|_| Opening { session, seat: seat.saturating_add(1) });
        if let Some(write) = write.filter(|it| it.is_harmful() && !told.contains(&it.fenced)) {
            told.push(write.fenced);
            say(&write.to_string())?;
        }
    }
}
