//! The cluster and the links, as one member sees them.

use std::ops::Deref;

use hustings_core::MemberId;
use serde::{Deserialize, Serialize};

use crate::Cut;

/// The cluster and the links, as one member sees them. The fields of `election` can be read
/// directly, and stand at the top in JSON.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Status {
    /// Who leads, who votes, and why a member cannot lead.
    #[serde(flatten)]
    pub election: hustings_core::Status,
    /// Each address of each other member.
    pub links: Vec<LinkStatus>,
    /// What has become of packets since the process started.
    pub packets: Packets,
    /// The links that a lab has cut.
    pub cut: Cut,
    /// Whether a lab has the member run the textbook engine.
    pub textbook: bool,
    /// What is wrong around the protocol, each with its remedy: a wrong key, a clash of ids.
    pub problems: Vec<String>,
}

impl From<hustings_core::Status> for Status {
    fn from(election: hustings_core::Status) -> Self {
        let (links, packets, cut, problems) = Default::default();
        Self { election, links, packets, cut, textbook: false, problems }
    }
}

impl Deref for Status {
    type Target = hustings_core::Status;

    fn deref(&self) -> &Self::Target {
        &self.election
    }
}

/// One address of another member.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LinkStatus {
    /// The member.
    pub member: MemberId,
    /// The address.
    pub address: String,
    /// Whether the member has been heard on it within a lease.
    pub up: bool,
    /// How long ago it was last heard on it.
    pub heard_ms_ago: Option<u64>,
    /// Why sending to it fails, if that is known.
    pub error: Option<String>,
}

/// Counts of packets. All but the first three were dropped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Packets {
    /// Sent, counting each address.
    pub sent: u64,
    /// Received and used.
    pub taken: u64,
    /// Received once more, by another link.
    pub copies: u64,
    /// No packets of hustings.
    pub junk: u64,
    /// Of another wire format.
    pub other_version: u64,
    /// Sealed with another key, or damaged.
    pub foreign: u64,
    /// Meant for another member.
    pub misaddressed: u64,
    /// Received before.
    pub replayed: u64,
    /// From a process that had not yet answered a challenge, as after every start.
    pub unproven: u64,
    /// From a member that is not listed.
    pub unlisted: u64,
    /// Not sent, because a queue was full, a name did not resolve or the network refused.
    pub unsent: u64,
}

impl Packets {
    /// The counts of dropped packets, each under the name of its cause.
    #[must_use]
    pub const fn dropped(&self) -> [(&'static str, u64); 8] {
        [
            ("junk", self.junk),
            ("other_version", self.other_version),
            ("foreign", self.foreign),
            ("misaddressed", self.misaddressed),
            ("replayed", self.replayed),
            ("unproven", self.unproven),
            ("unlisted", self.unlisted),
            ("unsent", self.unsent),
        ]
    }
}
