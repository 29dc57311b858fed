//! The time, the settings and the outputs, which every part of a contender shares.

use std::collections::VecDeque;
use std::time::Duration;

use hustings_core::{Event, Instant, Order, Output, Settings, Term};

pub struct Context {
    pub now: Instant,
    /// The earliest instant that anything waits for.
    pub wake: Instant,
    pub settings: Settings,
    /// The latest leadership known.
    pub term: Term,
    pub outputs: VecDeque<Output>,
}

impl Context {
    pub const fn lease(&self) -> Duration {
        self.settings.timing.lease
    }

    /// Whether `instant` has come. If not, the contender wakes when it does.
    pub fn reached(&mut self, instant: Instant) -> bool {
        if self.now < instant {
            self.wake = self.wake.min(instant);
        }
        self.now >= instant
    }

    pub fn emit(&mut self, output: Output) {
        self.outputs.push_back(output);
    }

    pub fn order(&mut self, order: Order) {
        self.emit(Output::Order(order));
    }

    pub fn tell(&mut self, event: impl Into<Event>) {
        self.emit(Output::Event { term: self.term, event: event.into() });
    }
}
