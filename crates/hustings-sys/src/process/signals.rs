//! Signals, blocked so that they are only ever read.

use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, FromRawFd, OwnedFd};
use std::{io, ptr};

use crate::checked;

/// The set that `fill` makes.
pub(super) fn signal_set(
    fill: unsafe extern "C" fn(*mut libc::sigset_t) -> libc::c_int,
) -> libc::sigset_t {
    let mut set = MaybeUninit::zeroed();
    // SAFETY: zeros are a valid set, and `fill` writes within it.
    unsafe {
        fill(set.as_mut_ptr());
        set.assume_init()
    }
}

/// Makes the calling thread, and those that it starts, deaf to all but SIGKILL and SIGSTOP.
pub fn block_signals() {
    let all = signal_set(libc::sigfillset);
    // SAFETY: the set is valid.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &raw const all, ptr::null_mut()) };
}

/// Undoes what a parent may have left: blocked signals, and an ignored SIGCHLD, under which exit
/// statuses are lost. Call it before any thread is started.
pub fn reset_signals() {
    let none = signal_set(libc::sigemptyset);
    // SAFETY: the set is valid, and the default action needs no handler.
    unsafe {
        libc::signal(libc::SIGCHLD, libc::SIG_DFL);
        libc::pthread_sigmask(libc::SIG_SETMASK, &raw const none, ptr::null_mut());
    }
}

/// A descriptor that is readable once a child has exited. Every thread must block SIGCHLD.
#[derive(Debug)]
pub struct ChildSignals(OwnedFd);

impl ChildSignals {
    /// Starts to listen.
    ///
    /// # Errors
    /// If the process has no descriptor left.
    pub fn new() -> io::Result<Self> {
        let mut set = signal_set(libc::sigemptyset);
        // SAFETY: the set is valid, and the new descriptor has no other owner.
        unsafe {
            // If it were ignored, as it may be by inheritance, exit statuses would be lost.
            libc::signal(libc::SIGCHLD, libc::SIG_DFL);
            libc::sigaddset(&raw mut set, libc::SIGCHLD);
            let flags = libc::SFD_CLOEXEC | libc::SFD_NONBLOCK;
            Ok(Self(OwnedFd::from_raw_fd(checked(libc::signalfd(-1, &raw const set, flags))?)))
        }
    }

    /// Whether a child has exited since the last call. Call it before reaping.
    #[must_use]
    pub fn take(&self) -> bool {
        rustix::io::read(&self.0, &mut [0; size_of::<libc::signalfd_siginfo>()]).is_ok()
    }
}

impl AsFd for ChildSignals {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}
