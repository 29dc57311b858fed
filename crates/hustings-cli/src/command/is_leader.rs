//! `hustings is-leader`.

use std::process::ExitCode;

use crate::output::Format;
use crate::target::Target;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    format: Format,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let standing = args.target.reach().await?.standing;
    if args.format.json {
        // The exit status is the answer, and must not depend on whether this is read.
        let _ = args.format.print(&standing, "");
    }
    Ok(if standing.leading { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
