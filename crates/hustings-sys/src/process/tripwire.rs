//! Has the kernel kill a process group when this process dies.

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};

use rustix::io::Errno;
use rustix::process::{Pid, Signal, kill_process_group};

use super::socket_pair;
use crate::checked;

/// The same on every architecture but PA-RISC.
const F_SETSIG: libc::c_int = 10;

/// Signals a process group. Root without `CAP_KILL` reaches another user's through a tripwire.
pub fn signal_group(group: Pid, signal: Signal) {
    if kill_process_group(group, signal) == Err(Errno::PERM) {
        drop(Tripwire::with_signal(group, signal));
    }
}

/// Sends SIGKILL to a process group when dropped, or when its holder dies in any way.
///
/// It is a pair of sockets that each signal the group when the other closes. The group holds
/// neither, so it cannot disarm them. They name the group itself, not its number, so they never hit
/// a later group that reuses the number.
#[derive(Debug)]
pub struct Tripwire([OwnedFd; 2]);

impl Tripwire {
    /// Aims at the group that `leader` leads, led or is about to lead.
    ///
    /// # Errors
    /// If the group is gone, or the process has no descriptor left.
    pub fn new(leader: Pid) -> io::Result<Self> {
        Self::with_signal(leader, Signal::KILL)
    }

    fn with_signal(leader: Pid, signal: Signal) -> io::Result<Self> {
        let ends: [OwnedFd; 2] = socket_pair()?.into();
        for end in ends.iter().map(AsRawFd::as_raw_fd) {
            // SAFETY: these commands take plain numbers.
            unsafe {
                checked(libc::fcntl(end, libc::F_SETOWN, -leader.as_raw_nonzero().get()))?;
                checked(libc::fcntl(end, F_SETSIG, signal.as_raw()))?;
                checked(libc::fcntl(end, libc::F_SETFL, libc::O_ASYNC))?;
            }
        }
        Ok(Self(ends))
    }

    /// Lets the group live.
    pub fn disarm(self) {
        for end in &self.0 {
            // SAFETY: the command takes a plain number.
            unsafe { libc::fcntl(end.as_raw_fd(), libc::F_SETFL, 0) };
        }
    }
}
