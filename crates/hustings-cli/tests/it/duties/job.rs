//! Whatever dies or freezes, the job's whole tree is gone before the next job starts (R6).
//!
//! Dropping a cluster checks that no two jobs overlapped.

use std::fs;

use testkit::{
    Cgroup, Cluster, Job, Part, Pid, Run, Signal, has_hosts, has_root, has_tools, now, require,
};
use testkit::{wait_for, wait_until};

use super::deadline::{ours, signal_all};
use super::{BINARY, LEASE, NO_SECCOMP, read, settle, shim, write};

/// The hardest to stop: its children leave its session, and all ignore SIGTERM.
fn unruly() -> Job {
    Job::default().forks(3).setsid().ignores_term()
}

/// Waits for all four processes of the unruly job.
fn tree(cluster: &Cluster, id: u32) -> Vec<Pid> {
    wait_for("the job has forked", || {
        Some(cluster.pids(id, Part::Job)).filter(|all| all.len() == 4)
    })
}

#[track_caller]
fn assert_replaced(cluster: &Cluster, job: &Run, tree: &[Pid]) -> Run {
    let next = cluster.wait_for_job_after(job);
    assert!(!tree.iter().any(Pid::is_alive), "a descendant outlived the start of the next job");
    next
}

/// Each fault, as the user who runs the tests and as one with no privileges.
macro_rules! for_both_users {
    ($($fault:ident),+ $(,)?) => {$(
        mod $fault {
            use super::*;

            fn suffer(mut cluster: Cluster) {
                let job = settle(cluster.set("drain = '300ms'"));
                let tree = tree(&cluster, 3);
                super::$fault(&mut cluster, &job, &tree);
            }

            #[test]
            fn as_this_user() {
                let mut cluster = Cluster::on_loopback(BINARY, 3);
                cluster.job(&unruly());
                suffer(cluster);
            }

            #[test]
            fn as_nobody() {
                require!(has_root(), has_tools(&["setpriv"]));
                let mut cluster = Cluster::on_loopback(BINARY, 3);
                cluster.job(&unruly()).run_as_nobody(&[]);
                suffer(cluster);
            }
        }
    )+};
}

for_both_users!(
    the_node_dies,
    the_node_freezes,
    the_warden_dies,
    the_warden_freezes,
    both_freeze,
    both_die,
    every_process_of_ours_dies,
    every_process_of_ours_freezes,
    the_shepherd_freezes,
    the_warden_freezes_and_the_node_dies,
    the_first_process_of_the_job_dies,
);

fn the_node_dies(cluster: &mut Cluster, job: &Run, tree: &[Pid]) {
    cluster.kill(3);
    assert_eq!(assert_replaced(cluster, job, tree).host, 2);
    assert!(cluster.recording().reread(job).asked_to_stop.is_some());
    cluster.wait_until_gone(3);
}

fn the_node_freezes(cluster: &mut Cluster, job: &Run, tree: &[Pid]) {
    cluster.freeze(3, Part::Node);
    assert_eq!(assert_replaced(cluster, job, tree).host, 2);
    assert!(cluster.recording().reread(job).asked_to_stop.is_some());
}

fn the_warden_dies(cluster: &mut Cluster, job: &Run, tree: &[Pid]) {
    assert_recovers_from(cluster, Signal::KILL, job, tree);
}

fn the_warden_freezes(cluster: &mut Cluster, job: &Run, tree: &[Pid]) {
    assert_recovers_from(cluster, Signal::STOP, job, tree);
}

fn assert_recovers_from(cluster: &mut Cluster, signal: Signal, job: &Run, tree: &[Pid]) {
    let warden = cluster.pids(3, Part::Warden).remove(0);
    warden.signal(signal);
    let next = assert_replaced(cluster, job, tree);
    cluster.wait_for_log(3, "starting another");
    assert!(!warden.is_alive());
    // The new warden works: the member leads again.
    wait_until("its back-off is over", || cluster.log(3).matches("member may lead").count() > 1);
    cluster.stop(next.host);
    assert_eq!(cluster.wait_for_job_on(3).host, 3);
}

fn both_freeze(cluster: &mut Cluster, job: &Run, tree: &[Pid]) {
    cluster.freeze(3, Part::Both);
    assert_eq!(assert_replaced(cluster, job, tree).host, 2);
}

