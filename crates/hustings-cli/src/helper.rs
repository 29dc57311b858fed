//! The warden, which `hustings run` starts from its own binary. It sets up nothing else.

use std::process::ExitCode;

const WARDEN: &str = "warden";

/// The arguments that lead to [`main`].
pub const fn launch() -> &'static [&'static str] {
    &[WARDEN]
}

/// Runs the warden, if the first argument names it.
pub fn main() -> Option<ExitCode> {
    (std::env::args_os().nth(1)? == WARDEN).then(|| hustings_warden::main(hustings::run_errand))
}
