//! Which member this host is.

use std::net::{IpAddr, ToSocketAddrs};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use hustings_core::{Listed, MemberId};

use super::{Config, ConfigError, Host, Member};

/// How long the names of all members together may take to resolve.
const PATIENCE: Duration = Duration::from_secs(3);
const MEND: &str = "say which member this is, with --id or HUSTINGS_ID";

impl Config {
    /// Checks that `id` is listed or, given none, finds the one member whose address is this host's.
    ///
    /// Names are looked up, for at most 3 s, only if no member has this host's IP address or name.
    ///
    /// ```
    /// use hustings::{Config, Keys, Member, MemberId};
    ///
    /// let members = vec![Member::new(1, "203.0.113.1")?, Member::new(2, "127.0.0.1")?];
    /// assert_eq!(Config::new(members, Keys::generate()?).identify(None)?, MemberId(2));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// If `id` is not listed, or if no member or several could be this host.
    pub fn identify(&self, id: Option<MemberId>) -> Result<MemberId, ConfigError> {
        match id {
            Some(id) if self.arbiter.is_some() || self.member(id).is_some() => return Ok(id),
            Some(id) => {
                let cause = format!("there is no member {id}");
                return Err(ConfigError::new(cause, format!("use one of {}", self.ids(|_| true))));
            }
            None if self.arbiter.is_some() => {
                return Err(ConfigError::new(
                    "with an arbiter, no list gives this host's id",
                    MEND,
                ));
            }
            None => {}
        }
        let own_name = rustix::system::uname().nodename().to_string_lossy().to_ascii_lowercase();
        let plainly_here = |member: &&Member| {
            member.addresses.iter().any(|address| match &address.endpoint().host {
                Host::Name(name) if *name == own_name => true,
                host => host.ip().is_some_and(is_local),
            })
        };
        let mut here: Vec<_> = self.members.iter().filter(plainly_here).map(|m| m.id).collect();
        if here.is_empty() {
            let local = self.resolve_members().into_iter().filter(|&(_, ip)| is_local(ip));
            here = local.map(|(id, _)| id).collect();
            here.dedup();
        }
        match here[..] {
            [id] => Ok(id),
            [] => Err(ConfigError::new("no member has an address of this host", MEND)),
            _ => {
                let ids = self.ids(|id| here.contains(&id));
                Err(ConfigError::new(format!("members {ids} are on this host"), MEND))
            }
        }
    }

    fn ids(&self, wanted: impl Fn(MemberId) -> bool) -> String {
        let ids: Vec<_> = self.members.iter().map(|m| m.id).filter(|&id| wanted(id)).collect();
        Listed(&ids).to_string()
    }

    /// The IP addresses of each member, as far as its names resolve within 3 s. One hung look-up
    /// delays no other.
    #[must_use]
    pub fn resolve_members(&self) -> Vec<(MemberId, IpAddr)> {
        let (sender, found) = mpsc::channel();
        for Member { id, addresses, .. } in self.members.iter().cloned() {
            let sender = sender.clone();
            let _ = thread::Builder::new().spawn(move || {
                let resolved = addresses.iter().flat_map(|own| own.endpoint().to_socket_addrs());
                for address in resolved.flatten() {
                    let _ = sender.send((id, address.ip().to_canonical()));
                }
            });
        }
        drop(sender);
        let end = Instant::now() + PATIENCE;
        let next = || found.recv_timeout(end.saturating_duration_since(Instant::now())).ok();
        let mut all: Vec<_> = std::iter::from_fn(next).collect();
        all.sort_unstable();
        all
    }
}

fn is_local(ip: IpAddr) -> bool {
    hustings_sys::is_local(ip).unwrap_or(false)
}
