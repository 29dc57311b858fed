//! A trace's story as the page tells it: the opening scene, and lines that each change the scene.

use std::time::Duration;

use hustings_core::{Level, MemberId};
use hustings_sim::{Engine, NoteKind, Span, SpanState, Trace};

use super::recording::at;
use crate::page::{Look, Member, Note, Scene, ms};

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

/// Whether a span was under way before the story began.
fn is_opening(trace: &Trace, span: &Span) -> bool {
    let mut first = trace.notes.iter().take_while(|note| note.at_us == 0);
    let is_begun_by = |note: &hustings_sim::Note| {
        note.kind == NoteKind::Fault && effect(&note.text, span.member, span.state, true).is_some()
    };
    // A counted election has no terms, and no leader before it.
    let is_a_win = span.state == SpanState::Leading && span.term.is_none();
    span.from_us == 0 && !is_a_win && !first.any(is_begun_by)
}

pub fn opening(trace: &Trace) -> Scene {
    let spans: Vec<_> = trace.spans.iter().filter(|span| is_opening(trace, span)).collect();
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

pub fn notes(trace: &Trace) -> Vec<Note> {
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
        // Under a lease, a leader tells of its own start and end.
        if span.state == SpanState::Leading && trace.engine == Engine::Safe {
            continue;
        }
        if !is_opening(trace, span) {
            mark_change(&mut notes, trace, span, true);
        }
        if span.to_us < trace.end_us {
            mark_change(&mut notes, trace, span, false);
        }
    }
    notes.retain_mut(|note| note.kind != "lab" || note.member.is_some() || reword(&mut note.text));
    notes.sort_by(|a, b| a.at.total_cmp(&b.at));
    notes
}

/// Has the line that begins or ends a span change how its member looks, or adds such a line.
fn mark_change(notes: &mut Vec<Note>, trace: &Trace, span: &Span, begins: bool) {
    let us = if begins { span.from_us } else { span.to_us };
    let (member, becomes) = (Some(span.member), Some(look_at(trace, span.member, us)));
    let mut now = notes.iter_mut().filter(|note| (note.at - at(us)).abs() < 1e-4);
    let (kind, text) = match (span.state, begins) {
        (SpanState::Leading, true) => {
            if let Some(win) = now.rfind(|it| it.member == member && it.kind == "nominated") {
                (win.kind, win.becomes) = ("leading".into(), Some(Look::Leader));
                return;
            }
            ("leading", "I am the coordinator")
        }
        (SpanState::Leading, false) => {
            let is_told = now.any(|it| it.member == member && it.becomes.is_some());
            if is_told || becomes != Some(Look::Follower) {
                return;
            }
            ("resigning", "stepped down")
        }
        (SpanState::Down, true) => ("crashed", "is down"),
        (SpanState::Down, false) => ("recovered", "is up again"),
        (SpanState::Paused, true) => ("frozen", "is frozen"),
        (SpanState::Paused, false) => ("thawed", "thaws"),
    };
    for fault in now.filter(|note| note.kind == "lab" && note.member.is_none()) {
        if let Some(effect) = effect(&fault.text, span.member, span.state, begins) {
            fault.text = format!("Member {} {effect}", span.member);
            (fault.member, fault.becomes) = (member, becomes);
            return;
        }
    }
    let note = Note::new(at(us), member, Level::Info, text.into());
    notes.push(Note { kind: kind.into(), becomes, ..note });
}

/// Makes a caption of a script's line. False if the member's own next line says as much.
fn reword(line: &mut String) -> bool {
    *line = match line.split_once(' ').unwrap_or((line, "")) {
        ("notice" | "elect", _) => return false,
        ("partition", sides) => format!("The network splits: {sides}"),
        ("heal", _) => "The network heals".into(),
        _ => format!("The script says: {line}"),
    };
    true
}
