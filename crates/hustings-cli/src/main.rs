//! The `hustings` command.

mod api;
mod command;
mod daemon;
mod failure;
mod helper;
mod output;
mod target;

use std::io;
use std::process::ExitCode;

fn main() -> ExitCode {
    helper::main().unwrap_or_else(command::main)
}

/// Runs `work` on a runtime of one thread. A name lookup that hangs does not delay the return.
fn block_on<T>(work: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    let runtime = runtime()?;
    let outcome = runtime.block_on(work);
    runtime.shutdown_background();
    outcome
}

fn runtime() -> io::Result<tokio::runtime::Runtime> {
    let mut builder = tokio::runtime::Builder::new_current_thread();
    builder.enable_all().max_io_events_per_tick(128).build()
}
