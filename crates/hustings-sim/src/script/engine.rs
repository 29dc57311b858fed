//! The lines that choose the engine, and those that only one engine can carry out.

use super::words::{Parsed, Words};
use super::{Action, Blow, Change, Expectation, Script, Setup, Use};
use crate::Engine;
use hustings_core::Request;

pub(super) const ENGINE_VERBS: [&str; 8] = [
    "engine",
    "quorum",
    "textbook",
    "timing",
    "best-case",
    "lowest-wins",
    "single-timeout",
    "lose",
];

/// The most letters in a value that is written.
const MAX_VALUE: usize = 20;

/// The engine that an `engine`, `quorum` or `textbook` line asks for; none for any other line.
pub(super) fn engine(words: &mut Words<'_>) -> Parsed<Option<Engine>> {
    let choices = match &*words.peek() {
        "engine" => [("safe", Engine::Safe), ("textbook", Engine::Textbook)],
        "quorum" => [("on", Engine::Safe), ("off", Engine::Textbook)],
        "textbook" => [("on", Engine::Textbook), ("off", Engine::Safe)],
        _ => return Ok(None),
    };
    words.word();
    words.choice(&choices).map(Some)
}

impl Setup {
    /// Reads a line of the set-up that begins with one of [`ENGINE_VERBS`].
    pub(super) fn engine_line(&mut self, words: &mut Words<'_>) -> Parsed<()> {
        let verb = words.peek();
        match engine(words)? {
            Some(engine) if verb == "engine" => {
                self.engine = engine;
                if engine == Engine::Textbook {
                    self.classroom.get_or_insert(true);
                }
            }
            // Either switch leaves the safe engine, whatever the other says.
            Some(Engine::Safe) => {}
            Some(Engine::Textbook) => self.engine = Engine::Textbook,
            None => match &*words.word() {
                "timing" => {
                    self.classroom =
                        Some(words.choice(&[("classroom", true), ("default", false)])?);
                }
                "best-case" => self.variant.best_case = words.switch()?,
                "lowest-wins" => self.variant.lowest_wins = words.switch()?,
                "single-timeout" => self.variant.single_timeout = words.switch()?,
                _ => self.lose_line(words)?,
            },
        }
        words.end()
    }

    fn lose_line(&mut self, words: &mut Words<'_>) -> Parsed<()> {
        loop {
            let number: std::num::NonZero<usize> = words.parse("a message's number, from 1")?;
            self.dropped.insert(number.get() - 1);
            if self.dropped.len() > Script::MAX_DROPPED {
                return Err(format!("the limit is {} lost messages", Script::MAX_DROPPED));
            }
            if !words.eat(",") && words.is_empty() {
                return Ok(());
            }
        }
    }

    /// Refuses settings that the chosen engine would pass over.
    pub(super) fn check_engine(&self) -> Parsed<()> {
        let lack = self.changes.iter().find_map(Change::textbook_lacks);
        match (self.engine, lack.or(self.fence.then_some("fencing"))) {
            (Engine::Safe, _) if self.variant != hustings_core::textbook::Variant::default() => {
                Err("`best-case`, `lowest-wins` and `single-timeout` are options of the textbook \
                 engine; add `engine textbook`"
                    .into())
            }
            (Engine::Textbook, Some(lack)) => Err(textbook_has_no(lack)),
            _ => Ok(()),
        }
    }
}

pub(super) fn textbook_has_no(lack: &str) -> String {
    format!("the textbook engine has no {lack}; remove that line, or use `engine safe`")
}

impl Change {
    const fn textbook_lacks(&self) -> Option<&'static str> {
        match self {
            Self::Priority(..) => Some("priorities"),
            Self::Witness(_) => Some("witnesses"),
            Self::Listed(_) => Some("changes of membership"),
            _ => None,
        }
    }
}

impl Action {
    /// What this needs and the textbook engine lacks.
    pub const fn textbook_lacks(&self) -> Option<&'static str> {
        match self {
            Self::Host(Blow::Exit, _) | Self::Job(..) | Self::Grow(..) => Some("jobs"),
            Self::Twin(..) | Self::EndTwin => Some("twins"),
            Self::Disk(..) => Some("disks"),
            Self::Health(..) => Some("health checks"),
            Self::Agent(..) => Some("fencing"),
            Self::Ask(_, Request::Election | Request::Shutdown) => None,
            Self::Ask(..) => Some("requests but `elect`"),
            Self::Expect(Expectation::Voters(_)) => Some("voters"),
            Self::Reload(_, change) => change.textbook_lacks(),
            _ => None,
        }
    }
}

pub(super) const USE_VERBS: [&str; 7] =
    ["lock", "unlock", "write", "read", "store", "offset", "sync"];

/// Reads a line that begins with one of [`USE_VERBS`].
pub(super) fn use_line(words: &mut Words<'_>) -> Parsed<Use> {
    Ok(match &*words.word() {
        "lock" => Use::Lock(words.who()?),
        "unlock" => Use::Unlock(words.who()?),
        "read" => Use::Read(words.who()?),
        "write" => match (words.group(false)?, words.text()) {
            (_, value) if value.is_empty() => return Err(words.wanted("the value to write")),
            (_, value) if value.chars().count() > MAX_VALUE => {
                return Err(format!("the value is longer than the limit of {MAX_VALUE} letters"));
            }
            (who, value) => Use::Write(who, value),
        },
        "store" => Use::Store { fenced: words.choice(&[("plain", false), ("fenced", true)])? },
        "offset" => Use::Offset(words.group(false)?, words.signed_duration()?.as_nanos()),
        _ => Use::Sync,
    })
}
