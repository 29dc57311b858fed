//! Fence agents are run by their conventions, and never past the right to shoot.

use std::time::Duration;

use hustings_core::{MemberId, Order, Report};
use hustings_warden::{Fence, FenceAction, Plan};
use testkit::{has_tools, require, wait_until};

use crate::rig::{Folder, LONG, MOMENT, Rig, now};

const OFF: Report = Report::Shot { shot: 1, off: true };
const MISSED: Report = Report::Shot { shot: 1, off: false };
const HANG: &str = "setsid sh -c 'echo $$ > pid; exec sleep 600' & wait";

/// A device for member 2 whose agent saves its input, notes its name, and then runs `script`.
pub fn device(folder: &Folder, name: &str, script: &str) -> Fence {
    described_device(folder, name, "true", script)
}

/// The same, but when it is asked for its metadata it only runs `describe`.
fn described_device(folder: &Folder, name: &str, describe: &str, script: &str) -> Fence {
    let agent = format!(
        "#!/bin/sh\ncd \"${{0%/*}}\"; cat > input
        if grep -q action=metadata input; then {describe}; exit; fi
        echo {name} >> log; {script}\n"
    );
    Fence {
        member: MemberId(2),
        host: "two.example".into(),
        agent: folder.executable(name, &agent),
        options: vec![("plug".into(), "4".into())],
        secret_files: Vec::new(),
        action: FenceAction::Off,
        timeout: LONG,
        retries: 0,
        monitor: None,
    }
}

fn shoot(rig: &mut Rig, within: Duration) {
    rig.warden.order(Order::Shoot { shot: 1, member: MemberId(2), until: now() + within });
}

fn shooting(folder: &Folder, fences: Vec<Fence>) -> Rig {
    let mut rig = Rig::ready(Plan { fences, ..folder.plan() });
    shoot(&mut rig, LONG);
    rig
}

#[test]
fn a_shot_names_its_action_and_is_fired_once() {
    let folder = Folder::new();
    let mut rig = shooting(&folder, vec![device(&folder, "pdu", "true")]);
    rig.expect(&OFF);
    shoot(&mut rig, LONG);
    rig.expect_silence();
    assert_eq!(folder.read("input"), "action=off\nplug=4\n");
    assert_eq!(folder.read("log"), "pdu\n");
}

#[test]
fn an_agent_that_needs_a_plug_is_given_the_host() {
    let folder = Folder::new();
    let metadata = r#"echo '<parameter name="plug" unique="0" required="1" obsoletes="port">'"#;
    let fence =
        Fence { options: Vec::new(), ..described_device(&folder, "virsh", metadata, "true") };
    shooting(&folder, vec![fence]).expect(&OFF);
    assert_eq!(folder.read("input"), "action=off\nplug=two.example\nnodename=two.example\n");
}

#[test]
fn an_agent_that_once_failed_to_give_its_metadata_is_asked_again() {
    let folder = Folder::new();
    let describe = r#"[ -e mended ] || { touch mended; exit 1; }
        echo '<parameter name="plug" required="1">'"#;
    let device = described_device(&folder, "virsh", describe, "grep -q plug= input");
    shooting(&folder, vec![Fence { options: Vec::new(), retries: 1, ..device }]).expect(&OFF);
}

#[test]
fn a_script_around_an_agent_that_needs_unfencing_confirms_nothing() {
    require!(has_tools(&["fence_scsi"]));
    let folder = Folder::new();
    let describe = format!("{} < input", testkit::which("fence_scsi").unwrap().display());
    let mut rig = shooting(&folder, vec![described_device(&folder, "disk", &describe, "true")]);
    rig.expect(&MISSED);
    assert!(rig.has_event("disk needs each host to be unfenced first"), "{:?}", rig.events);
    assert_eq!(folder.read("log"), "");
}

#[test]
fn the_next_device_is_tried_when_one_fails_or_hangs() {
    let folder = Folder::new();
    let fences = vec![
        Fence { retries: 2, ..device(&folder, "fails", "exit 1") },
        Fence { timeout: Duration::from_secs(3), ..device(&folder, "hangs", HANG) },
        device(&folder, "works", "! kill -0 $(cat pid)"),
        device(&folder, "spare", "true"),
    ];
    shooting(&folder, fences).expect(&OFF);
    assert_eq!(folder.read("log"), "fails\nhangs\nworks\n");
}

