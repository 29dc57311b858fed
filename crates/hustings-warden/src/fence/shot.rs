//! One attempt to power a member off, through as many of its devices as it takes.

use std::collections::VecDeque;
use std::time::Duration;

use hustings_core::{DutyEvent, Instant, MemberId};

use super::call::{Agents, Call};
use super::name_of;
use crate::keeper::Outbox;
use crate::tree::Nursery;
use crate::wait::{AT_ONCE, Interest};
use crate::{Fence, FenceAction};

const RETRY_PAUSE: Duration = Duration::from_secs(1);

pub struct Shot {
    pub id: u64,
    pub member: MemberId,
    until: Instant,
    /// It was called off, so the node wants no report.
    pub held: bool,
    /// The devices still to try, each with how often it has failed. One that fails goes to the
    /// back, so that a dead device does not use up its retries before the next is tried.
    queue: VecDeque<(Fence, u32)>,
    round: u32,
    next_at: Instant,
    call: Option<Call>,
}

impl Shot {
    pub fn new(id: u64, member: MemberId, until: Instant, devices: Vec<Fence>) -> Self {
        let queue = devices.into_iter().map(|fence| (fence, 0)).collect();
        Self { id, member, until, held: false, queue, round: 0, next_at: AT_ONCE, call: None }
    }

    pub fn extend(&mut self, until: Instant) {
        if !self.held {
            self.until = until;
            self.call.iter_mut().for_each(|call| call.set_until(until));
        }
    }

    pub fn hold(&mut self) {
        self.extend(AT_ONCE);
        self.held = true;
    }

    /// Returns whether the member is off, once the shot is over and no agent is left of it.
    pub fn advance(
        &mut self,
        nursery: &mut Nursery,
        agents: &mut Agents,
        now: Instant,
        out: &mut Outbox,
    ) -> Option<bool> {
        loop {
            if let Some(call) = &mut self.call {
                let result = call.finish(nursery, agents, now)?;
                self.call = None;
                if self.conclude(result, now, out) {
                    return Some(true);
                }
            }
            let Some((fence, _)) = self.queue.front().filter(|_| now < self.until) else {
                return Some(false);
            };
            if now < self.next_at {
                return None;
            }
            let action = match fence.action {
                FenceAction::Off => "off",
                FenceAction::Reboot => "reboot",
            };
            out.event(DutyEvent::FenceStarted { member: self.member, agent: name_of(fence) });
            match Call::start(nursery, agents, fence, action, self.until) {
                Ok(call) => self.call = Some(call),
                Err(reason) => drop(self.conclude(Err(reason), now, out)),
            }
        }
    }

    /// Takes the result of the device at the front, and returns whether it succeeded.
    fn conclude(&mut self, result: Result<(), String>, now: Instant, out: &mut Outbox) -> bool {
        let Some((fence, failures)) = self.queue.pop_front() else { return false };
        let off = result.is_ok();
        let failure = result.err().map(|why| if self.held { "was called off".into() } else { why });
        out.event(DutyEvent::FenceEnded { member: self.member, agent: name_of(&fence), failure });
        if failures < fence.retries {
            self.queue.push_back((fence, failures + 1));
        }
        if self.queue.front().is_some_and(|&(_, failures)| failures > self.round) {
            (self.round, self.next_at) = (self.round + 1, now + RETRY_PAUSE);
        }
        off
    }

    pub fn interest<'a>(&'a self, interest: &mut Interest<'a>) {
        match &self.call {
            Some(call) => call.interest(interest),
            None => interest.at(self.next_at.min(self.until)),
        }
    }
}
