//! The kernel ends a job with its lease when no process of ours can (R6).

use std::time::Duration;

use testkit::{Cgroup, Cluster, Job, Part, Pid, Run, Signal, has_cgroups, holds_for};
use testkit::{now, require, wait_for, wait_until};

use super::{BINARY, LEASE, read, settle, without_seccomp, write};

/// Makes a new session once the file `go` exists.
const LATE_SESSION: &str = "cd {dir}; mkfifo never{id}
    until [ -e go ]; do sleep 0.05; done; rm go
    setsid sh -c 'echo $$ > stray; read x < never{id}' & wait";

/// The node, the warden and its forks.
pub fn ours(cluster: &Cluster, id: u32) -> Vec<Pid> {
    let mut all = cluster.pids(id, Part::All);
    all.retain(|process| ["hustings", "duty-"].iter().any(|it| process.name().starts_with(it)));
    all
}

/// The youngest goes first, so that none reacts to what happens to its parent.
pub fn signal_all(processes: &[Pid], signal: Signal) {
    for process in processes.iter().rev() {
        process.signal(signal);
    }
}

/// Has the job make a session, at a time when searches for new groups have become rare.
fn late_session(cluster: &mut Cluster) -> Pid {
    cluster.job_command(&["sh", "-c", LATE_SESSION]).start_all().wait_until_settled(1);
    holds_for(Duration::from_millis(2600), "it leads", || cluster.leads(1));
    write(cluster, "go", "");
    wait_for("it has a new session", || Pid::open(read(cluster, "stray").trim().parse().ok()?))
}

#[test]
fn a_session_that_was_just_made_dies_when_every_process_of_ours_is_stopped_or_killed() {
    for signals in [&[Signal::STOP][..], &[Signal::STOP, Signal::KILL]] {
        let mut cluster = Cluster::on_loopback(BINARY, 1);
        let stray = late_session(&mut cluster);
        let ours = ours(&cluster, 1);
        for &signal in signals {
            signal_all(&ours, signal);
        }
        wait_until("the kernel kills it", || !stray.is_alive());
    }
}

/// Freezes the leader's cgroup under a busy job, and returns that job once another has started.
fn freeze_busy_leader(cluster: &mut Cluster, container: &Cgroup, share: &Cgroup) -> (Run, Pid) {
    cluster.job(&Job::default().ignores_term().spins(200).loads_on_signal());
    let job = settle(cluster.deny_privileges().start_in(3, container).start_in(3, share));
    let process = cluster.pids(3, Part::Job).remove(0);
    process.signal(Signal::USR1);
    wait_until("it is busy", || {
        let runs = |id: &String| process.proc(&format!("task/{id}/stat")).contains(") R ");
        process.list("task").iter().filter(|id| runs(id)).count() > 150
    });
    container.freeze();
    cluster.wait_for_job_after(&job);
    (cluster.recording().reread(&job), process)
}

#[test]
fn the_job_of_a_frozen_container_never_runs_again() {
    require!(has_cgroups());
    let (container, share) = (Cgroup::unified(), Cgroup::with_one_share());
    let mut cluster = Cluster::on_loopback(BINARY, 3);
    let (job, process) = freeze_busy_leader(&mut cluster, &container, &share);
    container.thaw();
    wait_until("the old job is gone", || !process.is_alive());
    assert_eq!(cluster.recording().reread(&job).last, job.last);
    wait_until("the member follows", || cluster.follows(3, 2));
}

#[test]
fn the_job_of_a_container_in_the_old_freezer_dies_at_the_thaw() {
    require!(has_cgroups());
    let Some(container) = Cgroup::old_freezer() else { return };
    let share = Cgroup::with_one_share();
    let mut cluster = Cluster::on_loopback(BINARY, 3);
    let (job, process) = freeze_busy_leader(cluster.unchecked(), &container, &share);
    let thawed = now();
    container.thaw();
    wait_until("the old job is gone", || !process.is_alive());
    let last = cluster.recording().reread(&job).last;
    println!("the old job ran for {:?} after the thaw", last.saturating_sub(thawed));
    wait_until("the member follows", || cluster.follows(3, 2));
}

#[test]
fn a_short_stop_of_every_process_costs_no_job() {
    let mut cluster = Cluster::on_loopback(BINARY, 3);
    let job = settle(cluster.set("lease = '4s'"));
    let ours = ours(&cluster, 3);
    for _ in 0..5 {
        signal_all(&ours, Signal::STOP);
        std::thread::sleep(LEASE * 3 / 4);
        signal_all(&ours, Signal::CONT);
        cluster.assert_job_stays(&job, LEASE / 4);
    }
}

#[test]
fn a_delegated_cgroup_lets_a_restarted_member_end_what_no_tripwire_reached() {
    require!(has_cgroups());
    let delegated = Cgroup::delegated(Cluster::NOBODY);
    let mut cluster = Cluster::on_loopback(BINARY, 1);
    without_seccomp(cluster.run_as_nobody(&[]).start_in(1, &delegated), 1);
    let stray = late_session(&mut cluster);
    cluster.wait_for_log(1, "the job gets no seccomp listener: Function not implemented");
    let groups = delegated.children();
    assert!(stray.proc("cgroup").contains(groups[0].file_name().unwrap().to_str().unwrap()));
    super::job::kill_at_once(&ours(&cluster, 1));

    cluster.start(1);
    cluster.wait_until_settled(1);
    assert!(!stray.is_alive() && !groups[0].exists());
    assert!(cluster.stop(1).success());
    wait_until("no group is left", || delegated.children().is_empty());
}

#[test]
fn root_makes_no_cgroup_where_none_is_delegated() {
    require!(has_cgroups());
    let shared = Cgroup::unified();
    let mut cluster = Cluster::on_loopback(BINARY, 1);
    settle(cluster.start_in(1, &shared));
    assert_eq!(shared.children().len(), 0);
}
