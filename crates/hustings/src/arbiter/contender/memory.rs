//! What survives a restart.

use std::time::Duration;

use hustings_core::{DiskState, ElectionEvent, Instant, Output, Stamp, Stored, Term, Voters};

use super::context::Context;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Orders {
    pub paused: bool,
    /// The latest term that this member has heard of, or is told to stay above (A4).
    pub floor: Term,
}

#[derive(Default)]
pub struct Memory {
    pub orders: Orders,
    pub disk: DiskState,
    synced: Orders,
    writing: Option<Orders>,
    retry_at: Instant,
}

impl Memory {
    pub fn new(stored: Option<Stored>) -> Self {
        let orders = stored.map_or_default(|it| Orders { paused: it.paused, floor: it.ceiling });
        Self { orders, synced: orders, ..Self::default() }
    }

    pub fn is_synced(&self) -> bool {
        self.writing.is_none() && self.synced == self.orders
    }

    pub fn advance(&mut self, context: &mut Context) {
        if self.writing.is_none()
            && self.synced != self.orders
            && context.reached(self.retry_at)
            && let Some(voters) = Voters::new([context.settings.id], Stamp::default())
        {
            let Orders { paused, floor } = *self.writing.insert(self.orders);
            let (lease, stop_time) = (context.lease(), Duration::ZERO);
            context.emit(Output::Store(Stored {
                ceiling: floor,
                lease,
                stop_time,
                voters,
                paused,
                roster: None,
            }));
        }
    }

    pub fn handle_stored(&mut self, context: &mut Context, ok: bool) {
        match self.writing.take() {
            Some(written) if ok => self.synced = written,
            _ => self.retry_at = context.now + context.lease(),
        }
        let state = if ok { DiskState::Ok } else { DiskState::Failing };
        if std::mem::replace(&mut self.disk, state) != state {
            context.tell(ElectionEvent::Disk { state });
        }
    }
}
