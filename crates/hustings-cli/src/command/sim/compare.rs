//! `hustings sim compare`.

use std::path::PathBuf;
use std::process::ExitCode;

use hustings_core::Algorithm;
use hustings_sim::{Comparison, Election, Results, Row, Starters};

use super::count::Variants;
use super::list::List;
use super::{Counting, picture, table, usage};
use crate::output::Format;

/// The most sizes in one comparison.
const MAX_SIZES: usize = 100;

#[derive(clap::Args)]
#[command(after_help = format!("Limits: {MAX_SIZES} sizes, of up to {} members.", Election::MAX_MEMBERS))]
pub struct Args {
    /// The sizes of cluster, such as 5,10,20 or 3..12
    #[arg(long, value_name = "LIST", default_value = "4,8,16,32,64,128")]
    nodes: List,
    /// How many are down, of the members that would win
    #[arg(long, value_name = "COUNT", default_value_t = 1)]
    down: u32,
    /// Which of the live members start
    #[arg(long, default_value = "lowest", ignore_case = true)]
    initiator: Initiator,
    /// Have ids fall round the ring, not rise
    #[arg(long)]
    falling: bool,
    /// What counts as a message
    #[arg(long, default_value = "textbook", ignore_case = true)]
    convention: Counting,
    #[command(flatten)]
    variant: Variants,
    /// Print CSV, with each kind of message
    #[arg(long, conflicts_with = "json")]
    csv: bool,
    /// Write plots of messages and time as SVG; - prints them in place of the table
    #[arg(long, value_name = "FILE")]
    svg: Option<PathBuf>,
    #[command(flatten)]
    format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Initiator {
    Lowest,
    Highest,
    All,
}

pub fn run(args: &Args) -> anyhow::Result<ExitCode> {
    let (List(sizes), down) = (args.nodes.clone(), args.down);
    if sizes.len() > MAX_SIZES {
        let problem = format!("{} sizes are too many; the limit is {MAX_SIZES}", sizes.len());
        return Err(usage(problem).into());
    }
    if let Some(size) = sizes.iter().find(|&&size| size <= down) {
        let problem =
            format!("with {down} of {size} down, nobody is left; change --nodes or --down");
        return Err(usage(problem).into());
    }
    let starters = match args.initiator {
        Initiator::Lowest => Starters::Lowest,
        Initiator::Highest => Starters::Highest,
        Initiator::All => Starters::All,
    };
    let (falling, convention, variant) =
        (args.falling, args.convention.into(), args.variant.into());
    let results =
        Comparison { sizes, down, starters, falling, convention, variant }.run().map_err(usage)?;
    if let Some(path) = &args.svg {
        picture::write(path, &results.svg())?;
    }
    if !args.svg.as_deref().is_some_and(picture::is_standard) {
        let text = if args.csv { results.csv() } else { text(&results) };
        args.format.print(&results, text.trim_end())?;
    }
    Ok(ExitCode::SUCCESS)
}

fn text(results: &Results) -> String {
    let header = ["NODES", "ALGORITHM", "MESSAGES", "BYTES", "DELAYS"].map(String::from);
    let cells = |Row { nodes, algorithm, count }: &Row| {
        let first = *algorithm == Algorithm::ALL[0];
        let names = [if first { nodes.to_string() } else { String::new() }, algorithm.to_string()];
        let numbers = [count.messages.total, count.bytes, count.delays].map(|it| it.to_string());
        names.into_iter().chain(numbers).collect()
    };
    format!("{}.\n\n{}", results.title, table(header.into(), results.rows.iter().map(cells)))
}
