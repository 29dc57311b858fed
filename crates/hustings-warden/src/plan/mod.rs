//! A member's duties, as plain data.

mod check;

use std::ffi::OsString;
use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use hustings_core::MemberId;
pub use hustings_core::{FenceAction, FloatingIp, Hooks};
use serde::{Deserialize, Serialize};

pub use check::{PlanError, check_command};

/// What a member does while it leads, and how it fences the others.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Plan {
    /// This member.
    pub id: MemberId,
    /// Text that is the same for each run of this member, and differs from any other's on its host.
    pub identity: String,
    /// The job's program and arguments.
    pub job: Option<Vec<OsString>>,
    /// How long the job has to stop when the node or the warden has died.
    pub grace: Duration,
    /// How long it has when the stop is planned.
    pub drain: Duration,
    /// Commands that run as a leadership begins and ends.
    pub hooks: Hooks,
    /// Addresses that move with the lead.
    pub floating_ips: Vec<FloatingIp>,
    /// Fence devices. Those of one member are tried in order.
    pub fences: Vec<Fence>,
    /// Resets this host if its duties cannot be stopped.
    pub watchdog: Option<Watchdog>,
    /// Locked for as long as anything of a warden of this member lives.
    pub lock_file: PathBuf,
}

impl Plan {
    /// A plan with no duties.
    #[must_use]
    pub fn new(id: MemberId, lock_file: PathBuf) -> Self {
        Self {
            id,
            identity: lock_file.display().to_string(),
            job: None,
            grace: Duration::from_millis(200),
            drain: Duration::from_secs(30),
            hooks: Hooks::default(),
            floating_ips: Vec::new(),
            fences: Vec::new(),
            watchdog: None,
            lock_file,
        }
    }

    /// A short name for the identity. Every version must give the same, so it is plain FNV-1a.
    pub(crate) fn tag(&self) -> String {
        let mix = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        format!("{:016x}", self.identity.bytes().fold(0xcbf2_9ce4_8422_2325, mix))
    }
}

/// A way to power one member off.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fence {
    /// The target.
    pub member: MemberId,
    /// The target's host name, for an agent that needs a plug and is given none.
    pub host: String,
    /// A program that follows the conventions of the `ClusterLabs` agents.
    pub agent: PathBuf,
    /// Its options.
    pub options: Vec<(String, String)>,
    /// Options whose values are read from files each time that it runs.
    pub secret_files: Vec<(String, PathBuf)>,
    /// What a shot asks of it.
    pub action: FenceAction,
    /// How long one run may take.
    pub timeout: Duration,
    /// How many more times a shot tries it.
    pub retries: u32,
    /// How often to check that the device answers.
    pub monitor: Option<Duration>,
}

/// The options may hold passwords.
impl fmt::Debug for Fence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fence = f.debug_struct("Fence");
        fence.field("member", &self.member).field("agent", &self.agent).finish_non_exhaustive()
    }
}

/// A Linux watchdog device.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Watchdog {
    /// Its path.
    pub device: PathBuf,
    /// The timeout to ask for. The one that the device answers with counts.
    pub timeout: Duration,
}
