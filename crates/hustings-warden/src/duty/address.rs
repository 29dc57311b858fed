//! Floating IPs.

mod ownership;

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::time::Duration;
use std::{fs, io};

use hustings_core::{DutyEvent, Instant};
use hustings_sys::neighbour::Announcer;
use hustings_sys::netlink::{Address, Link, Netlink};

use crate::FloatingIp;
use crate::keeper::Outbox;
use crate::slate::Slate;
use crate::wait::{AT_ONCE, Interest, now};
use ownership::{METRIC, Survey, is_ours};

/// A refresh also restores what something else has removed.
const REFRESH: Duration = Duration::from_millis(500);
/// The pauses between announcements. The last one repeats.
const ANNOUNCE_MILLIS: [u64; 7] = [5, 20, 75, 200, 700, 1000, 2000];
/// One request to the kernel may take this long before the warden counts as frozen.
const REQUEST_TIME: Duration = Duration::from_millis(200);
/// This many addresses are removed well within the lease. Each further one is stop time.
const FEW: usize = 100;
const REMOVAL_TIME: Duration = Duration::from_millis(1);

type Links = BTreeMap<String, Link>;

#[derive(Debug, Default)]
pub struct Addresses {
    wanted: Vec<FloatingIp>,
    /// What this warden has added and not removed, and where.
    placed: BTreeMap<Address, FloatingIp>,
    netlink: Option<Netlink>,
    announcer: Option<Announcer>,
    holding: Option<Holding>,
    /// Where the warden shows that it is busy with a long list, and not frozen.
    progress: Option<Slate>,
}

#[derive(Debug)]
struct Holding {
    links: Links,
    /// Whether an address that has vanished may simply be added again.
    repair: bool,
    refresh_at: Instant,
    announce_at: Instant,
    announcements: usize,
}

impl Addresses {
    pub fn for_warden(slate: Slate) -> Self {
        Self { progress: Some(slate), ..Self::default() }
    }

    /// How long past the job's kill the removal may take.
    pub fn overrun(&self) -> Duration {
        REMOVAL_TIME * u32::try_from(self.wanted.len().saturating_sub(FEW)).unwrap_or(u32::MAX)
    }

    /// Changes the list. A leader's addresses follow at the next [`Self::keep`].
    pub fn set(&mut self, wanted: &[FloatingIp]) {
        if self.wanted != wanted {
            self.wanted = wanted.to_vec();
            self.holding.iter_mut().for_each(|holding| holding.refresh_at = AT_ONCE);
        }
    }

    /// The wanted addresses, and those that are still placed from an earlier list.
    pub fn all(&self) -> Vec<FloatingIp> {
        let wanted: BTreeMap<_, _> = self.wanted.iter().map(|ip| (ip.address, ip)).collect();
        let old = self.placed.values().filter(|ip| wanted.get(&ip.address) != Some(ip));
        self.wanted.iter().chain(old).cloned().collect()
    }

    /// Checks that every address could be added now.
    pub fn check(&mut self) -> Result<(), String> {
        self.usable_links()?;
        self.check_harmless()
    }

    /// Checks that the addresses would cost the host no address or route of its own.
    pub fn check_harmless(&mut self) -> Result<(), String> {
        if self.wanted.is_empty() {
            return Ok(());
        }
        let links = self.links(&self.wanted.clone())?;
        let survey = self.harmless_survey(&links)?;
        let cause = survey.endangered_routes(open(&mut self.netlink)?, &self.wanted, &links);
        cause.map_err(unreadable)?.map_or(Ok(()), Err)
    }

    /// Fails if a floating IP is the host's own address.
    fn harmless_survey(&mut self, links: &Links) -> Result<Survey, String> {
        let netlink = open(&mut self.netlink)?;
        let mut survey =
            Survey::take(netlink, &self.wanted, links, &self.placed).map_err(unreadable)?;
        survey.own.pop_first().map_or(Ok(survey), |(_, cause)| Err(cause))
    }

    /// Whether hustings has put `ip` on this host.
    pub fn is_placed_here(&mut self, ip: IpAddr) -> bool {
        let present = open(&mut self.netlink).ok().and_then(|netlink| netlink.addresses().ok());
        present.iter().flatten().any(|found| found.address.ip == ip && is_ours(found))
    }

    /// Has [`Self::keep`] hold the addresses from now on. Without `repair`, it fails if one
    /// vanishes, because whatever was built on that address has gone with it.
    pub fn hold(&mut self, repair: bool) {
        let (refresh_at, announce_at) = (AT_ONCE, AT_ONCE);
        self.holding = Some(Holding {
            links: Links::new(),
            repair,
            refresh_at,
            announce_at,
            announcements: 0,
        });
    }

