//! Members on loopback, and waiting for what they do.

use std::net::SocketAddr;
use std::time::Duration;

use hustings::{
    Config, Elector, Event, HostEvent, Keys, Lead, Member, MemberId, Status, Subscription, Timing,
};
use tempfile::TempDir;
pub use testkit::{PATIENCE, wait_until};

/// Long enough for a busy machine.
pub const LEASE: Duration = Duration::from_secs(1);

/// A UDP address on `ip` that no other test has.
pub fn free(ip: &str) -> SocketAddr {
    SocketAddr::new(ip.parse().unwrap(), testkit::free_port())
}

/// The settings and the state of a cluster on real sockets.
pub struct Site {
    pub config: Config,
    _folder: TempDir,
}

impl Site {
    pub fn new(size: u32) -> Self {
        Self::with(size, |_| vec![free("127.0.0.1").to_string()])
    }

    pub fn with(size: u32, mut addresses: impl FnMut(u32) -> Vec<String>) -> Self {
        let member = |id| {
            Member::at(MemberId(id), addresses(id).iter().map(|it| it.parse().unwrap()).collect())
        };
        let mut config = Config::new((1..=size).map(member).collect(), Keys::generate().unwrap());
        let folder = tempfile::tempdir().unwrap();
        (config.state_dir, config.timing) = (folder.path().into(), Timing::new(LEASE));
        Self { config, _folder: folder }
    }

    pub fn start(&self, id: u32) -> Elector {
        // A kill would take every other test along.
        let builder = Elector::builder(self.config.clone(), MemberId(id)).kill_at_lease_end(false);
        builder.start().unwrap()
    }

    pub fn start_all<const N: usize>(&self) -> [Elector; N] {
        std::array::from_fn(|index| self.start(self.config.members[index].id.0))
    }

    pub fn address(&self, id: u32) -> SocketAddr {
        self.config.member(MemberId(id)).unwrap().addresses[0].endpoint().literal().unwrap()
    }
}

#[track_caller]
pub fn lead(elector: &Elector) -> Lead {
    elector.lead_timeout(PATIENCE).unwrap().unwrap_or_else(|| panic!("{:#?}", status(elector)))
}

pub fn status(elector: &Elector) -> Status {
    elector.status().wait().unwrap()
}

#[track_caller]
pub fn wait_for_event(events: &mut Subscription<Event>, wanted: impl Fn(&HostEvent) -> bool) {
    while !matches!(events.recv_timeout(PATIENCE).unwrap().event, Event::Host(it) if wanted(&it)) {}
}
