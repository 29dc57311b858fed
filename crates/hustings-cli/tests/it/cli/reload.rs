//! SIGHUP.

use std::net::{SocketAddr, TcpListener, TcpStream};
use std::time::Duration;

use testkit::{Cluster, Part, free_port, wait_until};

use super::{ask, assert_has, members, settle, settled};

fn reloads(cluster: &Cluster, id: u32) -> usize {
    cluster.log(id).matches("reloaded the settings").count()
}

fn reload_and_wait(cluster: &Cluster, id: u32) {
    let before = reloads(cluster, id);
    cluster.reload(id);
    wait_until("the file is taken", || reloads(cluster, id) > before);
}

#[test]
fn a_hundred_reloads_some_with_a_new_check_keep_the_term_and_the_job() {
    let mut cluster = settled(3);
    let job = cluster.wait_for_job_on(3);
    let pid = cluster.pids(3, Part::Job)[0].number();
    for round in 0..100 {
        match round % 4 {
            0 => cluster.set(&format!("health.command = \"true {round}\"")),
            1 => cluster.set(&format!("drain = \"{}s\"", 20 + round)),
            2 => cluster.unset("health"),
            _ => cluster.set_member(3, &format!("priority = {round}")),
        };
        cluster.reload(1 + round % 2);
        reload_and_wait(&cluster, 3);
    }
    cluster.assert_job_stays(&job, Duration::from_millis(500));
    assert_eq!(cluster.status(1)["term"], job.term);
    assert_eq!(cluster.pids(3, Part::Job)[0].number(), pid);
}

#[test]
fn reloads_in_the_middle_of_an_election_do_not_stop_it() {
    let mut cluster = settled(3);
    let first = cluster.wait_for_job_on(3);
    cluster.power_off(3);
    wait_until("2 leads", || {
        cluster.reload_all();
        cluster.leads(2)
    });
    assert_eq!(cluster.wait_for_job_after(&first).host, 2);
}

#[test]
fn a_broken_file_is_refused_whole() {
    let mut cluster = members(1);
    settle(&mut cluster);
    let job = cluster.wait_for_job_on(1);
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    cluster.set("algorithm = \"ring\"");
    let refused = |cluster: &Cluster, cause: &str| {
        cluster.reload(1);
        wait_until(cause, || {
            cluster.status(1)["warnings"][0].as_str().is_some_and(|w| w.contains(cause))
        });
        cluster.wait_for_log(1, cause);
        assert!(
            !cluster.status(1)["warnings"][0].as_str().unwrap().contains('\n'),
            "it quotes the file"
        );
        assert_eq!(cluster.status(1)["algorithm"], "bully");
    };
    refused(cluster.set("leese = \"2s\""), "leese");
    refused(cluster.unset("leese").set("hooks.promote = [\"no-such-hook\"]"), "no-such-hook");
    refused(cluster.unset("hooks").set("key_file = \"lost.key\""), "lost.key");
    refused(cluster.unset("key_file").set("state_dir = \"elsewhere\""), "state_dir");
    let api = |address: SocketAddr| format!("api = \"{address}\"");
    refused(cluster.unset("state_dir").set_member(1, &api(taken.local_addr().unwrap())), "in use");
    assert_has(&cluster.http(1, "GET /metrics").unwrap().body, &["hustings_reload_ok 0"]);

    let moved = SocketAddr::from(([127, 0, 0, 1], free_port()));
    reload_and_wait(cluster.set_member(1, &api(moved)), 1);
    wait_until("the warning is gone", || {
        ask(moved, "GET /status", &[]).1.contains("\"warnings\":[]")
    });
    assert_has(&ask(moved, "GET /status", &[]).1, &["\"algorithm\":\"ring\""]);
    assert!(TcpStream::connect(cluster.api(1)).is_err());
    cluster.assert_job_stays(&job, Duration::from_millis(300));
}
