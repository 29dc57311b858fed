//! The record of one run, for stories, diagrams and the dashboard.

use std::fmt;

use hustings_core::textbook::Variant;
use hustings_core::{Algorithm, Event, MemberId, Term};
use serde::Serialize;

/// Which of the core's two engines the members run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Engine {
    /// The protocol of real members: the algorithm nominates, and a majority grants a lease.
    #[default]
    Safe,
    /// The algorithm alone, with heartbeats and a timeout.
    Textbook,
}

impl fmt::Display for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Safe => "safe",
            Self::Textbook => "textbook",
        })
    }
}

/// The name is not that of an [`Engine`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("unknown engine; use safe or textbook")]
pub struct UnknownEngine;

/// Letter case does not matter.
impl std::str::FromStr for Engine {
    type Err = UnknownEngine;

    fn from_str(text: &str) -> Result<Self, UnknownEngine> {
        let named = |engine: &Self| engine.to_string().eq_ignore_ascii_case(text);
        [Self::Safe, Self::Textbook].into_iter().find(named).ok_or(UnknownEngine)
    }
}

/// All that happened in one run. Times are microseconds from its beginning.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Trace {
    /// What the run shows.
    pub title: String,
    /// What the members ran.
    pub engine: Engine,
    /// The points on which books differ, under the textbook engine.
    pub variant: Variant,
    /// How nominees were picked.
    pub algorithm: Algorithm,
    /// The members, in ring order.
    pub members: Vec<MemberId>,
    /// Those that voted at the start.
    pub voters: Vec<MemberId>,
    /// Whether a leader needed a majority.
    pub quorum: bool,
    /// The lease at the start, or the textbook engine's timeout. It is 0 for a counted
    /// [`Election`](crate::Election), whose time is in message delays.
    pub lease_ms: u64,
    /// When the run ended.
    pub end_us: u64,
    /// The messages, in the order of sending.
    pub messages: Vec<Flight>,
    /// Whether a total of the messages leaves out those that were lost.
    pub delivered_only: bool,
    /// The lines of the story, in order.
    pub notes: Vec<Note>,
    /// Who acted as leader, was down or was paused, and when.
    pub spans: Vec<Span>,
    /// Whether messages or notes past [`Trace::LIMIT`] were left out.
    pub truncated: bool,
}

impl Trace {
    /// The most notes, the most routine messages and the most other messages that are kept.
    pub const LIMIT: usize = 50_000;

    pub(crate) fn note(&mut self, note: Note) {
        if self.notes.len() < Self::LIMIT {
            self.notes.push(note);
        } else {
            self.truncated = true;
        }
    }
}

/// One message on its way.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Flight {
    /// Its kind: `election`, `ok`, `coordinator`, `ack`, `acquire`, `grant`, `renew` and so on.
    pub kind: &'static str,
    /// The sender.
    pub from: MemberId,
    /// The receiver.
    pub to: MemberId,
    /// When it left.
    pub sent_us: u64,
    /// When it arrived or, if it was lost, would have.
    pub due_us: u64,
    /// Whether the network lost it or its receiver was down.
    pub lost: bool,
    /// Whether it was lost because its receiver was down.
    pub dead: bool,
    /// Whether it is of the heartbeat traffic that flows while nothing happens.
    pub routine: bool,
    /// The ids that it carries round a ring: the candidates so far, or the winner.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ids: Vec<MemberId>,
    /// What else it carries, in a few letters, such as `x=1`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
}

/// One line of the story.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Note {
    /// When.
    pub at_us: u64,
    /// What sort of line it is.
    pub kind: NoteKind,
    /// The member that speaks, for an event.
    pub member: Option<MemberId>,
    /// The latest term that this member knew of.
    pub term: Option<Term>,
    /// The line.
    pub text: String,
    /// The event that the line tells of.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub event: Option<Event>,
    /// After a change to the network: each sender with a receiver that it cannot reach.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cuts: Option<Vec<(MemberId, MemberId)>>,
}

impl Note {
    pub(crate) const fn new(at_us: u64, kind: NoteKind, text: String) -> Self {
        Self { at_us, kind, member: None, term: None, text, event: None, cuts: None }
    }

    pub(crate) fn event(at_us: u64, member: MemberId, term: Option<Term>, event: Event) -> Self {
        let plain = Self::new(at_us, NoteKind::Event, event.to_string());
        Self { member: Some(member), term, event: Some(event), ..plain }
    }
}

/// What sort of line a [`Note`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum NoteKind {
    /// A member tells what it does.
    Event,
    /// The script does something to the cluster.
    Fault,
    /// The script explains.
    Remark,
    /// An expectation of the script is met.
    Check,
    /// A promise is broken, or an expectation is not met.
    Breach,
}

/// A stretch of one member's time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Span {
    /// The member.
    pub member: MemberId,
    /// What it was doing.
    pub state: SpanState,
    /// The term, if it was leading under a lease.
    pub term: Option<Term>,
    /// When that began.
    pub from_us: u64,
    /// When that ended, or the end of the run.
    pub to_us: u64,
}

/// What a member does during a [`Span`]. `Leading` may overlap the other two.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum SpanState {
    /// It acts as leader.
    Leading,
    /// Its node does not run.
    Down,
    /// Its node or its whole host is frozen.
    Paused,
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:>7} ms  ", self.at_us / 1000)?;
        if let Some(member) = self.member {
            write!(f, "node {:<2} ", member.0)?;
        }
        if let Some(term) = self.term {
            write!(f, "term {:<2} ", term.0)?;
        }
        let sign = match self.kind {
            NoteKind::Event => " ",
            NoteKind::Fault => "> ",
            NoteKind::Remark => "# ",
            NoteKind::Check => "ok: ",
            NoteKind::Breach => "!! ",
        };
        write!(f, "{sign}{}", self.text)
    }
}

/// The story, a line a note.
impl fmt::Display for Trace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.notes.iter().try_for_each(|note| writeln!(f, "{note}"))
    }
}
