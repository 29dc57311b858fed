//! A random run of the textbook engine: a storm of the faults that it can meet, and then a calm in
//! which each side must agree on its highest live member.

use std::time::Duration;

use hustings_core::textbook::Variant;
use hustings_core::{Algorithm, MemberId, Request, Timing};

use super::Search;
use super::generate::Author;
use crate::Engine;
use crate::script::{Action, Blow, Cable, Change, Cue, Fate, Filter, Rule, Weather, Who};

impl Author {
    pub(super) fn textbook(&mut self, search: Search) {
        let count = self.pick(&[1, 2, 3, 3, 4, 4, 5, 5, 5, 6, 8]);
        let algorithm = self.pick(&Algorithm::ALL);
        self.setup.members = (1..=count).map(MemberId).collect();
        self.setup.ring.clone_from(&self.setup.members);
        self.rng.shuffle(&mut self.setup.ring);
        (self.setup.engine, self.setup.classroom) = (Engine::Textbook, Some(true));
        self.setup.fence = false;
        self.setup.changes = vec![Change::Algorithm(search.algorithm.unwrap_or(algorithm))];
        let [best_case, lowest_wins, single_timeout] = [(); 3].map(|()| self.one_in(4));
        self.setup.variant = Variant { best_case, lowest_wins, single_timeout };
        self.lease = Timing::classroom().lease;

        self.textbook_latency();
        if !self.one_in(8) {
            self.actions.push(Action::Settle);
        }
        for _ in 0..self.rng.u32(2..=20) {
            self.textbook_fault();
            let cue = self.pick(&["election", "ok", "coordinator", "heartbeat"]);
            let wait = match self.rng.u32(..6) {
                0 => continue,
                1 => Action::Wait(Duration::from_millis(self.rng.u64(1..20)), None),
                2 | 3 => Action::Wait(self.time(5, 150), Some(Cue::Sent(cue))),
                _ => Action::Wait(self.time(5, 150), None),
            };
            self.actions.push(wait);
        }

        self.net(Weather::Heal);
        self.net(Weather::Deliver(Filter { kind: None, from: Who::All, to: Who::All }));
        self.textbook_latency();
        if self.one_in(2) {
            self.actions.extend([Blow::Resume, Blow::Recover].map(|it| Action::Host(it, Who::All)));
        }
        if self.one_in(4) {
            self.textbook_partition();
        }
        // The wait shows that the agreement lasts.
        self.actions.extend([Action::Settle, Action::Wait(self.lease * 24, None)]);
    }

    fn textbook_latency(&mut self) {
        let most = self.pick(&[6000, 1000, 100, 8]);
        self.net(Weather::Latency(self.lease / 6000, self.lease / most));
    }

    fn textbook_partition(&mut self) {
        let count = self.rng.usize(..self.setup.members.len());
        let side = self.some(count);
        let rest: Vec<_> =
            self.setup.members.iter().copied().filter(|id| !side.contains(id)).collect();
        if !rest.is_empty() {
            self.net(Weather::Partition(vec![Who::Ids(side), Who::Ids(rest)]));
        }
    }

    fn textbook_fault(&mut self) {
        let (one, other) = (self.one(), self.one());
        let who = self.pick(&[one.clone(), one, Who::Leader, Who::Candidate]);
        let action = match self.rng.u32(..16) {
            0..3 => Action::Host(Blow::Crash, who),
            3..6 => Action::Host(Blow::Recover, self.pick(&[who, Who::All])),
            6 => Action::Host(self.pick(&[Blow::Wipe, Blow::Pause, Blow::Resume]), who),
            7 => Action::Ask(who, Request::Election),
            8 => Action::Notice(who),
            9 => return self.textbook_partition(),
            10 => {
                let both_ways = self.one_in(2);
                Action::Net(Weather::Cut(Cable { from: who, to: other, both_ways, link: None }))
            }
            11 => Action::Net(Weather::Heal),
            12 => Action::Net(Weather::Loss(self.pick(&[50_000, 300_000]))),
            13 => Action::Net(Weather::Duplicate(self.pick(&[50_000, 300_000]))),
            _ => {
                let late = Fate::Delay(self.time(10, 200));
                let fate = self.pick(&[Fate::Drop, Fate::Hold, Fate::Copy, late]);
                let kind = Some(self.pick(&["election", "ok", "coordinator", "ack", "heartbeat"]));
                let filter = Filter { kind, from: Who::All, to: self.pick(&[other, Who::All]) };
                Action::Net(Weather::Rule(Rule { fate, count: Some(self.rng.u32(1..6)), filter }))
            }
        };
        self.actions.push(action);
    }
}
