//! Asks the scheduler to wake a thread on time.

use std::num::NonZeroU64;

/// Has the calling thread run soon after it wakes, as far as this process is allowed.
///
/// Returns whether it now has real-time priority. Threads and processes that it starts do not
/// inherit that. Without the privilege it asks for short time slices, which Linux 6.12 and later
/// reward with earlier wake-ups.
#[must_use = "without real-time priority, wake-ups under load are later"]
pub fn make_prompt() -> bool {
    let _ = rustix::thread::set_current_timer_slack(NonZeroU64::new(1));
    if schedule(libc::SCHED_FIFO, 1, 0) {
        return true;
    }
    schedule(libc::SCHED_OTHER, 0, 100_000);
    false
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
