//! The control groups of this process: one that is delegated to it, and its CPU quota.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use rustix::process::geteuid;

/// A group of version 2.
#[derive(Clone, Debug)]
pub struct Cgroup(PathBuf);

impl Cgroup {
    /// The group of this process, if its manager has handed it over.
    ///
    /// Being able to write to it is not enough: root can write to any, and a user owns the groups
    /// that the user's own systemd manages.
    #[must_use]
    pub fn delegated() -> Option<Self> {
        let path = own_folders(None).into_iter().next()?;
        let marked = ["user.delegate", "trusted.delegate"].into_iter().any(|name| {
            let mut value = [0];
            rustix::fs::getxattr(&path, name, &mut value) == Ok(1) && value == *b"1"
        });
        let user = geteuid();
        let owns = |path: &Path| fs::metadata(path).is_ok_and(|it| it.uid() == user.as_raw());
        let given = !user.is_root() && owns(&path) && !path.parent().is_some_and(owns);
        (marked || given).then_some(Self(path))
    }

    /// Whether it limits memory or processor time itself.
    #[must_use]
    pub fn sets_limits(&self) -> bool {
        let is_set =
            |file| fs::read_to_string(self.0.join(file)).is_ok_and(|it| !it.starts_with("max"));
        ["memory.max", "memory.high", "cpu.max"].into_iter().any(is_set)
    }

    /// A group below it, which need not exist.
    #[must_use]
    pub fn child(&self, name: &str) -> Self {
        Self(self.0.join(name))
    }

    /// The names of the groups directly below it.
    #[must_use]
    pub fn children(&self) -> Vec<String> {
        let entries = fs::read_dir(&self.0).into_iter().flatten().flatten();
        let folders = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
        folders.filter_map(|entry| entry.file_name().into_string().ok()).collect()
    }

    /// Makes the group.
    ///
    /// # Errors
    /// If the hierarchy is read-only or full.
    pub fn create(&self) -> io::Result<()> {
        fs::create_dir(&self.0)
    }

    /// Moves the calling process into it, which can take many milliseconds.
    ///
    /// # Errors
    /// If the group is gone, or may not be entered.
    pub fn enter(&self) -> io::Result<()> {
        fs::write(self.0.join("cgroup.procs"), "0")
    }

    /// Sends SIGKILL to every process in and below it, whatever its user. It needs Linux 5.14.
    pub fn kill(&self) {
        let _ = fs::write(self.0.join("cgroup.kill"), "1");
    }

    /// Removes it with the groups below it, unless a process is left. Returns whether none is.
    #[must_use]
    pub fn remove(&self) -> bool {
        for name in self.children() {
            let _ = self.child(&name).remove();
        }
        let _ = fs::remove_dir(&self.0);
        !fs::read_to_string(self.0.join("cgroup.events")).is_ok_and(|it| it.contains("populated 1"))
    }
}

/// How much processor time the kernel lets a group use in each period.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Quota {
    /// The time, on all processors together.
    pub time: Duration,
    /// A group that has used its time stands still until the next period.
    pub period: Duration,
}

/// The groups whose quotas bind this process, in either version.
#[derive(Clone, Debug)]
pub struct CpuGroups(Vec<PathBuf>);

impl CpuGroups {
    /// Finds them. Those above a container's own are hidden from it.
    #[must_use]
    pub fn of_self() -> Self {
        Self([own_folders(Some("cpu")), own_folders(None)].concat())
    }

    /// The quotas that they have now.
    pub fn quotas(&self) -> impl Iterator<Item = Quota> {
        self.0.iter().filter_map(|folder| {
            let read = |name| fs::read_to_string(folder.join(name)).ok();
            let old = || Some(read("cpu.cfs_quota_us")? + &read("cpu.cfs_period_us")?);
            let text = read("cpu.max").or_else(old)?;
            // No quota is `max` or -1.
            let mut times = text.split_whitespace().map(|it| it.parse().map(Duration::from_micros));
            Some(Quota { time: times.next()?.ok()?, period: times.next()?.ok()? })
        })
    }
}

/// The folder of this process's group and then those above it, in the version 1 hierarchy of a
/// controller, or with none, in that of version 2.
fn own_folders(controller: Option<&str>) -> Vec<PathBuf> {
    let read = |path| String::from_utf8_lossy_owned(fs::read(path).unwrap_or_default());
    folders(&read("/proc/self/cgroup"), &read("/proc/self/mountinfo"), controller)
        .unwrap_or_default()
}

fn folders(groups: &str, mounts: &str, controller: Option<&str>) -> Option<Vec<PathBuf>> {
    let lists = |list: &str| list.split(',').any(|name| name == controller.unwrap_or_default());
    let own = groups.lines().find_map(|line| {
        let (controllers, path) = line.split_once(':')?.1.split_once(':')?;
        (lists(controllers) && !path.starts_with("/..")).then_some(Path::new(path))
    })?;
    mounts.lines().rev().find_map(|line| {
        let (mount, source) = line.split_once(" - ")?;
        let (kind, options) = (source.split(' ').next()?, source.split(' ').nth(2)?);
        controller
            .map_or(kind == "cgroup2", |_| kind == "cgroup" && lists(options))
            .then_some(())?;
        let (root, at) = (mount.split(' ').nth(3)?, Path::new(mount.split(' ').nth(4)?));
        Some(own.strip_prefix(root).ok()?.ancestors().map(|below| at.join(below)).collect())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_folders_of_a_host_and_of_a_container_that_sees_only_its_own_group_are_found() {
        let groups = "3:cpuset:/other\n2:cpu,cpuacct:/docker/a\n0::/system.slice/b.service\n";
        let mounts = "1 0 0:1 / /v2 rw shared:1 - cgroup2 cgroup2 rw\n\
                      2 0 0:2 /docker/a /cpu ro - cgroup cgroup rw,cpu,cpuacct\n\
                      3 0 0:3 / /cpuset ro - cgroup cgroup rw,cpuset\n";
        let unified = ["/v2/system.slice/b.service", "/v2/system.slice", "/v2"].map(PathBuf::from);
        assert_eq!(folders(groups, mounts, None), Some(unified.into()));
        assert_eq!(folders(groups, mounts, Some("cpu")), Some(vec!["/cpu".into()]));
        assert_eq!(folders(groups, mounts, Some("pids")), None);
    }

    #[test]
    fn quotas_are_read_in_both_versions() {
        let root = tempfile::tempdir().unwrap();
        let group = |name: &str, files: &[(&str, &str)]| {
            let folder = root.path().join(name);
            fs::create_dir(&folder).unwrap();
            for (file, text) in files {
                fs::write(folder.join(file), text).unwrap();
            }
            folder
        };
        let groups = CpuGroups(vec![
            group("a", &[("cpu.max", "max 100000\n")]),
            group("b", &[("cpu.max", "25000 100000\n")]),
            group("c", &[("cpu.cfs_quota_us", "-1\n"), ("cpu.cfs_period_us", "100000\n")]),
            group("d", &[("cpu.cfs_quota_us", "30000\n"), ("cpu.cfs_period_us", "20000\n")]),
        ]);
        let found: Vec<_> =
            groups.quotas().map(|it| (it.time.as_millis(), it.period.as_millis())).collect();
        assert_eq!(found, [(25, 100), (30, 20)]);
        assert!(
            !Cgroup(groups.0[0].clone()).sets_limits() && Cgroup(groups.0[1].clone()).sets_limits()
        );
    }
}
