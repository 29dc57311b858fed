//! Keeps the guide for a class current. With `HUSTINGS_REWRITE=1`, its outputs and pictures are rewritten.

use std::fs;
use std::path::{Path, PathBuf};

use super::sim_in;

fn docs() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs")
}

fn assert_current(name: &str, fresh: &str) {
    let path = docs().join(name);
    if std::env::var_os("HUSTINGS_REWRITE").is_some() {
        return fs::write(path, fresh).unwrap();
    }
    let kept = fs::read_to_string(path).unwrap();
    let change = kept.lines().zip(fresh.lines()).find(|(kept, fresh)| kept != fresh);
    assert!(
        kept == fresh,
        "docs/{name} is stale ({change:?}); run this test with HUSTINGS_REWRITE=1"
    );
}

/// Runs a command of the guide. Its comment says if it is meant to fail.
fn run(folder: &Path, line: &str) -> String {
    let (words, comment) = line.split_once('#').unwrap_or((line, ""));
    let outcome = sim_in(folder, words, "");
    assert_eq!(outcome.code, Some(comment.contains("fails").into()), "{line}: {outcome:?}");
    outcome.stdout
}

/// Carries out a fenced block, and gives it as it should stand.
fn refresh(folder: &Path, block: &str) -> String {
    let (language, body) = block.split_once('\n').unwrap();
    if let Some(name) = body.lines().next().and_then(|line| line.strip_prefix("# ")) {
        fs::write(folder.join(name), body).unwrap();
    }
    let commands = body.lines().filter_map(|line| line.split_once("hustings sim "));
    let runs = commands.map(|(_, line)| format!("$ hustings sim {line}\n{}", run(folder, line)));
    let transcript = runs.collect::<Vec<_>>().concat();
    if language == "console" { format!("console\n{transcript}") } else { block.into() }
}

#[test]
fn the_guides_commands_give_its_outputs_and_pictures() {
    let guide = fs::read_to_string(docs().join("class.md")).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let parts = guide.split("```").zip([false, true].into_iter().cycle());
    let fresh =
        parts.map(|(part, fenced)| if fenced { refresh(folder.path(), part) } else { part.into() });
    assert_current("class.md", &fresh.collect::<Vec<_>>().join("```"));

    let links = guide.split("](class/").skip(1);
    let names: Vec<_> = links.filter_map(|rest| Some(rest.split_once(')')?.0)).collect();
    for name in &names {
        let picture = fs::read_to_string(folder.path().join(name)).expect(name);
        assert_current(&format!("class/{name}"), &picture);
    }
    assert_eq!(fs::read_dir(docs().join("class")).unwrap().count(), names.len(), "a stray picture");
    for lesson in hustings_sim::LESSONS {
        assert!(guide.contains(&format!("`{}`", lesson.name)), "the guide omits {}", lesson.name);
    }
}
