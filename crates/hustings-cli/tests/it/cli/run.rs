//! `run`: its signals, its exit status, its log and its port.

use std::io::Write;
use std::net::TcpListener;

use serde_json::Value;
use testkit::{Job, Part, Signal, wait_until};

use super::{assert_has, members, settle, settled};

#[test]
fn term_int_and_quit_each_stop_the_job_in_order() {
    let mut cluster = members(1);
    for signal in [Signal::TERM, Signal::INT, Signal::QUIT] {
        cluster.start(1);
        let job = cluster.wait_for_job_on(1);
        cluster.signal(1, Part::Node, signal);
        assert_eq!(cluster.wait_for_exit(1).code(), Some(0));
        assert!(cluster.recording().reread(&job).asked_to_stop.is_some());
        cluster.wait_until_gone(1);
    }
    assert_eq!(cluster.log(1).matches("released the lease").count(), 3);
}

#[test]
fn a_second_interrupt_cuts_the_drain_short() {
    let mut cluster = members(1);
    cluster.set("drain = \"10m\"").job(&Job::default().ignores_term()).start(1);
    cluster.wait_for_job_on(1);
    cluster.signal(1, Part::Node, Signal::INT);
    cluster.wait_for_log(1, "cuts the drain short");
    cluster.signal(1, Part::Node, Signal::INT);
    assert_eq!(cluster.wait_for_exit(1).code(), Some(1));
    cluster.wait_until_gone(1);
}

#[test]
fn once_runs_the_job_once_and_exits_with_its_status() {
    for (end, code) in [("exit 0", 0), ("exit 7", 7), ("kill -9 $$", 137)] {
        let mut cluster = members(1);
        let script = format!("echo ran as $HUSTINGS_ID; {end}");
        cluster.flags(&["--once"]).job_command(&["sh", "-c", &script]).start(1);
        assert_eq!(cluster.wait_for_exit(1).code(), Some(code));
        assert_eq!(cluster.log(1).matches("ran as 1\n").count(), 1);
        assert_has(&cluster.log(1), &["released the lease"]);
    }
}

#[test]
fn the_log_tells_the_story_as_text_or_json() {
    let mut cluster = members(3);
    cluster.env(1, "HUSTINGS_LOG_FORMAT", "json").env(3, "CLICOLOR_FORCE", "1");
    settle(&mut cluster);
    cluster.kill(3);
    cluster.wait_for_log(2, "I am the coordinator");
    let log = cluster.log(2);
    let line = log.lines().find(|line| line.ends_with("I am the coordinator")).unwrap();
    let shape = line.replace(|c: char| c.is_ascii_digit(), "9");
    assert!(shape.starts_with("9999-99-99T99:99:99.999Z node 9 term 9"), "{line}");
    assert!(!log.contains('\x1b') && cluster.log(3).contains("\x1b["));

    cluster.wait_for_log(1, "2 is the new coordinator\",\"kind\":\"new_leader\",\"leader\":2}\n");
    cluster.stop(1);
    for line in cluster.log(1).lines() {
        let record: Value = serde_json::from_str(line).unwrap();
        assert!(
            record["id"] == 1 && record["term"].is_u64() && record["kind"].is_string(),
            "{line}"
        );
    }
}

#[test]
fn a_stderr_that_nobody_reads_holds_nothing_up() {
    let mut cluster = members(1);
    let fifo = cluster.dir().join("stderr");
    testkit::run(std::process::Command::new("mkfifo").arg(&fifo), "").assert_success();
    let flags = rustix::fs::OFlags::RDWR | rustix::fs::OFlags::NONBLOCK;
    let mut pipe = std::fs::File::from(rustix::fs::open(&fifo, flags, 0.into()).unwrap());
    while pipe.write(&[b'\n'; 4096]).is_ok() {}
    cluster.flags(&["--lab"]).wrap(1, &["sh", "-c", "exec \"$@\" 2>{dir}/stderr", "sh"]).start(1);
    let job = cluster.wait_for_job_on(1);
    wait_until("lines are dropped", || {
        cluster.reload(1);
        (0..20).for_each(|_| drop(cluster.http(1, "POST /election")));
        !cluster.http(1, "GET /metrics").unwrap().body.contains("log_lines_dropped_total 0")
    });
    cluster.assert_job_stays(&job, std::time::Duration::from_secs(1));
    assert_eq!(cluster.stop(1).code(), Some(0));
}

#[test]
fn a_chosen_api_address_that_is_taken_is_refused() {
    let mut cluster = members(1);
    let _squatter = TcpListener::bind(cluster.api(1)).unwrap();
    cluster.start(1);
    assert_eq!(cluster.wait_for_exit(1).code(), Some(1));
    assert_has(&cluster.log(1), &[&cluster.api(1).to_string(), "in use", "`api`"]);
}

#[test]
fn a_second_process_for_a_member_is_refused_and_disturbs_nothing() {
    let cluster = settled(1);
    let job = cluster.wait_for_job_on(1);
    let elsewhere = format!("127.0.0.1:{}", testkit::free_port());
    for arguments in [&["run"][..], &["run", "--api", &elsewhere]] {
        assert_eq!(cluster.cli(1, arguments).code, Some(1));
    }
    cluster.assert_job_stays(&job, std::time::Duration::from_millis(300));
}

#[test]
fn with_no_client_and_no_check_the_main_thread_sleeps() {
    let cluster = settled(3);
    let mut events = super::send(cluster.api(3), "GET /events HTTP/1.0\r\n\r\n");
    super::read_until(&mut events, "event: beat");
    drop(events);
    let node = &cluster.pids(3, Part::Node)[0];
    let wakes = || {
        let status = node.proc("status");
        status.lines().find(|line| line.starts_with("voluntary_ctxt_switches")).unwrap().to_owned()
    };
    wait_until("it sleeps through three leases", || {
        let before = wakes();
        std::thread::sleep(std::time::Duration::from_secs(3));
        wakes() == before
    });
}
