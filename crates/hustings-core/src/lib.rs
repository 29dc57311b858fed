//! The election protocol of hustings, with no clock and no I/O.
//!
//! A [`Node`] is one member's part in one election. Its driver calls `handle_*` with the time, then
//! drains `poll_output`, and calls `handle_timeout` when `poll_timeout` says. The rules that the
//! comments cite (P1, R1, M1 and so on) are those of `docs/protocol.md`.

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

mod context;
mod damping;
mod disk;
mod duty;
mod event;
mod fence;
mod id;
mod lease;
mod membership;
mod message;
mod node;
mod nominate;
mod plan;
mod planted;
mod port;
mod presence;
mod reason;
mod seal;
mod settings;
mod status;
mod supplement;
pub mod textbook;
mod time;
mod timing;
mod voters;

pub use damping::{Backoff, Flaps};
pub use duty::{Cause, Deadline, Order, Report, Will};
pub use event::*;
pub use id::{Boot, Listed, MemberId, Rank, Roster, Term, Ticket};
pub use message::{
    Ask, Dues, Forgotten, Grant, Heir, Information, Message, Petition, Phase, Presence, Refusal,
};
pub use node::Node;
pub use nominate::{Ballot, Field, Lap, Nominator, Seat, Step, Waits};
pub use plan::{FenceAction, FloatingIp, Hooks, SECRET_WORDS};
pub use planted::{Bug, Planted};
pub use port::{Denial, Force, Health, Leadership, MAX_FLOOR, Output, Request, Stored};
pub use reason::Reason;
pub use seal::{Dropped, Key, MAX_PACKET, Opened, Sealer};
pub use settings::{
    Algorithm, DutySummary, Listing, MAX_MEMBERS, MAX_VOTERS, Profile, Role, Settings,
    SettingsError, UnknownAlgorithm,
};
pub use status::{DiskState, MemberStatus, State, Status};
pub use supplement::ForReceiver;
pub use time::Instant;
pub use timing::{Timing, millis};
pub use voters::{Stamp, Voters};
