//! Floating IPs, as a client on another host sees them.

use std::net::{IpAddr, UdpSocket};
use std::time::Duration;

use testkit::{Cluster, Host, Job, Part, Signal, has_hosts, has_tools, holds_for, now, require};
use testkit::{poll, wait_until};

use super::job::kill_at_once;
use super::{BINARY, LEASE, settle, write};

const V4: &str = "192.0.2.200";
const V6: &str = "2001:db8::200";
const PORT: u16 = 9000;

fn settings(addresses: &[&str]) -> String {
    let table = |address: &&str| {
        let prefix = if address.contains(':') { 64 } else { 24 };
        format!("[[floating_ip]]\naddress = '{address}/{prefix}'\ninterface = 'eth0'\n")
    };
    addresses.iter().map(table).collect()
}

/// Three members, a socket on each, and a client.
struct Site {
    cluster: Cluster,
    servers: Vec<UdpSocket>,
    client: Host,
}

impl Site {
    fn new() -> Self {
        let mut cluster = Cluster::on_hosts(BINARY, 3);
        cluster.set("preempt = 'never'").set(&settings(&[V4, V6]));
        let servers = (1..=3).map(|id| cluster.host(id).enter(|| UdpSocket::bind(("::", PORT))));
        let servers: Vec<_> = servers.map(Result::unwrap).collect();
        for server in &servers {
            server.set_nonblocking(true).unwrap();
        }
        let client = cluster.lan().host(100);
        // It never doubts its cache, so only an announcement can redirect it.
        let trusting =
            "for f in /proc/sys/net/ipv*/neigh/eth0/delay_first_probe_time; do echo 600 > $f; done";
        client.sh(trusting).assert_success();
        Self { cluster, servers, client }
    }

    fn started() -> Self {
        let mut site = Self::new();
        settle(&mut site.cluster);
        site.wait_until_client_reaches(3);
        site
    }

    /// The member that gets a datagram which the client sends to `address`.
    fn reaches(&self, address: &str) -> Option<u32> {
        let (address, token): (IpAddr, _) = (address.parse().unwrap(), now().as_nanos());
        let any = if address.is_ipv4() { "0.0.0.0:0" } else { "[::]:0" };
        let socket = self.client.enter(|| UdpSocket::bind(any)).unwrap();
        socket.send_to(&token.to_le_bytes(), (address, PORT)).ok()?;
        let got_it = |server: &UdpSocket| {
            let mut bytes = [0; 16];
            server.recv(&mut bytes).is_ok() && bytes == token.to_le_bytes()
        };
        poll(Duration::from_millis(100), || {
            (1..).zip(&self.servers).find(|(_, server)| got_it(server)).map(|(id, _)| id)
        })
    }

    #[track_caller]
    fn wait_until_client_reaches(&self, id: u32) {
        for address in [V4, V6] {
            wait_until(address, || self.reaches(address) == Some(id));
        }
    }

    /// The line that `ip` shows for an address, if the member has it.
    fn line(&self, id: u32, address: &str) -> Option<String> {
        let all = self.cluster.host(id).sh("ip -o address").stdout;
        all.lines().find(|line| line.contains(&format!(" {address}/"))).map(String::from)
    }

    fn holds_any(&self, id: u32) -> bool {
        [V4, V6].iter().any(|address| self.line(id, address).is_some())
    }
}

#[test]
fn the_client_follows_both_addresses_and_they_leave_before_they_arrive() {
    require!(has_hosts());
    let mut site = Site::started();
    assert!(!site.holds_any(1) && !site.holds_any(2));
    holds_for(LEASE * 3, "they outlive their lifetime", || site.line(3, V6).is_some());
    site.cluster.kill(3);
    wait_until("the next member has them", || site.line(2, V6).is_some());
    assert!(!site.holds_any(3) && !site.line(2, V6).unwrap().contains("tentative"));
    site.wait_until_client_reaches(2);

    site.cluster.start(3);
    site.cluster.wait_until_settled(2);
    site.cluster.lan().isolate(2);
    wait_until("the next member has them", || site.holds_any(3));
    assert!(!site.holds_any(2));
    site.wait_until_client_reaches(3);
    assert!(!site.cluster.log(3).contains("had vanished"));
    let routes = site.cluster.host(3).sh("ip -6 route show 2001:db8::/64").stdout;
    assert!(routes.lines().count() == 1 && !routes.contains("expires"), "{routes}");
}

