//! `hustings sim count`.

use std::process::ExitCode;
use std::str::FromStr;
use std::time::Duration;

use hustings_core::textbook::Variant;
use hustings_core::{Algorithm, MemberId};
use hustings_sim::{Count, CountError, Election, Formula};
use serde::Serialize;

use super::list::List;
use super::picture::Pictures;
use super::{Counting, table, usage};
use crate::output::Format;

/// The most members for which each is tried as the starter.
const MAX_TABLE: usize = 500;

#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("members").args(["nodes", "ids"]).required(true)))]
#[command(after_help = format!(
    "Limits: {} members, {MAX_TABLE} without --initiator, {} in a diagram.\n\
     Example: hustings sim count --nodes 6 --crash 6",
    Election::MAX_MEMBERS,
    Election::MAX_TRACED
))]
pub struct Args {
    /// bully, ring or chang-roberts
    #[arg(long, default_value_t)]
    algorithm: Algorithm,
    /// Members with ids 1 to N
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    nodes: Option<u32>,
    /// The members' ids in ring order, such as 3,32,5 or 0..7
    #[arg(long, value_name = "LIST")]
    ids: Option<List>,
    /// The members that are down
    #[arg(long, value_name = "LIST")]
    crash: Vec<List>,
    /// The members that start at once, or all; without it, a row for each single starter
    #[arg(long, value_name = "LIST")]
    initiator: Vec<Initiators>,
    /// What counts as a message
    #[arg(long, default_value = "textbook", ignore_case = true)]
    convention: Counting,
    #[command(flatten)]
    variant: Variants,
    /// The messages that the network loses, by their numbers in the order of sending, from 1
    #[arg(long, value_name = "LIST", requires = "initiator")]
    lose: Vec<List>,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    pictures: Pictures,
}

/// With no list, every live member.
#[derive(Clone)]
struct Initiators(Option<List>);

impl FromStr for Initiators {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Ok(Self(if text.eq_ignore_ascii_case("all") { None } else { Some(text.parse()?) }))
    }
}

#[derive(Serialize)]
struct Row {
    initiators: Vec<MemberId>,
    #[serde(flatten)]
    count: Count,
    formula: Option<Formula>,
}

pub fn run(args: &Args) -> anyhow::Result<ExitCode> {
    if args.lose.iter().any(|list| list.0.contains(&0)) {
        return Err(usage("there is no message 0; --lose counts from 1").into());
    }
    let election = args.election().map_err(usage)?;
    let one_election = !args.initiator.is_empty();
    if args.pictures.paths().next().is_some() {
        if !one_election {
            return Err(usage("a diagram shows one election; add --initiator").into());
        }
        args.pictures.draw(&election.trace().map_err(usage)?, Duration::ZERO, Duration::MAX)?;
    }
    if one_election {
        let row = row(&election).map_err(usage)?;
        if !args.pictures.take_stdout() {
            args.format.print(&row, text(&election, std::slice::from_ref(&row)))?;
        }
    } else {
        let rows = each_starter(&election)?;
        args.format.print(&rows, text(&election, &rows))?;
    }
    Ok(ExitCode::SUCCESS)
}

impl Args {
    fn election(&self) -> Result<Election, CountError> {
        let nodes = self.nodes.unwrap_or(0);
        let (count, limit) = (nodes as usize, Election::MAX_MEMBERS);
        if count > limit {
            return Err(CountError::TooMany { count, limit });
        }
        let mut election = Election {
            algorithm: self.algorithm,
            ids: (1..=nodes).map(MemberId).chain(self.ids.iter().flat_map(List::ids)).collect(),
            crashed: self.crash.iter().flat_map(List::ids).collect(),
            initiators: Vec::new(),
            convention: self.convention.into(),
            variant: self.variant.into(),
            dropped: self.lose.iter().flat_map(|it| &it.0).map(|&n| n as usize - 1).collect(),
        };
        for Initiators(list) in &self.initiator {
            let named = list.as_ref().map_or_else(|| election.live(), |list| list.ids().collect());
            election.initiators.extend(named);
        }
        for ids in [&mut election.crashed, &mut election.initiators] {
            ids.sort_unstable();
            ids.dedup();
        }
        Ok(election)
    }
}

