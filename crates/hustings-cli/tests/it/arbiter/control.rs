//! Rank, operators' commands, health and duties work as they do with no arbiter.

use std::fs;
use std::time::Duration;

use hustings::Config;
use testkit::{Arbiter, ArbiterKind, Cluster, Job, wait_until};

use super::{Election, LEASE, gap, member, settle};
use crate::library::start_here;

fn operators_are_obeyed(kind: ArbiterKind) {
    let Some(Election { mut cluster, arbiter: _arbiter }) = Election::new(kind) else { return };
    cluster.set("preempt = '0s'").env(1, "HUSTINGS_PRIORITY", "5");
    cluster.set("[health]\ncommand = ['test', '!', '-e', '{dir}/ill{id}']\ninterval = '300ms'\ntimeout = '20s'");
    cluster.start_all().wait_for_job_on(1);
    an_unhealthy_leader_yields_and_takes_the_lead_back(&cluster);
    a_pause_survives_a_restart(&mut cluster);
    a_handover_stays(&cluster);
    a_floor_lifts_the_term(&cluster);
}

#[test]
fn operators_are_obeyed_on_etcd() {
    operators_are_obeyed(ArbiterKind::Etcd);
}

#[test]
fn operators_are_obeyed_on_kubernetes() {
    operators_are_obeyed(ArbiterKind::Kubernetes);
}

#[test]
fn by_default_only_a_greater_priority_takes_the_lead_back_and_those_that_start_together_move_it_once()
 {
    let Some(Election { mut cluster, arbiter: _arbiter }) = Election::new(ArbiterKind::Etcd) else {
        return;
    };
    cluster.unset("preempt").add_member(4).start(1);
    let job = settle(&cluster);
    cluster.start(2);
    settle(&cluster);
    cluster.assert_job_stays(&job, Duration::from_secs(6));
    cluster.env(3, "HUSTINGS_PRIORITY", "1").env(4, "HUSTINGS_PRIORITY", "2").start(3);
    wait_until("the leader hears 3", || member(&cluster, 1, 3)["eligible"] == true);
    cluster.assert_job_stays(&job, Duration::from_secs(1));
    cluster.start(4);
    assert_eq!(cluster.wait_for_job_after(&job).host, 4);
}

fn an_unhealthy_leader_yields_and_takes_the_lead_back(cluster: &Cluster) {
    settle(cluster);
    fs::write(cluster.dir().join("ill1"), "").unwrap();
    cluster.wait_for_job_on(3);
    wait_until("others know why", || member(cluster, 2, 1)["reason"] == "unhealthy");
    fs::remove_file(cluster.dir().join("ill1")).unwrap();
    cluster.wait_for_job_on(1);
}

fn a_pause_survives_a_restart(cluster: &mut Cluster) {
    cluster.cli(1, &["pause", "--api", &cluster.api(1).to_string()]).assert_success();
    cluster.wait_for_job_on(3);
    cluster.restart(1);
    wait_until("it is still paused", || {
        member(cluster, 3, 1)["reason"] == "paused" && cluster.follows(1, 3)
    });
    let refused = cluster.cli(2, &["handover", "--to", "1", "--api", &cluster.api(2).to_string()]);
    assert!(!refused.succeeded() && refused.stderr.contains("paused"), "{refused:?}");
    cluster.cli(1, &["resume", "--api", &cluster.api(1).to_string()]).assert_success();
    cluster.wait_for_job_on(1);
}

/// It is asked of a follower, and goes to a member that is not the heir.
fn a_handover_stays(cluster: &Cluster) {
    settle(cluster);
    cluster
        .cli(3, &["handover", "--to", "2", "--api", &cluster.api(3).to_string()])
        .assert_success();
    let job = cluster.wait_for_job_on(2);
    assert_eq!(cluster.status(2)["pinned"], true);
    cluster.reload_all();
    cluster.assert_job_stays(&job, LEASE / 2);
}

fn a_floor_lifts_the_term(cluster: &Cluster) {
    let (job, api) = (settle(cluster), cluster.api(3).to_string());
    cluster.cli(3, &["force", "floor", "1000000", "--yes", "--api", &api]).assert_success();
    assert!(cluster.wait_for_job_after(&job).term > 1_000_000);
    let refused = cluster.cli(3, &["force", "form", "--yes", "--api", &api]);
    assert!(!refused.succeeded() && refused.stderr.contains("no voters"), "{refused:?}");
}

