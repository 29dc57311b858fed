//! `hustings run`.

use std::ffi::OsString;
use std::process::ExitCode;

use hustings_api::LabTiming;
use hustings_core::Algorithm;
use hustings_lab::Switches;

use crate::daemon::{self, LogFormat, Options};
use crate::target::Target;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,
    /// This member's priority, where an arbiter stands in for the list of members
    #[arg(long, value_name = "N", env = "HUSTINGS_PRIORITY", allow_negative_numbers = true)]
    priority: Option<i32>,
    /// When CMD ends, exit with its status; the next leader still runs its own
    #[arg(long, requires = "command")]
    once: bool,
    /// The form of the log, which goes to stderr
    #[arg(long, value_name = "FORMAT", env = "HUSTINGS_LOG_FORMAT", ignore_case = true)]
    #[arg(value_enum, default_value_t)]
    log_format: LogFormat,
    /// Let anyone who reaches the API control this member and inject faults; never in production
    #[arg(long)]
    lab: bool,
    /// Begin with this algorithm: bully, ring or chang-roberts
    #[arg(long, requires = "lab")]
    algorithm: Option<Algorithm>,
    /// Begin with this timing: file or classroom
    #[arg(long, requires = "lab")]
    timing: Option<LabTiming>,
    /// Begin with the textbook engine, which has no lease and no quorum, and classroom timing
    #[arg(long, requires = "lab", value_name = "BOOL", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "true", value_parser = clap::builder::BoolishValueParser::new())]
    textbook: Option<bool>,
    /// A word of the command that plays this member under the textbook engine
    #[arg(long, requires = "lab", hide = true, allow_hyphen_values = true)]
    played_by: Vec<OsString>,
    /// The job, which runs while this member leads, with `HUSTINGS_ID` and `HUSTINGS_TERM` set
    #[arg(last = true, value_name = "CMD")]
    command: Vec<OsString>,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let Args { target, priority, once, log_format, lab, algorithm, timing, command, .. } = args;
    let classroom = timing.map(|timing| timing == LabTiming::Classroom);
    let switches = Switches { algorithm, classroom, quorum: None };
    let lab = lab.then(|| (switches.over(Switches::textbook(args.textbook)), args.played_by));
    crate::block_on(daemon::run(Options { target, priority, once, log_format, lab, command }))
}
