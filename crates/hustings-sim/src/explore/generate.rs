//! The shape of a random run: a cluster, a storm of faults, and then a calm in which a connected
//! majority must make progress.

use std::time::Duration;

use fastrand::Rng;
use hustings_core::{Algorithm, Health, MemberId, Request, Timing};

use super::Search;
use super::faults::Fault;
use crate::Script;
use crate::check::timely_latency;
use crate::script::{
    Action, Agent, Blow, Cable, Change, Cue, DiskMode, Fate, Filter, Job, Rule, Setup, Step,
    Weather, Who,
};

pub(super) struct Author {
    pub rng: Rng,
    pub setup: Setup,
    pub lease: Duration,
    /// Whether a host that freezes has its clock stand still too. Such runs pass a limit of P1.
    pub stalls: bool,
    pub actions: Vec<Action>,
    /// What will undo recent faults.
    pub cures: Vec<Action>,
}

pub(super) fn script(search: Search, seed: u64) -> Script {
    let mut author = Author {
        rng: Rng::with_seed(seed).fork(),
        setup: Setup { seed, fence: search.fencing, ..Setup::default() },
        lease: Duration::ZERO,
        stalls: false,
        actions: Vec::with_capacity(64),
        cures: Vec::new(),
    };
    if search.engine == crate::Engine::Textbook {
        author.textbook(search);
        return author.finish();
    }
    // Few kinds of fault in each run reach deeper than all kinds in every run.
    let rarity = author.pick(&[2, 3, 5]);
    let mut mix: Vec<_> = Fault::ALL.into_iter().filter(|_| author.one_in(rarity)).collect();
    mix.push(author.pick(&[Fault::Cut, Fault::Isolate, Fault::Crash]));
    if search.fencing {
        mix.push(Fault::Agent);
    }
    author.stalls = author.one_in(12);
    author.cluster(search, &mix);
    author.climate();
    author.storm(&mut mix);
    author.calm(&mix);
    // The parser refuses a script whose edits, taken together, give a file that is not valid.
    let mut file = author.setup.settings();
    author.actions.retain(|action| {
        let Action::Reload(_, change) = action else { return true };
        let mut edited = file.clone();
        change.apply(&mut edited);
        edited.check().map(|()| file = edited).is_ok()
    });
    author.finish()
}

impl Author {
    fn finish(self) -> Script {
        let steps = self.actions.into_iter().map(|action| Step { line: 0, action }).collect();
        Script { setup: self.setup, steps }
    }

