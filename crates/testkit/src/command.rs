//! Running a command to its end.

use std::io::Write;
use std::process::{Command, Stdio};

use crate::Must;

/// What a finished command left.
#[derive(Clone, Debug)]
pub struct Outcome {
    /// Its exit status, unless a signal ended it.
    pub code: Option<i32>,
    /// Its standard output.
    pub stdout: String,
    /// Its standard error.
    pub stderr: String,
}

impl Outcome {
    /// Whether it exited with 0.
    #[must_use]
    pub fn succeeded(&self) -> bool {
        self.code == Some(0)
    }

    /// Insists on success.
    ///
    /// # Panics
    ///
    /// If the command failed.
    #[track_caller]
    pub fn assert_success(&self) {
        assert!(self.succeeded(), "exit status {:?}\n{}{}", self.code, self.stdout, self.stderr);
    }

    /// Its standard output as JSON.
    #[must_use]
    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).must(format_args!("read JSON in {self:?}"))
    }
}

/// Runs a command to its end, with `input`, which must be short or be read first, on its stdin.
#[track_caller]
pub fn run(command: &mut Command, input: &str) -> Outcome {
    let spawned =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child = spawned.must(format_args!("start {command:?}"));
    // A command that exits without reading says why in its outcome.
    let _ = child.stdin.take().must("reach stdin").write_all(input.as_bytes());
    let output = child.wait_with_output().must(format_args!("wait for {command:?}"));
    Outcome {
        code: output.status.code(),
        stdout: String::from_utf8_lossy_owned(output.stdout),
        stderr: String::from_utf8_lossy_owned(output.stderr),
    }
}
