//! What a lab does to a member.

use hustings_core::{Boot, HostEvent, Listed, Node, Reason, State, Status};

use super::Quorum;
use crate::driver::Outlet;
use crate::{ConfigError, Cut, Error, Lab, now};

impl Quorum {
    pub(super) fn lab(&mut self, out: &mut Outlet, lab: Lab) -> Result<(), Error> {
        match lab {
            Lab::Crash => {
                self.crash(out);
                return Ok(());
            }
            Lab::Recover => {
                self.recovering = self.node.is_none();
                return self.recover(out);
            }
            Lab::Tune(tuning) => {
                let tuning = tuning.over(self.tuning);
                let tuned = tuning.apply(&self.settings);
                tuned.check().map_err(ConfigError::from)?;
                self.tuning = tuning;
                let (algorithm, lease) = (tuned.algorithm, tuned.timing.lease);
                let quorum = if tuned.quorum { "on" } else { "off" };
                let change = format!("{algorithm}, a lease of {lease:?}, quorum {quorum}");
                out.host_event(HostEvent::Lab { change });
                self.retune(out);
                return Ok(());
            }
            Lab::Cut(cut) => {
                let mut named = cut.to.iter().chain(&cut.from);
                if let Some(&id) = named.find(|&&id| self.settings.listing(id).is_none()) {
                    return Err(hustings_core::Denial::UnknownMember(id).into());
                }
                self.post.cut.add(cut);
                self.post.cut.remove(&Cut::both_ways([self.settings.id]));
            }
            Lab::Mend(cut) => self.post.cut.remove(&cut),
            Lab::Heal => self.post.cut = Cut::default(),
        }
        let change = match &self.post.cut {
            Cut { to, from } if to.is_empty() && from.is_empty() => "every link works".into(),
            Cut { to, from } if to == from => format!("cut off from {}", Listed(to)),
            Cut { to, from } => {
                format!("cut the links to {} and from {}", Listed(to), Listed(from))
            }
        };
        out.host_event(HostEvent::Lab { change });
        self.renew_will(out);
        Ok(())
    }

    fn crash(&mut self, out: &mut Outlet) {
        self.recovering = false;
        if self.node.take().is_none() {
            return;
        }
        out.lead(None);
        for order in self.duties.abandon() {
            out.order(order);
        }
        for answer in self.unsynced.drain() {
            answer.give(Err(Error::Crashed));
        }
        out.host_event(HostEvent::Crashed);
        if self.stopping {
            out.stop();
        }
    }

    /// A crashed member knows no more than one that has just started.
    pub(super) fn crashed_status(&self) -> Status {
        let node =
            Node::new(now(), self.tuning.apply(&self.settings), self.store.synced(), Boot(0));
        let mut status = node.expect("the settings have been checked").status(now());
        for member in &mut status.members {
            let (reason, words) = (Reason::Down, Reason::Down.to_string());
            (member.alive, member.reason, member.explanation) = (false, Some(reason), Some(words));
        }
        let waiting = Some("a lab has crashed this member; recover it".into());
        Status { state: State::Crashed, waiting, ..status }
    }

    /// Starts a new node if one is wanted, once the old one's last write has ended.
    pub(super) fn recover(&mut self, out: &mut Outlet) -> Result<(), Error> {
        if !self.recovering || self.store.is_writing() {
            return Ok(());
        }
        self.recovering = false;
        self.post.restart()?;
        let mut node = super::boot(self.tuning.apply(&self.settings), &self.store)?;
        node.handle_health(now(), self.health);
        if let Some(report) = self.duties.fitness() {
            node.handle_report(now(), report);
        }
        self.node = Some(node);
        out.host_event(HostEvent::Recovered);
        self.drain(out);
        Ok(())
    }
}
