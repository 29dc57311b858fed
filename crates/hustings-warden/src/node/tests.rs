//! What no real warden can be made to do.

use std::process::Command;

use hustings_core::MemberId;
use rustix::process::{Pid, test_kill_process};

use super::*;
use crate::wait::now;

#[test]
fn a_warden_that_is_slow_to_die_is_reaped_though_nothing_else_wakes_the_node() {
    let lists_nothing = &["--list", "--quiet", "no such test"];
    let mut warden = Warden::spawn(Plan::new(MemberId(1), "lock".into()), lists_nothing).unwrap();
    warden.start_at = NEVER;
    let all_reaped = |warden: &mut Warden| {
        while warden.next_wake() <= Some(now()) {
            warden.poll(now());
        }
        warden.next_wake() == Some(NEVER)
    };
    testkit::wait_until("the first is reaped", || all_reaped(&mut warden));

    #[expect(clippy::zombie_processes, reason = "the code under test reaps it")]
    let mut dying = Command::new("sleep").arg("600").spawn().unwrap();
    warden.reaper.wardens.push(Pid::from_child(&dying));
    assert_eq!(warden.poll(now()), None);
    dying.kill().unwrap();
    testkit::wait_until("the node has no more to do", || all_reaped(&mut warden));
    assert!(test_kill_process(Pid::from_child(&dying)).is_err(), "it is a zombie");
}
