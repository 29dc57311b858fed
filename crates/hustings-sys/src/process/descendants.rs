//! Finds a process's descendants without reading about anyone else.

use std::mem::MaybeUninit;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::{fs, io};

use rustix::fs::RawDir;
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

/// How many threads the process of `thread` has, at a cost that does not grow with them.
pub(super) fn count_threads(thread: Pid) -> u32 {
    let folder = fs::metadata(format!("/proc/{}/task", thread.as_raw_pid()));
    u32::try_from(folder.map_or_default(|it| it.nlink()).saturating_sub(2)).unwrap_or_default()
}

/// A walk down a tree of processes, in steps that each read one file.
///
/// A tree that changes meanwhile may hide some of its processes from one walk.
#[derive(Debug)]
pub struct Descendants {
    processes: Vec<Pid>,
    /// The process in hand, with its folder of threads while that has more to list.
    folder: Option<(Pid, fs::File)>,
    /// Files that list children.
    lists: Vec<String>,
    threads: u32,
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
        Self { processes, folder: None, lists: Vec::new(), threads: 0 }
    }

    /// How many threads the processes have that it has come to.
    #[must_use]
    pub const fn threads(&self) -> u32 {
        self.threads
    }

    fn open(&mut self, process: Pid) {
        self.threads += count_threads(process);
        let folder = fs::File::open(format!("/proc/{}/task", process.as_raw_pid()));
        self.folder = folder.ok().map(|folder| (process, folder));
    }

    /// Lists a few threads at a time, since thousands take milliseconds.
    fn list_threads(&mut self) {
        let Some((process, folder)) = &self.folder else { return };
        let mut buffer = [MaybeUninit::uninit(); 512];
        let mut entries = RawDir::new(folder, &mut buffer);
        while let Some(Ok(entry)) = entries.next() {
            let thread = entry.file_name().to_string_lossy();
            if !thread.starts_with('.') {
                self.lists.push(format!("/proc/{}/task/{thread}/children", process.as_raw_pid()));
            }
            if entries.is_buffer_empty() {
                break;
            }
        }
        self.lists.reverse();
    }
}

impl Iterator for Descendants {
    /// The children of one thread.
    type Item = Vec<Pid>;

    fn next(&mut self) -> Option<Vec<Pid>> {
        if self.lists.is_empty() {
            self.list_threads();
        }
        if self.lists.is_empty() {
            self.folder = None;
            let process = self.processes.pop()?;
            self.open(process);
            self.list_threads();
        }
        let list = self.lists.pop().and_then(|path| fs::read_to_string(path).ok());
        let ids = list.iter().flat_map(|list| list.split_ascii_whitespace());
        let children: Vec<_> = ids.filter_map(|id| Pid::from_raw(id.parse().ok()?)).collect();
        self.processes.extend(&children);
        Some(children)
    }
}
