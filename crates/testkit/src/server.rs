//! A background process that can be killed and started again.

use std::path::PathBuf;
use std::process::Command;

use crate::{Process, Signal};

#[derive(Debug)]
pub(crate) struct Server {
    command: Command,
    log: PathBuf,
    pub process: Process,
}

impl Server {
    pub fn start(command: Command, log: PathBuf) -> Self {
        Self { process: Process::spawn(&command, &log), command, log }
    }

    pub fn kill(&mut self) {
        self.process.pid().signal(Signal::KILL);
        self.process.wait();
    }

    pub fn revive(&mut self) {
        self.process = Process::spawn(&self.command, &self.log);
    }
}
