//! Interfaces and their addresses, by routing netlink.

use std::collections::BTreeSet;
use std::net::IpAddr;
use std::os::fd::{AsRawFd, OwnedFd};
use std::{io, iter};

use rustix::buffer::spare_capacity;
use rustix::io::Errno;
use rustix::net::{
    AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType, recv, send, socket_with,
};

const HEADER: usize = 16;
/// `struct ifinfomsg` and `struct ifaddrmsg`.
const LINK_HEADER: usize = 16;
const ADDRESS_HEADER: usize = 8;
/// `struct rtmsg`.
const ROUTE_HEADER: usize = 12;
const IFA_FLAGS: u16 = 8;
const IFA_RT_PRIORITY: u16 = 9;
const NETLINK_GET_STRICT_CHK: libc::c_int = 12;
const RTA_EXPIRES: u16 = 23;
const IFLA_INET_CONF: u16 = 1;
const IPV4_DEVCONF_PROMOTE_SECONDARIES: u16 = 20;
/// The kernel fills no datagram of a dump beyond this.
const LONGEST_REPLY: usize = 32 << 10;

/// A network interface.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Link {
    /// The kernel's number for it.
    pub index: u32,
    /// Whether it is up and has a carrier.
    pub up: bool,
    /// Its address, if it is an Ethernet.
    pub mac: Option<[u8; 6]>,
}

/// An address on an interface.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Address {
    /// The interface.
    pub index: u32,
    /// The address.
    pub ip: IpAddr,
    /// The length of its network's prefix.
    pub prefix: u8,
}

/// An address that the host has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Assigned {
    /// Which, and where.
    pub address: Address,
    /// The seconds until it expires, unless it is permanent.
    pub lifetime: Option<u32>,
    /// The metric of the route to its network, or 0.
    pub metric: u32,
    /// For IPv4: whether another of its network came before it on the interface.
    pub secondary: bool,
}

/// A socket for requests, each of which the kernel answers at once.
#[derive(Debug)]
pub struct Netlink {
    socket: OwnedFd,
    sequence: u32,
    reply: Vec<u8>,
}

impl Netlink {
    /// Opens the socket.
    ///
    /// # Errors
    /// If the process may not use netlink.
    pub fn new() -> io::Result<Self> {
        let socket =
            socket_with(AddressFamily::NETLINK, SocketType::RAW, SocketFlags::CLOEXEC, None)?;
        // The kernel filters a dump only with this option. Without it, the replies are filtered here.
        let (fd, on): (_, libc::c_int) = (socket.as_raw_fd(), 1);
        // SAFETY: the pointer is to a live `c_int`, which has four bytes.
        unsafe {
            libc::setsockopt(
                fd,
                libc::SOL_NETLINK,
                NETLINK_GET_STRICT_CHK,
                (&raw const on).cast(),
                4,
            )
        };
        Ok(Self { socket, sequence: 0, reply: Vec::with_capacity(LONGEST_REPLY) })
    }

    /// The interface of that name, if there is one.
    ///
    /// # Errors
    /// If the kernel refuses the request.
    pub fn link(&mut self, name: &str) -> io::Result<Option<Link>> {
        let mut body = vec![0; LINK_HEADER];
        push_attribute(&mut body, libc::IFLA_IFNAME, &[name.as_bytes(), &[0]].concat());
        let mut link = None;
        match self.request(libc::RTM_GETLINK, 0, &body, |reply| link = parse_link(reply)) {
            Ok(()) | Err(Errno::NODEV) => Ok(link),
            Err(error) => Err(error.into()),
        }
    }

    /// Every address of this host.
    ///
    /// # Errors
    /// If the kernel refuses the request, or the addresses keep changing.
    pub fn addresses(&mut self) -> io::Result<Vec<Assigned>> {
        for _ in 0..20 {
            let mut all = Vec::new();
            let collect = |reply: &[u8]| all.extend(parse_address(reply));
            match self.request(libc::RTM_GETADDR, libc::NLM_F_DUMP, &[0; ADDRESS_HEADER], collect) {
                Err(Errno::INTR) => {}
                result => return Ok(result.map(|()| all)?),
            }
        }
        Err(io::Error::other("the host's addresses keep changing"))
    }

