//! What a process gives up before it runs a duty, so that its supervisor can always end it.

use std::io;

use rustix::process::{Resource, Rlimit, geteuid, getrlimit, setrlimit};
use rustix::thread::{CapabilitySet, capabilities, set_capabilities, set_no_new_privs};

use super::Watched;

/// Lowers the limit on the calling process's real-time priority to less than `priority`.
///
/// # Errors
/// If the kernel refuses.
pub fn stay_below(priority: u32) -> io::Result<()> {
    // No limit gave the supervisor a priority, and sandboxes such as gVisor refuse to set this one.
    let Some(most) = priority.checked_sub(1).map(u64::from) else { return Ok(()) };
    let lower = |limit: Option<u64>| Some(limit.map_or(most, |limit| limit.min(most)));
    let Rlimit { current, maximum } = getrlimit(Resource::Rtprio);
    if lower(maximum) == maximum {
        return Ok(());
    }
    Ok(setrlimit(Resource::Rtprio, Rlimit { current: lower(current), maximum: lower(maximum) })?)
}

/// Whether [`confine`] keeps a process of this user from becoming another. A
/// [`Tripwire`](super::Tripwire) goes by the user alone: root's reaches everybody even without
/// `CAP_KILL`, and another's only the same user even with it.
#[must_use]
pub fn confine_fixes_user() -> bool {
    !geteuid().is_root()
}

/// Keeps the calling process and all that it starts within reach of a tripwire. Returns which of
/// their calls to watch: a supervisor that is not `prompt` competes with their threads.
///
/// # Errors
/// If the kernel does not let the process give up a right.
pub fn confine(prompt: bool) -> io::Result<Watched> {
    let mut sets = capabilities(None)?;
    if confine_fixes_user() {
        set_no_new_privs(true)?;
        if sets.permitted.contains(CapabilitySet::SETUID) {
            for set in [&mut sets.effective, &mut sets.permitted, &mut sets.inheritable] {
                set.remove(CapabilitySet::SETUID);
            }
            set_capabilities(None, sets)?;
        }
    } else if !sets.effective.contains(CapabilitySet::SYS_ADMIN) {
        // The price of the watch.
        set_no_new_privs(true)?;
    }
    // This capability overrides the limit that `stay_below` sets.
    let priorities = sets.permitted.contains(CapabilitySet::SYS_NICE);
    Ok(Watched { priorities, threads: !prompt })
}
