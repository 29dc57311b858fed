//! Whether duties could start, and telling the node so.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::Duration;

use hustings_core::{DutyEvent, Instant, Report};

use super::duties::{Duties, Phase};
use super::ending::{Ending, STUCK_AFTER};
use super::{Outbox, PULSE};
use crate::Plan;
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
        match lock(&self.plan.lock_file) {
            Ok(file) => {
                self.nursery.holdings.lock = Some(file.into());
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

    /// Returns the overrun.
    fn prepare(&mut self) -> Result<Duration, String> {
        let watchdog = self.watchdog.overrun()?;
        self.addresses.check()?;
        self.appoint_deputy()?;
        let primed = self.job.prime(&mut self.nursery, &self.plan);
        primed.map_err(|error| format!("the job cannot be run: {error}"))?;
        Ok(watchdog.max(hook_overrun(&self.plan) + self.addresses.overrun()))
    }
}

fn hook_overrun(plan: &Plan) -> Duration {
    // Demote waits for the job to be gone, or stuck.
    let wait = plan.job.as_ref().map_or(Duration::ZERO, |_| STUCK_AFTER);
    let limit = plan.hooks.demote_timeout.saturating_add(wait + HOOK_MARGIN);
    plan.hooks.demote.as_ref().map_or(Duration::ZERO, |_| limit)
}

fn lock(path: &Path) -> Result<File, TryLockError> {
    let open = || -> io::Result<File> {
        path.parent().map(fs::create_dir_all).transpose()?;
        OpenOptions::new().append(true).create(true).mode(0o600).open(path)
    };
    let file = open().map_err(TryLockError::Error)?;
    file.try_lock().map(|()| file)
}