    pub fn one_in(&mut self, odds: u32) -> bool {
        self.rng.u32(..odds) == 0
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    /// From `least` to `most` hundredths of the lease.
    pub fn time(&mut self, least: u32, most: u32) -> Duration {
        self.lease / 100 * self.rng.u32(least..=most)
    }

    pub fn id(&mut self) -> MemberId {
        self.setup.members[self.rng.usize(..self.setup.members.len())]
    }

    pub fn one(&mut self) -> Who {
        Who::Ids(vec![self.id()])
    }

    /// `count` members, in rising order.
    pub fn some(&mut self, count: usize) -> Vec<MemberId> {
        let mut ids = self.setup.members.clone();
        self.rng.shuffle(&mut ids);
        ids.truncate(count.max(1));
        ids.sort_unstable();
        ids
    }

    pub fn net(&mut self, weather: Weather) {
        self.actions.push(Action::Net(weather));
    }

    fn cluster(&mut self, search: Search, mix: &[Fault]) {
        let count = match (search.fencing, mix.contains(&Fault::Voters)) {
            (true, _) if self.one_in(3) => 2,
            (_, true) => self.pick(&[3, 4, 4, 5]),
            _ if self.one_in(50) => self.pick(&[1, 6, 7]),
            _ => self.pick(&[2, 3, 3, 3, 3, 3, 3, 4, 5, 5]),
        };
        self.setup.members = (1..=count).map(MemberId).collect();
        self.setup.ring.clone_from(&self.setup.members);
        self.lease = Duration::from_millis(self.pick(&[100, 200, 200, 1000]));
        let lease = self.lease;
        let algorithm = self.pick(&Algorithm::ALL);
        let beats = if self.one_in(8) { 10 } else { self.pick(&[3, 4, 4]) };
        let mut changes = vec![
            Change::Algorithm(search.algorithm.unwrap_or(algorithm)),
            Change::Lease(lease),
            Change::Heartbeat(Duration::from_micros((lease / beats).subsec_micros().into())),
            Change::Damping(self.one_in(4)),
        ];
        // Left out, only a greater priority takes the lead back.
        if !self.one_in(8) {
            let wait = self.time(10, 60);
            changes.push(Change::Preempt((!self.one_in(5)).then_some(wait)));
        }
        let options = [
            (8, Change::Grace(self.time(5, 150))),
            (4, Change::Priority(self.id(), self.rng.i32(-1..=1))),
            (if count > 2 { 10 } else { u32::MAX }, Change::Witness(self.id())),
            (if search.fencing { 1 } else { u32::MAX }, Change::FenceDelay(self.time(0, 100))),
        ];
        changes.extend(options.into_iter().filter(|it| self.one_in(it.0)).map(|it| it.1));
        if count > 2 && self.one_in(if mix.contains(&Fault::Voters) { 2 } else { 8 }) {
            let voters = self.rng.usize(1..count as usize);
            changes.push(Change::Voters(self.some(voters)));
        }
        self.setup.changes = changes;
        self.setup.drain = self.time(10, 150);
        self.setup.links = if self.one_in(10) { 2 } else { 1 };
        if mix.contains(&Fault::Removal) && self.one_in(3) {
            self.setup.overrun = self.time(100, 400);
        } else if self.one_in(6) {
            self.setup.overrun = self.time(1, 150);
        }
    }

    /// What holds for the whole run: clock rates, jobs and latency.
    fn climate(&mut self) {
        let rho = Timing::RHO_PPM.cast_signed();
        if !self.one_in(4) {
            for id in self.setup.members.clone() {
                let any = self.rng.i32(-rho..=rho);
                let ppm = self.pick(&[-rho, rho, any]);
                self.actions.push(Action::Clock(Who::Ids(vec![id]), ppm));
            }
        }
        let slow = Job::Slow(self.time(1, 100));
        let job = self.pick(&[Job::Quick, slow, Job::Deaf, Job::Deaf]);
        self.actions.push(Action::Job(Who::All, job));
        let most = self.pick(&[5000, 1000, 100, 30, 10]);
        self.net(Weather::Latency(self.lease / 10_000, self.lease / most));
    }

    fn storm(&mut self, mix: &mut Vec<Fault>) {
        // One run in eight meets its faults while the cluster is still forming.
        if !self.one_in(8) || mix.contains(&Fault::Voters) || mix.contains(&Fault::Removal) {
            self.actions.push(Action::Wait(self.lease * 3, Some(Cue::Leader)));
        }
        // Safety must not rest on presence or nomination: take them away, and stand at random.
        if self.one_in(4) {
            let filter = Filter { kind: Some("presence"), from: Who::All, to: Who::All };
            self.net(Weather::Rule(Rule { fate: Fate::Drop, count: None, filter }));
            mix.extend(vec![Fault::Stand; mix.len().div_ceil(2)]);
        }
        for _ in 0..self.rng.u32(4..=24) {
            if !self.cures.is_empty() && self.one_in(3) {
                let cure = self.cures.swap_remove(self.rng.usize(..self.cures.len()));
                self.actions.push(cure);
            } else {
                let fault = self.pick(mix);
                self.fault(fault);
            }
            self.pause();
        }
    }

    fn pause(&mut self) {
        let cues = ["acquire", "grant", "renew", "release", "inquire", "inform"].map(Cue::Sent);
        let wait = match self.rng.u32(..20) {
            0..6 => return,
            6..10 => Action::Wait(self.time(1, 100) / 20, None),
            10..14 => Action::Wait(self.time(5, 50), None),
            14..16 => Action::Wait(self.time(70, 130), None),
            16..18 => Action::Wait(self.time(50, 130), Some(self.pick(&cues))),
            _ => Action::Wait(self.time(50, 150), Some(Cue::Leader)),
        };
        self.actions.push(wait);
    }

    fn calm(&mut self, mix: &[Fault]) {
        self.net(Weather::Heal);
        self.net(Weather::Deliver(Filter { kind: None, from: Who::All, to: Who::All }));
        let limit = timely_latency(&self.setup.settings().timing);
        let (least, most) = self.pick(&[(1000, 100), (1000, 10), (100, 2), (2, 1)]);
        self.net(Weather::Latency(limit / least, limit / most));
        let voters = self.rng.usize(1..=self.setup.members.len());
        let left_out = usize::from(self.one_in(3));
        let listed = self.some(self.setup.members.len() - left_out);
        let cures = [
            (Fault::Disk, Action::Disk(Who::All, DiskMode::Ok)),
            (Fault::Health, Action::Health(Who::All, Health::Passing)),
            (Fault::Job, Action::Job(Who::All, Job::Quick)),
            (Fault::Agent, Action::Agent(Who::All, Agent::Works(self.time(1, 100)))),
            (Fault::Lease, Action::Reload(Who::All, Change::Lease(self.lease))),
            (Fault::Removal, Action::Reload(Who::All, Change::Listed(listed))),
            (Fault::Voters, Action::Reload(Who::All, Change::Voters(self.some(voters)))),
        ];
        let needed = cures.into_iter().filter(|(fault, _)| mix.contains(fault));
        self.actions.extend(needed.map(|(_, cure)| cure));
        self.actions.extend([Blow::Resume, Blow::Recover].map(|it| Action::Host(it, Who::All)));
        if mix.contains(&Fault::Operator) || mix.contains(&Fault::Job) || self.one_in(2) {
            self.actions.push(Action::Ask(Who::All, Request::Resume));
        }
        self.leave_a_core();
        self.actions.push(Action::Settle);
        match self.rng.u32(..8) {
            0 => self.slow_member(),
            // In a smaller cluster no two members could compare what they hear.
            1 if self.setup.members.len() > 2 => self.twin(),
            2 => self.falls_and_returns(),
            _ => {}
        }
    }

    /// A member turns slow, leading or not, or returns so. The others must keep a leader.
    fn slow_member(&mut self) {
        let who = self.victim();
        self.slow_down(who.clone());
        if matches!(who, Who::Ids(_)) && self.one_in(3) {
            self.actions
                .extend([Blow::Kill, Blow::Recover].map(|it| Action::Host(it, who.clone())));
        }
        self.actions.extend([Action::Wait(self.lease * 20, None), Action::Settle]);
    }

    /// A steady leader, which some member's fall or return must not unseat.
    fn falls_and_returns(&mut self) {
        self.actions.push(Action::Wait(self.lease / 10 * 32, None));
        for _ in 0..3 {
            let fault = self.pick(&[Fault::Cut, Fault::Isolate, Fault::Crash, Fault::Freeze]);
            self.fault(fault);
            let wait = Action::Wait(self.time(30, 130), None);
            self.actions.push(wait);
            self.actions.extend(self.cures.pop());
        }
    }

    /// Clones a member of a cluster that has settled, moves the lead meanwhile, and ends the clone.
    fn twin(&mut self) {
        let (any, last) = (self.id(), self.setup.members[self.setup.members.len() - 1]);
        let count = self.rng.usize(1..=self.setup.members.len().div_ceil(2));
        let twin = Action::Twin(self.pick(&[any, last]), Who::Ids(self.some(count)));
        let (before, after) = (self.time(10, 300), self.lease * 6);
        self.actions.extend([Action::Wait(self.lease * 2, None), twin, Action::Wait(before, None)]);
        if self.one_in(3) {
            self.actions.push(Action::Ask(Who::Leader, Request::Resign));
        }
        self.actions.extend([Action::Wait(after, None), Action::EndTwin, Action::Settle]);
    }

    /// Breaks some of what lies outside one member's links to a majority.
    fn leave_a_core(&mut self) {
        let majority = self.some(self.setup.members.len() / 2 + 1);
        let hub = self.pick(&majority);
        let members = self.setup.members.clone();
        match self.rng.u32(..4) {
            0 => {
                let outside: Vec<_> =
                    members.into_iter().filter(|id| !majority.contains(id)).collect();
                if !outside.is_empty() {
                    let blow = self.pick(&[Blow::Crash, Blow::Kill, Blow::Pause, Blow::Suspend]);
                    self.actions.push(Action::Host(blow, Who::Ids(outside)));
                }
            }
            1 => {
                let odds = self.rng.u32(1..=3);
                for &from in &members {
                    let kept = |to| {
                        (from == hub && majority.contains(&to))
                            || (to == hub && majority.contains(&from))
                    };
                    let cut = |&to: &MemberId| to != from && !kept(to) && self.one_in(odds);
                    let to: Vec<_> = members.iter().copied().filter(cut).collect();
                    if !to.is_empty() {
                        let (from, to) = (Who::Ids(vec![from]), Who::Ids(to));
                        self.net(Weather::Cut(Cable { from, to, both_ways: false, link: None }));
                    }
                }
            }
            _ => {}
        }
    }
}
