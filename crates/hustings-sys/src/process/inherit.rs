//! Hands descriptors to a new run of this program.

use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::{env, io};

use super::block_signals;
use crate::checked;

/// Has `command` start in a session of its own, with every signal blocked, and with `fds`, whose
/// numbers it finds in the environment under `variable`. They stay open here while `command` lives.
pub fn detach(command: &mut Command, variable: &str, fds: Vec<OwnedFd>) {
    let numbers: Vec<_> = fds.iter().map(|fd| fd.as_raw_fd().to_string()).collect();
    command.env(variable, numbers.join(","));
    let prepare = move || {
        block_signals();
        rustix::process::setsid()?;
        for fd in &fds {
            rustix::io::fcntl_setfd(fd, rustix::io::FdFlags::empty())?;
        }
        Ok(())
    };
    // SAFETY: `prepare` makes only system calls, which are safe between `fork` and `exec`.
    unsafe { command.pre_exec(prepare) };
}

/// Takes the descriptors that [`detach`] passed, and has them close on `exec` again.
///
/// # Errors
/// If the variable does not name `N` inherited descriptors that nobody has taken.
pub fn inherited<const N: usize>(variable: &str) -> io::Result<[OwnedFd; N]> {
    let refusal = || io::Error::other(format!("{variable} does not name {N} descriptors"));
    let numbers = env::var(variable).map_err(|_| refusal())?;
    let take = |number: &str| {
        let fd: RawFd = number.parse().ok().filter(|&fd| fd > 2)?;
        // SAFETY: whatever this process opened or took closes on `exec`, so one that does not has
        // no owner.
        unsafe {
            (libc::fcntl(fd, libc::F_GETFD) == 0).then_some(())?;
            checked(libc::fcntl(fd, libc::F_SETFD, libc::FD_CLOEXEC)).ok()?;
            Some(OwnedFd::from_raw_fd(fd))
        }
    };
    let fds: Option<Vec<_>> = numbers.split(',').map(take).collect();
    fds.and_then(|fds| fds.try_into().ok()).ok_or_else(refusal)
}
