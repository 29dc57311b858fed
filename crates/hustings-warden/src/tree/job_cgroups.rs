//! A cgroup for each job, where one is delegated to the member.

use hustings_sys::process::Cgroup;
use rustix::process::Pid;

/// The groups of one member's jobs. Each has the id of its shepherd in its name.
#[derive(Clone, Debug)]
pub struct JobCgroups {
    parent: Cgroup,
    prefix: String,
}

impl JobCgroups {
    /// Other members may share the delegated group, so the names hold the member's `tag`.
    pub fn find(tag: &str) -> Option<Self> {
        Some(Self { parent: Cgroup::delegated()?, prefix: format!("job-{tag}-") })
    }

    /// Makes none below a group with limits, which runtimes that read only their own would not see.
    pub fn create(&self, shepherd: Pid) -> Option<Cgroup> {
        if self.parent.sets_limits() {
            return None;
        }
        let group = self.parent.child(&format!("{}{}", self.prefix, shepherd.as_raw_pid()));
        group.create().ok().map(|()| group)
    }

    /// Kills and removes the groups whose shepherds are gone, and returns whether all were empty.
    pub fn clear(&self, lives: impl Fn(Pid) -> bool) -> bool {
        let shepherd = |name: &str| Pid::from_raw(name.strip_prefix(&self.prefix)?.parse().ok()?);
        let mut empty = true;
        for name in self.parent.children() {
            if shepherd(&name).is_some_and(|shepherd| !lives(shepherd)) {
                let group = self.parent.child(&name);
                group.kill();
                empty &= group.remove();
            }
        }
        empty
    }
}