    /// Adds, refreshes and announces the addresses that are held, as far as that is due.
    pub fn keep(&mut self, now: Instant, stop_at: Instant, out: &mut Outbox) -> Result<(), String> {
        if self.wanted.is_empty() && self.placed.is_empty() {
            return Ok(());
        }
        let Some(mut holding) = self.holding.take() else { return Ok(()) };
        if now >= holding.refresh_at {
            let links = self.usable_links()?;
            if self.refresh(&links, stop_at, holding.repair, out)? || links != holding.links {
                (holding.announce_at, holding.announcements) = (AT_ONCE, 0);
            }
            (holding.links, holding.refresh_at) = (links, self::now() + REFRESH);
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
    fn refresh(
        &mut self,
        links: &Links,
        stop_at: Instant,
        repair: bool,
        out: &mut Outbox,
    ) -> Result<bool, String> {
        let unwanted: Vec<_> = self.all().split_off(self.wanted.len());
        self.take_off(&unwanted, out)?;
        let survey = self.harmless_survey(links)?;
        let netlink = open(&mut self.netlink)?;
        let ours = survey.present.iter().filter(|found| is_ours(found));
        let ours: BTreeMap<_, _> = ours.map(|found| (found.address, found)).collect();
        let known: BTreeSet<_> = self.placed.values().map(|ip| ip.address).collect();
        let mut missing = false;
        for ip in &self.wanted {
            let FloatingIp { interface, prefix, .. } = ip;
            let address =
                Address { index: links[interface].index, ip: ip.address, prefix: *prefix };
            let (found, restored) = (ours.get(&address), known.contains(&ip.address));
            if found.is_none() && restored && !repair {
                return Err(format!(
                    "{} has vanished from {interface}, with any route that `promote` added through it",
                    ip.address
                ));
            }
            // An address that the host gets later in this network must outlive ours. With many of
            // ours that waits until there is one, since the kernel would then be slow to expire them.
            let shared = survey.shares_network(&address);
            let comes_first = ip.address.is_ipv4() && *prefix < 32 && !shared;
            if found.map_or(comes_first && self.wanted.len() <= FEW, |it| survey.has_dependants(it))
            {
                let _ = netlink.promote_secondaries(address.index);
            }
            self.placed.insert(address, ip.clone());
            note_progress(self.progress.as_ref());
            netlink.put(address, lifetime(stop_at.since(now())), !shared, METRIC).map_err(
                |error| format!("{} cannot be added to {interface}: {error}", ip.address),
            )?;
            if found.is_none() {
                let (address, interface) = (ip.address, interface.clone());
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
                note_progress(self.progress.as_ref());
                // A lost announcement is made good by the next.
                let _ = announcer.announce(link.index, mac, ip.address, router);
            }
        }
    }

    /// Takes every floating IP off this host, whoever put it there, unless it is the host's own.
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
        let survey = Survey::take(netlink, ips, &links, &self.placed).map_err(unreadable)?;
        let listed: BTreeMap<_, _> = ips
            .iter()
            .map(|ip| ((ip.address, links.get(&ip.interface).map(|link| link.index)), ip))
            .collect();
        let leaving: BTreeSet<_> = ips.iter().map(key).collect();
        let mut result = Ok(());
        // Last first: an IPv4 address that came first in its network takes the later ones along.
        for found in survey.present.iter().rev() {
            let address = found.address;
            // The interface may have been renamed since.
            let placed = self.placed.get(&address).filter(|ip| leaving.contains(&key(ip)));
            let ip = listed.get(&(address.ip, Some(address.index))).copied().or(placed);
            let removable = is_ours(found) || !survey.own.contains_key(&address.ip);
            let Some(FloatingIp { interface, .. }) = ip.filter(|_| removable) else { continue };
            if survey.has_dependants(found) {
                let _ = netlink.promote_secondaries(address.index);
            }
            note_progress(self.progress.as_ref());
            match netlink.remove(address) {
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
        result.map(|()| self.placed.retain(|_, ip| !leaving.contains(&key(ip))))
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
/// here is killed. It outlasts any stall that the leadership outlasts, and one is the least.
fn lifetime(lease_left: Duration) -> u32 {
    u32::try_from(lease_left.as_millis().div_ceil(1000)).unwrap_or(u32::MAX - 1).max(1)
}

fn key(ip: &FloatingIp) -> (IpAddr, u8, &str) {
    (ip.address, ip.prefix, &ip.interface)
}

fn note_progress(slate: Option<&Slate>) {
    if let Some(slate) = slate {
        slate.set_due(now() + REQUEST_TIME);
    }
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

fn forwards(interface: &str) -> bool {
    fs::read_to_string(format!("/proc/sys/net/ipv6/conf/{interface}/forwarding"))
        .is_ok_and(|flag| flag.trim() != "0")
}
