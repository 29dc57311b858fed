//! A program and all its descendants, as the warden sees them through their shepherd.

mod backstop;
mod cost;
mod countdown;
mod job_cgroups;
mod line;
mod nursery;
mod program;
mod reaper;
mod recipe;
mod shepherd;
mod sweep;
mod wires;

use std::io;
use std::os::fd::{AsFd, AsRawFd};
use std::time::Duration;

use hustings_core::{Instant, ProcessEnd, Term};
use hustings_sys::process::socket_pair;
use rustix::process::{Pid, Signal};

pub use cost::Scheduling;
pub use nursery::{Holdings, Nursery};
pub use program::{Unrunnable, find_program};
pub use recipe::{ID_VARIABLE, Kind, Recipe, Streams};
pub use sweep::terminate_group;

use crate::channel::Channel;
use crate::wait::{Interest, NEVER, now};
use line::{Instruction, Word};
use shepherd::Brief;

const LONGEST_WORD: usize = 512;
/// How soon to look again at a tree that should be gone.
const RECHECK: Duration = Duration::from_millis(20);
/// Work that grows with a tree yields this often, so that it never delays a kill.
const SLICE: Duration = Duration::from_micros(200);

/// Dropping a tree that still runs is, to its shepherd, the death of the warden.
#[derive(Debug)]
pub struct Tree {
    shepherd: Pid,
    line: Channel,
    /// The shepherd was killed.
    abandoned: bool,
    kind: Kind,
    first: Option<Pid>,
    limit: Instant,
    nudge_at: Instant,
    overrun: Duration,
    refused_priority: Option<u32>,
    unwatched: Option<String>,
    end: Option<ProcessEnd>,
    gone: bool,
}

impl Tree {
    /// Does all that can be done before the program is wanted.
    pub fn prime(nursery: &mut Nursery, recipe: Recipe) -> io::Result<Self> {
        let program = recipe.program()?;
        let (line, far_line) = socket_pair()?;
        let mut keep = vec![far_line.as_raw_fd()];
        keep.extend(recipe.streams.numbers());
        let brief = Brief {
            kind: recipe.kind,
            program,
            streams: recipe.streams,
            line: Channel::new(far_line, LONGEST_WORD),
            slate: nursery.slate.clone(),
            cgroups: nursery.cgroups.clone(),
        };
        Ok(Self {
            shepherd: nursery.fork(&keep, |holdings| shepherd::run(brief, holdings))?,
            line: Channel::new(line, LONGEST_WORD),
            abandoned: false,
            kind: recipe.kind,
            first: None,
            limit: NEVER,
            nudge_at: NEVER,
            overrun: Duration::ZERO,
            refused_priority: None,
            unwatched: None,
            end: None,
            gone: false,
        })
    }

    /// Runs the program, unless that is not possible before `not_after`.
    pub fn start(&mut self, term: Term, not_after: Instant, limit: Instant) {
        let _ = self.line.send(&Instruction::Start { term, not_after, limit });
        (self.limit, self.nudge_at) = (limit, now() + RECHECK);
    }

    /// Has the tree killed at `limit`. A job is also killed at the lease's `kill_at`.
    pub fn set_limit(&mut self, limit: Instant) {
        let _ = self.line.send(&Instruction::Limit(limit));
        self.limit = limit;
        self.nudge_at = self.first.map_or(now(), |_| limit.max(now())) + RECHECK;
    }

    pub const fn limit(&self) -> Instant {
        self.limit
    }

    /// Wakes the shepherd, in case somebody has stopped it.
    pub fn nudge(&self, nursery: &Nursery) {
        nursery.signal(self.shepherd, Signal::CONT);
    }

    /// Takes in what has happened to the tree.
    pub fn update(&mut self, nursery: &Nursery, now: Instant) {
        let mut end = None;
        while !self.gone && !self.abandoned {
            match self.line.receive() {
                Ok(None) => break,
                Ok(Some(Word::Running(first))) => {
                    (self.first, self.nudge_at) = (Pid::from_raw(first), self.limit + RECHECK);
                }
                Ok(Some(Word::Unwatched(reason))) => self.unwatched = Some(reason),
                Ok(Some(Word::Needs(overrun))) => self.overrun = overrun,
                // It has woken the warden, which reads the deadline itself.
                Ok(Some(Word::LeaseIsEnding)) => {}
                Ok(Some(Word::RefusedPriority(priority))) => self.refused_priority = Some(priority),
                Ok(Some(Word::Exited(how))) => end = end.or(Some(how)),
                Ok(Some(Word::Gone(how))) => (end, self.gone) = (Some(how), true),
                Err(_) => (end, self.abandoned) = (end.or(Some(self.loss(nursery, now))), true),
            }
        }
        self.end = self.end.take().or(end);
        if self.abandoned && !self.gone {
            self.gone = !nursery.has(self.shepherd) && nursery.kill_adopted();
            self.nudge_at = now + RECHECK;
        } else if now >= self.nudge_at && !self.gone {
            self.nudge(nursery);
            self.nudge_at = now + RECHECK * 10;
        }
    }

    /// What the death of the shepherd means.
    fn loss(&self, nursery: &Nursery, now: Instant) -> ProcessEnd {
        let lapsed = self.kind.is_leased() && now >= nursery.slate.deadline().stop_at;
        if lapsed || now >= self.limit {
            return ProcessEnd::OutOfTime;
        }
        ProcessEnd::Failed("its shepherd was killed, or was stopped for too long".to_owned())
    }

    /// The first process and its group, once the program has begun to run.
    pub const fn first(&self) -> Option<Pid> {
        self.first
    }

    /// The most that the tree has needed, to be killed in time.
    pub const fn overrun(&self) -> Duration {
        self.overrun
    }

    /// Why the tree's calls cannot be watched, if they cannot.
    pub fn unwatched(&self) -> Option<&str> {
        self.unwatched.as_deref()
    }

    /// The shepherd's real-time priority, if the tree was refused one as high.
    pub const fn refused_priority(&self) -> Option<u32> {
        self.refused_priority
    }

    /// How the first process ended. Others may remain.
    pub const fn end(&self) -> Option<&ProcessEnd> {
        self.end.as_ref()
    }

    /// How the first process ended, once the whole tree is gone.
    pub fn gone(&self) -> Option<&ProcessEnd> {
        self.end().filter(|_| self.gone)
    }

    pub fn interest<'a>(&'a self, interest: &mut Interest<'a>) {
        if self.gone {
            return;
        }
        if !self.abandoned {
            interest.readable(self.line.as_fd());
        }
        interest.at(self.nudge_at);
    }
}
