//! Hooks run one at a time, within their limits, and a failed demote is never a clean stop.

use std::time::Duration;

use hustings_core::{Cause, Order, Report};
use hustings_warden::Plan;
use testkit::{Signal, wait_for, wait_until};

use crate::rig::{Folder, GONE, LONG, MOMENT, Rig, TERM, deadline, parent};

const NOTE: &str = "echo $HUSTINGS_ID $HUSTINGS_TERM $HUSTINGS_REASON >> log";

fn plan(folder: &Folder, promote: &str, demote: &str) -> Plan {
    let mut plan = folder.plan_with_job("echo job >> log; echo $$ > pid; exec sleep 600");
    plan.hooks.promote = Some(folder.sh(promote));
    plan.hooks.demote = Some(folder.sh(demote));
    plan
}

#[test]
fn demote_precedes_ready_and_the_hooks_enclose_the_job() {
    let folder = Folder::new();
    let plan = plan(&folder, NOTE, &format!("{NOTE}; ! kill -0 $(cat pid) 2> /dev/null"));
    folder.write("pid", "");
    let mut rig = Rig::spawn(plan.clone());
    // A job that is slow to die holds demote up for a second.
    assert!(rig.expect_ready() > plan.hooks.demote_timeout + Duration::from_secs(1));
    assert_eq!(folder.read("log"), "1 0 startup\n");
    rig.start(deadline(LONG, LONG));
    rig.expect(&Report::Up { term: TERM });
    folder.wait_for_pid("pid");
    rig.stop();
    rig.expect(&GONE);
    assert_eq!(folder.read("log"), "1 0 startup\n1 7 elected\njob\n1 7 handover\n");
}

#[test]
fn a_promote_that_fails_or_overruns_yields_and_is_never_up() {
    for promote in ["exit 1", "sleep 600"] {
        let folder = Folder::new();
        let mut plan = plan(&folder, promote, NOTE);
        plan.hooks.promote_timeout = MOMENT;
        let mut rig = Rig::ready(plan);
        rig.start(deadline(LONG, LONG));
        rig.expect_stopping(Cause::DutyFailed);
        rig.expect(&GONE);
        assert_eq!(folder.read("log"), "1 0 startup\n1 7 duty_failed\n");
    }
}

#[test]
fn losing_the_lease_kills_a_hung_promote_before_demote_runs() {
    let folder = Folder::new();
    let promote = "setsid sh -c 'echo $$ > stray; exec sleep 600' & wait";
    let demote = format!("{NOTE}; ! kill -0 $(cat stray) 2> /dev/null");
    folder.write("stray", "");
    let mut rig = Rig::ready(plan(&folder, promote, &demote));
    rig.start(deadline(LONG, LONG));
    folder.wait_for_pid("stray");
    rig.warden.order(Order::Extend { term: TERM, deadline: deadline(Duration::ZERO, LONG) });
    rig.expect_stopping(Cause::LeaseLost);
    rig.expect(&GONE);
    assert!(rig.has_event("the promote hook was cancelled"));
    assert_eq!(folder.read("log"), "1 0 startup\n1 7 lease_lost\n");
}

#[test]
fn a_demote_that_fails_or_overruns_is_unclean_and_is_tried_until_it_succeeds() {
    for fault in ["exit 1", "sleep 600"] {
        let folder = Folder::new();
        let mut plan =
            plan(&folder, "touch broken", &format!("if [ -e broken ]; then {fault}; fi"));
        plan.hooks.demote_timeout = Duration::from_secs(3);
        let mut rig = Rig::leading(plan);
        rig.stop();
        rig.expect(&Report::Gone { term: TERM, clean: false });
        rig.expect(&Report::Unfit { idle: false });
        rig.expect_silence();
        std::fs::remove_file(folder.path("broken")).unwrap();
        rig.expect_ready();
    }
}

#[test]
fn a_reload_mends_a_broken_demote() {
    let folder = Folder::new();
    let mut rig = Rig::spawn(plan(&folder, "true", "false"));
    rig.expect(&Report::Unfit { idle: false });
    rig.warden.reload(plan(&folder, "true", "true"));
    rig.expect_ready();
}

