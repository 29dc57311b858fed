//! A student sets up an election, drops a message, writes a script and shares each by link.

use testkit::{require, wait_for};

use super::super::browser::{Browser, has_browser};
use super::{END, ENTER, MARKUP, simulator};

#[test]
fn a_student_sets_up_a_ring_drops_a_message_and_shares_the_step() {
    require!(has_browser());
    let demo = simulator();
    let page = Browser::open(&format!("{}/#run", demo.site.url()));
    page.wait_for_counts(&["ELECTION 6", "OK 3", "COORDINATOR 3", "TOTAL 12"]);
    page.click("#run-notices [data-id='4']");
    page.wait_for("#narration", "2 and 4 start at once");
    page.click("#run-notices [data-id='2']");
    page.wait_for_counts(&["ELECTION 1", "COORDINATOR 3", "TOTAL 4"]);
    page.click("[value=best-case]");
    page.wait_for_counts(&["COORDINATOR 3", "TOTAL 3"]);
    page.go("#run?ids=1..5&dead=1&notices=4");
    page.wait_for(".seat[data-id='5'] .role", "leader");
    page.click("[value=lowest-wins]");
    page.wait_for(".seat[data-id='2'] .role", "leader");
    page.wait_for_counts(&["ELECTION 6", "OK 3", "COORDINATOR 3", "TOTAL 12"]);
    // COORDINATOR is lost, so 1 starts again when its wait for that is over.
    page.go("#run?ids=1..3&dead=3&notices=1&drop=4");
    page.wait_for("#narration", "3 is dead");
    let gives_up = || {
        page.seek(1 + page.captions().iter().position(|it| it.contains("no COORDINATOR")).unwrap());
        page.texts("#caption time")
    };
    assert_eq!(gives_up(), ["t = 9"]);
    page.click("[value=single-timeout]");
    page.wait_for("#narration", "One timeout");
    assert_eq!(gives_up(), ["t = 5"]);

    page.go("#run?algorithm=ring&ids=1..3&notices=3");
    page.wait_for_counts(&["ELECTION 3", "COORDINATOR 3", "TOTAL 6"]);
    page.replace("#run-form [name=ids]", &format!("3 32 5 80 6{ENTER}"));
    page.click("#run-dead [data-id='80']");
    page.wait_for_counts(&["ELECTION 4", "COORDINATOR 4", "TOTAL 8", "NOT COUNTED 1"]);
    let hops = "return [...document.querySelectorAll('#picture .link')]
        .filter(it => it.querySelector('.direction')?.checkVisibility()).map(it => it.dataset.ends)";
    assert_eq!(page.run(hops), serde_json::json!(["3-32", "32-5", "5-80", "80-6", "6-3"]));
    assert_eq!(page.texts("#picture .link").len(), 5, "a ring has no other links");
    let captions = page.captions();
    let step = |text| 1 + captions.iter().position(|it| it == text).expect(text);
    page.seek(step("Member 5 sends ELECTION (3, 32, 5) to 80; it never reaches 80"));
    page.wait_for("#picture .packet[data-lost=true] .carried", "3,32,5");
    page.wait_for("#picture .flight[data-there=true] .failure", "");
    page.hover("#counts [data-kind=election]");
    page.wait_for("#tip", "Each member adds its id");

    page.seek(step("Member 3 sends ELECTION (3) to 32"));
    page.click("#drop option:last-child");
    page.wait_for("#caption", "it never reaches 32");
    page.click("#share");
    let link = page.run("return location.href").as_str().unwrap().to_owned();
    page.visit(&link);
    page.wait_for("#caption", "Member 3 sends ELECTION (3) to 32; it never reaches 32");
    page.type_in("#transport input", END);
    // 32 was skipped as if dead, so a lower id won.
    page.wait_for(".seat[data-id='6'] .role", "leader");
    page.click("#undrop");
    page.wait_for_none("#undrop");

    page.go("#run?algorithm=chang-roberts&ids=3,32,5&notices=3&step=2");
    page.wait_for("#caption", "Member 3 sends ELECTION (3) to 32");
    page.click("#run-ask");
    page.answer_next("32", "election", "5", "32");
    page.wait_for("#next-form output", "Right");
}

