//! Finds what is wrong with a plan before it is needed.

use std::ffi::OsStr;
use std::fs::File;
use std::io::Read;
use std::net::IpAddr;
use std::path::{Path, PathBuf};

use hustings_core::MemberId;
use hustings_sys::process::confine_fixes_user;
use hustings_sys::watchdog::is_nowayout;
use rustix::fs::Mode;
use rustix::process::geteuid;
use rustix::thread::{CapabilitySet, capabilities};

use super::Plan;
use crate::channel::{LONGEST_MESSAGE, encode};
use crate::duty::Addresses;
use crate::fence::{Input, Metadata};
use crate::tree::{Unrunnable, find_program};

/// Why a plan cannot be carried out.
#[derive(Debug, thiserror::Error)]
pub enum PlanError {
    /// The job, a hook or a fence agent cannot be run.
    #[error("{what} cannot be run: {reason}")]
    Command {
        /// Which one.
        what: String,
        /// Why not.
        reason: String,
    },
    /// A fence agent cannot be given one of its options, or cannot be trusted.
    #[error("the fence device of member {member} cannot be used: {reason}")]
    FenceOption {
        /// The device's target.
        member: MemberId,
        /// Why not. It never holds an option's value.
        reason: String,
    },
    /// The watchdog could never be disarmed.
    #[error(
        "the watchdog {0} has nowayout set, so every stop would reset this host; load its driver \
         with nowayout=0"
    )]
    NoWayOut(PathBuf),
    /// A floating IP would cost a host an address or a route of its own.
    #[error("{0}")]
    FloatingIp(String),
    /// The process may not move addresses.
    #[error(
        "floating IPs need {0}; run as root, or set AmbientCapabilities=CAP_NET_ADMIN CAP_NET_RAW \
         in the systemd unit"
    )]
    Capabilities(String),
    /// The job would become another user, whom this one cannot kill.
    #[error(
        "the job's program {0} is set-user-ID, and a job that changes its user could not be \
         stopped; run hustings as the user that the job needs, or as root"
    )]
    ChangesUser(PathBuf),
    /// The plan does not fit in one message to the warden.
    #[error(
        "the job's arguments, the hooks and the fence options take {} KiB, and the limit is {} KiB",
        .0.div_ceil(1024), LONGEST_PLAN / 1024
    )]
    TooLarge(usize),
}

/// The rest of a message is for what is sent along with the plan.
const LONGEST_PLAN: usize = LONGEST_MESSAGE - 4096;
/// This much of a fence agent is read.
const LONGEST_SCRIPT: u64 = 256 << 10;

impl Plan {
    /// Checks the plan against this host's files. It runs nothing, and opens no watchdog.
    ///
    /// # Errors
    /// The first thing that is wrong.
    pub fn check(&self) -> Result<(), PlanError> {
        if let Some(job) = &self.job {
            check_command("the job", job)?;
        }
        for (name, hook) in [("promote", &self.hooks.promote), ("demote", &self.hooks.demote)] {
            if let Some(hook) = hook {
                check_command(&format!("the {name} hook"), hook)?;
            }
        }
        for fence in &self.fences {
            let member = fence.member;
            let agent =
                check_command(&format!("the fence agent of member {member}"), &[&fence.agent])?;
            let usable = check_agent(&agent).and_then(|()| Input::read(fence));
            usable.map_err(|reason| PlanError::FenceOption { member, reason })?;
        }
        if let Some(watchdog) = self.watchdog.as_ref().filter(|dog| is_nowayout(&dog.device)) {
            return Err(PlanError::NoWayOut(watchdog.device.clone()));
        }
        match encode(self).len() {
            ..=LONGEST_PLAN => Ok(()),
            size => Err(PlanError::TooLarge(size)),
        }
    }

    /// Checks that no floating IP is a host's own address: one of this host's, or one that a
    /// member's name resolves to, as given in `named`.
    ///
    /// # Errors
    /// The first that is.
    pub fn check_addresses(&self, named: &[(MemberId, IpAddr)]) -> Result<(), PlanError> {
        let mut addresses = Addresses::default();
        addresses.set(&self.floating_ips);
        for &(member, ip) in named {
            // A host's own name may resolve to every address that it has at the moment.
            if self.floating_ips.iter().any(|it| it.address == ip) && !addresses.is_placed_here(ip)
            {
                return Err(PlanError::FloatingIp(format!(
                    "the floating IP {ip} is the address of member {member}; a floating IP needs \
                     an address of its own"
                )));
            }
        }
        addresses.check_harmless().map_err(PlanError::FloatingIp)
    }

    /// Checks that this process has the capabilities that the plan needs, and could kill its job.
    ///
    /// # Errors
    /// Those that it lacks.
    pub fn check_privileges(&self) -> Result<(), PlanError> {
        let program = self.job.as_ref().and_then(|job| find_program(job.first()?).ok());
        if let Some(program) = program.filter(|it| confine_fixes_user() && changes_user(it)) {
            return Err(PlanError::ChangesUser(program));
        }
        let held = capabilities(None).map_or(CapabilitySet::empty(), |sets| sets.effective);
        let needed =
            [(CapabilitySet::NET_ADMIN, "CAP_NET_ADMIN"), (CapabilitySet::NET_RAW, "CAP_NET_RAW")];
        let missing: Vec<_> =
            needed.iter().filter(|(one, _)| !held.contains(*one)).map(|&(_, name)| name).collect();
        if self.floating_ips.is_empty() || missing.is_empty() {
            return Ok(());
        }
        Err(PlanError::Capabilities(missing.join(" and ")))
    }
}

fn changes_user(program: &Path) -> bool {
    rustix::fs::stat(program).is_ok_and(|file| {
        Mode::from_raw_mode(file.st_mode).contains(Mode::SUID) && file.st_uid != geteuid().as_raw()
    })
}

/// Refuses an agent whose file shows that its `off` proves nothing. Before a shot it is also asked.
fn check_agent(path: &Path) -> Result<(), String> {
    let path = path.canonicalize().unwrap_or_else(|_| path.into());
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let mut text = Vec::new();
    // A program need not be readable.
    let _ = File::open(&path).and_then(|file| file.take(LONGEST_SCRIPT).read_to_end(&mut text));
    let script = if text.starts_with(b"#!") { &text[..] } else { &[] };
    Metadata::flaw_in_program(&name, script).map_or(Ok(()), |flaw| Err(format!("{name} {flaw}")))
}

/// Finds the program of a command, which an error calls `what`.
///
/// # Errors
/// If it could not be run.
pub fn check_command(what: &str, words: &[impl AsRef<OsStr>]) -> Result<PathBuf, PlanError> {
    let found = match words.first() {
        None => Err(Unrunnable::Empty),
        Some(_) if words.iter().any(|word| word.as_ref().as_encoded_bytes().contains(&0)) => {
            Err(Unrunnable::ZeroByte)
        }
        Some(program) => find_program(program.as_ref()),
    };
    found.map_err(|reason| PlanError::Command { what: what.to_owned(), reason: reason.to_string() })
}