fn both_die(cluster: &mut Cluster, job: &Run, tree: &[Pid]) {
    kill_at_once(&cluster.pids(3, Part::Both));
    assert_eq!(assert_replaced(cluster, job, tree).host, 2);
    cluster.wait_until_gone(3);
}

fn every_process_of_ours_dies(cluster: &mut Cluster, job: &Run, tree: &[Pid]) {
    kill_at_once(&ours(cluster, 3));
    assert_eq!(assert_replaced(cluster, job, tree).host, 2);
}

fn every_process_of_ours_freezes(cluster: &mut Cluster, job: &Run, tree: &[Pid]) {
    let ours = ours(cluster, 3);
    signal_all(&ours, Signal::STOP);
    assert_eq!(assert_replaced(cluster, job, tree).host, 2);
    signal_all(&ours, Signal::CONT);
    wait_until("the member follows", || cluster.follows(3, 2));
    cluster.stop(2);
    cluster.wait_for_job_on(3);
}

fn the_shepherd_freezes(cluster: &mut Cluster, job: &Run, tree: &[Pid]) {
    ours(cluster, 3).last().unwrap().signal(Signal::STOP);
    assert_replaced(cluster, job, tree);
    cluster.wait_for_log(3, "was stopped for too long");
}

/// None of them gets to react to the death of another. The youngest goes first, because the kernel
/// wakes a stopped process group whose parent dies.
pub fn kill_at_once(processes: &[Pid]) {
    for signal in [Signal::STOP, Signal::KILL] {
        processes.iter().rev().for_each(|process| process.signal(signal));
    }
}

fn the_warden_freezes_and_the_node_dies(cluster: &mut Cluster, job: &Run, tree: &[Pid]) {
    cluster.freeze(3, Part::Warden);
    cluster.kill(3);
    assert_eq!(assert_replaced(cluster, job, tree).host, 2);
    cluster.wait_until_gone(3);
}

fn the_first_process_of_the_job_dies(cluster: &mut Cluster, job: &Run, tree: &[Pid]) {
    tree[0].signal(Signal::KILL);
    assert_eq!(assert_replaced(cluster, job, tree).host, 2);
    wait_until("the member follows", || cluster.follows(3, 2));
}

#[test]
fn no_descendant_outlives_a_lost_majority() {
    require!(has_hosts());
    let mut cluster = Cluster::on_hosts(BINARY, 3);
    let job = settle(cluster.job(&unruly()));
    let tree = tree(&cluster, 3);
    cluster.lan().isolate(3);
    assert_eq!(assert_replaced(&cluster, &job, &tree).host, 2);
}

