//! Where diagrams and plots are written.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Context;
use hustings_sim::{Diagram, Shown, Trace};

use super::usage;

#[derive(clap::Args)]
#[command(next_help_heading = "Diagram")]
#[command(group(clap::ArgGroup::new("picture").args(["svg", "mermaid"]).multiple(true)))]
pub struct Pictures {
    /// Write a space-time diagram as SVG; - prints it in place of the result
    #[arg(long, value_name = "FILE")]
    svg: Option<PathBuf>,
    /// Write it as Mermaid; - prints it in place of the result
    #[arg(long, value_name = "FILE")]
    mermaid: Option<PathBuf>,
    /// The messages to draw: main, all, none, or kinds such as election,ok,ack
    #[arg(long, value_name = "KINDS", default_value = "main", requires = "picture")]
    show: Shown,
}

impl Pictures {
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        [&self.svg, &self.mermaid].into_iter().flatten().map(PathBuf::as_path)
    }

    pub fn take_stdout(&self) -> bool {
        self.paths().any(is_standard)
    }

    /// Draws the part of a run between two times.
    pub fn draw(&self, trace: &Trace, from: Duration, to: Duration) -> anyhow::Result<()> {
        if self.svg.is_some() && self.svg == self.mermaid {
            return Err(usage("--svg and --mermaid name the same file; give each its own").into());
        }
        let micros = |time: Duration| u64::try_from(time.as_micros()).unwrap_or(u64::MAX);
        if micros(from) > trace.end_us.min(micros(to)) {
            let end = trace.end_us / 1000;
            let problem = format!("--from is after --to, or after the run's end at {end}ms");
            return Err(usage(problem).into());
        }
        let diagram =
            Diagram { trace, shown: self.show.clone(), window: micros(from)..=micros(to) };
        if let Some(path) = &self.svg {
            write(path, &diagram.svg())?;
        }
        if let Some(path) = &self.mermaid {
            write(path, &diagram.mermaid())?;
        }
        Ok(())
    }
}

/// Whether the path stands for stdin or stdout.
pub fn is_standard(path: &Path) -> bool {
    path == Path::new("-")
}

pub fn write(path: &Path, text: &str) -> anyhow::Result<()> {
    if is_standard(path) {
        return Ok(io::stdout().write_all(text.as_bytes())?);
    }
    fs::write(path, text).with_context(|| format!("cannot write {}", path.display()))
}
