//! Turns a bridge port off and on within microseconds, so that a cut can be timed.

use rustix::net::{AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType};

use crate::Must;

const RTM_SETLINK: u16 = 19;
const REQUEST_WITH_ACK: u16 = 5;
const AF_BRIDGE: u8 = 7;
const IFLA_PROTINFO: u16 = 12;
const BR_STATE_DISABLED: u8 = 0;
const BR_STATE_FORWARDING: u8 = 3;

/// Sets the state of the bridge port with this interface index, in the caller's namespace.
pub(super) fn set_forwarding(index: u32, forwarding: bool) {
    let state = if forwarding { BR_STATE_FORWARDING } else { BR_STATE_DISABLED };
    let message: [&[u8]; 10] = [
        &40_u32.to_ne_bytes(),
        &RTM_SETLINK.to_ne_bytes(),
        &REQUEST_WITH_ACK.to_ne_bytes(),
        &[0; 8],
        &[AF_BRIDGE, 0, 0, 0],
        &index.to_ne_bytes(),
        &[0; 8],
        &5_u16.to_ne_bytes(),
        &IFLA_PROTINFO.to_ne_bytes(),
        &[state, 0, 0, 0],
    ];
    let socket = rustix::net::socket_with(
        AddressFamily::NETLINK,
        SocketType::RAW,
        SocketFlags::CLOEXEC,
        None,
    )
    .must("open netlink");
    rustix::net::send(&socket, &message.concat(), SendFlags::empty()).must("write to netlink");
    let mut answer = [0; 128];
    rustix::net::recv(&socket, &mut answer, RecvFlags::empty()).must("read netlink");
    let error = i32::from_ne_bytes(answer.as_chunks().0[4]);
    assert!(error == 0, "port {index}: {}", std::io::Error::from_raw_os_error(-error));
}
