//! Turns the simulator's trace into what the page replays.

use std::time::Duration;

use hustings_core::{Level, MemberId};
use hustings_sim::{NoteKind, Span, SpanState, Trace};
use serde::Serialize;

use crate::board::{Ledger, Stamp};
use crate::page::{
    Failover, Flight, Look, Member, Ms, Note, Overlap, Recording, Reign, Scene, Timeline, ms,
};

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

fn at(us: u64) -> Ms {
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

const fn look(state: SpanState) -> Look {
    match state {
        SpanState::Leading => Look::Leader,
        SpanState::Down => Look::Crashed,
        SpanState::Paused => Look::Frozen,
    }
}

/// How the spans make a member look at a time.
fn look_at(trace: &Trace, member: MemberId, us: u64) -> Look {
    let covers = |span: &&Span| {
        span.member == member
            && span.from_us <= us
            && (us < span.to_us || span.to_us == trace.end_us)
    };
    let states = trace.spans.iter().filter(covers).map(|span| look(span.state));
    states.min_by_key(|look| look.is_up()).unwrap_or(Look::Follower)
}

/// What a line of the script does to a member, if it begins or ends a span in this state.
fn effect(line: &str, member: MemberId, state: SpanState, begins: bool) -> Option<&'static str> {
    let (verb, who) = line.split_once(' ')?;
    let effect = match (verb, state, begins) {
        ("crash", SpanState::Down, true) => "crashes",
        ("wipe", SpanState::Down, true) => "crashes, and loses its disk",
        ("kill", SpanState::Down, true) => "is killed",
        ("stop", SpanState::Down, true) => "is stopped",
        ("recover", SpanState::Down, false) => "recovers",
        ("pause" | "suspend", SpanState::Paused, true) => "freezes",
        ("resume", SpanState::Paused, false) => "thaws",
        _ => return None,
    };
    // A word such as `leader` may mean any member.
    who.split(' ')
        .any(|word| word.parse().map_or(true, |id| MemberId(id) == member))
        .then_some(effect)
}

/// Whether the story's first instant begins this span, which then is no part of the opening.
fn is_first_fault(trace: &Trace, span: &Span) -> bool {
    let mut first = trace.notes.iter().take_while(|note| note.at_us == 0);
    first.any(|note| {
        note.kind == NoteKind::Fault && effect(&note.text, span.member, span.state, true).is_some()
    })
}

fn opening(trace: &Trace) -> Scene {
    let spans = trace.spans.iter().filter(|it| it.from_us == 0 && !is_first_fault(trace, it));
    // A run in lockstep begins with no leader, though one may win at its first instant.
    let spans: Vec<_> =
        spans.filter(|it| it.state != SpanState::Leading || it.term.is_some()).collect();
    let leader = spans.iter().find(|it| it.state == SpanState::Leading);
    let member = |&id: &MemberId| {
        let votes = trace.voters.is_empty() || trace.voters.contains(&id);
        let looks = spans.iter().filter(|it| it.member == id).map(|it| look(it.state));
        let look = looks.min_by_key(|look| look.is_up()).unwrap_or(Look::Follower);
        let (follows, term) =
            (leader.map(|it| it.member), leader.and_then(|it| it.term).unwrap_or_default());
        Member { follows, term, ..Member::new(id, look, votes) }
    };
    Scene {
        members: trace.members.iter().map(member).collect(),
        algorithm: trace.algorithm,
        quorum: trace.quorum,
        lease_ms: ms(Duration::from_millis(trace.lease_ms)),
        ..Scene::default()
    }
}

fn notes(trace: &Trace) -> Vec<Note> {
    let note = |it: &hustings_sim::Note| {
        let (kind, level, text) = match (it.kind, it.member.zip(it.event.as_ref())) {
            (_, Some((member, event))) => return Note::of(at(it.at_us), member, it.term, event),
            (NoteKind::Fault, _) => ("lab", Level::Warn, it.text.clone()),
            (NoteKind::Breach, _) => ("breach", Level::Error, it.text.clone()),
            (NoteKind::Check, _) => ("check", Level::Info, format!("As expected: {}", it.text)),
            _ => ("remark", Level::Info, it.text.clone()),
        };
        Note {
            kind: kind.into(),
            cuts: it.cuts.clone(),
            ..Note::new(at(it.at_us), None, level, text)
        }
    };
    let mut notes: Vec<_> = trace.notes.iter().map(note).collect();
    for span in &trace.spans {
        let (start, end) = match span.state {
            // An engine's leader tells of its own start and end.
            SpanState::Leading if span.term.is_some() => continue,
            SpanState::Leading => {
                (("leading", "I am the coordinator"), ("resigning", "stepped down"))
            }
            SpanState::Down => (("crashed", "is down"), ("recovered", "is up again")),
            SpanState::Paused => (("frozen", "is frozen"), ("thawed", "thaws")),
        };
        for (us, (kind, text), begins) in [(span.from_us, start, true), (span.to_us, end, false)] {
            let is_news = span.state == SpanState::Leading || is_first_fault(trace, span);
            if (us == 0 && !is_news) || (us >= trace.end_us && !begins) {
                continue;
            }
            let (member, becomes) = (Some(span.member), Some(look_at(trace, span.member, us)));
            // The script's own line for the fault carries the change, if it has no other yet.
            let own = |note: &mut Note| {
                let is_free = note.kind == "lab" && note.member.is_none();
                let is_now = (note.at - at(us)).abs() < 1e-4;
                let effect = effect(&note.text, span.member, span.state, begins);
                note.text =
                    format!("Member {} {}", span.member, effect.filter(|_| is_free && is_now)?);
                (note.member, note.becomes) = (member, becomes);
                Some(())
            };
            if notes.iter_mut().find_map(own).is_none() {
                notes.push(Note {
                    kind: kind.into(),
                    becomes,
                    ..Note::new(at(us), member, Level::Info, text.into())
                });
            }
        }
    }
    notes.sort_by(|a, b| a.at.total_cmp(&b.at));
    notes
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
