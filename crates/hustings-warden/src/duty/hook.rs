//! The `promote` and `demote` hooks.

use std::io;

use hustings_core::{Cause, DutyEvent, HookKind, Instant, ProcessEnd, Term};

use crate::Plan;
use crate::keeper::Outbox;
use crate::tree::{ID_VARIABLE, Kind, Nursery, Recipe, Streams, Tree};
use crate::wait::{AT_ONCE, Interest, NEVER, now};

/// Why a hook runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    Elected,
    /// The member may have died leading.
    Startup,
    Ended(Cause),
}

impl Reason {
    /// The value of `HUSTINGS_REASON`. A cause has the name that events give it.
    fn name(self) -> String {
        match self {
            Self::Elected => "elected".to_owned(),
            Self::Startup => "startup".to_owned(),
            Self::Ended(cause) => {
                serde_json::to_string(&cause).unwrap_or_default().trim_matches('"').to_owned()
            }
        }
    }
}

/// One run of a hook.
#[derive(Debug)]
pub struct Hook {
    kind: HookKind,
    tree: io::Result<Tree>,
    cancelled: bool,
}

impl Hook {
    /// Runs the hook that `reason` calls for, if the plan has it.
    pub fn start(
        nursery: &mut Nursery,
        plan: &Plan,
        term: Term,
        reason: Reason,
        out: &mut Outbox,
    ) -> Option<Self> {
        let hooks = &plan.hooks;
        let (kind, command, timeout, not_after) = if reason == Reason::Elected {
            let stop_at = nursery.slate.deadline().stop_at;
            (HookKind::Promote, hooks.promote.as_ref()?, hooks.promote_timeout, stop_at)
        } else {
            (HookKind::Demote, hooks.demote.as_ref()?, hooks.demote_timeout, NEVER)
        };
        out.event(DutyEvent::HookStarted { hook: kind });
        let limit = now() + timeout;
        let tree = Streams::logged().and_then(|streams| {
            let recipe = Recipe {
                kind: Kind::Hook { promotes: kind == HookKind::Promote },
                command: command.iter().map(Into::into).collect(),
                variables: vec![
                    (ID_VARIABLE, plan.id.to_string()),
                    ("HUSTINGS_REASON", reason.name()),
                ],
                streams,
            };
            let mut tree = Tree::prime(nursery, recipe)?;
            tree.start(term, not_after, limit);
            Ok(tree)
        });
        Some(Self { kind, tree, cancelled: false })
    }

    /// Kills its whole tree.
    pub fn cancel(&mut self) {
        self.cancelled = true;
        self.tree.iter_mut().for_each(|tree| tree.set_limit(now()));
    }

    /// When it is killed.
    pub fn limit(&self) -> Instant {
        self.tree.as_ref().map_or(NEVER, Tree::limit)
    }

    /// If the hook in `slot` has ended, empties the slot and returns whether it succeeded.
    pub fn finish(
        slot: &mut Option<Self>,
        nursery: &Nursery,
        now: Instant,
        out: &mut Outbox,
    ) -> Option<bool> {
        let hook = slot.as_mut()?;
        let end = match &mut hook.tree {
            Ok(tree) => {
                tree.update(nursery, now);
                match tree.gone()? {
                    ProcessEnd::OutOfTime if hook.cancelled => ProcessEnd::Cancelled,
                    end => end.clone(),
                }
            }
            Err(error) => ProcessEnd::Failed(error.to_string()),
        };
        let succeeded = end.is_success();
        out.event(DutyEvent::HookEnded { hook: hook.kind, end });
        *slot = None;
        Some(succeeded)
    }

    pub fn interest<'a>(&'a self, interest: &mut Interest<'a>) {
        match &self.tree {
            Ok(tree) => tree.interest(interest),
            Err(_) => interest.at(AT_ONCE),
        }
    }
}
