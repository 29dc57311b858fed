//! `hustings sim explore`.

use std::num::NonZero;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use hustings_core::Algorithm;
use hustings_sim::{Engine, Failure, Findings, Search, Tally};
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::json;

use super::usage;
use crate::output::{Format, GOOD};

#[derive(clap::Args)]
#[command(after_help = "A failure is shrunk and printed as a script for `hustings sim play`, \
    and the exit status is 1. Some runs go past the stated limits of a promise, as when disks \
    are wiped; a promise that gives way there is counted, and is no failure.")]
pub struct Args {
    /// How many scripts to make and play
    #[arg(long, value_name = "N", default_value = "10000")]
    runs: NonZero<u64>,
    /// The first run's seed; each further run takes the next
    #[arg(long, value_name = "FIRST", default_value_t = 0)]
    seed: u64,
    /// bully, ring or chang-roberts; by default each seed picks one
    #[arg(long)]
    algorithm: Option<Algorithm>,
    /// safe, which real members run, or textbook, the algorithm alone
    #[arg(long, default_value_t)]
    engine: Engine,
    /// Give the clusters fence agents; some are then pairs
    #[arg(long)]
    fencing: bool,
    /// How many threads to use; by default one for each core
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// Print the script that the seed makes, and do not play it
    #[arg(long, conflicts_with_all = ["runs", "threads", "json"])]
    source: bool,
    #[command(flatten)]
    format: Format,
}

pub fn run(args: &Args) -> anyhow::Result<ExitCode> {
    let Args { engine, algorithm, fencing, .. } = *args;
    if fencing && engine == Engine::Textbook {
        return Err(usage("the textbook engine has no fencing; leave --fencing out").into());
    }
    let search = Search { engine, algorithm, fencing, ..Search::default() };
    if args.source {
        args.format.print(&(), search.script(args.seed).to_string().trim_end())?;
        return Ok(ExitCode::SUCCESS);
    }
    let end = args.seed.checked_add(args.runs.get());
    let end = end.ok_or_else(|| usage("the seeds would pass 2^64; lower --seed or --runs"))?;
    let threads = match args.threads.map(usize::from).and_then(NonZero::new) {
        Some(threads) => threads,
        None => std::thread::available_parallelism()?,
    };
    let style =
        ProgressStyle::with_template("{wide_bar} {human_pos}/{human_len} runs, {eta} left")?;
    let bar = ProgressBar::new(args.runs.get()).with_style(style);
    let start = Instant::now();
    let Findings { tally, failure } = search.run(args.seed..end, threads, |runs| bar.inc(runs));
    let took = start.elapsed();
    bar.finish_and_clear();

    let found = failure
        .as_ref()
        .map(|it| json!({ "seed": it.seed, "breach": it.breach, "script": it.script.to_string() }));
    let report = json!({ "tally": tally, "seconds": took.as_secs_f64(), "failure": found });
    let text = failure.as_ref().map_or_else(|| summary(&tally, args.seed, took), replay);
    args.format.print(&report, text.trim_end())?;
    Ok(if failure.is_none() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn summary(tally: &Tally, first: u64, took: Duration) -> String {
    let Tally { runs, simulated_ms, messages, faults, leaderships, shots, past_limits } = *tally;
    let rows = [
        (runs, "runs"),
        (simulated_ms / 1000, "simulated seconds"),
        (messages, "messages"),
        (faults, "faults and requests"),
        (leaderships, "leaderships"),
        (shots, "hosts fenced"),
        (past_limits, "runs past the limits"),
    ];
    let rows =
        rows.iter().filter(|row| row.0 > 0).map(|(count, name)| format!("  {name:<22}{count:>12}"));
    format!(
        "{GOOD}No promise was broken{GOOD:#} with seeds {first} to {}, in {took:.1?}.\n{}",
        first + (runs - 1),
        rows.collect::<Vec<_>>().join("\n")
    )
}

/// All but the script is comment, so the whole output can be played.
fn replay(Failure { seed, script, breach }: &Failure) -> String {
    format!(
        "# Seed {seed}: {breach}\n# Save this and replay it with `hustings sim play FILE`.\n{script}"
    )
}

#[cfg(test)]
mod tests {
    use hustings_sim::{Breach, Promise, Script};

    use super::*;

    #[test]
    fn a_printed_failure_is_a_script_that_plays_the_same() {
        let script = Search::default().script(7);
        let breach = Breach { promise: Promise::P1, text: "1 and 2 both act".into(), limit: None };
        let text = replay(&Failure { seed: 7, script: script.clone(), breach });
        assert!(text.starts_with("# Seed 7: P1 is broken: 1 and 2 both act\n"));
        assert_eq!(text.parse::<Script>().unwrap().play().tally, script.play().tally);
    }
}
