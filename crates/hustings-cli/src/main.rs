//! The `hustings` command.

mod command;
mod failure;

use std::process::ExitCode;

fn main() -> ExitCode {
    command::main()
}
