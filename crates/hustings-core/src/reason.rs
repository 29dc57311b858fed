//! Why a member cannot lead, and what to do about it.

use core::fmt;

use serde::{Deserialize, Serialize};

/// Why a member cannot lead.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    /// Nothing is heard from it.
    Down,
    /// It has just started (R7), or its first health checks are running.
    Starting,
    /// It has no state and cannot join yet (R9).
    Blank,
    /// Its role is to vote only.
    Witness,
    /// Its own file does not list it.
    Retired,
    /// An operator paused it.
    Paused,
    /// Its health check fails.
    Unhealthy,
    /// Its duties could not start.
    Unfit,
    /// Its last duties are not known to be gone.
    Stuck,
    /// It cannot store its state (R8).
    Disk,
    /// It does not reach a majority of the voters both ways.
    NoMajority,
    /// It failed at leading a moment ago.
    BackingOff,
    /// It is shutting down.
    Stopping,
    /// Only others hear it, and they report that it is not eligible.
    Unknown,
    /// It cannot use its arbiter.
    NoArbiter,
    /// Its messages take too long for it to keep a lease.
    Slow,
    /// Two running members have its id.
    Twin,
}

impl Reason {
    /// The nearest reason that wire format 1 has a number for.
    pub(crate) const fn in_format_1(self) -> Self {
        match self {
            Self::Slow | Self::Twin => Self::NoMajority,
            reason => reason,
        }
    }

    /// What an operator can do about it.
    #[must_use]
    pub const fn remedy(self) -> &'static str {
        match self {
            Self::Down => "start it, or check its address, its key and the firewall",
            Self::Starting => "wait for one lease",
            Self::Blank => {
                "start every voter once, with the same file; or run `hustings force form`"
            }
            Self::Witness => "give it the role \"full\" if it should lead",
            Self::Retired => "list it in the file and reload, or stop it",
            Self::Paused => "run `hustings resume` on it",
            Self::Unhealthy => "mend what its health check tests",
            Self::Unfit => {
                "read its log for the duty that cannot start; a Rust program stands only while it waits for the lead"
            }
            Self::Stuck => {
                "mend its demote hook; or stop its service by hand, and run `hustings force vouch` with its id"
            }
            Self::Disk => "free or mend the disk that holds its state",
            Self::NoMajority => {
                "bring more voters back; if they are gone for good, run `hustings force voters`"
            }
            Self::BackingOff => "read its log for the fault; wait, or run `hustings resume` on it",
            Self::Stopping => "start it again once it has stopped",
            Self::Unknown => "run `hustings status` on a voter",
            Self::NoArbiter => "mend the arbiter, the network or the login; its log says which",
            Self::Slow => "mend its network, or raise the lease to ten round trips",
            Self::Twin => "stop the copy, and give it an id of its own and an empty state folder",
        }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Down => "nothing is heard from it",
            Self::Starting => "it is starting",
            Self::Blank => "it has no state, and waits for the voters",
            Self::Witness => "it is a witness",
            Self::Retired => "it is not listed in its file",
            Self::Paused => "it is paused",
            Self::Unhealthy => "its health check fails",
            Self::Unfit => "its duties cannot start",
            Self::Stuck => "its last duties may still run",
            Self::Disk => "it cannot store its state on disk",
            Self::NoMajority => "it does not reach a majority of the voters",
            Self::BackingOff => "it is backing off after a fault",
            Self::Stopping => "it is shutting down",
            Self::Unknown => "the voters report it as not eligible",
            Self::NoArbiter => "it cannot use the arbiter",
            Self::Slow => "its messages are too slow for the lease",
            Self::Twin => "it has a twin: two running members use its id",
        })
    }
}
