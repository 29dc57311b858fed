//! What is etcd's own: `etcdctl`, several endpoints, TLS, logins and crowds.

use std::fs;
use std::process::Command;

use hustings::{Config, Elector, MemberId};
use testkit::{
    Arbiter, ArbiterKind, Cluster, Etcd, Job, Part, Process, Signal, has_hosts, has_tools,
    holds_for, require, run, wait_for, wait_until,
};

use super::{Election, LEASE, SERVER, members, settle, wait_for_complaint, wait_for_no_leader};
use crate::library::start_here;

fn keys(etcd: &Etcd, prefix: &str) -> Vec<String> {
    let listed = run(etcd.ctl().args(["get", "--prefix", "--keys-only", prefix]), "").stdout;
    listed.split_whitespace().map(str::to_owned).collect()
}

#[test]
fn etcdctl_contends_in_the_same_election() {
    let Some(Election { mut cluster, arbiter: Arbiter::Etcd(etcd) }) =
        Election::new(ArbiterKind::Etcd)
    else {
        return;
    };
    let log = cluster.dir().join("etcdctl.log");
    let printed = || fs::read_to_string(&log).unwrap_or_default();
    for (round, command) in
        [["elect", "test", "rival"].as_slice(), &["lock", "test"]].into_iter().enumerate()
    {
        cluster.start(1);
        let job = settle(&cluster);
        let rival = Process::spawn(etcd.ctl().args(command), &log);
        wait_until("etcdctl is in the queue", || keys(&etcd, "test/").len() == 2);
        cluster.start(2);
        wait_until("so is the heir", || keys(&etcd, "test/").len() == 3);
        assert_eq!(printed().matches("test/").count(), round, "etcdctl waits while a member leads");

        cluster.kill(1);
        wait_until("etcdctl leads", || printed().matches("test/").count() > round);
        wait_for_complaint(&cluster, 2, "another program holds the lease");
        holds_for(LEASE, "no job runs", || {
            cluster.recording().latest().unwrap().first == job.first
        });
        rival.pid().signal(Signal::INT);
        assert_eq!(cluster.wait_for_job_after(&job).host, 2);
        assert!(cluster.stop(2).success());
        assert_eq!(keys(&etcd, "test"), ["test.hustings/record"], "a member tidies up");
    }
}

#[test]
fn members_move_on_from_an_endpoint_that_dies_or_freezes() {
    require!(has_hosts(), has_tools(ArbiterKind::Etcd.tools()));
    let (mut cluster, hosts) = (members(), [101, 102, 103]);
    let mut servers =
        hosts.map(|id| Etcd::start(cluster.lan(), id, &hosts, cluster.dir(), &[Etcd::UNSYNCED]));
    wait_until("etcd is healthy", || servers.iter().all(Etcd::is_healthy));
    let endpoints = servers.each_ref().map(|etcd| etcd.address().to_string());
    cluster.set(&format!("[arbiter]\nname = 'test'\netcd = {endpoints:?}")).start_all();
    let used = |cluster: &Cluster, id| {
        let sockets = cluster.host(id).sh("ss -Htn state established").stdout;
        endpoints.iter().position(|endpoint| sockets.contains(endpoint))
    };

    let job = settle(&cluster);
    let frozen = wait_for("the leader is connected", || used(&cluster, job.host));
    servers[frozen].process().pid().signal(Signal::STOP);
    cluster.wait_for_log(job.host, "cannot use the arbiter");
    let job = settle(&cluster);
    servers[frozen].process().pid().signal(Signal::CONT);
    wait_until("etcd is whole", || servers.iter().all(Etcd::is_healthy));

    servers[wait_for("the leader is connected", || used(&cluster, job.host))].kill();
    let job = settle(&cluster);
    cluster.kill(job.host);
    cluster.wait_for_job_after(&job);
}

const CERTIFICATES: &str = "set -e
    new='openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2'
    leaf='-CA ca.crt -CAkey ca.pem -addext basicConstraints=CA:FALSE'
    $new -subj /CN=authority -keyout ca.pem -out ca.crt
    $new -subj /CN=other -keyout other.pem -out other.crt
    $new $leaf -subj /CN=etcd -addext subjectAltName=IP:192.0.2.100 -keyout etcd.pem -out etcd.crt
    $new $leaf -subj /CN=root -keyout root.pem -out root.crt
    $new $leaf -subj /CN=nobody -keyout nobody.pem -out nobody.crt
    $new $leaf -subj /CN=billing -keyout billing.pem -out billing.crt";

