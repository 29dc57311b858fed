//! Powers other members off through fence agents, and checks that their devices answer.

mod call;
mod input;
mod metadata;
mod shot;

use std::collections::VecDeque;
use std::mem;

use hustings_core::{DutyEvent, Instant, MemberId, Report};

pub use input::Input;
pub use metadata::Metadata;

use crate::keeper::Outbox;
use crate::tree::Nursery;
use crate::wait::{AT_ONCE, Interest, NEVER};
use crate::{Fence, Plan};
use call::{Agents, Call, MONITOR};
use shot::Shot;

/// A repeat of an order trails its report by moments, not by this many other shots.
const REMEMBERED_SHOTS: usize = 1024;

#[derive(Default)]
pub struct Fencing {
    devices: Vec<Device>,
    agents: Agents,
    shots: Vec<Shot>,
    finished: VecDeque<u64>,
    /// The one check that runs, and whether it has been cancelled.
    check: Option<(Call, bool)>,
    ceased: bool,
}

struct Device {
    fence: Fence,
    check_at: Instant,
    /// Whether it passed its last check.
    answers: Option<bool>,
}

impl Fencing {
    /// Takes the plan's devices. A shot under way keeps those that it began with.
    pub fn set(&mut self, plan: &Plan) {
        let mut old = mem::take(&mut self.devices);
        for fence in plan.fences.iter().filter(|fence| fence.member != plan.id) {
            self.devices.push(match old.iter().position(|device| device.fence == *fence) {
                Some(position) => old.swap_remove(position),
                None => Device {
                    fence: fence.clone(),
                    check_at: if fence.monitor.is_some() { AT_ONCE } else { NEVER },
                    answers: None,
                },
            });
        }
    }

    pub fn shoot(&mut self, id: u64, member: MemberId, until: Instant) {
        if let Some(shot) = self.shots.iter_mut().find(|shot| shot.id == id) {
            shot.extend(until);
        } else if !self.finished.contains(&id) && !self.ceased {
            let fences = self.devices.iter().map(|device| &device.fence);
            let devices = fences.filter(|fence| fence.member == member).cloned().collect();
            self.shots.push(Shot::new(id, member, until, devices));
            // Many devices take one session at a time.
            self.cancel_check();
        }
    }

    pub fn hold_fire(&mut self, id: u64) {
        self.shots.iter_mut().filter(|shot| shot.id == id).for_each(Shot::hold);
    }

    /// Kills every agent, and starts no more.
    pub fn cease(&mut self) {
        self.ceased = true;
        self.shots.iter_mut().for_each(Shot::hold);
        self.cancel_check();
    }

    fn cancel_check(&mut self) {
        if let Some((call, cancelled)) = &mut self.check {
            call.cancel();
            *cancelled = true;
        }
    }

    /// Whether no agent that could power anything off is left.
    pub const fn is_quiet(&self) -> bool {
        self.shots.is_empty()
    }

    pub fn advance(&mut self, nursery: &mut Nursery, now: Instant, out: &mut Outbox) {
        self.shots.retain_mut(|shot| {
            let Some(off) = shot.advance(nursery, &mut self.agents, now, out) else { return true };
            if !shot.held {
                out.report(Report::Shot { shot: shot.id, off });
            }
            self.finished.truncate(REMEMBERED_SHOTS);
            self.finished.push_front(shot.id);
            false
        });
        if let Some((call, _)) = &mut self.check
            && let Some(result) = call.finish(nursery, &mut self.agents, now)
            && let Some((call, false)) = self.check.take()
        {
            self.record(&call.fence, &result, now, out);
        }
        if self.may_check()
            && let Some(device) = self.devices.iter().find(|device| now >= device.check_at)
        {
            match Call::start(nursery, &self.agents, &device.fence, MONITOR, NEVER) {
                Ok(call) => self.check = Some((call, false)),
                Err(reason) => self.record(&device.fence.clone(), &Err(reason), now, out),
            }
        }
    }

    const fn may_check(&self) -> bool {
        self.check.is_none() && self.is_quiet() && !self.ceased
    }

    /// Tells of every failed check, and of a pass that is news.
    fn record(
        &mut self,
        fence: &Fence,
        result: &Result<(), String>,
        now: Instant,
        out: &mut Outbox,
    ) {
        for device in self.devices.iter_mut().filter(|device| device.fence == *fence) {
            device.check_at = fence.monitor.map_or(NEVER, |interval| now + interval);
            if device.answers.replace(result.is_ok()) != Some(true) || result.is_err() {
                let (member, failure) = (fence.member, result.clone().err());
                out.event(DutyEvent::FenceChecked { member, agent: name_of(fence), failure });
            }
        }
    }

    pub fn interest<'a>(&'a self, interest: &mut Interest<'a>) {
        self.shots.iter().for_each(|shot| shot.interest(interest));
        self.check.iter().for_each(|(call, _)| call.interest(interest));
        if self.may_check() {
            self.devices.iter().for_each(|device| interest.at(device.check_at));
        }
    }
}

fn name_of(fence: &Fence) -> String {
    fence.agent.file_name().unwrap_or_default().to_string_lossy().into_owned()
}
