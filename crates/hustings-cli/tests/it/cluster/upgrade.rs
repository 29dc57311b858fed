//! A cluster on the last release is upgraded a member at a time, under a running job.

use std::fs;
use std::path::Path;
use std::time::Duration;

use testkit::{Cluster, Job, Run, has_hosts, has_tools, released_binary, require, wait_until};

use super::{BINARY, settle, view};

/// Members that all run `released`. None takes the lead back, so only a fault moves the job.
fn cluster_on(released: &Path, members: u32) -> Cluster {
    let mut cluster = Cluster::on_hosts(released, members);
    // The job takes a moment to stop, so that a successor that does not wait for it is seen.
    cluster.set("preempt = 'never'").job(&Job::default().stops_in(Duration::from_millis(100)));
    cluster
}

fn fence_all(cluster: &mut Cluster) {
    let mut tables = Vec::new();
    for id in cluster.ids() {
        fs::write(cluster.dir().join(format!("power{id}")), "on").unwrap();
        tables.push(format!(
            "[[fence]]\nmember = {id}\nagent = 'fence_dummy'\nmonitor = 'never'\n\
             options = {{ status_file = '{{dir}}/power{id}' }}\n"
        ));
    }
    cluster.set(&tables.concat());
}

/// The members that have been shot since the last call.
fn take_shots(cluster: &Cluster) -> Vec<u32> {
    let is_shot = |id: &u32| {
        let file = cluster.dir().join(format!("power{id}"));
        let shot = fs::read_to_string(&file).is_ok_and(|power| power != "on");
        if shot {
            fs::write(file, "on").unwrap();
        }
        shot
    };
    cluster.ids().into_iter().filter(is_shot).collect()
}

/// Waits until `id` is back, and its leader knows whether it may lead.
fn wait_for_return(cluster: &Cluster, id: u32, leader: u32) {
    cluster.wait_until_settled(leader);
    wait_until("the leader has heard it", || {
        let seen = view(cluster, leader, id);
        seen["eligible"] == true || seen["reason"] == "paused"
    });
}

fn upgrade_follower(cluster: &mut Cluster, id: u32, job: &Run) {
    cluster.binary_for(id, BINARY).restart(id);
    wait_for_return(cluster, id, job.host);
    cluster.assert_job_stays(job, Duration::from_millis(300));
}

fn upgrade_leader(cluster: &mut Cluster, job: &Run) {
    cluster.binary_for(job.host, BINARY).restart(job.host);
    let next = cluster.wait_for_job_after(job);
    cluster.wait_until_settled(next.host);
    assert!(next.term > job.term);
    assert_eq!(take_shots(cluster), [0; 0]);
    for id in cluster.ids() {
        assert!(cluster.log(id).matches("formed a new cluster").count() <= 1);
    }
}

/// Upgrades three members. While 2 alone is new, the lead goes from 3 to 2 and back, first by a
/// last will and then after `silence`, which must cost the old leader a shot if it is `fenced`.
fn upgrade_through_crashes(mut cluster: Cluster, fenced: bool, silence: fn(&mut Cluster, u32)) {
    let mut job = settle(&mut cluster);
    cluster.cli(1, &["pause"]).assert_success();
    upgrade_follower(&mut cluster, 2, &job);

    for (silent, successor) in [(false, 2), (false, 3), (true, 2), (true, 3)] {
        let old = job.host;
        if silent {
            silence(&mut cluster, old);
        } else {
            cluster.kill(old);
        }
        job = cluster.wait_for_job_after(&job);
        assert_eq!(job.host, successor);
        assert_eq!(take_shots(&cluster), Vec::from_iter((fenced && silent).then_some(old)));
        cluster.power_off(old);
        cluster.lan().heal();
        cluster.start(old);
        wait_for_return(&cluster, old, successor);
    }

    upgrade_follower(&mut cluster, 1, &job);
    assert_eq!(view(&cluster, 1, 1)["reason"], "paused", "the old state was read");
    upgrade_leader(&mut cluster, &job);
    assert_eq!(cluster.recording().runs().len(), 6);
}

#[test]
fn with_no_fence_agents_two_jobs_never_run_and_terms_rise() {
    require!(has_hosts());
    let Some(released) = released_binary() else { return };
    upgrade_through_crashes(cluster_on(&released, 3), false, |it, id| it.lan().isolate(id));
}

#[test]
fn each_version_waits_out_the_others_stop_time() {
    require!(has_hosts());
    let Some(released) = released_binary() else { return };
    let mut cluster = cluster_on(&released, 3);
    cluster.set("grace = '2s'\ndrain = '2s'").job(&Job::default().ignores_term());
    upgrade_through_crashes(cluster, false, |it, id| it.lan().isolate(id));
}

#[test]
fn with_fence_agents_only_a_leader_that_fell_silent_is_shot() {
    require!(has_hosts(), has_tools(&["fence_dummy"]));
    let Some(released) = released_binary() else { return };
    let mut cluster = cluster_on(&released, 3);
    fence_all(&mut cluster);
    upgrade_through_crashes(cluster, true, Cluster::power_off);
}

#[test]
fn neither_member_of_a_fenced_pair_is_shot() {
    require!(has_hosts(), has_tools(&["fence_dummy"]));
    let Some(released) = released_binary() else { return };
    let mut cluster = cluster_on(&released, 2);
    fence_all(&mut cluster);
    let job = settle(&mut cluster);
    upgrade_follower(&mut cluster, 1, &job);
    upgrade_leader(&mut cluster, &job);
}