    /// The addresses of the same family as `like` that a route names as its source. It reads every
    /// route of that family.
    ///
    /// # Errors
    /// If the kernel refuses the request.
    pub fn route_sources(&mut self, like: IpAddr) -> io::Result<BTreeSet<IpAddr>> {
        let family = if like.is_ipv4() { AddressFamily::INET } else { AddressFamily::INET6 };
        let mut sources = BTreeSet::new();
        self.routes(family, None, |route| {
            sources.extend(attribute(route, libc::RTA_PREFSRC).and_then(parse_ip));
        })?;
        Ok(sources)
    }

    /// Whether an IPv4 route leaves by this interface.
    ///
    /// # Errors
    /// If the kernel refuses the request.
    pub fn has_ipv4_routes(&mut self, index: u32) -> io::Result<bool> {
        let mut found = false;
        self.routes(AddressFamily::INET, Some(index), |route| {
            found |= attribute(route, libc::RTA_OIF).and_then(|oif| number(oif, 0)) == Some(index);
        })?;
        Ok(found)
    }

    /// Passes on the attributes of each route but those that the kernel makes for an address. Since
    /// Linux 4.20 it leaves out those of other interfaces than `index`.
    fn routes(
        &mut self,
        family: AddressFamily,
        index: Option<u32>,
        mut each: impl FnMut(&[u8]),
    ) -> io::Result<()> {
        let mut body = vec![0; ROUTE_HEADER];
        body[0] = family.as_raw().to_le_bytes()[0];
        if let Some(index) = index {
            push_attribute(&mut body, libc::RTA_OIF, &index.to_ne_bytes());
        }
        let pass = |route: &[u8]| match route.split_first_chunk::<ROUTE_HEADER>() {
            Some((header, attributes)) if header[5] != libc::RTPROT_KERNEL => each(attributes),
            _ => {}
        };
        match self.request(libc::RTM_GETROUTE, libc::NLM_F_DUMP, &body, pass) {
            // A router's table never holds still.
            Ok(()) | Err(Errno::INTR) => Ok(()),
            Err(error) => Err(error.into()),
        }
    }

    /// Adds an address for `lifetime` seconds, or gives one that is there that long again.
    ///
    /// An IPv6 address is usable at once, is not chosen as the source of new connections, and
    /// brings a route to its network only if `route` is set. Such a route gets `metric`.
    ///
    /// # Errors
    /// If the kernel refuses it.
    pub fn put(
        &mut self,
        address: Address,
        lifetime: u32,
        route: bool,
        metric: u32,
    ) -> io::Result<()> {
        let mut body = address_body(address);
        push_attribute(&mut body, IFA_RT_PRIORITY, &metric.to_ne_bytes());
        let preferred = if address.ip.is_ipv6() { 0 } else { lifetime };
        let lifetimes = [preferred, lifetime, 0, 0].map(u32::to_ne_bytes);
        push_attribute(&mut body, libc::IFA_CACHEINFO, lifetimes.as_flattened());
        if address.ip.is_ipv6() {
            let flags = libc::IFA_F_NODAD | libc::IFA_F_NOPREFIXROUTE;
            push_attribute(&mut body, IFA_FLAGS, &flags.to_ne_bytes());
        }
        let flags = libc::NLM_F_CREATE | libc::NLM_F_REPLACE;
        self.request(libc::RTM_NEWADDR, flags, &body, |_| ())?;
        let (IpAddr::V6(ip), true, ..128) = (address.ip, route, address.prefix) else {
            return Ok(());
        };
        // Were the route the address's own, the kernel would later remove the first one to that
        // network that it finds, which may be the host's.
        let family = AddressFamily::INET6.as_raw().to_le_bytes()[0];
        let mut body = vec![family, address.prefix, 0, 0];
        body.extend([libc::RT_TABLE_MAIN, libc::RTPROT_STATIC, 0, libc::RTN_UNICAST, 0, 0, 0, 0]);
        push_attribute(&mut body, libc::RTA_DST, &ip.octets());
        for (kind, value) in
            [(libc::RTA_OIF, address.index), (libc::RTA_PRIORITY, metric), (RTA_EXPIRES, lifetime)]
        {
            push_attribute(&mut body, kind, &value.to_ne_bytes());
        }
        match self.request(libc::RTM_NEWROUTE, libc::NLM_F_CREATE, &body, |_| ()) {
            // A route that exists has been given the new lifetime.
            Ok(()) | Err(Errno::EXIST) => Ok(()),
            Err(error) => Err(error.into()),
        }
    }

