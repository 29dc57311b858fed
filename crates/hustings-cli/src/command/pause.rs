//! `hustings pause` and `hustings resume`.

use std::process::ExitCode;

use anyhow::Context;
use hustings_core::Reason;
use serde_json::json;

use super::Asking;
use crate::output;

/// Returns once the member's duties are gone, so that maintenance can begin.
pub async fn pause(args: Asking) -> anyhow::Result<ExitCode> {
    let remote = args.target.reach().await?;
    let id = remote.id();
    remote.post("/pause").await?;
    // A member keeps the lease, and so follows itself, until its duties are over.
    let idle = remote.wait_for(|view| view.own().is_none_or(|own| own.follows != Some(id))).await?;
    let view = idle.with_context(|| format!("member {id} is paused, but is still stopping"))?;
    if let Some(stuck @ Reason::Stuck) = view.own().and_then(|own| own.reason) {
        anyhow::bail!("member {id} is paused, but {stuck}; {}", stuck.remedy());
    }
    if !view.status.members.iter().any(|member| member.eligible) {
        output::warn("no other member can lead; `hustings status` says why");
    }
    args.format.print(
        &json!({ "id": id, "paused": true }),
        format_args!("Member {id} is paused: it votes, and does not lead until `hustings resume`."),
    )?;
    Ok(ExitCode::SUCCESS)
}

pub async fn resume(args: Asking) -> anyhow::Result<ExitCode> {
    let remote = args.target.reach().await?;
    let id = remote.id();
    remote.post("/resume").await?;
    let text = format_args!("Member {id} is not paused.");
    args.format.print(&json!({ "id": id, "paused": false }), text)?;
    Ok(ExitCode::SUCCESS)
}