#[test]
fn a_tree_that_is_slow_to_walk_is_killed_in_time() {
    const SLOW_PROC: &str = r"
        #include <dirent.h>
        #include <fcntl.h>
        #include <unistd.h>
        DIR *opendir(const char *path) {
            usleep(5000);
            return fdopendir(open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
        }";
    let mut cluster = Cluster::on_loopback(BINARY, 3);
    let library = shim(&cluster, &[NO_SECCOMP, SLOW_PROC].concat());
    cluster.env(3, "LD_PRELOAD", &library).job(&Job::default().forks(300).setsid());
    let job = settle(&mut cluster);
    wait_until("the job has forked", || cluster.pids(3, Part::Job).len() > 300);
    cluster.freeze(3, Part::Node);
    assert_eq!(cluster.wait_for_job_after(&job).host, 2);
    wait_until("the old job is gone", || cluster.pids(3, Part::Job).is_empty());
}

#[test]
fn a_descendant_that_cannot_be_killed_costs_no_processor_and_holds_up_no_demote() {
    require!(has_root());
    let Some(freezer) = Cgroup::old_freezer() else { return };
    let mut cluster = Cluster::on_loopback(BINARY, 3);
    cluster.job_command(&["sh", "-c", "trap '' TERM; sleep 600 & wait"]);
    cluster.set("[hooks]\ndemote = 'echo $HUSTINGS_REASON >> {dir}/demote{id}'");
    cluster.start_all().wait_until_settled(3);
    let named = |name| cluster.pids(3, Part::All).into_iter().find(|it| it.name() == name);
    let (stuck, shepherd) =
        (wait_for("it runs", || named("sleep")), named("duty-shepherd").unwrap());
    freezer.add(&stuck);
    freezer.freeze();
    kill_at_once(&cluster.pids(3, Part::Both));
    wait_until("the deputy demotes", || read(&cluster, "demote3").contains("warden_lost"));
    wait_until("the shepherd sleeps", || shepherd.proc("stat").contains(") S "));
    assert!(stuck.is_alive());
    freezer.thaw();
}

#[test]
fn no_signal_to_the_node_leaves_a_descendant_behind() {
    let mut cluster = Cluster::on_loopback(BINARY, 3);
    settle(cluster.job(&unruly()).set("drain = '300ms'\npreempt = 'never'"));
    for signal in [Signal::TERM, Signal::INT, Signal::QUIT, Signal::ABORT, Signal::KILL] {
        let job = cluster.recording().latest().unwrap();
        let tree = tree(&cluster, job.host);
        cluster.signal(job.host, Part::Node, signal);
        let next = assert_replaced(&cluster, &job, &tree);
        cluster.wait_until_gone(job.host);
        cluster.start(job.host);
        cluster.wait_until_settled(next.host);
    }
}

#[test]
fn sigterm_to_every_process_is_an_orderly_stop() {
    let mut cluster = Cluster::on_loopback(BINARY, 3);
    let job = settle(cluster.job(&Job::default().stops_in(LEASE / 2)));
    cluster.signal(3, Part::All, Signal::TERM);
    assert!(cluster.wait_for_exit(3).success());
    assert_eq!(cluster.wait_for_job_after(&job).host, 2);
    assert!(cluster.log(3).contains("the job exited with status 0"));
    cluster.wait_until_gone(3);
}

#[test]
fn a_slow_job_drains_under_a_renewed_lease_but_is_killed_in_time_without_one() {
    require!(has_hosts());
    let mut cluster = Cluster::on_hosts(BINARY, 3);
    let first = settle(cluster.job(&Job::default().stops_in(LEASE * 3)).set("preempt = 'never'"));
    let asked = now();
    cluster.stop(3);
    let second = cluster.wait_for_job_after(&first);
    assert!(second.first >= asked + LEASE * 3);

    cluster.start(3);
    cluster.wait_until_settled(2);
    cluster.lan().isolate(2);
    assert_eq!(cluster.wait_for_job_after(&second).host, 3);
    cluster.wait_for_log(2, "the job ran out of time and was killed");
}

#[test]
fn a_long_grace_is_honoured_and_waited_out() {
    require!(has_hosts());
    let mut cluster = Cluster::on_hosts(BINARY, 3);
    let job = settle(cluster.job(&Job::default().stops_in(LEASE * 2)).set("grace = '3s'"));
    cluster.lan().isolate(3);
    assert_eq!(cluster.wait_for_job_after(&job).host, 2);
    cluster.wait_for_log(3, "the job exited with status 0");
}

#[test]
fn a_lost_will_is_sent_again() {
    require!(has_hosts());
    let mut cluster = Cluster::on_hosts(BINARY, 3);
    let job = settle(cluster.set("lease = '5s'"));
    // Only the will comes from another port. Its first two copies to each member are dropped.
    cluster.host(3).nft(
        "table inet will { chain out { type filter hook output priority 0
            udp dport 7400 udp sport != 7400 numgen inc mod 100 < 4 counter drop; }; }",
    );
    let killed = now();
    cluster.kill(3);
    let next = cluster.wait_for_job_after(&job);
    assert!(next.first < killed + LEASE * 4, "the lease had to run out");
    assert!(cluster.host(3).sh("nft list table inet will").stdout.contains("packets 4 "));
}

#[test]
fn a_restarted_member_waits_for_its_old_job() {
    let mut cluster = Cluster::on_loopback(BINARY, 1);
    let job = settle(cluster.job(&Job::default().stops_in(LEASE * 3)).set("grace = '10s'"));
    cluster.kill(1);
    cluster.start(1);
    cluster.wait_for_job_after(&job);
    assert!(cluster.log(1).contains("waiting for an earlier warden"));
}

