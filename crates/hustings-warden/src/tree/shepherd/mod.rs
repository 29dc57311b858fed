//! The fork that is parent to one job, hook or fence agent, and subreaper to all that it starts.
//!
//! It alone can tell that the tree is gone: it has no child left. It kills the tree at its limit
//! with no further order, so the limit holds when the node and the warden are frozen or dead. The
//! program runs only once the kernel is set to do the same if the shepherd does not.

mod killing;

use std::io;
use std::os::fd::AsFd;
use std::time::Duration;

use hustings_core::{Instant, ProcessEnd};
use hustings_sys::process::{
    CallWatch, Cgroup, Gate, Program, Progress, Request, confine, real_time_priority, set_title,
    stay_below, take_highest_priority,
};
use rustix::io::Errno;
use rustix::process::{Pid, WaitOptions, WaitStatus, getpid, set_child_subreaper, wait};

use super::backstop::Backstop;
use super::cost::Scheduling;
use super::countdown::Countdown;
use super::job_cgroups::JobCgroups;
use super::line::{Instruction, Word};
use super::nursery::Holdings;
use super::reaper::Reaper;
use super::sweep::{kill_trees, own_children, terminate_group};
use super::wires::Wires;
use super::{Kind, Streams};
use crate::channel::Channel;
use crate::slate::{Demotion, Slate};
use crate::wait::{AT_ONCE, Interest, NEVER, Sleeper, now, since_boot};

/// Most trees are gone this soon after a signal, and then nobody has to search for what is left.
const SETTLE: Duration = Duration::from_millis(2);

pub struct Brief {
    pub kind: Kind,
    pub program: Program,
    pub streams: Streams,
    pub line: Channel,
    pub slate: Slate,
    pub cgroups: Option<JobCgroups>,
}

