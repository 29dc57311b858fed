//! `hustings force`.

use std::io;
use std::process::ExitCode;

use hustings_core::{Listed, MemberId};
use serde_json::json;

use crate::failure::Usage;
use crate::output::{Format, WARN};
use crate::target::{Target, member_id};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    way: Way,
    /// Do not ask for confirmation
    #[arg(short, long, global = true)]
    yes: bool,
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    format: Format,
}

#[derive(clap::Subcommand)]
enum Way {
    /// Form a new cluster from a majority of its voters, without waiting for the rest
    Form,
    /// Go on with these voters alone, after losing a majority for good
    Voters {
        /// The voters that are left
        #[arg(required = true, value_name = "N", value_delimiter = ',', value_parser = member_id)]
        members: Vec<MemberId>,
    },
    /// Keep every later term above this one, after the members' state was lost
    Floor {
        /// The highest term that anything may have seen
        term: u64,
    },
    /// Take a member's duties as gone: it is powered off, or you have stopped them by hand
    Vouch {
        /// The member whose duties are gone
        #[arg(value_name = "N", value_parser = member_id)]
        member: MemberId,
    },
}

impl Way {
    /// The request, and what the operator answers for by making it.
    fn explain(&self) -> (String, String) {
        match self {
            Self::Form => (
                "/force/form".to_owned(),
                "This forms a new cluster without the absent voters. If any of them has run before, \
                 terms may repeat and two members may lead."
                    .to_owned(),
            ),
            Self::Voters { members } => {
                let list: Vec<_> = members.iter().map(ToString::to_string).collect();
                let risk = format!(
                    "This leaves only {} to vote. If the others still run, or come back with \
                     their state, two members may lead. Power them off and wipe their state first.",
                    Listed(members)
                );
                (format!("/force/voters?members={}", list.join(",")), risk)
            }
            Self::Floor { term } => (
                format!("/force/floor?term={term}"),
                format!(
                    "This keeps every later term above {term}, and cannot be undone. A leader whose \
                     term is not above it stops its duties and stands again."
                ),
            ),
            Self::Vouch { member } => (
                format!("/force/vouch?member={member}"),
                format!(
                    "This takes the duties of member {member} as gone. If they still run, two \
                     members will act as leader."
                ),
            ),
        }
    }
}

pub async fn run(Args { way, yes, target, format }: Args) -> anyhow::Result<ExitCode> {
    let remote = target.reach_any().await?;
    let (id, (request, risk)) = (remote.id(), way.explain());
    if !yes {
        confirm(id, &risk)?;
    }
    remote.post(&request).await?;
    format.print(
        &json!({ "id": id, "forced": true }),
        format_args!("Member {id} has taken the order. `hustings status` shows what follows."),
    )?;
    Ok(ExitCode::SUCCESS)
}

fn confirm(id: MemberId, risk: &str) -> anyhow::Result<()> {
    anstream::eprint!("{WARN}{risk}{WARN:#}\nType \"yes\" to tell member {id}: ");
    let mut answer = String::new();
    if io::stdin().read_line(&mut answer)? == 0 {
        anstream::eprintln!();
        return Err(Usage("no answer, so nothing was changed; a script passes --yes".into()).into());
    }
    anyhow::ensure!(answer.trim().eq_ignore_ascii_case("yes"), "nothing was changed");
    Ok(())
}
