//! No job can outrun, outrank or leave whatever ends it (R6).
//!
//! Dropping a cluster checks that no two jobs overlapped.

use std::process::Command;

use testkit::{Cgroup, Cluster, Job, Part, Signal, has_cgroups, has_hosts, has_root, has_tools};
use testkit::{require, run, wait_for, wait_until, which};

use super::{BINARY, LEASE, settle};

/// It ignores SIGTERM, and is busy only when told to be.
fn deaf() -> Job {
    Job::default().ignores_term().loads_on_signal().loads_only_on(3)
}

/// Makes the leader's job busy, cuts the leader off once `is_busy`, and sees the job replaced.
fn cut_off_under_load(cluster: &mut Cluster, is_busy: impl Fn(&Cluster) -> bool) {
    let job = settle(cluster);
    cluster.signal(3, Part::Job, Signal::USR1);
    wait_until("the job is busy", || is_busy(cluster));
    cluster.lan().isolate(3);
    wait_for("another member's job", || {
        cluster.recording().latest().filter(|it| it.host != job.host)
    });
    wait_until("the old job is gone", || cluster.pids(3, Part::Job).is_empty());
}

fn threads(cluster: &Cluster) -> usize {
    cluster.pids(3, Part::Job).first().map_or(usize::MAX, |job| job.list("task").len())
}

#[test]
fn a_busy_job_under_a_cpu_quota_is_gone_in_time() {
    require!(has_hosts(), has_cgroups());
    // A longer period makes a late kill likelier.
    for period in [LEASE / 10, LEASE / 10, LEASE * 7 / 10, LEASE * 8 / 10, LEASE * 9 / 10] {
        let quota = Cgroup::with_cpu_quota_per(25, period);
        let mut cluster = Cluster::on_hosts(BINARY, 3);
        cluster.job(&deaf().spins(16)).deny_privileges().start_in(3, &quota);
        cut_off_under_load(&mut cluster, |cluster| threads(cluster) > 16);
    }
}

#[test]
fn a_job_that_keeps_forking_into_new_sessions_is_gone_in_time() {
    require!(has_hosts(), has_cgroups());
    for _ in 0..3 {
        let share = Cgroup::with_one_share();
        let mut cluster = Cluster::on_hosts(BINARY, 3);
        cluster.job(&deaf().keeps_forking(500).busy_for(LEASE * 5)).run_as_nobody(&[]);
        cluster.start_in(3, &share);
        let began = std::cell::OnceCell::new();
        cut_off_under_load(&mut cluster, |_| {
            testkit::now() > *began.get_or_init(testkit::now) + LEASE / 2
        });
    }
}

#[test]
fn a_job_with_a_thousand_busy_threads_is_gone_in_time() {
    require!(has_hosts(), has_cgroups());
    let share = Cgroup::with_one_share();
    let mut cluster = Cluster::on_hosts(BINARY, 3);
    cluster.job(&deaf().spins(1000)).run_as_nobody(&[]).start_in(3, &share);
    cut_off_under_load(&mut cluster, |cluster| threads(cluster) > 1000);
}

#[test]
fn a_job_that_grows_large_keeps_running_and_its_successor_waits_longer() {
    require!(has_hosts());
    let mut cluster = Cluster::on_hosts(BINARY, 3);
    let job = Job::default().forks(700).setsid().ticks_every(LEASE);
    let job = settle(cluster.job(&job).run_as_nobody(&[]));
    wait_until("the job has forked", || cluster.pids(3, Part::Job).len() > 700);
    cluster.wait_for_log(3, "of stop time");
    cluster.assert_job_stays(&job, LEASE * 3);
    let cut = testkit::now();
    cluster.lan().isolate(3);
    assert!(cluster.wait_for_job_after(&job).first > cut + LEASE * 2);
}

#[test]
fn a_job_that_spins_in_real_time_on_the_only_core_is_gone_in_time() {
    require!(has_hosts(), has_tools(&["taskset"]));
    let last_core = (std::thread::available_parallelism().unwrap().get() - 1).to_string();
    for priority in [2, 99] {
        let mut cluster = Cluster::on_hosts(BINARY, 3);
        cluster.job(&deaf().spins_in_real_time(priority).busy_for(LEASE * 2));
        cut_off_under_load(cluster.wrap(3, &["taskset", "-c", &last_core]), |it| threads(it) > 1);
        assert_eq!(cluster.log(3).contains("priorities from 99 up"), priority == 99);
    }
}

/// The recording job, copied to where any user can run it, behind `launcher`.
fn launch_with(cluster: &mut Cluster, launcher: &[&str]) {
    let mut job = Job::default().argv(cluster.recording());
    run(Command::new("install").arg(&job[0]).arg(cluster.dir()), "").assert_success();
    run(Command::new("chmod").arg("755").arg(cluster.dir()), "").assert_success();
    job[0] = format!("{{dir}}/{}", Job::NAME);
    job.splice(..0, launcher.iter().map(|&word| word.to_owned()));
    cluster.job_command(&job);
}

/// A member that runs as `nobody`, with a program `become` that stands for `sudo`.
fn with_set_user_id_program(options: &[&str]) -> Cluster {
    let mut cluster = Cluster::on_loopback(BINARY, 1);
    let mut install = Command::new("install");
    install.args(["-m4750", "-g65534"]).arg(which("setpriv").unwrap());
    run(install.arg(cluster.dir().join("become")), "").assert_success();
    cluster.run_as_nobody(options);
    cluster
}

#[test]
fn a_job_that_is_set_user_id_is_refused_at_start() {
    require!(has_root());
    let mut cluster = with_set_user_id_program(&[]);
    launch_with(&mut cluster, &["{dir}/become", "--reuid=0"]);
    assert!(!cluster.start_all().wait_for_exit(1).success());
    assert!(cluster.log(1).contains("is set-user-ID"));
}

#[test]
fn a_job_that_tries_to_become_another_user_fails_and_is_told_why() {
    require!(has_root());
    let may_change_user = ["--inh-caps=+setuid,+kill", "--ambient-caps=+setuid,+kill"];
    for (options, program) in [(&[][..], "{dir}/become"), (&may_change_user, "setpriv")] {
        let mut cluster = with_set_user_id_program(options);
        launch_with(&mut cluster, &["env", program, "--reuid=65533"]);
        cluster.start_all();
        wait_until("the log says why", || {
            assert_eq!(cluster.recording().runs(), []);
            cluster.log(1).contains("it cannot change its user")
        });
    }
}

#[test]
fn root_without_cap_kill_stops_a_job_of_another_user_in_order() {
    require!(has_root());
    let mut cluster = Cluster::on_loopback(BINARY, 3);
    launch_with(&mut cluster, &["setpriv", "--reuid=65534"]);
    let job = settle(cluster.wrap(3, &["setpriv", "--bounding-set=-kill,-sys_admin"]));
    cluster.freeze(3, Part::Node);
    cluster.wait_for_job_after(&job);
    assert!(cluster.recording().reread(&job).asked_to_stop.is_some());
}
