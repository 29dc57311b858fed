//! The part of presence that travels at the end of a packet, after every message.
//!
//! A member of release 0.1 stops reading there, and sends none. The defaults below then stand for
//! it, so a cluster can be upgraded a member at a time.

use alloc::vec::Vec;
use core::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{DutySummary, Instant, MAX_VOTERS, Message, Reason, Term};

/// Begins each supplement. No kind of message has this number.
const MARKER: u8 = 0x7f;

/// What a member says of its own duties.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum DutyState {
    #[default]
    Gone,
    /// It has just started, and does not know yet what its earlier run left behind.
    Unknown,
    /// They may run.
    Running {
        /// Its last leadership since it started, or 0.
        term: Term,
        /// Whether they should be gone by now: a stop has failed, or the stop time is over.
        overdue: bool,
    },
}

impl DutyState {
    pub const fn is_running(self) -> bool {
        matches!(self, Self::Running { .. })
    }
}

/// What a member tells every other.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Supplement {
    pub duties: DutyState,
    /// The members that it hears say that their duties may run: a bit for each listed member.
    pub others_running: u128,
    /// The longest stop time that its disk lets it grant.
    pub stored_stop_time: Duration,
    /// For each of its voters in order, a digest of the boot that it hears, or 0 (R13).
    pub voter_boots: [u32; MAX_VOTERS + 1],
    /// Which duties it is set up with.
    pub summary: Option<DutySummary>,
}

/// What a member tells one other, with its presence.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ForReceiver {
    /// The sender's clock.
    pub(crate) sent: Option<Instant>,
    /// The `sent` of the receiver's last report, plus the time since that arrived. The receiver's
    /// clock is ahead of this by one round trip.
    pub(crate) echo: Option<Instant>,
    /// The receiver has a twin.
    pub(crate) twin: bool,
    /// An operator has vouched that the duties which the receiver reported so are gone.
    pub(crate) vouched: Option<DutyState>,
}

type OnWire = (Option<Reason>, Supplement, ForReceiver);

/// Appends the supplement of `message`, if it has one.
pub(crate) fn write(mut bytes: Vec<u8>, message: &Message) -> Vec<u8> {
    let Message::Presence { presence, for_receiver, .. } = message else { return bytes };
    let supplement: OnWire = (presence.reason, presence.supplement, *for_receiver);
    bytes.push(MARKER);
    postcard::to_extend(&supplement, bytes).expect("it can be written to memory")
}

/// Gives each presence among `messages` its supplement from `bytes`.
pub(crate) fn read(mut bytes: &[u8], messages: &mut [Message]) {
    for message in messages {
        let Message::Presence { presence, for_receiver, .. } = message else { continue };
        let parsed = bytes.strip_prefix(&[MARKER]).map(postcard::take_from_bytes::<OnWire>);
        if let Some(Ok((supplement, rest))) = parsed {
            (presence.reason, presence.supplement, *for_receiver) = supplement;
            bytes = rest;
        } else if presence.reason == Some(Reason::Stuck) {
            presence.supplement.duties = DutyState::Running { term: Term(0), overdue: true };
        }
    }
}
