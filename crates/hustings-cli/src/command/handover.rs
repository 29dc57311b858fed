//! `hustings handover`.

use std::process::ExitCode;

use anyhow::{Context, bail, ensure};
use hustings_api::View;
use hustings_core::{MemberId, Reason};
use serde_json::json;

use crate::output::Format;
use crate::target::{Target, member_id};

#[derive(clap::Args)]
pub struct Args {
    /// The successor [default: the best other member]
    #[arg(long, value_name = "N", value_parser = member_id)]
    to: Option<MemberId>,
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    format: Format,
}

pub async fn run(Args { to, target, format }: Args) -> anyhow::Result<ExitCode> {
    let remote = target.reach_any().await?;
    let before = remote.status().await?;
    let from = before.status.leader;
    let stays = to.is_some() && to == from;
    if let Some(id) = stuck(&before).filter(|_| !stays) {
        bail!(
            "the lead stays, since member {id} says that its duties may still run, and no successor \
             would start. First {}",
            Reason::Stuck.remedy()
        );
    }
    remote.post(&to.map_or("/handover".to_owned(), |to| format!("/handover?to={to}"))).await?;
    let moved = |View { status, lead, .. }: &View| {
        // Of its own leadership, a member can tell whether the duties are up too.
        let up = status.leader.is_some_and(|leader| leader != status.id || lead.is_some());
        up && (stays || status.term > before.status.term)
    };
    let after = remote.wait_for(|view| stuck(view).is_some() || moved(view)).await?;
    let after = after.context("no successor leads yet; `hustings status` says why")?;
    if let Some(id) = stuck(&after).filter(|_| !stays) {
        bail!(
            "member {id} could not stop its duties, so they may still run and no successor starts; \
             its log has the cause. To go on, {}",
            Reason::Stuck.remedy()
        );
    }
    let after = after.status;
    let (leader, term) = (after.leader.unwrap_or_default(), after.term);
    ensure!(
        to.map_or(after.leader != from, |to| to == leader),
        "the handover did not hold: member {leader} leads, in term {term}; see `hustings status`"
    );
    format.print(
        &json!({ "from": from, "leader": leader, "term": term }),
        format_args!("Member {leader} leads, in term {term}."),
    )?;
    Ok(ExitCode::SUCCESS)
}

/// A member that says that its duties may still run. No successor starts while it does.
fn stuck(view: &View) -> Option<MemberId> {
    view.status.members.iter().find(|member| member.reason == Some(Reason::Stuck)).map(|it| it.id)
}
