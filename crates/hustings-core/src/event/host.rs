//! What happens around the protocol: links, names, files and checks.

use alloc::string::String;
use alloc::vec::Vec;
use core::fmt;

use serde::{Deserialize, Serialize};

use super::Level;
use crate::MemberId;

/// Something that happened in a node's driver.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[expect(missing_docs, reason = "`Display` below says what each event and field means")]
pub enum HostEvent {
    Reloaded,
    ReloadRefused { error: String },
    Caution { text: String },
    HealthChanged { passing: bool, detail: String },
    Listening { address: String },
    ApiUnavailable { address: String, error: String },
    LogDropped { lines: u64 },
    Resolved { name: String, addresses: Vec<String> },
    Unresolved { name: String, error: String },
    LinkDown { member: MemberId, address: String },
    LinkUp { member: MemberId, address: String },
    PacketsDropped { count: u64, source: String, why: String },
    IdClash { member: MemberId },
    StoreFailed { error: String },
    WorkOverdue,
    ArbiterLost { error: String },
    ArbiterReached,
    NoRecord { wait_ms: u64 },
    Unseated,
    Crashed,
    Recovered,
    Lab { change: String },
    Switched { textbook: bool },
    StoppedCoordinating,
    Printed { text: String },
    Verdict { text: String },
}

impl HostEvent {
    /// How much it matters.
    #[must_use]
    pub const fn level(&self) -> Level {
        match self {
            Self::Resolved { .. } | Self::StoppedCoordinating => Level::Debug,
            Self::Reloaded
            | Self::HealthChanged { passing: true, .. }
            | Self::Listening { .. }
            | Self::LinkUp { .. }
            | Self::ArbiterReached
            | Self::NoRecord { .. }
            | Self::Switched { .. }
            | Self::Printed { .. }
            | Self::Recovered => Level::Info,
            Self::ReloadRefused { .. }
            | Self::IdClash { .. }
            | Self::StoreFailed { .. }
            | Self::Verdict { .. }
            | Self::WorkOverdue => Level::Error,
            _ => Level::Warn,
        }
    }
}

impl fmt::Display for HostEvent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Reloaded => f.write_str("reloaded the settings"),
            Self::ReloadRefused { error } => write!(f, "kept the old settings: {error}"),
            Self::Caution { text } => f.write_str(text),
            Self::HealthChanged { passing: true, .. } => f.write_str("the health check passes"),
            Self::HealthChanged { detail, .. } => write!(f, "the health check fails: {detail}"),
            Self::Listening { address } => write!(f, "the API is on http://{address}"),
            Self::ApiUnavailable { address, error } => {
                write!(f, "cannot serve the API on {address}: {error}")
            }
            Self::LogDropped { lines } => write!(f, "the log fell behind and lost {lines} lines"),
            Self::Resolved { name, addresses } => write!(f, "{name} is {}", addresses.join(", ")),
            Self::Unresolved { name, error } => {
                write!(f, "cannot resolve {name}, and will keep trying: {error}")
            }
            Self::LinkDown { member, address } => {
                write!(f, "the link to {member} at {address} is down; another still works")
            }
            Self::LinkUp { member, address } => {
                write!(f, "the link to {member} at {address} works again")
            }
            Self::PacketsDropped { count: 1, source, why } => {
                write!(f, "dropped a packet from {source}: {why}")
            }
            Self::PacketsDropped { count, source, why } => {
                write!(f, "dropped {count} packets, the last from {source}: {why}")
            }
            Self::IdClash { member } => write!(
                f,
                "two processes run with the same id, {member}; stop one, or give it its own"
            ),
            Self::StoreFailed { error } => write!(f, "cannot write the state file: {error}"),
            Self::WorkOverdue => {
                f.write_str("the program's work has not let go of the lead in time")
            }
            Self::ArbiterLost { error } => write!(f, "cannot use the arbiter: {error}"),
            Self::ArbiterReached => f.write_str("reached the arbiter"),
            Self::NoRecord { wait_ms } => write!(
                f,
                "the arbiter has no record of an earlier leader; waiting {wait_ms} ms in case one still runs"
            ),
            Self::Unseated => {
                f.write_str("this member's lease in the arbiter has run out, or was deleted")
            }
            Self::Crashed => f.write_str("crashed"),
            Self::Recovered => f.write_str("recovered, remembering only what is on disk"),
            Self::Lab { change } => write!(f, "lab: {change}"),
            Self::Switched { textbook: true } => {
                f.write_str("runs the textbook engine, with no lease and no quorum")
            }
            Self::Switched { textbook: false } => f.write_str("runs the safe protocol"),
            Self::StoppedCoordinating => f.write_str("no longer acts as coordinator"),
            Self::Printed { text } => write!(f, "its program says: {text}"),
            Self::Verdict { text } => write!(f, "its program {text}"),
        }
    }
}