#[test]
fn members_log_in_over_tls_and_stop_when_their_rights_are_taken() {
    require!(has_hosts(), has_tools(&["etcd", "etcdctl", "openssl"]));
    let mut cluster = members();
    let dir = cluster.dir().to_owned();
    run(Command::new("sh").args(["-c", CERTIFICATES]).current_dir(&dir), "").assert_success();
    let flags = "--listen-client-urls=https://192.0.2.100:2379 --advertise-client-urls=https://192.0.2.100:2379 \
        --cert-file=etcd.crt --key-file=etcd.pem --client-cert-auth --trusted-ca-file=ca.crt --bcrypt-cost=4 --unsafe-no-fsync";
    let mut etcd = Etcd::start(
        cluster.lan(),
        SERVER,
        &[SERVER],
        &dir,
        &flags.split_whitespace().collect::<Vec<_>>(),
    );
    let as_root = |etcd: &Etcd, words: &str| {
        let tls = ["--cacert=ca.crt", "--cert=root.crt", "--key=root.pem"];
        run(etcd.ctl().current_dir(&dir).args(tls).args(words.split(' ')), "")
    };
    wait_until("etcd serves", || as_root(&etcd, "endpoint health").succeeded());
    let password = "pässword-of-billing";
    for words in [
        "user add root:unused",
        "user grant-role root root",
        &format!("user add billing:{password}"),
        "role add billing",
        "role grant-permission billing --prefix readwrite test",
        "user grant-role billing billing",
        "auth enable",
    ] {
        as_root(&etcd, words).assert_success();
    }
    fs::write(dir.join("password"), format!("\u{feff}{password}\r\n")).unwrap();
    let table = |authority: &str, name: &str| {
        format!(
            "[arbiter]\nname = 'test'\netcd = ['https://192.0.2.100']\nca_file = '../{authority}.crt'\n\
             cert_file = '../{name}.crt'\ncert_key_file = '../{name}.pem'\n"
        )
    };
    cluster.set_for(1, &table("other", "billing")).set_for(2, &table("ca", "billing"));
    cluster
        .set_for(3, &(table("ca", "nobody") + "user = 'billing'\npassword_file = '../password'"));
    cluster.start(1);
    wait_for_complaint(&cluster, 1, "invalid peer certificate");
    assert!(cluster.stop(1).success());

    cluster.start(3);
    cluster.wait_for_job_on(3);
    // A restart makes etcd forget its tokens.
    etcd.kill();
    wait_for_complaint(&cluster, 3, "192.0.2.100");
    etcd.revive();
    cluster.start(2);
    let job = settle(&cluster);
    as_root(&etcd, "user revoke-role billing billing").assert_success();
    wait_for_no_leader(&cluster, &job);
    wait_for_complaint(&cluster, job.host, "permission denied");
    as_root(&etcd, "user grant-role billing billing").assert_success();

    settle(&cluster);
    cluster
        .cli(2, &["handover", "--to", "3", "--api", &cluster.api(2).to_string()])
        .assert_success();
    cluster.wait_for_job_on(3);
    settle(&cluster);
    let shown: String =
        cluster.survivors(3).iter().map(|pid| pid.proc("cmdline") + &pid.proc("environ")).collect();
    assert!(!(shown + &cluster.log(3) + &cluster.status(3).to_string()).contains(password));
    cluster.kill(3);
    cluster.wait_for_log(2, "3 is dead, says its last will");
}

