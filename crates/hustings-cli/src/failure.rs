//! Errors that set the exit status.

use std::io::{self, Write};
use std::process::ExitCode;

use anstyle::AnsiColor;
use hustings_api::Plain;
use hustings_warden::PlanError;

/// Wrong usage or settings: the command exits with status 2.
#[derive(Debug)]
pub struct Usage(pub String);

impl std::fmt::Display for Usage {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Usage {}

/// Prints the error, if there is one, and gives the exit status.
pub fn report(outcome: anyhow::Result<ExitCode>) -> ExitCode {
    let error = match outcome {
        Ok(code) => return code,
        Err(error) => error,
    };
    // Whoever read our output has seen enough, as `head` does.
    if error.downcast_ref::<io::Error>().is_some_and(|e| e.kind() == io::ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    let red = AnsiColor::Red.on_default().bold();
    let settings = wrong_settings(&error);
    // Wrong settings are shown with their line, which their alternate form leaves out.
    let text = settings.map_or_else(|| format!("{error:#}"), ToString::to_string);
    let lines: Vec<_> = text.lines().map(|line| Plain(line).to_string()).collect();
    let _ = writeln!(anstream::stderr(), "{red}error:{red:#} {}", lines.join("\n"));
    let usage = settings.is_some() || error.is::<Usage>() || error.is::<PlanError>();
    ExitCode::from(if usage { 2 } else { 1 })
}

/// The error for a log or the API. It never quotes the settings file, which others may not read.
pub fn one_line(error: &anyhow::Error) -> String {
    wrong_settings(error).map_or_else(|| format!("{error:#}"), |settings| format!("{settings:#}"))
}

fn wrong_settings(error: &anyhow::Error) -> Option<&hustings::ConfigError> {
    match error.downcast_ref() {
        Some(hustings::Error::Config(settings)) => Some(settings),
        _ => error.downcast_ref(),
    }
}
