//! What a test does when the machine lacks something: skip aloud, or fail under `CI=true`.

use std::io::Write;
use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

/// Returns from the test unless every condition holds: `require!(has_hosts(), has_tools(&["curl"]))`.
#[macro_export]
macro_rules! require {
    ($($condition:expr),+ $(,)?) => {
        if !($($condition)&&+) {
            return;
        }
    };
}

/// Says that the current test is skipped for want of `what`.
///
/// # Panics
///
/// Under `CI=true`, where nothing may be skipped.
pub fn skip(what: &str) {
    assert!(!std::env::var("CI").is_ok_and(|value| value == "true"), "this test needs {what}");
    say_skipped(what);
}

pub(crate) fn say_skipped(what: &str) {
    let thread = std::thread::current();
    let line = format!("SKIPPED {}: it needs {what}\n", thread.name().unwrap_or("a test"));
    // Unlike `eprintln!`, this is not captured by the test harness.
    let _ = std::io::stderr().write_all(line.as_bytes());
}

fn present_or_skip(present: bool, what: &str) -> bool {
    if !present {
        skip(what);
    }
    present
}

/// Whether this process is root. If not, see [`skip`].
#[must_use]
pub fn has_root() -> bool {
    present_or_skip(rustix::process::geteuid().is_root(), "root")
}

/// Whether all these programs are on `PATH`. If not, see [`skip`].
#[must_use]
pub fn has_tools(tools: &[&str]) -> bool {
    tools.iter().all(|tool| present_or_skip(which(tool).is_some(), tool))
}

/// Whether test hosts can be made. If not, see [`skip`].
#[must_use]
pub fn has_hosts() -> bool {
    static ALLOWED: LazyLock<bool> = LazyLock::new(|| {
        Command::new("unshare").args(["--net", "true"]).output().is_ok_and(|o| o.status.success())
    });
    has_root()
        && has_tools(&["ip", "nft", "nsenter", "unshare"])
        && present_or_skip(*ALLOWED, "the right to make network namespaces")
}

/// Where a program is on `PATH`.
#[must_use]
pub fn which(tool: &str) -> Option<PathBuf> {
    let path = std::env::var_os("PATH")?;
    std::env::split_paths(&path).map(|folder| folder.join(tool)).find(|file| file.is_file())
}
