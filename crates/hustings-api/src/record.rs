//! An event with its time and place: a line of the log, and an item of the event stream.

use std::fmt;
use std::time::SystemTime;

use anstyle::{AnsiColor, Style};
use hustings_core::{ElectionEvent, Event, Instant, Level, MemberId, Term};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::Plain;

/// An event with its time and place. In JSON it is one flat object.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Record {
    /// The wall time, in RFC 3339.
    pub time: String,
    /// The same, in microseconds since 1970.
    pub time_us: i64,
    /// The time on the member's `CLOCK_BOOTTIME`.
    pub at_ns: Instant,
    /// Numbers the records of one process.
    pub seq: u64,
    /// The member.
    pub id: MemberId,
    /// The latest leadership that it knew of.
    pub term: Term,
    /// How much it matters.
    pub level: Level,
    /// Its line in the story.
    pub message: String,
    /// What happened, unless only a later version knows its kind.
    #[serde(flatten)]
    pub event: Option<Event>,
}

impl Record {
    /// Records an event that happened at `at`, when the wall clock read `wall`.
    #[must_use]
    pub fn new(
        seq: u64,
        id: MemberId,
        term: Term,
        (at, wall): (Instant, SystemTime),
        event: Event,
    ) -> Self {
        let time = Timestamp::try_from(wall).unwrap_or_default();
        Self {
            time: format!("{time:.6}"),
            time_us: time.as_microsecond(),
            at_ns: at,
            seq,
            id,
            term,
            level: event.level(),
            message: event.to_string(),
            event: Some(event),
        }
    }
}

/// A record's line in the story, in colour. `anstream` takes the colour out where it is unwanted.
#[must_use]
pub fn story(record: &Record) -> impl fmt::Display {
    const MEMBERS: [AnsiColor; 5] = [
        AnsiColor::Cyan,
        AnsiColor::Magenta,
        AnsiColor::Blue,
        AnsiColor::BrightCyan,
        AnsiColor::BrightMagenta,
    ];
    fmt::from_fn(move |f| {
        let Record { id, term, level, event, .. } = record;
        let time = Timestamp::from_microsecond(record.time_us).unwrap_or_default();
        let dim = Style::new().dimmed();
        let member = MEMBERS[id.0 as usize % MEMBERS.len()].on_default();
        let (style, label) = match (level, event) {
            (Level::Error, _) => (AnsiColor::Red.on_default().bold(), "error: "),
            (Level::Warn, _) => (AnsiColor::Yellow.on_default(), "warning: "),
            (Level::Debug, _) => (dim, ""),
            (_, Some(Event::Election(ElectionEvent::Leading))) => {
                (AnsiColor::Green.on_default().bold(), "")
            }
            _ => (Style::new(), ""),
        };
        write!(f, "{dim}{time:.3}{dim:#} {member}node {id}{member:#} {dim}term {term}{dim:#}  ")?;
        write!(f, "{style}{label}{}{style:#}", Plain(&record.message))
    })
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use serde_json::json;

    use super::*;

    #[test]
    fn a_record_is_flat_json_and_an_unknown_kind_is_still_read() {
        let wall = SystemTime::UNIX_EPOCH + Duration::from_micros(1_500_250);
        let event = Event::Election(ElectionEvent::NewLeader { leader: MemberId(4) });
        let record = Record::new(9, MemberId(2), Term(3), (Instant(7), wall), event);
        let mut value = serde_json::to_value(&record).unwrap();
        let expected = json!({
            "time": "1970-01-01T00:00:01.500250Z", "time_us": 1_500_250, "at_ns": 7, "seq": 9,
            "id": 2, "term": 3, "level": "info", "message": "4 is the new coordinator",
            "kind": "new_leader", "leader": 4,
        });
        assert_eq!(value, expected);
        assert_eq!(serde_json::from_value::<Record>(value.clone()).unwrap(), record);
        value["kind"] = "not_yet_known".into();
        assert_eq!(serde_json::from_value::<Record>(value).unwrap().event, None);
    }
}