fn row(election: &Election) -> Result<Row, CountError> {
    let (count, initiators) = (election.count()?, election.initiators.clone());
    Ok(Row { initiators, count, formula: election.formula() })
}

fn each_starter(election: &Election) -> anyhow::Result<Vec<Row>> {
    let (count, live) = (election.ids.len(), election.live());
    if count > MAX_TABLE {
        let problem = format!(
            "{count} members are too many for a row each; the limit is {MAX_TABLE}, \
             so name the starter with --initiator"
        );
        return Err(usage(problem).into());
    }
    if live.is_empty() {
        return Err(usage(CountError::NoInitiator).into());
    }
    let from = |id| row(&Election { initiators: vec![id], ..election.clone() }).map_err(usage);
    Ok(live.into_iter().map(from).collect::<Result<_, _>>()?)
}

/// A heading, and its cell in a row.
type Column<'a> = (&'a str, fn(&Row) -> String);

fn text(election: &Election, rows: &[Row]) -> String {
    let bully = election.algorithm == Algorithm::Bully;
    let formula = rows.first().and_then(|row| row.formula.as_ref());
    let columns: [(bool, Column<'_>); 12] = [
        (true, ("STARTER", |row| starters(&row.initiators))),
        (true, ("LEADER", |row| row.count.leader.map_or("none".into(), |id| id.to_string()))),
        (true, ("ELECTION", |row| row.count.messages.election.to_string())),
        (bully, ("OK", |row| row.count.messages.ok.to_string())),
        (true, ("COORDINATOR", |row| row.count.messages.coordinator.to_string())),
        (true, ("TOTAL", |row| row.count.messages.total.to_string())),
        (
            formula.is_some(),
            (formula.map_or("", |it| it.text), |row| {
                row.formula.as_ref().map_or_else(String::new, |it| it.value.to_string())
            }),
        ),
        (true, ("BYTES", |row| row.count.bytes.to_string())),
        (true, ("DELAYS", |row| row.count.delays.to_string())),
        (election.algorithm == Algorithm::Ring, ("IDS", |row| row.count.ids_carried.to_string())),
        (!bully, ("ACKS", |row| row.count.acks.to_string())),
        (!election.crashed.is_empty(), ("TO DEAD", |row| row.count.to_dead.to_string())),
    ];
    let columns = || columns.iter().filter(|(shown, _)| *shown).map(|(_, column)| column);
    let header = columns().map(|&(heading, _)| heading.to_owned()).collect();
    let cells = rows.iter().map(|row| columns().map(|(_, cell)| cell(row)).collect());
    let mut lines = vec![table(header, cells), String::new()];
    lines.extend(formula.map(|it| format!("{}: {}.", it.text, it.legend)));
    lines.push(format!(
        "The total {} sends to dead members{}. A wait for an answer takes {} delays.",
        if election.counts_the_dead() { "includes" } else { "leaves out" },
        if bully { "" } else { ", and has no acks" },
        Election::TIMEOUT
    ));
    lines.join("\n")
}

fn starters(ids: &[MemberId]) -> String {
    if ids.len() > 5 {
        return format!("{} members", ids.len());
    }
    ids.iter().map(ToString::to_string).collect::<Vec<_>>().join(",")
}

/// The points on which books differ, as arguments.
#[derive(Clone, Copy, clap::Args)]
pub struct Variants {
    /// Send no ELECTION to the coordinator that was found dead
    #[arg(long)]
    best_case: bool,
    /// Have the lowest id win, not the highest
    #[arg(long)]
    lowest_wins: bool,
    /// Wait as long for COORDINATOR as for OK
    #[arg(long)]
    single_timeout: bool,
}

impl From<Variants> for Variant {
    fn from(Variants { best_case, lowest_wins, single_timeout }: Variants) -> Self {
        Self { best_case, lowest_wins, single_timeout }
    }
}
