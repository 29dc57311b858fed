//! Tells an Ethernet's hosts where an address now lives.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::os::fd::{AsRawFd, OwnedFd};

use rustix::net::{AddressFamily, SocketFlags, SocketType, socket_with};

use crate::checked;

const ARP: u16 = 0x0806;
const IPV6: u16 = 0x86dd;
const ICMPV6: u8 = 58;
const ALL_NODES: Ipv6Addr = Ipv6Addr::new(0xff02, 0, 0, 0, 0, 0, 0, 1);

/// A packet socket that only sends.
#[derive(Debug)]
pub struct Announcer(OwnedFd);

impl Announcer {
    /// Opens the socket.
    ///
    /// # Errors
    /// If the process lacks `CAP_NET_RAW`.
    pub fn new() -> io::Result<Self> {
        let flags = SocketFlags::CLOEXEC | SocketFlags::NONBLOCK;
        Ok(Self(socket_with(AddressFamily::PACKET, SocketType::DGRAM, flags, None)?))
    }

    /// Sends a gratuitous ARP or a neighbour advertisement from the interface `index`.
    ///
    /// `router` says whether this host forwards IPv6 there. If it does and says otherwise, its
    /// neighbours drop their routes through it.
    ///
    /// # Errors
    /// If the interface is down or its queue is full.
    pub fn announce(&self, index: u32, mac: [u8; 6], ip: IpAddr, router: bool) -> io::Result<()> {
        let (protocol, to, packet) = match ip {
            IpAddr::V4(ip) => (ARP, [0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0, 0], arp(mac, ip)),
            IpAddr::V6(ip) => {
                (IPV6, [0x33, 0x33, 0, 0, 0, 1, 0, 0], advertisement(mac, ip, router))
            }
        };
        let to = libc::sockaddr_ll {
            sll_family: AddressFamily::PACKET.as_raw(),
            sll_protocol: protocol.to_be(),
            sll_ifindex: index.cast_signed(),
            sll_hatype: 0,
            sll_pkttype: 0,
            sll_halen: 6,
            sll_addr: to,
        };
        let size = libc::socklen_t::try_from(size_of_val(&to)).unwrap_or_default();
        let (socket, to) = (self.0.as_raw_fd(), (&raw const to).cast());
        // SAFETY: the packet and the address are alive, and as long as stated.
        checked(unsafe { libc::sendto(socket, packet.as_ptr().cast(), packet.len(), 0, to, size) })
            .map(drop)
    }
}

/// A request for the sender's own address (RFC 5227).
fn arp(mac: [u8; 6], ip: Ipv4Addr) -> Vec<u8> {
    [&[0, 1, 8, 0, 6, 4, 0, 1][..], &mac, &ip.octets(), &[0; 6], &ip.octets()].concat()
}

/// An unsolicited advertisement that overrides what neighbours have cached (RFC 4861).
fn advertisement(mac: [u8; 6], ip: Ipv6Addr, router: bool) -> Vec<u8> {
    let flags = if router { 0xa0 } else { 0x20 };
    let mut body = [&[136, 0, 0, 0, flags, 0, 0, 0][..], &ip.octets(), &[2, 1], &mac].concat();
    let ends = [ip.octets(), ALL_NODES.octets()].concat();
    let checksum = checksum(&[&ends[..], &[0, 0, 0, 32, 0, 0, 0, ICMPV6], &body].concat());
    body[2..4].copy_from_slice(&checksum.to_be_bytes());
    [&[0x60, 0, 0, 0, 0, 32, ICMPV6, 255][..], &ends, &body].concat()
}

fn checksum(bytes: &[u8]) -> u16 {
    !bytes.as_chunks().0.iter().fold(0_u16, |sum, &pair| {
        let (sum, carry) = sum.overflowing_add(u16::from_be_bytes(pair));
        sum + u16::from(carry)
    })
}