    /// Removes an address, if it is there.
    ///
    /// # Errors
    /// If the kernel refuses.
    pub fn remove(&mut self, address: Address) -> io::Result<()> {
        match self.request(libc::RTM_DELADDR, 0, &address_body(address), |_| ()) {
            Ok(()) | Err(Errno::ADDRNOTAVAIL | Errno::NODEV | Errno::NXIO) => Ok(()),
            Err(error) => Err(error.into()),
        }
    }

    /// Has the interface keep the other IPv4 addresses of a network when the first is removed.
    /// Unlike the `sysctl`, this works where `/proc/sys` is read-only.
    ///
    /// # Errors
    /// If the kernel refuses.
    pub fn promote_secondaries(&mut self, index: u32) -> io::Result<()> {
        let inward =
            [AddressFamily::INET.as_raw(), IFLA_INET_CONF, IPV4_DEVCONF_PROMOTE_SECONDARIES];
        let setting = inward.into_iter().rfold(1_u32.to_ne_bytes().to_vec(), |value, kind| {
            let mut outer = Vec::new();
            push_attribute(&mut outer, kind, &value);
            outer
        });
        let mut body = [[0; 4], index.to_ne_bytes(), [0; 4], [0; 4]].concat();
        push_attribute(&mut body, libc::IFLA_AF_SPEC, &setting);
        Ok(self.request(libc::RTM_SETLINK, 0, &body, |_| ())?)
    }

    /// Passes the body of each reply to `each`. A dump that a change upset ends in `EINTR`.
    fn request(
        &mut self,
        kind: u16,
        flags: libc::c_int,
        body: &[u8],
        mut each: impl FnMut(&[u8]),
    ) -> Result<(), Errno> {
        self.sequence = self.sequence.wrapping_add(1);
        let length = u32::try_from(HEADER + body.len()).map_err(|_| Errno::MSGSIZE)?;
        let flags = u16::try_from(flags | libc::NLM_F_REQUEST | libc::NLM_F_ACK);
        let flags = flags.map_err(|_| Errno::INVAL)?.to_ne_bytes();
        let (kind, sequence) = (kind.to_ne_bytes(), self.sequence.to_ne_bytes());
        let message = [&length.to_ne_bytes()[..], &kind, &flags, &sequence, &[0; 4], body].concat();
        send(&self.socket, &message, SendFlags::empty())?;
        let mut upset = false;
        loop {
            self.reply.clear();
            recv(&self.socket, spare_capacity(&mut self.reply), RecvFlags::DONTWAIT)?;
            let length = |rest: &[u8]| usize::try_from(u32::from_ne_bytes(field(rest, 0)?)).ok();
            for reply in records(&self.reply, HEADER, length) {
                if field(reply, 8) != Some(sequence) {
                    continue;
                }
                let half = |at| field(reply, at).map(u16::from_ne_bytes).map_or(0, i32::from);
                upset |= half(6) & libc::NLM_F_DUMP_INTR != 0;
                if !matches!(half(4), libc::NLMSG_ERROR | libc::NLMSG_DONE) {
                    each(&reply[HEADER..]);
                    continue;
                }
                return match field(reply, HEADER).map_or(0, i32::from_ne_bytes) {
                    code @ -4095..0 => Err(Errno::from_raw_os_error(-code)),
                    _ if upset => Err(Errno::INTR),
                    _ => Ok(()),
                };
            }
        }
    }
}

