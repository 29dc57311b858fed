//! Results, for people or as JSON.

use std::fmt::Display;
use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use serde::Serialize;

pub const GOOD: Style = AnsiColor::Green.on_default().bold();
pub const WARN: Style = AnsiColor::Yellow.on_default().bold();
pub const BAD: Style = AnsiColor::Red.on_default().bold();

/// How a command reports.
#[derive(Clone, Copy, Default, clap::Args)]
pub struct Format {
    /// Print JSON
    #[arg(long, global = true)]
    pub json: bool,
}

impl Format {
    /// Prints a result to stdout, in the form that was asked for.
    pub fn print(self, value: &impl Serialize, text: impl Display) -> io::Result<()> {
        let line = if self.json { serde_json::to_string(value)? } else { text.to_string() };
        anstream::stdout().write_all((line + "\n").as_bytes())
    }
}

/// Tells the user something that is not the result.
pub fn warn(text: impl Display) {
    let text = text.to_string();
    let _ = writeln!(anstream::stderr(), "{WARN}warning:{WARN:#} {}", hustings_api::Plain(&text));
}
