//! Who led when, and whether two ever did.
//!
//! The alarm rests on proof: a member surely led from its start to the last instant at which it
//! said so. Streams are late and out of step, so "the last word from each is that it leads" proves
//! nothing, and is never used.

mod tenure;

use std::collections::{BTreeSet, VecDeque};

use hustings_core::{Cause, DutyEvent, ElectionEvent, Event, HostEvent, Listed, MemberId, Term};

use self::tenure::{CRASH, Tenure};
pub use self::tenure::{CUT, FREEZE, KILL, SHOT};
use crate::page::{Mark, Ms, Timeline};

const MAX_TENURES: usize = 200;
const MAX_MARKS: usize = 400;
const MAX_OVERLAPS: usize = 50;

/// A time that a member gave, on the dashboard's clock.
#[derive(Clone, Copy, Debug)]
pub struct Stamp {
    pub member: MemberId,
    pub at: Ms,
    /// How far it may be off.
    pub error: Ms,
    /// The member's lease.
    pub lease: Ms,
}

#[derive(Default)]
pub struct Ledger {
    tenures: VecDeque<Tenure>,
    marks: VecDeque<Mark>,
    /// The members that run the textbook engine.
    textbook: BTreeSet<MemberId>,
}

impl Ledger {
    /// The tenure, which had surely begun by `start`.
    fn tenure(&mut self, stamp: Stamp, term: Term, start: Ms) -> &mut Tenure {
        let Stamp { member, at, error, lease } = stamp;
        let textbook = self.textbook.contains(&member);
        // Terms start afresh when every disk is wiped, so a term alone names no tenure for ever.
        let same = |it: &Tenure| {
            let ended = it.gone.or(it.over_by);
            let lingers = if textbook { 0.0 } else { lease };
            (it.member, it.term, it.news_delay.is_some()) == (member, term, textbook)
                && ended.is_none_or(|end| at < end + lingers)
        };
        let index = self.tenures.iter().rposition(same).unwrap_or_else(|| {
            if self.tenures.len() == MAX_TENURES {
                self.tenures.pop_front();
            }
            let (until, gone, over_by, fault) = (None, None, None, None);
            let (proven, closed, orderly) = (at, false, false);
            self.tenures.push_back(Tenure {
                member,
                term,
                start,
                proven,
                until,
                closed,
                orderly,
                gone,
                over_by,
                fault,
                error,
                news_delay: textbook.then_some(lease / 3.0),
            });
            self.tenures.len() - 1
        });
        let tenure = &mut self.tenures[index];
        tenure.start = tenure.start.min(start);
        tenure.error = tenure.error.max(error);
        tenure
    }

    /// The member's latest tenure that began by `at`, if its job is not known to be gone.
    fn current(&mut self, member: MemberId, at: Ms) -> Option<&mut Tenure> {
        let own = self.tenures.iter_mut().filter(|it| it.member == member && it.start <= at);
        own.max_by(|a, b| a.start.total_cmp(&b.start)).filter(|it| it.gone.is_none())
    }

    /// The member says that it leads, and will until `until` at least. It read its clock first, so
    /// it may have begun to lead at any time before its word was `received`.
    pub fn leads(&mut self, stamp: Stamp, received: Ms, term: Term, until: Ms) {
        if until <= stamp.at {
            return;
        }
        let tenure = self.tenure(stamp, term, received);
        if !tenure.closed {
            (tenure.proven, tenure.until) = (tenure.proven.max(stamp.at), Some(until));
            tenure.over_by = None;
            tenure.fault.take_if(|(at, _)| stamp.at > *at + stamp.lease);
        }
    }

    /// Whether the member's latest tenure is of this term, and its job is gone.
    pub fn has_ended(&self, member: MemberId, term: Term) -> bool {
        let latest = self.tenures.iter().rfind(|it| it.member == member);
        latest.is_some_and(|it| it.term == term && it.gone.is_some())
    }

    /// From here on the member's words are those of this engine.
    pub fn switch(&mut self, member: MemberId, textbook: bool) {
        self.textbook.retain(|&other| other != member);
        self.textbook.extend(textbook.then_some(member));
    }

    /// The member says that it does not lead.
    pub fn follows(&mut self, stamp: Stamp) {
        if let Some(tenure) = self.current(stamp.member, stamp.at) {
            tenure.over_by.get_or_insert(stamp.at);
        }
    }

    /// The lab has done something to a member or, with none named, to the network.
    pub fn strike(&mut self, member: Option<MemberId>, at: Ms, fault: &'static str) {
        // A report that the member does not lead may overtake the event that says why.
        let open = |it: &&mut Tenure| {
            !it.closed && it.start <= at && it.over_by.is_none_or(|over| at <= over + it.error)
        };
        for tenure in self.tenures.iter_mut().filter(open) {
            if member == Some(tenure.member) || (member.is_none() && tenure.fault.is_none()) {
                tenure.fault = Some((at, fault));
            }
        }
    }

    pub fn mark(&mut self, member: Option<MemberId>, start: Ms, kind: &'static str, text: String) {
        if self.marks.len() == MAX_MARKS {
            self.marks.pop_front();
        }
        let end = member.is_none().then_some(start);
        self.marks.push_back(Mark { member, start, end, kind, text });
    }

