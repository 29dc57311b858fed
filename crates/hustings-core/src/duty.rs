//! What the protocol orders of whoever keeps its duties, and what it is told in return.
//!
//! The keeper is the warden, a library user's handle or the simulator.

use alloc::string::String;
use alloc::vec::Vec;
use core::fmt;
use core::net::SocketAddr;
use core::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Instant, MemberId, Term};

/// When duties must end unless the lease is renewed (R6). The keeper needs no further order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Deadline {
    /// Begin to stop: SIGTERM to the job. A stop that has begun is never called off.
    pub stop_at: Instant,
    /// SIGKILL to what is left of the job. The margin for a late wake-up is already taken off.
    /// Other duties may take the keeper's declared overrun beyond it.
    pub kill_at: Instant,
}

/// An order to the keeper of duties.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Order {
    /// Start the duties, unless `stop_at` has passed. Exactly one [`Report::Gone`] follows.
    Start {
        /// The leadership that they serve.
        term: Term,
        /// When they end.
        deadline: Deadline,
    },
    /// The deadline has moved, also for duties that are draining. A renewal moves it later. It
    /// moves to the present when the member learns that a later leader has replaced it.
    Extend {
        /// The leadership that was renewed.
        term: Term,
        /// The new deadline.
        deadline: Deadline,
    },
    /// The voters have granted a longer overrun, which the keeper asked for with [`Report::Ready`]
    /// while it led. Until then the duties have only the overrun that they started with.
    OverrunGranted {
        /// The leadership that it holds for.
        term: Term,
        /// How long past `kill_at` the duties may now live.
        overrun: Duration,
    },
    /// Stop the duties: SIGTERM now, SIGKILL after `drain` or at `kill_at`, whichever is first.
    Stop {
        /// The leadership that ends.
        term: Term,
        /// Why it ends.
        cause: Cause,
    },
    /// Power a member off. At most one [`Report::Shot`] follows.
    ///
    /// The order is repeated with a later `until` for as long as the shot is wanted; a repeat of a
    /// finished shot is ignored. When `until` passes, the agent is killed and none is started.
    Shoot {
        /// Tells this shot from every other of this node.
        shot: u64,
        /// The target.
        member: MemberId,
        /// When the right to shoot ends.
        until: Instant,
    },
    /// Call a shot off at once.
    HoldFire {
        /// The shot.
        shot: u64,
    },
}

/// News from the keeper of duties.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Report {
    /// Nothing is left of any earlier leadership on this host, and duties could start.
    ///
    /// A member does not stand until its keeper has said so. It may be said again at any time,
    /// with another overrun, which holds from the next `Start` or [`Order::OverrunGranted`].
    Ready {
        /// How long past `kill_at` duties may live: a demote hook's limit, a watchdog's timeouts.
        overrun: Duration,
    },
    /// Duties cannot start until the next `Ready`.
    Unfit {
        /// Whether all duties are known to be gone. If not, this member may be fenced.
        idle: bool,
    },
    /// Every duty is up.
    Up {
        /// The leadership that they serve.
        term: Term,
    },
    /// The keeper has begun to stop the duties with no order to do so.
    Stopping {
        /// The leadership that ends.
        term: Term,
        /// Why it ends.
        cause: Cause,
    },
    /// The duties are over.
    Gone {
        /// The leadership that ended.
        term: Term,
        /// Whether they are known to be gone. If not, nothing is released, and the member is
        /// unfit and not idle until the next `Ready`.
        clean: bool,
    },
    /// A shot has ended.
    Shot {
        /// The shot.
        shot: u64,
        /// Whether an agent confirmed that the member is off.
        off: bool,
    },
}

/// Why a leadership ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    /// The member is shutting down.
    Shutdown,
    /// An operator or the program asked for a handover.
    Handover,
    /// A higher-ranked member takes the lead back.
    Outranked,
    /// An operator paused the member.
    Paused,
    /// The member's health check fails.
    Unhealthy,
    /// The settings no longer let the member lead.
    Retired,
    /// The term is below an operator's floor, or below one that was used before disks were lost.
    TermFloor,
    /// The lease could not be renewed in time.
    LeaseLost,
    /// The job ended by itself.
    JobExited,
    /// A duty could not be started or kept up.
    DutyFailed,
    /// The warden died or froze.
    WardenLost,
    /// The node died.
    NodeLost,
    /// Another running member has the same id.
    Twin,
}

impl Cause {
    /// Whether the member itself failed at leading, so that it should back off.
    #[must_use]
    pub const fn is_fault(self) -> bool {
        matches!(self, Self::Unhealthy | Self::JobExited | Self::DutyFailed | Self::WardenLost)
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Shutdown => "shutting down",
            Self::Handover => "a handover was asked for",
            Self::Outranked => "a higher member is back",
            Self::Paused => "paused",
            Self::Unhealthy => "the health check fails",
            Self::Retired => "the settings no longer let this member lead",
            Self::TermFloor => "a higher term is needed",
            Self::LeaseLost => "the lease could not be renewed",
            Self::JobExited => "the job ended",
            Self::DutyFailed => "a duty failed",
            Self::WardenLost => "the warden was lost",
            Self::NodeLost => "the node died",
            Self::Twin => "another running member has the same id",
        })
    }
}

/// A sealed Release that the warden sends once the node and its duties are both gone (R6).
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Will {
    /// The leadership that it releases.
    pub term: Term,
    /// The datagram.
    pub sealed: Vec<u8>,
    /// Where to send it, the likeliest successor first.
    pub addresses: Vec<SocketAddr>,
    /// For delivery that takes more than a datagram: text for `hustings::run_errand`.
    pub errand: Option<String>,
}
