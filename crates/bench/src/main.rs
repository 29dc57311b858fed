//! Races hustings against its peers, and runs the fault campaign. `scripts/bench.sh` runs this.

mod load;
mod options;
mod report;
mod rig;
mod sample;
mod section;
mod trial;

use std::process::ExitCode;
use std::time::Instant;

use clap::Parser;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use testkit::Must;

use options::Options;

fn main() -> ExitCode {
    if std::env::args().nth(1).is_some_and(|first| first == rig::floor::ROLE) {
        rig::floor::serve();
    }
    let options = Options::parse();
    if !options.binary.is_file() {
        eprintln!("error: there is no {}; scripts/bench.sh builds it", options.binary.display());
        return ExitCode::from(2);
    }
    if !testkit::has_hosts() {
        return ExitCode::FAILURE;
    }
    let files = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: files.maximum, ..files })
        .must("allow more files");

    let mut sound = true;
    for section in options.sections() {
        let start = Instant::now();
        eprintln!("Running {section}");
        // A section that fails has said why, and should not cost the others their turn.
        let Ok(report) = std::panic::catch_unwind(|| section.run(&options)) else {
            sound = false;
            continue;
        };
        let text = report.to_markdown();
        println!("\n## {section} ({:.0?})\n\n{text}", start.elapsed());
        sound &= report.is_sound();
        if let Some(page) = &options.write {
            report::page::update(page, &section.to_string(), &report);
        }
    }
    if sound { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
