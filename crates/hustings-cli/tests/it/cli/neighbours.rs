//! The files in `contrib`, with the real programs that read them, and systemd's protocol.

use std::fs;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};
use std::process::Command;
use std::time::Duration;

use testkit::{
    PATIENCE, Part, Process, Signal, free_port, has_tools, request, require, run, wait_until,
};

use super::{BINARY, assert_has, members, settled};

fn contrib(name: &str) -> String {
    format!("{}/../../contrib/{name}", env!("CARGO_MANIFEST_DIR"))
}

#[test]
fn haproxy_follows_the_leader() {
    require!(has_tools(&["haproxy"]));
    let mut cluster = settled(3);
    let front = std::net::SocketAddr::from(([127, 0, 0, 1], free_port()));
    let mut text = fs::read_to_string(contrib("haproxy.cfg")).unwrap();
    text = text.replace("127.0.0.1:5000", &front.to_string());
    for id in 1..=3 {
        let service = format!("{} check", cluster.api(id));
        text = text.replace(&format!("192.0.2.{id}:5432 check port 7400"), &service);
    }
    assert!(!text.contains("192.0.2."));
    let file = cluster.dir().join("haproxy.cfg");
    fs::write(&file, text).unwrap();
    let log = cluster.dir().join("haproxy.log");
    let _haproxy =
        Process::spawn(Command::new("haproxy").args(["-db", "-n", "50", "-f"]).arg(file), &log);
    let reaches = |id: u32| {
        let served_by = || request(front, "GET /leader", "", Duration::from_secs(2)).ok();
        (0..6).all(|_| served_by().is_some_and(|answer| answer.json()["id"] == id))
    };
    wait_until("clients reach 3 alone", || reaches(3));
    cluster.cli(1, &["handover", "--to", "1"]).assert_success();
    wait_until("clients reach 1 alone", || reaches(1));
    cluster.kill(1);
    wait_until("clients reach 3 again", || reaches(3));
}

#[test]
fn promtool_accepts_the_metrics_and_the_rules_which_name_only_real_ones() {
    require!(has_tools(&["promtool"]));
    let cluster = settled(3);
    let page = cluster.http(3, "GET /metrics").unwrap().body;
    assert_has(
        &page,
        &["\nhustings_is_leader 1\n", "\nhustings_voters 3\n", "{kind=\"near_miss\"}"],
    );
    assert_has(&cluster.http(1, "GET /metrics").unwrap().body, &["\nhustings_is_leader 0\n"]);
    run(Command::new("promtool").args(["check", "metrics"]), &page).assert_success();
    run(Command::new("promtool").args(["check", "rules", &contrib("alerts.yml")]), "")
        .assert_success();
    let scenario = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/cli/alerts.yml");
    run(Command::new("promtool").args(["test", "rules", scenario]), "").assert_success();
    let rules = fs::read_to_string(contrib("alerts.yml")).unwrap();
    let words = rules.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    for name in words.filter(|word| word.starts_with("hustings_")) {
        assert_has(&page, &[&format!("# TYPE {name} ")]);
    }
}

#[test]
fn systemd_accepts_the_unit() {
    require!(has_tools(&["systemd-analyze"]));
    let folder = tempfile::tempdir().unwrap();
    let unit = folder.path().join("hustings.service");
    let text = fs::read_to_string(contrib("hustings.service")).unwrap();
    fs::write(&unit, text.replace("/usr/bin/hustings", BINARY)).unwrap();
    let verdict = run(Command::new("systemd-analyze").args(["verify", "--man=no"]).arg(unit), "");
    verdict.assert_success();
    assert!(!verdict.stderr.contains("hustings.service"), "{}", verdict.stderr);
}

#[test]
fn systemd_is_told_of_each_step_and_its_stop_signal_reaches_the_node_alone() {
    let mut cluster = members(1);
    let name = format!("hustings-test-{}", free_port());
    let manager = UnixDatagram::bind_addr(&SocketAddr::from_abstract_name(&name).unwrap()).unwrap();
    manager.set_read_timeout(Some(PATIENCE)).unwrap();
    let hear = |wanted: &str| {
        let next = || {
            let mut buffer = [0; 256];
            let count = manager.recv(&mut buffer).unwrap();
            String::from_utf8_lossy(&buffer[..count]).into_owned()
        };
        std::iter::repeat_with(next).take(200).find(|text| text.starts_with(wanted)).expect(wanted)
    };
    cluster.env(1, "NOTIFY_SOCKET", format!("@{name}")).env(1, "WATCHDOG_USEC", "1500000").start(1);
    hear("EXTEND_TIMEOUT_USEC=");
    hear("READY=1");
    assert_ne!(cluster.status(1)["state"], "starting");
    hear("WATCHDOG=1");
    let job = cluster.wait_for_job_on(1);
    assert!(!cluster.pids(1, Part::Job)[0].proc("environ").contains("NOTIFY_SOCKET"));
    cluster.reload(1);
    hear("RELOADING=1\nMONOTONIC_USEC=");
    hear("READY=1");
    cluster.signal(1, Part::All, Signal::URG);
    hear("STOPPING=1");
    assert_eq!(cluster.wait_for_exit(1).code(), Some(0));
    assert!(cluster.recording().reread(&job).asked_to_stop.is_some());
}
