//! The view of a real cluster.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use testkit::{Cluster, Process, Signal, free_port, has_tools, require};

use super::super::browser::{Browser, has_browser};
use super::super::{Site, root};
use super::{BINARY, Demo, END, ESCAPE, LEADER, LEFT, MARKUP, RIGHT};

#[test]
fn a_crash_shows_the_next_leader_and_its_election_can_be_stepped_through_and_saved() {
    require!(has_browser());
    let demo = Demo::start();
    let page = Browser::open(&demo.site.url());
    page.wait_for(LEADER, "Member 5");
    page.wait_for("#picture .packet", "HEARTBEAT");
    page.click("#kinds [data-kind=renew]");
    page.wait_for("#tip", "still alive");
    page.click("#crash");
    page.wait_for(LEADER, "Member 4");
    page.wait_for(".seat[data-id='5'] .role", "crashed");
    page.wait_for("#stat-failover small", "5 → 4, from the crash");
    page.wait_for("#timeline .took", "s");
    page.wait_for("#elections", "Member 4 wins");
    page.wait_for("#diagram .tag", "crashed");
    page.wait_for("#diagram .tag", "leads");
    page.wait_for("#picture .flight[data-lost=true] .failure", "");
    assert_eq!(page.texts("[data-kind=acquire], [data-kind=grant]"), [""; 0]);
    page.click("#layers [name=lease]");
    page.wait_for("#counts li", "ACQUIRE");
    let times = page.texts("#diagram .rule + .axis");
    assert!(times.len() > 1 && times.windows(2).all(|pair| pair[0] != pair[1]), "{times:?}");

    page.type_in("body", RIGHT);
    page.wait_for("#caption", "Member 5:");
    page.wait_for("#cluster-note", "replay");
    page.wait_for(".seat[data-id='4'][data-look=follower]", "");
    page.click("#transport [data-do=next]");
    page.wait_for("#transport output", "2 /");
    page.type_in("body", &LEFT.repeat(2));
    page.wait_for(".seat[data-id='5'] .role", "leader");
    page.type_in("#transport input", END);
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
fn one_switch_gives_the_same_partition_two_leaders_and_their_harm_and_then_one() {
    require!(has_browser());
    let demo = Demo::spawn(BINARY, &["--textbook"]);
    demo.site.wait_for_leader(5);
    let page = Browser::open(&demo.site.url());
    page.wait_for(LEADER, "Member 5");
    page.wait_for("#cluster-note", "textbook");
    page.wait_for("#picture .packet", "HEARTBEAT");
    page.click("#partition-open");
    page.click("#partition-form button");
    page.wait_for("#alarm[data-ongoing=true]", "Two leaders");
    page.wait_for(LEADER, "3 and 5");
    page.wait_for("#timeline .clash", "led at once");
    page.wait_for("#writes td:nth-child(2)", "sold it too");
    page.wait_for("#writes tr:has([data-result=refused]) td", "by 5, term 1");
    page.wait_for("#stat-harm[data-tone=bad]", "a term check refused");

    // The alarm is the live cluster's, and must not read as a lesson's result.
    page.go("#lessons/split-brain-quorum");
    page.wait_for("#narration", "");
    assert_eq!(page.texts("#alarm, #stores, #headline"), [""; 0]);
    assert_eq!(page.run("return document.title"), "Lessons · hustings");
    page.click("nav [data-view=live]");
    page.wait_for("#alarm[data-ongoing=true]", "Two leaders");

    page.click("#safe");
    page.wait_for("#cluster-note", "safe protocol");
    page.wait_for(LEADER, "Member 3");
    page.wait_for("#stat-quorum b", "3 of 5");
    assert_eq!(page.texts(".seat[data-look=leader] .number"), ["3"]);
    assert_eq!(page.texts(".link[data-state=cut]").len(), 6);
    page.wait_for("#plain-sum", "0 seats sold twice");
    page.wait_for("#alarm", "There were two leaders");
    page.click("#alarm-seen");
    page.wait_for_none("#alarm");
    page.click("#heal");
    page.wait_for(LEADER, "Member 5");
    assert_eq!(page.texts("#alarm"), [""; 0]);
}

#[test]
fn a_students_node_is_marked_with_its_command_and_its_mistakes_as_text() {
    require!(has_browser() && has_tools(&["python3"]));
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join(format!("{MARKUP}.py"));
    let example = std::fs::read_to_string(root().join("examples/student/node.py")).unwrap();
    std::fs::write(&file, example.replace(r#"self.send("OK", [sender])"#, "pass")).unwrap();
    let flags = ["--textbook", "--nodes", "3", "--replace", "2", "--", "python3"];
    let demo = Demo::spawn(BINARY, &[&flags[..], &[file.to_str().unwrap()]].concat());
    demo.site.wait_for_leader(3);
    let page = Browser::open(&demo.site.url());
    page.wait_for(".seat[data-id='2'] .why", "student's node");
    assert_eq!(page.texts(".seat .program").len(), 1);
    page.wait_for("#students code", MARKUP);
    page.click("#elect");
    page.wait_for("#students [data-wrong=true]", "did not answer ELECTION from 1");
    assert_eq!(page.texts("#students img"), [""; 0]);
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
    page.click("#lessons [value=fencing]");
    page.wait_for("#timeline g", "fenced by");
    page.click("#lessons [value=split-brain]");
    page.wait_for("#timeline .clash", "act at once");
    page.click("#transport [data-do=play]");
    page.wait_for("#caption time", "");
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
    cluster.start_all();
    cluster.wait_for_job_on(3);
    let (site, _dashboard) = monitor(&cluster);
    let page = Browser::open(&site.url());
    page.wait_for(LEADER, "Member 3");
    page.wait_for("#stream", "monitor");
    assert_eq!(page.texts("#controls"), [""; 0]);
    let refusal = site.http("POST /api/crash/3").unwrap();
    assert_eq!((refusal.status, refusal.body.contains("--lab")), (403, true));

    cluster.set_for(1, &format!("\"{MARKUP}\" = 1"));
    cluster.reload(1);
    page.wait_for("#log li", MARKUP);
    assert_eq!(page.texts("#log img"), [""; 0]);
    cluster.power_off(3);
    page.wait_for(LEADER, "Member 2");
    page.wait_for("#timeline g", "Member 3: fenced by 2");
    page.wait_for("#timeline g", "Member 2: waits for 3");
    page.wait_for("#blind", "No word from member 3");
    assert_eq!(page.texts("#alarm"), [""; 0]);
}
