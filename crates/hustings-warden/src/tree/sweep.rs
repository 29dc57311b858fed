//! Signals for whole trees of processes.

use std::collections::BTreeSet;

use hustings_sys::process::{Descendants, Tripwire, group, session, signal_group};
use rustix::io::Errno;
use rustix::process::{Pid, Signal, getpid, kill_process};

/// A process that may not be signalled could leave new orphans for ever.
const MOST_WALKS: usize = 1000;

/// The process group of a descendant, unless that is the caller's or the warden's.
pub fn group_of(process: Pid) -> Option<Pid> {
    let caller = getpid();
    group(process)
        .filter(|&it| !it.is_init() && ![group(caller), session(caller)].contains(&Some(it)))
}

/// What a walk over a tree has seen.
#[derive(Clone, Copy, Debug, Default)]
pub struct Census {
    pub processes: u32,
    pub threads: u32,
    /// Some process is outside the first group.
    pub has_strays: bool,
}

impl Census {
    /// Counts one step of a walk.
    pub fn add_thread(&mut self, children: &[Pid], first: Pid) {
        self.threads += 1;
        self.processes += u32::try_from(children.len()).unwrap_or_default();
        let mut groups = children.iter().copied().filter_map(group_of);
        self.has_strays = self.has_strays || groups.any(|group| group != first);
    }

    pub fn max(self, other: Self) -> Self {
        Self {
            processes: self.processes.max(other.processes),
            threads: self.threads.max(other.threads),
            has_strays: self.has_strays || other.has_strays,
        }
    }
}

pub fn own_children() -> Vec<Pid> {
    Descendants::of_self().next().unwrap_or_default()
}

/// Gives `walk` the caller's children that `roots` lists. It returns the processes that it has dealt
/// with, or nothing to give up.
///
/// A process that exits before it is walked leaves its children to the caller, which must be a
/// subreaper. So the list is read again until nobody in it is new.
fn walk_all(roots: impl Fn() -> Vec<Pid>, mut walk: impl FnMut(Vec<Pid>) -> Option<Vec<Pid>>) {
    let mut done = BTreeSet::new();
    for _ in 0..MOST_WALKS {
        let mut new = roots();
        new.retain(|root| !done.contains(&root.as_raw_nonzero()));
        let Some(walked) = Some(new).filter(|new| !new.is_empty()).and_then(&mut walk) else {
            return;
        };
        done.extend(walked.into_iter().map(Pid::as_raw_nonzero));
    }
}

/// Sends SIGKILL to the caller's children that `roots` lists, and to all below them.
pub fn kill_trees(roots: impl Fn() -> Vec<Pid>) {
    let mut groups = BTreeSet::new();
    walk_all(roots, |roots| {
        let mut walked = Vec::new();
        for process in roots.clone().into_iter().chain(Descendants::of(roots).flatten()) {
            // A signal to a group also reaches a child that is being forked, so no storm outruns it.
            match group_of(process).filter(|group| groups.insert(group.as_raw_nonzero())) {
                Some(group) => signal_group(group, Signal::KILL),
                None if kill_process(process, Signal::KILL) == Err(Errno::PERM) => {
                    drop(group_of(process).map(Tripwire::new));
                }
                None => {}
            }
            walked.push(process);
        }
        Some(walked)
    });
}

/// Asks a process group to stop, and wakes it if it is stopped.
pub fn terminate_group(group: Pid) {
    signal_group(group, Signal::TERM);
    signal_group(group, Signal::CONT);
}

/// Asks the caller's descendants to stop, but for those in `asked`, a group that has been.
/// It gives up as soon as it is not `in_time`, given what it has seen.
pub fn terminate_strays(asked: Pid, mut in_time: impl FnMut(Census) -> bool) {
    let mut census = Census::default();
    walk_all(own_children, |roots| {
        let mut walked = Vec::new();
        census.add_thread(&roots, asked);
        for root in roots {
            // A branch is read whole first, because a process that exits hides its children.
            let mut branch = vec![root];
            for children in Descendants::of(vec![root]) {
                census.add_thread(&children, asked);
                branch.extend(children);
                in_time(census).then_some(())?;
            }
            for process in branch {
                in_time(census).then_some(())?;
                if group_of(process) != Some(asked) {
                    let _ = kill_process(process, Signal::TERM);
                    let _ = kill_process(process, Signal::CONT);
                }
                walked.push(process);
            }
        }
        Some(walked)
    });
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;
    use std::os::unix::process::CommandExt;
    use std::process::{Child, Command};

    use super::*;

    #[test]
    fn one_sweep_kills_the_orphans_that_arrive_while_it_runs() {
        let spawn = |_| Command::new("sleep").arg("60").process_group(0).spawn().unwrap();
        let children: Vec<Child> = (0..20).map(spawn).collect();
        let handles: Vec<_> =
            children.iter().map(|it| testkit::Pid::open(it.id()).unwrap()).collect();
        let arrived = Cell::new(0);
        kill_trees(|| {
            arrived.set(arrived.get() + 1);
            children.iter().take(arrived.get()).map(Pid::from_child).collect()
        });
        testkit::wait_until("all are dead", || !handles.iter().any(testkit::Pid::is_alive));
    }

    #[test]
    fn a_sweep_works_where_the_callers_group_and_session_have_no_id() {
        testkit::require!(testkit::has_root(), testkit::has_tools(&["unshare"]));
        let output = Command::new("unshare")
            .args(["--pid", "--fork", "--kill-child", "--mount-proc"])
            .arg(std::env::current_exe().unwrap())
            .arg("one_sweep_kills_the_orphans")
            .output()
            .unwrap();
        let report = String::from_utf8_lossy(&output.stdout);
        assert!(report.contains("ok. 1 passed"), "{report}");
    }
}
