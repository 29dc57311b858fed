//! Members that disagree about who is who, or about the settings.

use std::fs;
use std::process::Command;

use testkit::{Cluster, Job, Process, has_hosts, holds_for, require, run, wait_until};

use super::{BINARY, LEASE, settle, view};

#[test]
fn equal_priorities_started_together_elect_the_highest_id_and_nobody_before_it() {
    let mut cluster = Cluster::on_loopback(BINARY, 5);
    cluster.set("lease = '3s'");
    for id in 1..=5 {
        cluster.start(id);
    }
    let job = cluster.wait_for_job_on(5);
    assert_eq!(cluster.recording().runs()[0].first, job.first);
}

#[test]
fn priority_comes_before_id() {
    let mut cluster = Cluster::on_loopback(BINARY, 3);
    cluster.set_member(1, "priority = 10").set_member(2, "priority = 5").start_all();
    cluster.wait_until_settled(1);
    let job = cluster.wait_for_job_on(1);
    cluster.stop(1);
    assert_eq!(cluster.wait_for_job_after(&job).host, 2);
}

#[test]
fn a_clone_of_the_leader_never_acts_and_is_reported() {
    require!(has_hosts());
    let mut cluster = Cluster::on_hosts(BINARY, 3);
    let job = settle(&mut cluster);
    let (lan, copy) = (cluster.lan(), cluster.dir().join("clone"));
    run(Command::new("cp").arg("-a").arg(cluster.member_dir(3)).arg(&copy), "").assert_success();
    let file = fs::read_to_string(cluster.file(3)).unwrap();
    let file = file.replace(&lan.ipv4(3).to_string(), &lan.ipv4(50).to_string());
    fs::write(copy.join("hustings.toml"), file).unwrap();

    let mut command = lan.host(50).command(BINARY);
    command.current_dir(&copy).args(["run", "--id", "3", "--"]);
    let _clone =
        Process::spawn(command.args(Job::default().argv(cluster.recording())), &copy.join("out"));
    wait_until("the clash is reported", || {
        (1..=2).any(|id| cluster.log(id).contains("same id, 3"))
    });
    cluster.assert_job_stays(&job, 4 * LEASE);

    // Answers go to the configured address, so the clone cannot win even when it is the only 3.
    cluster.power_off(3);
    let next = cluster.wait_for_job_after(&job);
    assert_eq!(next.host, 2);
    cluster.assert_job_stays(&next, 7 * LEASE);
}

/// Starts a copy of the leader with its id, state and IP address, which `reached_by` talk to.
fn assert_twins_stop_standing(reached_by: &[u32]) {
    let mut cluster = Cluster::on_hosts(BINARY, 3);
    cluster.set("grace = '2s'\ndrain = '500ms'").job(&Job::default().ignores_term());
    let job = settle(&mut cluster);
    let (lan, copy) = (cluster.lan(), cluster.dir().join("clone"));
    run(Command::new("cp").arg("-a").arg(cluster.member_dir(3)).arg(&copy), "").assert_success();
    let (twin, ip, interface) = (lan.host(50), lan.ipv4(3), lan.interface());
    twin.ip(&format!("address flush dev {interface}\naddress add {ip}/24 dev {interface}"));
    lan.pin_neighbours();
    let mac = twin.sh(&format!("ip -brief link show {interface}")).stdout;
    let mac = mac.split_whitespace().nth(2).unwrap();
    for &id in reached_by {
        cluster.host(id).ip(&format!("neighbour replace {ip} lladdr {mac} dev {interface}"));
    }

    let mut command = twin.command(BINARY);
    command.current_dir(&copy).args(["run", "--id", "3", "--"]);
    let _twin =
        Process::spawn(command.args(Job::default().argv(cluster.recording())), &copy.join("out"));
    let next = cluster.wait_for_job_on(2);
    cluster.assert_job_stays(&next, 4 * LEASE);
    let runs: Vec<_> = cluster.recording().runs().iter().map(|run| run.term).collect();
    assert_eq!(runs, [job.term, next.term]);
    assert!(cluster.cli(1, &["status"]).stdout.contains("it has a twin"));
}

