//! Asks the kernel to wake a thread on time.

use std::num::NonZeroU64;

use rustix::mm::{MlockAllFlags, mlockall};
use rustix::process::{Resource, getrlimit, setpriority_process};

const SHORT_SLICE_NANOS: u64 = 100_000;
/// Real-time priorities. A thread keeps the processor from all others of its own.
const PROMPT: u32 = 1;
const URGENT: u32 = 2;
const HIGHEST: u32 = 99;

/// Has the calling thread run soon after it wakes, as far as this process is allowed.
///
/// Returns whether it now has real-time priority. Threads and processes that it starts do not
/// inherit that. Without the privilege it is [`make_eager`].
#[must_use = "without real-time priority, wake-ups under load are later"]
pub fn make_prompt() -> bool {
    // It takes the lower priority only where other threads can be given the higher.
    make_urgent() && schedule(libc::SCHED_FIFO, PROMPT, 0)
}

/// Like [`make_prompt`], and ahead of those threads, which the network can keep busy.
/// It is for a thread that ends duties.
#[must_use = "without real-time priority, wake-ups under load are later"]
pub fn make_urgent() -> bool {
    let allowed = schedule(libc::SCHED_FIFO, URGENT, 0);
    if !allowed {
        make_eager();
    }
    allowed
}

/// Gives the calling thread the highest priority that this process is allowed, for a supervisor that
/// its duty must not outrank. What it starts does not inherit that.
pub fn take_highest_priority() {
    let limit = getrlimit(Resource::Rtprio).current.unwrap_or(u64::MAX);
    let allowed = u32::try_from(limit).map_or(HIGHEST, |it| it.min(HIGHEST));
    if !schedule(libc::SCHED_FIFO, HIGHEST, 0) && !schedule(libc::SCHED_FIFO, allowed, 0) {
        let _ = (-20..0).any(|nice| setpriority_process(None, nice).is_ok());
        make_eager();
    }
}

/// The real-time priority of the calling thread, or 0 if it has none.
#[must_use]
pub fn real_time_priority() -> u32 {
    let mut priority = 0_u32;
    // SAFETY: the kernel writes one integer. Unlike musl's wrapper, it answers for a thread.
    unsafe { libc::syscall(libc::SYS_sched_getparam, 0, &raw mut priority) };
    priority
}

/// Asks for exact timers and short time slices, which Linux 6.12 and later reward with earlier
/// wake-ups. The calling thread gets no larger share of the processor.
pub fn make_eager() {
    let _ = rustix::thread::set_current_timer_slack(NonZeroU64::new(1));
    schedule(libc::SCHED_OTHER, 0, SHORT_SLICE_NANOS);
}

/// Keeps in memory each page that this process has mapped, once it is used, so that acting on a
/// deadline never waits for a disk. Without the privilege it does nothing. No child inherits it.
pub fn lock_memory() {
    let _ = mlockall(MlockAllFlags::CURRENT | MlockAllFlags::ONFAULT);
}

fn schedule(policy: libc::c_int, priority: u32, slice_nanos: u64) -> bool {
    let attributes = libc::sched_attr {
        size: u32::try_from(size_of::<libc::sched_attr>()).unwrap_or_default(),
        sched_policy: policy.cast_unsigned(),
        sched_flags: u64::from(libc::SCHED_FLAG_RESET_ON_FORK.cast_unsigned()),
        sched_nice: rustix::process::getpriority_process(None).unwrap_or(0),
        sched_priority: priority,
        sched_runtime: slice_nanos,
        sched_deadline: 0,
        sched_period: 0,
    };
    // SAFETY: the kernel reads `size` bytes of a live value.
    unsafe { libc::syscall(libc::SYS_sched_setattr, 0, &raw const attributes, 0) == 0 }
}
