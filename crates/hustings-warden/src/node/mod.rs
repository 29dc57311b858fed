//! The node's side: passes orders and news, and replaces a warden that dies or freezes.

mod process;
mod starter;
mod supervise;

use std::collections::VecDeque;
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::time::Duration;

use hustings_core::{DutyEvent, Instant, Order, Report, Term, Will};
use serde::{Deserialize, Serialize};

pub use process::{DESCRIPTORS_VARIABLE, WITHHELD};

use crate::channel::ToWarden;
use crate::slate::Slate;
use crate::vigil::Vigil;
use crate::wait::{AT_ONCE, NEVER};
use crate::{Plan, PlanError};
use process::{Process, Reaper};
use starter::Starter;

/// What the warden has to say.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum News {
    /// For the protocol.
    Report(Report),
    /// For people, with when it happened: a node that was frozen hears of it much later.
    Event(Instant, #[serde(with = "crate::channel::as_json")] DutyEvent),
    /// The job ended by itself, with this status as a shell gives it. `Stopping` follows.
    JobExited(u8),
}

/// Why there is no warden.
#[derive(Debug, thiserror::Error)]
pub enum StartError {
    /// The settings or the command line are wrong.
    #[error(transparent)]
    Plan(#[from] PlanError),
    /// The system refused.
    #[error("the warden cannot be started: {0}")]
    System(#[from] io::Error),
}

/// The node's hold on its warden. No call blocks, but dropping it stops the duties and waits.
#[derive(Debug)]
pub struct Warden {
    plan: Plan,
    slate: Slate,
    process: Option<Process>,
    starter: Starter,
    reaper: Reaper,
    start_at: Instant,
    vigil: Vigil,
    fitness: Fitness,
    owed: Option<Owed>,
    quitting: bool,
    news: VecDeque<News>,
}

/// What the protocol was last told of the duties.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Fitness {
    Ready,
    Unfit { idle: bool },
}

/// A leadership whose `Gone` has not been passed on.
#[derive(Clone, Copy, Debug)]
struct Owed {
    term: Term,
    /// The warden that started it is lost.
    orphaned: bool,
}

impl Warden {
    /// Checks the plan and starts the warden, whose first report says whether duties could start.
    /// `arguments` make this same program call [`main`](crate::main).
    ///
    /// # Errors
    /// If the plan cannot be carried out here, or no process can be started.
    pub fn spawn(plan: Plan, arguments: &'static [&'static str]) -> Result<Self, StartError> {
        plan.check()?;
        plan.check_privileges()?;
        hustings_sys::process::check_procfs()?;
        let slate = Slate::new()?;
        Ok(Self {
            // The lifeline is held before the warden looks at it.
            starter: Starter::new(arguments, slate.clone())?,
            process: Some(Process::spawn(&plan, arguments, &slate)?),
            plan,
            slate,
            reaper: Reaper::default(),
            start_at: AT_ONCE,
            vigil: Vigil::default(),
            fitness: Fitness::Unfit { idle: false },
            owed: None,
            quitting: false,
            news: VecDeque::new(),
        })
    }

    /// Passes an order on. A renewal costs no system call.
    pub fn order(&mut self, order: Order) {
        match (&order, self.owed) {
            (&Order::Start { term, deadline }, None) if self.fitness == Fitness::Ready => {
                self.slate.set_overrun(Duration::ZERO);
                self.slate.set_deadline(deadline);
                self.owed = Some(Owed { term, orphaned: false });
            }
            // It crossed an `Unfit`.
            (&Order::Start { term, .. }, owed) => {
                let clean = owed.is_none() && self.fitness == Fitness::Unfit { idle: true };
                return self.report(Report::Gone { term, clean });
            }
            (&Order::Extend { term, deadline }, Some(owed)) if term == owed.term => {
                let old = self.slate.deadline();
                self.slate.set_deadline(deadline);
                if deadline.stop_at >= old.stop_at && deadline.kill_at >= old.kill_at {
                    return;
                }
            }
            (&Order::OverrunGranted { term, overrun }, Some(owed)) if term == owed.term => {
                self.slate.set_overrun(overrun);
            }
            (Order::Extend { .. } | Order::OverrunGranted { .. }, _) => return,
            _ => {}
        }
        self.send(&ToWarden::Order(order));
    }

    /// Leaves the will with the warden, in place of any earlier one.
    pub fn will(&mut self, will: Will) {
        self.send(&ToWarden::Will(will));
    }

    /// Changes the plan, which should have passed [`Plan::check`] and [`Plan::check_privileges`].
    ///
    /// Addresses, fence devices and `drain` change at once. A running leadership keeps the job,
    /// hooks and watchdog that it started with, but ends if a hook is added. The identity and
    /// the lock file never change.
    pub fn reload(&mut self, plan: Plan) {
        let Plan { identity, lock_file, .. } = self.plan.clone();
        self.plan = Plan { identity, lock_file, ..plan };
        self.send(&ToWarden::Plan(Box::new(self.plan.clone())));
    }

    /// Call [`Self::poll`] when one of these is readable. They change when a warden is replaced.
    #[must_use]
    pub fn descriptors(&self) -> Vec<BorrowedFd<'_>> {
        vec![self.process.as_ref().map_or(self.starter.as_fd(), |process| process.channel.as_fd())]
    }

    /// Call [`Self::poll`] at this instant too.
    #[must_use]
    pub fn next_wake(&self) -> Option<Instant> {
        let wake = match self.process {
            _ if !self.news.is_empty() => AT_ONCE,
            None if self.starter.is_busy() => NEVER,
            None => self.start_at,
            Some(_) => self.vigil.look_at(&self.slate, self.is_on_duty()),
        };
        Some(self.reaper.due.map_or(wake, |due| due.min(wake)))
    }

    /// The next piece of news. Call it until there is none.
    pub fn poll(&mut self, now: Instant) -> Option<News> {
        if self.news.is_empty() {
            self.listen();
        }
        if self.news.is_empty() {
            self.supervise(now);
        }
        self.news.pop_front()
    }
}

#[cfg(test)]
mod tests;
