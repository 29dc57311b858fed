//! While a member is heard to say that its duties may still run, nobody starts them.

use std::fs;

use testkit::{Cluster, Part, Run, Signal, holds_for, wait_until};

use super::{BINARY, LEASE, settle};

/// A cluster whose leader's `demote` fails until the file `broken` is removed.
fn with_a_broken_demote() -> (Cluster, Run) {
    let mut cluster = Cluster::on_loopback(BINARY, 3);
    cluster.set("[hooks]\ndemote = '[ {id} != 3 -o ! -e {dir}/broken ]'\ndemote_timeout = '1s'");
    let job = settle(&mut cluster);
    fs::write(cluster.dir().join("broken"), "").unwrap();
    (cluster, job)
}

/// The stop time is 2 s, and is counted from the end of the lease.
fn assert_nobody_starts(cluster: &Cluster, job: &Run) {
    holds_for(5 * LEASE, "no job starts", || {
        cluster.recording().latest().unwrap().term == job.term
    });
    wait_until("status says why", || {
        let status = cluster.status(1);
        let waiting = status["waiting"].as_str().unwrap_or_default();
        waiting.contains("the duties of 3 may still run") && status["leader"].is_null()
    });
}

#[test]
fn a_handover_fails_with_the_demote_and_goes_on_once_that_succeeds() {
    let (cluster, job) = with_a_broken_demote();
    let handover = cluster.cli(1, &["handover"]);
    assert_eq!(handover.code, Some(1));
    assert!(handover.stderr.contains("member 3 could not stop its duties"), "{}", handover.stderr);
    assert_nobody_starts(&cluster, &job);

    fs::remove_file(cluster.dir().join("broken")).unwrap();
    assert_eq!(cluster.wait_for_job_after(&job).host, 2);
}

#[test]
fn a_member_that_is_stopped_stays_to_say_so_until_an_operator_vouches() {
    let (mut cluster, job) = with_a_broken_demote();
    cluster.signal(3, Part::Node, Signal::TERM);
    assert_nobody_starts(&cluster, &job);

    cluster.cli(1, &["force", "vouch", "3", "--yes"]).assert_success();
    assert_eq!(cluster.wait_for_job_after(&job).host, 2);
    cluster.wait_for_exit(3);
}

#[test]
fn a_member_that_restarts_says_so_again() {
    let (mut cluster, job) = with_a_broken_demote();
    cluster.kill(3);
    cluster.start(3);
    assert_nobody_starts(&cluster, &job);

    // The operator's word also holds for the leader after the next.
    cluster.cli(3, &["force", "vouch", "3", "--yes"]).assert_success();
    let next = cluster.wait_for_job_after(&job);
    cluster.kill(next.host);
    cluster.wait_for_job_after(&next);
}
