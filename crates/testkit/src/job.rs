//! The recording job's command line.

use std::time::Duration;

use crate::Recording;

/// How the recording job behaves. By default it is one process that exits at once on SIGTERM.
///
/// Its *load* is whatever [`Job::spins`], [`Job::sleeping_threads`], [`Job::keeps_forking`] and
/// [`Job::spins_in_real_time`] add to its first process. The load is busy for 3 s, and then sleeps.
///
/// It takes its host from `HUSTINGS_ID` and its term from `HUSTINGS_TERM`.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Job {
    options: Vec<String>,
}

impl Job {
    /// The job's name in the process table.
    pub const NAME: &str = "recording-job";

    /// Has this many children, which behave alike and count as the same run.
    pub fn forks(self, children: u32) -> Self {
        self.with(format!("-f{children}"))
    }

    /// Each child leaves the process group, by `setsid`.
    pub fn setsid(self) -> Self {
        self.with("-s".to_owned())
    }

    /// Notes SIGTERM and carries on.
    pub fn ignores_term(self) -> Self {
        self.with("-i".to_owned())
    }

    /// Carries on for this long after SIGTERM.
    pub fn stops_in(self, time: Duration) -> Self {
        self.with(format!("-w{}", time.as_millis()))
    }

    /// Notes the time this often, in place of every 2 ms. It also does so when another job starts.
    pub fn ticks_every(self, time: Duration) -> Self {
        self.with(format!("-t{}", time.as_millis().max(1)))
    }

    /// Has this many threads that do nothing but note the time.
    pub fn spins(self, threads: u32) -> Self {
        self.with(format!("-n{threads}"))
    }

    /// Has this many threads that sleep.
    pub fn sleeping_threads(self, threads: u32) -> Self {
        self.with(format!("-m{threads}"))
    }

    /// Keeps forking short-lived processes into new sessions, with up to `most` alive at a time.
    pub fn keeps_forking(self, most: u32) -> Self {
        self.with(format!("-k{most}"))
    }

    /// Has a thread spin at this real-time priority, on the last of its processors. If that is
    /// refused, it prints `real-time priority:` with the error, and spins as an ordinary thread.
    pub fn spins_in_real_time(self, priority: u32) -> Self {
        self.with(format!("-r{priority}"))
    }

    /// The load is busy for this long.
    pub fn busy_for(self, time: Duration) -> Self {
        self.with(format!("-b{}", time.as_millis()))
    }

    /// The load begins only at SIGUSR1, or at a SIGTERM that the job outlives.
    pub fn loads_on_signal(self) -> Self {
        self.with("-l".to_owned())
    }

    /// The job has its load only on this member.
    pub fn loads_only_on(self, id: u32) -> Self {
        self.with(format!("-o{id}"))
    }

    /// The program and its arguments, for a job that writes to `recording`.
    #[must_use]
    pub fn argv(&self, recording: &Recording) -> Vec<String> {
        let program = format!("{}/{}", env!("OUT_DIR"), Self::NAME);
        let file = recording.path().display().to_string();
        [program].into_iter().chain(self.options.iter().cloned()).chain([file]).collect()
    }

    fn with(mut self, option: String) -> Self {
        self.options.push(option);
        self
    }
}
