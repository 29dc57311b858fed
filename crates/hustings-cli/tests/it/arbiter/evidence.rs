//! What members say counts for more than what the time suggests (A7, A8).

use std::fs;
use std::time::Duration;

use serde_json::Value;
use testkit::{Arbiter, ArbiterKind, Job, Part, Pid, holds_for, now, run, wait_until};

use super::{Election, LEASE, settle, wait_for_complaint};

fn a_failed_demote_holds_the_successor_back(kind: ArbiterKind) {
    let Some(Election { mut cluster, arbiter: _arbiter }) = Election::new(kind) else { return };
    cluster.set("[hooks]\ndemote = 'test ! -e {dir}/broken{id}'\ndemote_timeout = '1s'");
    let mut job = settle(cluster.start_all());
    for vouch in [true, false] {
        let broken = cluster.dir().join(format!("broken{}", job.host));
        fs::write(&broken, "").unwrap();
        let runs = cluster.recording().runs().len();
        let api = cluster.api(job.host).to_string();
        assert!(!cluster.cli(job.host, &["pause", "--api", &api]).succeeded());
        let others: Vec<_> = cluster.ids().into_iter().filter(|&id| id != job.host).collect();
        let waits = |id: &u32| cluster.status(*id)["lease_left_ms"].is_u64();
        wait_until("a successor has the seat", || others.iter().any(waits));
        holds_for(LEASE * 3, "it starts nothing", || cluster.recording().runs().len() == runs);
        let bystander = *others.iter().find(|id| !waits(id)).unwrap();
        wait_for_complaint(&cluster, bystander, &format!("force vouch {}", job.host));
        assert!(cluster.status(bystander)["leader"].is_null());
        if vouch {
            let (stuck, api) = (job.host.to_string(), cluster.api(bystander).to_string());
            let order = ["force", "vouch", &stuck, "--yes", "--api", &api];
            cluster.cli(bystander, &order).assert_success();
            cluster.wait_for_job_after(&job);
        }
        fs::remove_file(&broken).unwrap();
        cluster.wait_for_job_after(&job);
        cluster.cli(job.host, &["resume", "--api", &api]).assert_success();
        job = settle(&cluster);
    }
}

#[test]
fn a_failed_demote_holds_the_successor_back_on_etcd() {
    a_failed_demote_holds_the_successor_back(ArbiterKind::Etcd);
}

#[test]
fn a_failed_demote_holds_the_successor_back_on_kubernetes() {
    a_failed_demote_holds_the_successor_back(ArbiterKind::Kubernetes);
}

#[test]
fn a_member_whose_demote_fails_stays_through_a_shutdown_until_it_is_vouched_for() {
    let Some(Election { mut cluster, arbiter: _arbiter }) = Election::new(ArbiterKind::Etcd) else {
        return;
    };
    cluster.set("[hooks]\ndemote = 'test ! -e {dir}/broken{id}'\ndemote_timeout = '1s'");
    let job = settle(cluster.start_all());
    fs::write(cluster.dir().join(format!("broken{}", job.host)), "").unwrap();
    cluster.signal(job.host, Part::Node, testkit::Signal::TERM);
    let other = job.host % 3 + 1;
    wait_for_complaint(&cluster, other, "force vouch");
    holds_for(LEASE * 4, "it stays, and nobody starts", || {
        cluster.running().len() == 3 && cluster.recording().latest().unwrap().term == job.term
    });
    let (stuck, api) = (job.host.to_string(), cluster.api(other).to_string());
    cluster.cli(other, &["force", "vouch", &stuck, "--yes", "--api", &api]).assert_success();
    cluster.wait_for_exit(job.host);
    cluster.wait_for_job_after(&job);
}

/// A host that wakes from a pause finds this: its own lease seems live, and another leads.
#[test]
fn a_leader_that_hears_of_a_later_one_kills_its_job_with_no_grace() {
    let Some(Election { mut cluster, arbiter }) = Election::new(ArbiterKind::Etcd) else { return };
    let Arbiter::Etcd(etcd) = &arbiter else { unreachable!() };
    let ctl = |words: &[&str]| run(etcd.ctl().args(words), "").stdout;
    // A record that has ended spares the first leader a wait as long as its grace.
    let ended =
        r#"{"ticket":{"term":1,"id":9,"boot":9},"hold_ms":0,"ended":"release","heir":null}"#;
    ctl(&["put", "test.hustings/record", ended]);
    cluster.set("grace = '10m'").job(&Job::default().ignores_term()).start(1);
    let job = settle(&cluster);
    let processes = cluster.pids(1, Part::Job);
    let read = || ctl(&["get", "--print-value-only", "test.hustings/leader"]);
    wait_until("it has posted its notice", || !read().is_empty());
    let mut notice: Value = serde_json::from_str(&read()).unwrap();
    notice["ticket"] = serde_json::json!({ "term": job.term + 100, "id": 9, "boot": 9 });

    notice["waiting"] = true.into();
    ctl(&["del", "--prefix", "test/"]);
    ctl(&["put", "test.hustings/leader", &notice.to_string()]);
    cluster.wait_for_log(1, "giving up the lead");
    let alive = || processes.iter().any(Pid::is_alive);
    holds_for(LEASE, "a successor that still waits leaves the job its grace", alive);

    notice.as_object_mut().unwrap().remove("waiting");
    ctl(&["put", "test.hustings/leader", &notice.to_string()]);
    holds_for(LEASE / 2, "so does an old member, which does not say", alive);

    notice["waiting"] = false.into();
    let replaced = now();
    ctl(&["put", "test.hustings/leader", &notice.to_string()]);
    wait_until("the job is killed", || !alive());
    assert!(now() < replaced + Duration::from_secs(20), "it was left to drain");
}
