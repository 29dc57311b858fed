//! Finds a process's descendants without reading about anyone else.

use std::path::{Path, PathBuf};
use std::{fs, io};

use rustix::process::{Pid, getpid};

/// Checks that `/proc` lists children, and by the ids that this process uses.
///
/// # Errors
/// If it does not. [`Descendants`] would then find nobody, or strangers.
pub fn check_procfs() -> io::Result<()> {
    if fs::read_link("/proc/self").ok() != Some(std::process::id().to_string().into()) {
        return Err(io::Error::other("/proc is not mounted for this PID namespace"));
    }
    if !Path::new("/proc/thread-self/children").exists() {
        return Err(io::Error::other("the kernel was built without CONFIG_PROC_CHILDREN"));
    }
    Ok(())
}

/// A walk down a tree of processes, in steps that each read one file.
///
/// A tree that changes meanwhile may hide some of its processes from one walk.
#[derive(Debug)]
pub struct Descendants {
    processes: Vec<Pid>,
    threads: Vec<PathBuf>,
}

impl Descendants {
    /// A walk over the calling process's descendants. The first step finds its children.
    #[must_use]
    pub fn of_self() -> Self {
        Self::of(vec![getpid()])
    }

    /// A walk over the descendants of `processes`.
    #[must_use]
    pub const fn of(processes: Vec<Pid>) -> Self {
        Self { processes, threads: Vec::new() }
    }
}

impl Iterator for Descendants {
    /// The children of one thread.
    type Item = Vec<Pid>;

    fn next(&mut self) -> Option<Vec<Pid>> {
        if self.threads.is_empty() {
            let folder = format!("/proc/{}/task", self.processes.pop()?.as_raw_nonzero());
            let threads = fs::read_dir(folder).into_iter().flatten().flatten();
            self.threads = threads.map(|thread| thread.path().join("children")).collect();
            self.threads.reverse();
        }
        let list = self.threads.pop().and_then(|path| fs::read_to_string(path).ok());
        let ids = list.iter().flat_map(|list| list.split_ascii_whitespace());
        let children: Vec<_> = ids.filter_map(|id| Pid::from_raw(id.parse().ok()?)).collect();
        self.processes.extend(&children);
        Some(children)
    }
}
