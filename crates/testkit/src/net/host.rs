//! A test host: a network namespace with no name, which ends with its last user.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::{AsFd, AsRawFd};
use std::process::{Command, Stdio};
use std::sync::Arc;

use rustix::thread::{LinkNameSpaceType, move_into_link_name_space};

use crate::{Must, Outcome, run};

/// Where a process runs or a socket lives: a network namespace, or this machine.
///
/// A test host has no route but to the [`Lan`](crate::Lan)s that it is plugged into.
#[derive(Clone, Debug)]
pub struct Host {
    namespace: Option<Arc<File>>,
}

impl Host {
    /// This machine itself.
    pub const LOCAL: Self = Self { namespace: None };

    /// A new host with only its loopback. See [`has_hosts`](crate::has_hosts).
    #[must_use]
    pub fn isolated() -> Self {
        let mut unshare = Command::new("unshare");
        unshare.args(["--net", "cat"]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut cat = unshare.spawn().must("run unshare");
        // Once `cat` echoes, it is in the new namespace.
        cat.stdin.as_mut().must("reach cat").write_all(b".").must("write to cat");
        cat.stdout.as_mut().must("reach cat").read_exact(&mut [0]).must("make a network namespace");
        let namespace = File::open(format!("/proc/{}/ns/net", cat.id())).must("hold the namespace");
        cat.wait().must("end cat");
        let host = Self { namespace: Some(Arc::new(namespace)) };
        host.ip("link set lo up");
        host
    }

    /// The namespace's file, for `nsenter --net=` and `ip link set netns`.
    #[must_use]
    pub fn path(&self) -> Option<String> {
        let namespace = self.namespace.as_ref()?;
        Some(format!("/proc/{}/fd/{}", std::process::id(), namespace.as_raw_fd()))
    }

    /// Calls `work` on this host: the sockets, threads and children that it makes stay there.
    pub fn enter<T>(&self, work: impl FnOnce() -> T) -> T {
        let Some(namespace) = &self.namespace else { return work() };
        let _home = Home(File::open("/proc/thread-self/ns/net").must("hold the home namespace"));
        join(namespace);
        work()
    }

    /// A command that will run on this host, with the process id that spawning it returns.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let Some(path) = self.path() else { return Command::new(program) };
        let mut command = Command::new("nsenter");
        command.arg(format!("--net={path}")).arg(program);
        command
    }

    /// Runs a shell script here to its end.
    #[must_use]
    pub fn sh(&self, script: &str) -> Outcome {
        self.enter(|| run(Command::new("sh").args(["-c", script]), ""))
    }

    /// Runs `ip` commands, one a line, which must succeed.
    #[track_caller]
    pub fn ip(&self, commands: &str) {
        self.configure("ip", "-batch", commands);
    }

    /// Loads nftables rules, which must succeed.
    #[track_caller]
    pub fn nft(&self, rules: &str) {
        self.configure("nft", "-f", rules);
    }

    #[track_caller]
    fn configure(&self, tool: &str, flag: &str, script: &str) {
        self.namespace.as_ref().must("change the network of the machine itself");
        let outcome =
            self.enter(|| run(Command::new(tool).args([flag, "-"]), &format!("{script}\n")));
        assert!(outcome.succeeded(), "{tool} refused:\n{script}\n{}", outcome.stderr);
    }
}

/// Takes the thread back to its namespace, also on a panic.
struct Home(File);

impl Drop for Home {
    fn drop(&mut self) {
        join(&self.0);
    }
}

fn join(namespace: &File) {
    move_into_link_name_space(namespace.as_fd(), Some(LinkNameSpaceType::Network))
        .must("enter a network namespace");
}