#[test]
fn a_script_is_edited_and_shared_and_each_bad_script_or_link_is_named() {
    require!(has_browser());
    let demo = simulator();
    let page = Browser::open(&format!("{}/#script", demo.site.url()));
    page.wait_for("#narration", "2 is the first to notice");
    page.type_in("#transport input", END);
    page.wait_for(".seat[data-id='3'] .role", "leader");

    let script = format!(
        "title {MARKUP}\nengine textbook\nids 3 32 5\nbegin\nsay {MARKUP} 100% & more\n\
         crash 32\nnotice 3\nsettle\nexpect leader 3"
    );
    page.replace("#script-text", &script.replace("crash", "crush"));
    page.click("#script-play");
    page.wait_for("#problem", "Line 6");
    page.wait_for("#problem", "crush");
    page.replace("#script-text", &script);
    page.click("#script-play");
    page.wait_for("#election-title", MARKUP);
    let captions = page.captions();
    assert!(captions.last().unwrap().contains("leader 3"), "an unmet expectation: {captions:?}");
    page.seek(1 + captions.iter().position(|it| it == "Member 5 sends OK to 3").unwrap());
    page.click("#drop option:last-child");
    page.wait_for("#caption", "OK to 3; it never reaches 3");
    let link = wait_for("the address follows the step", || {
        let link = page.run("return location.href").as_str()?.to_owned();
        (link.contains("drop=") && link.contains("step=")).then_some(link)
    });
    page.visit(&link);
    page.wait_for("#caption", "Member 5 sends OK to 3; it never reaches 3");
    page.wait_for("#narration", &format!("{MARKUP} 100% & more"));
    assert_eq!(page.run("return document.querySelector('#script-text').value"), script);

    page.go("#lessons/cascade");
    page.wait_for("#narration", "");
    page.click("#lesson-show");
    page.click("#lesson-edit");
    page.wait_for("#election-title", "Two coordinators fall");

    for (link, cause) in [
        ("#nowhere", "names the view \"nowhere\""),
        ("#constructor", "names the view \"constructor\""),
        (&format!("#lessons/{MARKUP}"), MARKUP),
        ("#lessons/cascade?step=two", "In the step, \"two\" is not a whole number"),
        ("#lessons/cascade?step=9999", "names step 9999"),
        ("#lessons?stpe=1", "has \"stpe\""),
        ("#lessons?show=all", "no layer \"all\""),
        ("#script?text=members%2", "cut short"),
        ("#run?ids=1,2&ids=3", "\"ids\" twice"),
        ("#run?ids=1,b&notices=1", "In the ids, \"b\""),
        ("#run?ids=0..4000000000", "up to 25 members"),
        ("#run?ids=1,2&notices=1&algorithm=paxos", "`paxos`"),
        ("#run?ids=1,2&notices=1&drop=99", "no message 99"),
        ("#exercises?ids=1,2&notices=1&pause=99", "Nothing is sent after t = 99"),
        ("#compare?nodes=26", "2 to 25"),
    ] {
        page.go(link);
        page.wait_for("#problem", cause);
    }
    assert_eq!(page.run("return document.querySelectorAll('img').length"), 1, "only the icon");
}

impl Browser {
    fn seek(&self, step: usize) {
        self.run(&format!(
            "const slider = document.querySelector('#transport input');
             slider.value = {step};
             slider.dispatchEvent(new Event('input'));"
        ));
    }

    pub(super) fn answer_next(&self, from: &str, kind: &str, to: &str, ids: &str) {
        self.wait_for("#next-form", "");
        for (name, value) in [("from", from), ("kind", kind), ("to", to)] {
            self.click(&format!("#next-form [name={name}] [value='{value}']"));
        }
        self.replace("#next-form [name=ids]", &format!("{ids}{ENTER}"));
    }
}
