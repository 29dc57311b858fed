//! Hooks keep a service on one host, however slow or broken they are.

use testkit::{Cluster, Job, Part, Pid, has_hosts, holds_for, require, wait_for, wait_until};

use super::job::kill_at_once;
use super::{BINARY, LEASE, read, settle, write};

/// Each hook notes its beginning and its end, around `promote` or `demote`.
fn hooks(promote: &str, demote: &str) -> String {
    let noted = |name: &str, script: &str| {
        format!("cd {{dir}}; echo {{id}} {name} >> log; {script} && echo {{id}} {name}d >> log")
    };
    let (promote, demote) = (noted("promote", promote), noted("demote", demote));
    format!("[hooks]\npromote = '''{promote}'''\ndemote = '''{demote}'''\ndemote_timeout = '3s'")
}

/// Reads the hooks' log, in which a member serves from `promote` until `demoted`.
fn serving(log: &str) -> Result<Option<&str>, String> {
    let mut serving = None;
    let mut demoting = Vec::new();
    for (id, step) in log.lines().filter_map(|line| line.split_once(' ')) {
        match (step, serving) {
            ("promote", Some(other)) => return Err(format!("{id} promoted while {other} served")),
            ("promote" | "promoted", _) if demoting.contains(&id) => {
                return Err(format!("the hooks of {id} overlapped"));
            }
            ("promote", None) => serving = Some(id),
            ("demote", _) => demoting.push(id),
            ("demoted", _) => {
                demoting.retain(|other| *other != id);
                serving.take_if(|other| *other == id);
            }
            _ => {}
        }
    }
    Ok(serving)
}

#[track_caller]
fn assert_serves(cluster: &Cluster, id: u32) {
    let log = read(cluster, "log");
    assert_eq!(serving(&log), Ok(Some(id.to_string().as_str())), "{log}");
}

#[test]
fn the_reader_of_the_log_catches_both_kinds_of_overlap() {
    assert!(serving("1 promote\n1 demote\n2 promote\n1 demoted\n").is_err());
    assert!(serving("1 promote\n1 demote\n1 promoted\n").is_err());
}

#[test]
fn rapid_changes_never_overlap_a_slow_promote_and_the_last_hook_matches_the_role() {
    let mut cluster = Cluster::on_loopback(BINARY, 3);
    settle(cluster.set(&hooks("sleep 0.4", "true")));
    for round in 0..8 {
        let (from, to) = if round % 2 == 0 { (3, 2) } else { (2, 3) };
        let promotions = || read(&cluster, "log").matches(&format!("{to} promote\n")).count();
        let before = promotions();
        // The command may give up on a member that is interrupted before it is up.
        let mut handover = cluster.command(from);
        handover.args(["handover", "--to", &to.to_string()]);
        let _asked = testkit::Process::spawn(&handover, &cluster.dir().join("handover"));
        wait_until("the next promote begins", || promotions() > before);
    }
    cluster.wait_until_settled(3);
    assert_serves(&cluster, 3);
    assert!(cluster.log(2).contains("the promote hook was cancelled"));
}

#[test]
fn a_reload_lets_a_running_promote_complete() {
    let mut cluster = Cluster::on_loopback(BINARY, 1);
    cluster.set(&hooks("until [ -e go ]; do sleep 0.05; done", "true")).start_all();
    wait_until("promote begins", || read(&cluster, "log").contains("1 promote\n"));
    cluster.set(&hooks("false", "true")).reload(1);
    holds_for(LEASE, "it is not ready", || !cluster.leads(1));
    write(&cluster, "go", "");
    cluster.wait_for_job_on(1);
    assert_eq!(read(&cluster, "log"), "1 demote\n1 demoted\n1 promote\n1 promoted\n");
}