/// The life of a shepherd.
pub fn run(brief: Brief, holdings: Holdings) {
    let Brief { kind, program, streams, line, slate, cgroups } = brief;
    set_title(c"duty-shepherd");
    take_highest_priority();
    let (priority, is_job) = (real_time_priority(), matches!(kind, Kind::Job { .. }));
    let cgroup = cgroups.filter(|_| is_job).and_then(|groups| groups.create(getpid()));
    let prepare = || -> io::Result<_> {
        set_child_subreaper(Some(getpid()))?;
        streams.install()?;
        let helpers = (Reaper::new()?, Sleeper::new()?, Backstop::new()?);
        let (gate, far_gate) = Gate::new()?;
        let first = program.prime(far_gate.as_fd(), || {
            // Without it the tripwires and the sweep still end the tree.
            let _ = cgroup.as_ref().map(Cgroup::enter);
            stay_below(priority)?;
            if is_job { confine(priority > 0).map(Some) } else { Ok(None) }
        })?;
        let wires = Wires::new(first).inspect_err(|_| kill_trees(own_children))?;
        Ok((helpers, gate, first, wires))
    };
    let ((reaper, mut sleeper, backstop), gate, first, wires) = match prepare() {
        Ok(parts) => parts,
        Err(error) => return drop(line.send(&Word::Gone(ProcessEnd::Failed(error.to_string())))),
    };
    drop(program);
    hustings_sys::lock_memory();
    let mut shepherd = Shepherd {
        kind,
        slate,
        line: Some(line),
        reaper,
        first,
        gate: Some(gate),
        calls: None,
        wires,
        cgroup,
        backstop,
        priority,
        scheduling: Scheduling::default(),
        countdown: None,
        complaint: None,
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
    /// Until the program runs or fails to.
    gate: Option<Gate>,
    calls: Option<CallWatch>,
    wires: Wires,
    cgroup: Option<Cgroup>,
    backstop: Backstop,
    priority: u32,
    scheduling: Scheduling,
    /// From the order to start.
    countdown: Option<Countdown>,
    /// The real cause of the first process's end.
    complaint: Option<ProcessEnd>,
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
            self.answer_call();
            self.act();
            self.set_backstop();

            let mut interest = Interest::new();
            self.reaper.interest(&mut interest);
            self.line.iter().for_each(|line| interest.readable(line.as_fd()));
            self.gate.iter().for_each(|gate| interest.readable(gate.as_fd()));
            self.answered_calls().into_iter().for_each(|calls| interest.readable(calls.as_fd()));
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
        // Read second: a child that could not run the program says so before it exits.
        self.read_gate();
        self.end = self.end.take().or_else(|| first.map(|status| self.describe(status)));
        none_left
    }

    fn describe(&self, status: WaitStatus) -> ProcessEnd {
        self.complaint.clone().unwrap_or_else(|| match status.terminating_signal() {
            Some(_) if self.killing.is_some() => ProcessEnd::OutOfTime,
            Some(signal) => ProcessEnd::Signal(signal),
            None => ProcessEnd::Status(status.exit_status().unwrap_or(-1)),
        })
    }

    fn read_gate(&mut self) {
        while let Some(progress) = self.gate.as_ref().and_then(Gate::progress) {
            match progress {
                Progress::Watched(calls) => {
                    self.calls = Some(calls);
                    self.wires.expect_notice();
                    continue;
                }
                Progress::Unwatched(error) => {
                    self.tell(&Word::Unwatched(error.to_string()));
                    continue;
                }
                Progress::Ran if self.countdown.is_none() || self.killing.is_some() => {}
                Progress::Ran => self.tell(&Word::Running(self.first.as_raw_pid())),
                Progress::Failed(error) if Errno::from_io_error(&error) == Some(Errno::TIME) => {
                    self.complaint = Some(ProcessEnd::OutOfTime);
                }
                Progress::Failed(error) => {
                    (self.complaint, self.limit) =
                        (Some(ProcessEnd::Failed(error.to_string())), AT_ONCE);
                }
            }
            self.gate = None;
        }
    }

    fn listen(&mut self) {
        while let Some(line) = &mut self.line {
            match line.receive() {
                Ok(None) => return,
                Ok(Some(Instruction::Start { term, not_after, limit })) => {
                    self.limit = self.limit.min(limit);
                    self.countdown = Some(Countdown::new(self.slate.deadline(), now()));
                    if self.kind == (Kind::Hook { promotes: false }) {
                        self.slate.set_demotion(Demotion::RunsUntil(limit));
                    }
                    if now() < self.kill_at() {
                        self.set_backstop();
                        self.gate.iter().for_each(|gate| gate.open(term.0, since_boot(not_after)));
                        self.wires.watch();
                    }
                }
                Ok(Some(Instruction::Limit(limit))) if self.limit != AT_ONCE => self.limit = limit,
                Ok(Some(Instruction::Limit(_))) => {}
                Err(_) => self.lose_warden(),
            }
        }
    }

    fn lose_warden(&mut self) {
        self.line = None;
        let started = self.countdown.is_some();
        match self.kind {
            Kind::Job { grace } if started => {
                if self.end.is_none() {
                    terminate_group(self.first);
                }
                self.limit = self.limit.min(now() + grace);
            }
            // To begin it again would take longer than the stop time allows.
            Kind::Hook { promotes: false } if started => {}
            _ => self.limit = AT_ONCE,
        }
    }

    /// The watch, unless the calls should wait.
    fn answered_calls(&self) -> Option<&CallWatch> {
        self.calls.as_ref().filter(|_| !self.awaits_grant() && self.killing.is_none())
    }

    fn answer_call(&mut self) {
        if self.answered_calls().is_none() {
            return;
        }
        let Some(calls) = self.calls.take() else { return };
        let answered = calls.answer(|request| match request {
            Request::Priority(wanted) if wanted >= self.priority.max(1) => {
                self.tell(&Word::RefusedPriority(self.priority));
                false
            }
            Request::NewGroup(leader) => {
                self.wires.add_ahead(leader);
                true
            }
            Request::NewThread(threads) => {
                self.wires.note_threads(threads + 1);
                true
            }
            Request::Priority(_) | Request::Other => true,
        });
        self.calls = answered.is_ok().then_some(calls);
    }

    fn tell(&self, word: &Word) {
        let _ = self.line.as_ref().map(|line| line.send(word));
    }

    fn leave(mut self, sleeper: &mut Sleeper, holdings: Holdings) {
        let end = self.end.take().unwrap_or(ProcessEnd::Cancelled);
        match self.kind {
            _ if self.countdown.is_none() => {}
            Kind::Job { .. } => self.slate.set_job_alive(false),
            Kind::Hook { promotes: false } => {
                self.slate.set_demotion(if end.is_success() {
                    Demotion::Done
                } else {
                    Demotion::Due
                });
            }
            Kind::Hook { promotes: true } | Kind::Agent => {}
        }
        // What a hook leaves running is the service that it started.
        self.backstop.set(NEVER, Duration::ZERO);
        let wires = if matches!(self.kind, Kind::Hook { .. }) {
            self.wires.disarm();
            None
        } else {
            Some(self.wires)
        };
        let _ = self.line.as_ref().map(|line| line.send(&Word::Gone(end)));
        // An exit takes the processor for longer than a handover does, so it waits to be dismissed.
        while let Some(line) = self.line.as_mut().filter(|_| wires.is_some()) {
            if line.receive::<Instruction>().is_err() {
                break;
            }
            let mut interest = Interest::new();
            interest.readable((*line).as_fd());
            sleeper.sleep(interest);
        }
        let _ = self.cgroup.as_ref().map(Cgroup::remove);
        drop((self.line, holdings));
        // As the service's parent, this process keeps it apart from the warden's other descendants.
        let _ = Streams::none().and_then(Streams::install);
        while wait(WaitOptions::empty()).is_ok() {}
    }
}
