//! The keeper of a member whose duty is the program's own work.

use std::collections::VecDeque;
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::Arc;
use std::time::Duration;

use hustings_core::{Cause, HostEvent, Instant, MemberId, Order, Report, Will};

use super::Kill;
use super::seat::{Holder, Seat, Tenure};
use crate::driver::{Command, Shared};
use crate::{Config, ConfigError, Keeper, News, lock};

/// The member stands for this long after the program last wanted the lead, so that a loop around
/// `lead` does not make it flap.
const LINGER: Duration = Duration::from_millis(100);

/// Hands the lead to the program. It reports the duties gone only when the program has let go (R5),
/// and until then says that they may still run.
pub struct Usher {
    seat: Arc<Seat>,
    shared: Arc<Shared>,
    drain: Duration,
    /// What the next leadership declares.
    overrun: Duration,
    news: VecDeque<News>,
    duty: Option<Duty>,
    /// Whether the last word to the protocol was `Ready`; `None` if it is owed a new one.
    ready: Option<bool>,
    unwanted_at: Option<Instant>,
}

struct Duty {
    tenure: Arc<Tenure>,
    offered: bool,
    stage: Stage,
    /// When the lead ends unless it is renewed. The tenure forgets that once it has ended.
    stop_at: Instant,
    warned: bool,
}

impl Duty {
    fn warning_time(&self) -> Option<Instant> {
        (!self.warned).then(|| Kill::warning_time(self.stop_at, self.tenure.overdue_at()))
    }
}

/// The lead ends `grace` before the lease does, and the program may use all of that. So the kill
/// comes at the lease's very end, and the margin for a late kill is declared as stop time.
fn overrun(seat: &Seat, config: &Config) -> Duration {
    seat.kill.as_ref().map_or_default(|_| config.timing.margin(config.timing.lease))
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Working,
    /// It has been told to stop, and is reported as overdue at this time.
    Stopping(Option<Instant>),
    /// It has outlived the lease.
    Stuck,
}

impl Usher {
    /// Refuses settings that promise what only a warden does.
    pub fn check(config: &Config, id: MemberId) -> Result<(), ConfigError> {
        let duties = [
            ("health", config.health.is_some()),
            ("hooks", config.hooks.promote.is_some() || config.hooks.demote.is_some()),
            ("floating_ips", !config.floating_ips.is_empty()),
            ("watchdog", config.watchdog.is_some()),
        ];
        let may_lead = config.member(id).is_none_or(|member| member.role.leads());
        match duties.iter().find(|&&(_, set)| set && may_lead) {
            None => Ok(()),
            Some((name, _)) => Err(ConfigError::new(
                format!("the settings have `{name}`, which only `hustings run` acts on"),
                format!("clear `config.{name}` to lead without"),
            )),
        }
    }

    pub fn new(seat: &Arc<Seat>, shared: &Arc<Shared>, config: &Config) -> Self {
        Self {
            seat: Arc::clone(seat),
            shared: Arc::clone(shared),
            drain: config.drain,
            overrun: overrun(seat, config),
            news: VecDeque::new(),
            duty: None,
            ready: None,
            unwanted_at: None,
        }
    }

    fn report(&mut self, report: Report) {
        self.news.push_back(News::Report(report));
    }

    /// Moves the duty on. Gives it back unless it is over.
    fn tend(&mut self, mut duty: Duty, holder: &mut Holder, now: Instant) -> Option<Duty> {
        let term = duty.tenure.term;
        let overdue_at = duty.tenure.overdue_at();
        if duty.stage == Stage::Working && !duty.tenure.is_held() {
            duty.stage = Stage::Stopping(None);
            duty.tenure.end();
            self.report(Report::Stopping { term, cause: Cause::LeaseLost });
        }
        let working = duty.stage == Stage::Working;
        let unwanted = self.unwanted_at.is_some_and(|at| at <= now);
        match holder {
            // This waits for the poll after `Up`, so the handles know that the member leads.
            Holder::Nobody if working && !duty.offered => {
                (*holder, duty.offered) = (Holder::Offered(Arc::clone(&duty.tenure)), true);
                return Some(duty);
            }
            Holder::Offered(_) if working && !unwanted => return Some(duty),
            Holder::Program => {
                if duty.warning_time().is_some_and(|at| at <= now) {
                    duty.warned = true;
                    self.seat.kill.iter().for_each(|kill| kill.warn(term, overdue_at));
                }
                let late = matches!(duty.stage, Stage::Stopping(Some(at)) if at <= now);
                let lapsed = duty.stage != Stage::Stuck && overdue_at <= now;
                if late || lapsed {
                    duty.stage = if lapsed { Stage::Stuck } else { Stage::Stopping(None) };
                    let _ = self.shared.commands.post(Command::Emit(now, HostEvent::WorkOverdue));
                }
                if lapsed {
                    // The timer is still pending only in a container's first process.
                    self.seat.kill.iter().for_each(|kill| kill.set(Some(overdue_at)));
                    self.report(Report::Gone { term, clean: false });
                }
                return Some(duty);
            }
            Holder::Returned { panicked: true } if working => {
                self.report(Report::Stopping { term, cause: Cause::DutyFailed });
            }
            _ if working => self.news.push_back(News::Resign),
            _ => {}
        }
        *holder = Holder::Nobody;
        if duty.stage == Stage::Stuck {
            self.ready = None;
        } else {
            self.report(Report::Gone { term, clean: true });
        }
        None
    }

