//! `hustings check`.

use std::ffi::OsString;
use std::process::ExitCode;

use hustings_core::MemberId;
use serde_json::json;

use crate::daemon;
use crate::output::{self, Format, GOOD};
use crate::target::{File, member_id};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    file: File,
    /// Check it as this member would [default: the one whose address is this host's, if any]
    #[arg(long, value_name = "N", env = "HUSTINGS_ID", value_parser = member_id)]
    id: Option<MemberId>,
    #[command(flatten)]
    format: Format,
    /// Check too that this command could be run
    #[arg(last = true, value_name = "CMD")]
    command: Vec<OsString>,
}

pub fn run(args: &Args) -> anyhow::Result<ExitCode> {
    let (config, id) = match examine(args) {
        Ok(checked) => checked,
        Err(error) => {
            if args.format.json {
                let line = error.downcast_ref().and_then(hustings::ConfigError::line);
                let verdict =
                    json!({ "valid": false, "error": format!("{error:#}"), "line": line });
                let _ = args.format.print(&verdict, "");
            }
            return Err(error);
        }
    };
    let warnings: Vec<_> = config.warnings().iter().map(ToString::to_string).collect();
    warnings.iter().for_each(output::warn);
    let members = config.members.len();
    let voters = config.members.iter().filter(|member| member.role.votes()).count();
    let here = id.map_or(String::new(), |id| format!("; this host is member {id}"));
    let who = match &config.arbiter {
        Some(arbiter) => format!("the election {:?} at an arbiter", arbiter.name),
        None => format!("{members} listed, {voters} voting"),
    };
    args.format.print(
        &json!({ "valid": true, "id": id, "members": members, "voters": voters, "warnings": warnings }),
        format_args!(
            "{} is {GOOD}valid{GOOD:#}: {who}, lease {:?}{here}",
            args.file.config.display(),
            config.timing.lease
        ),
    )?;
    Ok(ExitCode::SUCCESS)
}

fn examine(args: &Args) -> anyhow::Result<(hustings::Config, Option<MemberId>)> {
    let config = args.file.load()?;
    let id = match config.identify(args.id) {
        Err(error) if args.id.is_some() => return Err(error.into()),
        found => found.ok(),
    };
    let stand_in = id.or(config.members.first().map(|member| member.id)).unwrap_or_default();
    daemon::examine(&config, stand_in, &args.command)?;
    Ok((config, id))
}
