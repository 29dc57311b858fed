//! What a member makes of the priorities, limits and signals that it is started with.

use testkit::{Cluster, Part, Pid, has_hosts, has_root, holds_for, require, wait_for, wait_until};

use super::{BINARY, LEASE, read};

/// The real-time priority of each thread, which is 0 for an ordinary one.
fn priorities(process: &Pid) -> Vec<u32> {
    let stats = process.list("task").into_iter().map(|id| process.proc(&format!("task/{id}/stat")));
    stats.filter_map(|stat| stat.rsplit_once(") ")?.1.split(' ').nth(37)?.parse().ok()).collect()
}

fn named(cluster: &Cluster, name: &str) -> Pid {
    wait_for(name, || cluster.pids(1, Part::All).into_iter().find(|it| it.name() == name))
}

#[test]
fn whatever_ends_a_duty_outranks_whatever_reads_the_network() {
    require!(has_hosts());
    let mut cluster = Cluster::on_loopback(BINARY, 1);
    cluster.set("[hooks]\ndemote = 'true'").start_all().wait_for_job_on(1);
    let node = &cluster.pids(1, Part::Node)[0];
    wait_until("the node has the lowest", || priorities(node).into_iter().max() == Some(1));
    for (name, priority) in [("hustings-warden", 2), ("duty-deputy", 2), ("duty-shepherd", 99)] {
        wait_until(name, || priorities(&named(&cluster, name)).into_iter().min() == Some(priority));
    }
}

#[test]
fn inherited_signal_settings_fail_no_check_and_block_no_order() {
    let mut cluster = Cluster::on_loopback(BINARY, 1);
    cluster.set("health = { command = 'sleep 0.05', interval = '100ms', timeout = '10s' }");
    cluster.wrap(1, &["env", "--ignore-signal=CHLD,HUP,INT", "--block-signal"]).start_all();
    cluster.wait_for_job_on(1);
    cluster.reload(1);
    cluster.wait_for_log(1, "reloaded the settings");
    assert!(cluster.stop(1).success());
}

#[test]
fn a_job_of_more_groups_than_there_are_descriptors_is_still_asked_to_stop() {
    // Only root can count the descriptors.
    require!(has_root());
    let job = r#"for _ in $(seq 70); do setsid sleep 600 & done
        setsid sh -c 'trap "echo >asked; exit" TERM; echo >ready; sleep 600 & wait' & wait"#;
    for limit in ["--nofile=128", "--nofile=129"] {
        let mut cluster = Cluster::on_loopback(BINARY, 1);
        let folder = cluster.dir().display().to_string();
        cluster.job_command(&["env", "-C", &folder, "sh", "-c", job]);
        cluster.wrap(1, &["prlimit", limit]).start_all();
        wait_until("the job has forked", || read(&cluster, "ready") == "\n");
        let shepherd = named(&cluster, "duty-shepherd");
        wait_until("its groups are known", || shepherd.list("fd").len() > 64);
        holds_for(LEASE, "some descriptors are left", || shepherd.list("fd").len() < 112);
        assert!(cluster.stop(1).success());
        assert_eq!(read(&cluster, "asked"), "\n");
    }
}
