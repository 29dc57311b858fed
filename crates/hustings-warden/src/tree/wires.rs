//! Keeps a tripwire on each process group of a tree, so that the shepherd's death kills them all.
//!
//! A job's new groups are wired before they exist. A search finds those of other trees, and of a job
//! whose calls cannot be watched. It also counts the tree.

use std::collections::BTreeSet;
use std::io;
use std::time::Duration;

use hustings_core::Instant;
use hustings_sys::process::{Descendants, Tripwire};
use rustix::io::Errno;
use rustix::process::{
    Pid, Resource, Rlimit, getrlimit, setrlimit, test_kill_process, test_kill_process_group,
};

use super::SLICE;
use super::cost::Size;
use super::sweep::{Census, group_of};
use crate::wait::{AT_ONCE, NEVER, now};

/// Each takes two descriptors, and a few KiB in the kernel.
const MOST_WIRES: u64 = 32_768;
/// Descriptors that wires leave to the rest. Without any, a search would find nobody.
const RESERVE: u64 = 48;
const FIRST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
/// A large tree is searched less often, so that searching takes this share of the time at most.
const SHARE: u32 = 2000;
const MANY_THREADS: u32 = 64;

/// Dropping it kills every group that it knows.
#[derive(Debug)]
pub struct Wires {
    first: Pid,
    /// Oldest first. A process that is just moving goes from an older group to a newer.
    groups: Vec<(Pid, Tripwire)>,
    wired: BTreeSet<i32>,
    most: usize,
    /// With this many wires, those of groups that are gone are dropped.
    prune_at: usize,
    /// Every group so far was wired before it existed.
    complete: bool,
    search: Option<Descendants>,
    search_at: Instant,
    /// No search is brought forward to before this.
    rested_at: Instant,
    spent: Duration,
    pause: Duration,
    /// What earlier searches have seen, and this one.
    counted: Census,
    census: Census,
    /// The tree is stopping. Processes that exit hide others from a search, so no count is lowered.
    stopping: bool,
}

impl Wires {
    /// Raises the limit on descriptors, so the tree's first process should be forked already.
    pub fn new(first: Pid) -> io::Result<Self> {
        let maximum = getrlimit(Resource::Nofile).maximum;
        let _ = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum });
        let spare = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX).saturating_sub(RESERVE);
        Ok(Self {
            first,
            groups: vec![(first, Tripwire::new(first)?)],
            wired: [first.as_raw_pid()].into(),
            most: usize::try_from(MOST_WIRES.min(spare / 2)).unwrap_or_default(),
            prune_at: 0,
            complete: false,
            search: None,
            search_at: NEVER,
            rested_at: NEVER,
            spent: Duration::ZERO,
            pause: FIRST_PAUSE,
            counted: Census::default(),
            census: Census::default(),
            stopping: false,
        })
    }

    /// Every new group will be passed to [`Self::add_ahead`].
    pub const fn expect_notice(&mut self) {
        self.complete = true;
    }

    /// Wires the group that `leader` is about to make. A wire with its number is an earlier group's.
    pub fn add_ahead(&mut self, leader: Pid) {
        if self.groups.len() >= self.prune_at {
            self.prune();
        }
        self.complete &= self.add(leader);
    }

    /// The tree is about to have at least this many threads.
    pub fn note_threads(&mut self, threads: u32) {
        self.counted.threads = self.counted.threads.max(threads);
        self.census.threads = self.census.threads.max(threads);
    }

    /// Begins to search: often at first, when programs make their groups and threads.
    pub fn watch(&mut self) {
        self.search_at = now() + FIRST_PAUSE;
    }

    /// Searches the whole tree afresh, now.
    pub fn recount(&mut self) {
        self.raise_count(self.census);
        (self.search, self.search_at) = (None, AT_ONCE);
    }

    pub fn size(&self) -> Size {
        let census = self.counted.max(self.census);
        let groups = u32::try_from(self.groups.len().saturating_sub(1)).unwrap_or(u32::MAX);
        let takes_walk = !self.complete && (census.has_strays || groups > 0);
        let targets = if takes_walk { census.processes.max(groups) } else { groups };
        Size { threads: census.threads, targets, takes_walk }
    }

    pub fn raise_count(&mut self, census: Census) {
        (self.counted, self.stopping) = (self.counted.max(census), true);
    }

    /// Whether the next search could be brought forward.
    pub fn could_search(&self, now: Instant) -> bool {
        (self.rested_at..self.search_at).contains(&now) && self.search.is_none()
    }

    pub const fn search_now(&mut self) {
        self.search_at = AT_ONCE;
    }

    pub const fn search_at(&self) -> Instant {
        self.search_at
    }

    /// Goes on with a search that is due, and returns whether it has just ended.
    pub fn search(&mut self) -> bool {
        let began = now();
        if began < self.search_at {
            return false;
        }
        let mut search = self.search.take().unwrap_or_else(|| {
            self.prune();
            (self.spent, self.census) = (Duration::ZERO, Census::default());
            Descendants::of_self()
        });
        let known = self.size().threads;
        while let Some(children) = search.next() {
            self.census.add_thread(&children, self.first);
            self.census.threads =
                self.census.threads.max(search.threads()).max(self.census.processes);
            // The caller should hear at once of a tree that has grown much.
            let grown = self.census.threads > known * 2 + MANY_THREADS;
            for group in children.into_iter().filter_map(group_of) {
                if !self.wired.contains(&group.as_raw_pid()) {
                    self.complete = false;
                    self.add(group);
                }
            }
            if grown || now() >= began + SLICE {
                self.spent += SLICE;
                self.search_at = now() + SLICE;
                self.search = Some(search);
                return false;
            }
        }
        self.counted = if self.stopping { self.counted.max(self.census) } else { self.census };
        self.pause = (self.pause * 2).min(LONGEST_PAUSE);
        self.rested_at = now() + FIRST_PAUSE + self.spent * 50;
        let settled = self.pause == LONGEST_PAUSE;
        self.search_at = now() + self.pause.max(self.spent * if settled { SHARE } else { 10 });
        true
    }

    /// Returns whether the group has a wire, or is gone.
    fn add(&mut self, group: Pid) -> bool {
        if self.groups.len() >= self.most {
            return false;
        }
        match Tripwire::new(group) {
            Ok(wire) => {
                self.groups.push((group, wire));
                self.wired.insert(group.as_raw_pid());
                true
            }
            Err(error) => Errno::from_io_error(&error) == Some(Errno::SRCH),
        }
    }

    fn prune(&mut self) {
        // The leader is asked for first, since it may make its group and exit between the two.
        let is_gone = |&mut (group, _): &mut (Pid, Tripwire)| {
            test_kill_process(group) == Err(Errno::SRCH)
                && test_kill_process_group(group) == Err(Errno::SRCH)
        };
        for (group, _) in self.groups.extract_if(.., is_gone) {
            self.wired.remove(&group.as_raw_pid());
        }
        let count = self.groups.len();
        self.prune_at = (count + count / 4 + 8).min(self.most);
    }

    /// Kills every group that it knows, and looks for no more.
    pub fn fire(&mut self) {
        self.groups.clear();
        (self.search_at, self.rested_at) = (NEVER, NEVER);
    }

    pub fn disarm(self) {
        self.groups.into_iter().for_each(|(_, wire)| wire.disarm());
    }
}
