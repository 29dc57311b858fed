//! An event with its time and place: a line of the log, and an item of the event stream.

use std::fmt;
use std::time::{Duration, SystemTime};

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
    /// A line that is no member's event, such as a reader's word on its stream.
    #[must_use]
    pub fn remark(
        id: MemberId,
        term: Term,
        wall: SystemTime,
        level: Level,
        message: String,
    ) -> Self {
        let time = Timestamp::try_from(wall).unwrap_or_default();
        let (time, time_us) = (format!("{time:.6}"), time.as_microsecond());
        Self { time, time_us, at_ns: Instant(0), seq: 0, id, term, level, message, event: None }
    }
}

impl From<hustings::Record<Event>> for Record {
    fn from(record: hustings::Record<Event>) -> Self {
        let hustings::Record { seq, unix_us, boot_ns, id, term, event } = record;
        let wall = SystemTime::UNIX_EPOCH + Duration::from_micros(unix_us);
        let line = Self::remark(id, term, wall, event.level(), event.to_string());
        Self { at_ns: Instant(boot_ns), seq, event: Some(event), ..line }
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
    use serde_json::json;

    use super::*;

    #[test]
    fn a_record_is_flat_json_and_an_unknown_kind_is_still_read() {
        let event = Event::Election(ElectionEvent::NewLeader { leader: MemberId(4) });
        let record = Record::from(hustings::Record {
            seq: 9,
            unix_us: 1_500_250,
            boot_ns: 7,
            id: MemberId(2),
            term: Term(3),
            event,
        });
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
