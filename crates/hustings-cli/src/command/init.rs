//! `hustings init`.

use std::fmt::{self, Write as _};
use std::io::Write as _;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, bail};
use hustings::{Address, Config, Keys};
use hustings_core::MAX_VOTERS;
use serde_json::json;

use crate::failure::Usage;
use crate::output::{self, Format};
use crate::target::{self, File};

/// The commented settings that come before the members, and the examples that come after.
const TEMPLATE: &str = include_str!("init.toml");

#[derive(clap::Args)]
pub struct Args {
    /// The members, which get the ids 1, 2, 3 and so on; the last leads first. The default port is
    /// 7400, over UDP
    #[arg(required = true, value_name = "HOST[:PORT]")]
    hosts: Vec<Address>,
    #[command(flatten)]
    file: File,
    /// Where members keep their state; a relative path starts from the file's folder
    #[arg(long, value_name = "FOLDER", default_value = "state")]
    state_dir: String,
    #[command(flatten)]
    format: Format,
}

pub fn run(args: &Args) -> anyhow::Result<ExitCode> {
    let hosts = &args.hosts;
    if let Some(twice) = (0..hosts.len()).find(|&i| hosts[..i].contains(&hosts[i])) {
        let twice = &hosts[twice];
        let mend = "members on one host need a port each, as in 127.0.0.1:7401 127.0.0.1:7402";
        return Err(Usage(format!("{twice} is named twice; {mend}")).into());
    }
    let (file, key) = (&args.file.config, args.file.config.with_file_name("hustings.key"));
    if file.is_dir() || file.as_os_str().as_encoded_bytes().ends_with(b"/") {
        let (folder, inside) = (file.display(), file.join("hustings.toml"));
        let mend = format!("name the file, as in -c {}", inside.display());
        return Err(Usage(format!("{folder} is a folder; {mend}")).into());
    }
    let text = compose(args)?;
    let config = Config::parse(&text, file)?;
    write(file, &text, &key)?;
    config.warnings().iter().for_each(output::warn);
    args.format.print(
        &json!({ "config": file.to_string_lossy(), "key": key.to_string_lossy() }),
        fmt::from_fn(|f| next_steps(f, &config, file, &key)),
    )?;
    Ok(ExitCode::SUCCESS)
}

fn compose(args: &Args) -> Result<String, fmt::Error> {
    let mut members = String::new();
    for (id, address) in (1_u16..).zip(&args.hosts) {
        writeln!(members, "[[member]]\nid = {id}\naddress = \"{address}\"")?;
        if usize::from(id) > MAX_VOTERS {
            writeln!(members, "role = \"contender\"   # at most {MAX_VOTERS} members vote")?;
        }
        writeln!(members)?;
    }
    // A JSON string is a TOML string too.
    let state_dir = json!(args.state_dir).to_string();
    Ok(TEMPLATE.replacen("{members}\n", &members, 1).replacen("{state_dir}", &state_dir, 1))
}

/// Writes both files or neither.
fn write(file: &Path, text: &str, key: &Path) -> anyhow::Result<()> {
    if let Some(taken) = [file, key].into_iter().find(|path| path.symlink_metadata().is_ok()) {
        let taken = taken.display();
        bail!("{taken} exists, so nothing was written; give each cluster a folder of its own");
    }
    let cannot = |path: &Path| format!("cannot write {}", path.display());
    if let Some(folder) = file.parent() {
        std::fs::create_dir_all(folder).with_context(|| cannot(file))?;
    }
    Keys::generate()?.write_new(key).with_context(|| cannot(key))?;
    let written = std::fs::File::create_new(file).and_then(|mut new| {
        new.write_all(text.as_bytes()).inspect_err(|_| drop(std::fs::remove_file(file)))
    });
    written.inspect_err(|_| drop(std::fs::remove_file(key))).with_context(|| cannot(file))
}

fn next_steps(f: &mut fmt::Formatter<'_>, config: &Config, file: &Path, key: &Path) -> fmt::Result {
    let hosts = target::hosts(config);
    let usual = file == Path::new("hustings.toml");
    let (file, key) = (file.display(), key.display());
    let option = if usual { String::new() } else { format!(" -c '{file}'") };
    writeln!(f, "Wrote {file} and the secret key {key}.\n")?;
    if hosts.iter().any(|host| host != "localhost") {
        writeln!(f, "Copy both to every host, keeping the key's mode (scp -p), and let the hosts")?;
        writeln!(f, "reach each other's addresses.\n")?;
    }
    if hosts.len() == config.members.len() {
        writeln!(f, "On each host, run:\n\n    hustings run{option} -- YOUR COMMAND")?;
    } else {
        writeln!(f, "Run each member, in a terminal or service of its own:\n")?;
        for member in &config.members {
            writeln!(f, "    hustings run{option} --id {} -- YOUR COMMAND", member.id)?;
        }
    }
    write!(f, "\nThe first election waits for every voter. Then see `hustings status{option}`.")
}
