//! Powering one member off, with a pause between failed tries.

use crate::context::Context;
use crate::{Bug, ElectionEvent, Instant, MemberId, Order};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Shot {
    /// The try under way, and the `until` that it was last ordered with.
    fired: Option<(u64, Instant)>,
    retry_at: Instant,
}

impl Shot {
    pub const fn is_under_way(&self) -> bool {
        self.fired.is_some()
    }

    /// Fires at `member`, or keeps the shot under way licensed up to `until`.
    pub fn pursue(&mut self, context: &mut Context, member: MemberId, until: Instant) {
        let shot = match self.fired {
            Some((shot, ordered)) if until >= ordered + context.heartbeat() / 2 => shot,
            None if context.reached(self.retry_at) => {
                context.tell(ElectionEvent::Shooting { member });
                context.serial()
            }
            Some(_) | None => return,
        };
        self.fired = Some((shot, until));
        context.order(Order::Shoot { shot, member, until });
    }

    /// Calls off a shot whose licence ran out while the node slept: the keeper has ended it.
    pub fn watch_deadline(&mut self, context: &mut Context) {
        if self.fired.is_some_and(|(_, until)| context.reached(until)) {
            self.hold_fire(context);
        }
    }

    pub fn hold_fire(&mut self, context: &mut Context) {
        if let Some((shot, _)) = self.fired.take() {
            context.order(Order::HoldFire { shot });
        }
    }

    /// Takes the keeper's report. Gives whether it confirms that this shot's target is off.
    pub fn note_result(
        &mut self,
        context: &mut Context,
        member: MemberId,
        shot: u64,
        off: bool,
    ) -> bool {
        if self.fired.take_if(|(fired, _)| *fired == shot).is_none() {
            return false;
        }
        self.retry_at = context.now + context.lease().max(context.settings.timing.fence_delay);
        context.tell(ElectionEvent::Shot { member, off });
        if off {
            self.retry_at = context.now;
        }
        off || context.bug(Bug::FailedShotCounts)
    }
}
