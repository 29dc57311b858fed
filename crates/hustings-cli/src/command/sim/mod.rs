//! `hustings sim`.

mod compare;
mod count;
mod explore;
mod list;
mod picture;
mod play;
mod site;

use std::fmt::Display;
use std::process::ExitCode;

use comfy_table::{CellAlignment, Table, presets};
use hustings_sim::Convention;

use crate::failure::Usage;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Run a textbook election and count its messages
    Count(count::Args),
    /// Count all three algorithms on the same faults as the cluster grows
    Compare(compare::Args),
    /// Play a script or a built-in lesson, and tell or draw what happens
    Play(play::Args),
    /// Play random faults in search of a broken promise
    Explore(explore::Args),
    /// Write the lessons, exercises and comparisons as a page that opens with no server
    Site(site::Args),
    /// Play a student's run for the dashboard, from stdin to stdout
    #[command(hide = true)]
    Record,
}

pub fn run(Args { command }: Args) -> anyhow::Result<ExitCode> {
    match command {
        Command::Count(args) => count::run(&args),
        Command::Compare(args) => compare::run(&args),
        Command::Play(args) => play::run(&args),
        Command::Explore(args) => explore::run(&args),
        Command::Site(args) => site::run(&args),
        Command::Record => Ok(hustings_lab::record()?),
    }
}

/// A [`Convention`], as an argument.
#[derive(Clone, Copy, clap::ValueEnum)]
enum Counting {
    /// `sent` for Bully and `delivered` for the rings
    Textbook,
    /// Each send, also to a dead member
    Sent,
    /// As `sent`, with Bully's COORDINATOR going to higher ids too
    Everyone,
    /// Only what reaches a live member
    Delivered,
}

impl From<Counting> for Convention {
    fn from(counting: Counting) -> Self {
        match counting {
            Counting::Textbook => Self::Textbook,
            Counting::Sent => Self::Sent,
            Counting::Everyone => Self::Everyone,
            Counting::Delivered => Self::Delivered,
        }
    }
}

fn usage(problem: impl Display) -> Usage {
    Usage(problem.to_string())
}

/// Columns of numbers under a header.
fn table(header: Vec<String>, rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(header).add_rows(rows);
    table.column_iter_mut().for_each(|column| column.set_cell_alignment(CellAlignment::Right));
    table.trim_fmt()
}
