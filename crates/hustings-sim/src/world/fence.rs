//! A host's fence agent. The device acts halfway through the agent's time, and cannot be recalled
//! once it has been told, so shots also land after their shooter has died or given up.

use std::time::Duration;

use hustings_core::{Instant, Report};

use crate::script::Agent;

#[derive(Clone, Copy, Debug)]
struct Shot {
    number: u64,
    until: Instant,
    done_at: Instant,
    off: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Gun {
    pub agent: Agent,
    shots: Vec<Shot>,
    /// Every shot of this node that has begun, so that a repeat starts no agent.
    fired: Vec<u64>,
}

impl Default for Gun {
    fn default() -> Self {
        Self {
            agent: Agent::Works(Duration::from_millis(20)),
            shots: Vec::new(),
            fired: Vec::new(),
        }
    }
}

impl Gun {
    /// Takes an order to shoot, and says when the target will lose power, if it will.
    pub fn shoot(&mut self, now: Instant, number: u64, until: Instant) -> Option<Instant> {
        if let Some(shot) = self.shots.iter_mut().find(|shot| shot.number == number) {
            shot.until = until;
        }
        if now >= until || self.fired.iter().rev().any(|&fired| fired == number) {
            return None;
        }
        self.fired.push(number);
        let (time, off, lands) = match self.agent {
            Agent::Works(time) => (time, true, Some(time / 2)),
            Agent::Fails(time) => (time, false, None),
            Agent::Late(time) => (Duration::ZERO, false, Some(time)),
        };
        // An answer takes some time, so that it comes after the device has acted.
        let done_at = now + time.max(Duration::from_millis(1));
        self.shots.push(Shot { number, until, done_at, off });
        lands.map(|time| now + time)
    }

    pub fn hold_fire(&mut self, number: u64) {
        self.shots.retain(|shot| shot.number != number);
    }

    pub fn lose_node(&mut self) {
        self.shots.clear();
        self.fired.clear();
    }

    #[inline]
    pub fn due(&self) -> Option<Instant> {
        self.shots.iter().map(|shot| shot.done_at.min(shot.until)).min()
    }

    /// The report of a shot that has ended. An agent that is killed at `until` confirms nothing.
    pub fn poll(&mut self, now: Instant) -> Option<Report> {
        let ended = self.shots.iter().position(|shot| shot.done_at.min(shot.until) <= now)?;
        let Shot { number, until, done_at, off } = self.shots.remove(ended);
        Some(Report::Shot { shot: number, off: off && done_at < until })
    }
}