#[test]
fn a_will_releases_only_its_own_leadership() {
    let Some(Election { mut cluster, arbiter: Arbiter::Etcd(etcd) }) =
        Election::new(ArbiterKind::Etcd)
    else {
        return;
    };
    let job = settle(cluster.start_all());
    let get =
        || run(etcd.ctl().args(["get", "--print-value-only", "test.hustings/record"]), "").stdout;
    let old = get();
    cluster.kill(job.host);
    let next = settle(&cluster);
    let current = get();
    let arbiter =
        format!(r#"{{"name":"test","backend":{{"Etcd":{{"endpoints":["{}"]}}}}}}"#, etcd.address());
    let late = format!(r#"arbiter {{"arbiter":{arbiter},"record":{old},"claim":null}}"#);
    cluster.host(job.host).enter(|| hustings::run_errand(&late)).unwrap();
    assert_eq!(get(), current);
    cluster.assert_job_stays(&next, LEASE / 2);
}

/// How many milliseconds a member last said that it would wait for an earlier leader.
fn last_wait(cluster: &Cluster, id: u32) -> u128 {
    let log = cluster.log(id);
    log.rsplit_once("waiting up to ").unwrap().1.split(' ').next().unwrap().parse().unwrap()
}

#[test]
fn a_doubt_shortens_the_wait_for_a_silent_leader_unless_it_was_dispelled() {
    let Some(Election { mut cluster, arbiter: Arbiter::Etcd(etcd) }) =
        Election::new(ArbiterKind::Etcd)
    else {
        return;
    };
    let lease = LEASE * 4;
    cluster.set(&format!("lease = '{}s'", lease.as_secs())).job(&Job::default().ignores_term());
    let job = settle(cluster.set("drain = '1s'").start_all());
    let doubted = || !keys(&etcd, "test.hustings/doubt").is_empty();
    cluster.freeze(job.host, Part::Node);
    wait_until("the heir casts a doubt", doubted);
    cluster.thaw(job.host);
    wait_until("the leader dispels it", || !doubted());
    cluster.assert_job_stays(&job, LEASE);

    // It goes silent with a fresh lease, and its key is deleted at once.
    cluster.lan().isolate(job.host);
    let own = run(etcd.ctl().args(["get", "--prefix", "--sort-by=CREATE", "test/"]), "").stdout;
    run(etcd.ctl().args(["del", own.lines().next().unwrap()]), "").assert_success();
    let next = cluster.wait_for_job_after(&job);
    cluster.lan().rejoin(job.host);

    settle(&cluster);
    wait_until("an heir waits", || keys(&etcd, "test/").len() == 2);
    cluster.lan().isolate(next.host);
    let last = cluster.wait_for_job_after(&next);
    assert!(last_wait(&cluster, last.host) < lease.as_millis() * 3 / 4);
}

#[test]
fn terms_rise_over_a_wipe_of_etcd_if_any_member_remembers_them() {
    let Some(Election { mut cluster, mut arbiter }) = Election::new(ArbiterKind::Etcd) else {
        return;
    };
    let Arbiter::Etcd(etcd) = &arbiter else { unreachable!() };
    for _ in 0..20 {
        run(etcd.ctl().args(["put", "other", "1"]), "").assert_success();
    }
    cluster.start(1);
    let job = settle(&cluster);
    cluster.cli(1, &["pause", "--api", &cluster.api(1).to_string()]).assert_success();
    assert!(cluster.stop(1).success());
    arbiter.kill();
    fs::remove_dir_all(cluster.dir().join(format!("etcd{SERVER}"))).unwrap();
    arbiter.revive();

    cluster.start(1);
    let Arbiter::Etcd(etcd) = &arbiter else { unreachable!() };
    wait_until("its card is up", || !keys(etcd, "test.hustings/member/").is_empty());
    cluster.start(2);
    assert!(cluster.wait_for_job_on(2).term > job.term);
}

/// A number from etcd's own metrics.
fn metric(cluster: &Cluster, etcd: &Etcd, name: &str) -> u64 {
    let ask = || testkit::request(etcd.address(), "GET /metrics", "", testkit::PATIENCE);
    let page = cluster.lan().host(SERVER).enter(ask).unwrap().body;
    page.lines().find_map(|line| line.strip_prefix(name)?.trim().parse().ok()).unwrap()
}

#[test]
fn in_a_crowd_of_library_members_only_the_heir_queues_and_most_watch_one_key() {
    const CROWD: u32 = 40;
    let Some(Election { mut cluster, arbiter }) = Election::new(ArbiterKind::Etcd) else { return };
    let (text, Arbiter::Etcd(etcd)) = (format!("lease = '5s'\n{}", arbiter.settings()), &arbiter)
    else {
        return;
    };
    cluster.set("lease = '5s'").job(&Job::default()).start(1);
    let job = settle(&cluster);
    let config = Config::parse(&text, cluster.dir().join("library.toml")).unwrap();
    let (sender, leads) = std::sync::mpsc::channel();
    let join = |id| {
        // Its threads stay on the host on which they were started.
        let member = cluster.host(2).enter(|| start_here(config.clone(), id));
        wait_until("it follows", || member.leader() == Some(MemberId(1)));
        let (sender, eager) = (sender.clone(), member.clone());
        std::thread::spawn(move || sender.send(eager.lead_blocking()).is_ok());
        member
    };
    let crowd: Vec<_> = (101..=100 + CROWD).map(join).collect();
    wait_until("most watch the notice alone", || {
        metric(&cluster, etcd, "etcd_debugging_mvcc_watcher_total ") <= u64::from(CROWD) + 4
            && keys(etcd, "test/").len() == 2
    });

    let best = crowd.last().unwrap().id();
    wait_until("the best is heir", || {
        run(etcd.ctl().args(["get", "--prefix", "test/"]), "")
            .stdout
            .contains(&format!("hustings-{best}-"))
    });
    cluster.kill(1);
    let lead = leads.recv_timeout(testkit::PATIENCE).unwrap().unwrap();
    assert!(lead.term().0 > job.term);
    wait_until("all follow the heir", || crowd.iter().all(|member| member.leader() == Some(best)));
    drop(lead);
    for stopped in crowd.iter().map(Elector::shutdown).collect::<Vec<_>>() {
        stopped.wait().unwrap();
    }
}
