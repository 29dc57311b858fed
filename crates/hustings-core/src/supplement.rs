//! The parts of messages that travel at the end of a packet, after every message.
//!
//! A member of release 0.1 stops reading there, and sends none. The defaults below then stand for
//! it, so a cluster can be upgraded a member at a time.

use alloc::vec::Vec;
use core::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::seal::append;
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

/// Appends the supplement of `message`, if it has one.
pub(crate) fn write(bytes: Vec<u8>, message: &Message) -> Vec<u8> {
    match message {
        Message::Presence { presence, for_receiver, .. } => {
            append(bytes, &(MARKER, presence.reason, presence.supplement, for_receiver))
        }
        Message::Inform(answer) => append(bytes, &(MARKER, answer.longest_lease)),
        _ => bytes,
    }
}

/// Gives each of `messages` its supplement from `bytes`.
pub(crate) fn read(mut bytes: &[u8], messages: &mut [Message]) {
    for message in messages {
        match message {
            Message::Presence { presence, for_receiver, .. } => match take(&mut bytes) {
                Some(parts) => (presence.reason, presence.supplement, *for_receiver) = parts,
                None if presence.reason == Some(Reason::Stuck) => {
                    presence.supplement.duties =
                        DutyState::Running { term: Term(0), overdue: true };
                }
                None => {}
            },
            Message::Inform(answer) => answer.longest_lease = take(&mut bytes).unwrap_or_default(),
            _ => {}
        }
    }
}

fn take<T: DeserializeOwned>(bytes: &mut &[u8]) -> Option<T> {
    let (value, rest) = postcard::take_from_bytes(bytes.strip_prefix(&[MARKER])?).ok()?;
    *bytes = rest;
    Some(value)
}
