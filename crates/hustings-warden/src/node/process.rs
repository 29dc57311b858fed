//! Starting, killing and reaping the warden's process.

use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::Duration;
use std::{env, io};

use hustings_core::Instant;
use hustings_sys::process::{Descendants, detach, session, socket_pair};
use rustix::process::{Pid, Signal, WaitOptions, getpid, kill_process, waitpid};

use crate::Plan;
use crate::channel::{Channel, LONGEST_MESSAGE, ToWarden};
use crate::slate::Slate;
use crate::wait::now;

const TIME_TO_START: Duration = Duration::from_secs(2);
const REAP_AGAIN: Duration = Duration::from_millis(100);

/// Names the warden's end of the channel, and the slate.
pub const DESCRIPTORS_VARIABLE: &str = "HUSTINGS_WARDEN";
/// Variables that are meant for the node alone, and that no child inherits.
pub const WITHHELD: [&str; 5] =
    ["HUSTINGS_KEY", "NOTIFY_SOCKET", "WATCHDOG_USEC", "WATCHDOG_PID", DESCRIPTORS_VARIABLE];

#[derive(Debug)]
pub struct Process {
    pub id: Pid,
    pub channel: Channel,
}

impl Process {
    /// Blocks until the program runs.
    pub fn spawn(plan: &Plan, arguments: &[&str], slate: &Slate) -> io::Result<Self> {
        let (near, far) = socket_pair()?;
        let channel = Channel::new(near, LONGEST_MESSAGE);
        channel.send(&ToWarden::Plan(Box::new(plan.clone())))?;
        // The program that runs now, even if an upgrade has replaced its file.
        let mut command = Command::new("/proc/self/exe");
        command.arg0(env::args_os().next().unwrap_or_default()).args(arguments);
        for name in WITHHELD {
            command.env_remove(name);
        }
        let page = slate.page().as_fd().try_clone_to_owned()?;
        detach(&mut command, DESCRIPTORS_VARIABLE, vec![far, page]);
        let id = Pid::from_child(&command.spawn()?);
        slate.set_due(now() + TIME_TO_START);
        Ok(Self { id, channel })
    }

    /// The signal comes before the channel closes, which the warden would take for the node's death.
    pub fn kill(self) -> Pid {
        let _ = kill_process(self.id, Signal::KILL);
        self.id
    }
}

/// Reaps lost wardens, and no other child of the node.
#[derive(Debug, Default)]
pub struct Reaper {
    pub wardens: Vec<Pid>,
    /// Their forks, which come to a node that is the first process of a container.
    orphans: Vec<Pid>,
    /// When to look again at a warden that has not finished dying.
    pub due: Option<Instant>,
}

impl Reaper {
    pub fn reap(&mut self, now: Instant) {
        let lives = |&child: &Pid| matches!(waitpid(Some(child), WaitOptions::NOHANG), Ok(None));
        for warden in self.wardens.extract_if(.., |warden| !lives(warden)) {
            if getpid().is_init() {
                let children = Descendants::of_self().next().unwrap_or_default().into_iter();
                self.orphans.extend(children.filter(|&child| session(child) == Some(warden)));
            }
        }
        self.orphans.retain(lives);
        self.due = (!self.wardens.is_empty()).then(|| now + REAP_AGAIN);
    }
}
