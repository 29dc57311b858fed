//! When a shepherd kills its tree, and how.

use std::time::Duration;

use hustings_core::Instant;
use hustings_sys::process::Cgroup;

use super::{SETTLE, Shepherd};
use crate::tree::countdown::{Budget, Countdown};
use crate::tree::line::Word;
use crate::tree::sweep::{kill_trees, own_children, terminate_strays};
use crate::wait::{NEVER, now};

const LONGEST_PAUSE: Duration = Duration::from_millis(100);
/// With the warden dead, nobody says that the deadline has moved closer.
const LOOK_ALONE: Duration = Duration::from_millis(10);

impl Shepherd {
    /// The lease, if the tree has started and is bound to it.
    pub(super) fn lease(&self) -> Option<(&Countdown, Budget)> {
        let countdown = self.countdown.as_ref().filter(|_| self.kind.is_leased())?;
        let time_to_kill = self.scheduling.time_to_kill(self.wires.size());
        let (deadline, overrun) = (self.slate.deadline(), self.slate.overrun());
        Some((countdown, Budget { deadline, overrun, time_to_kill }))
    }

    fn lease_kill_at(&self) -> Option<Instant> {
        self.lease().map(|(countdown, budget)| countdown.kill_at(budget))
    }

    pub(super) fn kill_at(&self) -> Instant {
        self.lease_kill_at().unwrap_or(NEVER).min(self.limit)
    }

    pub(super) fn awaits_grant(&self) -> bool {
        self.lease().is_some_and(|(countdown, budget)| countdown.awaits_grant(budget, now()))
    }

    /// Among many rivals, each moment of work is followed by a long wait for the processor. So a
    /// tree that is short of time is not searched.
    fn search_at(&self) -> Instant {
        if self.awaits_grant() { NEVER } else { self.wires.search_at() }
    }

    fn count_at(&self) -> Instant {
        self.lease().map_or(NEVER, |(countdown, budget)| countdown.count_at(budget.deadline))
    }

    /// The kernel keeps the end of the tree's right to run. A drain that ends late harms nobody.
    pub(super) fn set_backstop(&mut self) {
        let kill_at = self.lease_kill_at().unwrap_or(self.limit);
        let turn = self.scheduling.time_to_act(self.wires.size());
        self.backstop.set(if self.killing.is_some() { NEVER } else { kill_at }, turn);
    }

    pub(super) fn act_at(&self) -> Instant {
        if let Some((sweep_at, _)) = self.killing {
            return sweep_at;
        }
        let look_at = match self.lease() {
            None => NEVER,
            Some(_) if self.line.is_none() => now() + LOOK_ALONE,
            Some(_) => self.backstop.look_at(now()),
        };
        self.kill_at().min(self.count_at()).min(self.strays_at).min(self.search_at()).min(look_at)
    }

    pub(super) fn act(&mut self) {
        let time = now();
        if self.wires.could_search(time) && self.scheduling.has_unknown_rivals(self.wires.size()) {
            self.wires.search_now();
        }
        match self.killing {
            None if time >= self.kill_at() => return self.kill(time),
            None if time >= self.count_at() => {
                self.tell(&Word::LeaseIsEnding);
                self.countdown.iter_mut().for_each(|countdown| countdown.note_count(time));
                self.wires.recount();
            }
            None if time >= self.strays_at => {
                self.strays_at = NEVER;
                terminate_strays(self.first, |census| {
                    self.wires.raise_count(census);
                    self.set_backstop();
                    now() < self.kill_at()
                });
            }
            None if time >= self.search_at() && self.wires.search() => self.scheduling.refresh(),
            None => {}
            Some((sweep_at, pause)) if time >= sweep_at => {
                kill_trees(own_children);
                let pause = (pause * 2).min(LONGEST_PAUSE);
                return self.killing = Some((now() + pause, pause));
            }
            Some(_) => return,
        }
        self.ask_for_time();
    }

    fn ask_for_time(&mut self) {
        self.scheduling.measure(self.wires.size());
        let budget = self.lease().map(|(_, budget)| budget);
        if let Some((countdown, budget)) = self.countdown.as_mut().zip(budget)
            && let Some(overrun) = countdown.request(budget, now())
        {
            self.tell(&Word::Needs(overrun));
        }
    }

    fn kill(&mut self, time: Instant) {
        let complaint = self.lease().and_then(|(count, budget)| count.complaint(budget, time));
        self.complaint = self.complaint.take().or(complaint);
        self.wires.fire();
        // Second, because it can wait behind any other change to the host's cgroups.
        self.cgroup.iter().for_each(Cgroup::kill);
        self.killing = Some((time + SETTLE / 10, SETTLE / 10));
    }
}
