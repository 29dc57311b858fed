//! A program and all its descendants, as the warden sees them through their shepherd.

mod countdown;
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
use hustings_sys::process::{Gate, socket_pair};
use rustix::io::Errno;
use rustix::process::{Pid, Signal};

pub use nursery::{Holdings, Nursery};
pub use program::{Unrunnable, find_program};
pub use recipe::{ID_VARIABLE, Kind, Recipe, Streams};
pub use sweep::terminate_group;

use crate::channel::Channel;
use crate::wait::{Interest, NEVER, now, since_boot};
use shepherd::{Brief, Word};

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
    /// Until the program runs or fails to.
    gate: Option<Gate>,
    first: Option<Pid>,
    limit: Instant,
    nudge_at: Instant,
    ran: bool,
    end: Option<ProcessEnd>,
    gone: bool,
}

impl Tree {
    /// Does all that can be done before the program is wanted.
    pub fn prime(nursery: &mut Nursery, recipe: Recipe) -> io::Result<Self> {
        let program = recipe.program()?;
        let (gate, far_gate) = Gate::new()?;
        let (line, far_line) = socket_pair()?;
        let mut keep = vec![far_gate.as_raw_fd(), far_line.as_raw_fd()];
        keep.extend(recipe.streams.numbers());
        let brief = Brief {
            kind: recipe.kind,
            program,
            streams: recipe.streams,
            gate: far_gate,
            line: Channel::new(far_line, LONGEST_WORD),
            slate: nursery.slate.clone(),
        };
        Ok(Self {
            shepherd: nursery.fork(&keep, |holdings| shepherd::run(brief, holdings))?,
            line: Channel::new(line, LONGEST_WORD),
            abandoned: false,
            gate: Some(gate),
            first: None,
            limit: NEVER,
            nudge_at: NEVER,
            ran: false,
            end: None,
            gone: false,
        })
    }

    /// Runs the program, unless that is not possible before `not_after`.
    pub fn start(&mut self, term: Term, not_after: Instant, limit: Instant) {
        self.gate.iter().for_each(|gate| gate.open(term.0, since_boot(not_after)));
        self.set_limit(limit);
    }

    /// Has the tree killed at `limit`. A job is also killed at the lease's `kill_at`.
    pub fn set_limit(&mut self, limit: Instant) {
        let _ = self.line.send(&limit);
        self.limit = limit;
        self.nudge_at = limit.max(now()) + RECHECK;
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
                Ok(Some(Word::Primed(first))) => self.first = Pid::from_raw(first),
                Ok(Some(Word::Exited(how))) => end = Some(how),
                Ok(Some(Word::Gone(how))) => (end, self.gone) = (Some(how), true),
                Err(_) => {
                    end = Some(ProcessEnd::Failed("its shepherd was killed".to_owned()));
                    self.abandoned = true;
                }
            }
        }
        // Read last: a child that could not run the program says so before it exits.
        if let Some(outcome) = self.gate.as_ref().and_then(Gate::outcome) {
            self.gate = None;
            match outcome {
                Ok(()) => self.ran = true,
                Err(error) if Errno::from_io_error(&error) == Some(Errno::TIME) => {
                    end = Some(ProcessEnd::OutOfTime);
                }
                Err(error) => end = Some(ProcessEnd::Failed(error.to_string())),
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

    /// The first process and its group, once the program has begun to run.
    pub fn first(&self) -> Option<Pid> {
        self.first.filter(|_| self.ran)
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
        self.gate.iter().for_each(|gate| interest.readable(gate.as_fd()));
        interest.at(self.nudge_at);
    }
}

#[cfg(test)]
mod tests {
    use hustings_core::Deadline;

    use super::*;
    use crate::slate::Slate;

    #[test]
    fn a_job_is_bound_to_the_lease_though_the_warden_freezes_halfway_through_starting_it() {
        hustings_sys::process::block_signals();
        let mut nursery = Nursery::new(Slate::new().unwrap()).unwrap();
        let recipe = Recipe {
            kind: Kind::Job { grace: Duration::ZERO },
            command: vec!["sleep".into(), "600".into()],
            variables: Vec::new(),
            streams: Streams::default(),
        };
        let mut tree = Tree::prime(&mut nursery, recipe).unwrap();
        let end = now() + Duration::from_millis(300);
        nursery.slate.set_deadline(Deadline { stop_at: end, kill_at: end });
        tree.gate.as_ref().unwrap().open(1, since_boot(NEVER));
        let how = testkit::wait_for("the job is gone", || {
            tree.update(&nursery, now());
            tree.gone().cloned()
        });
        assert!(how == ProcessEnd::OutOfTime && now() >= end, "{how}");
    }
}
