//! `hustings demo`.

use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use hustings_api::{LabTiming, Record, story};
use hustings_core::{Algorithm, ElectionEvent, Event, HostEvent, Level, MAX_MEMBERS, MemberId};
use hustings_lab::{Demo, Lab, Plan, helper};
use tokio::sync::broadcast::{Receiver, error::RecvError};

use super::dashboard::{Site, from_this_host, interruption, url};
use crate::failure::Usage;
use crate::output::GOOD;

const GATHER: Duration = Duration::from_millis(60);

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true, disable_help_subcommand = true)]
pub struct Args {
    /// How many members to run; the highest nine vote
    #[arg(long, value_name = "N", default_value_t = 5)]
    #[arg(value_parser = clap::builder::RangedU64ValueParser::<u16>::new().range(1..=MAX_MEMBERS as u64))]
    nodes: u16,
    #[command(flatten)]
    site: Site,
    /// Member N's API is on this port plus N
    #[arg(long, value_name = "PORT", default_value_t = 8080)]
    base_port: u16,
    /// Begin with this algorithm: bully, ring or chang-roberts
    #[arg(long, default_value_t)]
    algorithm: Algorithm,
    /// Begin with this timing: file, or classroom, which is slow enough to watch
    #[arg(long)]
    timing: Option<LabTiming>,
    /// Begin as the classroom cluster: the bare algorithm, with no lease and no quorum, and
    /// classroom timing
    #[arg(long)]
    textbook: bool,
    /// Have PROGRAM play these members
    #[arg(long, value_name = "IDS", value_delimiter = ',', requires_all = ["textbook", "program"])]
    #[arg(value_parser = crate::target::member_id)]
    replace: Vec<MemberId>,
    /// A node of your own, which speaks the textbook engine's JSON
    #[arg(last = true, requires = "replace")]
    program: Vec<OsString>,
    #[command(subcommand)]
    helper: Option<Helper>,
}

/// The programs that the demo itself runs.
#[derive(clap::Subcommand)]
enum Helper {
    #[command(hide = true)]
    Job { store: Option<String> },
    #[command(hide = true)]
    Tether { parent: u32, program: OsString, arguments: Vec<OsString> },
    #[command(hide = true)]
    Sweep { folder: PathBuf },
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    match args.helper {
        None => crate::block_on(demo(args)),
        Some(Helper::Job { store }) => {
            crate::block_on(async { match helper::job(store).await? {} })
        }
        Some(Helper::Tether { parent, program, arguments }) => {
            match helper::tether(parent, &program, &arguments)? {}
        }
        Some(Helper::Sweep { folder }) => Ok(helper::sweep(&folder).map(|()| ExitCode::SUCCESS)?),
    }
}

async fn demo(args: Args) -> anyhow::Result<ExitCode> {
    let Args { nodes, site, base_port, algorithm, timing, textbook, replace, program, .. } = args;
    if let Some(id) = replace.iter().find(|id| !(1..=nodes.into()).contains(&id.0)) {
        return Err(Usage(format!("--replace names {id}, and the members are 1 to {nodes}")).into());
    }
    let (listener, interrupted) = (site.listen()?, interruption()?);
    let classroom = timing.map_or(textbook, |timing| timing == LabTiming::Classroom);
    let (dashboard, replaced) = (from_this_host(listener.local_addr()?), replace);
    let plan =
        Plan { nodes, base_port, algorithm, classroom, textbook, replaced, program, dashboard };
    let (demo, config) = Demo::launch(plan).map_err(|error| anyhow::anyhow!("{error}"))?;
    let (url, file) = (url(&listener)?, demo.file());
    write!(
        anstream::stdout(),
        "The dashboard is at {GOOD}{url}{GOOD:#}\n\
         {nodes} members are starting; member N's API is on 127.0.0.1:{base_port} + N. Ctrl-C ends it all.\n\
         In another terminal, try: hustings status -c {}\n\n",
        file.display()
    )?;
    let lab = Lab::new(&config, Some(demo));
    let records = lab.story();
    // A terminal that has stopped reading must not hold up the dashboard.
    std::thread::spawn(move || tell(records, &url));
    tokio::select! {
        never = site.serve(lab.clone(), listener) => match never {},
        () = interrupted => {}
    }
    if let Some(demo) = lab.demo() {
        demo.stop().await;
    }
    Ok(ExitCode::SUCCESS)
}

/// Prints the story. Members' streams arrive apart, so lines are gathered and put in order.
fn tell(mut records: Receiver<Record>, url: &str) -> std::io::Result<()> {
    let (mut out, mut reminder) = (anstream::stdout(), Some(url));
    loop {
        let mut burst = match records.blocking_recv() {
            Ok(record) => vec![record],
            Err(RecvError::Closed) => return Ok(()),
            Err(RecvError::Lagged(count)) => {
                writeln!(out, "({count} lines are left out here)")?;
                continue;
            }
        };
        std::thread::sleep(GATHER);
        burst.extend((0..records.len()).map_while(|_| records.try_recv().ok()));
        burst.sort_by_key(|record| record.at_ns);
        for record in burst.iter().filter(|record| is_story(record)) {
            writeln!(out, "{}", story(record))?;
        }
        let leading = Some(Event::Election(ElectionEvent::Leading));
        if let Some(url) = reminder.take_if(|_| burst.iter().any(|it| it.event == leading)) {
            writeln!(out, "{GOOD}There is a leader. Crash it at {url}{GOOD:#}")?;
        }
    }
}

/// What each member says of every other, or of the demo's own set-up, would bury the story.
fn is_story(record: &Record) -> bool {
    use ElectionEvent::{Formed, MemberDown, MemberUp, SettingsDiffer};
    let chatter = matches!(
        record.event,
        Some(
            Event::Election(
                MemberUp { .. } | MemberDown { .. } | SettingsDiffer { .. } | Formed { .. }
            ) | Event::Host(HostEvent::Listening { .. } | HostEvent::Caution { .. })
        )
    );
    record.level > Level::Debug && !chatter
}
