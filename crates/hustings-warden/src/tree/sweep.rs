//! Signals for whole trees of processes.

use std::collections::BTreeSet;
use std::iter;

use hustings_sys::process::Descendants;
use rustix::process::{Pid, Signal, getpgid, getpgrp, getsid, kill_process, kill_process_group};

/// The process group of a descendant, unless that is the caller's or the warden's.
pub fn group_of(process: Pid) -> Option<Pid> {
    let group = getpgid(Some(process)).ok()?;
    (!group.is_init() && group != getpgrp() && Ok(group) != getsid(None)).then_some(group)
}

/// Sends SIGKILL to `roots` and to all below them that one walk finds.
pub fn kill_trees(roots: Vec<Pid>) {
    let mut groups = BTreeSet::new();
    for process in roots.clone().into_iter().chain(Descendants::of(roots).flatten()) {
        // A signal to a group also reaches a child that is being forked, so no storm outruns it.
        match group_of(process).filter(|group| groups.insert(group.as_raw_nonzero())) {
            Some(group) => drop(kill_process_group(group, Signal::KILL)),
            None => drop(kill_process(process, Signal::KILL)),
        }
    }
}

/// Asks a process group to stop, and wakes it if it is stopped.
pub fn terminate_group(group: Pid) {
    let _ = kill_process_group(group, Signal::TERM);
    let _ = kill_process_group(group, Signal::CONT);
}

/// Asks the caller's descendants to stop, but for those in `asked`, a group that has been.
/// It gives up as soon as it is not `in_time`.
pub fn terminate_strays(asked: Pid, in_time: impl Fn() -> bool) {
    let roots = Descendants::of_self().next().unwrap_or_default();
    let branches = roots.into_iter().flat_map(|root| {
        // A branch is read whole first, because a process that exits hides its children.
        let below = Descendants::of(vec![root]).take_while(|_| in_time()).flatten();
        iter::once(root).chain(below).collect::<Vec<_>>()
    });
    for process in branches.take_while(|_| in_time()) {
        if group_of(process) != Some(asked) {
            let _ = kill_process(process, Signal::TERM);
            let _ = kill_process(process, Signal::CONT);
        }
    }
}