#[test]
fn a_hung_promote_is_killed_with_the_lease_and_demote_runs_in_time() {
    require!(has_hosts());
    let mut cluster = Cluster::on_hosts(BINARY, 3);
    let hang = "if [ {id} = 3 ]; then setsid sleep 600 & echo $! > stray; wait; fi";
    cluster.set(&hooks(hang, "true")).start_all();
    let stray = wait_for("it hangs", || Pid::open(read(&cluster, "stray").trim().parse().ok()?));
    cluster.lan().isolate(3);
    cluster.wait_for_job_on(2);
    assert!(!stray.is_alive());
    assert_serves(&cluster, 2);
}

#[test]
fn a_member_whose_promote_fails_or_hangs_never_reports_ready_and_yields() {
    for fault in ["false", "sleep 600"] {
        let mut cluster = Cluster::on_loopback(BINARY, 3);
        let hooks = hooks(&format!("if [ {{id}} = 3 ]; then {fault}; fi"), "true");
        cluster.set(&format!("{hooks}\npromote_timeout = '1s'")).start_all();
        wait_until("the next member leads", || {
            assert!(!cluster.leads(3));
            cluster.leads(2)
        });
        assert_serves(&cluster, 2);
        assert!(cluster.log(3).contains("the promote hook"));
        assert!(cluster.recording().runs().iter().all(|run| run.host == 2));
    }
}

#[test]
fn a_slow_demote_is_waited_out_after_a_cut_and_after_both_processes_die() {
    require!(has_hosts());
    let mut cluster = Cluster::on_hosts(BINARY, 3);
    let slow = hooks("true", "if [ $HUSTINGS_REASON != startup ]; then sleep 2; fi");
    settle(cluster.set("preempt = 'never'").set(&slow));
    cluster.lan().isolate(3);
    cluster.wait_for_job_on(2);
    assert_serves(&cluster, 2);

    cluster.lan().rejoin(3);
    cluster.wait_until_settled(2);
    kill_at_once(&cluster.pids(2, Part::Both));
    cluster.wait_for_job_on(3);
    assert_serves(&cluster, 3);
}

#[test]
fn a_demote_whose_warden_dies_late_in_it_ends_within_the_stop_time() {
    require!(has_hosts());
    let mut cluster = Cluster::on_hosts(BINARY, 3);
    let slow = "if [ $HUSTINGS_REASON != startup ]; then sleep 3; touch late; sleep 0.5; fi";
    let hooks = hooks("true", slow).replace("'3s'", "'5s'");
    cluster.job_command(&[""; 0]).set(&hooks).start_all().wait_until_settled(3);
    cluster.lan().isolate(3);
    wait_until("demote is nearly done", || cluster.dir().join("late").exists());
    cluster.signal(3, Part::Warden, testkit::Signal::KILL);
    wait_until("the next member leads", || cluster.leads(2));
    assert_serves(&cluster, 2);
}

#[test]
fn a_failed_demote_releases_nothing() {
    let mut cluster = Cluster::on_loopback(BINARY, 3);
    cluster.job(&Job::default()).set(&hooks("true", "[ ! -e broken{id} ]"));
    let job = settle(&mut cluster);
    write(&cluster, "broken3", "");
    let killed = testkit::now();
    cluster.kill(3);
    assert!(cluster.wait_for_job_after(&job).first > killed + LEASE * 3, "stop time was skipped");
    cluster.wait_until_gone(3);
}

#[test]
fn a_member_that_died_leading_demotes_at_start() {
    let mut cluster = Cluster::on_loopback(BINARY, 1);
    let job = settle(cluster.set(&hooks("true", "true")));
    let mut all = cluster.pids(1, Part::All);
    all.retain(|process| process.name() != Job::NAME);
    kill_at_once(&all);
    cluster.wait_until_gone(1);
    assert!(read(&cluster, "log").ends_with("1 promoted\n"));
    cluster.start(1);
    cluster.wait_for_job_after(&job);
    assert_serves(&cluster, 1);
}
