//! This host's own addresses.

use std::io;
use std::net::IpAddr;
use std::ptr;

/// Whether `address` is a loopback address or is on one of this host's interfaces.
///
/// Binding to it would not tell: hosts with floating IPs often allow binding to any address.
///
/// # Errors
/// If the kernel does not list the interfaces.
pub fn is_local(address: IpAddr) -> io::Result<bool> {
    let address = address.to_canonical();
    if address.is_loopback() {
        return Ok(true);
    }
    let mut list = ptr::null_mut();
    // SAFETY: `list` is a valid place for the result.
    if unsafe { libc::getifaddrs(&raw mut list) } != 0 {
        return Err(io::Error::last_os_error());
    }
    let mut found = false;
    let mut next = list;
    // SAFETY: each entry, and the address that it points to, lives until the list is freed.
    unsafe {
        while let Some(entry) = next.as_ref() {
            found |= ip_of(entry.ifa_addr) == Some(address);
            next = entry.ifa_next;
        }
        libc::freeifaddrs(list);
    }
    Ok(found)
}

/// # Safety
/// `address` is null or points to a socket address as long as its family needs.
unsafe fn ip_of(address: *const libc::sockaddr) -> Option<IpAddr> {
    // SAFETY: the family says which type is there.
    unsafe {
        match libc::c_int::from(address.as_ref()?.sa_family) {
            libc::AF_INET => {
                let address = address.cast::<libc::sockaddr_in>().read_unaligned();
                Some(address.sin_addr.s_addr.to_ne_bytes().into())
            }
            libc::AF_INET6 => {
                Some(address.cast::<libc::sockaddr_in6>().read_unaligned().sin6_addr.s6_addr.into())
            }
            _ => None,
        }
    }
}