    /// Ends a member's open mark of this kind.
    pub fn unmark(&mut self, member: MemberId, at: Ms, kind: &str) -> Option<&mut Mark> {
        let open = |it: &&mut Mark| (it.member, it.kind, it.end) == (Some(member), kind, None);
        let mark = self.marks.iter_mut().rfind(open)?;
        mark.end = Some(at.max(mark.start));
        Some(mark)
    }

    pub fn event(&mut self, stamp: Stamp, term: Term, event: &Event) {
        let Stamp { member, at, lease, .. } = stamp;
        self.mark_event(stamp, event);
        match event {
            Event::Election(ElectionEvent::Leading) => _ = self.tenure(stamp, term, at),
            Event::Host(HostEvent::Switched { textbook }) => self.switch(member, *textbook),
            Event::Host(HostEvent::Crashed) => self.strike(Some(member), at, CRASH),
            _ => {}
        }
        let Some(tenure) = self.current(member, at) else { return };
        match event {
            Event::Host(HostEvent::Switched { .. } | HostEvent::StoppedCoordinating) => {
                tenure.step_down(at);
            }
            // A textbook coordinator's job follows it, and that of its last term may end in this one.
            Event::Duty(_) if tenure.news_delay.is_some() => {}
            Event::Duty(DutyEvent::JobStarted { .. }) if at < tenure.start + lease / 2.0 => {
                (tenure.start, tenure.proven) = (at, tenure.proven.max(at));
            }
            Event::Election(ElectionEvent::Resigning { cause }) => {
                tenure.orderly = *cause != Cause::LeaseLost;
                tenure.fault.take_if(|(_, fault)| *fault == CUT && *cause != Cause::LeaseLost);
                tenure.close(at);
            }
            Event::Host(HostEvent::Crashed) => {
                tenure.orderly = true;
                tenure.close(at);
                tenure.gone = Some(at);
            }
            Event::Duty(DutyEvent::JobEnded { .. })
            | Event::Election(ElectionEvent::Resigned { released: true }) => {
                tenure.close(at);
                tenure.gone = Some(at);
            }
            _ => {}
        }
    }

    /// Notes crashes, waits for earlier leaders, and shots.
    pub fn mark_event(&mut self, Stamp { member, at, .. }: Stamp, event: &Event) {
        use ElectionEvent as E;
        match event {
            Event::Host(HostEvent::Crashed) => {
                self.mark(Some(member), at, "crashed", "crashed".into());
            }
            Event::Host(HostEvent::Recovered) => _ = self.unmark(member, at, "crashed"),
            Event::Election(E::AwaitingLeaders { members, .. }) => {
                self.unmark(member, at, "waiting");
                self.mark(Some(member), at, "waiting", format!("waits for {}", Listed(members)));
            }
            Event::Election(E::Leading | E::Resigning { .. } | E::Started { .. }) => {
                self.unmark(member, at, "waiting");
                let own = format!("{member} fences it");
                for mark in self.marks.iter_mut().filter(|it| it.text == own) {
                    mark.end.get_or_insert(at);
                }
            }
            Event::Election(E::Shooting { member: target }) => {
                self.unmark(*target, at, "shot");
                self.mark(Some(*target), at, "shot", format!("{member} fences it"));
            }
            Event::Election(E::Shot { member: target, off }) => {
                if let Some(mark) = self.unmark(*target, at, "shot") {
                    (mark.kind, mark.text) = match off {
                        true => ("shot", format!("fenced by {member}")),
                        false => ("missed", format!("{member} failed to fence it")),
                    };
                }
            }
            _ => {}
        }
    }

    /// `watched` says whether a member's stream is open.
    pub fn timeline(&self, now: Ms, watched: impl Fn(MemberId) -> bool) -> Timeline {
        let mut tenures: Vec<_> = self.tenures.iter().collect();
        tenures.sort_by(|a, b| a.start.total_cmp(&b.start));
        let reign = |(index, tenure): (usize, &&Tenure)| {
            let next = tenures[index + 1..].iter().find(|next| next.start >= tenure.proven);
            tenure.reign(now, watched(tenure.member), next.map(|next| next.start))
        };
        let reigns: Vec<_> = tenures.iter().enumerate().map(reign).collect();
        let (mut failovers, mut overlaps) = (Vec::new(), Vec::new());
        // Where an earlier leader went on past this one's end, nobody was replaced.
        let mut led_until = f64::MIN;
        for (index, (old, reign)) in tenures.iter().zip(&reigns).enumerate() {
            let later = tenures.iter().zip(&reigns).skip(index + 1);
            let reach = old.proven.max(old.gone.unwrap_or(old.proven));
            for (new, other) in later.take_while(|(new, _)| new.start < reach) {
                let ongoing = [reign, other].iter().all(|it| it.end.or(it.sure_until).is_none());
                overlaps.extend(old.overlap(new, ongoing));
            }
            let failover = tenures.get(index + 1).and_then(|new| old.failover(new, reign));
            failovers.extend(failover.filter(|it| led_until <= it.start + it.error_ms));
            led_until = led_until.max(old.proven - old.error);
        }
        overlaps.drain(..overlaps.len().saturating_sub(MAX_OVERLAPS));
        Timeline { reigns, failovers, marks: self.marks.iter().cloned().collect(), overlaps }
    }
}

#[cfg(test)]
mod tests;
