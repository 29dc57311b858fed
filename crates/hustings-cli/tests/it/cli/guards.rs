//! What `docs/security.md` says of keys, core dumps and web pages.

use std::os::unix::process::ExitStatusExt;

use testkit::{Part, Signal, wait_until};

use super::{ask, assert_has, members, read_until, send, settle, settled};

#[test]
fn the_key_reaches_no_log_child_or_answer() {
    let mut cluster = members(1);
    let key = cluster.key().trim().to_owned();
    cluster.env(1, "HUSTINGS_KEY", &key).job_command(&[
        "sh",
        "-c",
        "env >{dir}/job; exec sleep 600",
    ]);
    cluster.set("health.command = \"env >>{dir}/check\"\nhooks = { promote = \"env >{dir}/hook\", demote = \"true\" }");
    settle(&mut cluster);
    let read = |name| std::fs::read_to_string(cluster.dir().join(name)).unwrap_or_default();
    wait_until("the job has written", || read("job").contains("HUSTINGS_TERM"));
    let mut seen = vec![read("job"), read("check"), read("hook")];
    assert!(seen.iter().all(|environment| environment.contains("HUSTINGS_ID=1")), "{seen:?}");
    cluster.set(&format!("key = \"{key}\"")).reload(1);
    cluster.wait_for_log(1, "unknown key");
    cluster.unset("key").set(&format!("algorithm = \"{key}\"")).reload(1);
    cluster.wait_for_log(1, "unknown algorithm");
    for line in ["GET /status", "GET /metrics", "GET /leader", "POST /pause"] {
        seen.push(format!("{:?}", cluster.http(1, line).unwrap()));
    }
    let mut events = send(cluster.api(1), "GET /events?backlog=true HTTP/1.0\r\n\r\n");
    seen.push(read_until(&mut events, "reload_refused"));
    seen.push(format!("{:?}", cluster.cli(1, &["check"])));
    seen.push(format!("{:?}", cluster.cli(1, &["check", "--config", "hustings.key"])));
    seen.extend(cluster.pids(1, Part::All).iter().map(|pid| pid.proc("cmdline")));
    seen.push(cluster.log(1));
    for text in seen {
        assert!(!text.contains(&key[..16]), "the key is in:\n{text}");
    }
}

#[test]
fn a_member_that_aborts_leaves_no_core_dump() {
    let mut cluster = members(1);
    settle(cluster.wrap(1, &["sh", "-c", "ulimit -c $(ulimit -Hc); exec \"$@\"", "sh"]));
    cluster.signal(1, Part::Node, Signal::ABORT);
    let end = cluster.wait_for_exit(1);
    assert_eq!((end.signal(), end.core_dumped()), (Some(Signal::ABORT.as_raw()), false));
}

#[test]
fn a_rebound_name_reads_nothing_and_a_load_balancer_gets_its_verdict_by_any_name() {
    let cluster = settled(1);
    let api = cluster.api(1);
    let get = |path, host| ask(api, &format!("GET {path}"), &[&format!("Host: {host}")]);
    for path in ["/status", "/metrics", "/events", "/openapi.json"] {
        let (code, text) = get(path, "rebound.test:8080");
        assert_eq!(code, 403, "{path}");
        assert_has(&text, &["by an IP address"]);
    }
    for (path, verdict) in [("/", 200), ("/leader", 200), ("/health", 200), ("/follower", 503)] {
        let (code, text) = get(path, "backend");
        assert!(code == verdict && !text.contains("127.0.0.1") && !text.contains("term"), "{text}");
    }
    for host in ["localhost:8080", "127.0.0.1", "[::1]:8080"] {
        assert_eq!(get("/status", host).0, 200, "{host}");
    }
}

#[test]
fn an_api_that_is_open_to_the_network_answers_to_any_name() {
    testkit::require!(testkit::has_hosts());
    let mut cluster = testkit::Cluster::on_hosts(super::BINARY, 1);
    settle(&mut cluster);
    let scrape = || ask(cluster.api(1), "GET /metrics", &["Host: db1.monitoring.test:8080"]);
    assert_eq!(cluster.host(1).enter(scrape).0, 200);
}
