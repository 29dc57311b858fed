//! The long fault campaign.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use testkit::campaign::{Campaign, Tally, Usage, Variant};
use testkit::{ArbiterKind, Must};

use crate::report::Goal::{AtLeast, AtMost};
use crate::report::{Report, figure};
use crate::sample::real;

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Campaign")]
#[group(id = "campaign")]
pub struct Options {
    /// Picks the faults
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Go on until there have been this many faults, and a fifth as many failovers
    #[arg(long, default_value_t = 10_000)]
    faults: usize,
    /// How many clusters run at once, besides one on each arbiter
    #[arg(long, default_value_t = 12)]
    clusters: usize,
    /// How many more have unkind jobs, unprivileged members and CPU quotas
    #[arg(long, default_value_t = 4)]
    unkind: usize,
    /// Leave out the clusters on etcd and Kubernetes
    #[arg(long)]
    no_arbiters: bool,
    /// The members' lease
    #[arg(long, value_name = "MS", default_value_t = 300)]
    lease: u64,
    /// What a busy machine may add to the time that P3 and P4 allow
    #[arg(long, value_name = "MS", default_value_t = 2000)]
    slack: u64,
    /// Plant this bug, such as early-release, and stop at the first finding
    #[arg(long, value_name = "BUG")]
    planted: Option<String>,
}

pub fn run(options: &crate::options::Options) -> Report {
    let own = &options.campaign;
    let arbiters =
        ArbiterKind::ALL.into_iter().filter(|_| !own.no_arbiters).map(Variant::on_arbiter);
    let kind = (0..own.clusters).map(Variant::mixed);
    let campaign = Campaign {
        binary: options.binary.clone(),
        seed: own.seed,
        variants: kind.chain((0..own.unkind).map(Variant::unkind)).chain(arbiters).collect(),
        lease: Duration::from_millis(own.lease),
        slack: Duration::from_millis(own.slack),
        faults: own.faults,
        failovers: own.faults / 5,
        time_limit: options.time(),
        stop_at_finding: own.planted.is_some(),
        planted: own.planted.clone(),
    };
    let (start, told) = (Instant::now(), Mutex::new(Instant::now()));
    let tally = campaign.run(|tally| {
        let mut told = told.lock().must("read the time");
        if told.elapsed() > Duration::from_secs(15) {
            *told = Instant::now();
            eprintln!(
                "  {} faults, {} failovers, {} findings",
                tally.total_faults(),
                tally.failovers,
                tally.findings.len()
            );
        }
    });

    let mut report = Report::default();
    report.paragraph(format!(
        "Seed {}; {} clusters with a lease of {} ms; {} seconds. It checked {} jobs' starts, {} answers of 200 \
         on `/leader` and {} sightings of a floating IP, in {} rounds, {} of them with a slow member.",
        campaign.seed,
        campaign.variants.len(),
        own.lease,
        start.elapsed().as_secs(),
        tally.failovers,
        tally.answers,
        tally.sightings,
        tally.usage.values().map(Vec::len).sum::<usize>(),
        tally.slow_rounds,
    ));
    let counts: Vec<String> =
        tally.faults.iter().map(|(fault, count)| format!("{fault:?} {count}")).collect();
    report.paragraph(format!("Faults: {}.", counts.join(", ")));
    tabulate_usage(&mut report, &tally);
    report.target("Faults", Some(real(tally.total_faults())), AtLeast(real(campaign.faults)), "");
    report.target("Failovers", Some(real(tally.failovers)), AtLeast(real(campaign.failovers)), "");
    let slowest = tally.recoveries.iter().copied().reduce(f64::max);
    report.target(
        "Slowest election by a mended majority, a restart's wait included",
        slowest,
        AtMost(5.0),
        " leases",
    );
    report.target("Findings", Some(real(tally.findings.len())), AtMost(0.0), "");
    for finding in &tally.findings {
        let file = tempfile::Builder::new().prefix("campaign-").suffix(".log").tempfile();
        let (_, path) = file.and_then(|file| Ok(file.keep()?)).must("make a file for a finding");
        std::fs::write(&path, format!("{}\n{}", finding.what, finding.story))
            .must("write a finding");
        report.broken(&format!("{} (see {})", finding.what, path.display()));
    }
    report
}

/// The worst of the members that were never restarted, in each quarter of the run.
fn tabulate_usage(report: &mut Report, tally: &Tally) {
    let row = |quarter: usize| {
        let within = |all: &'_ Vec<Usage>| {
            all[all.len() * quarter / 4..all.len() * (quarter + 1) / 4].to_vec()
        };
        let samples: Vec<Usage> = tally.usage.values().flat_map(within).collect();
        Some(vec![
            (quarter + 1).to_string(),
            figure(real(samples.iter().map(|usage| usage.memory_kib).max()?) / 1024.0),
            samples.iter().map(|usage| usage.descriptors).max()?.to_string(),
            samples.iter().map(|usage| usage.zombies).max()?.to_string(),
        ])
    };
    let header =
        ["Quarter of the run", "Most private memory, MiB", "Most descriptors", "Most zombies"];
    report.table(&header, &(0..4).filter_map(row).collect::<Vec<_>>());
}
