//! The warden's own children.

use std::os::fd::{AsFd, AsRawFd, OwnedFd, RawFd};
use std::{io, mem};

use hustings_sys::process::{ChildSignals, fork};
use rustix::process::{
    Pid, Signal, WaitOptions, getpid, kill_process, set_child_subreaper, setpgid, wait,
};

use super::job_cgroups::JobCgroups;
use super::sweep::{kill_trees, own_children};
use crate::slate::Slate;
use crate::wait::Interest;

/// Descriptors that every fork holds for as long as it has work to watch.
#[derive(Debug, Default)]
pub struct Holdings {
    /// The member's lock, so that the next warden waits for them all.
    pub lock: Vec<OwnedFd>,
    /// A socket whose closing tells the deputy that the warden and its shepherds are gone.
    pub presence: Option<OwnedFd>,
}

/// Forks and reaps. It also adopts the tree of a shepherd that is killed.
#[derive(Debug)]
pub struct Nursery {
    signals: ChildSignals,
    forks: Vec<Pid>,
    pub slate: Slate,
    pub holdings: Holdings,
    pub(super) cgroups: Option<JobCgroups>,
}

impl Nursery {
    pub fn new(slate: Slate) -> io::Result<Self> {
        set_child_subreaper(Some(getpid()))?;
        let signals = ChildSignals::new()?;
        Ok(Self { signals, forks: Vec::new(), slate, holdings: Holdings::default(), cgroups: None })
    }

    /// Gives each job a cgroup, if one is delegated. The member with this `tag` must hold its lock.
    pub fn use_cgroups(&mut self, tag: &str) {
        self.cgroups = JobCgroups::find(tag);
    }

    /// Kills what is in the cgroups of dead shepherds, and returns whether there was nothing.
    pub fn clear_cgroups(&self) -> bool {
        self.cgroups.as_ref().is_none_or(|groups| groups.clear(|shepherd| self.has(shepherd)))
    }

    /// Runs `work` in a fork that keeps `fds` and its copy of the holdings open.
    pub fn fork(&mut self, fds: &[RawFd], work: impl FnOnce(Holdings)) -> io::Result<Pid> {
        let held = self.holdings.lock.iter().chain(&self.holdings.presence);
        let keep: Vec<_> = held.map(AsRawFd::as_raw_fd).chain(fds.iter().copied()).collect();
        let child = fork(&keep, || {
            // Whatever kills the warden's process group spares the forks that clean up after it.
            let _ = setpgid(None, None);
            work(mem::take(&mut self.holdings));
        })?;
        self.forks.push(child);
        Ok(child)
    }

    pub fn reap(&mut self) {
        if self.signals.take() {
            while let Ok(Some((child, _))) = wait(WaitOptions::NOHANG) {
                self.forks.retain(|&fork| fork != child);
            }
        }
    }

    /// Whether the fork has not been reaped, so that its id still names it.
    pub fn has(&self, fork: Pid) -> bool {
        self.forks.contains(&fork)
    }

    pub fn signal(&self, fork: Pid, signal: Signal) {
        if self.has(fork) {
            let _ = kill_process(fork, signal);
        }
    }

    /// Kills every adopted tree, and returns whether there was none.
    pub fn kill_adopted(&self) -> bool {
        let adopted = || own_children().into_iter().filter(|&child| !self.has(child)).collect();
        let none = self.clear_cgroups() && Vec::is_empty(&adopted());
        kill_trees(adopted);
        none
    }

    pub fn interest<'a>(&'a self, interest: &mut Interest<'a>) {
        interest.readable(self.signals.as_fd());
    }
}
