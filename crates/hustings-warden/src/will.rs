//! Sends the last will (R6).

use std::fs::File;
use std::io::{self, Seek, Write};
use std::net::UdpSocket;
use std::os::fd::OwnedFd;
use std::process::{Child, Stdio};
use std::thread::sleep;
use std::time::Duration;

use hustings_core::Will;
use rustix::fs::{MemfdFlags, memfd_create};
use rustix::net::{AddressFamily, SocketFlags, SocketType, socket_with};

use crate::node::this_program;
use crate::wait::now;

/// The pauses before it is sent again, since a datagram may be lost.
const REPEAT_MILLIS: [u64; 5] = [3, 7, 20, 50, 120];
const ERRAND_LIMIT: Duration = Duration::from_secs(5);

/// Holds the will, with its sockets ready.
#[derive(Debug)]
pub struct Executor {
    pub will: Option<Will>,
    /// The arguments with which this program runs an errand.
    pub errand: Vec<String>,
    v4: Option<UdpSocket>,
    v6: Option<UdpSocket>,
}

impl Executor {
    pub fn new() -> Self {
        let (v4, v6) = (socket(AddressFamily::INET), socket(AddressFamily::INET6));
        Self { will: None, errand: Vec::new(), v4, v6 }
    }

    /// The node and the duties must both be gone. `tidy` runs once the will has had a head start.
    pub fn execute(&self, tidy: impl FnOnce()) {
        let Some(will) = &self.will else { return };
        self.send(will);
        let limit = now() + ERRAND_LIMIT;
        let errand = will.errand.as_ref().and_then(|input| self.start_errand(input).ok());
        let mut tidy = Some(tidy);
        for pause in REPEAT_MILLIS {
            sleep(Duration::from_millis(pause));
            self.send(will);
            tidy.take().into_iter().for_each(|tidy| tidy());
        }
        if let Some(mut errand) = errand {
            while matches!(errand.try_wait(), Ok(None)) && now() < limit {
                sleep(Duration::from_millis(20));
            }
            let _ = errand.kill().and_then(|()| errand.wait());
        }
    }

    fn send(&self, will: &Will) {
        for address in &will.addresses {
            let socket = if address.is_ipv4() { &self.v4 } else { &self.v6 };
            let _ = socket.as_ref().map(|socket| socket.send_to(&will.sealed, address));
        }
    }

    fn start_errand(&self, input: &str) -> io::Result<Child> {
        this_program(&self.errand).stdin(in_memory(input)?).stdout(Stdio::null()).spawn()
    }
}

fn socket(family: AddressFamily) -> Option<UdpSocket> {
    let flags = SocketFlags::CLOEXEC | SocketFlags::NONBLOCK;
    socket_with(family, SocketType::DGRAM, flags, None).ok().map(UdpSocket::from)
}

/// A standard input that needs no writer, and that no disk or command line ever shows.
pub fn in_memory(text: &str) -> io::Result<OwnedFd> {
    let mut file = File::from(memfd_create("input", MemfdFlags::CLOEXEC)?);
    file.write_all(text.as_bytes())?;
    file.rewind()?;
    Ok(file.into())
}