#[test]
fn a_successor_waits_out_the_stop_time_only_after_an_unclean_end() {
    let Some(Election { mut cluster, arbiter: _arbiter }) = Election::new(ArbiterKind::Etcd) else {
        return;
    };
    let grace = Duration::from_secs(4);
    // The others need no stop time themselves, so they must learn the leader's from its record.
    cluster.set_for(3, "grace = '4s'").set("drain = '1s'").job(&Job::default().ignores_term());
    cluster.start(3);
    cluster.wait_for_job_on(3);
    cluster.start(2);
    let job = settle(&cluster);
    cluster.lan().isolate(3);
    let next = cluster.wait_for_job_after(&job);
    let job = cluster.recording().reread(&job);
    assert!(job.last > job.asked_to_stop.unwrap() + grace / 2, "the job had its grace: {job:?}");
    cluster.wait_for_log(2, "for the duties of 3 to be gone");

    cluster.lan().rejoin(3);
    settle(&cluster);
    let waits = cluster.log(3).matches("for the duties of").count();
    assert!(cluster.stop(2).success());
    let last = cluster.wait_for_job_after(&next);
    assert_eq!(
        cluster.log(3).matches("for the duties of").count(),
        waits,
        "{:?}",
        gap(&cluster, &next, &last)
    );
}

#[test]
fn duties_and_the_handle_work_on_etcd() {
    duties_and_the_handle_work(ArbiterKind::Etcd);
}

#[test]
fn duties_and_the_handle_work_on_kubernetes() {
    duties_and_the_handle_work(ArbiterKind::Kubernetes);
}

fn duties_and_the_handle_work(kind: ArbiterKind) {
    let Some(Election { mut cluster, arbiter }) = Election::new(kind) else { return };
    hooks_and_a_floating_ip_follow_the_leader_and_a_job_that_exits_moves(&mut cluster);
    a_library_member_takes_the_lead_and_gives_it_back(&cluster, &arbiter);
}

fn a_library_member_takes_the_lead_and_gives_it_back(cluster: &Cluster, arbiter: &Arbiter) {
    let job = settle(cluster);
    let text = format!("lease = '{}s'\n{}", LEASE.as_secs(), arbiter.settings());
    let config = Config::parse(&text, cluster.dir().join("library.toml")).unwrap();
    let library = cluster.host(1).enter(|| start_here(config, 9));
    let (eager, (sender, leads)) = (library.clone(), std::sync::mpsc::channel());
    std::thread::spawn(move || sender.send(eager.lead_blocking()).is_ok());
    wait_until("the leader knows it", || member(cluster, job.host, 9)["eligible"] == true);
    let api = cluster.api(job.host).to_string();
    cluster.cli(job.host, &["handover", "--to", "9", "--api", &api]).assert_success();
    let lead = leads.recv_timeout(testkit::PATIENCE).unwrap().unwrap();
    let term = lead.term().0;
    assert!(term > job.term && cluster.recording().reread(&job).asked_to_stop.is_some());
    drop(lead);
    library.shutdown().wait().unwrap();
    assert!(cluster.wait_for_job_after(&job).term > term);
}

fn hooks_and_a_floating_ip_follow_the_leader_and_a_job_that_exits_moves(cluster: &mut Cluster) {
    cluster.set("[[floating_ip]]\naddress = '192.0.2.200/24'\ninterface = 'eth0'");
    cluster.set("[hooks]\npromote = 'echo up {id} >> {dir}/hooks'\ndemote = 'echo down {id} >> {dir}/hooks'\ndemote_timeout = '2s'");
    let job = settle(cluster.start_all());
    let holders = |cluster: &Cluster| {
        let holds = |id: &u32| cluster.host(*id).sh("ip address").stdout.contains("192.0.2.200");
        cluster.ids().into_iter().filter(holds).collect::<Vec<_>>()
    };
    assert_eq!(holders(cluster), [job.host]);
    cluster.signal(job.host, testkit::Part::Job, testkit::Signal::KILL);
    let next = cluster.wait_for_job_after(&job);
    assert_ne!(next.host, job.host);
    assert_eq!(holders(cluster), [next.host]);
    cluster.wait_for_log(job.host, "backing off");
    let hooks = fs::read_to_string(cluster.dir().join("hooks")).unwrap();
    assert!(hooks.ends_with(&format!("down {}\nup {}\n", job.host, next.host)), "{hooks}");
}
