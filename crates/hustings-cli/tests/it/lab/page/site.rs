//! `hustings sim site`: the lessons, exercises and comparisons, opened from disk.

use std::fs;
use std::path::Path;
use std::process::Command;

use testkit::{Outcome, require};

use super::super::browser::{Browser, has_browser};
use super::{BINARY, END, ENTER};

fn write(folder: &Path) -> Outcome {
    testkit::run(Command::new(BINARY).args(["sim", "site"]).arg(folder), "")
}

#[test]
fn the_site_replaces_only_its_own_page() {
    let folder = tempfile::tempdir().unwrap();
    let [page, notes] = ["index.html", "notes.txt"].map(|name| folder.path().join(name));
    let refused = || {
        let outcome = write(folder.path());
        outcome.code == Some(2) && outcome.stderr.contains("name another folder")
    };
    fs::write(&notes, "mine").unwrap();
    fs::write(&page, "<!doctype html>my course").unwrap();
    assert!(refused());
    assert_eq!(fs::read_to_string(&page).unwrap(), "<!doctype html>my course");
    fs::remove_file(&page).unwrap();
    std::os::unix::fs::symlink(&notes, &page).unwrap();
    assert!(refused());
    fs::remove_file(&page).unwrap();

    write(folder.path()).assert_success();
    let whole = fs::read(&page).unwrap();
    fs::write(&page, &whole[..1000]).unwrap();
    write(folder.path()).assert_success();
    assert!(fs::read(&page).unwrap() == whole, "its own page is written anew, and the same");
    assert_eq!(fs::read_to_string(&notes).unwrap(), "mine");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 2);
    assert!(write(&notes).stderr.contains("cannot write"));
}

#[test]
fn the_site_opens_from_disk_with_every_lesson_exercise_and_comparison() {
    require!(has_browser());
    let folder = tempfile::tempdir().unwrap();
    let site = folder.path().join("week 7/site");
    write(&site).assert_success();
    let page =
        Browser::open(&format!("file://{}/index.html#lessons/fifteen-messages", site.display()));
    page.wait_for("#narration", "7");
    assert_eq!(page.texts("nav a"), ["Lessons", "Exercises", "Compare"]);

    let captions = page.captions();
    page.wait_for_counts(&["ELECTION 6", "OK 3", "COORDINATOR 6", "TOTAL 15"]);
    let story = ["appears dead", "4 sends ELECTION", "5 sends OK", "I win", "6 sends COORDINATOR"];
    let places = story.map(|text| captions.iter().position(|it| it.contains(text)).expect(text));
    assert!(places.is_sorted(), "{captions:#?}");
    let is_stray = |it: &String| it.contains("dead") || it.contains("expected");
    assert!(!captions[places[3]..].iter().any(is_stray), "{captions:#?}");
    page.wait_for("#narration [aria-hidden=false]", "15");

    page.go("#lessons/ring");
    page.wait_for("#cluster-title", "Ring");
    page.type_in("#transport input", END);
    page.wait_for_counts(&["ELECTION 4", "COORDINATOR 4", "TOTAL 8", "NOT COUNTED 1"]);

    for view in ["lessons", "exercises"] {
        page.go(&format!("#{view}"));
        let options = format!("#{view} select optgroup option");
        let all = format!(
            "return [...document.querySelectorAll('{options}')].map(it => [it.value, it.text])"
        );
        page.wait_for(&format!("#{view} select"), "Bully");
        let entries: Vec<(String, String)> = serde_json::from_value(page.run(&all)).unwrap();
        assert!(entries.len() >= 10, "{entries:?}");
        for (name, title) in entries {
            page.go(&format!("#{view}/{name}"));
            let drawn = "return document.querySelector('#diagram svg')?.ariaLabel";
            testkit::wait_until(&format!("{name} is drawn"), || page.run(drawn) == title);
            assert_eq!(page.texts("#problem"), [""; 0]);
            assert_ne!(page.texts("#narration [aria-hidden=false]"), [""; 0], "{name}");
        }
    }

    page.go("#exercises/ring-skip");
    page.wait_for_counts(&["ELECTION 2", "TOTAL 2", "NOT COUNTED 1"]);
    page.answer_next("5", "election", "1", "2 3 4 5");
    page.wait_for("#next-form output", "5 is dead");
    page.answer_next("4", "election", "1", "4");
    page.wait_for("#next-form output", "carries other ids");
    page.answer_next("4", "election", "1", "2, 3, 4");
    page.wait_for("#next-form output", "Right");
    page.replace("#total", &format!("9{ENTER}"));
    page.wait_for("#total-form output", "fewer");
    page.replace("#total", &format!("8{ENTER}"));
    page.wait_for("#total-form output", "Right. 8 in all: 4 ELECTION, 4 COORDINATOR.");
    page.type_in("#transport input", END);
    page.wait_for(".seat[data-id='4'] .role", "leader");

    page.click("nav [data-view=compare]");
    page.wait_for(".score b", "29");
    assert_eq!(page.texts(".score b"), ["29", "10", "14"]);
    page.click("#compare [name=nodes] [value='16']");
    page.wait_for(".score b", "239");
    page.go("#script");
    page.wait_for("#problem", "hustings demo");
}
