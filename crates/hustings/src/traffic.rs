//! The messages between members, for those who watch them.

use hustings_core::{MemberId, Message};
use serde::{Deserialize, Serialize};

/// Links whose packets a lab or a test drops.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cut {
    /// It sends nothing to these members.
    pub to: Vec<MemberId>,
    /// It takes nothing from these.
    pub from: Vec<MemberId>,
}

/// One message that a member sent or received.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Traffic {
    /// Which way it went.
    pub direction: Direction,
    /// The other member.
    pub peer: MemberId,
    /// The message. It knows its `kind()`, and whether it `is_routine()`.
    pub message: Message,
}

/// Which way a message went.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    /// To the peer.
    Sent,
    /// From the peer.
    Received,
    /// It was for the peer, but a lab has cut that link.
    Blocked,
}
