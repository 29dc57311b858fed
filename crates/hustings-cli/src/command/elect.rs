//! `hustings elect`.

use std::process::ExitCode;

use serde_json::json;

use super::Asking;

pub async fn run(args: Asking) -> anyhow::Result<ExitCode> {
    let remote = args.target.reach_any().await?;
    remote.post("/election").await?;
    let id = remote.id();
    args.format.print(&json!({ "id": id }), format_args!("Member {id} started an election."))?;
    Ok(ExitCode::SUCCESS)
}
