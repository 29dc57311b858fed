//! The fork that is parent to one job, hook or fence agent, and subreaper to all that it starts.
//!
//! It alone can tell that the tree is gone: it has no child left. It kills the tree at its limit
//! with no further order, so the limit holds when the node and the warden are frozen or dead.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::time::Duration;

use hustings_core::{Deadline, Instant, ProcessEnd};
use hustings_sys::process::{Program, set_title};
use rustix::io::read;
use rustix::pipe::{PipeFlags, pipe_with};
use rustix::process::{Pid, WaitOptions, WaitStatus, getpid, set_child_subreaper, wait};
use serde::{Deserialize, Serialize};

use super::countdown::Countdown;
use super::nursery::Holdings;
use super::reaper::Reaper;
use super::sweep::{kill_trees, own_children, terminate_group, terminate_strays};
use super::wires::Wires;
use super::{Kind, Streams};
use crate::channel::Channel;
use crate::slate::Slate;
use crate::wait::{AT_ONCE, Interest, NEVER, Sleeper, now};

/// Most trees are gone this soon after a signal, and then nobody has to search for what is left.
const SETTLE: Duration = Duration::from_millis(2);
const LONGEST_PAUSE: Duration = Duration::from_millis(100);

/// From a shepherd. To it go only instants: the limit at which to kill.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Word {
    /// The id of the first process.
    Primed(i32),
    /// The first process has ended, and others remain.
    Exited(ProcessEnd),
    /// The tree is gone. This is how its first process ended.
    Gone(ProcessEnd),
}

pub struct Brief {
    pub kind: Kind,
    pub program: Program,
    pub streams: Streams,
    pub gate: OwnedFd,
    pub line: Channel,
    pub slate: Slate,
}

/// The life of a shepherd.
pub fn run(brief: Brief, holdings: Holdings) {
    let Brief { kind, program, streams, gate, line, slate } = brief;
    set_title(c"duty-shepherd");
    let prepare = || -> io::Result<_> {
        set_child_subreaper(Some(getpid()))?;
        streams.install()?;
        let (reaper, sleeper) = (Reaper::new()?, Sleeper::new()?);
        let (waiting, witness) = pipe_with(PipeFlags::CLOEXEC | PipeFlags::NONBLOCK)?;
        let first = program.prime(gate.as_fd(), witness)?;
        let wires = Wires::new(first).inspect_err(|_| kill_trees(own_children))?;
        Ok((reaper, sleeper, first, waiting, wires))
    };
    let (reaper, mut sleeper, first, waiting, wires) = match prepare() {
        Ok(parts) => parts,
        Err(error) => return drop(line.send(&Word::Gone(ProcessEnd::Failed(error.to_string())))),
    };
    drop((gate, program));
    let _ = line.send(&Word::Primed(first.as_raw_pid()));
    let countdown = Countdown::new(hustings_sys::make_urgent());
    hustings_sys::lock_memory();
    let mut shepherd = Shepherd {
        kind,
        slate,
        line: Some(line),
        reaper,
        first,
        wires,
        countdown,
        complaint: None,
        waiting: matches!(kind, Kind::Job { .. }).then_some(waiting),
        started: false,
        limit: NEVER,
        end: None,
        strays_at: NEVER,
        killing: None,
    };
    shepherd.tend(&mut sleeper);
    shepherd.leave(&mut sleeper, holdings);
}

struct Shepherd {
    kind: Kind,
    slate: Slate,
    line: Option<Channel>,
    reaper: Reaper,
    first: Pid,
    wires: Wires,
    countdown: Countdown,
    complaint: Option<ProcessEnd>,
    /// Closes when a job runs. The warden says so sooner, unless it freezes just then.
    waiting: Option<OwnedFd>,
    /// It is a job, and the warden has said that it runs.
    started: bool,
    limit: Instant,
    end: Option<ProcessEnd>,
    strays_at: Instant,
    /// When to sweep the tree again, and the pause before that.
    killing: Option<(Instant, Duration)>,
}

impl Shepherd {
    /// Returns when the tree is gone, or is a hook that has succeeded.
    fn tend(&mut self, sleeper: &mut Sleeper) {
        loop {
            let ran = self.end.is_none();
            if self.reap() {
                return;
            }
            if let Some(end) = self.end.clone().filter(|_| ran) {
                match self.kind {
                    Kind::Hook { .. } if end.is_success() && self.killing.is_none() => return,
                    Kind::Hook { .. } | Kind::Agent => self.limit = AT_ONCE,
                    Kind::Job { .. } => {
                        self.tell(&Word::Exited(end));
                        self.strays_at = now() + SETTLE;
                    }
                }
            }
            self.listen();
            self.act();

            let mut interest = Interest::new();
            self.reaper.interest(&mut interest);
            self.line.iter().for_each(|line| interest.readable(line.as_fd()));
            self.waiting.iter().for_each(|waiting| interest.readable(waiting.as_fd()));
            interest.at(self.act_at());
            sleeper.sleep(interest);
        }
    }

