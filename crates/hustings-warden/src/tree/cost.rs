//! How long a tree may take to kill, from the moment that the kill is due to the last signal.
//!
//! The first process group takes one signal. Each other group takes its own, and one that has no
//! tripwire takes a walk over the tree. A shepherd without real-time priority also waits for the
//! processor, behind every thread of the tree and through the pauses of a CPU quota.

use std::fs;
use std::time::Duration;

use hustings_sys::process::{CpuGroups, Quota, real_time_priority};
use rustix::thread::sched_getaffinity;

/// The time allowed for each target. Without real-time priority, a signal also waits for the
/// process before it to exit.
const PROMPT_KILL: Duration = Duration::from_micros(50);
const SLOW_KILL: Duration = Duration::from_micros(200);
/// The part of the kill margin that is the shepherd's.
const PROMPT_TURN: Duration = Duration::from_millis(3);
const SLOW_TURN: Duration = Duration::from_millis(20);
/// A signal wakes every thread.
const WAKE: Duration = Duration::from_micros(2);
/// The shepherd's processor time: a third to make up for its latest search and to act, and the rest
/// to exit if its timer kills it instead.
const FIXED_WORK: Duration = Duration::from_micros(900);
/// And for each target, halved because the tree competes less as it dies.
const WIRED_WORK: Duration = Duration::from_micros(4);
const WALKED_WORK: Duration = Duration::from_micros(15);
/// Each processor can overspend a quota by a scheduler tick, which later periods pay back.
const TICK: Duration = Duration::from_millis(4);

/// So many threads for each processor may be ready to run before a tree is suspected of growing.
const USUAL_QUEUE: u32 = 16;

/// From this many threads, the waits that the shepherd has met count too. A smaller tree's kill fits
/// in one turn on the processor, for which the kill margin allows.
const CROWD: u32 = 32;
/// Waits are averaged over this much work.
const SAMPLE: Duration = Duration::from_millis(1);

/// The steps in which stop time is asked for double from the first to the last.
const FIRST_STEP: Duration = Duration::from_millis(250);
const LAST_STEP: Duration = Duration::from_secs(64);

/// What is known of a tree.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Size {
    pub threads: u32,
    /// The groups beyond the first, or if it takes a walk, the processes.
    pub targets: u32,
    pub takes_walk: bool,
}

impl Size {
    fn rivals(self) -> u32 {
        self.threads.max(self.targets).max(1)
    }
}

/// How the calling thread is scheduled.
#[derive(Debug)]
pub struct Scheduling {
    /// Nothing with real-time priority, which no quota binds.
    groups: Option<CpuGroups>,
    processors: u32,
    quotas: Vec<Quota>,
    /// The thread's time on a processor and in the queue for one, when the latest sample ended.
    spent: [Duration; 2],
    /// How many times as long as it worked it waited, in that sample.
    slowdown: f64,
}

impl Default for Scheduling {
    fn default() -> Self {
        let groups = (real_time_priority() == 0).then(CpuGroups::of_self);
        let mut scheduling = Self {
            groups,
            processors: 1,
            quotas: Vec::new(),
            spent: [Duration::ZERO; 2],
            slowdown: 0.0,
        };
        scheduling.refresh();
        scheduling
    }
}

impl Scheduling {
    /// Reads the limits again, since they can be changed under a running member.
    pub fn refresh(&mut self) {
        let Some(groups) = &self.groups else { return };
        self.processors = sched_getaffinity(None).map_or(1, |set| set.count().max(1));
        let binds = |quota: &Quota| quota.time < quota.period * self.processors;
        self.quotas = groups.quotas().filter(binds).collect();
    }

    /// Notes how long the calling thread has had to wait for the processor, which other programs
    /// may be taking too.
    pub fn measure(&mut self, size: Size) {
        if self.is_prompt() || size.rivals() < CROWD {
            return;
        }
        let line = fs::read_to_string("/proc/thread-self/schedstat").unwrap_or_default();
        let mut times = line.split(' ').filter_map(|it| it.parse().ok()).map(Duration::from_nanos);
        let (Some(ran), Some(waited)) = (times.next(), times.next()) else { return };
        let work = ran.saturating_sub(self.spent[0]);
        if work >= SAMPLE {
            self.slowdown = waited.saturating_sub(self.spent[1]).div_duration_f64(work);
            self.spent = [ran, waited];
        }
    }

    const fn is_prompt(&self) -> bool {
        self.groups.is_none()
    }

    pub fn time_to_kill(&self, size: Size) -> Duration {
        let Size { threads, targets, takes_walk } = size;
        if self.is_prompt() {
            return PROMPT_KILL * targets + WAKE * threads;
        }
        let work = FIXED_WORK + if takes_walk { WALKED_WORK } else { WIRED_WORK } * targets;
        let rivals = size.rivals();
        let shared = work.saturating_mul(rivals);
        let throttled = self.quotas.iter().map(|quota| {
            let owed = shared + TICK * rivals.min(self.processors);
            // One pause may have just begun, and the work may meet another.
            quota.period.mul_f64(2.0 + owed.div_duration_f64(quota.time.max(WAKE)))
        });
        let expected = throttled.max().unwrap_or(shared / self.processors);
        let measured = if rivals < CROWD { Duration::ZERO } else { work.mul_f64(self.slowdown) };
        SLOW_KILL * targets + expected.max(measured)
    }

    /// How long after a kill is due the shepherd may still act by itself, before its timer fires.
    pub fn time_to_act(&self, size: Size) -> Duration {
        if self.is_prompt() { PROMPT_TURN } else { SLOW_TURN + self.time_to_kill(size) / 3 }
    }

    /// Whether many more threads compete for the processors than the tree is known to have.
    pub fn has_unknown_rivals(&self, size: Size) -> bool {
        // The fourth field is `ready/all`, for the whole host.
        let ready = || {
            let line = fs::read_to_string("/proc/loadavg").ok()?;
            line.split([' ', '/']).nth(3)?.parse::<u32>().ok()
        };
        !self.is_prompt() && ready() > Some(size.threads * 2 + USUAL_QUEUE * self.processors)
    }

    /// How much later than it should a process may act, because of a quota alone.
    pub fn quota_overrun(&self) -> Duration {
        if self.quotas.is_empty() {
            return Duration::ZERO;
        }
        overrun_for(self.time_to_kill(Size::default()))
    }
}

/// The stop time to ask for. Each new one costs the voters a write, so it leaves room to grow.
pub fn overrun_for(time_to_kill: Duration) -> Duration {
    let mut step = FIRST_STEP;
    while step < LAST_STEP && step < time_to_kill.saturating_add(time_to_kill / 2) {
        step *= 2;
    }
    step
}

#[cfg(test)]
impl Scheduling {
    /// On two processors.
    pub fn fixed(prompt: bool, quota_millis: Option<u64>) -> Self {
        let period = Duration::from_millis(100);
        let quota = quota_millis.map(|time| Quota { time: Duration::from_millis(time), period });
        let groups = (!prompt).then(CpuGroups::of_self);
        Self { groups, processors: 2, quotas: quota.into_iter().collect(), ..Self::default() }
    }
}
