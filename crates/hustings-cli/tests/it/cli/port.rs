//! The API's port: its default, and other programs on it.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpListener};

use testkit::{Cluster, free_port, has_hosts, require, wait_until};

use super::{BINARY, ask, assert_fails, assert_has, hustings, members, settle};

/// One member on a test host, whose file has no `api` in its table.
fn with_default_api() -> Cluster {
    let mut cluster = Cluster::on_hosts(BINARY, 1);
    cluster.set("member = [{ id = 1, address = '192.0.2.1' }]");
    cluster
}

fn answers_on(cluster: &Cluster, address: &str) -> bool {
    let address = address.parse().unwrap();
    let get = || testkit::request(address, "GET /leader", "", testkit::PATIENCE);
    cluster.host(1).enter(get).is_ok_and(|answer| answer.status == 200)
}

#[test]
fn the_default_is_loopback_at_7400_which_leaves_8080_to_the_job_and_the_top_key_moves_it() {
    require!(has_hosts());
    let mut cluster = with_default_api();
    cluster.start(1);
    wait_until("1 leads", || cluster.cli(1, &["is-leader"]).succeeded());
    cluster.host(1).enter(|| TcpListener::bind("0.0.0.0:8080")).unwrap();
    assert!(answers_on(&cluster, "127.0.0.1:7400") && !answers_on(&cluster, "192.0.2.1:7400"));

    cluster.set("api = '0.0.0.0:8080'").reload(1);
    wait_until("it has moved", || answers_on(&cluster, "192.0.2.1:8080"));
    cluster.cli(1, &["is-leader"]).assert_success();
}

#[test]
fn a_default_port_that_is_taken_is_refused_before_anything_runs() {
    require!(has_hosts());
    let mut cluster = with_default_api();
    let _other = cluster.host(1).enter(|| TcpListener::bind("0.0.0.0:7400")).unwrap();
    cluster.start(1);
    assert_eq!(cluster.wait_for_exit(1).code(), Some(1));
    assert_has(&cluster.log(1), &["127.0.0.1:7400", "in use", "another program", "set `api`"]);
    assert_eq!(cluster.recording().runs(), []);
}

#[test]
fn members_that_init_puts_on_one_host_each_serve_on_their_own_port() {
    let (folder, ports) = (tempfile::tempdir().unwrap(), [free_port(), free_port()]);
    let [one, two] = ports.map(|port| format!("127.0.0.1:{port}"));
    hustings(folder.path(), &["init", &one, &two]).assert_success();
    let mut run = std::process::Command::new(BINARY);
    run.args(["run", "--id", "2"]).current_dir(folder.path());
    let _member = testkit::Process::spawn(&run, &folder.path().join("log"));
    wait_until("it answers", || hustings(folder.path(), &["status", "--id", "2"]).succeeded());
    assert_has(&ask(two.parse().unwrap(), "GET /health", &[]).1, &["\"id\":2"]);
}

/// Answers `count` requests with 200, and with `leader` as the body for `/leader`.
fn pose(at: SocketAddr, count: usize, leader: String) -> std::thread::JoinHandle<()> {
    let listener = TcpListener::bind(at).unwrap();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().take(count).flatten() {
            let mut request = [0; 4096];
            let _ = stream.read(&mut request);
            let body = if request.starts_with(b"GET /leader") { &leader } else { "{}" };
            let _ =
                write!(stream, "HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n{body}", body.len());
        }
    })
}

#[test]
fn no_command_takes_another_programs_answer_for_a_members() {
    let mut cluster = members(1);
    settle(&mut cluster);
    let (api, recorded) = (cluster.api(1), cluster.http(1, "GET /leader").unwrap().body);
    cluster.stop(1);
    let commands = ["is-leader", "status", "watch", "pause", "resume", "elect", "handover"];
    for (body, cause) in [(&*recorded, "member 1 is not running"), ("{}", "another program")] {
        let other = pose(api, commands.len(), body.to_owned());
        for command in commands {
            assert_fails(&hustings(&cluster.member_dir(1), &[command]), 1, &[cause]);
        }
        other.join().unwrap();
    }

    // With `--api` the state says nothing, and the port changes hands after the first answer.
    let other = pose(api, 2, recorded);
    let elect = cluster.cli(1, &["elect", "--api", &api.to_string()]);
    assert_fails(&elect, 1, &["not from a hustings member"]);
    other.join().unwrap();
}