#[test]
fn the_addresses_leave_in_time_when_the_node_and_the_warden_die_or_freeze() {
    require!(has_hosts());
    for signal in [Signal::KILL, Signal::STOP] {
        let site = Site::started();
        let both = site.cluster.pids(3, Part::Both);
        both.iter().rev().for_each(|process| process.signal(signal));
        wait_until("the next member has them", || site.holds_any(2));
        assert!(!site.holds_any(3), "after {signal:?}");
    }
}

#[test]
fn the_kernel_drops_the_addresses_when_every_process_is_killed() {
    require!(has_hosts());
    let site = Site::started();
    for address in [V4, V6] {
        let line = site.line(3, address).unwrap();
        assert!(line.contains("valid_lft 1sec"), "{line}");
    }
    let mut ours = site.cluster.pids(3, Part::All);
    ours.retain(|process| process.name() != Job::NAME);
    kill_at_once(&ours);
    wait_until("they expire", || !site.holds_any(3));
    site.wait_until_client_reaches(2);
}

#[test]
fn a_follower_removes_a_planted_address_and_no_other() {
    require!(has_hosts(), has_tools(&["unshare", "mount"]));
    let mut site = Site::new();
    site.cluster.set(&settings(&[V4, V6, "198.51.100.1"]));
    // The third comes first in its network, so the kernel would remove the fourth with it.
    site.cluster
        .host(1)
        .sh("echo 0 | tee /proc/sys/net/ipv4/conf/*/promote_secondaries")
        .assert_success();
    for address in ["192.0.2.200/32", "2001:db8::200/128", "198.51.100.1/24", "198.51.100.2/24"] {
        site.cluster.host(1).ip(&format!("address add {address} dev eth0"));
    }
    // As under the systemd unit, and in a container.
    let read_only = "mount --bind -o ro /proc/sys /proc/sys && exec \"$@\"";
    settle(site.cluster.wrap(1, &["unshare", "--mount", "sh", "-c", read_only, "sh"]));
    wait_until("they are removed", || !site.holds_any(1) && site.line(1, "198.51.100.1").is_none());
    for address in ["192.0.2.1", "2001:db8::1", "198.51.100.2"] {
        assert!(site.line(1, address).is_some(), "{address} was removed");
    }
}

#[test]
fn later_announcements_mend_lost_ones_and_a_wrong_cache() {
    require!(has_hosts());
    let mut site = Site::started();
    site.client.nft(
        "table netdev deaf { chain in { type filter hook ingress device eth0 priority 0; policy drop; }; }",
    );
    site.cluster.kill(3);
    site.cluster.wait_for_job_on(2);
    site.cluster.lan().isolate(3);
    holds_for(LEASE * 3, "the client is misled", || site.reaches(V4).is_none());
    site.client.nft("delete table netdev deaf");
    site.wait_until_client_reaches(2);

    for address in [V4, V6] {
        site.client.ip(&format!("neigh replace {address} dev eth0 lladdr 2:0:0:0:0:1 nud stale"));
    }
    site.wait_until_client_reaches(2);
}

#[test]
fn a_deleted_address_is_restored_and_a_lost_interface_is_a_reason_to_yield() {
    require!(has_hosts());
    let mut site = Site::started();
    site.cluster.host(3).ip(&format!("address del {V4}/24 dev eth0\naddress del {V6}/64 dev eth0"));
    site.wait_until_client_reaches(3);
    site.cluster.wait_for_log(3, "192.0.2.200 had vanished from eth0");
    assert_eq!(site.cluster.recording().runs().len(), 1);

    site.cluster.host(3).ip("link del eth0");
    site.cluster.wait_for_log(3, "there is no interface eth0");
    site.wait_until_client_reaches(2);
    site.cluster.lan().plug(3, site.cluster.host(3));
    site.cluster.wait_until_settled(2);
    site.cluster.stop(2);
    wait_until("a member has them", || site.holds_any(3) || site.holds_any(1));
    site.wait_until_client_reaches(site.cluster.wait_for_leader());
}

