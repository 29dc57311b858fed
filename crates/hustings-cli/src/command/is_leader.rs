//! `hustings is-leader`.

use std::process::ExitCode;

use super::Asking;

pub async fn run(args: Asking) -> anyhow::Result<ExitCode> {
    let standing = args.target.reach().await?.standing;
    if args.format.json {
        // The exit status is the answer, and must not depend on whether this is read.
        let _ = args.format.print(&standing, "");
    }
    Ok(if standing.leading { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
