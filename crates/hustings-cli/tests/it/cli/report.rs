//! `status`, `is-leader` and `watch`.

use std::fs;

use serde_json::Value;
use testkit::{Cluster, Part, Process, require, wait_for, wait_until};

use super::{BINARY, assert_fails, assert_has, members, reason, settled};

#[test]
fn status_and_is_leader_agree_on_who_leads() {
    let cluster = settled(3);
    let status = cluster.cli(1, &["status"]);
    status.assert_success();
    assert_has(
        &status.stdout,
        &["Member 3 leads", "Voters: 1, 2 and 3", &cluster.address(2).to_string()],
    );
    assert_eq!(cluster.cli(2, &["status", "--json"]).json()["leader"], 3);
    let (yes, no) = (cluster.cli(3, &["is-leader"]), cluster.cli(1, &["is-leader"]));
    assert_eq!((yes.code, no.code), (Some(0), Some(1)));
    assert_eq!([yes.stdout, yes.stderr, no.stdout, no.stderr].concat(), "", "cron would mail it");
    assert_eq!(cluster.cli(3, &["is-leader", "--json"]).json()["term"], cluster.status(3)["term"]);

    fs::remove_file(cluster.member_dir(3).join("hustings.key")).unwrap();
    cluster.cli(3, &["is-leader"]).assert_success();
}

#[test]
fn is_leader_takes_no_other_members_word() {
    let (running, idle) = (settled(1), members(2));
    let api = running.api(1).to_string();
    for id in [1, 2] {
        idle.write_file(id);
    }
    assert_fails(&idle.cli(1, &["is-leader"]), 1, &["does not answer", "hustings run"]);
    assert_fails(&idle.cli(2, &["is-leader", "--api", &api]), 1, &["member 1 answers"]);
    assert_fails(&idle.cli(1, &["is-leader", "--api", &api]), 1, &["another cluster"]);
}

#[test]
fn on_real_hosts_no_command_needs_an_id() {
    require!(testkit::has_hosts());
    let mut cluster = Cluster::on_hosts(BINARY, 3);
    for id in 1..=3 {
        cluster.set_member(id, "api = \"127.0.0.1:8080\"");
    }
    cluster.start_all();
    let bare = |id, name| testkit::run(cluster.command(id).env_remove("HUSTINGS_ID").arg(name), "");
    wait_until("3 leads", || bare(3, "is-leader").succeeded());
    assert_eq!(bare(2, "is-leader").code, Some(1));
    assert_has(&bare(2, "status").stdout, &["Seen by member 2"]);
    assert_has(&bare(1, "check").stdout, &["this host is member 1"]);
    assert_fails(&cluster.cli(3, &["is-leader", "--id", "2"]), 1, &["member 3 answers"]);
}

#[test]
fn with_no_leader_any_member_gives_each_reason_and_its_remedy() {
    let mut cluster = members(5);
    cluster.set_member(1, "role = \"witness\"");
    cluster.set_for(2, "health.command = \"echo disk gone; exit 3\"");
    cluster.start_all();
    cluster.wait_until_settled(5);
    for id in [3, 4] {
        cluster.cli(id, &["pause"]).assert_success();
    }
    cluster.power_off(5);
    for id in 1..=4 {
        let expected = ["witness", "unhealthy", "paused", "paused", "down"];
        wait_until("all reasons are known", || {
            cluster.status(id)["leader"].is_null()
                && (1..).zip(expected).all(|(other, word)| reason(&cluster, id, other) == word)
        });
        let parts = [
            "No leader",
            "Member 1: it is a witness.\n  Remedy: give it the role",
            "Member 2: its health check fails.\n  Remedy: mend",
            "Each of 3 and 4: it is paused.\n  Remedy: run `hustings resume`",
            "Member 5: nothing is heard from it.\n  Remedy: start it",
        ];
        assert_has(&cluster.cli(id, &["status"]).stdout, &parts);
    }
    assert_has(&cluster.cli(2, &["status"]).stdout, &["exit status: 3"]);
    cluster.wait_for_log(2, "disk gone");
}

#[test]
fn status_names_settings_that_differ_and_a_link_that_is_down() {
    require!(testkit::has_hosts());
    let mut cluster = Cluster::on_hosts(BINARY, 3);
    cluster.link(testkit::Link::Redundant).set_for(1, "lease = \"2s\"");
    super::settle(&mut cluster);
    cluster.second_lan().isolate(2);
    let link = format!("link to member 2 at {}:7400 is down", cluster.second_lan().ipv4(2));
    let text = wait_for("the link is down", || {
        Some(cluster.cli(3, &["status"]).stdout).filter(|text| text.contains(&link))
    });
    assert_has(&text, &["Member 3 leads", "members 3 and 1 differ in: lease"]);
}

#[test]
fn watch_stops_believing_a_stalled_stream_and_catches_up() {
    let mut cluster = settled(3);
    let file = cluster.dir().join("watch");
    let _watch = Process::spawn(cluster.command(3).args(["watch", "--json"]), &file);
    let lines = || -> Vec<Value> {
        let text = fs::read_to_string(&file).unwrap();
        text.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
    };
    let belief = || {
        let own = |line: &Value| line["kind"] == "synced" || line["kind"] == "stream_lost";
        lines().into_iter().rfind(own).unwrap_or_default()
    };
    wait_until("it believes that 3 leads", || belief()["leader"] == 3);
    cluster.freeze(3, Part::Node);
    wait_until("it believes nothing", || belief()["kind"] == "stream_lost");
    assert_has(belief()["message"].as_str().unwrap(), &["silent for 800ms"]);
    cluster.wait_until_settled(2);
    cluster.thaw(3);
    wait_until("it believes again", || belief()["kind"] == "synced");
    wait_until("it shows what it missed", || lines().iter().any(|line| line["kind"] == "resigned"));
    let numbers: Vec<_> =
        lines().iter().filter_map(|l| l["seq"].as_u64()).filter(|n| *n > 0).collect();
    assert!(numbers.windows(2).all(|pair| pair[1] == pair[0] + 1), "{numbers:?}");
}

#[test]
fn status_warns_of_a_near_miss_and_names_a_safe_lease() {
    let mut cluster = members(3);
    super::settle(cluster.flags(&["--lab"]).set("lease = \"4s\""));
    let term = cluster.status(3)["term"].clone();
    cluster.http(3, "POST /cut").unwrap();
    wait_until("half the lease is gone", || {
        cluster.status(3)["lease_left_ms"].as_u64() < Some(1900)
    });
    cluster.http(3, "POST /heal").unwrap();
    cluster.wait_for_log(3, "near miss");
    assert_has(&cluster.cli(3, &["status"]).stdout, &["near miss", "ms would be safe"]);
    assert_eq!(cluster.status(3)["term"], term);
}

#[test]
fn watch_ends_at_an_interrupt_as_the_first_process_of_a_container() {
    require!(testkit::has_hosts());
    let cluster = settled(1);
    let (mut command, log) = (std::process::Command::new("unshare"), cluster.dir().join("watched"));
    command.args(["--pid", "--kill-child", BINARY, "watch"]).current_dir(cluster.member_dir(1));
    let mut container = testkit::Process::spawn(&command, &log);
    wait_until("it watches", || fs::read_to_string(&log).unwrap().contains("watching"));
    container.pid().children()[0].signal(testkit::Signal::INT);
    assert_eq!(container.wait().code(), Some(1));
}
