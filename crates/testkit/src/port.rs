//! Loopback ports that no other test will take.

use std::net::{Ipv4Addr, TcpListener, UdpSocket};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};
use std::sync::Mutex;

use crate::Must;

/// A port that is free for TCP and UDP, and is this process's until it exits.
///
/// It lies below the range from which the kernel picks, so it stays free while its user restarts.
#[must_use]
pub fn free_port() -> u16 {
    static CLAIMS: Mutex<Vec<UnixDatagram>> = Mutex::new(Vec::new());
    let mut random = fastrand::Rng::with_seed(crate::now().subsec_nanos().into());
    let mut ports = std::iter::repeat_with(|| random.u16(12_000..32_000)).take(10_000);
    let (port, claim) = ports.find_map(|port| Some((port, claim(port)?))).must("find a free port");
    CLAIMS.lock().must("note the port").push(claim);
    port
}

/// An abstract socket is a lock that all processes see and that dies with its holder.
fn claim(port: u16) -> Option<UnixDatagram> {
    let name = SocketAddr::from_abstract_name(format!("testkit-port-{port}")).ok()?;
    let claim = UnixDatagram::bind_addr(&name).ok()?;
    TcpListener::bind((Ipv4Addr::LOCALHOST, port)).ok()?;
    UdpSocket::bind((Ipv4Addr::LOCALHOST, port)).ok()?;
    Some(claim)
}
