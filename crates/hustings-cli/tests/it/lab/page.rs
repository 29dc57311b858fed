//! The dashboard, as a user sees it in Chromium.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use testkit::{Cluster, Process, Signal, free_port, require};

use super::browser::{Browser, has_browser};
use super::{BINARY, Demo, Site};

const LEADER: &str = "#stat-leader b";
const RIGHT: &str = "\u{e014}";
const LEFT: &str = "\u{e012}";
const ESCAPE: &str = "\u{e00c}";

#[test]
fn a_crash_shows_the_next_leader_and_its_election_can_be_stepped_through_and_saved() {
    require!(has_browser());
    let demo = Demo::start();
    let page = Browser::open(&demo.site.url());
    page.wait_for(LEADER, "Member 5");
    page.click("#crash");
    page.wait_for(LEADER, "Member 4");
    page.wait_for(".seat[data-id='5'] .role", "crashed");
    page.wait_for("#stat-failover small", "5 → 4, from the crash");
    page.wait_for("#timeline .took", "s");
    page.wait_for("#diagram svg > title, #elections", "Member 4 wins");
    page.wait_for("#diagram .tag", "crashed");
    page.wait_for("#diagram .tag", "leads");
    page.wait_for("#counts li", "ACQUIRE");
    let times = page.texts("#diagram .rule + .axis");
    assert!(times.len() > 1 && times.windows(2).all(|pair| pair[0] != pair[1]), "{times:?}");

    page.type_in("body", RIGHT);
    page.wait_for("#caption", "Member 5: crashed");
    page.wait_for("#cluster-note", "replay");
    page.wait_for(".seat[data-id='4'] .role", "follower");
    page.click("#transport [data-do=next]");
    page.wait_for("#transport output", "2 /");
    page.type_in("body", &LEFT.repeat(2));
    page.wait_for(".seat[data-id='5'] .role", "leader");
    page.type_in("#transport input", "\u{e010}");
    page.wait_for(".seat[data-id='4'] .role", "leader");
    page.click("#save");
    let saved = std::fs::read_to_string(page.download("svg")).unwrap();
    assert!(saved.contains("Member 4 wins") && saved.contains("ACQUIRE 4"), "{saved}");
    assert!(saved.starts_with("<svg xmlns=") && !saved.contains("var(--"), "{saved}");

    page.type_in("body", ESCAPE);
    page.wait_for_none("#to-live");
    page.type_in("body", "k");
    page.wait_for("#stat-failover small", "4 → 3, from kill -9");
    page.wait_for("#diagram .tag", "killed");
    page.wait_for("#counts li", "WILL");
    page.type_in("#log-text", "KILL -9");
    page.wait_for_none("#log li:nth-child(2)");
    page.wait_for("#log li", "the node of member 4");
    assert_eq!(page.texts("#alarm"), [""; 0]);
}

#[test]
fn a_split_gives_one_leader_with_the_quorum_on_and_the_alarm_with_it_off() {
    require!(has_browser());
    let demo = Demo::start();
    let page = Browser::open(&demo.site.url());
    let split = || {
        page.wait_for(LEADER, "Member 5");
        page.click("#partition-open");
        page.click("#partition-form button");
    };
    split();
    page.wait_for(LEADER, "Member 3");
    page.wait_for("#stat-quorum b", "3 of 5");
    page.wait_for("#members tr:first-child", "does not reach a majority");
    assert_eq!((page.texts(".link[data-state=cut]").len(), page.texts("#alarm").len()), (6, 0));
    page.click("#heal");

    page.wait_for(LEADER, "Member 5");
    page.click("#quorum");
    page.wait_for("#stat-quorum b", "Off");
    split();
    page.wait_for("#alarm[data-ongoing=true]", "Two leaders");
    page.wait_for(LEADER, "3 and 5");
    page.wait_for("#timeline .clash", "led at once");
    page.click("#heal");
    page.wait_for("#alarm", "There were two leaders");
    page.click("#alarm-seen");
    page.wait_for_none("#alarm");
}

#[test]
fn a_lost_stream_is_shown_and_regained_and_the_simulator_plays_in_the_same_view() {
    require!(has_browser());
    let demo = Demo::start();
    let page = Browser::open(&demo.site.url());
    page.wait_for(LEADER, "Member 5");
    demo.process.pid().signal(Signal::STOP);
    page.wait_for("#blind", "stream is lost");
    demo.member(5, "POST /crash");
    demo.process.pid().signal(Signal::CONT);
    page.wait_for(LEADER, "Member 4");
    page.wait_for_none("#blind");
    page.wait_for("#log li", "crashed");

    page.click("nav [data-view=lessons]");
    page.click("[data-lesson=fencing]");
    page.wait_for("#timeline g", "fenced by");
    page.click("[data-lesson=split-brain]");
    page.wait_for("#timeline .clash", "act at once");
    page.click("#transport [data-do=play]");
    page.wait_for("#caption time", "");
    page.click("nav [data-view=compare]");
    page.wait_for(".score b", "29");
    assert_eq!(page.texts(".score b"), ["29", "10", "14"]);
    page.wait_for(".role", "leader");
    assert!(page.texts(".role").iter().all(|role| !role.contains("term")));
}

/// Runs `hustings dashboard` for a cluster that member 3 leads.
fn monitor(cluster: &Cluster) -> (Site, Process) {
    let (site, file) = (Site(free_port()), cluster.file(1));
    let mut dashboard = Command::new(BINARY);
    dashboard.args(["dashboard", "--port", &site.0.to_string(), "-c"]).arg(&file);
    let dashboard = Process::spawn(&dashboard, &file.with_file_name("dashboard.log"));
    site.wait_for_leader(3);
    (site, dashboard)
}

#[test]
fn a_cluster_that_is_no_lab_is_only_watched_with_its_text_as_text_and_its_fencing_shown() {
    require!(has_browser());
    let mut cluster = Cluster::on_loopback(BINARY, 3);
    let folder = tempfile::tempdir().unwrap();
    let agent = folder.path().join("agent");
    std::fs::write(&agent, "#!/bin/sh\ncat >/dev/null\n").unwrap();
    std::fs::set_permissions(&agent, Permissions::from_mode(0o755)).unwrap();
    let fence = |id| format!("[[fence]]\nmember = {id}\nagent = \"{}\"\n", agent.display());
    cluster.set(&[1, 2, 3].map(fence).concat());
    let markup = "<img src=x onerror=alert(1)>";
    cluster.start_all();
    cluster.wait_for_job_on(3);
    let (site, _dashboard) = monitor(&cluster);
    let page = Browser::open(&site.url());
    page.wait_for(LEADER, "Member 3");
    page.wait_for("#stream", "monitor");
    assert_eq!(page.texts("#controls"), [""; 0]);
    let refusal = site.http("POST /api/crash/3").unwrap();
    assert_eq!((refusal.status, refusal.body.contains("--lab")), (403, true));

    cluster.set_for(1, &format!("\"{markup}\" = 1"));
    cluster.reload(1);
    page.wait_for("#log li", markup);
    assert_eq!(page.texts("#log img"), [""; 0]);
    cluster.power_off(3);
    page.wait_for(LEADER, "Member 2");
    page.wait_for("#timeline g", "Member 3: fenced by 2");
    page.wait_for("#timeline g", "Member 2: waits for 3");
    page.wait_for("#blind", "No word from member 3");
    assert_eq!(page.texts("#alarm"), [""; 0]);
}
