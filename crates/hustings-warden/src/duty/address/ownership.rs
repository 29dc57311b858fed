//! Tells the addresses that hustings added, or may remove, from the host's own.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::net::IpAddr;

use hustings_sys::netlink::{Address, Assigned, Netlink};

use super::Links;
use crate::FloatingIp;

/// The metric of every address that hustings adds. It marks the address, and keeps the route to its
/// network apart from the host's own and behind them.
pub const METRIC: u32 = 7400;
/// Version 0.1 set no metric, and no lifetime above this many seconds.
const UNMARKED_LIFETIME: u32 = 2;

/// The host's addresses at one moment.
pub struct Survey {
    /// In the kernel's order.
    pub present: Vec<Assigned>,
    /// Those that are not floating IPs and that hustings did not add.
    others: Vec<Address>,
    /// Those that hustings added and that the survey is not about.
    kept: Vec<Address>,
    /// The floating IPs that are the host's own, each with what shows it.
    pub own: BTreeMap<IpAddr, String>,
}

impl Survey {
    pub fn take(
        netlink: &mut Netlink,
        ips: &[FloatingIp],
        links: &Links,
        placed: &BTreeMap<Address, FloatingIp>,
    ) -> io::Result<Self> {
        let mut present = netlink.addresses()?;
        // Before Linux 4.18 the kernel does not keep the metric.
        for found in present.iter_mut().filter(|found| placed.contains_key(&found.address)) {
            found.metric = METRIC;
        }
        let floating: BTreeMap<_, _> = ips.iter().map(|ip| (ip.address, ip)).collect();
        let foreign = || present.iter().filter(|it| !is_ours(it));
        let others: Vec<_> =
            foreign().filter(|it| !floating.contains_key(&it.address.ip)).collect();
        let (mut own, mut sources) = (BTreeMap::new(), [None, None]);
        for found in foreign() {
            let Address { index, ip, .. } = found.address;
            let Some(FloatingIp { interface, .. }) = floating.get(&ip) else { continue };
            if links.get(interface).is_none_or(|link| link.index != index) {
                continue;
            }
            let sign = if found.lifetime.is_some() {
                "another program renews it"
            } else if !others.iter().any(|other| stands_in_for(other, &found.address)) {
                "the interface has no other in its network"
            } else if is_first_ipv4(found, foreign()) {
                "it is the interface's first"
            } else if route_sources(&mut sources, netlink, ip)?.contains(&ip) {
                "a route names it as its source"
            } else {
                continue;
            };
            let cause = format!(
                "the floating IP {ip} is this host's own address on {interface} ({sign}); choose an \
                 address that no host has, or remove it from {interface} by hand"
            );
            own.insert(ip, cause);
        }
        let kept =
            present.iter().filter(|it| is_ours(it) && !floating.contains_key(&it.address.ip));
        let others = others.iter().map(|it| it.address).collect();
        Ok(Self { kept: kept.map(|it| it.address).collect(), present, others, own })
    }

    /// Why the kernel would drop routes of the host's along with one of `ips`.
    pub fn endangered_routes(
        &self,
        netlink: &mut Netlink,
        ips: &[FloatingIp],
        links: &Links,
    ) -> io::Result<Option<String>> {
        let ipv4 = self.present.iter().map(|it| it.address).filter(|it| it.ip.is_ipv4());
        let mut passed: BTreeSet<_> = ipv4.map(|it| it.index).collect();
        for FloatingIp { address, interface, .. } in ips.iter().filter(|ip| ip.address.is_ipv4()) {
            if let Some(link) = links.get(interface).filter(|link| passed.insert(link.index))
                && netlink.has_ipv4_routes(link.index)?
            {
                return Ok(Some(format!(
                    "{interface} has routes and no IPv4 address, so the kernel would drop them with \
                     the floating IP {address}; give {interface} an address of its own"
                )));
            }
        }
        Ok(None)
    }

    /// Whether the host has an address of its own in the same network, on the same interface.
    pub fn shares_network(&self, address: &Address) -> bool {
        self.others.iter().any(|other| same_network(other, address))
    }

    /// Whether the kernel would remove an address that is to stay along with this one, as it does
    /// with the later IPv4 addresses of a network when the first goes.
    pub fn has_dependants(&self, found: &Assigned) -> bool {
        let mut staying = self.others.iter().chain(&self.kept);
        found.address.ip.is_ipv4()
            && !found.secondary
            && staying.any(|other| same_network(other, &found.address))
    }
}

pub fn is_ours(found: &Assigned) -> bool {
    found.lifetime.is_some_and(|left| found.metric == METRIC || left <= UNMARKED_LIFETIME)
}

/// A host may have a million routes, so they are read only when they decide something.
fn route_sources<'a>(
    by_family: &'a mut [Option<BTreeSet<IpAddr>>; 2],
    netlink: &mut Netlink,
    like: IpAddr,
) -> io::Result<&'a BTreeSet<IpAddr>> {
    match &mut by_family[usize::from(like.is_ipv6())] {
        Some(sources) => Ok(sources),
        unknown => Ok(unknown.insert(netlink.route_sources(like)?)),
    }
}

/// Whether `found` is the interface's main IPv4 address: the first that has a network.
fn is_first_ipv4<'a>(found: &Assigned, mut all: impl Iterator<Item = &'a Assigned>) -> bool {
    let main = |it: &&Assigned| {
        it.address.index == found.address.index && it.address.ip.is_ipv4() && it.address.prefix < 32
    };
    all.find(main) == Some(found)
}

/// Whether the host reaches with `other` all that it reaches with `address`.
fn stands_in_for(other: &Assigned, address: &Address) -> bool {
    // A host with a fixed IPv6 address often has an automatic one beside it.
    if other.address.ip.is_ipv6() && other.lifetime.is_some() {
        return false;
    }
    let other = &other.address;
    match (other.ip, address.ip, address.prefix) {
        (IpAddr::V4(_), IpAddr::V4(_), 32) => other.index == address.index,
        (IpAddr::V6(ip), IpAddr::V6(_), 128) => {
            other.index == address.index && !ip.is_unicast_link_local()
        }
        _ => other.prefix <= address.prefix && covers(other, address),
    }
}

fn same_network(other: &Address, address: &Address) -> bool {
    other.prefix == address.prefix && covers(other, address)
}

/// Whether `address` is in the network of `other`, on the same interface.
fn covers(other: &Address, address: &Address) -> bool {
    let common = match (other.ip, address.ip) {
        (IpAddr::V4(one), IpAddr::V4(two)) => (one.to_bits() ^ two.to_bits()).leading_zeros(),
        (IpAddr::V6(one), IpAddr::V6(two)) => (one.to_bits() ^ two.to_bits()).leading_zeros(),
        _ => return false,
    };
    other.index == address.index && common >= other.prefix.into()
}
