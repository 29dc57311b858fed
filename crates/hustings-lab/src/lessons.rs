//! The simulator's runs, as recordings for the page.

use std::sync::OnceLock;
use std::time::Duration;

use hustings_core::{Algorithm, Level, MemberId};
use hustings_sim::{Convention, Election, LESSONS, NoteKind, Span, SpanState, Trace};
use serde::{Deserialize, Serialize};

use crate::board::{Ledger, Stamp};
use crate::page::{
    Failover, Flight, Look, Member, Ms, Note, Overlap, Recording, Reign, Scene, Timeline, ms,
};

/// More would not fit the picture.
const MAX_COMPARED: u32 = 25;

fn at(us: u64) -> Ms {
    ms(Duration::from_micros(us))
}

#[derive(Serialize)]
pub struct Entry {
    name: &'static str,
    title: &'static str,
}

pub fn list() -> Vec<Entry> {
    LESSONS.iter().map(|lesson| Entry { name: lesson.name, title: lesson.title() }).collect()
}

/// A lesson always plays the same, so it is played once.
pub fn play(name: &str) -> Option<&'static Recording> {
    static PLAYED: [OnceLock<Recording>; LESSONS.len()] =
        [const { OnceLock::new() }; LESSONS.len()];
    let (lesson, played) = LESSONS.iter().zip(&PLAYED).find(|(lesson, _)| lesson.name == name)?;
    Some(played.get_or_init(|| recording(&lesson.trace(None))))
}

/// An election after the highest member has crashed.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Race {
    nodes: u32,
    starter: Starter,
    order: Order,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Starter {
    Lowest,
    Highest,
    All,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
enum Order {
    Rising,
    Falling,
}

/// The race under each algorithm. What is drawn is what the textbooks count.
pub fn compare(&Race { nodes, ref starter, ref order }: &Race) -> Result<Vec<Recording>, String> {
    if !(2..=MAX_COMPARED).contains(&nodes) {
        return Err(format!(
            "compare 2 to {MAX_COMPARED} members here; `hustings sim compare` takes more"
        ));
    }
    let mut ids: Vec<_> = (1..=nodes).map(MemberId).collect();
    if *order == Order::Falling {
        ids.reverse();
    }
    let starters = match starter {
        Starter::Lowest => 1..2,
        Starter::Highest => nodes - 1..nodes,
        Starter::All => 1..nodes,
    };
    let run = |(algorithm, title): (Algorithm, &str)| {
        let (ids, crashed) = (ids.clone(), vec![MemberId(nodes)]);
        let initiators = starters.clone().map(MemberId).collect();
        let election =
            Election { algorithm, ids, crashed, initiators, convention: Convention::Textbook };
        let (count, mut trace) = (election.count()?, election.trace()?);
        trace.messages.retain(|it| algorithm == Algorithm::Bully || (it.kind != "ack" && !it.lost));
        let summary = format!("in {} message delays, {} bytes", count.delays, count.bytes);
        Ok(Recording { title: title.into(), summary, ..recording(&trace) })
    };
    let runs = Algorithm::ALL.into_iter().zip(["Bully", "Ring", "Chang-Roberts"]).map(run);
    runs.collect::<Result<_, hustings_sim::CountError>>().map_err(|error| error.to_string())
}

fn recording(trace: &Trace) -> Recording {
    let flight = |it: &hustings_sim::Flight| Flight {
        at: at(it.sent_us),
        arrived: (!it.lost).then(|| at(it.due_us)),
        from: it.from,
        to: it.to,
        kind: it.kind,
        detail: None,
    };
    let remark = trace.notes.iter().find(|note| note.kind == NoteKind::Remark);
    Recording {
        title: trace.title.clone(),
        summary: remark.map_or_default(|note| note.text.clone()),
        opening: opening(trace),
        notes: notes(trace),
        flights: trace.messages.iter().filter(|it| !it.routine).map(flight).collect(),
        timeline: Some(timeline(trace)),
        caveat: trace.truncated.then(|| "The end of this run is left out.".into()),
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

fn opening(trace: &Trace) -> Scene {
    let leader = trace.spans.iter().find(|it| it.state == SpanState::Leading && it.from_us == 0);
    let member = |&id: &MemberId| {
        let votes = trace.voters.is_empty() || trace.voters.contains(&id);
        let (follows, term) =
            (leader.map(|it| it.member), leader.and_then(|it| it.term).unwrap_or_default());
        Member { follows, term, ..Member::new(id, look_at(trace, id, 0), votes) }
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
            // Under a lease, a leader tells of its own start and end.
            SpanState::Leading if trace.lease_ms > 0 => continue,
            SpanState::Leading => {
                (("leading", "I am the coordinator"), ("resigning", "stepped down"))
            }
            SpanState::Down => (("crashed", "is down"), ("recovered", "is up again")),
            SpanState::Paused => (("frozen", "is frozen"), ("thawed", "thaws")),
        };
        for (us, (kind, text)) in [(span.from_us, start), (span.to_us, end)] {
            if us == 0 || us >= trace.end_us {
                continue;
            }
            let (member, becomes) = (Some(span.member), Some(look_at(trace, span.member, us)));
            // The script's own line for the fault carries the change, if it has no other yet.
            let now = |note: &Note| (note.at - at(us)).abs() < 1e-4;
            let own = |note: &&mut Note| {
                now(note) && note.kind == "lab" && note.member.is_none() && note.cuts.is_none()
            };
            if let Some(fault) = notes.iter_mut().rfind(own) {
                (fault.member, fault.becomes) = (member, becomes);
            } else {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_race_draws_just_the_messages_that_the_textbooks_count() {
        let race = Race { nodes: 6, starter: Starter::Lowest, order: Order::Rising };
        let drawn: Vec<_> = compare(&race).unwrap().iter().map(|it| it.flights.len()).collect();
        assert_eq!(drawn, [29, 10, 14]);
        assert!(compare(&Race { nodes: 26, ..race }).unwrap_err().contains("2 to 25"));
    }

    #[test]
    fn lessons_show_overlaps_and_shots_where_they_happen() {
        let timeline = |name| play(name).unwrap().timeline.as_ref().unwrap();
        assert_ne!(timeline("split-brain").overlaps, []);
        assert_eq!(timeline("split-brain-quorum").overlaps, []);
        assert!(timeline("fencing").marks.iter().any(|mark| mark.text.starts_with("fenced by")));
        assert!(list().iter().all(|entry| !timeline(entry.name).reigns.is_empty()));
    }
}
