//! Starting processes quickly, and making sure that they end.

mod call_watch;
mod cgroup;
mod confine;
mod descendants;
mod fork;
mod inherit;
mod membership;
mod primed;
mod signals;
mod tripwire;

pub use crate::prompt::{real_time_priority, take_highest_priority};
pub use call_watch::{CallWatch, Request, Watched};
pub use cgroup::{Cgroup, CpuGroups, Quota};
pub use confine::{confine, confine_fixes_user, stay_below};
pub use descendants::{Descendants, check_procfs};
pub use fork::{fork, set_title};
pub use inherit::{detach, inherited};
pub use membership::{group, session};
pub use primed::{Gate, Program, Progress};
pub use signals::{ChildSignals, block_signals, reset_signals};
pub use tripwire::{Tripwire, signal_group};

use std::io;
use std::os::fd::OwnedFd;

use rustix::net::{AddressFamily, SocketFlags, SocketType, socketpair};

/// Two joined sockets that keep messages apart, and that close on `exec`.
///
/// # Errors
/// If the process has no descriptor left.
pub fn socket_pair() -> io::Result<(OwnedFd, OwnedFd)> {
    Ok(socketpair(AddressFamily::UNIX, SocketType::SEQPACKET, SocketFlags::CLOEXEC, None)?)
}
