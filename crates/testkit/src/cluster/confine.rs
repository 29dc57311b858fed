//! Members that run as another user, or in a cgroup. Both need root.

use std::path::Path;
use std::process::Command;

use crate::{Cgroup, Cluster, Must, run};

impl Cluster {
    /// The user and group of [`Cluster::run_as_nobody`].
    pub const NOBODY: u32 = 65534;

    /// Has every member run as `nobody`, with no real-time priority and these further options to
    /// `setpriv`. It adds to each member's wrapper.
    ///
    /// That user may not be able to reach the build, so the binary and the job's program are
    /// copied to the cluster's folder. Choose the job first.
    pub fn run_as_nobody(&mut self, options: &[&str]) -> &mut Self {
        let folder = self.dir().to_owned();
        let copy = |from: &Path| {
            let to = folder.join(from.file_name().must("name the program"));
            run(Command::new("install").arg(from).arg(&to), "").assert_success();
            to
        };
        self.binary = copy(&self.binary);
        if let Some(program) = self.job.first_mut().filter(|it| it.starts_with(env!("OUT_DIR"))) {
            *program = copy(Path::new(program)).display().to_string();
        }
        std::os::unix::fs::chown(&folder, Some(Self::NOBODY), None).must("give the folder away");
        let give_files = ["sh", "-c", "chown -R 65534 . && exec \"$@\"", "sh"];
        let user = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"];
        let words = [&give_files[..], &["prlimit", "--rtprio=0"], &user, options].concat();
        for member in self.members.values_mut() {
            member.wrapper.extend(words.iter().map(|&word| word.to_owned()));
        }
        self
    }

    /// Has a member start in `cgroup`, before its wrapper runs. [`Cluster::wrap`] undoes it.
    pub fn start_in(&mut self, id: u32, cgroup: &Cgroup) -> &mut Self {
        let script = "echo $$ > \"$0/cgroup.procs\" && exec \"$@\"";
        let words = ["sh", "-c", script, &cgroup.path().to_string_lossy()].map(String::from);
        self.member_mut(id).wrapper.splice(..0, words);
        self
    }
}
