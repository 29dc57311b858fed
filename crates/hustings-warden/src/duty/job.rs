//! The user's command.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};
use std::time::Duration;

use hustings_core::{DutyEvent, Instant, ProcessEnd, Term};
use hustings_sys::process::confine_fixes_user;
use rustix::process::Pid;

use crate::Plan;
use crate::keeper::Outbox;
use crate::tree::{ID_VARIABLE, Kind, Nursery, Recipe, Streams, Tree, terminate_group};
use crate::wait::{Interest, NEVER};

const ONE_USER: &str = "it cannot change its user or gain privileges, as with sudo; if that is why \
                        it failed, run hustings as the user that it needs, or as root";

fn too_high(priority: u32) -> String {
    match priority {
        0 => "it is refused real-time priority, which its shepherd lacks".to_owned(),
        _ => format!("it is refused SCHED_DEADLINE and real-time priorities from {priority} up"),
    }
}

/// Sends the running job its one SIGTERM, from whichever thread first sees the need.
#[derive(Clone, Debug, Default)]
pub struct Trigger(Arc<AtomicI32>);

impl Trigger {
    pub fn pull(&self) {
        if let Some(group) = Pid::from_raw(self.0.swap(0, SeqCst)) {
            terminate_group(group);
        }
    }

    fn aim(&self, group: Option<Pid>) {
        self.0.store(Pid::as_raw(group), SeqCst);
    }
}

#[derive(Debug, Default)]
pub struct Job {
    trigger: Trigger,
    primed: Option<Tree>,
    live: Option<Tree>,
    /// Kept for a moment, so that its shepherd's exit does not slow the handover.
    spent: Option<Tree>,
    running: bool,
    stopping: bool,
    overrun: Duration,
    /// Each of these is told once.
    explained: Vec<DutyEvent>,
}

impl Job {
    pub fn trigger(&self) -> Trigger {
        self.trigger.clone()
    }

    /// Gets a process ready for the next start, if the plan has a job.
    pub fn prime(&mut self, nursery: &mut Nursery, plan: &Plan) -> io::Result<()> {
        self.spent = None;
        if let (None, Some(command)) = (&self.primed, &plan.job) {
            nursery.clear_cgroups();
            let recipe = Recipe {
                kind: Kind::Job { grace: plan.grace },
                command: command.clone(),
                variables: vec![(ID_VARIABLE, plan.id.to_string())],
                streams: Streams::default(),
            };
            self.primed = Some(Tree::prime(nursery, recipe)?);
        }
        Ok(())
    }

    /// Forgets a process that was got ready for another plan.
    pub fn unprime(&mut self) {
        (self.primed, self.overrun) = (None, Duration::ZERO);
    }

    pub fn start(&mut self, nursery: &mut Nursery, plan: &Plan, term: Term) -> io::Result<()> {
        self.prime(nursery, plan)?;
        (self.live, self.running, self.stopping) = (self.primed.take(), false, false);
        if let Some(tree) = &mut self.live {
            nursery.slate.set_job_alive(true);
            tree.start(term, nursery.slate.deadline().stop_at, NEVER);
        }
        Ok(())
    }

    /// Sends SIGTERM, and has what is left killed at `limit` unless an earlier limit is set.
    pub fn stop(&mut self, nursery: &Nursery, limit: Instant) {
        self.trigger.pull();
        self.stopping = true;
        if let Some(tree) = &mut self.live {
            tree.set_limit(limit.min(tree.limit()));
            tree.nudge(nursery);
        }
    }

    /// Has the shepherd look at the lease again.
    pub fn remind(&mut self) {
        self.live.iter_mut().for_each(|tree| tree.set_limit(tree.limit()));
    }

    pub fn update(&mut self, nursery: &Nursery, now: Instant, out: &mut Outbox) {
        let Some(tree) = &mut self.live else {
            self.primed.iter_mut().for_each(|tree| tree.update(nursery, now));
            self.primed.take_if(|tree| tree.end().is_some());
            return;
        };
        tree.update(nursery, now);
        if let Some(first) = tree.first().filter(|_| !self.running) {
            self.running = true;
            out.event(DutyEvent::JobStarted { pid: first.as_raw_pid().cast_unsigned() });
            self.trigger.aim(Some(first));
            // A signal sent before the program ran would have been lost.
            if self.stopping {
                self.trigger.pull();
            }
        }
        if tree.gone().is_some() {
            self.trigger.aim(None);
        }
        self.overrun = tree.overrun();
        let failed = matches!(tree.end(), Some(ProcessEnd::Status(1..))) && !self.stopping;
        let restricted = |rule| DutyEvent::JobRestricted { rule };
        let events = [
            tree.unwatched().map(|reason| DutyEvent::JobUnwatched { reason: reason.to_owned() }),
            tree.refused_priority().map(too_high).map(restricted),
            (failed && confine_fixes_user()).then(|| restricted(ONE_USER.to_owned())),
        ];
        for event in events.into_iter().flatten() {
            if !self.explained.contains(&event) {
                self.explained.push(event.clone());
                out.event(event);
            }
        }
    }

    /// The stop time that the latest job has needed, at its largest.
    pub const fn overrun(&self) -> Duration {
        self.overrun
    }

    /// Whether the program has begun to run.
    pub const fn is_running(&self) -> bool {
        self.running && self.live.is_some()
    }

    /// How its first process ended, if it has.
    pub fn end(&self) -> Option<&ProcessEnd> {
        self.live.as_ref()?.end()
    }

    /// Returns whether nothing is left of the job, and tells of its end once.
    pub fn finish(&mut self, nursery: &Nursery, out: &mut Outbox) -> bool {
        if let Some(end) = self.live.as_ref().and_then(Tree::gone) {
            out.event(DutyEvent::JobEnded { end: end.clone() });
            nursery.slate.set_job_alive(false);
            self.spent = self.live.take();
        }
        self.live.is_none()
    }

    pub fn interest<'a>(&'a self, interest: &mut Interest<'a>) {
        self.live.iter().chain(&self.primed).for_each(|tree| tree.interest(interest));
    }
}
