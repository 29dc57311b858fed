//! `hustings sim site`.

use std::path::PathBuf;
use std::process::ExitCode;

use hustings_api::Plain;
use hustings_lab::SiteError;

use super::usage;

#[derive(clap::Args)]
pub struct Args {
    /// Where to write index.html; it is made if need be, and nothing else in it is touched
    folder: PathBuf,
}

pub fn run(Args { folder }: &Args) -> anyhow::Result<ExitCode> {
    let page = hustings_lab::write_site(folder).map_err(|error| match error {
        SiteError::Taken(_) => usage(error).into(),
        SiteError::Write { .. } => anyhow::Error::new(error),
    })?;
    anstream::println!("Wrote {}; open it in a browser.", Plain(&page.to_string_lossy()));
    Ok(ExitCode::SUCCESS)
}
