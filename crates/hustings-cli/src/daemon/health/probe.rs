//! One run of a health check.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::process::Stdio;

use hustings::blocking::off_thread;
use hustings::{Config, HealthCheck, Probe};
use hustings_api::Client;
use hustings_core::MemberId;
use hustings_warden::{WITHHELD, check_command};
use rustix::process::{Pid, Signal, WaitOptions, getpid, kill_process_group, waitpgid};
use tokio::net::unix::pipe;
use tokio::process::{Child, Command};

const WHAT: &str = "the health check";
/// How much of a command's output is kept, to say why it failed.
const EXCERPT: usize = 200;

/// What a check found.
pub struct Outcome {
    pub passed: bool,
    pub detail: String,
    /// The start of what a command printed. It may hold a secret, so only the log gets it.
    pub output: String,
}

impl Outcome {
    pub const fn new(passed: bool, detail: String) -> Self {
        Self { passed, detail, output: String::new() }
    }
}

/// Refuses a check that could never run.
pub fn check_program(config: &Config) -> anyhow::Result<()> {
    if let Some(HealthCheck { probe: Probe::Command(argv), .. }) = &config.health {
        check_command(WHAT, argv)?;
    }
    Ok(())
}

pub async fn run(check: &HealthCheck, id: MemberId) -> Outcome {
    let failed = |detail| Outcome::new(false, detail);
    let outcome = tokio::time::timeout(check.timeout, async {
        match &check.probe {
            Probe::Command(argv) => {
                command(argv, id).await.unwrap_or_else(|error| failed(error.to_string()))
            }
            Probe::Http { endpoint, target } => {
                match Client::new(endpoint.to_string(), check.timeout).probe(target).await {
                    Ok(status) => {
                        let passed = status.is_success() || status.is_redirection();
                        Outcome::new(passed, format!("{endpoint} answered {status}"))
                    }
                    Err(error) => failed(format!("{endpoint}: {error}")),
                }
            }
            Probe::Tcp(endpoint) => match hustings_api::connect(&endpoint.to_string()).await {
                Ok(_) => Outcome::new(true, format!("{endpoint} takes connections")),
                Err(error) => failed(format!("{endpoint}: {error}")),
            },
        }
    });
    outcome.await.unwrap_or_else(|_| failed(format!("no result within {:?}", check.timeout)))
}

/// A command in a process group of its own, all of which is killed when this is dropped.
struct Group {
    child: Child,
    id: Option<Pid>,
}

impl Group {
    fn spawn(argv: &[String], member: MemberId, output: io::PipeWriter) -> io::Result<Self> {
        let mut command = Command::new(check_command(WHAT, argv).map_err(io::Error::other)?);
        command.args(&argv[1..]).env("HUSTINGS_ID", member.to_string());
        for secret in WITHHELD {
            command.env_remove(secret);
        }
        command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output);
        let child = command.process_group(0).spawn()?;
        let id = child.id().and_then(|id| Pid::from_raw(id.cast_signed()));
        Ok(Self { child, id })
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        let Some(id) = self.id else { return };
        // The first process of a container inherits the orphans.
        if kill_process_group(id, Signal::KILL).is_ok() && getpid().is_init() {
            let reap = move || while waitpgid(id, WaitOptions::empty()).is_ok() {};
            let _ = std::thread::Builder::new().spawn(reap);
        }
    }
}

async fn command(argv: &[String], id: MemberId) -> io::Result<Outcome> {
    let (reader, writer) = io::pipe()?;
    let argv = argv.to_vec();
    // Starting a program reads the disk, which may hang.
    let mut group = off_thread(move || Group::spawn(&argv, id, writer)).await??;
    let output = pipe::Receiver::from_owned_fd(OwnedFd::from(reader))?;
    let mut excerpt = Vec::new();
    let status = loop {
        tokio::select! {
            Ok(()) = read_some(&output, &mut excerpt) => {}
            status = group.child.wait() => break status?,
        }
    };
    // The runtime may hear of the exit before it hears of the last output.
    let _ = File::from(output.into_nonblocking_fd()?)
        .take(room(&excerpt) as u64)
        .read_to_end(&mut excerpt);
    let output = String::from_utf8_lossy(&excerpt).split_whitespace().collect::<Vec<_>>().join(" ");
    Ok(Outcome { passed: status.success(), detail: status.to_string(), output })
}

fn room(excerpt: &[u8]) -> usize {
    EXCERPT - excerpt.len()
}

/// Keeps the start of the output, and throws the rest away so that the command is not held up.
async fn read_some(output: &pipe::Receiver, excerpt: &mut Vec<u8>) -> io::Result<()> {
    let mut buffer = vec![0; 4096];
    tokio::task::consume_budget().await;
    output.readable().await?;
    match output.try_read(&mut buffer) {
        Ok(0) => return Err(io::ErrorKind::UnexpectedEof.into()),
        Ok(count) => excerpt.extend(&buffer[..count.min(room(excerpt))]),
        Err(_) => {}
    }
    Ok(())
}
