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

/// Refuses a word before `--`, and says where it may belong.
#[derive(clap::Args)]
struct Stray {
    #[arg(hide = true, value_name = "CMD", value_parser = misplaced)]
    _word: Option<String>,
}

const fn misplaced(_: &str) -> Result<String, &'static str> {
    Err("a command goes after `--`, and a settings file after `-c`")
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

pub fn main() -> ExitCode {
    crate::failure::report(match Command::parse() {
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

    use super::Command;

    #[test]
    fn no_two_arguments_clash() {
        Command::command().debug_assert();
    }

    #[test]
    fn a_job_or_a_file_in_the_wrong_place_is_shown_the_right_one() {
        let parse = |line: &str| Command::try_parse_from(line.split(' ')).map(drop);
        for line in ["hustings run ./billing", "hustings check my.toml"] {
            assert!(parse(line).unwrap_err().to_string().contains("goes after `--`"), "{line}");
        }
        parse("hustings run -c my.toml -- ./billing --port 1").unwrap();
    }
}
