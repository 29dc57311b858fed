//! Starting, stopping, freezing and killing members.

use std::process::ExitStatus;
use std::time::Duration;

use crate::process::kill_until_none;
use crate::{Cluster, Job, Must, Pid, Process, Signal, wait_until};

/// Every process of a member inherits this variable, by which orphans are found.
const OWNER: &str = "TESTKIT_MEMBER";

/// Some of a member's processes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// The process that was started.
    Node,
    /// The node's child that keeps the duties, without the helpers that it forks.
    Warden,
    /// The node and the warden.
    Both,
    /// Every process of the recording job.
    Job,
    /// The node and all its descendants.
    All,
}

impl Cluster {
    /// Starts every listed member, the highest id first.
    pub fn start_all(&mut self) -> &mut Self {
        for id in self.listed.keys().rev().copied().collect::<Vec<_>>() {
            self.start(id);
        }
        self
    }

    /// Writes a member's file and starts it. A node that it still has is killed with its tree.
    pub fn start(&mut self, id: u32) {
        self.member_mut(id).node = None;
        self.write_file(id);
        let (argv, folder) = (self.argv(id), self.member_dir(id));
        let member = self.member_mut(id);
        let mut command = member.host.command(&argv[0]);
        command.args(&argv[1..]).envs(&member.environment).env(OWNER, &folder).current_dir(&folder);
        member.node = Some(Process::spawn(&command, &folder.join("log")));
    }

    /// Stops a member with SIGTERM, and waits for its node to exit.
    #[track_caller]
    pub fn stop(&mut self, id: u32) -> ExitStatus {
        self.signal(id, Part::Node, Signal::TERM);
        self.wait_for_exit(id)
    }

    /// Stops a member in order and starts it again.
    #[track_caller]
    pub fn restart(&mut self, id: u32) {
        self.stop(id);
        self.start(id);
    }

    /// Sends SIGKILL to the node alone, and waits for it to exit.
    #[track_caller]
    pub fn kill(&mut self, id: u32) {
        self.signal(id, Part::Node, Signal::KILL);
        self.wait_for_exit(id);
    }

    /// Kills every process of a member at once, orphans too, as a loss of power would.
    pub fn power_off(&mut self, id: u32) {
        self.member_mut(id).node = None;
        kill_until_none(|| self.survivors(id));
        self.thaw(id);
    }

    /// Waits for a member's node to exit.
    #[track_caller]
    pub fn wait_for_exit(&mut self, id: u32) -> ExitStatus {
        self.member_mut(id).node.as_mut().must(format_args!("wait for {id}, never started")).wait()
    }

    /// Writes a member's file anew and sends SIGHUP to its node.
    pub fn reload(&self, id: u32) {
        self.write_file(id);
        self.signal(id, Part::Node, Signal::HUP);
    }

    /// Reloads every member that runs.
    pub fn reload_all(&self) {
        for id in self.running() {
            self.reload(id);
        }
    }

    /// Sends a signal to those of these processes that exist.
    pub fn signal(&self, id: u32, part: Part, signal: Signal) {
        for pid in self.pids(id, part) {
            pid.signal(signal);
        }
    }

    /// Stops these processes with SIGSTOP, and waits until they have stopped.
    pub fn freeze(&mut self, id: u32, part: Part) {
        let pids = self.pids(id, part);
        for pid in &pids {
            pid.signal(Signal::STOP);
        }
        let stopped = |pid: &Pid| !pid.is_alive() || pid.proc("status").contains("State:\tT");
        // A parent that waits in vfork for a stopped child never shows as stopped.
        crate::poll(Duration::from_secs(1), || pids.iter().all(stopped).then_some(()));
        self.member_mut(id).frozen.extend(pids);
    }

    /// Lets whatever was frozen on a member go on, the job first.
    pub fn thaw(&mut self, id: u32) {
        for pid in self.member_mut(id).frozen.drain(..).rev() {
            pid.signal(Signal::CONT);
        }
    }

    /// The members whose nodes are alive.
    #[must_use]
    pub fn running(&self) -> Vec<u32> {
        self.members.keys().copied().filter(|id| self.node(*id).is_some()).collect()
    }

    /// Those of these processes that exist, parents first. None does once the node has exited.
    #[must_use]
    pub fn pids(&self, id: u32, part: Part) -> Vec<Pid> {
        let Some(node) = self.node(id) else { return Vec::new() };
        let warden = || node.children().into_iter().find(|child| child.name() == "hustings-warden");
        match part {
            Part::Node => vec![node.clone()],
            Part::Warden => warden().into_iter().collect(),
            Part::Both => [node.clone()].into_iter().chain(warden()).collect(),
            Part::Job => node.tree().into_iter().filter(|pid| pid.name() == Job::NAME).collect(),
            Part::All => node.tree(),
        }
    }

    /// Every living process that a member ever started, found even if it was orphaned.
    #[must_use]
    pub fn survivors(&self, id: u32) -> Vec<Pid> {
        let own = format!("{OWNER}={}", self.member_dir(id).display());
        let mut found = Pid::with_environment(|entry| entry == own);
        // Only root may read the environment of a process that holds the key.
        let hidden =
            self.node(id).filter(|node| found.iter().all(|pid| pid.number() != node.number()));
        found.extend(hidden.cloned());
        found
    }

    /// Waits until nothing that a member started is left.
    #[track_caller]
    pub fn wait_until_gone(&self, id: u32) {
        wait_until("every process of the member is gone", || self.survivors(id).is_empty());
    }

    /// Kills every process of every member, so that none can take over from another.
    pub fn power_off_all(&mut self) {
        let prefix = format!("{OWNER}={}/", self.dir().display());
        let nodes: Vec<Pid> = self.ids().iter().filter_map(|id| self.node(*id).cloned()).collect();
        for node in &nodes {
            node.signal(Signal::STOP);
        }
        kill_until_none(|| Pid::with_environment(|entry| entry.starts_with(&prefix)));
        for id in self.ids() {
            self.member_mut(id).node = None;
            self.thaw(id);
        }
    }

    fn node(&self, id: u32) -> Option<&Pid> {
        self.member(id).node.as_ref().map(Process::pid).filter(|pid| pid.is_alive())
    }
}