fn address_body(address: Address) -> Vec<u8> {
    let (family, octets) = match address.ip {
        IpAddr::V4(ip) => (AddressFamily::INET, ip.octets().to_vec()),
        IpAddr::V6(ip) => (AddressFamily::INET6, ip.octets().to_vec()),
    };
    let mut body = vec![family.as_raw().to_le_bytes()[0], address.prefix, 0, 0];
    body.extend(address.index.to_ne_bytes());
    push_attribute(&mut body, libc::IFA_LOCAL, &octets);
    push_attribute(&mut body, libc::IFA_ADDRESS, &octets);
    body
}

fn parse_link(body: &[u8]) -> Option<Link> {
    let up = (libc::IFF_UP | libc::IFF_LOWER_UP).cast_unsigned();
    let ethernet = u16::from_ne_bytes(field(body, 2)?) == libc::ARPHRD_ETHER;
    let mac = attribute(body.get(LINK_HEADER..)?, libc::IFLA_ADDRESS).filter(|_| ethernet);
    Some(Link {
        index: u32::from_ne_bytes(field(body, 4)?),
        up: u32::from_ne_bytes(field(body, 8)?) & up == up,
        mac: mac.and_then(|mac| mac.try_into().ok()),
    })
}

fn parse_address(body: &[u8]) -> Option<Assigned> {
    let rest = body.get(ADDRESS_HEADER..)?;
    // Where both are given, `IFA_ADDRESS` is the far end of a point-to-point link.
    let octets = attribute(rest, libc::IFA_LOCAL).or_else(|| attribute(rest, libc::IFA_ADDRESS))?;
    let lifetime = attribute(rest, libc::IFA_CACHEINFO).and_then(|times| number(times, 4));
    Some(Assigned {
        address: Address { index: number(body, 4)?, ip: parse_ip(octets)?, prefix: body[1] },
        lifetime: lifetime.filter(|&seconds| seconds != u32::MAX),
        metric: attribute(rest, IFA_RT_PRIORITY).and_then(|it| number(it, 0)).unwrap_or(0),
        secondary: u32::from(body[2]) & libc::IFA_F_SECONDARY != 0,
    })
}

fn parse_ip(octets: &[u8]) -> Option<IpAddr> {
    let ip = <[u8; 4]>::try_from(octets).map(IpAddr::from);
    ip.or_else(|_| <[u8; 16]>::try_from(octets).map(IpAddr::from)).ok()
}

fn number(bytes: &[u8], at: usize) -> Option<u32> {
    field(bytes, at).map(u32::from_ne_bytes)
}

fn push_attribute(body: &mut Vec<u8>, kind: u16, value: &[u8]) {
    body.extend(u16::try_from(4 + value.len()).unwrap_or(u16::MAX).to_ne_bytes());
    body.extend(kind.to_ne_bytes());
    body.extend(value);
    body.resize(body.len().next_multiple_of(4), 0);
}

fn attribute(attributes: &[u8], kind: u16) -> Option<&[u8]> {
    let length = |rest: &[u8]| Some(u16::from_ne_bytes(field(rest, 0)?).into());
    let wanted = |record: &&[u8]| field(record, 2) == Some(kind.to_ne_bytes());
    records(attributes, 4, length).find(wanted).map(|record| &record[4..])
}

/// Splits messages or attributes: each begins with its length and is padded to four bytes.
fn records(
    mut rest: &[u8],
    shortest: usize,
    length: impl Fn(&[u8]) -> Option<usize>,
) -> impl Iterator<Item = &[u8]> {
    iter::from_fn(move || {
        let length = length(rest).filter(|&length| length >= shortest)?;
        let record = rest.get(..length)?;
        rest = rest.get(length.next_multiple_of(4)..).unwrap_or_default();
        Some(record)
    })
}

fn field<const N: usize>(bytes: &[u8], at: usize) -> Option<[u8; N]> {
    bytes.get(at..)?.first_chunk().copied()
}
