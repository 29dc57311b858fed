//! The commands, a file each.

mod dashboard;
mod demo;
mod sim;

use std::process::ExitCode;

use clap::Parser;

#[derive(Parser)]
enum Command {
    Demo(demo::Args),
    Dashboard(dashboard::Args),
    Sim(sim::Args),
}

pub fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Demo(args) => demo::run(args),
        Command::Dashboard(args) => dashboard::run(args),
        Command::Sim(args) => sim::run(args),
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}
