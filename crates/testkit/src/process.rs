//! Background processes that never outlive their test, and the processes below them.

use std::fs::{self, File};
use std::os::fd::OwnedFd;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::process::{PidfdFlags, pidfd_open, pidfd_send_signal};

use crate::{Must, Signal, wait_for};

/// A handle on one process. It can never come to mean another that reuses the number.
#[derive(Clone, Debug)]
pub struct Pid {
    number: u32,
    handle: Arc<OwnedFd>,
}

impl Pid {
    /// The process with this number, if there is one.
    #[must_use]
    pub fn open(number: u32) -> Option<Self> {
        let pid = rustix::process::Pid::from_raw(number.try_into().ok()?)?;
        Some(Self { number, handle: Arc::new(pidfd_open(pid, PidfdFlags::empty()).ok()?) })
    }

    /// Its number.
    #[must_use]
    pub fn number(&self) -> u32 {
        self.number
    }

    /// Sends a signal, unless the process is gone.
    pub fn signal(&self, signal: Signal) {
        let _ = pidfd_send_signal(&self.handle, signal);
    }

    /// Whether it has yet to exit. A zombie has exited.
    #[must_use]
    pub fn is_alive(&self) -> bool {
        let mut watched = [PollFd::new(&self.handle, PollFlags::IN)];
        rustix::event::poll(&mut watched, Some(&Timespec::default())) != Ok(1)
    }

    /// A file of its folder in `/proc`, or nothing if it is gone.
    #[must_use]
    pub fn proc(&self, file: &str) -> String {
        let bytes = fs::read(format!("/proc/{}/{file}", self.number)).unwrap_or_default();
        String::from_utf8_lossy_owned(bytes)
    }

    /// A figure in KiB from a file such as `status` or `smaps_rollup`, or 0 if it is gone.
    #[must_use]
    pub fn kib(&self, file: &str, field: &str) -> u64 {
        let text = self.proc(file);
        let value = text.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':'));
        value.and_then(|value| value.trim().trim_end_matches(" kB").parse().ok()).unwrap_or(0)
    }

    /// The names in a folder of its folder in `/proc`, such as `task` or `fd`.
    #[must_use]
    pub fn list(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(format!("/proc/{}/{folder}", self.number)).into_iter().flatten();
        entries.flatten().map(|entry| entry.file_name().to_string_lossy().into_owned()).collect()
    }

    /// Its name in the process table.
    #[must_use]
    pub fn name(&self) -> String {
        self.proc("comm").trim_end().to_owned()
    }

    /// Its children, zombies included.
    #[must_use]
    pub fn children(&self) -> Vec<Self> {
        let threads = self.list("task");
        let lists: String =
            threads.iter().map(|id| self.proc(&format!("task/{id}/children"))).collect();
        lists.split_whitespace().filter_map(|number| Self::open(number.parse().ok()?)).collect()
    }

    /// Itself and all its descendants, parents first.
    #[must_use]
    pub fn tree(&self) -> Vec<Self> {
        let mut tree = vec![self.clone()];
        let mut next = 0;
        while let Some(parent) = tree.get(next) {
            tree.extend(parent.children());
            next += 1;
        }
        tree
    }

    /// Every process with an entry, `NAME=value`, in its environment that is `wanted`.
    pub(crate) fn with_environment(wanted: impl Fn(&str) -> bool) -> Vec<Self> {
        let entries = fs::read_dir("/proc").must("list processes").flatten();
        entries
            .filter_map(|entry| Self::open(entry.file_name().to_str()?.parse().ok()?))
            .filter(|pid| pid.proc("environ").split('\0').any(&wanted))
            .collect()
    }
}

/// A background process. It is killed with its descendants when dropped, and by the kernel if the
/// test's own process is killed.
#[derive(Debug)]
pub struct Process {
    child: Child,
    pid: Pid,
}

impl Process {
    /// Starts `command`, with its arguments, environment and folder, and appends its output to `log`.
    #[must_use]
    #[track_caller]
    pub fn spawn(command: &Command, log: &Path) -> Self {
        let log = File::options().create(true).append(true).open(log).must("open the log");
        let mut tied = Command::new("setpriv");
        tied.args(["--pdeathsig", "KILL"]).arg(command.get_program()).args(command.get_args());
        tied.stdin(Stdio::null()).stdout(log.try_clone().must("share the log")).stderr(log);
        for (name, value) in command.get_envs() {
            match value {
                Some(value) => tied.env(name, value),
                None => tied.env_remove(name),
            };
        }
        if let Some(folder) = command.get_current_dir() {
            tied.current_dir(folder);
        }
        let child = spawn_from_lasting_thread(tied).must(format_args!("start {command:?}"));
        let pid = Pid::open(child.id()).must("open the new process");
        Self { child, pid }
    }

    /// The process.
    #[must_use]
    pub fn pid(&self) -> &Pid {
        &self.pid
    }

    /// Waits for it to exit.
    #[track_caller]
    pub fn wait(&mut self) -> ExitStatus {
        wait_for("the process exits", || self.child.try_wait().must("wait for the process"))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if self.pid.is_alive() {
            kill_all(&self.pid.tree());
        }
        let _ = self.child.wait();
    }
}

/// Kills what `find` finds until that is nothing, since a process may fork just after it is found.
pub(crate) fn kill_until_none(find: impl Fn() -> Vec<Pid>) {
    crate::poll(crate::PATIENCE, || {
        let found = find();
        kill_all(&found);
        found.is_empty().then_some(())
    });
}

/// Kills processes, listed parents first, as a loss of power would: none gets to react to
/// another's death.
pub(crate) fn kill_all(pids: &[Pid]) {
    for pid in pids {
        pid.signal(Signal::STOP);
    }
    // A parent's death may wake its stopped children, so they go first.
    for pid in pids.iter().rev() {
        pid.signal(Signal::KILL);
    }
    crate::poll(Duration::from_secs(10), || (!pids.iter().any(Pid::is_alive)).then_some(()));
}

/// The parent-death signal follows the thread that spawned, so that thread must never end.
fn spawn_from_lasting_thread(command: Command) -> std::io::Result<Child> {
    type Request = (Command, Sender<std::io::Result<Child>>);
    static SPAWNER: LazyLock<Sender<Request>> = LazyLock::new(|| {
        let (sender, requests) = channel::<Request>();
        std::thread::spawn(move || {
            for (mut command, reply) in requests {
                let _ = reply.send(command.spawn());
            }
        });
        sender
    });
    let (reply, answer) = channel();
    SPAWNER.send((command, reply)).must("reach the spawning thread");
    answer.recv().must("hear from the spawning thread")
}
