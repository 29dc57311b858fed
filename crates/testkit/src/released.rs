//! The binary of the last release.

use std::path::PathBuf;
use std::process::Command;

use crate::Must;
use crate::need::say_skipped;

/// The exit status of the script when the history lacks the release.
const NO_HISTORY: i32 = 3;

/// The last release's binary, which `scripts/released.sh` builds once. Without the git history it
/// says that the test is skipped. That holds under `CI=true` too, since nothing can install it.
#[must_use]
pub fn released_binary() -> Option<PathBuf> {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../../scripts/released.sh");
    let outcome = Command::new(script).output().must("run scripts/released.sh");
    if outcome.status.code() == Some(NO_HISTORY) {
        say_skipped("the git history, or a binary named in HUSTINGS_RELEASED");
        return None;
    }
    let complaint = String::from_utf8_lossy_owned(outcome.stderr);
    outcome.status.success().then_some(()).must(format_args!("build the release: {complaint}"));
    Some(String::from_utf8_lossy_owned(outcome.stdout).trim_end().into())
}
