//! Floating IPs.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::time::Duration;
use std::{fs, io};

use hustings_core::{DutyEvent, Instant};
use hustings_sys::neighbour::Announcer;
use hustings_sys::netlink::{Address, Link, Netlink};

use crate::FloatingIp;
use crate::keeper::Outbox;
use crate::wait::{AT_ONCE, Interest};

/// A refresh also restores what something else has removed.
const REFRESH: Duration = Duration::from_millis(500);
/// The pauses between announcements. The last one repeats.
const ANNOUNCE_MILLIS: [u64; 7] = [5, 20, 75, 200, 700, 1000, 2000];

type Links = BTreeMap<String, Link>;

#[derive(Debug, Default)]
pub struct Addresses {
    wanted: Vec<FloatingIp>,
    /// What this warden has added and not removed, and where.
    placed: Vec<(FloatingIp, Address)>,
    netlink: Option<Netlink>,
    announcer: Option<Announcer>,
    holding: Option<Holding>,
}

#[derive(Debug)]
struct Holding {
    links: Links,
    refresh_at: Instant,
    announce_at: Instant,
    announcements: usize,
}

impl Addresses {
    /// Changes the list. A leader's addresses follow at the next [`Self::keep`].
    pub fn set(&mut self, wanted: &[FloatingIp]) {
        if self.wanted != wanted {
            self.wanted = wanted.to_vec();
            self.holding.iter_mut().for_each(|holding| holding.refresh_at = AT_ONCE);
        }
    }

    /// The wanted addresses, and those that are still placed from an earlier list.
    pub fn all(&self) -> Vec<FloatingIp> {
        let old = self.placed.iter().map(|(ip, _)| ip).filter(|ip| !self.wanted.contains(ip));
        self.wanted.iter().chain(old).cloned().collect()
    }

    /// Checks that every address could be added now.
    pub fn check(&mut self) -> Result<(), String> {
        self.usable_links().map(drop)
    }

    /// Has [`Self::keep`] hold the addresses from now on.
    pub fn hold(&mut self) {
        let (refresh_at, announce_at) = (AT_ONCE, AT_ONCE);
        self.holding =
            Some(Holding { links: Links::new(), refresh_at, announce_at, announcements: 0 });
    }

    /// Adds, refreshes and announces the addresses that are held, as far as that is due.
    pub fn keep(&mut self, now: Instant, stop_at: Instant, out: &mut Outbox) -> Result<(), String> {
        if self.wanted.is_empty() && self.placed.is_empty() {
            return Ok(());
        }
        let Some(mut holding) = self.holding.take() else { return Ok(()) };
        if now >= holding.refresh_at {
            let links = self.usable_links()?;
            if self.refresh(&links, lifetime(stop_at.since(now)), out)? || links != holding.links {
                (holding.announce_at, holding.announcements) = (AT_ONCE, 0);
            }
            (holding.links, holding.refresh_at) = (links, now + REFRESH);
        }
        if now >= holding.announce_at {
            self.announce(&holding.links);
            let pause = ANNOUNCE_MILLIS[holding.announcements.min(ANNOUNCE_MILLIS.len() - 1)];
            holding.announce_at = now + Duration::from_millis(pause);
            holding.announcements += 1;
        }
        self.holding = Some(holding);
        Ok(())
    }

    /// Returns whether any address was missing.
    fn refresh(&mut self, links: &Links, lifetime: u32, out: &mut Outbox) -> Result<bool, String> {
        let unwanted: Vec<_> = self.all().split_off(self.wanted.len());
        self.take_off(&unwanted, out)?;
        let netlink = open(&mut self.netlink)?;
        let present = netlink.addresses().map_err(unreadable)?;
        let floating: BTreeSet<_> = self.wanted.iter().map(|ip| ip.address).collect();
        let mut missing = false;
        for ip in &self.wanted {
            let index = links[&ip.interface].index;
            let address = Address { index, ip: ip.address, prefix: ip.prefix };
            // Sharing the host's own route would let our short lifetime cut that route's short.
            let routed = |other: &Address| {
                !floating.contains(&other.ip) && other.index == index && covers(other, &address)
            };
            let restored = self.placed.iter().any(|(placed, _)| placed == ip);
            let absent = !present.contains(&address);
            if absent || !restored {
                self.placed.retain(|(placed, _)| placed != ip);
                self.placed.push((ip.clone(), address));
            }
            netlink.put(address, lifetime, !present.iter().any(routed)).map_err(|error| {
                format!("{} cannot be added to {}: {error}", ip.address, ip.interface)
            })?;
            if absent {
                let (address, interface) = (ip.address, ip.interface.clone());
                out.event(DutyEvent::AddressAdded { address, interface, restored });
                missing = true;
            }
        }
        Ok(missing)
    }