#[test]
fn the_successor_waits_for_the_old_job_of_a_member_that_restarts_without_its_state_folder() {
    let mut cluster = Cluster::on_loopback(BINARY, 3);
    let job = settle(cluster.job(&Job::default().ignores_term()).set("grace = '3s'"));
    cluster.kill(3);
    fs::rename(cluster.member_dir(3).join("state"), cluster.dir().join("old state")).unwrap();
    cluster.start(3);
    cluster.wait_for_job_after(&job);
    assert!(cluster.log(3).contains("waiting for an earlier warden"));
}

#[test]
fn the_job_has_the_users_folder_and_environment_but_no_secret() {
    let mut cluster = Cluster::on_loopback(BINARY, 1);
    let key = cluster.key();
    cluster.job_command(&["sh", "-c", "env > env; mv env ..; echo to-stdout; exec sleep 600"]);
    cluster.env(1, "HUSTINGS_KEY", key.trim()).env(1, "WATCHDOG_USEC", "9").env(1, "COLOUR", "red");
    cluster.start_all().wait_for_log(1, "to-stdout");
    let environment = read(&cluster, "env");
    assert!(environment.contains("COLOUR=red\n") && environment.contains("HUSTINGS_ID=1\n"));
    assert!(!environment.contains(key.trim()) && !environment.contains("WATCHDOG_USEC"));
}

#[test]
fn a_node_that_is_the_first_process_of_a_container_reaps_what_a_lost_warden_leaves() {
    require!(has_root(), has_tools(&["unshare"]));
    let mut cluster = Cluster::on_loopback(BINARY, 1);
    // The entry script leaves the node a child whose session has no id in the container.
    let entry = r#"sleep 600 & exec "$@""#;
    let wrapper = ["unshare", "--pid", "--kill-child", "--mount-proc", "sh", "-c", entry, "sh"];
    cluster.wrap(1, &wrapper).start_all();
    let job = cluster.wait_for_job_on(1);
    let mut pids = cluster.pids(1, Part::All);
    pids.retain(|pid| pid.name() != "sleep");
    let [_, node, warden, ..] = &pids[..] else { panic!("no warden") };
    warden.signal(Signal::KILL);
    cluster.wait_for_job_after(&job);
    wait_until("its children are the new warden and the script's", || {
        let lists =
            node.list("task").into_iter().map(|id| node.proc(&format!("task/{id}/children")));
        lists.collect::<String>().split_whitespace().count() == 2
    });
}

#[test]
fn a_warden_that_is_slow_to_start_holds_up_no_vote_and_misses_no_reload() {
    const SLOW_EXEC: &str = r#"
        #include <stdlib.h>
        #include <unistd.h>
        int execvp(const char *path, char *const arguments[]) {
            while (access(getenv("STALL"), F_OK) == 0) usleep(10000);
            return execv(path, arguments);
        }"#;
    let mut cluster = Cluster::on_loopback(BINARY, 3);
    let (library, stall) = (shim(&cluster, SLOW_EXEC), cluster.dir().join("stall"));
    let job = settle(cluster.env(1, "LD_PRELOAD", &library).env(1, "STALL", &stall));
    cluster.stop(2);
    write(&cluster, "stall", "");
    cluster.signal(1, Part::Warden, Signal::KILL);
    cluster.assert_job_stays(&job, LEASE * 3);

    cluster.set("[hooks]\ndemote = 'echo ran > {dir}/demote'").reload(1);
    cluster.wait_for_log(1, "reloaded");
    assert_eq!(read(&cluster, "demote"), "");
    fs::remove_file(stall).unwrap();
    wait_until("the new warden has the new plan", || read(&cluster, "demote") == "ran\n");
}

#[test]
fn a_thawed_node_logs_the_end_of_its_job_with_the_time_at_which_it_ended() {
    let mut cluster = Cluster::on_loopback(BINARY, 3);
    let job = settle(cluster.set("preempt = 'never'"));
    cluster.freeze(3, Part::Node);
    cluster.assert_job_stays(&cluster.wait_for_job_after(&job), LEASE);
    cluster.thaw(3);
    let time_of = |text| {
        cluster.wait_for_log(3, text);
        let log = cluster.log(3);
        log.lines().find(|line| line.contains(text)).unwrap().split(' ').next().map(String::from)
    };
    assert!(time_of("the job exited") < time_of("giving up the lead"));
}