#[test]
fn a_shot_misses_once_every_retry_has_failed() {
    let folder = Folder::new();
    let first = Fence { retries: 1, ..device(&folder, "first", "echo no route; exit 1") };
    let mut rig = shooting(&folder, vec![first, device(&folder, "second", "exit 2")]);
    rig.expect(&MISSED);
    assert_eq!(folder.read("log"), "first\nsecond\nfirst\n");
    assert!(rig.has_event("2 is not confirmed off: first exited with status 1: no route"));
}

#[test]
fn a_member_with_no_device_is_not_off() {
    shooting(&Folder::new(), Vec::new()).expect(&MISSED);
}

#[test]
fn the_agent_is_killed_when_the_right_to_shoot_ends_and_no_other_starts() {
    let folder = Folder::new();
    let fences = vec![device(&folder, "hangs", HANG), device(&folder, "spare", "true")];
    let mut rig = shooting(&folder, fences);
    let agent = folder.wait_for_pid("pid");
    shoot(&mut rig, MOMENT);
    rig.expect(&MISSED);
    assert!(!agent.is_alive());
    assert_eq!(folder.read("log"), "hangs\n");
}

#[test]
fn holding_fire_kills_the_agent_for_good() {
    let folder = Folder::new();
    let mut rig = shooting(&folder, vec![Fence { retries: 2, ..device(&folder, "hangs", HANG) }]);
    let agent = folder.wait_for_pid("pid");
    rig.warden.order(Order::HoldFire { shot: 1 });
    shoot(&mut rig, LONG);
    rig.expect_event("was called off");
    rig.expect_silence();
    assert!(!agent.is_alive());
    assert_eq!(folder.read("log"), "hangs\n");
}

#[test]
fn passwords_reach_the_agent_and_no_event() {
    let folder = Folder::new();
    let mut fence = device(&folder, "chatty", "seq 100000; cat input; exit 1");
    fence.options.push(("snmp_priv_passwd".into(), "inline-secret".into()));
    fence
        .secret_files
        .push(("login".into(), folder.write("secret", "\u{feff}\"filed secret\"\r\n")));
    assert!(!format!("{fence:?}").contains("inline-secret"));
    let mut rig = shooting(&folder, vec![fence]);
    rig.expect(&MISSED);
    assert!(folder.read("input").ends_with("=inline-secret\nlogin=\"\"filed secret\"\"\n"));
    assert!(rig.has_event("plug=4; snmp_priv_passwd=***; login=\"***\""), "{:?}", rig.events);
}

#[test]
fn each_device_is_checked_again_and_again_but_not_this_members_own() {
    let folder = Folder::new();
    let monitor = Some(Duration::from_millis(50));
    let pdu = device(&folder, "pdu", "grep -q action=monitor input && [ ! -e broken ]");
    let own = Fence { member: MemberId(1), monitor, ..device(&folder, "own", "true") };
    let mut rig = Rig::ready(Plan { fences: vec![own, Fence { monitor, ..pdu }], ..folder.plan() });
    rig.expect_event("the fence device of 2 answers");
    wait_until("it is checked again", || folder.read("log").lines().count() > 2);
    folder.write("broken", "");
    rig.expect_event("the fence device of 2 fails its check");
    assert_eq!(rig.events.iter().filter(|event| event.to_string().contains("answers")).count(), 1);
    assert!(!folder.read("log").contains("own"));
}

#[test]
fn debians_dummy_agent_switches_its_device_off() {
    require!(has_tools(&["fence_dummy"]));
    let folder = Folder::new();
    let power = folder.write("power", "on").display().to_string();
    let options = vec![("status_file".into(), power)];
    let fence = Fence { agent: "fence_dummy".into(), options, ..device(&folder, "unused", "") };
    shooting(&folder, vec![fence]).expect(&OFF);
    assert_eq!(folder.read("power"), "off");
}
