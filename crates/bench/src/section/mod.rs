//! The sections of the benchmark, a file each.

mod arbiter;
pub mod campaign;
mod commands;
mod features;
mod http;
mod idle;
mod margin;
mod race;
mod steady;
mod wide;

use std::fmt;

use clap::ValueEnum;

use crate::options::Options;
use crate::report::Report;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Section {
    /// Failover times beside the peers and the floor
    Race,
    /// Cold start, and idle memory and CPU, beside the peers
    Idle,
    /// GET /leader beside etcd's /health
    Http,
    /// Failover with the rings, a floating IP and fencing
    Features,
    /// Failover and idle traffic at other sizes, and on slow and lossy networks
    Wide,
    /// How long each command takes
    Commands,
    /// Failover with an arbiter
    Arbiter,
    /// False failovers on a loaded machine, beside the peers
    Steady,
    /// How late a kill can be on a loaded machine
    Margin,
    /// Random faults, checked against P1 to P4
    Campaign,
}

impl Section {
    pub const USUAL: [Self; 9] = [
        Self::Race,
        Self::Idle,
        Self::Http,
        Self::Features,
        Self::Wide,
        Self::Commands,
        Self::Arbiter,
        Self::Steady,
        Self::Margin,
    ];

    pub fn run(self, options: &Options) -> Report {
        match self {
            Self::Race => race::run(options),
            Self::Idle => idle::run(options),
            Self::Http => http::run(options),
            Self::Features => features::run(options),
            Self::Wide => wide::run(options),
            Self::Commands => commands::run(options),
            Self::Arbiter => arbiter::run(options),
            Self::Steady => steady::run(options),
            Self::Margin => margin::run(options),
            Self::Campaign => campaign::run(options),
        }
    }
}

impl fmt::Display for Section {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.to_possible_value().ok_or(fmt::Error)?.get_name())
    }
}
