//! A timer with which the kernel kills this process.

use std::io;
use std::ptr::null_mut;
use std::time::Duration;

use crate::checked;

/// Has the kernel send SIGKILL to this process at a deadline on the clock of [`now`](crate::now).
///
/// It fires even if the process is stopped, or is in a frozen cgroup of version 2. A child does not
/// inherit it, and `exec` or dropping it deletes it.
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
        (event.sigev_notify, event.sigev_signo) = (libc::SIGEV_SIGNAL, libc::SIGKILL);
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

impl Drop for KillTimer {
    fn drop(&mut self) {
        // SAFETY: the timer is not used again.
        unsafe { libc::timer_delete(self.0) };
    }
}
