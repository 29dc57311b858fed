//! The same faults against each arbiter. An API server is slow to start, so they share one.

use std::fs;
use std::net::TcpListener;

use testkit::{Arbiter, ArbiterKind, Cluster, Job, Part, run, wait_until};

use super::{Election, LEASE, SERVER, member, settle, wait_for_complaint, wait_for_no_leader};

fn members_fail(kind: ArbiterKind) {
    let Some(Election { mut cluster, arbiter }) = Election::new(kind) else { return };
    cluster.job(&Job::default().forks(2).setsid().ignores_term()).start_all();
    a_killed_leader_leaves_a_will(&mut cluster);
    a_frozen_leader_is_replaced(&mut cluster);
    a_leader_that_is_cut_off_stops_and_rejoins(&cluster);
    a_stalled_watch_is_noticed(&mut cluster, &arbiter);
    silent_addresses_of_the_arbiters_name_are_passed_over(&mut cluster, &arbiter);
}

fn the_arbiter_fails(kind: ArbiterKind) {
    let Some(Election { mut cluster, mut arbiter }) = Election::new(kind) else { return };
    // A job that ignores SIGTERM lives as long as it may, which leaves a successor no slack.
    cluster.set("grace = '1s'").job(&Job::default().ignores_term()).start_all();
    deletion_under_a_live_leader_gives_one_job(&cluster, &arbiter);
    all_rejoin_after_a_restart(&cluster, &mut arbiter);
}

#[test]
fn members_fail_on_etcd() {
    members_fail(ArbiterKind::Etcd);
}

#[test]
fn members_fail_on_kubernetes() {
    members_fail(ArbiterKind::Kubernetes);
}

#[test]
fn etcd_fails() {
    the_arbiter_fails(ArbiterKind::Etcd);
}

#[test]
fn kubernetes_fails() {
    the_arbiter_fails(ArbiterKind::Kubernetes);
}

fn a_killed_leader_leaves_a_will(cluster: &mut Cluster) {
    let job = settle(cluster);
    cluster.kill(job.host);
    let next = cluster.wait_for_job_after(&job);
    cluster.wait_for_log(next.host, &format!("{} is dead, says its last will", job.host));
    wait_until("it is known to be down", || member(cluster, next.host, job.host)["alive"] == false);
    cluster.start(job.host);
}

fn a_frozen_leader_is_replaced(cluster: &mut Cluster) {
    let job = settle(cluster);
    cluster.freeze(job.host, Part::Node);
    assert_ne!(cluster.wait_for_job_after(&job).host, job.host);
    cluster.thaw(job.host);
    assert!(!cluster.leads(job.host));
}

fn a_leader_that_is_cut_off_stops_and_rejoins(cluster: &Cluster) {
    let job = settle(cluster);
    cluster.lan().isolate(job.host);
    let next = cluster.wait_for_job_after(&job);
    assert_ne!(next.host, job.host);
    wait_until("it blames the arbiter", || {
        member(cluster, job.host, job.host)["reason"] == "no_arbiter"
    });
    assert!(cluster.status(job.host)["leader"].is_null());
    cluster.lan().rejoin(job.host);
    settle(cluster);
    wait_until("it has no complaint left", || cluster.status(job.host)["waiting"].is_null());
}

/// A follower's open connections go silent and are never closed, while new ones work.
fn a_stalled_watch_is_noticed(cluster: &mut Cluster, arbiter: &Arbiter) {
    let job = settle(cluster);
    let follower = cluster.ids().into_iter().find(|id| *id != job.host).unwrap();
    let host = cluster.host(follower).clone();
    let sockets = host.sh(&format!("ss -Htn state established dst {}", arbiter.address())).stdout;
    let port = |line: &str| Some(line.split_whitespace().nth(2)?.rsplit_once(':')?.1.to_owned());
    let ports = sockets.lines().filter_map(port).collect::<Vec<_>>().join(",");
    host.nft(&format!(
        "table inet stall {{
            chain input {{ type filter hook input priority 0; tcp dport {{ {ports} }} drop; }}
            chain output {{ type filter hook output priority 0; tcp sport {{ {ports} }} drop; }}
        }}"
    ));
    cluster.kill(job.host);
    let next = settle(cluster);
    assert!(next.term > job.term);
    assert_eq!(cluster.status(follower)["term"], next.term);
}

/// The name's first address drops packets, and its second accepts connections and says nothing.
fn silent_addresses_of_the_arbiters_name_are_passed_over(cluster: &mut Cluster, arbiter: &Arbiter) {
    let (server, dir) = (arbiter.address(), cluster.dir().to_owned());
    let frozen = cluster.lan().host(5);
    let _listener = frozen.enter(|| TcpListener::bind(("0.0.0.0", server.port()))).unwrap();
    let _cut_off = cluster.lan().host(4);
    cluster.lan().pin_neighbours();
    cluster.lan().isolate(4);
    // The API server's certificate bears this name.
    let hosts = [4, 5, SERVER].map(|id| format!("{} kubernetes\n", cluster.lan().ipv4(id)));
    fs::write(dir.join("hosts"), hosts.concat()).unwrap();
    let by_name = |text: String| text.replace(&server.ip().to_string(), "kubernetes");
    if let Arbiter::Kubernetes(server) = arbiter {
        let file = server.kubeconfig("member");
        fs::write(&file, by_name(fs::read_to_string(&file).unwrap())).unwrap();
    }
    let job = cluster.recording().latest().unwrap();
    cluster.power_off_all();
    let script = r#"mount --bind {dir}/hosts /etc/hosts && exec "$@""#;
    cluster.set(&by_name(arbiter.settings()));
    cluster.wrap(1, &["unshare", "--mount", "sh", "-c", script, "sh"]).start(1);
    cluster.wait_for_job_after(&job);
}

fn deletion_under_a_live_leader_gives_one_job(cluster: &Cluster, arbiter: &Arbiter) {
    let lease = "/apis/coordination.k8s.io/v1/namespaces/default/leases/test";
    let etcdctl = format!("etcdctl --endpoints={}", arbiter.address());
    let on_server = |script: String| cluster.lan().host(SERVER).sh(&script).assert_success();
    for round in 0..2 {
        let job = settle(cluster);
        match (arbiter, round) {
            (Arbiter::Etcd(etcd), 0) => {
                run(etcd.ctl().args(["del", "--prefix", ""]), "").assert_success();
            }
            (Arbiter::Etcd(_), _) => {
                on_server(format!(
                    "for id in $({etcdctl} lease list | tail -n +2); do {etcdctl} lease revoke $id; done; true"
                ));
            }
            (Arbiter::Kubernetes(server), 0) => {
                assert_eq!(server.request(&format!("DELETE {lease}"), "").0, 200);
            }
            (Arbiter::Kubernetes(server), _) => {
                let vacate = r#"{"spec": {"holderIdentity": ""}}"#;
                assert_eq!(server.request(&format!("PATCH {lease}"), vacate).0, 200);
            }
        }
        let next = cluster.wait_for_job_after(&job);
        let asked =
            cluster.recording().reread(&job).asked_to_stop.expect("the job was told to stop");
        assert!(next.term > job.term && next.first > asked + LEASE / 2, "{job:?} then {next:?}");
    }
}

fn all_rejoin_after_a_restart(cluster: &Cluster, arbiter: &mut Arbiter) {
    let job = settle(cluster);
    arbiter.kill();
    wait_for_no_leader(cluster, &job);
    wait_for_complaint(cluster, 1, &arbiter.address().to_string());
    arbiter.revive();
    assert!(settle(cluster).term > job.term);
}