    fn announce(&self, links: &Links) {
        let Some(announcer) = &self.announcer else { return };
        for (name, link) in links {
            let Some(mac) = link.mac else { continue };
            let mut router = None;
            for ip in self.wanted.iter().filter(|ip| ip.interface == *name) {
                let router = ip.address.is_ipv6() && *router.get_or_insert_with(|| forwards(name));
                // A lost announcement is made good by the next.
                let _ = announcer.announce(link.index, mac, ip.address, router);
            }
        }
    }

    /// Takes every floating IP off this host, whoever put it there.
    pub fn release(&mut self, out: &mut Outbox) -> Result<(), String> {
        self.holding = None;
        self.take_off(&self.all(), out)
    }

    fn take_off(&mut self, ips: &[FloatingIp], out: &mut Outbox) -> Result<(), String> {
        if ips.is_empty() {
            return Ok(());
        }
        let links = self.links(ips)?;
        let netlink = open(&mut self.netlink)?;
        let present = netlink.addresses().map_err(unreadable)?;
        let mut result = Ok(());
        // Last first: an IPv4 address that came first in its network takes the later ones along.
        for (position, address) in present.iter().enumerate().rev() {
            let is_it = |ip: &&FloatingIp| {
                // The interface may have been renamed since.
                let placed = |(of, at): &(FloatingIp, Address)| of == *ip && at == address;
                ip.address == address.ip
                    && (links.get(&ip.interface).is_some_and(|link| link.index == address.index)
                        || self.placed.iter().any(placed))
            };
            let Some(FloatingIp { interface, .. }) = ips.iter().find(is_it) else { continue };
            let bystander = |other: &Address| {
                other.index == address.index
                    && covers(address, other)
                    && ips.iter().all(|ip| ip.address != other.ip)
            };
            if address.ip.is_ipv4() && present[position + 1..].iter().any(bystander) {
                let _ = netlink.promote_secondaries(address.index);
            }
            match netlink.remove(*address) {
                Ok(()) => out.event(DutyEvent::AddressRemoved {
                    address: address.ip,
                    interface: interface.clone(),
                }),
                Err(error) => {
                    result =
                        Err(format!("{} cannot be removed from {interface}: {error}", address.ip));
                }
            }
        }
        result.map(|()| self.placed.retain(|(placed, _)| !ips.contains(placed)))
    }

    /// The interfaces of `ips` that exist.
    fn links(&mut self, ips: &[FloatingIp]) -> Result<Links, String> {
        let mut links = Links::new();
        for name in ips.iter().map(|ip| &ip.interface).collect::<BTreeSet<_>>() {
            let link = open(&mut self.netlink)?.link(name).map_err(unreadable)?;
            links.extend(link.map(|link| (name.clone(), link)));
        }
        Ok(links)
    }

    fn usable_links(&mut self) -> Result<Links, String> {
        let links = self.links(&self.wanted.clone())?;
        for FloatingIp { address, interface, .. } in &self.wanted {
            match links.get(interface) {
                None => return Err(format!("there is no interface {interface} for {address}")),
                Some(Link { up: false, .. }) => {
                    return Err(format!("the interface {interface} for {address} is down"));
                }
                Some(_) if self.announcer.is_none() => {
                    let refused = |error| format!("addresses cannot be announced: {error}");
                    self.announcer = Some(Announcer::new().map_err(refused)?);
                }
                Some(_) => {}
            }
        }
        Ok(links)
    }

    pub fn interest(&self, interest: &mut Interest<'_>) {
        if let Some(holding) = self.holding.as_ref().filter(|_| !self.placed.is_empty()) {
            interest.at(holding.refresh_at.min(holding.announce_at));
        }
    }
}

/// The seconds after which the kernel drops an address that is not refreshed, in case every process
/// here is killed. One is the least that it takes; a longer lease allows for longer stalls.
fn lifetime(lease_left: Duration) -> u32 {
    if lease_left <= Duration::from_secs(1) { 1 } else { 2 }
}

fn open(netlink: &mut Option<Netlink>) -> Result<&mut Netlink, String> {
    match netlink {
        Some(netlink) => Ok(netlink),
        None => Ok(netlink.insert(Netlink::new().map_err(unreadable)?)),
    }
}

#[expect(clippy::needless_pass_by_value, reason = "it is passed to `map_err`")]
fn unreadable(error: io::Error) -> String {
    format!("the host's interfaces cannot be read: {error}")
}

/// Whether the two are in the same network, with the same prefix.
fn covers(one: &Address, other: &Address) -> bool {
    let common = match (one.ip, other.ip) {
        (IpAddr::V4(one), IpAddr::V4(other)) => (one.to_bits() ^ other.to_bits()).leading_zeros(),
        (IpAddr::V6(one), IpAddr::V6(other)) => (one.to_bits() ^ other.to_bits()).leading_zeros(),
        _ => return false,
    };
    one.prefix == other.prefix && common >= one.prefix.into()
}

fn forwards(interface: &str) -> bool {
    fs::read_to_string(format!("/proc/sys/net/ipv6/conf/{interface}/forwarding"))
        .is_ok_and(|flag| flag.trim() != "0")
}