    fn look(&mut self, now: Instant) {
        let seat = Arc::clone(&self.seat);
        seat.bell.clear();
        let mut queue = lock(&seat.queue);
        let wanted = queue.waiters > 0 || matches!(queue.holder, Holder::Program);
        let lingers = !wanted && self.ready == Some(true);
        self.unwanted_at = lingers.then(|| self.unwanted_at.unwrap_or(now + LINGER));
        if let Some(duty) = self.duty.take() {
            self.duty = self.tend(duty, &mut queue.holder, now);
        }
        let offered = matches!(queue.holder, Holder::Offered(_));
        drop(queue);
        if offered {
            seat.offers.raise();
        }
        let ready = wanted || self.unwanted_at.is_some_and(|at| now < at);
        if self.duty.is_none() && self.ready.replace(ready) != Some(ready) {
            self.unwanted_at = None;
            self.report(if ready {
                Report::Ready { overrun: self.overrun }
            } else {
                Report::Unfit { idle: true }
            });
        }
    }
}

impl Keeper for Usher {
    fn order(&mut self, order: Order) {
        match (order, &mut self.duty) {
            (Order::Start { term, deadline }, None) => {
                let tenure = Arc::new(Tenure::new(term, deadline, self.overrun));
                if tenure.is_held() {
                    self.report(Report::Up { term });
                }
                let (stage, stop_at) = (Stage::Working, deadline.stop_at);
                self.duty = Some(Duty { tenure, offered: false, stage, stop_at, warned: false });
            }
            (Order::Start { term, .. }, Some(_)) => {
                self.report(Report::Stopping { term, cause: Cause::DutyFailed });
                self.report(Report::Gone { term, clean: false });
            }
            (Order::Extend { term, deadline }, Some(duty)) if term == duty.tenure.term => {
                duty.stop_at = deadline.stop_at;
                self.seat.extend(&duty.tenure, deadline);
            }
            (Order::Stop { term, .. }, Some(duty))
                if term == duty.tenure.term && duty.stage == Stage::Working =>
            {
                duty.stage = Stage::Stopping(Some(crate::now() + self.drain));
                duty.tenure.end();
            }
            (Order::Shoot { shot, .. }, _) => self.report(Report::Shot { shot, off: false }),
            _ => {}
        }
    }

    /// No process outlives this one to send it.
    fn will(&mut self, _: Will) {}

    fn descriptors(&self) -> Vec<BorrowedFd<'_>> {
        vec![self.seat.bell.as_fd()]
    }

    fn next_wake(&self) -> Option<Instant> {
        let duty = self.duty.as_ref().and_then(|duty| match duty.stage {
            Stage::Working => Some(duty.tenure.deadline().stop_at),
            Stage::Stopping(late) => [late, duty.warning_time(), Some(duty.tenure.overdue_at())]
                .into_iter()
                .flatten()
                .min(),
            Stage::Stuck => None,
        });
        duty.into_iter().chain(self.unwanted_at).min()
    }

    fn poll(&mut self, now: Instant) -> Option<News> {
        if self.news.is_empty() {
            self.look(now);
        }
        self.news.pop_front()
    }

    fn reload(&mut self, config: &Config) {
        self.drain = config.drain;
        let overrun = overrun(&self.seat, config);
        if std::mem::replace(&mut self.overrun, overrun) != overrun {
            self.ready = None;
        }
    }
}

impl Drop for Usher {
    fn drop(&mut self) {
        if let Some(duty) = &self.duty {
            duty.tenure.end();
        }
        lock(&self.seat.queue).closed = true;
        self.seat.offers.raise();
    }
}
