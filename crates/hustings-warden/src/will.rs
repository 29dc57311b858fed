//! Sends the last will (R6).

use std::io::{self, Write};
use std::net::UdpSocket;
use std::sync::mpsc;
use std::thread::{self, sleep};
use std::time::Duration;

use hustings_core::Will;
use rustix::net::{AddressFamily, SocketFlags, SocketType, socket_with};

/// The pauses before it is sent again, since a datagram may be lost.
const REPEAT_MILLIS: [u64; 5] = [3, 7, 20, 50, 120];
const ERRAND_LIMIT: Duration = Duration::from_secs(5);

/// Delivers a will that takes more than a datagram, given its [`Will::errand`]. It may block.
pub type Errand = fn(&str) -> io::Result<()>;

/// Holds the will, with its sockets ready.
#[derive(Debug)]
pub struct Executor {
    pub will: Option<Will>,
    errand: Errand,
    v4: Option<UdpSocket>,
    v6: Option<UdpSocket>,
}

impl Executor {
    pub fn new(errand: Errand) -> Self {
        let (v4, v6) = (socket(AddressFamily::INET), socket(AddressFamily::INET6));
        Self { will: None, errand, v4, v6 }
    }

    /// The node and the duties must both be gone. `tidy` runs once the will has had a head start.
    /// The process should then exit, which ends an errand that hangs.
    pub fn execute(&self, tidy: impl FnOnce()) {
        let Some(will) = &self.will else { return };
        self.send(will);
        let errand = will.errand.clone().map(|text| self.start_errand(text));
        let mut tidy = Some(tidy);
        for pause in REPEAT_MILLIS {
            sleep(Duration::from_millis(pause));
            self.send(will);
            tidy.take().into_iter().for_each(|tidy| tidy());
        }
        let _ = errand.map(|ended| ended.recv_timeout(ERRAND_LIMIT));
    }

    fn send(&self, will: &Will) {
        for address in &will.addresses {
            let socket = if address.is_ipv4() { &self.v4 } else { &self.v6 };
            let _ = socket.as_ref().map(|socket| socket.send_to(&will.sealed, address));
        }
    }

    /// The channel closes when the errand has ended.
    fn start_errand(&self, text: String) -> mpsc::Receiver<()> {
        let (errand, (running, ended)) = (self.errand, mpsc::channel());
        let _ = thread::Builder::new().spawn(move || {
            let _ = hustings_sys::make_prompt();
            if let Err(error) = errand(&text) {
                let _ = writeln!(io::stderr(), "error: the last will was not delivered: {error}");
            }
            drop(running);
        });
        ended
    }
}

fn socket(family: AddressFamily) -> Option<UdpSocket> {
    let flags = SocketFlags::CLOEXEC | SocketFlags::NONBLOCK;
    socket_with(family, SocketType::DGRAM, flags, None).ok().map(UdpSocket::from)
}
