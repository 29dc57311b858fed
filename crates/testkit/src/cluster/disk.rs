//! Faults of a member's disk.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use crate::{Cluster, Must, run};

impl Cluster {
    /// The folder in which a member keeps its state.
    #[must_use]
    pub fn state_dir(&self, id: u32) -> PathBuf {
        self.disk(id).join(id.to_string())
    }

    /// Deletes the state of a member, which should not be running.
    pub fn wipe(&self, id: u32) {
        if self.state_dir(id).exists() {
            fs::remove_dir_all(self.state_dir(id)).must("wipe the state");
        }
    }

    /// From its next start, a member's fsync obeys [`Cluster::stall_fsync`].
    pub fn stallable_disk(&mut self, id: u32) -> &mut Self {
        // A member that runs as another user may not be able to reach the build.
        let (flag, library) = (self.stall_flag(id), self.member_dir(id).join("stall.so"));
        if !library.exists() {
            fs::copy(concat!(env!("OUT_DIR"), "/stall.so"), &library).must("copy the library");
        }
        self.env(id, "LD_PRELOAD", library).env(id, "TESTKIT_STALL", flag)
    }

    /// Makes every fsync of a member hang, or lets them go on.
    pub fn stall_fsync(&self, id: u32, stalled: bool) {
        if stalled {
            self.member(id)
                .environment
                .get("TESTKIT_STALL")
                .must("stall a disk that is not stallable");
            fs::write(self.stall_flag(id), "").must("stall the disk");
        } else {
            let _ = fs::remove_file(self.stall_flag(id));
        }
    }

    /// Keeps a member's state on a small filesystem, which [`Cluster::fill_disk`] can fill. It
    /// needs root.
    pub fn small_disk(&mut self, id: u32) -> &mut Self {
        let disk = self.disk(id);
        fs::create_dir_all(&disk).must("make the mount point");
        let mut mount = Command::new("mount");
        run(mount.args(["-t", "tmpfs", "-o", "size=128k", "testkit"]).arg(disk), "")
            .assert_success();
        self.member_mut(id).small_disk = true;
        self
    }

    /// Takes all the room on a member's small disk, or gives it back.
    pub fn fill_disk(&self, id: u32, full: bool) {
        let filler = self.disk(id).join("filler");
        if full {
            self.member(id).small_disk.then_some(()).must("fill a disk that is not small");
            fs::write(filler, vec![1; 256 << 10]).err().must("fill the disk");
        } else {
            let _ = fs::remove_file(filler);
        }
    }

    pub(super) fn unmount_disks(&self) {
        for (id, _) in self.members.iter().filter(|(_, member)| member.small_disk) {
            run(Command::new("umount").arg("--lazy").arg(self.disk(*id)), "");
        }
    }

    fn disk(&self, id: u32) -> PathBuf {
        self.member_dir(id).join("state")
    }

    fn stall_flag(&self, id: u32) -> PathBuf {
        self.member_dir(id).join("stalled")
    }
}
