//! Lessons and regression scripts, each against its transcript.
//!
//! `HUSTINGS_REWRITE=1` writes the transcripts afresh; read the diff before committing it.

use std::fs;
use std::path::{Path, PathBuf};

use hustings_core::Algorithm;
use hustings_sim::{LESSONS, Lesson, NoteKind, Script};

pub fn folder(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(name)
}

/// The scripts in a folder, each with its name.
pub fn scripts_in(name: &str) -> Vec<(String, Script)> {
    let paths = fs::read_dir(folder(name)).unwrap().map(|entry| entry.unwrap().path());
    let read = |path: PathBuf| {
        let name = path.file_stem().unwrap().to_str().unwrap().to_owned();
        let script = fs::read_to_string(&path).unwrap().parse();
        (name, script.unwrap_or_else(|error| panic!("{}: {error}", path.display())))
    };
    let mut scripts: Vec<_> = paths.map(read).collect();
    scripts.sort_by(|one, other| one.0.cmp(&other.0));
    assert_ne!(scripts, []);
    scripts
}

fn scripts() -> impl Iterator<Item = (String, Script)> {
    scripts_in("lessons").into_iter().chain(scripts_in("tests/scripts"))
}

#[test]
fn every_script_tells_its_transcript() {
    for (name, script) in scripts() {
        let outcome = script.play();
        let story = outcome.trace.to_string();
        assert!(outcome.passed(), "{name}:\n{story}");
        let path = folder("tests/transcripts").join(format!("{name}.txt"));
        if std::env::var_os("HUSTINGS_REWRITE").is_some() {
            fs::write(&path, &story).unwrap();
        }
        let transcript = fs::read_to_string(&path).unwrap_or_default();
        let differs = story.lines().zip(transcript.lines()).find(|(told, kept)| told != kept);
        assert!(
            story == transcript,
            "{name} tells another story, from {differs:?}; HUSTINGS_REWRITE=1 rewrites it"
        );
    }
}

#[test]
fn every_script_passes_under_each_algorithm() {
    // These follow the messages of one algorithm.
    let is_general = |name: &str| Lesson::find(name).is_none_or(|it| it.topic != "The algorithms");
    for (name, script) in scripts().filter(|(name, _)| is_general(name)) {
        for algorithm in Algorithm::ALL {
            let outcome = script.clone().with_algorithm(algorithm).play();
            assert!(outcome.passed(), "{name} under {algorithm}:\n{}", outcome.trace);
        }
    }
}

#[test]
fn every_lesson_is_listed_with_its_title() {
    let files = scripts_in("lessons");
    assert_eq!(files.len(), LESSONS.len());
    for (name, script) in files {
        assert_eq!(Lesson::find(&name.to_uppercase()).unwrap().title(), script.title());
    }
}

#[test]
fn every_lesson_begins_and_ends_with_words_for_a_student() {
    for lesson in LESSONS {
        let mut notes = lesson.trace(None).notes;
        notes.retain(|note| note.kind != NoteKind::Check);
        let ends = [notes.first(), notes.last()].map(|note| note.unwrap().kind);
        assert_eq!(ends, [NoteKind::Remark; 2], "{}", lesson.name);
    }
}

#[test]
fn the_quorum_and_damping_can_be_switched() {
    let split = Lesson::find("split-brain").unwrap().script();
    assert_eq!(split.clone().play().breaches.len(), 1);
    assert_eq!(split.with_quorum(true).play().breaches, []);
    let flapping = Lesson::find("flapping").unwrap().script();
    let changes = |on| flapping.clone().with_damping(on).play().tally.leaderships;
    assert!(changes(true) < changes(false));
}

#[test]
fn an_unmet_expectation_names_its_line_and_what_is_so() {
    let outcome = crate::play("members 3\nbegin\nexpect leader 1");
    assert_eq!(outcome.unmet, ["line 3: expected leader 1, but the lead is with 3"]);
    assert!(!outcome.passed());
}
