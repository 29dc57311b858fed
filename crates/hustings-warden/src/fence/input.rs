//! What a fence agent reads, and keeping its secrets out of what it writes.

use std::fmt::Write;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use hustings_core::SECRET_WORDS;

use crate::Fence;

const LONGEST_SECRET: usize = 16 << 10;
const LONGEST_EXCERPT: usize = 400;

/// A device's options, with those from files read.
pub struct Input {
    lines: String,
    secrets: Vec<String>,
    /// Whether the options say which plug of the device is the target's.
    pub names_plug: bool,
}

impl Input {
    /// The error never holds a value.
    pub fn read(fence: &Fence) -> Result<Self, String> {
        let names = fence.options.iter().map(|(name, _)| name);
        let mut names = names.chain(fence.secret_files.iter().map(|(name, _)| name));
        let names_plug = names.any(|name| name == "plug" || name == "port");
        let mut input = Self { lines: String::new(), secrets: Vec::new(), names_plug };
        // Some agents let `nodename` overrule the plug, or take it for the hypervisor's name.
        if !names_plug {
            input.add("nodename", &fence.host, false)?;
        }
        for (name, value) in &fence.options {
            let lower = name.to_lowercase();
            input.add(name, value, SECRET_WORDS.iter().any(|word| lower.contains(word)))?;
        }
        for (name, path) in &fence.secret_files {
            let unreadable =
                |error| format!("`{name}` cannot be read from {}: {error}", path.display());
            input.add(name, &read_secret(path).map_err(unreadable)?, true)?;
        }
        // A secret that holds another is hidden first, and so whole.
        input.secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        Ok(input)
    }

    fn add(&mut self, name: &str, value: &str, secret: bool) -> Result<(), String> {
        let plain = |letter: char| letter.is_ascii_alphanumeric() || "_-.".contains(letter);
        if name.is_empty() || !name.chars().all(plain) {
            return Err(format!("{name:?} is not the name of an option"));
        }
        if name == "action" {
            return Err("`action` is not an option: hustings names the action in each call".into());
        }
        if value.contains(['\n', '\r', '\0']) {
            return Err(format!(
                "`{name}` holds a newline or a zero byte, which agents cannot read"
            ));
        }
        // Agents trim each line and then strip one pair of quotes.
        let altered = value.trim() != value || value.starts_with('"') && value.ends_with('"');
        let quote = if altered { "\"" } else { "" };
        let _ = writeln!(self.lines, "{name}={quote}{value}{quote}");
        if secret && !value.trim().is_empty() {
            self.secrets.push(value.trim().to_owned());
        }
        Ok(())
    }

    /// The agent's standard input. With no action, agents reboot.
    pub fn for_action(&self, action: &str, plug: Option<(&str, &str)>) -> String {
        let plug = plug.map_or_default(|(name, host)| format!("{name}={host}\n"));
        format!("action={action}\n{plug}{}", self.lines)
    }

    /// The last lines that the agent wrote, as one line with no secret in it.
    pub fn excerpt(&self, output: &[u8]) -> String {
        let mut text = String::from_utf8_lossy(output).into_owned();
        for secret in &self.secrets {
            text = text.replace(secret, "***");
        }
        let lines: Vec<_> = text.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
        let last = lines[lines.len().saturating_sub(3)..].join("; ");
        let printable = |letter: char| if letter.is_control() { ' ' } else { letter };
        last.chars().map(printable).take(LONGEST_EXCERPT).collect()
    }
}

/// The file's text, less what editors add: a byte-order mark and line ends at the end.
fn read_secret(path: &Path) -> io::Result<String> {
    if !path.metadata()?.is_file() {
        return Err(io::Error::other("it is not a file"));
    }
    let text = io::read_to_string(File::open(path)?.take(LONGEST_SECRET as u64 + 1))?;
    if text.len() > LONGEST_SECRET {
        return Err(io::Error::other(format!("it is longer than {} KiB", LONGEST_SECRET >> 10)));
    }
    Ok(text.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']).to_owned())
}
