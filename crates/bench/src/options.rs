//! The command line.

use std::path::PathBuf;
use std::time::Duration;

use clap::Parser;

use crate::section::Section;

/// Races hustings against keepalived, etcd and Corosync, and runs the fault campaign.
///
/// It exits with 1 if hustings broke a promise or a section could not run. A missed target is
/// printed, and is no failure.
#[derive(Debug, Parser)]
pub struct Options {
    /// What to run [default: all but the campaign]
    sections: Vec<Section>,
    /// The hustings binary
    #[arg(long, default_value = "target/release/hustings")]
    pub binary: PathBuf,
    /// The binary of the last release, which `race` and `idle` set beside it
    #[arg(long, value_name = "BINARY")]
    pub earlier: Option<PathBuf>,
    /// Trials for each headline figure; slow and lesser figures get a share of them
    #[arg(long, default_value_t = 100, value_parser = clap::value_parser!(u16).range(1..))]
    trials: u16,
    /// Keep only the rows whose names hold one of these words
    #[arg(long, value_name = "WORD", value_delimiter = ',')]
    only: Vec<String>,
    /// How long `steady` loads the machine (`margin`: half that), and the longest that `campaign` may run
    #[arg(long, value_name = "SECONDS", default_value_t = 600)]
    seconds: u64,
    /// Put the results into their sections of this page, and the plot beside it
    #[arg(long, value_name = "PAGE", num_args = 0..=1, default_missing_value = "docs/benchmarks.md")]
    pub write: Option<PathBuf>,
    #[command(flatten)]
    pub campaign: crate::section::campaign::Options,
}

impl Options {
    pub fn sections(&self) -> Vec<Section> {
        if self.sections.is_empty() { Section::USUAL.to_vec() } else { self.sections.clone() }
    }

    /// This percentage of the trials, and at least one.
    pub fn trials(&self, percent: usize) -> usize {
        (usize::from(self.trials) * percent).div_ceil(100)
    }

    pub fn wants(&self, row: &str) -> bool {
        let row = row.to_lowercase();
        self.only.is_empty() || self.only.iter().any(|word| row.contains(&word.to_lowercase()))
    }

    pub fn time(&self) -> Duration {
        Duration::from_secs(self.seconds)
    }
}
