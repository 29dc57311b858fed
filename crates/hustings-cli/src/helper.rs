//! The processes that `hustings run` starts from its own binary. They set up nothing else.

use std::io;
use std::process::ExitCode;

use hustings_warden::Launch;

const WARDEN: &str = "warden";
const ERRAND: &str = "errand";

/// The arguments that lead to [`main`].
pub fn launch() -> Launch {
    Launch { warden: vec![WARDEN.into()], errand: vec![ERRAND.into()] }
}

/// Runs the helper that the first argument names, if it names one.
pub fn main() -> Option<ExitCode> {
    match std::env::args_os().nth(1)?.to_str()? {
        WARDEN => Some(hustings_warden::main()),
        ERRAND => Some(crate::failure::report(errand())),
        _ => None,
    }
}

/// Delivers a last will that takes more than a datagram.
fn errand() -> anyhow::Result<ExitCode> {
    hustings::run_errand(&io::read_to_string(io::stdin())?)?;
    Ok(ExitCode::SUCCESS)
}
