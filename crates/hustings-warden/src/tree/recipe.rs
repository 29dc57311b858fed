//! What to run, and in what surroundings.

use std::ffi::OsString;
use std::fs::File;
use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::time::Duration;
use std::{env, io};

use hustings_sys::process::Program;
use rustix::io::fcntl_dupfd_cloexec;
use rustix::stdio::{dup2_stderr, dup2_stdin, dup2_stdout};

use super::find_program;
use crate::node::DESCRIPTORS_VARIABLE;

pub const ID_VARIABLE: &str = "HUSTINGS_ID";
const TERM_VARIABLE: &str = "HUSTINGS_TERM";

/// What a tree is for, which decides what becomes of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Bound to the lease. If the warden dies, it has `grace` to stop.
    Job { grace: Duration },
    /// What it leaves running is left alone, if it succeeds. One that promotes is bound to the
    /// lease until then. One that demotes runs on if the warden dies.
    Hook { promotes: bool },
    /// Nothing outlives its first process.
    Agent,
}

impl Kind {
    pub const fn is_leased(self) -> bool {
        matches!(self, Self::Job { .. } | Self::Hook { promotes: true })
    }
}

/// Standard input, output and error. Those that are not given are the user's.
#[derive(Debug, Default)]
pub struct Streams(pub [Option<OwnedFd>; 3]);

impl Streams {
    /// No input, and all output among the logs.
    pub fn logged() -> io::Result<Self> {
        let logs = fcntl_dupfd_cloexec(io::stderr(), 0)?;
        Ok(Self([Some(File::open("/dev/null")?.into()), Some(logs), None]))
    }

    pub(super) fn none() -> io::Result<Self> {
        let null = || File::open("/dev/null").map(|null| Some(null.into()));
        Ok(Self([null()?, null()?, null()?]))
    }

    pub(super) fn numbers(&self) -> impl Iterator<Item = RawFd> {
        self.0.iter().flatten().map(AsRawFd::as_raw_fd)
    }

    /// Makes them the calling process's.
    pub(super) fn install(self) -> io::Result<()> {
        let [input, output, error] = self.0;
        input.map(dup2_stdin).transpose()?;
        output.map(dup2_stdout).transpose()?;
        error.map(dup2_stderr).transpose()?;
        Ok(())
    }
}

#[derive(Debug)]
pub struct Recipe {
    pub kind: Kind,
    pub command: Vec<OsString>,
    /// Added to the user's environment.
    pub variables: Vec<(&'static str, String)>,
    pub streams: Streams,
}

impl Recipe {
    pub(super) fn program(&self) -> io::Result<Program> {
        let name = self.command.first().cloned().unwrap_or_default();
        let path = find_program(&name).map_err(io::Error::other)?;
        let term = (self.kind != Kind::Agent).then_some(TERM_VARIABLE);
        let ours = |name: &OsString| {
            let added = self.variables.iter().map(|&(name, _)| name);
            added.chain([TERM_VARIABLE, DESCRIPTORS_VARIABLE]).any(|ours| name == ours)
        };
        let added = self.variables.iter().map(|(name, value)| (name.into(), value.into()));
        let environment: Vec<_> =
            env::vars_os().filter(|(name, _)| !ours(name)).chain(added).collect();
        Program::new(&path, &self.command, &environment, term)
    }
}
