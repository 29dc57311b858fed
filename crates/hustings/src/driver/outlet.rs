//! Where an engine's decisions take effect.

use std::io;
use std::sync::Arc;

use hustings_core::{
    DutyEvent, Event, HostEvent, Instant, Leadership, MemberId, Message, Order, Term, Will,
};

use super::herald::Herald;
use super::{Shared, Standing};
use crate::{Direction, Keeper, Traffic, now};

/// Where an engine's decisions take effect, at once and in the order of the calls.
#[doc(hidden)]
pub struct Outlet {
    pub(super) keeper: Box<dyn Keeper>,
    pub(super) keeper_has_news: bool,
    herald: Herald,
    shared: Arc<Shared>,
    standing: Standing,
    /// The term that events are stamped with.
    term: Term,
    stopped: bool,
}

#[doc(hidden)]
impl Outlet {
    pub(super) fn new(shared: Arc<Shared>, keeper: Box<dyn Keeper>) -> io::Result<Self> {
        Ok(Self {
            keeper,
            keeper_has_news: true,
            herald: Herald::start(Arc::clone(&shared))?,
            shared,
            standing: Standing::STARTING,
            term: Term(0),
            stopped: false,
        })
    }

    pub(crate) fn shared(&self) -> &Shared {
        &self.shared
    }

    pub fn order(&mut self, order: Order) {
        self.keeper.order(order);
        self.keeper_has_news = true;
    }

    pub fn will(&mut self, will: Will) {
        self.keeper.will(will);
    }

    /// From now on, handles answer "do I lead?" by this.
    pub fn lead(&self, leadership: Option<Leadership>) {
        self.shared.set_leadership(leadership);
    }

    pub fn event(&mut self, term: Term, event: Event) {
        self.term = term;
        self.herald.event(now(), term, event);
    }

    pub fn host_event(&mut self, event: HostEvent) {
        self.host_event_at(now(), event);
    }

    pub(super) fn host_event_at(&mut self, at: Instant, event: HostEvent) {
        self.herald.event(at, self.term, Event::Host(event));
    }

    pub(super) fn duty_event(&mut self, at: Instant, event: DutyEvent) {
        self.herald.event(at, self.term, Event::Duty(event));
    }

    /// Shows a message to those who watch the traffic, if any do.
    pub fn traffic(&mut self, direction: Direction, peer: MemberId, message: &Message) {
        if self.shared.traffic.has_readers() {
            self.herald.traffic(self.term, Traffic { direction, peer, message: message.clone() });
        }
    }

    /// Ends the member after this turn.
    pub const fn stop(&mut self) {
        self.stopped = true;
    }

    pub(super) const fn is_stopped(&self) -> bool {
        self.stopped
    }

    pub(super) const fn next_wake(&self) -> Option<Instant> {
        if self.keeper_has_news { Some(Instant(0)) } else { self.herald.due() }
    }

    pub(crate) fn finish_turn(&mut self, standing: Standing) {
        if std::mem::replace(&mut self.standing, standing) != standing {
            self.term = standing.term;
            self.shared.set_standing(standing);
            self.herald.standing_changed();
        }
        if self.herald.due().is_some_and(|due| due <= now()) {
            self.herald.flush();
        }
    }
}

/// Even after a panic, no handle goes on believing that it leads.
impl Drop for Outlet {
    fn drop(&mut self) {
        self.lead(None);
    }
}
