//! `hustings sim`, as a teacher uses it.

mod class;
mod compare;
mod count;
mod explore;
mod play;

use std::path::Path;
use std::process::Command;

use testkit::Outcome;

/// Runs `hustings sim` in a folder, with `input` on stdin.
fn sim_in(folder: &Path, words: &str, input: &str) -> Outcome {
    let mut command = Command::new(env!("CARGO_BIN_EXE_hustings"));
    testkit::run(command.current_dir(folder).arg("sim").args(words.split_whitespace()), input)
}

fn sim(words: &str) -> Outcome {
    sim_in(tempfile::tempdir().unwrap().path(), words, "")
}

#[track_caller]
fn assert_refused(outcome: &Outcome, cause: &str) {
    assert_eq!((outcome.code, outcome.stdout.as_str()), (Some(2), ""), "{outcome:?}");
    assert!(outcome.stderr.contains(cause), "no {cause:?} in {:?}", outcome.stderr);
}
