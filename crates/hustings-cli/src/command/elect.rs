//! `hustings elect`.

use std::process::ExitCode;

use serde_json::json;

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
    let remote = args.target.reach_any().await?;
    remote.post("/election").await?;
    let id = remote.id();
    args.format.print(&json!({ "id": id }), format_args!("Member {id} started an election."))?;
    Ok(ExitCode::SUCCESS)
}
