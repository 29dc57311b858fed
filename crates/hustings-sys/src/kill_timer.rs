//! A timer with which the kernel kills this process.

use std::io;
use std::ptr::null_mut;
use std::time::Duration;

use crate::checked;

/// Has the kernel send SIGKILL to this process at a deadline on the clock of [`now`](crate::now).
///
/// It fires even if the process is stopped, or is in a frozen cgroup of version 2. A child does not
/// inherit it, and `exec` or dropping it deletes it.
///
/// The first process of a PID namespace is immune to its own timer's SIGKILL. There the timer sends
/// `SIGRTMAX`, whose handler exits with status 137; a stopped process does so as it continues.
#[derive(Debug)]
pub struct KillTimer(libc::timer_t);

// SAFETY: the value only names a timer of the process, which any thread may set.
unsafe impl Send for KillTimer {}
// SAFETY: the kernel serialises calls on one timer.
unsafe impl Sync for KillTimer {}

impl KillTimer {
    /// Makes a timer with no deadline.
    ///
    /// # Errors
    /// If the user has reached the limit of pending signals (`ulimit -i`).
    pub fn new() -> io::Result<Self> {
        // SAFETY: all zeroes is a valid `sigevent`.
        let mut event: libc::sigevent = unsafe { std::mem::zeroed() };
        let signal = if std::process::id() == 1 { exit_on_signal()? } else { libc::SIGKILL };
        (event.sigev_notify, event.sigev_signo) = (libc::SIGEV_SIGNAL, signal);
        let mut id = null_mut();
        // SAFETY: both pointers are valid for the call.
        checked(unsafe { libc::timer_create(libc::CLOCK_BOOTTIME, &raw mut event, &raw mut id) })?;
        Ok(Self(id))
    }

    /// Replaces the deadline. One in the past kills at once.
    ///
    /// # Panics
    /// If the timer was made before a `fork`, in the parent.
    pub fn set(&self, deadline: Option<Duration>) {
        // Only one thread runs a handler, and the others would go on while it waits for a processor.
        if std::process::id() == 1 && deadline.is_some_and(|at| at <= crate::now()) {
            exit_as_killed(0);
        }
        // SAFETY: all zeroes is a valid `itimerspec`, and means no deadline.
        let mut setting: libc::itimerspec = unsafe { std::mem::zeroed() };
        if let Some(at) = deadline.map(|at| at.max(Duration::from_nanos(1))) {
            setting.it_value.tv_sec = at.as_secs().try_into().unwrap_or(i32::MAX.into());
            setting.it_value.tv_nsec = at.subsec_nanos().cast_signed().into();
        }
        // SAFETY: the timer lives as long as `self`, and the pointer is valid for the call.
        let result = unsafe {
            libc::timer_settime(self.0, libc::TIMER_ABSTIME, &raw const setting, null_mut())
        };
        checked(result).expect("a valid deadline on a timer of this process");
    }
}

extern "C" fn exit_as_killed(_signal: libc::c_int) {
    // SAFETY: any thread, and a signal's handler, may call `_exit`.
    unsafe { libc::_exit(128 + libc::SIGKILL) }
}

/// Gives a signal that ends the process. This thread, and those that it starts, do not block it.
fn exit_on_signal() -> io::Result<libc::c_int> {
    let signal = libc::SIGRTMAX();
    // SAFETY: all zeroes is a valid `sigaction` with an empty mask, and each pointer is valid.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = exit_as_killed as *const () as libc::sighandler_t;
        checked(libc::sigaction(signal, &raw const action, null_mut()))?;
        libc::sigaddset(&raw mut action.sa_mask, signal);
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &raw const action.sa_mask, null_mut());
    }
    Ok(signal)
}

impl Drop for KillTimer {
    fn drop(&mut self) {
        // SAFETY: the timer is not used again.
        unsafe { libc::timer_delete(self.0) };
    }
}
