//! The services that run on the leader. Each effect follows from the run: change the run, and it goes.

use hustings_sim::{Engine, Lesson, NoteKind, Script, Trace};

fn lesson(name: &str) -> &'static str {
    Lesson::find(name).unwrap().text
}

fn play(text: &str, engine: Engine) -> Trace {
    text.parse::<Script>().unwrap().with_engine(engine).play().trace
}

/// How many lines of the members hold `text`.
fn said(trace: &Trace, text: &str) -> usize {
    trace.notes.iter().filter(|it| it.kind == NoteKind::Event && it.text.contains(text)).count()
}

#[test]
fn a_confirmed_write_is_lost_only_without_a_quorum() {
    let text = lesson("two-primaries").replace("settle", "wait 20s");
    let outcome = |engine| {
        let trace = play(&text, engine);
        ["confirms Ann", "confirms Bob", "replaces Bob"].map(|it| said(&trace, it))
    };
    assert_eq!(outcome(Engine::Textbook), [1, 1, 2]);
    assert_eq!(outcome(Engine::Safe), [1, 0, 0]);
}

#[test]
fn only_a_fenced_store_refuses_the_stale_primary() {
    let outcome = |store| {
        let trace = play(&lesson("stale-term").replace("store fenced", store), Engine::Textbook);
        ["store refuses Bob", "takes Bob in term 1, over Ann"].map(|it| said(&trace, it))
    };
    assert_eq!([outcome("store fenced"), outcome("store plain")], [[1, 0], [0, 1]]);
}

#[test]
fn two_hold_the_lock_only_while_two_lead() {
    let whole = lesson("lock-server").replace("partition 1 3 | 2 4", "");
    let shared = |text| said(&play(text, Engine::Textbook), "at the same time as");
    assert_eq!([shared(lesson("lock-server")), shared(&whole)], [1, 0]);
}

#[test]
fn the_lock_outlives_its_server_and_is_granted_in_turn_on_either_engine() {
    let text = "members 5\nbegin\nlock 1\nwait 9ms\nlock 2\nwait 9ms\ncrash 5\nwait 3s\nlock 3\n\
                wait 9ms\nunlock 1\nwait 9ms\nunlock 2\nwait 9ms";
    for engine in [Engine::Textbook, Engine::Safe] {
        let trace = play(text, engine);
        let turns = trace.notes.iter().filter(|note| note.text == "holds the lock, alone");
        assert_eq!(turns.map(|it| it.member.unwrap().0).collect::<Vec<_>>(), [1, 2, 3], "{trace}");
    }
}

#[test]
fn clocks_move_to_their_mean_whatever_the_delay() {
    let text = "members 3\ntiming classroom\nlatency 400ms\nbegin\noffset 1 -7s\noffset 2 +1s\nsync\nwait 2s";
    assert_eq!(said(&play(text, Engine::Textbook), "to -2.0 s from the true time"), 3);
}
