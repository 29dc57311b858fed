//! Keeps a tripwire on each process group of a tree, for the day that its shepherd is killed too.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::io;
use std::time::Duration;

use hustings_core::Instant;
use hustings_sys::process::{Descendants, Tripwire};
use rustix::io::Errno;
use rustix::process::{Pid, Resource, getrlimit, test_kill_process_group};

use super::SLICE;
use super::sweep::{Census, group_of};
use crate::wait::{AT_ONCE, NEVER, now};

/// Each takes two descriptors, of the usual 1,024.
const MOST_WIRES: u64 = 400;
/// Descriptors that wires leave to the rest. Without any, a search would find nobody.
const RESERVE: u64 = 48;
const FIRST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
/// A large tree is searched less often, so that searching takes this share of the time at most.
const SHARE: u32 = 2000;

/// Dropping it kills every group that it knows.
#[derive(Debug)]
pub struct Wires {
    first: Pid,
    groups: BTreeMap<i32, Tripwire>,
    most: usize,
    search: Option<Descendants>,
    search_at: Instant,
    spent: Duration,
    pause: Duration,
    /// [`Self::crowd`] by earlier searches, and what this one has seen.
    crowd: u32,
    census: Census,
    /// The tree is stopping. Processes that exit hide others from a search, so no count is lowered.
    stopping: bool,
}

impl Wires {
    pub fn new(first: Pid) -> io::Result<Self> {
        let spare = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX).saturating_sub(RESERVE);
        Ok(Self {
            first,
            groups: [(first.as_raw_pid(), Tripwire::new(first)?)].into(),
            most: usize::try_from(MOST_WIRES.min(spare / 2)).unwrap_or_default(),
            search: None,
            search_at: NEVER,
            spent: Duration::ZERO,
            pause: FIRST_PAUSE,
            crowd: 0,
            census: Census::default(),
            stopping: false,
        })
    }

    /// Begins to look for new groups: often at first, when programs make them.
    pub fn watch(&mut self) {
        self.search_at = now() + FIRST_PAUSE;
    }

    /// Searches the whole tree afresh, now.
    pub fn recount(&mut self) {
        self.raise_crowd(self.crowd());
        (self.search, self.search_at) = (None, AT_ONCE);
    }

    /// The latest [`Census::crowd`].
    pub fn crowd(&self) -> u32 {
        self.crowd.max(self.census.crowd())
    }

    pub fn raise_crowd(&mut self, crowd: u32) {
        (self.crowd, self.stopping) = (self.crowd.max(crowd), true);
    }

    pub const fn search_at(&self) -> Instant {
        self.search_at
    }

    pub fn search(&mut self) {
        let began = now();
        if began < self.search_at {
            return;
        }
        let mut search = self.search.take().unwrap_or_else(|| {
            let lives = |group| test_kill_process_group(group) != Err(Errno::SRCH);
            self.groups.retain(|&group, _| Pid::from_raw(group).is_some_and(lives));
            (self.spent, self.census) = (Duration::ZERO, Census::default());
            Descendants::of_self()
        });
        while let Some(children) = search.next() {
            self.census.add(&children, self.first);
            children.into_iter().filter_map(group_of).for_each(|group| self.add(group));
            if now() >= began + SLICE {
                self.spent += SLICE;
                self.search_at = now() + SLICE;
                self.search = Some(search);
                return;
            }
        }
        self.crowd = if self.stopping { self.crowd() } else { self.census.crowd() };
        self.pause = (self.pause * 2).min(LONGEST_PAUSE);
        let settled = self.pause == LONGEST_PAUSE;
        self.search_at = now() + self.pause.max(self.spent * if settled { SHARE } else { 10 });
    }

    fn add(&mut self, group: Pid) {
        if self.groups.len() < self.most
            && let Entry::Vacant(entry) = self.groups.entry(group.as_raw_pid())
            && let Ok(wire) = Tripwire::new(group)
        {
            entry.insert(wire);
        }
    }

    /// Kills every group that it knows, and looks for no more.
    pub fn fire(&mut self) {
        self.groups.clear();
        self.search_at = NEVER;
    }

    pub fn disarm(self) {
        self.groups.into_values().for_each(Tripwire::disarm);
    }
}
