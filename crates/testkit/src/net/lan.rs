//! A network of test hosts: a bridge in a namespace of its own, so that no packet can leave.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::sync::{Arc, Mutex, MutexGuard, Once};

use super::rules::Rules;
use super::{port, relay};
use crate::{Host, Must, Shape, wait_until};

/// The three ranges that are set aside for documentation.
const PREFIXES: [[u8; 3]; 3] = [[192, 0, 2], [198, 51, 100], [203, 0, 113]];
/// A port's interface index is its host's id plus this. The kernel reports a new link's carrier
/// at once only if its two ends have different indexes.
const PORT_INDEX: u32 = 1000;

#[derive(Debug, Default)]
pub(super) struct State {
    pub hosts: BTreeMap<u32, Host>,
    pub rules: Rules,
}

/// A network. Hosts have ids from 1 to 254, and every fault is silent: no link goes down.
///
/// On network 0, host 7 has `eth0` with 192.0.2.7/24 and `2001:db8::7/64`. On network 1 it has
/// `eth1` with 198.51.100.7/24 and `2001:db8:1::7/64`. Unused ids serve as floating addresses.
#[derive(Debug)]
pub struct Lan {
    number: u8,
    bridge: Host,
    state: Arc<Mutex<State>>,
    relay: Once,
}

impl Lan {
    /// An empty network 0, 1 or 2. See [`has_hosts`](crate::has_hosts).
    #[must_use]
    pub fn new(number: u8) -> Self {
        let bridge = Host::isolated();
        bridge.ip("link add bridge0 up type bridge mcast_snooping 0");
        Self { number, bridge, state: Arc::default(), relay: Once::new() }
    }

    /// The host with this id, which is made and plugged in if it is new.
    #[must_use]
    pub fn host(&self, id: u32) -> Host {
        let known = self.state().hosts.get(&id).cloned();
        known.unwrap_or_else(|| {
            let host = Host::isolated();
            self.plug(id, &host);
            host
        })
    }

    /// Gives `host` an interface on this network, anew if it has had one.
    pub fn plug(&self, id: u32, host: &Host) {
        let (mac, interface, index) = (self.mac(id), self.interface(), PORT_INDEX + id);
        let namespace = host.path().must("plug in the machine itself");
        self.bridge.ip(&format!(
            "link add port{id} index {index} up master bridge0 type veth \
             peer name {interface} address {mac} netns {namespace}"
        ));
        // With no duplicate detection, the link-local address is usable at once as well.
        let detection = format!("/proc/sys/net/ipv6/conf/{interface}/accept_dad");
        host.enter(|| std::fs::write(detection, "0")).must("turn off duplicate detection");
        host.ip(&format!(
            "address add {}/24 dev {interface}\naddress add {}/64 dev {interface} nodad\n\
             link set {interface} up",
            self.ipv4(id),
            self.ipv6(id)
        ));
        wait_until("the new link carries traffic", || {
            self.bridge.sh(&format!("ip -d link show port{id}")).stdout.contains("forwarding")
        });
        self.state().hosts.insert(id, host.clone());
    }

    /// Gives every host a fixed neighbour entry for every other. All namespaces share the kernel's
    /// table of learnt entries, which by default fits only 32 hosts that all talk to each other.
    pub fn pin_neighbours(&self) {
        let hosts = self.state().hosts.clone();
        let mut commands = String::new();
        for id in hosts.keys().copied() {
            for ip in [IpAddr::from(self.ipv4(id)), self.ipv6(id).into()] {
                let (mac, interface) = (self.mac(id), self.interface());
                let _ = writeln!(commands, "neighbour replace {ip} lladdr {mac} dev {interface}");
            }
        }
        for host in hosts.values() {
            host.ip(&commands);
        }
    }

    fn mac(&self, id: u32) -> String {
        format!("02:00:00:00:{:02x}:{id:02x}", self.number)
    }

    /// The name of each host's interface on this network.
    #[must_use]
    pub fn interface(&self) -> String {
        format!("eth{}", self.number)
    }

    /// The IPv4 address that goes with an id.
    #[must_use]
    pub fn ipv4(&self, id: u32) -> Ipv4Addr {
        let [a, b, c] = PREFIXES[usize::from(self.number)];
        Ipv4Addr::new(a, b, c, id.try_into().must("fit the id in an address"))
    }

    /// The IPv6 address that goes with an id.
    #[must_use]
    pub fn ipv6(&self, id: u32) -> Ipv6Addr {
        let id = id.try_into().must("fit the id in an address");
        Ipv6Addr::new(0x2001, 0xdb8, self.number.into(), 0, 0, 0, 0, id)
    }

    /// The namespace of the bridge, for rules of a test's own. Host N hangs on `portN`.
    #[must_use]
    pub fn bridge(&self) -> &Host {
        &self.bridge
    }

    /// Cuts a host off from all others. It takes microseconds, so it can be timed.
    pub fn isolate(&self, id: u32) {
        self.bridge.enter(|| port::set_forwarding(PORT_INDEX + id, false));
        self.state().rules.isolated.insert(id);
    }

    /// Undoes [`Lan::isolate`].
    pub fn rejoin(&self, id: u32) {
        self.bridge.enter(|| port::set_forwarding(PORT_INDEX + id, true));
        self.state().rules.isolated.remove(&id);
    }

    /// Cuts the path between two hosts, both ways.
    pub fn cut(&self, a: u32, b: u32) {
        self.partition(&[a], &[b]);
    }

    /// Cuts every path between the two sides, both ways.
    pub fn partition(&self, left: &[u32], right: &[u32]) {
        self.cut_where(|from, to| {
            (left.contains(&from) && right.contains(&to))
                || (right.contains(&from) && left.contains(&to))
        });
    }

    /// Drops what `from` sends to `to`, and lets the other way be.
    pub fn cut_one_way(&self, from: u32, to: u32) {
        self.cut_where(|a, b| (a, b) == (from, to));
    }

    /// Cuts, at one instant, every one-way path for which `chosen(from, to)` holds.
    pub fn cut_where(&self, chosen: impl FnMut(u32, u32) -> bool) {
        let paths = self.paths(chosen);
        self.change(|rules| rules.cuts.extend(paths));
    }

    /// Gives `shape` to every one-way path for which `chosen(from, to)` holds.
    pub fn shape_where(&self, shape: Shape, chosen: impl FnMut(u32, u32) -> bool) {
        if shape.needs_relay() {
            self.relay.call_once(|| relay::start(&self.bridge, Arc::downgrade(&self.state)));
        }
        let paths = self.paths(chosen);
        self.change(|rules| rules.shapes.extend(paths.into_iter().map(|path| (path, shape))));
    }

    /// Ends every fault. Packets that were held back are delivered.
    pub fn heal(&self) {
        let isolated = self.state().rules.isolated.clone();
        for id in isolated {
            self.rejoin(id);
        }
        self.change(|rules| *rules = Rules::default());
    }

    fn paths(&self, mut chosen: impl FnMut(u32, u32) -> bool) -> Vec<(u32, u32)> {
        let ids: Vec<u32> = self.state().hosts.keys().copied().collect();
        let all = ids.iter().flat_map(|from| ids.iter().map(|to| (*from, *to)));
        all.filter(|(from, to)| from != to && chosen(*from, *to)).collect()
    }

    fn change(&self, change: impl FnOnce(&mut Rules)) {
        let (before, after) = {
            let rules = &mut self.state().rules;
            let before = rules.to_nft();
            change(rules);
            (before, rules.to_nft())
        };
        if before != after {
            self.bridge.nft(&after);
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().must("read the network's state")
    }
}
