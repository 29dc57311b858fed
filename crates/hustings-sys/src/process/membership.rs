//! Which process group and session a process is in.
//!
//! The kernel answers 0 for one whose leader is outside the caller's PID namespace, as after
//! `unshare` or `nsenter`. rustix takes that for an id, and a signal to group 0 is one to the caller's.

use rustix::process::Pid;

use crate::checked;

/// The group of `process`, unless the process is gone or its group has no id here.
#[must_use]
pub fn group(process: Pid) -> Option<Pid> {
    // SAFETY: the call touches no memory.
    Pid::from_raw(checked(unsafe { libc::getpgid(process.as_raw_pid()) }).ok()?)
}

/// The session of `process`, unless the process is gone or its session has no id here.
#[must_use]
pub fn session(process: Pid) -> Option<Pid> {
    // SAFETY: the call touches no memory.
    Pid::from_raw(checked(unsafe { libc::getsid(process.as_raw_pid()) }).ok()?)
}
