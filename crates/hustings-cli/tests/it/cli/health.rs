//! Health checks.

use std::fs;
use std::net::TcpListener;
use std::time::Duration;

use testkit::{Cluster, Part, free_port, holds_for, wait_until};

use super::{assert_has, members, reason, settle};

const QUICK: &str = "interval = \"50ms\", timeout = \"5s\", rise = 2, fall = 2";

/// Three members, each sick while a file of its own exists.
fn checked(preempt: &str) -> Cluster {
    let mut cluster = members(3);
    let check = format!("command = \"test ! -e {{dir}}/sick-$HUSTINGS_ID\", {QUICK}");
    cluster.set(&format!("preempt = \"{preempt}\"\nhealth = {{ {check} }}"));
    settle(&mut cluster);
    cluster
}

fn set_sick(cluster: &Cluster, id: u32, sick: bool) {
    let file = cluster.dir().join(format!("sick-{id}"));
    if sick { fs::write(file, "") } else { fs::remove_file(file) }.unwrap();
}

#[test]
fn a_sick_leader_hands_over_even_with_no_preemption_and_the_lead_stays_moved() {
    let cluster = checked("never");
    let first = cluster.wait_for_job_on(3);
    set_sick(&cluster, 3, true);
    let second = cluster.wait_for_job_on(2);
    assert!(cluster.recording().reread(&first).asked_to_stop.is_some());
    assert_eq!(cluster.http(3, "GET /follower").unwrap().status, 503);
    assert_eq!(cluster.http(3, "GET /health").unwrap().status, 200);
    set_sick(&cluster, 3, false);
    wait_until("3 may lead again", || reason(&cluster, 2, 3).is_null());
    cluster.assert_job_stays(&second, Duration::from_secs(1));
}

#[test]
fn what_a_failing_check_prints_reaches_the_log_and_not_the_api() {
    let mut cluster = members(1);
    cluster.set(&format!("health = {{ command = \"echo hunter$((1+1)); exit 3\", {QUICK} }}"));
    cluster.start_all().wait_for_log(1, "exit status: 3 hunter2");
    let status = cluster.status(1).to_string();
    assert!(status.contains("exit status: 3") && !status.contains("hunter2"), "{status}");
}

#[test]
fn when_all_are_sick_nobody_leads_until_one_recovers() {
    let cluster = checked("5s");
    (1..=3).for_each(|id| set_sick(&cluster, id, true));
    wait_until("all are sick", || {
        cluster.status(1)["leader"].is_null()
            && (1..=3).all(|id| reason(&cluster, 1, id) == "unhealthy")
    });
    holds_for(Duration::from_secs(1), "nobody leads", || cluster.leader().is_none());
    let parts = ["No leader", "Each of 1, 2 and 3: its health check fails"];
    assert_has(&cluster.cli(2, &["status"]).stdout, &parts);
    set_sick(&cluster, 1, false);
    cluster.wait_for_job_on(1);
}

#[test]
fn a_check_that_fails_on_whoever_leads_is_damped_and_reported() {
    let mut cluster = members(3);
    let hooks = "promote = \"touch {dir}/leads-{id}\", demote = \"rm -f {dir}/leads-{id}\"";
    let check = format!("command = \"test ! -e {{dir}}/leads-{{id}}\", {QUICK}");
    cluster.set(&format!("hooks = {{ {hooks} }}\nhealth = {{ {check} }}"));
    cluster.flags(&["--log-format", "json"]).start_all();
    let waits = |id| -> Vec<u64> {
        let log = cluster.log(id);
        let records =
            log.lines().filter_map(|line| serde_json::from_str::<serde_json::Value>(line).ok());
        records
            .filter(|r| r["kind"] == "backing_off")
            .filter_map(|r| r["wait_ms"].as_u64())
            .collect()
    };
    wait_until("a member has backed off twice", || (1..=3).any(|id| waits(id).len() >= 2));
    let longest = (1..=3).map(waits).max_by_key(Vec::len).unwrap();
    assert!(longest[1] > longest[0], "{longest:?}");
    let moves = cluster.recording().runs().len();
    std::thread::sleep(Duration::from_secs(3));
    // Undamped, the lead would move about thirty times in that while.
    assert!(cluster.recording().runs().len() <= moves + 6, "{:?}", cluster.recording().runs());
}

#[test]
fn http_and_tcp_checks_follow_their_servers() {
    let mut service = members(1);
    settle(&mut service);
    let port = free_port();
    let mut cluster = members(3);
    let http = format!("health = {{ http = \"http://{}/leader\", {QUICK} }}", service.api(1));
    cluster
        .set_for(1, &http)
        .set_for(2, &format!("health = {{ tcp = \"127.0.0.1:{port}\", {QUICK} }}"));
    settle(&mut cluster);
    wait_until("only 2 is sick", || {
        reason(&cluster, 3, 1).is_null() && reason(&cluster, 3, 2) == "unhealthy"
    });
    let _server = TcpListener::bind(("127.0.0.1", port)).unwrap();
    wait_until("2 is well", || reason(&cluster, 3, 2).is_null());
    service.cli(1, &["pause"]).assert_success();
    cluster.wait_for_log(1, "answered 503");
    wait_until("1 is sick", || reason(&cluster, 3, 1) == "unhealthy");
}

#[test]
fn a_check_that_hangs_is_killed_whole_and_its_output_stays_text() {
    let mut cluster = members(1);
    cluster
        .set("health = { command = \"sleep 600 & yes\", interval = \"10m\", timeout = \"300ms\" }");
    cluster.start(1);
    cluster.wait_for_log(1, "no result within 300ms");
    let is_left = |pid: &testkit::Pid| ["sleep", "yes"].contains(&pid.name().as_str());
    wait_until("the check is gone", || !cluster.survivors(1).iter().any(is_left));

    cluster.set(r#"health.command = ["sh", "-c", "printf 'a\\033[2Jb\\nc'; exit 1"]"#).restart(1);
    cluster.wait_for_log(1, r"a\u{1b}[2Jb c");
    assert_has(&cluster.cli(1, &["status"]).stdout, &["exit status: 1"]);
}

#[test]
fn as_a_containers_first_process_a_member_leaves_no_zombie_of_a_check() {
    testkit::require!(testkit::has_hosts());
    let mut cluster = members(1);
    let check = "command = \"echo >>{dir}/runs; sleep 600 &\", interval = \"20ms\"";
    cluster.set(&format!("health = {{ {check} }}")).job_command(&[] as &[&str]);
    cluster.wrap(1, &["unshare", "--pid", "--kill-child", "--mount-proc"]).start(1);
    let runs = || fs::metadata(cluster.dir().join("runs")).map_or(0, |file| file.len());
    wait_until("many checks have run", || runs() > 30);
    let sleepers = || cluster.pids(1, Part::All).iter().filter(|pid| pid.name() == "sleep").count();
    wait_until("their children are gone", || sleepers() <= 1);
}
