//! The demo's members: real `hustings run --lab` processes on loopback.

pub mod helper;
mod job;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fmt::Write;
use std::fs::{self, File};
use std::io;
use std::net::{Ipv4Addr, SocketAddr, TcpListener, UdpSocket};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use hustings::{Config, ConfigError, Keys};
use hustings_core::{Algorithm, MAX_VOTERS, MemberId};
use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

const PREFIX: &str = "hustings-demo-";
/// How long members have to stop in order.
const PATIENCE: Duration = Duration::from_secs(3);

/// What demo to run.
#[derive(Clone, Debug)]
pub struct Plan {
    /// How many members there are. The highest nine vote.
    pub nodes: u16,
    /// Member N's API, and its UDP link, are on this port plus N.
    pub base_port: u16,
    /// The algorithm to begin with.
    pub algorithm: Algorithm,
    /// Whether to begin with classroom timing.
    pub classroom: bool,
    /// Whether to begin with the textbook engine.
    pub textbook: bool,
    /// The members that `program` plays under the textbook engine.
    pub replaced: Vec<MemberId>,
    /// A student's node, with its arguments.
    pub program: Vec<OsString>,
    /// Where the members reach the dashboard, which keeps the sample job's store.
    pub dashboard: SocketAddr,
}

/// Why a demo cannot start.
#[derive(Debug, thiserror::Error)]
pub enum DemoError {
    /// A member's port cannot be had.
    #[error("cannot use port {1} for member {0}: {2}; move the members with --base-port")]
    Port(u16, u16, io::Error),
    /// The ports would run past the last.
    #[error("--base-port leaves no room for {0} members")]
    NoRoom(u16),
    /// A file could not be written, or a process started.
    #[error("cannot set the demo up: {0}")]
    Io(#[from] io::Error),
    /// The settings are refused.
    #[error(transparent)]
    Config(#[from] ConfigError),
}

/// The running members. They die with the thread that started them, however it ends.
pub struct Demo {
    program: PathBuf,
    plan: Plan,
    nodes: Mutex<BTreeMap<MemberId, Child>>,
    folder: TempDir,
    /// It removes the folder if this process is killed.
    _sweeper: Child,
}

fn settings(&Plan { nodes, base_port, algorithm, .. }: &Plan) -> String {
    let mut text = format!("algorithm = \"{algorithm}\"\npreempt = \"1s\"\ndrain = \"1s\"\n");
    for id in 1..=nodes {
        let address = format!("\"127.0.0.1:{}\"", base_port + id);
        let role = if usize::from(nodes - id) < MAX_VOTERS { "full" } else { "contender" };
        let _ = write!(
            text,
            "\n[[member]]\nid = {id}\naddress = {address}\napi = {address}\nrole = \"{role}\"\n"
        );
    }
    text
}

impl Demo {
    /// Starts the members, from this program, and gives their settings.
    ///
    /// # Errors
    /// If a port is taken, or the files or processes cannot be made.
    pub fn launch(plan: Plan) -> Result<(Self, Config), DemoError> {
        for id in 1..=plan.nodes {
            let port = plan.base_port.checked_add(id).ok_or(DemoError::NoRoom(plan.nodes))?;
            let address = (Ipv4Addr::LOCALHOST, port);
            let free = TcpListener::bind(address).and_then(|_| UdpSocket::bind(address));
            free.map_err(|error| DemoError::Port(id, port, error))?;
        }
        let program = std::env::current_exe()?;
        let folder = tempfile::Builder::new().prefix(PREFIX).tempdir()?;
        let mut sweeper = Command::new(&program);
        sweeper.args(["demo", "sweep"]).arg(folder.path()).process_group(0);
        let sweeper =
            sweeper.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        let nodes = Mutex::default();
        let demo = Self { program, plan, nodes, folder, _sweeper: sweeper };
        Keys::generate()?.write_new(demo.folder.path().join("hustings.key"))?;
        fs::write(demo.file(), settings(&demo.plan))?;
        let config = Config::load(demo.file())?;
        for member in config.members.iter().rev() {
            demo.start(member.id)?;
        }
        Ok((demo, config))
    }

    /// The settings file, for the other commands.
    #[must_use]
    pub fn file(&self) -> PathBuf {
        self.folder.path().join("hustings.toml")
    }

    fn log(&self, id: MemberId) -> PathBuf {
        self.folder.path().join(format!("{id}.log"))
    }

    fn nodes(&self) -> MutexGuard<'_, BTreeMap<MemberId, Child>> {
        crate::lock(&self.nodes)
    }

    pub(crate) fn start(&self, id: MemberId) -> io::Result<()> {
        if let Some(mut old) = self.nodes().remove(&id) {
            old.kill().and_then(|()| old.wait())?;
        }
        let mut command = Command::new(&self.program);
        command.args(["demo", "tether", &std::process::id().to_string(), "--"]).arg(&self.program);
        command.args(["run", "--lab", "--id", &id.to_string(), "--config"]).arg(self.file());
        let Plan { classroom, textbook, replaced, program, dashboard, .. } = &self.plan;
        command.args(["--timing", if *classroom { "classroom" } else { "file" }]);
        command.args(textbook.then_some("--textbook"));
        for word in program.iter().filter(|_| replaced.contains(&id)) {
            command.arg("--played-by").arg(word);
        }
        command.arg("--").arg(&self.program).args(["demo", "job", &dashboard.to_string()]);
        // What the user has set for a cluster of their own is not meant for this one.
        for (name, _) in std::env::vars_os() {
            if name.as_encoded_bytes().starts_with(b"HUSTINGS_") {
                command.env_remove(name);
            }
        }
        // In a group of its own, a member gets no Ctrl-C but by way of the demo.
        command.process_group(0).stdin(Stdio::null()).stderr(File::create(self.log(id))?);
        self.nodes().insert(id, command.spawn()?);
        Ok(())
    }

    /// Signals a member's node, and gives its process id.
    pub(crate) fn signal(&self, id: MemberId, signal: Signal) -> io::Result<u32> {
        let nodes = self.nodes();
        let node = nodes.get(&id).ok_or_else(|| io::Error::other("its process is gone"))?;
        kill_process(Pid::from_child(node), signal)?;
        Ok(node.id())
    }

    /// The members whose process has ended since the last call, each with how.
    pub(crate) fn reap(&self) -> Vec<(MemberId, String)> {
        let mut ended = Vec::new();
        self.nodes().retain(|&id, node| {
            let Ok(Some(status)) = node.try_wait() else { return true };
            let log = fs::read_to_string(self.log(id)).unwrap_or_default();
            let error = log.lines().rfind(|line| line.starts_with("error:"));
            ended.push((id, error.map_or_else(|| status.to_string(), str::to_owned)));
            false
        });
        ended
    }

    /// Stops every member in order. Those that take too long are killed when this is dropped.
    pub async fn stop(&self) {
        let ids: Vec<_> = self.nodes().keys().copied().collect();
        for id in ids {
            let _ = self.signal(id, Signal::TERM).and_then(|_| self.signal(id, Signal::CONT));
        }
        let gone = async {
            while self.nodes().values_mut().any(|node| matches!(node.try_wait(), Ok(None))) {
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
        };
        let _ = tokio::time::timeout(PATIENCE, gone).await;
    }
}

impl Drop for Demo {
    fn drop(&mut self) {
        for node in self.nodes().values_mut() {
            let _ = node.kill().and_then(|()| node.wait());
        }
    }
}
