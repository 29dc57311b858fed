//! Space-time diagrams of a [`Trace`].

pub(crate) mod canvas;
mod mermaid;
mod svg;
mod timeline;

use std::ops::RangeInclusive;
use std::str::FromStr;

use hustings_core::{ElectionEvent, Event, MemberId};

use crate::script::KINDS;
use crate::{Engine, Flight, Note, NoteKind, Span, SpanState, Trace};

/// The letters in a line of a note.
const COLUMNS: usize = 46;

/// A picture of a run: a line for each member, time running down, and an arrow for each message.
///
/// ```
/// use hustings_sim::{Diagram, Election};
///
/// let trace = Election::after_crash(hustings_core::Algorithm::Bully, 3).trace()?;
/// assert!(Diagram::new(&trace).mermaid().contains("m1->>m2: ELECTION"));
/// # Ok::<(), hustings_sim::CountError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Diagram<'a> {
    /// The run.
    pub trace: &'a Trace,
    /// Which messages get an arrow.
    pub shown: Shown,
    /// The part of the run to draw, in microseconds.
    pub window: RangeInclusive<u64>,
}

/// Which messages a [`Diagram`] draws. It parses from `main`, `all`, `none` or a list of kinds.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Shown {
    /// Those that elect a leader or end its term: no heartbeats, renewals or acknowledgements.
    #[default]
    Main,
    /// Those of these kinds.
    Kinds(Vec<&'static str>),
}

/// The name is not that of a kind of message.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("there is no kind {0:?}; use main, all, none, or some of {kinds}", kinds = KINDS.join(", "))]
pub struct UnknownKind(String);

impl FromStr for Shown {
    type Err = UnknownKind;

    fn from_str(text: &str) -> Result<Self, UnknownKind> {
        let known = |name: &str| {
            let kind = KINDS.into_iter().find(|&kind| kind == name.trim());
            kind.ok_or_else(|| UnknownKind(name.into()))
        };
        Ok(match text.trim().to_lowercase().as_str() {
            "main" => Self::Main,
            "all" => Self::Kinds(KINDS.into()),
            "none" => Self::Kinds(Vec::new()),
            list => Self::Kinds(list.split(',').map(known).collect::<Result<_, _>>()?),
        })
    }
}

impl Shown {
    fn includes(&self, flight: &Flight) -> bool {
        match self {
            Self::Main => !flight.routine && flight.kind != "ack",
            Self::Kinds(kinds) => kinds.contains(&flight.kind),
        }
    }
}

/// What is to be drawn.
struct Scene<'a> {
    trace: &'a Trace,
    from_us: u64,
    to_us: u64,
    flights: Vec<&'a Flight>,
    notes: Vec<&'a Note>,
    /// Cut to the window.
    spans: Vec<Span>,
    /// Says that the picture ends before the run does.
    caveat: Option<String>,
}

impl<'a> Diagram<'a> {
    /// The most arrows, and the most notes, in an SVG picture. It ends where either runs out.
    pub const MAX_SVG: usize = 10_000;
    /// The same for Mermaid, whose renderers refuse a long text.
    pub const MAX_MERMAID: usize = 400;

    /// The whole run, with its main messages.
    #[must_use]
    pub fn new(trace: &'a Trace) -> Self {
        Self { trace, shown: Shown::Main, window: 0..=u64::MAX }
    }

    /// The picture as an SVG file, which loads nothing and runs no script.
    #[must_use]
    pub fn svg(&self) -> String {
        svg::draw(&self.scene(Self::MAX_SVG))
    }

    /// The picture as a Mermaid sequence diagram, with messages in the order of sending.
    #[must_use]
    pub fn mermaid(&self) -> String {
        mermaid::draw(&self.scene(Self::MAX_MERMAID))
    }

    fn scene(&self, limit: usize) -> Scene<'a> {
        let trace = self.trace;
        let mut flights: Vec<_> = (trace.messages.iter())
            .filter(|flight| self.window.contains(&flight.sent_us) && self.shown.includes(flight))
            .collect();
        let mut notes: Vec<_> = (trace.notes.iter())
            .filter(|note| self.window.contains(&note.at_us) && is_drawn(note, trace.engine))
            .collect();
        let last_flight = flights.get(limit).map(|flight| flight.sent_us);
        let cut = last_flight.into_iter().chain(notes.get(limit).map(|note| note.at_us)).min();
        let to_us = cut.unwrap_or(trace.end_us).min(*self.window.end());
        let from_us = to_us.min(*self.window.start());
        flights.truncate(limit.min(flights.partition_point(|flight| flight.sent_us <= to_us)));
        notes.truncate(limit.min(notes.partition_point(|note| note.at_us <= to_us)));
        let spans = (trace.spans.iter())
            .filter(|span| span.from_us <= to_us && span.to_us > from_us)
            .map(|&it| Span { from_us: it.from_us.max(from_us), to_us: it.to_us.min(to_us), ..it })
            .collect();
        let caveat = match cut {
            Some(_) => {
                Some(format!("The picture ends here, at its limit of {limit} arrows or notes."))
            }
            None => trace.truncated.then(|| "The record filled up, so some is missing.".into()),
        };
        Scene { trace, from_us, to_us, flights, notes, spans, caveat }
    }
}

/// What a message carries, as its arrow shows it.
fn cargo(flight: &Flight) -> Option<String> {
    match &flight.ids[..] {
        [] => flight.detail.clone(),
        [first, _, _, _, _, _, _, _, .., last] => Some(format!("{first},..,{last}")),
        ids => Some(ids.iter().map(ToString::to_string).collect::<Vec<_>>().join(",")),
    }
}

/// Arrows and bars show what members say of themselves, but for a wait that ran out and what
/// their services do.
fn is_drawn(note: &Note, engine: Engine) -> bool {
    match &note.event {
        None | Some(Event::Election(ElectionEvent::NoAnswer { .. } | ElectionEvent::NoResult)) => {
            true
        }
        Some(Event::Election(ElectionEvent::LeaderLost { .. })) => engine == Engine::Textbook,
        Some(_) => false,
    }
}

impl Scene<'_> {
    fn column(&self, id: MemberId) -> usize {
        self.trace.members.iter().position(|&member| member == id).unwrap_or(0)
    }

    /// A counted election has no lease, and its time is in message delays.
    const fn counts_delays(&self) -> bool {
        self.trace.lease_ms == 0
    }

    fn time(&self, at_us: u64) -> String {
        if self.counts_delays() {
            (at_us / 1000).to_string()
        } else {
            format!("{}.{} ms", at_us / 1000, at_us % 1000 / 100)
        }
    }
}

fn note_text(note: &Note) -> String {
    match (note.kind, note.member) {
        (NoteKind::Check, _) => format!("ok: {}", note.text),
        (_, Some(member)) => format!("{member}: {}", note.text),
        (_, None) => note.text.clone(),
    }
}

fn span_text(span: &Span) -> String {
    match (span.state, span.term) {
        (SpanState::Leading, Some(term)) => format!("leads, term {}", term.0),
        (SpanState::Leading, None) => "leads".into(),
        (SpanState::Down, _) => "down".into(),
        (SpanState::Paused, _) => "paused".into(),
    }
}
