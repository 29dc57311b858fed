//! `hustings keygen`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, bail};
use hustings::Keys;

#[derive(clap::Args)]
pub struct Args {
    /// Where to write it, with mode 0600; a file that exists is never overwritten
    file: PathBuf,
    /// Succeed, and change nothing, if the file exists
    #[arg(long)]
    if_missing: bool,
}

pub fn run(Args { file, if_missing }: &Args) -> anyhow::Result<ExitCode> {
    match Keys::generate()?.write_new(file) {
        Err(error) if error.kind() == std::io::ErrorKind::AlreadyExists => {
            if !if_missing {
                bail!("{} exists, and was left as it is; name a new file", file.display());
            }
        }
        outcome => outcome.with_context(|| format!("cannot write {}", file.display()))?,
    }
    Ok(ExitCode::SUCCESS)
}
