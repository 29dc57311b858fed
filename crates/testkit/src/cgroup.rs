//! Control groups that a test makes for itself, to limit, freeze or delegate.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rustix::fs::{XattrFlags, setxattr};

use crate::process::kill_until_none;
use crate::{Must, PATIENCE, Pid, has_root, poll, skip, wait_until};

/// Whether groups can be made. If not, see [`skip`].
#[must_use]
pub fn has_cgroups() -> bool {
    let writable = |root: PathBuf| tempfile::tempdir_in(root).is_ok();
    has_root() && {
        let present = hierarchy(None).is_some_and(writable);
        if !present {
            skip("the right to make cgroups");
        }
        present
    }
}

/// Where the version 1 hierarchy of a controller is mounted, or with none, that of version 2.
fn hierarchy(controller: Option<&str>) -> Option<PathBuf> {
    fs::read_to_string("/proc/mounts").ok()?.lines().find_map(|line| {
        let [_, path, kind, options, ..] = line.split(' ').collect::<Vec<_>>()[..] else {
            return None;
        };
        let has = |name| kind == "cgroup" && options.split(',').any(|option| option == name);
        controller.map_or(kind == "cgroup2", has).then(|| path.into())
    })
}

/// A new group. Dropping it kills what is left in it, and removes it with the groups below it.
#[derive(Debug)]
pub struct Cgroup(PathBuf);

impl Cgroup {
    /// A group of version 2, with no limits.
    #[must_use]
    pub fn unified() -> Self {
        Self::below(&hierarchy(None).must("find cgroup2"))
    }

    /// A group of version 2 that is delegated to `user`, as systemd's `Delegate=` does it.
    #[must_use]
    pub fn delegated(user: u32) -> Self {
        let group = Self::unified();
        for name in ["", "cgroup.procs", "cgroup.threads", "cgroup.subtree_control"] {
            std::os::unix::fs::chown(group.0.join(name), Some(user), None).must("delegate");
        }
        setxattr(&group.0, "user.delegate", b"1", XattrFlags::empty()).must("mark the delegation");
        group
    }

    /// A group that gets this share of one processor in each 100 ms.
    #[must_use]
    pub fn with_cpu_quota(percent: u32) -> Self {
        Self::with_cpu_quota_per(percent, Duration::from_millis(100))
    }

    /// The same in each `period`, which may be a second at most.
    #[must_use]
    pub fn with_cpu_quota_per(percent: u32, period: Duration) -> Self {
        let (time, period) = ((period * percent / 100).as_micros(), period.as_micros());
        let group = Self::with_one_share();
        if group.0.join("cpu.max").exists() {
            group.write("cpu.max", &format!("{time} {period}"));
        } else {
            group.write("cpu.cfs_period_us", &period.to_string());
            group.write("cpu.cfs_quota_us", &time.to_string());
        }
        group
    }

    /// A group whose processes together weigh as one, so that a busy job starves no other test.
    #[must_use]
    pub fn with_one_share() -> Self {
        hierarchy(Some("cpu")).map_or_else(Self::unified, |root| Self::below(&root))
    }

    /// A group of the version 1 freezer, which holds even SIGKILL back. Without one, see [`skip`].
    #[must_use]
    pub fn old_freezer() -> Option<Self> {
        let root = hierarchy(Some("freezer"));
        if root.is_none() {
            skip("the freezer of cgroup version 1");
        }
        root.as_deref().map(Self::below)
    }

    fn below(root: &Path) -> Self {
        let path = root.join(format!("testkit-{:016x}", fastrand::u64(..)));
        fs::create_dir(&path).must("make a cgroup");
        Self(path)
    }

    /// Its folder.
    #[must_use]
    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Moves a process of the test into it.
    pub fn add(&self, process: &Pid) {
        self.write("cgroup.procs", &process.number().to_string());
    }

    /// Freezes every process in it, and waits until that is done.
    pub fn freeze(&self) {
        let old = self.0.join("freezer.state").exists();
        self.set_frozen(true).must("freeze the cgroup");
        let (file, done) =
            if old { ("freezer.state", "FROZEN") } else { ("cgroup.events", "frozen 1") };
        wait_until("the cgroup is frozen", || {
            fs::read_to_string(self.0.join(file)).is_ok_and(|text| text.contains(done))
        });
    }

    /// Lets its processes go on.
    pub fn thaw(&self) {
        self.set_frozen(false).must("thaw the cgroup");
    }

    fn set_frozen(&self, frozen: bool) -> std::io::Result<()> {
        fs::write(self.0.join("cgroup.freeze"), if frozen { "1" } else { "0" }).or_else(|_| {
            fs::write(self.0.join("freezer.state"), if frozen { "FROZEN" } else { "THAWED" })
        })
    }

    /// The folders of the groups directly below it.
    #[must_use]
    pub fn children(&self) -> Vec<PathBuf> {
        let entries = fs::read_dir(&self.0).into_iter().flatten().flatten();
        entries.map(|entry| entry.path()).filter(|path| path.is_dir()).collect()
    }

    #[track_caller]
    fn write(&self, file: &str, text: &str) {
        fs::write(self.0.join(file), text).must(format_args!("write {file}"));
    }
}

impl Drop for Cgroup {
    fn drop(&mut self) {
        let _ = self.set_frozen(false);
        for path in self.children() {
            drop(Self(path));
        }
        kill_until_none(|| {
            let list = fs::read_to_string(self.0.join("cgroup.procs")).unwrap_or_default();
            list.lines().filter_map(|number| Pid::open(number.parse().ok()?)).collect()
        });
        poll(PATIENCE, || (fs::remove_dir(&self.0).is_ok() || !self.0.exists()).then_some(()));
    }
}
