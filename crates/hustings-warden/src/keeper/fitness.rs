//! Whether duties could start, and telling the node so.

use std::fs::TryLockError;
use std::time::Duration;

use hustings_core::{DutyEvent, Instant, Report};

use super::duties::{Duties, Phase};
use super::ending::{Ending, STUCK_AFTER};
use super::{Outbox, PULSE, lock};
use crate::Plan;
use crate::tree::Scheduling;
use crate::wait::{AT_ONCE, Interest, now};

/// From the job's `kill_at` to the start of demote, and from demote's limit to its death.
const HOOK_MARGIN: Duration = Duration::from_millis(100);
/// How often an obstacle is looked at again.
const RECHECK: Duration = Duration::from_millis(500);
/// Long enough for an order that was given under the old overrun to arrive and be refused.
const CROSSING: Duration = Duration::from_millis(100);
/// An earlier warden that is merely exiting is not worth a word.
const QUIET_WAIT: Duration = Duration::from_millis(100);

/// What the node was last told.
#[derive(Debug, Default)]
pub(super) struct Fitness {
    told: Option<Report>,
    obstacle: Option<String>,
    scheduling: Scheduling,
}

impl Fitness {
    pub const fn is_ready(&self) -> bool {
        matches!(self.told, Some(Report::Ready { .. }))
    }

    pub fn tell(&mut self, report: Report, out: &mut Outbox) {
        if self.told.as_ref() != Some(&report) {
            out.report(self.told.insert(report).clone());
        }
    }

    fn blocked(&mut self, reason: String, idle: bool, out: &mut Outbox) {
        if self.obstacle.as_ref() != Some(&reason) {
            out.event(DutyEvent::Obstacle { reason: self.obstacle.insert(reason).clone() });
        }
        self.tell(Report::Unfit { idle }, out);
    }
}

/// The wait for the member's lock.
#[derive(Debug)]
pub(super) struct Waiting {
    since: Instant,
    try_at: Instant,
    /// When what an earlier warden left should have ended.
    overdue_at: Instant,
    told: bool,
}

impl Waiting {
    pub fn new(plan: &Plan) -> Self {
        let since = now();
        let overdue_at = since + plan.grace + hook_overrun(plan) + Duration::from_secs(1);
        Self { since, try_at: AT_ONCE, overdue_at, told: false }
    }

    pub fn interest(&self, interest: &mut Interest<'_>) {
        interest.at(self.try_at);
    }
}

impl Duties {
    pub(super) fn wait_for_lock(&mut self) {
        let now = now();
        let Phase::Waiting(waiting) = &mut self.phase else { return };
        if now < waiting.try_at {
            return;
        }
        let waited = now.since(waiting.since);
        waiting.try_at = now + (waited / 8).clamp(Duration::from_millis(1), QUIET_WAIT);
        let taken = lock::take(&self.plan).and_then(|lock| {
            // A job whose shepherd was killed holds no lock, but may still be in its cgroup.
            self.nursery.use_cgroups(&self.plan.tag());
            if self.nursery.clear_cgroups() { Ok(lock) } else { Err(TryLockError::WouldBlock) }
        });
        match taken {
            Ok(lock) => {
                self.nursery.holdings.lock = lock;
                self.phase = Phase::Ending(Ending::at_start());
            }
            Err(TryLockError::WouldBlock) if now >= waiting.overdue_at => {
                let reason = "duties of an earlier warden of this member still live".to_owned();
                self.fitness.blocked(reason, false, &mut self.out);
            }
            Err(TryLockError::WouldBlock) => {
                if waited >= QUIET_WAIT && !std::mem::replace(&mut waiting.told, true) {
                    self.out.event(DutyEvent::WardenWaits);
                }
            }
            Err(TryLockError::Error(error)) => {
                let reason = format!("{} cannot be locked: {error}", self.plan.lock_file.display());
                self.fitness.blocked(reason, false, &mut self.out);
            }
        }
    }

    /// Puts a reload in force. No leadership may be running.
    pub(super) fn adopt_plan(&mut self) {
        let Some(plan) = self.next_plan.take() else { return };
        if (&plan.job, plan.grace) != (&self.plan.job, self.plan.grace) {
            self.job.unprime();
        }
        if let Phase::Idle { review_at } = &mut self.phase
            && let Some(Report::Ready { overrun }) = self.fitness.told
            && (hook_overrun(&plan) > overrun || plan.watchdog != self.plan.watchdog)
        {
            self.fitness.tell(Report::Unfit { idle: true }, &mut self.out);
            *review_at = now() + CROSSING;
        }
        self.watchdog.set(plan.watchdog.as_ref());
        self.plan = plan;
    }

    /// While idle: gets ready for the next start, and tells the node of any change.
    pub(super) fn review(&mut self) {
        let due = matches!(self.phase, Phase::Idle { review_at } if now() >= review_at);
        if !due || self.leaving.is_some() {
            return;
        }
        let pause = if let Err(reason) = self.addresses.release(&mut self.out) {
            self.fitness.blocked(reason, false, &mut self.out);
            RECHECK
        } else {
            match self.prepare() {
                Ok(overrun) => {
                    self.fitness.obstacle = None;
                    self.fitness.tell(Report::Ready { overrun }, &mut self.out);
                    PULSE
                }
                Err(reason) => {
                    self.fitness.blocked(reason, true, &mut self.out);
                    RECHECK
                }
            }
        };
        self.phase = Phase::Idle { review_at: now() + pause };
    }

    /// While leading: asks for more stop time if the duties have grown hard to stop.
    pub(super) fn ask_for_time(&mut self) {
        let overrun = self.overrun();
        if matches!(self.phase, Phase::Leading(_))
            && matches!(self.fitness.told, Some(Report::Ready { overrun: told }) if told < overrun)
        {
            self.out.event(DutyEvent::StopTimeRaised { overrun });
            self.fitness.tell(Report::Ready { overrun }, &mut self.out);
        }
    }

    /// What the duties need, but for the watchdog. The next job is taken to grow as the last did.
    fn overrun(&self) -> Duration {
        let Plan { job, hooks, floating_ips, .. } = &self.plan;
        let has_hook = hooks.promote.is_some() || hooks.demote.is_some();
        let has_duty = job.is_some() || has_hook || !floating_ips.is_empty();
        let late = if has_duty { self.fitness.scheduling.quota_overrun() } else { Duration::ZERO };
        hook_overrun(&self.plan)
            .saturating_add(self.addresses.overrun() + late)
            .max(self.job.overrun())
    }

    /// Returns the overrun.
    fn prepare(&mut self) -> Result<Duration, String> {
        let watchdog = self.watchdog.overrun()?;
        self.addresses.check()?;
        self.appoint_deputy()?;
        let primed = self.job.prime(&mut self.nursery, &self.plan);
        primed.map_err(|error| format!("the job cannot be run: {error}"))?;
        self.fitness.scheduling.refresh();
        Ok(watchdog.max(self.overrun()))
    }
}

fn hook_overrun(plan: &Plan) -> Duration {
    // Demote waits for the job to be gone, or stuck.
    let wait = plan.job.as_ref().map_or(Duration::ZERO, |_| STUCK_AFTER);
    let limit = plan.hooks.demote_timeout.saturating_add(wait + HOOK_MARGIN);
    plan.hooks.demote.as_ref().map_or(Duration::ZERO, |_| limit)
}
