//! `sim play`.

use std::fs;

use testkit::Outcome;

use super::{assert_refused, sim, sim_in};

const CRASH: &str = "title A crash\nmembers 3\nbegin\ncrash 3\nwait 2s\nexpect leader 2\n";

fn play(script: impl AsRef<[u8]>, words: &str) -> Outcome {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("a.sim"), script).unwrap();
    sim_in(folder.path(), &format!("play a.sim {words}"), "")
}

#[test]
fn each_listed_lesson_passes_by_name_and_from_its_source() {
    let (listing, lessons) = (sim("play").stdout, sim("play --list --json").json());
    assert!(listing.contains("split-brain"), "{listing}");
    for lesson in lessons.as_array().unwrap() {
        let (name, title) = (lesson["name"].as_str().unwrap(), lesson["title"].as_str().unwrap());
        let by_name = sim(&format!("play {name}"));
        by_name.assert_success();
        assert!(listing.contains(title) && by_name.stdout.starts_with(title));
        assert_eq!(play(sim(&format!("play {name} --source")).stdout, "").stdout, by_name.stdout);
    }
}

#[test]
fn switches_override_the_script() {
    for (words, cause) in [
        ("split-brain --quorum on", "the lead is with 3"),
        ("split-brain-quorum --quorum off", "the lead is with 3 and 5"),
        ("split-brain --engine safe", "the lead is with 3"),
        ("bully --lowest-wins", "expected"),
        ("flapping --damping on", "expected changes 8"),
        ("flapping-damped --damping OFF", "there were 8"),
    ] {
        let outcome = sim(&format!("play {words}"));
        assert_eq!(outcome.code, Some(1), "{words}");
        assert!(outcome.stdout.lines().last().unwrap().contains(cause), "{outcome:?}");
    }
    assert_refused(&sim("play cascade --best-case"), "add --engine textbook");
    assert_refused(&sim("play cascade --engine raft"), "use safe or textbook");
    assert_refused(&sim("explore --engine textbook --fencing"), "has no fencing");
    assert_eq!(play(CRASH, "--algorithm ring --json").json()["trace"]["algorithm"], "ring");
    let jittery = CRASH.replace("begin", "latency 1ms to 20ms\nbegin");
    assert_ne!(play(&jittery, "--seed 1").stdout, play(&jittery, "--seed 2").stdout);
}

#[test]
fn an_unmet_expectation_fails_and_is_still_drawn() {
    let script = CRASH.replace("leader 2", "leader 1");
    let cause = "line 6: expected leader 1, but the lead is with 2";
    let (told, drawn) = (play(&script, ""), play(&script, "--svg -"));
    assert_eq!((told.code, drawn.code), (Some(1), Some(1)));
    assert!(told.stdout.contains(cause) && drawn.stderr.contains(cause), "{told:?} {drawn:?}");
    assert!(drawn.stdout.starts_with("<svg") && drawn.stdout.ends_with("</svg>\n"));
    assert_eq!(play(&script, "--json").json()["passed"], false);
}

#[test]
fn a_bad_script_gets_its_line_and_the_mend() {
    let outcome = play(CRASH.replace("crash 3", "crsh 3"), "");
    assert_refused(&outcome, "a.sim, line 4: ");
    assert_refused(&outcome, "did you mean `crash`?");
    assert_refused(&outcome, "4 | crsh 3");
}

#[test]
fn a_script_saved_on_windows_plays_the_same() {
    let saved = format!("\u{feff}{}", CRASH.replace('\n', "\r\n"));
    assert_eq!(play(saved, "").stdout, play(CRASH, "").stdout);
}

#[test]
fn what_cannot_be_read_or_drawn_is_refused() {
    assert_refused(&sim("play split"), "the lessons are bully, ");
    assert_refused(&sim("play ."), "cannot read .");
    assert_refused(&play(b"title caf\xe9", ""), "save it as UTF-8");
    assert_refused(&play("#\n".repeat(600_000), ""), "past the limit");
    assert_refused(&play(CRASH, "--svg ./a.sim"), "would overwrite the script");
    assert_refused(&play(CRASH, "--svg - --mermaid -"), "the same file");
    assert_refused(&play(CRASH, "--svg - --show okay"), "there is no kind \"okay\"");
    assert_refused(&play(CRASH, "--svg - --from 9s"), "the run's end at 2000ms");
}

#[test]
fn both_diagrams_are_written_beside_the_story() {
    let folder = tempfile::tempdir().unwrap();
    let outcome = sim_in(folder.path(), "play - --svg a.svg --mermaid a.mmd --show acquire", CRASH);
    assert_eq!(outcome.stdout, play(CRASH, "").stdout);
    let read = |name| fs::read_to_string(folder.path().join(name)).unwrap();
    assert!(read("a.svg").contains(">ACQUIRE: ") && !read("a.svg").contains("GRANT"));
    assert!(read("a.mmd").contains("m2->>m1: ACQUIRE"));
}

#[test]
fn a_script_cannot_command_the_terminal() {
    let script = "title \u{1b}[2J\nmembers 1\nsay \u{1b}]0;x\u{7}";
    assert!(play(script, "").stdout.chars().all(|c| c == '\n' || !c.is_control()));
}
