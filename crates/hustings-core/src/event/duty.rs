//! What happens to the duties.

use alloc::string::String;
use core::fmt;
use core::net::IpAddr;
use core::time::Duration;

use serde::{Deserialize, Serialize};

use super::Level;
use crate::MemberId;

/// Something that happened to a duty or to the warden.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum DutyEvent {
    /// The job runs.
    JobStarted {
        /// Its process id.
        pid: u32,
    },
    /// The job and all its descendants are gone.
    JobEnded {
        /// How its first process ended.
        end: ProcessEnd,
    },
    /// The job has met, or may have met, a rule that keeps it within the warden's reach.
    JobRestricted {
        /// The rule, and what to do about it.
        rule: String,
    },
    /// The kernel will not tell of the job's new process groups, so they are searched for.
    JobUnwatched {
        /// Its error.
        reason: String,
    },
    /// The duties have grown hard to stop, so the member asks the voters for more stop time.
    StopTimeRaised {
        /// How long past the lease they may now need.
        overrun: Duration,
    },
    /// A hook runs.
    HookStarted {
        /// Which one.
        hook: HookKind,
    },
    /// A hook has ended.
    HookEnded {
        /// Which one.
        hook: HookKind,
        /// How.
        end: ProcessEnd,
    },
    /// Processes of a duty have outlived SIGKILL, so nothing is released.
    Stuck,
    /// A floating IP is on this host and announced.
    AddressAdded {
        /// The address.
        address: IpAddr,
        /// Its interface.
        interface: String,
        /// Whether something else had removed it.
        restored: bool,
    },
    /// A floating IP was taken off this host.
    AddressRemoved {
        /// The address.
        address: IpAddr,
        /// Its interface.
        interface: String,
    },
    /// The watchdog will reset this host unless it is fed.
    WatchdogArmed {
        /// The timeout that the device really has.
        timeout: Duration,
    },
    /// The duties are known to be gone, so the watchdog is stopped.
    WatchdogDisarmed,
    /// A duty cannot be kept, so this member does not lead.
    Obstacle {
        /// What is wrong.
        reason: String,
    },
    /// A fence agent has been told to power a member off.
    FenceStarted {
        /// The target.
        member: MemberId,
        /// The agent.
        agent: String,
    },
    /// A fence agent has answered, or has been killed.
    FenceEnded {
        /// The target.
        member: MemberId,
        /// The agent.
        agent: String,
        /// Why the member is not confirmed off, if it is not.
        failure: Option<String>,
    },
    /// The periodic check of a fence device has a new result.
    FenceChecked {
        /// The member that the device powers.
        member: MemberId,
        /// The agent.
        agent: String,
        /// Why the device cannot be used, if it cannot.
        failure: Option<String>,
    },
    /// An earlier warden of this member still has duties, so this one waits.
    WardenWaits,
    /// The warden is gone. Its duties are stopped, and another is started.
    WardenLost {
        /// What happened to it.
        reason: String,
    },
}

/// One of the two hooks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HookKind {
    /// Runs when a leadership begins.
    Promote,
    /// Runs when it ends, and at start.
    Demote,
}

/// How a job, a hook or a fence agent ended.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ProcessEnd {
    /// It exited with this status.
    Status(i32),
    /// This signal ended it.
    Signal(i32),
    /// The warden killed it, because its time was up.
    OutOfTime,
    /// It was no longer wanted.
    Cancelled,
    /// It could not be run or watched, for this reason.
    Failed(String),
}

impl ProcessEnd {
    /// Whether it exited with status 0.
    #[must_use]
    pub const fn is_success(&self) -> bool {
        matches!(self, Self::Status(0))
    }
}

impl DutyEvent {
    /// How much it matters.
    #[must_use]
    pub const fn level(&self) -> Level {
        match self {
            Self::HookEnded { end: ProcessEnd::Status(0) | ProcessEnd::Cancelled, .. } => {
                Level::Info
            }
            Self::JobEnded { end: ProcessEnd::Failed(_) }
            | Self::HookEnded { .. }
            | Self::Stuck
            | Self::Obstacle { .. }
            | Self::FenceEnded { failure: Some(_), .. }
            | Self::FenceChecked { failure: Some(_), .. }
            | Self::WardenLost { .. } => Level::Error,
            Self::JobEnded { end: ProcessEnd::OutOfTime | ProcessEnd::Status(1..) }
            | Self::JobRestricted { .. }
            | Self::JobUnwatched { .. }
            | Self::AddressAdded { restored: true, .. }
            | Self::FenceStarted { .. } => Level::Warn,
            _ => Level::Info,
        }
    }
}

impl fmt::Display for DutyEvent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::JobStarted { pid } => write!(f, "started the job (pid {pid})"),
            Self::JobEnded { end } => write!(f, "the job {end}"),
            Self::JobRestricted { rule } => {
                write!(f, "so that the job can always be stopped, {rule}")
            }
            Self::JobUnwatched { reason } => write!(
                f,
                "the job gets no seccomp listener: {reason}; a process group that it has just made \
                 would outlive a member that is stopped whole, so allow seccomp, on Linux 5.7 or later"
            ),
            Self::StopTimeRaised { overrun } => {
                write!(f, "the duties have grown hard to stop; asking for {overrun:?} of stop time")
            }
            Self::HookStarted { hook } => write!(f, "running the {hook} hook"),
            Self::HookEnded { hook, end } => write!(f, "the {hook} hook {end}"),
            Self::Stuck => f.write_str(
                "a duty's processes have outlived SIGKILL (stuck in the kernel, or another \
                 user's); nothing is released until they are gone",
            ),
            Self::AddressAdded { address, interface, restored: false } => {
                write!(f, "added {address} to {interface}")
            }
            Self::AddressAdded { address, interface, restored: true } => {
                write!(f, "{address} had vanished from {interface}; added it again")
            }
            Self::AddressRemoved { address, interface } => {
                write!(f, "removed {address} from {interface}")
            }
            Self::WatchdogArmed { timeout } => write!(f, "armed the watchdog ({timeout:?})"),
            Self::WatchdogDisarmed => f.write_str("disarmed the watchdog"),
            Self::Obstacle { reason } => write!(f, "cannot lead: {reason}"),
            Self::FenceStarted { member, agent } => {
                write!(f, "powering {member} off with {agent}")
            }
            Self::FenceEnded { member, agent, failure: None } => {
                write!(f, "{agent} confirms that {member} is off")
            }
            Self::FenceEnded { member, agent, failure: Some(failure) } => {
                write!(f, "{member} is not confirmed off: {agent} {failure}")
            }
            Self::FenceChecked { member, agent, failure: None } => {
                write!(f, "the fence device of {member} answers {agent}")
            }
            Self::FenceChecked { member, agent, failure: Some(failure) } => {
                write!(f, "the fence device of {member} fails its check: {agent} {failure}")
            }
            Self::WardenWaits => f.write_str("waiting for an earlier warden's duties to end"),
            Self::WardenLost { reason } => write!(f, "the warden {reason}; starting another"),
        }
    }
}

impl fmt::Display for HookKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Promote => "promote",
            Self::Demote => "demote",
        })
    }
}

impl fmt::Display for ProcessEnd {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Status(status) => write!(f, "exited with status {status}"),
            Self::Signal(signal) => write!(f, "ended by signal {signal}"),
            Self::OutOfTime => f.write_str("ran out of time and was killed"),
            Self::Cancelled => f.write_str("was cancelled"),
            Self::Failed(reason) => write!(f, "failed: {reason}"),
        }
    }
}