#[test]
fn a_reload_changes_a_hundred_addresses_under_one_job() {
    require!(has_hosts());
    let mut site = Site::started();
    let many: Vec<_> = (101..=200).map(|last| format!("192.0.2.{last}")).collect();
    let many: Vec<_> = many.iter().map(String::as_str).collect();
    site.cluster.set(&settings(&many)).reload_all();
    wait_until("the list has changed", || site.line(3, V6).is_none());
    wait_until("the last is added", || site.reaches("192.0.2.199") == Some(3));
    assert_eq!(site.cluster.recording().runs().len(), 1);
    site.cluster.stop(3);
    assert_eq!(site.cluster.host(3).sh("ip -4 -o address show eth0").stdout.lines().count(), 1);
    wait_until("all have moved", || many.iter().all(|address| site.reaches(address) == Some(2)));
}

#[test]
fn an_address_of_a_hosts_own_is_refused_and_left_alone() {
    require!(has_hosts());
    let mut cluster = Cluster::on_hosts(BINARY, 1);
    let host = cluster.host(1).clone();
    host.ip("route add default via 192.0.2.254
        address add 198.51.100.7/24 dev eth0
        address add 2001:db8:7::7/64 dev eth0 nodad
        address add 192.0.2.8/24 dev eth0 valid_lft 600 preferred_lft 600
        address add 2001:db8:7::8/64 dev eth0 nodad valid_lft 600 preferred_lft 600 noprefixroute
        address add 192.0.2.9/24 dev eth0
        route add 203.0.113.0/24 via 192.0.2.254 src 192.0.2.9
        link add bare type veth peer name far
        link set bare up
        link set far up
        address add 10.7.0.5/24 dev far
        address add 10.7.0.6/24 dev far
        route add 10.9.0.0/16 dev bare");
    let network =
        || host.sh("ip -brief -4 address; ip route; ip -6 route show 2001:db8:7::/64").stdout;
    let before = network();
    for (table, cause) in [
        (settings(&["198.51.100.7"]), "no other in its network"),
        (settings(&["2001:db8:7::7"]), "no other in its network"),
        (settings(&["192.0.2.8"]), "another program renews it"),
        (settings(&["10.7.0.5"]).replace("eth0", "far"), "it is the interface's first"),
        (settings(&["192.0.2.9"]), "a route names it"),
        (settings(&["10.8.0.1"]).replace("eth0", "bare"), "bare has routes and no IPv4 address"),
    ] {
        cluster.set(&table).start(1);
        assert_eq!(cluster.wait_for_exit(1).code(), Some(2));
        assert!(cluster.log(1).lines().last().unwrap().contains(cause), "{cause}");
    }
    assert_eq!(network(), before);
}

#[test]
fn the_address_of_a_member_that_is_listed_by_name_is_refused_on_every_host() {
    require!(has_hosts(), has_tools(&["unshare", "mount"]));
    let mut cluster = Cluster::on_hosts(BINARY, 2);
    write(&cluster, "hosts", "192.0.2.1 one.test\n192.0.2.2 two.test\n");
    cluster.set_member(1, "address = 'one.test'").set_member(2, "address = 'two.test'");
    cluster.set(&settings(&["192.0.2.1"])).host(1).ip("route add default via 192.0.2.254");
    let script = r#"mount --bind {dir}/hosts /etc/hosts && exec "$@""#;
    for id in [1, 2] {
        cluster.wrap(id, &["unshare", "--mount", "sh", "-c", script, "sh"]).start(id);
        assert_eq!(cluster.wait_for_exit(id).code(), Some(2));
        assert!(cluster.log(id).contains("192.0.2.1 is the address of member 1"));
    }
    assert!(cluster.host(1).sh("ip route").stdout.contains("default via"));
}

#[test]
fn addresses_that_expire_take_nothing_of_the_hosts_along() {
    require!(has_hosts());
    let mut cluster = Cluster::on_hosts(BINARY, 1);
    let host = cluster.host(1).clone();
    host.sh("echo 0 | tee /proc/sys/net/ipv4/conf/*/promote_secondaries").assert_success();
    // As a router's advertisement leaves it.
    host.ip("route add 2001:db8:7::/64 dev eth0 metric 256 expires 600");
    cluster.set(&settings(&["198.51.100.1", "2001:db8:7::1"])).start(1);
    cluster.wait_for_job_on(1);
    host.ip("address add 198.51.100.2/24 dev eth0");
    let routes = || host.sh("ip -6 route show 2001:db8:7::/64").stdout;
    holds_for(LEASE * 2, "no route runs out", || !routes().contains("expires -"));
    cluster.power_off(1);
    let addresses = || host.sh("ip -o address").stdout;
    wait_until("they expire", || !addresses().contains("100.1/") && !addresses().contains("7::1/"));
    assert!(addresses().contains("198.51.100.2/24"));
    holds_for(LEASE * 2, "the host's route stays", || routes().contains("metric 256 expires 5"));
}

#[test]
fn a_route_that_promote_adds_outlasts_a_stall_and_returns_with_a_deleted_address() {
    require!(has_hosts());
    let mut cluster = Cluster::on_hosts(BINARY, 1);
    let promote = format!("ip route add 203.0.113.0/24 via 192.0.2.254 src {V4}");
    cluster.set("lease = '10s'\nheartbeat = '200ms'").set(&settings(&[V4]));
    cluster.set(&format!("[hooks]\npromote = '{promote}'")).start(1);
    let (job, host) = (cluster.wait_for_job_on(1), cluster.host(1).clone());
    let has_route = || host.sh("ip route").stdout.contains("203.0.113.0/24");
    cluster.freeze(1, Part::All);
    holds_for(Duration::from_millis(3500), "the route stays", has_route);
    cluster.thaw(1);
    holds_for(LEASE, "the route stays", has_route);
    assert_eq!(cluster.recording().runs().len(), 1);

    host.ip(&format!("address del {V4}/24 dev eth0"));
    cluster.wait_for_log(1, "192.0.2.200 has vanished from eth0");
    cluster.cli(1, &["resume"]).assert_success();
    cluster.wait_for_job_after(&job);
    assert!(has_route());
}

#[test]
fn a_thousand_addresses_come_and_go_under_one_warden() {
    require!(has_hosts());
    let mut cluster = Cluster::on_hosts(BINARY, 1);
    let table = |n| {
        format!(
            "[[floating_ip]]\naddress = '10.7.{}.{}/16'\ninterface = 'eth0'\n",
            n / 250,
            n % 250 + 1
        )
    };
    let (many, host) = ((0..1000).map(table).collect::<String>(), cluster.host(1).clone());
    let count = || host.sh("ip -4 -o address").stdout.matches(" 10.7.").count();
    cluster.set("lease = '3s'").set(&many).start(1);
    let job = cluster.wait_for_job_on(1);
    assert_eq!(count(), 1000);
    cluster.set(&settings(&[V4])).reload(1);
    wait_until("a reload removes them", || count() == 0);
    cluster.set(&many).reload(1);
    wait_until("a reload adds them", || count() == 1000);
    cluster.assert_job_stays(&job, LEASE);
    assert!(cluster.stop(1).success());
    assert_eq!(count(), 0);
    assert!(!cluster.log(1).contains("the warden"));
}

#[test]
fn missing_capabilities_are_named_at_start() {
    require!(has_hosts(), has_tools(&["setpriv"]));
    let mut site = Site::new();
    site.cluster.wrap(1, &["setpriv", "--bounding-set=-net_admin", "--inh-caps=-all"]).start(1);
    assert_eq!(site.cluster.wait_for_exit(1).code(), Some(2));
    assert!(site.cluster.log(1).contains("floating IPs need CAP_NET_ADMIN;"));
}
