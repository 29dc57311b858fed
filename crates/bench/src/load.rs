//! A machine that is as busy as it can be.

use std::process::Command;
use std::thread::sleep;
use std::time::Duration;

use testkit::{Must, Process};

/// Loads every core twice, and the disk, and returns after `time`.
///
/// The scheduler shares time between sessions first, and so would shield a contestant from load
/// in any one other session. One load is in the contestants' session, and each core has another in
/// a session of its own.
pub fn load_for(time: Duration) {
    let folder = tempfile::tempdir().must("make a folder");
    let cores = std::thread::available_parallelism().must("count the cores").get();
    let spawn = |line: &str| {
        let mut command = Command::new("sh");
        command.args(["-c", &format!("exec {line} --timeout {}", time.as_secs() + 5)]);
        Process::spawn(command.current_dir(folder.path()), &folder.path().join("log"))
    };
    let mut loads =
        vec![spawn(&format!("stress-ng --cpu {cores} --hdd 1 --hdd-bytes 256M --hdd-opts fsync"))];
    loads.extend((0..cores).map(|_| spawn("setsid stress-ng --cpu 1")));
    sleep(time);
    assert!(loads.iter().all(|load| load.pid().is_alive()), "stress-ng ended early");
}
