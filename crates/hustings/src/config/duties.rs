//! Settings that only `hustings run` acts on, as plain data.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use hustings_core::MemberId;
pub use hustings_core::{FenceAction, FloatingIp, Hooks};

use super::Endpoint;

/// The check that a member must pass to lead.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HealthCheck {
    /// What is tried.
    pub probe: Probe,
    /// The time between tries.
    pub interval: Duration,
    /// A try that takes longer has failed.
    pub timeout: Duration,
    /// How many passes in a row make a member healthy.
    pub rise: u32,
    /// How many failures in a row make it sick.
    pub fall: u32,
}

/// What a health check tries.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Probe {
    /// A program and its arguments, which must exit with 0.
    Command(Vec<String>),
    /// A page to get.
    Http {
        /// Its server.
        endpoint: Endpoint,
        /// Its path and query, starting with `/`.
        target: String,
    },
    /// A port that must take a connection.
    Tcp(Endpoint),
}

/// One way to power a member off.
#[derive(Clone, PartialEq, Eq)]
pub struct Fence {
    /// The target.
    pub member: MemberId,
    /// A bare name to find on `PATH`, or a path.
    pub agent: PathBuf,
    /// The agent's options. They may hold passwords.
    pub options: BTreeMap<String, String>,
    /// Options whose values are read from files.
    pub option_files: BTreeMap<String, PathBuf>,
    /// What the agent is told to do.
    pub action: FenceAction,
    /// How long one try may take.
    pub timeout: Duration,
    /// How many more tries follow a failed one.
    pub retries: u32,
    /// The time between checks that the device answers, if there are any.
    pub monitor: Option<Duration>,
}

/// The options are left out.
impl fmt::Debug for Fence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { member, agent, .. } = self;
        f.debug_struct("Fence")
            .field("member", member)
            .field("agent", agent)
            .finish_non_exhaustive()
    }
}

/// The device that resets a leader which cannot stop its duties.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Watchdog {
    /// Its path.
    pub device: PathBuf,
    /// The timeout to ask of it, in whole seconds.
    pub timeout: Duration,
}
