//! Members that are listed by name. Each sees a hosts file and a resolver of the test's own.

use std::fmt::Write;
use std::fs;
use std::net::UdpSocket;

use testkit::{Cluster, PATIENCE, has_hosts, holds_for, require, wait_until};

use super::{BINARY, LEASE, assert_fails_over, view};

/// As long as a name can be, or nearly.
fn name(id: u32) -> String {
    format!("{0}.{0}.{0}.member{id}.test", "n".repeat(63))
}

fn named_cluster() -> Cluster {
    let mut cluster = Cluster::on_hosts(BINARY, 3);
    publish(&cluster, &[]);
    fs::write(
        cluster.dir().join("resolv.conf"),
        "nameserver 127.0.0.1\noptions timeout:5 attempts:1\n",
    )
    .unwrap();
    let script = r#"mount --bind {dir}/hosts /etc/hosts &&
        mount --bind {dir}/resolv.conf /etc/resolv.conf && exec "$@""#;
    for id in 1..=3 {
        cluster.set_member(id, &format!("address = '{}:7400'", name(id)));
        cluster.wrap(id, &["unshare", "--mount", "sh", "-c", script, "sh"]);
    }
    cluster
}

/// Points the names of members 1, 2 and so on at the addresses that go with these ids.
fn publish(cluster: &Cluster, places: &[u32]) {
    let mut hosts = String::new();
    for (id, place) in (1..).zip(places) {
        writeln!(hosts, "{} {}", cluster.lan().ipv4(*place), name(id)).unwrap();
    }
    fs::write(cluster.dir().join("hosts"), hosts).unwrap();
}

#[test]
fn the_cluster_forms_once_names_resolve_and_follows_one_that_moves() {
    require!(has_hosts());
    let mut cluster = named_cluster();
    cluster.start_all();
    holds_for(2 * LEASE, "all run, and none leads", || {
        cluster.running().len() == 3 && cluster.leader().is_none()
    });
    publish(&cluster, &[1, 2, 3]);
    cluster.wait_until_settled(3);
    let job = cluster.wait_for_job_on(3);

    // The old address stays on the host's loopback for the API, where no other host can reach it.
    let (old, new) = (cluster.lan().ipv4(1), cluster.lan().ipv4(51));
    cluster.host(1).ip(&format!(
        "address del {old}/24 dev eth0\naddress add {new}/24 dev eth0\naddress add {old}/32 dev lo"
    ));
    cluster.host(1).nft(&format!(
        "add table ip test
         add chain ip test input {{ type filter hook input priority 0; }}
         add rule ip test input iifname eth0 ip daddr {old} drop"
    ));
    wait_until("1 loses the leader", || cluster.status(1)["leader"].is_null());
    publish(&cluster, &[51, 2, 3]);
    cluster.wait_until_settled(3);
    wait_until("1 hears 2", || {
        view(&cluster, 1, 2)["alive"] == true && view(&cluster, 2, 1)["eligible"] == true
    });
    assert_fails_over(&mut cluster, &job, 2);
}

#[test]
fn a_resolver_that_hangs_holds_up_neither_renewals_nor_a_failover() {
    require!(has_hosts());
    let mut cluster = named_cluster();
    publish(&cluster, &[1, 2, 3]);
    cluster.start_all();
    cluster.wait_until_settled(3);
    let job = cluster.wait_for_job_on(3);

    let listen = |id| cluster.host(id).enter(|| UdpSocket::bind("127.0.0.1:53").unwrap());
    let resolvers = [listen(1), listen(2), listen(3)];
    publish(&cluster, &[]);
    for resolver in &resolvers {
        resolver.set_read_timeout(Some(PATIENCE)).unwrap();
        resolver.recv(&mut [0; 512]).expect("each member asks for names again");
    }
    cluster.assert_job_stays(&job, 6 * LEASE);
    assert_fails_over(&mut cluster, &job, 2);
}
