//! The commands, a file each.

mod check;
mod dashboard;
mod demo;
mod elect;
mod force;
mod handover;
mod init;
mod is_leader;
mod keygen;
mod manual;
mod pause;
mod run;
mod sim;
mod status;
mod watch;

use std::process::ExitCode;

use clap::Parser;
use clap::error::{ContextKind, ContextValue, ErrorKind};

use crate::block_on;
use crate::output::Format;
use crate::target::Target;

/// The arguments of a command that needs only a member to ask.
#[derive(clap::Args)]
struct Asking {
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    format: Format,
}

/// Keeps a job, a floating IP or a role on exactly one of several hosts
#[derive(Parser)]
#[command(name = "hustings", version)]
#[command(after_help = "Exit status: 0 done, 1 failed or \"no\", 2 wrong usage or settings.")]
enum Command {
    /// Write a settings file and a key for these hosts
    Init(init::Args),
    /// Write a new key
    Keygen(keygen::Args),
    /// Validate the settings file, with no side effects
    Check(check::Args),
    /// Run a member and, while it leads, a command
    Run(run::Args),
    /// Show the whole cluster as one member sees it
    Status(Asking),
    /// Exit with 0 if this host's member leads, and with 1 if not
    IsLeader(Asking),
    /// Print events as they happen
    Watch(watch::Args),
    /// Move the lead in order, and wait for the outcome
    Handover(handover::Args),
    /// Have this host's member vote but not lead, also after a restart
    Pause(Asking),
    /// Let a paused member lead again
    Resume(Asking),
    /// Run the election algorithm now; it unseats no leader
    Elect(Asking),
    /// Override a safeguard, to free a cluster that is stuck
    Force(force::Args),
    /// Run a cluster on this host, with sample jobs and the dashboard
    Demo(demo::Args),
    /// Serve the dashboard for the cluster in the file
    Dashboard(dashboard::Args),
    /// Count, compare, play and explore elections in the simulator
    Sim(sim::Args),
    /// Print a shell's completion script
    Completions(manual::Completions),
    /// Write the man pages
    #[command(hide = true)]
    Man(manual::Pages),
}

/// Says where a word may belong that stands before the `--` of `run` or `check`.
fn with_tip(mut error: clap::Error) -> clap::Error {
    let said = |kind| error.get(kind).map_or_default(ToString::to_string);
    if error.kind() == ErrorKind::UnknownArgument
        && said(ContextKind::Usage).contains("-- <CMD>")
        && !said(ContextKind::InvalidArg).starts_with('-')
    {
        let tip = "a command goes after `--`, and a settings file after `-c`";
        error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
    }
    error
}

/// The kernel gives a container's first process no signal that it has not asked for.
fn end_at_signals_as_init() {
    if rustix::process::getpid().is_init() {
        let end = async {
            dashboard::interruption()?.await;
            std::process::exit(1)
        };
        let _ = std::thread::Builder::new().spawn(|| block_on::<()>(end));
    }
}

pub fn main() -> ExitCode {
    hustings_sys::process::reset_signals();
    let command = Command::try_parse().unwrap_or_else(|error| with_tip(error).exit());
    if !matches!(command, Command::Run(_) | Command::Demo(_) | Command::Dashboard(_)) {
        end_at_signals_as_init();
    }
    crate::failure::report(match command {
        Command::Init(args) => init::run(&args),
        Command::Keygen(args) => keygen::run(&args),
        Command::Check(args) => check::run(&args),
        Command::Run(args) => run::run(args),
        Command::Status(args) => block_on(status::run(args)),
        Command::IsLeader(args) => block_on(is_leader::run(args)),
        Command::Watch(args) => block_on(watch::run(args)),
        Command::Handover(args) => block_on(handover::run(args)),
        Command::Pause(args) => block_on(pause::pause(args)),
        Command::Resume(args) => block_on(pause::resume(args)),
        Command::Elect(args) => block_on(elect::run(args)),
        Command::Force(args) => block_on(force::run(args)),
        Command::Demo(args) => demo::run(args),
        Command::Dashboard(args) => dashboard::run(args),
        Command::Sim(args) => sim::run(args),
        Command::Completions(args) => manual::completions(&args),
        Command::Man(args) => manual::pages(&args),
    })
}

#[cfg(test)]
mod tests {
    use clap::{CommandFactory, Parser};

    use super::{Command, with_tip};

    #[test]
    fn no_two_arguments_clash() {
        Command::command().debug_assert();
    }

    #[test]
    fn a_job_or_a_file_in_the_wrong_place_is_shown_the_right_one() {
        let tipped = |line: &str| {
            let error = Command::try_parse_from(format!("hustings {line}").split(' ')).err();
            with_tip(error.unwrap()).to_string().contains("goes after `--`")
        };
        assert_eq!(["run ./job", "run --id 1 ./job", "check my.toml"].map(tipped), [true; 3]);
        assert_eq!(["run --onse", "status 1"].map(tipped), [false; 2]);
    }
}
