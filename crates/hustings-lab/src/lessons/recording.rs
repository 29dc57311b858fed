//! Turns the simulator's trace into what the page replays.

use std::time::Duration;

use hustings_core::MemberId;
use hustings_sim::{NoteKind, Span, SpanState, Trace};
use serde::Serialize;

use super::story::{notes, opening};
use crate::board::{Ledger, Stamp};
use crate::page::{Failover, Flight, Ms, Overlap, Recording, Reign, Timeline, ms};

/// The most messages, and the most lines of the story, that a page is sent.
const MAX_RECORDS: usize = 3000;

/// A simulated message.
#[derive(Debug, Serialize)]
pub struct Sent {
    #[serde(flatten)]
    pub flight: Flight,
    /// The number by which a student asks for it to be dropped. A heartbeat has none.
    pub place: Option<usize>,
    /// Whether it belongs in the total.
    pub counted: bool,
}

pub fn at(us: u64) -> Ms {
    ms(Duration::from_micros(us))
}

fn carried(ids: &[MemberId]) -> Option<String> {
    ids.iter().map(ToString::to_string).reduce(|all, next| format!("{all},{next}"))
}

pub fn recording(trace: &Trace) -> Recording<Sent> {
    let mut places = 0..;
    let sent = |it: &hustings_sim::Flight| Sent {
        flight: Flight {
            at: at(it.sent_us),
            arrived: (!it.lost).then(|| at(it.due_us)),
            from: it.from,
            to: it.to,
            kind: it.kind,
            detail: it.detail.clone().or_else(|| carried(&it.ids)),
        },
        place: if it.routine { None } else { places.next() },
        counted: !(it.routine || it.kind == "ack" || (trace.delivered_only && it.lost)),
    };
    // Heartbeats are left out where they would crowd out the messages that matter.
    let is_drawn = |it: &&hustings_sim::Flight| !it.routine || it.kind == "heartbeat";
    let has_room = trace.messages.iter().filter(is_drawn).count() <= MAX_RECORDS;
    let drawn = trace.messages.iter().filter(is_drawn).filter(|it| has_room || !it.routine);
    let mut flights: Vec<_> = drawn.map(sent).collect();
    let mut notes = notes(trace);
    let excess =
        [flights.get(MAX_RECORDS).map(|it| it.flight.at), notes.get(MAX_RECORDS).map(|it| it.at)];
    let end = excess.into_iter().flatten().reduce(f64::min);
    if let Some(end) = end {
        flights.truncate(flights.partition_point(|it| it.flight.at <= end).min(MAX_RECORDS));
        notes.truncate(notes.partition_point(|it| it.at <= end).min(MAX_RECORDS));
    }
    let remark = trace.notes.iter().find(|note| note.kind == NoteKind::Remark);
    let is_cut = trace.truncated || end.is_some();
    Recording {
        title: trace.title.clone(),
        summary: remark.map_or_default(|note| note.text.clone()),
        opening: opening(trace),
        notes,
        flights,
        timeline: (!is_cut).then(|| timeline(trace)),
        caveat: is_cut.then(|| {
            format!(
                "The end of this run is left out: the page draws up to {MAX_RECORDS} messages and \
                 as many lines. `hustings sim play` tells more."
            )
        }),
    }
}

/// The simulator knows when each member truly acted, so nothing here is inferred.
fn timeline(trace: &Trace) -> Timeline {
    let mut ledger = Ledger::default();
    for note in &trace.notes {
        if let Some((member, event)) = note.member.zip(note.event.as_ref()) {
            ledger.mark_event(Stamp { member, at: at(note.at_us), error: 0.0, lease: 0.0 }, event);
        } else if note.cuts.is_some() {
            ledger.mark(None, at(note.at_us), "network", note.text.clone());
        }
    }
    let (mut leading, outages): (Vec<&Span>, Vec<_>) =
        trace.spans.iter().partition(|it| it.state == SpanState::Leading);
    for span in &outages {
        let kind = if span.state == SpanState::Down { "crashed" } else { "frozen" };
        ledger.mark(
            Some(span.member),
            at(span.from_us),
            kind,
            if kind == "frozen" { kind } else { "down" }.into(),
        );
        ledger.unmark(span.member, at(span.to_us), kind);
    }
    let mut timeline = ledger.timeline(0.0, |_| true);

    leading.sort_by_key(|span| span.from_us);
    for (index, old) in leading.iter().enumerate() {
        let (member, start, end) = (old.member, at(old.from_us), at(old.to_us));
        let term = old.term.unwrap_or_default();
        timeline.reigns.push(Reign { member, term, start, end: Some(end), sure_until: None });
        for new in leading[index + 1..].iter().take_while(|new| new.from_us < old.to_us) {
            let (members, end) = ([member, new.member], Some(at(old.to_us.min(new.to_us))));
            let text = format!("Members {member} and {} act at once.", new.member);
            timeline.overlaps.push(Overlap {
                members,
                start: at(new.from_us),
                end,
                certain: true,
                text,
            });
        }
        if let Some(new) = leading.get(index + 1).filter(|new| new.from_us >= old.to_us) {
            let (to, basis) = (new.member, "the job's end");
            timeline.failovers.push(Failover {
                from: member,
                to,
                start: end,
                end: at(new.from_us),
                basis,
                error_ms: 0.0,
            });
        }
    }
    timeline
}