    /// Returns whether no child is left.
    fn reap(&mut self) -> bool {
        let mut first = None;
        let none_left = self
            .reaper
            .reap(|child, status| first = first.or((child == self.first).then_some(status)));
        self.end = self.end.take().or_else(|| first.map(|status| self.describe(status)));
        none_left
    }

    fn describe(&self, status: WaitStatus) -> ProcessEnd {
        match status.terminating_signal() {
            Some(_) if self.killing.is_some() => {
                self.complaint.clone().unwrap_or(ProcessEnd::OutOfTime)
            }
            Some(signal) => ProcessEnd::Signal(signal),
            None => ProcessEnd::Status(status.exit_status().unwrap_or(-1)),
        }
    }

    fn listen(&mut self) {
        if self.waiting.take_if(|waiting| read(waiting, &mut [0]) == Ok(0)).is_some() {
            self.wires.watch();
        }
        while let Some(line) = &mut self.line {
            match (line.receive(), self.kind) {
                (Ok(None), _) => return,
                (Ok(Some(limit)), Kind::Job { .. }) if !self.started => {
                    (self.waiting, self.started, self.limit) = (None, true, limit);
                    self.wires.watch();
                }
                (Ok(Some(limit)), _) if self.limit != AT_ONCE => self.limit = limit,
                (Ok(Some(_)), _) => {}
                // The warden is dead.
                (Err(_), Kind::Job { grace }) => {
                    if self.end.is_none() {
                        terminate_group(self.first);
                    }
                    self.line = None;
                    self.limit = self.limit.min(now() + grace);
                }
                (Err(_), _) => (self.line, self.limit) = (None, AT_ONCE),
            }
        }
    }

    /// The lease's deadline, if the tree is bound to it.
    fn lease(&self) -> Option<Deadline> {
        let leased = match self.kind {
            Kind::Job { .. } => self.waiting.is_none(),
            Kind::Hook { promotes } => promotes,
            Kind::Agent => false,
        };
        leased.then(|| self.slate.deadline())
    }

    fn kill_at(&self) -> Instant {
        let by_lease = |lease| self.countdown.kill_at(lease, self.wires.crowd());
        self.lease().map_or(NEVER, by_lease).min(self.limit)
    }

    fn count_at(&self) -> Instant {
        self.lease().map_or(NEVER, |lease| self.countdown.count_at(lease))
    }

    fn act_at(&self) -> Instant {
        match self.killing {
            None => {
                self.kill_at().min(self.count_at()).min(self.strays_at).min(self.wires.search_at())
            }
            Some((sweep_at, _)) => sweep_at,
        }
    }

    fn act(&mut self) {
        let time = now();
        match self.killing {
            None if time >= self.kill_at() => {
                self.wires.fire();
                let complain = |lease| self.countdown.complaint(lease, self.wires.crowd(), time);
                self.complaint = self.lease().and_then(complain);
                self.killing = Some((time + SETTLE / 10, SETTLE / 10));
            }
            None if time >= self.count_at() => {
                self.countdown.note_count(time);
                self.wires.recount();
                self.wires.search();
            }
            None if time >= self.strays_at => {
                self.strays_at = NEVER;
                terminate_strays(self.first, |census| {
                    self.wires.raise_crowd(census.crowd());
                    now() < self.kill_at()
                });
            }
            None => self.wires.search(),
            Some((sweep_at, pause)) if time >= sweep_at => {
                kill_trees(own_children);
                let pause = (pause * 2).min(LONGEST_PAUSE);
                self.killing = Some((now() + pause, pause));
            }
            Some(_) => {}
        }
    }

    fn tell(&self, word: &Word) {
        let _ = self.line.as_ref().map(|line| line.send(word));
    }

    fn leave(mut self, sleeper: &mut Sleeper, holdings: Holdings) {
        if self.started {
            self.slate.set_job_alive(false);
        }
        let end = self.end.take().unwrap_or(ProcessEnd::Cancelled);
        self.tell(&Word::Gone(end));
        // An exit takes the processor for longer than a handover does, so it waits to be dismissed.
        while let Some(line) = &mut self.line {
            let mut interest = Interest::new();
            if matches!(self.kind, Kind::Hook { .. }) || line.receive::<Instant>().is_err() {
                break;
            }
            interest.readable((*line).as_fd());
            sleeper.sleep(interest);
        }
        // What a hook leaves running is the service that it started. As its parent, this process
        // keeps it apart from the warden's other descendants.
        self.wires.disarm();
        drop((self.line, holdings));
        let _ = Streams::none().and_then(Streams::install);
        while wait(WaitOptions::empty()).is_ok() {}
    }
}
