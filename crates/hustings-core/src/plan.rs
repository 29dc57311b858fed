//! Settings of duties, which the library reads from the file and the warden acts on.

use alloc::string::String;
use alloc::vec::Vec;
use core::net::IpAddr;
use core::time::Duration;

use serde::{Deserialize, Serialize};

/// A setting whose name holds one of these is a secret.
pub const SECRET_WORDS: [&str; 7] =
    ["pass", "secret", "token", "key", "community", "credential", "auth"];

/// What runs when a member begins and ceases to lead.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hooks {
    /// The program and arguments that start the service.
    pub promote: Option<Vec<String>>,
    /// Those that stop it.
    pub demote: Option<Vec<String>>,
    /// How long `promote` may take.
    pub promote_timeout: Duration,
    /// How long `demote` may take. The successor of a silent leader waits this out.
    pub demote_timeout: Duration,
}

impl Default for Hooks {
    fn default() -> Self {
        Self {
            promote: None,
            demote: None,
            promote_timeout: Duration::from_secs(30),
            demote_timeout: Duration::from_secs(10),
        }
    }
}

/// An address that follows the leader.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FloatingIp {
    /// The address.
    pub address: IpAddr,
    /// The length of its network's prefix.
    pub prefix: u8,
    /// The interface that carries it.
    pub interface: String,
}

/// What a fence agent is told to do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum FenceAction {
    /// Power the host off, and leave it so.
    #[default]
    Off,
    /// Power it off and on again.
    Reboot,
}
