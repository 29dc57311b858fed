//! The faults that a random run draws on.

use hustings_core::{Algorithm, Force, Health, Request, Term, Timing};

use super::generate::Author;
use crate::script::{
    Action, Agent, Blow, Cable, Change, DiskMode, Fate, Filter, Job, Rule, Weather, Who,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fault {
    Cut,
    Isolate,
    Partition,
    Weather,
    Meddle,
    Slow,
    Crash,
    Restart,
    Wipe,
    Freeze,
    Disk,
    Job,
    Health,
    Clock,
    Operator,
    Stand,
    Lease,
    Voters,
    Removal,
    /// Drawn only where there is fencing.
    Agent,
}

impl Fault {
    pub const ALL: [Self; 19] = [
        Self::Cut,
        Self::Isolate,
        Self::Partition,
        Self::Weather,
        Self::Meddle,
        Self::Slow,
        Self::Crash,
        Self::Restart,
        Self::Wipe,
        Self::Freeze,
        Self::Disk,
        Self::Job,
        Self::Health,
        Self::Clock,
        Self::Operator,
        Self::Stand,
        Self::Lease,
        Self::Voters,
        Self::Removal,
    ];
}

impl Author {
    pub fn fault(&mut self, fault: Fault) {
        let who = self.victim();
        // By the time of the cure, another member may be the leader or the candidate.
        let same = if matches!(who, Who::Ids(_)) { who.clone() } else { Who::All };
        let (action, cure) = match fault {
            Fault::Cut | Fault::Isolate | Fault::Partition | Fault::Weather | Fault::Meddle => {
                let (weather, cure) = self.weather(fault, who, same);
                (Action::Net(weather), Some(Action::Net(cure)))
            }
            Fault::Slow => {
                self.slow_down(who);
                let filter = Filter { kind: None, from: Who::All, to: Who::All };
                let cure = Weather::Rule(Rule { fate: Fate::Pass, count: None, filter });
                return self.cures.push(Action::Net(cure));
            }
            Fault::Crash | Fault::Restart | Fault::Wipe => return self.outage(fault, who, same),
            Fault::Freeze => {
                let blow = if self.stalls {
                    Blow::Stall
                } else {
                    self.pick(&[Blow::Pause, Blow::Suspend])
                };
                (Action::Host(blow, who), Some(Action::Host(Blow::Resume, same)))
            }
            Fault::Disk => {
                let slow = DiskMode::Slow(self.time(5, 150));
                let mode = self.pick(&[slow, DiskMode::Stalled, DiskMode::Failing]);
                (Action::Disk(who, mode), Some(Action::Disk(same, DiskMode::Ok)))
            }
            Fault::Job if self.one_in(3) => (Action::Host(Blow::Exit, who), None),
            Fault::Job if self.one_in(3) => (Action::Grow(who, self.time(10, 300)), None),
            Fault::Job => {
                let worst = if self.setup.fence { Job::Stuck } else { Job::Deaf };
                let slow = Job::Slow(self.time(1, 200));
                (Action::Job(who, self.pick(&[slow, worst])), Some(Action::Job(same, Job::Quick)))
            }
            Fault::Health => {
                (Action::Health(who, Health::Failing), Some(Action::Health(same, Health::Passing)))
            }
            Fault::Clock => {
                let rho = Timing::RHO_PPM.cast_signed();
                (Action::Clock(who, self.pick(&[-rho, rho])), None)
            }
            Fault::Operator => self.operator(who, same),
            Fault::Stand => (Action::Ask(self.one(), Request::Stand), None),
            Fault::Lease => {
                let lease = self.lease / 2 * self.pick(&[1, 1, 2, 4]);
                (Action::Reload(self.pick(&[who, Who::All]), Change::Lease(lease)), None)
            }
            Fault::Voters => {
                let count = self.rng.usize(1..=self.setup.members.len());
                let change = Change::Voters(self.some(count));
                let first = self.pick(&[who, Who::All, Who::All]);
                (Action::Reload(first, change.clone()), Some(Action::Reload(Who::All, change)))
            }
            Fault::Removal => return self.removal(who),
            Fault::Agent if self.one_in(4) => return self.vouch(),
            Fault::Agent => {
                let time = self.time(1, 200);
                let agent = self.pick(&[Agent::Works(time), Agent::Fails(time), Agent::Late(time)]);
                (Action::Agent(self.pick(&[who, Who::All]), agent), None)
            }
        };
        self.actions.push(action);
        self.cures.extend(cure);
    }

    /// Makes `who` slow to hear, to be heard, or both: by a delay, or by a narrow link.
    pub fn slow_down(&mut self, who: Who) {
        let (delay, each) = (self.time(5, 300), self.time(1, 40));
        let fate = self.pick(&[Fate::Delay(delay), Fate::Narrow(each)]);
        let ways = [(who.clone(), Who::All), (Who::All, who)];
        let range = self.pick(&[0..1, 1..2, 0..2]);
        for (from, to) in ways[range].iter().cloned() {
            let filter = Filter { kind: None, from, to };
            self.net(Weather::Rule(Rule { fate, count: None, filter }));
        }
    }

    /// Takes members out of the file: most often the highest, which is likely to lead, and to be
    /// cut off or to see the others restart. The cure lists all again.
    fn removal(&mut self, who: Who) {
        let all = self.setup.members.clone();
        let count = self.rng.usize(1..=all.len());
        let rest = all[..(all.len() - 1).max(1)].to_vec();
        let kept = if self.one_in(3) { self.some(count) } else { rest };
        if self.one_in(3) {
            self.net(Weather::Isolate(Who::Leader));
        }
        let editors = self.pick(&[who, Who::Followers, Who::All, Who::All]);
        self.actions.push(Action::Reload(editors, Change::Listed(kept)));
        if self.one_in(3) {
            self.outage(Fault::Restart, Who::Followers, Who::All);
        }
        let editors = self.pick(&[Who::Leader, Who::All, Who::All]);
        self.cures.push(Action::Reload(editors, Change::Listed(all)));
    }

    /// An operator powers a host off, and says so.
    fn vouch(&mut self) {
        let id = self.id();
        let wait = Action::Wait(self.time(50, 200), None);
        let vouch = Action::Ask(Who::All, Request::Force(Force::Vouch(id)));
        self.actions.extend([Action::Host(Blow::Crash, Who::Ids(vec![id])), wait, vouch]);
        self.cures.push(Action::Host(Blow::Recover, Who::Ids(vec![id])));
    }

    pub fn victim(&mut self) -> Who {
        match self.rng.u32(..12) {
            0..3 => Who::Leader,
            3 => Who::Candidate,
            4 => Who::Ids(self.some(2)),
            _ => self.one(),
        }
    }

    fn outage(&mut self, fault: Fault, who: Who, same: Who) {
        let blow = match fault {
            Fault::Wipe => Blow::Wipe,
            _ => self.pick(&[Blow::Crash, Blow::Crash, Blow::Kill, Blow::Kill, Blow::Stop]),
        };
        let (who, same) = match fault {
            Fault::Restart if self.one_in(8) => (Who::All, Who::All),
            _ => (who, same),
        };
        self.actions.push(Action::Host(blow, who));
        let at_once = fault == Fault::Restart || (fault == Fault::Wipe && self.rng.bool());
        let list = if at_once { &mut self.actions } else { &mut self.cures };
        list.push(Action::Host(Blow::Recover, same));
    }

    fn weather(&mut self, fault: Fault, who: Who, same: Who) -> (Weather, Weather) {
        let mend = |from| Weather::Mend(Cable { from, to: Who::All, both_ways: true, link: None });
        match fault {
            Fault::Cut => {
                let one = self.one();
                let other = self.pick(&[one.clone(), one, Who::All]);
                let (from, to) = if self.rng.bool() { (who, other) } else { (other, who) };
                let link = self.rng.bool().then_some(self.setup.links);
                (Weather::Cut(Cable { from, to, both_ways: self.rng.bool(), link }), mend(same))
            }
            Fault::Isolate => (Weather::Isolate(who), mend(same)),
            Fault::Partition => {
                let side = Who::Ids(self.some(self.setup.members.len() / 2));
                let to = self.setup.members.iter().copied();
                let rest = to.filter(|id| !matches!(&side, Who::Ids(ids) if ids.contains(id)));
                let rest = Some(rest.collect::<Vec<_>>()).filter(|ids| !ids.is_empty());
                let rest = rest.map_or(Who::All, Who::Ids);
                (Weather::Partition(vec![side.clone(), rest]), mend(side))
            }
            Fault::Weather => match self.rng.u32(..3) {
                0 => (Weather::Loss(self.rng.u32(1..=60) * 10_000), Weather::Loss(0)),
                1 => (Weather::Duplicate(self.rng.u32(1..=50) * 10_000), Weather::Duplicate(0)),
                _ => {
                    let (least, most) = (self.lease / 10_000, self.time(10, 150));
                    (Weather::Latency(least, most), Weather::Latency(least, self.lease / 100))
                }
            },
            _ => self.meddle(who),
        }
    }

    fn meddle(&mut self, who: Who) -> (Weather, Weather) {
        let kinds = [
            "acquire", "grant", "renew", "renewed", "refuse", "release", "will", "inquire",
            "inform",
        ];
        let kind = (!self.one_in(3)).then(|| self.pick(&kinds));
        let (from, to) =
            self.pick(&[(who.clone(), Who::All), (Who::All, who), (Who::All, Who::All)]);
        let delay = Fate::Delay(self.time(10, 150));
        let fate = self.pick(&[Fate::Drop, Fate::Hold, Fate::Copy, delay]);
        let count = self.rng.bool().then(|| self.rng.u32(1..=4));
        let cure = Weather::Deliver(Filter { kind, from: Who::All, to: Who::All });
        (Weather::Rule(Rule { fate, count, filter: Filter { kind, from, to } }), cure)
    }

    fn operator(&mut self, who: Who, same: Who) -> (Action, Option<Action>) {
        let request = match self.rng.u32(..10) {
            0 => {
                return (
                    Action::Ask(who, Request::Pause),
                    Some(Action::Ask(same, Request::Resume)),
                );
            }
            1 => Request::Election,
            2 => Request::Resign,
            3 => Request::Handover { to: None },
            4 | 5 => Request::Handover { to: Some(self.id()) },
            6 => Request::Force(Force::Floor(Term(1 << self.rng.u32(1..24)))),
            // Always the same member, so that some other may still lead.
            8 if self.setup.members.len() > 2 => {
                return (Action::Reload(Who::All, Change::Witness(self.setup.members[2])), None);
            }
            7 => {
                let change = Change::Priority(self.id(), self.rng.i32(-2..=2));
                return (Action::Reload(Who::All, change), None);
            }
            _ => return (Action::Reload(who, Change::Algorithm(self.pick(&Algorithm::ALL))), None),
        };
        (Action::Ask(who, request), None)
    }
}