#[test]
fn a_leadership_ends_with_the_hooks_that_it_began_with() {
    let folder = Folder::new();
    let mut rig = Rig::leading(plan(&folder, "true", "echo old >> log"));
    let job = folder.wait_for_pid("pid");
    let mut next = plan(&folder, "true", "echo new >> log");
    next.hooks.demote_timeout = LONG;
    rig.warden.reload(next);
    rig.expect_silence();
    assert!(job.is_alive());
    rig.stop();
    rig.expect(&GONE);
    assert_eq!(folder.read("log"), "old\njob\nold\n");
    rig.expect(&Report::Unfit { idle: true });
    assert!(rig.expect_ready() >= LONG);
}

#[test]
fn a_follower_that_gains_a_demote_hook_runs_it_before_it_stands() {
    let folder = Folder::new();
    let mut rig = Rig::ready(folder.plan());
    let next = plan(&folder, NOTE, NOTE);
    rig.warden.reload(next.clone());
    rig.expect(&Report::Unfit { idle: true });
    assert!(rig.expect_ready() >= next.hooks.demote_timeout);
    assert_eq!(folder.read("log"), "1 0 startup\n");
}

#[test]
fn a_leader_that_gains_hooks_demotes_and_must_be_elected_again() {
    let folder = Folder::new();
    let mut rig = Rig::leading(folder.plan());
    let next = plan(&folder, NOTE, NOTE);
    rig.warden.reload(next.clone());
    rig.expect_stopping(Cause::Retired);
    rig.expect(&GONE);
    assert_eq!(folder.read("log"), "1 7 retired\n");
    rig.expect(&Report::Unfit { idle: true });
    assert!(rig.expect_ready() >= next.hooks.demote_timeout);
}

#[test]
fn a_service_that_promote_starts_is_left_for_demote_to_stop() {
    let folder = Folder::new();
    let mut rig = Rig::leading(plan(&folder, "sleep 600 & echo $! > service", "true"));
    let service = folder.wait_for_pid("service");
    rig.stop();
    rig.expect(&GONE);
    rig.expect_silence();
    let alive = service.is_alive();
    service.signal(Signal::KILL);
    assert!(alive);
}

#[test]
fn the_deputy_keeps_the_deadline_for_a_frozen_warden_with_no_help_from_the_node() {
    let folder = Folder::new();
    let mut rig = Rig::leading(plan(&folder, "true", NOTE));
    parent(&parent(&folder.wait_for_pid("pid"))).signal(Signal::STOP);
    wait_until("demote runs", || folder.read("log") == "1 0 startup\njob\n1 7 warden_lost\n");
    rig.expect_stopping(Cause::WardenLost);
    rig.expect(&GONE);
}

#[test]
fn the_deputy_demotes_for_a_dead_warden_with_no_help_from_the_node() {
    let folder = Folder::new();
    let mut rig = Rig::leading(plan(&folder, "true", NOTE));
    parent(&parent(&folder.wait_for_pid("pid"))).signal(Signal::KILL);
    wait_until("demote runs", || folder.read("log") == "1 0 startup\njob\n1 7 warden_lost\n");
    rig.expect_stopping(Cause::WardenLost);
    rig.expect(&GONE);
}

#[test]
fn a_deputy_that_is_killed_is_replaced_while_the_leadership_lasts() {
    let folder = Folder::new();
    let mut rig = Rig::leading(plan(&folder, "true", NOTE));
    let warden = parent(&parent(&folder.wait_for_pid("pid")));
    let deputy = || warden.children().into_iter().find(|child| child.name() == "duty-deputy");
    let first = wait_for("a deputy", deputy);
    first.signal(Signal::KILL);
    wait_until("another", || deputy().is_some_and(|next| next.number() != first.number()));
    rig.expect_silence();
    warden.signal(Signal::KILL);
    wait_until("demote runs", || folder.read("log").ends_with("1 7 warden_lost\n"));
}
