//! The checkers, a file for each promise.
//!
//! Each works out from the world alone whether its promise applies, so any script can be judged,
//! and a failure stays a failure however it is shrunk.

mod best_leader;
mod limits;
mod one_coordinator;
mod one_leader;
mod one_lease;
mod progress;
mod replaced;
mod rising_terms;
#[cfg(test)]
mod tests;
mod voters;

use std::fmt;

use hustings_core::{Settings, Term};
pub use limits::Limit;
pub(crate) use progress::timely_latency;
use serde::Serialize;

use crate::world::{Group, World, nanos};
use crate::{Engine, NoteKind, Script};

/// Something that the protocol promises.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Promise {
    /// At no instant do two members act as leader.
    P1,
    /// Each leadership has a greater term than every earlier one.
    P2,
    /// There is a leader when one is possible, and it is not unseated while it reaches a majority.
    P3,
    /// Once things are quiet, the highest-ranked eligible member leads.
    P4,
    /// No member wins the lease while another's lasts. A winner also waits for earlier leaders, so
    /// a fault here may not show as one of P1.
    R1,
    /// A leader whose clock has stood still kills its duties as soon as it knows of a later term.
    R11,
    /// In a sound cluster, the voters become those that the file wants.
    M5,
    /// The textbook engine's only promise: once the network is quiet, each connected side follows
    /// its highest live member.
    OneCoordinator,
    /// A node keeps to what its driver relies on, such as one write at a time.
    Contract,
}

impl fmt::Display for Promise {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Contract => f.write_str("the driver's contract"),
            Self::OneCoordinator => f.write_str("the promise of one coordinator"),
            promise => fmt::Debug::fmt(promise, f),
        }
    }
}

/// The first time in a run that a promise did not hold.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Breach {
    /// The promise.
    pub promise: Promise,
    /// What happened.
    pub text: String,
    /// The stated limit of the promise that the script had passed. With none, this is a bug.
    pub limit: Option<Limit>,
}

impl fmt::Display for Breach {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.limit {
            Some(limit) => write!(f, "{} ({} is not promised {limit})", self.text, self.promise),
            None => write!(f, "{} is broken: {}", self.promise, self.text),
        }
    }
}

/// What the checkers remember. Times are true nanoseconds.
pub(crate) struct Judge {
    pub breaches: Vec<Breach>,
    /// The latest leadership's term.
    pub term: Term,
    /// When it began.
    pub led_since: u64,
    /// The longest lease that any file has named.
    pub lease: u64,
    /// The longest grace that any file has named.
    grace: u64,
    limits: Vec<Limit>,
    /// Hosts whose disks were wiped, and may not have state again yet.
    wiped: Group,
    /// Hosts that some file has left out, and with them their fence agents.
    unlisted: Group,
    /// When the last fault, and the last packet then on its way, were over.
    calm_since: u64,
    /// The hosts that had no state at the last fault.
    blank: Group,
    /// The hosts whose duties run under a running node, and when there last was one.
    serving: Group,
    served_until: u64,
    /// The leaderships that have begun since the last fault was dealt with.
    moves: usize,
    /// The leader that has just given way to a higher member.
    pub gave_way: Option<usize>,
    /// For each leader, since when it has served, and the voters that have never let it down.
    backing: Vec<(u64, Group)>,
}

impl Judge {
    pub fn new(file: &Settings, hosts: usize) -> Self {
        let mut judge = Self {
            breaches: Vec::new(),
            term: Term(0),
            led_since: 0,
            lease: 0,
            grace: 0,
            limits: Vec::new(),
            wiped: Group::NONE,
            unlisted: Group::NONE,
            calm_since: 0,
            blank: Group::NONE,
            serving: Group::NONE,
            served_until: 0,
            moves: 0,
            gave_way: None,
            backing: vec![(0, Group::NONE); hosts],
        };
        judge.note_file(file);
        judge
    }

    pub fn note_file(&mut self, file: &Settings) {
        self.lease = self.lease.max(nanos(file.timing.lease));
        self.grace = self.grace.max(nanos(file.timing.grace));
    }

    pub fn note_engine(&mut self, engine: Engine) {
        if engine == Engine::Textbook {
            self.pass(Limit::NoQuorum);
        }
    }

    fn has_broken(&self, promise: Promise) -> bool {
        self.breaches.iter().any(|breach| breach.promise == promise)
    }
}

impl World {
    fn breach(&mut self, promise: Promise, text: String) {
        if self.judge.has_broken(promise) {
            return;
        }
        let limit = self.judge.limits.iter().copied().find(|limit| limit.covers(promise));
        let breach = Breach { promise, text, limit };
        self.note(NoteKind::Breach, None, || breach.to_string());
        self.judge.breaches.push(breach);
    }

    pub fn break_contract(&mut self, index: usize, what: &str) {
        self.breach(Promise::Contract, format!("{} {what}", self.hosts[index].id));
    }

    pub fn audit(&mut self) {
        if self.engine == Engine::Textbook {
            self.check_lasting_split();
            return self.check_one_coordinator();
        }
        self.check_progress();
        self.check_best_leader();
        self.check_voters();
    }

    /// Waits until every promise of progress is kept, or has had its time.
    pub fn settle(&mut self) {
        let step = self.judge.lease / if self.engine == Engine::Safe { 4 } else { 24 };
        let whole = self.budget;
        self.budget = whole.min(self.tally.messages + Script::settle_limit(self.members().len()));
        self.wait(step, None);
        while !self.is_spent() && self.awaits_progress() {
            self.wait(step, None);
        }
        if !self.is_spent() {
            self.budget = whole;
        }
    }

    fn awaits_progress(&mut self) -> bool {
        match self.engine {
            Engine::Safe => {
                self.awaits_leader() || self.awaits_best_leader() || self.awaits_voters()
            }
            Engine::Textbook => self.awaits_coordinator(),
        }
    }
}
