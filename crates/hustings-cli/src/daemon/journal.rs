//! Takes each event to the log, the counters and the event stream.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use hustings::RecvError;
use hustings_api::Record;
use hustings_core::{ElectionEvent, Event, HostEvent, Level};
use tokio::time::Instant;

use super::log::Log;
use super::{Member, systemd};

/// A near miss is a warning in the status for this long.
const NEAR_MISS_MEMORY: Duration = Duration::from_hours(1);

/// What is remembered of the events so far.
#[derive(Default)]
pub struct Tally {
    /// How many there were of each kind.
    pub kinds: BTreeMap<String, u64>,
    /// How many never reached the log.
    pub unlogged: u64,
    /// Why the health check fails, if it does.
    pub sickness: Option<String>,
    /// What the check printed when its verdict last changed. The API never shows it.
    pub check_output: String,
    /// Why the last reload was refused, if it was.
    pub refused_reload: Option<String>,
    /// The latest near miss.
    near_miss: Option<(Instant, String)>,
}

impl Tally {
    fn count(&mut self, record: &Record) {
        let kind = serde_json::json!(record.event)["kind"].as_str().map(str::to_owned);
        *self.kinds.entry(kind.unwrap_or_default()).or_default() += 1;
        if let Some(Event::Election(ElectionEvent::NearMiss { .. })) = record.event {
            self.near_miss =
                Some((Instant::now(), format!("at {}, {}", record.time, record.message)));
        }
    }

    fn for_log<'a>(&self, record: &'a Record) -> Cow<'a, Record> {
        let mut line = Cow::Borrowed(record);
        if matches!(
            record.event,
            Some(Event::Host(HostEvent::HealthChanged { passing: false, .. }))
        ) && !self.check_output.is_empty()
        {
            line.to_mut().message = format!("{} {}", record.message, self.check_output);
        }
        line
    }

    /// What an operator should look at.
    pub fn warnings(&self) -> Vec<String> {
        let near_miss = self.near_miss.as_ref().filter(|(at, _)| at.elapsed() < NEAR_MISS_MEMORY);
        [
            self.sickness
                .as_ref()
                .map(|cause| format!("this member's health check fails: {cause}")),
            self.refused_reload.as_ref().map(|cause| {
                format!("the last reload was refused, so the file is not in use: {cause}")
            }),
            near_miss.map(|(_, text)| text.clone()),
        ]
        .into_iter()
        .flatten()
        .collect()
    }
}

/// Runs until the member has stopped and its last events are written. The elector holds events
/// back until a failover is over, so none of this competes with one.
pub async fn keep(member: Arc<Member>, log: Log) {
    let mut events = member.elector.events_with_history();
    let mut missed = 0;
    loop {
        let mut next = events.recv().await;
        if next == Err(RecvError::Closed) {
            return log.finish().await;
        }
        let mut records = Vec::new();
        loop {
            match next {
                Ok(record) => records.push(Record::from(record)),
                Err(RecvError::Lagged(count)) => {
                    missed += count;
                    member.tally().unlogged += count;
                    member.hub.disconnect_all();
                }
                Err(RecvError::Empty | RecvError::Closed) => break,
            }
            next = events.try_recv();
        }
        for record in &records {
            member.tally().count(record);
            let line = member.tally().for_log(record);
            if record.level > Level::Debug && !write(&log, &line, &mut missed) {
                member.tally().unlogged += 1;
            }
        }
        member.hub.publish(records);
        systemd::describe(&member.elector);
    }
}

/// Writes a line, after a word on those that were `missed` before it.
fn write(log: &Log, record: &Record, missed: &mut u64) -> bool {
    if *missed > 0 {
        let event = Event::Host(HostEvent::LogDropped { lines: *missed });
        let (level, message) = (event.level(), event.to_string());
        let notice = Record { level, message, event: Some(event), ..record.clone() };
        if log.write(&notice) {
            *missed = 0;
        }
    }
    let written = *missed == 0 && log.write(record);
    *missed += u64::from(!written);
    written
}