#[test]
fn twins_that_each_have_a_voter_stop_standing() {
    require!(has_hosts());
    assert_twins_stop_standing(&[1]);
}

#[test]
fn a_twin_that_takes_over_the_address_does_not_speak_for_the_original() {
    require!(has_hosts());
    assert_twins_stop_standing(&[1, 2]);
}

#[test]
fn a_member_that_lacks_the_job_is_named_unless_it_is_a_witness() {
    let mut cluster = Cluster::on_loopback(BINARY, 4);
    cluster.set_member(4, "role = 'witness'");
    cluster.start(1);
    cluster.start(2);
    cluster.job_command(&[""; 0]).start(3);
    cluster.start(4);
    wait_until_differs(&cluster, 3, "duties (job)");
    cluster.wait_until_settled(3);
    let metrics = cluster.http(1, "GET /metrics").unwrap().body;
    for (member, differs) in [(2, 0), (3, 1), (4, 0)] {
        let line = format!("hustings_member_differs{{member=\"{member}\"}} {differs}");
        assert!(metrics.contains(&line), "{metrics}");
    }
}

fn wait_until_differs(cluster: &Cluster, member: u32, setting: &str) {
    wait_until(&format!("status names {setting}"), || {
        let differs = view(cluster, 1, member)["differs"].clone();
        differs.as_array().is_some_and(|names| names.contains(&setting.into()))
    });
    assert!(cluster.cli(1, &["status"]).stdout.contains(setting));
}

#[test]
fn a_member_with_a_shorter_lease_waits_out_the_leaders_and_is_named() {
    require!(has_hosts());
    let mut cluster = Cluster::on_hosts(BINARY, 3);
    cluster.set("lease = '3s'").set_for(2, "lease = '1s'").job(&Job::default().ignores_term());
    let job = settle(&mut cluster);
    wait_until_differs(&cluster, 2, "lease");
    cluster.lan().isolate(3);
    assert_eq!(cluster.wait_for_job_after(&job).host, 2);
}

#[test]
fn a_member_with_the_wrong_key_never_leads_and_is_named() {
    let mut cluster = Cluster::on_loopback(BINARY, 3);
    let job = settle(&mut cluster);
    cluster.write_key(2, &cluster.new_key());
    cluster.restart(2);
    wait_until("status names the key", || cluster.cli(1, &["status"]).stdout.contains("key"));
    cluster.assert_job_stays(&job, 3 * LEASE);
    assert_eq!(view(&cluster, 1, 2)["alive"], false);
}

#[test]
fn a_member_whose_file_lists_itself_alone_does_not_lead_alone_and_is_named() {
    require!(has_hosts());
    let mut cluster = Cluster::on_hosts(BINARY, 3);
    let job = settle(&mut cluster);
    let (address, api) = (cluster.address(2), cluster.api(2));
    cluster.set_for(2, &format!("member = [{{ id = 2, address = '{address}', api = '{api}' }}]"));
    cluster.restart(2);
    wait_until("status names the cause", || {
        cluster.cli(2, &["status"]).stdout.contains("not in this file")
    });
    cluster.lan().isolate(2);
    holds_for(4 * LEASE, "2 does not lead", || !cluster.leads(2));
    cluster.assert_job_stays(&job, LEASE);
}

#[test]
fn a_member_whose_file_has_another_voter_changes_nothing_and_is_named() {
    let mut cluster = Cluster::on_loopback(BINARY, 3);
    let job = settle(cluster.set_member(3, "priority = 10"));
    cluster.add_member(4).reload(2);
    wait_until_differs(&cluster, 2, "members");
    cluster.assert_job_stays(&job, 2 * LEASE);
    assert_eq!(cluster.status(2)["voters"], serde_json::json!([1, 2, 3]));
}
