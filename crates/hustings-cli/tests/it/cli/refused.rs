//! A member goes on leading when the system refuses it a thread, a descriptor or memory.

use std::io::Write;
use std::net::TcpListener;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::Duration;

use testkit::{Cluster, Link, Part, free_port, has_root, require, wait_until};

use super::{ask, members, send, settle};

/// Sets one of the node's limits; `None` lifts it.
fn limit(cluster: &Cluster, resource: &str, soft: Option<u64>) {
    // In a container even root may change only the limits of its own user's processes.
    let prlimit = |arguments: &[&str]| {
        let node = cluster.pids(1, Part::Node)[0].number().to_string();
        let owner = cluster.member_dir(1).metadata().unwrap();
        let group = if owner.uid() == Cluster::NOBODY { Cluster::NOBODY } else { owner.gid() };
        let mut command = Command::new("prlimit");
        command.uid(owner.uid()).gid(group).args(["--pid", &node]).args(arguments);
        let outcome = testkit::run(&mut command, "");
        outcome.assert_success();
        outcome.stdout.trim().to_owned()
    };
    let hard = || prlimit(&[resource, "--output=HARD", "--noheadings"]);
    prlimit(&[&format!("{resource}={}:", soft.map_or_else(hard, |soft| soft.to_string()))]);
}

/// A limit on data that leaves the node this many MiB.
fn with_spare(cluster: &Cluster, mib: u64) -> u64 {
    (cluster.pids(1, Part::Node)[0].kib("status", "VmData") << 10) + (mib << 20)
}

/// The kernel does not limit root's threads.
fn unprivileged() -> Cluster {
    let mut cluster = members(1);
    cluster.run_as_nobody(&[]);
    cluster
}

fn assert_reload_is_refused_under(cluster: &Cluster, resource: &str, to: Option<u64>, why: &str) {
    let (job, lines) = (cluster.wait_for_job_on(1), cluster.log(1).len());
    limit(cluster, resource, to);
    cluster.reload(1);
    wait_until("the reload is refused", || cluster.log(1)[lines..].contains(why));
    limit(cluster, resource, None);
    cluster.reload(1);
    wait_until("the next is done", || cluster.log(1)[lines..].contains("reloaded the settings"));
    wait_until("the API answers", || cluster.leads(1));
    cluster.assert_job_stays(&job, Duration::from_millis(100));
}

#[test]
fn a_reload_with_no_thread_descriptor_or_memory_to_be_had_is_refused() {
    require!(has_root());
    let mut cluster = unprivileged();
    settle(&mut cluster);
    assert_reload_is_refused_under(&cluster, "--nproc", Some(1), "cannot start a thread");
    assert_reload_is_refused_under(&cluster, "--nofile", Some(16), "Too many open files");
    let none = Some(with_spare(&cluster, 0));
    assert_reload_is_refused_under(&cluster, "--data", none, "out of memory");
}

#[test]
fn a_file_too_large_for_the_memory_that_is_left_is_refused() {
    let mut cluster = members(1);
    settle(&mut cluster);
    let job = cluster.wait_for_job_on(1);
    limit(&cluster, "--data", Some(with_spare(&cluster, 12)));
    std::fs::write(cluster.file(1), format!("member = [{}]", "1,".repeat(500_000))).unwrap();
    cluster.signal(1, Part::Node, testkit::Signal::HUP);
    cluster.wait_for_log(1, "out of memory");
    cluster.assert_job_stays(&job, Duration::from_millis(100));
}

#[test]
fn a_check_that_can_get_no_thread_fails_and_passes_again() {
    require!(has_root());
    let service = TcpListener::bind(("127.0.0.1", free_port())).unwrap();
    let by_name = format!("tcp = 'localhost:{}'", service.local_addr().unwrap().port());
    for probe in ["command = 'true'", &by_name] {
        let mut cluster = unprivileged();
        cluster.set(&format!("health = {{ {probe}, interval = '200ms', rise = 1, fall = 1 }}"));
        settle(&mut cluster);
        limit(&cluster, "--nproc", Some(1));
        cluster.wait_for_log(1, "cannot start a thread");
        limit(&cluster, "--nproc", None);
        wait_until("it passes", || cluster.status(1)["members"][0]["reason"] != "unhealthy");
    }
}

#[test]
fn a_stranger_who_posts_when_no_thread_can_be_started_is_answered() {
    require!(has_root());
    let mut cluster = unprivileged();
    settle(cluster.link(Link::Http));
    limit(&cluster, "--nproc", Some(1));
    assert_eq!(ask(cluster.api(1), "POST /message", &["Content-Length: 0"]).0, 204);
}

#[test]
fn a_crowd_gets_only_the_connections_for_which_there_is_memory() {
    let mut cluster = members(1);
    settle(&mut cluster);
    let job = cluster.wait_for_job_on(1);
    limit(&cluster, "--data", Some(with_spare(&cluster, 6)));
    let head = format!("GET / HTTP/1.1\r\nCookie: {}", "x".repeat(16_000));
    let mut crowd: Vec<_> = (0..600).map(|_| send(cluster.api(1), "")).collect();
    for stream in &mut crowd {
        let _ = stream.write_all(head.as_bytes());
    }
    assert_eq!(ask(cluster.api(1), "GET /leader", &[]).0, 200);
    cluster.assert_job_stays(&job, Duration::from_millis(500));
}
