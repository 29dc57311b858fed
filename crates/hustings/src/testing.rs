//! A cluster in memory, for testing code that leads.

use std::sync::Arc;
use std::time::Duration;

use hustings_core::{MemberId, Timing};

use crate::harness::{Cuts, Harness, Variant};
use crate::{Address, Config, Cut, Elector, Endpoint, Error, Keys, Member};

/// Members 1 to N in this process, with no sockets and no files. They run the real protocol on the
/// real clock, and the first can lead one lease after the start.
///
/// ```
/// use hustings::testing::Cluster;
///
/// let cluster = Cluster::new(3)?;
/// let first = cluster.elector(3).lead_blocking()?;
///
/// cluster.partition(&[3]);
/// let second = cluster.elector(2).lead_blocking()?;
///
/// assert!(!first.is_held());
/// assert!(second.term() > first.term());
/// # Ok::<(), hustings::Error>(())
/// ```
///
/// Nothing is killed here: a [`Lead`](crate::Lead) that is held too long only stops being held.
/// A fault on a member that has shut down does nothing. An id that is not a member's panics.
#[derive(Debug)]
pub struct Cluster {
    electors: Vec<Elector>,
    harnesses: Vec<Harness>,
}

impl Cluster {
    /// Starts `size` voters, with a lease of 500 ms.
    ///
    /// # Errors
    /// If that is more than 9, or the process is out of threads.
    pub fn new(size: u32) -> Result<Self, Error> {
        Self::with(size, |_| {})
    }

    /// Starts `size` members, once `adjust` has changed their timing, priorities or roles.
    ///
    /// ```
    /// use hustings::{Role, testing::Cluster};
    ///
    /// let cluster = Cluster::with(3, |config| config.members[2].role = Role::Witness)?;
    /// assert_eq!(cluster.elector(1).status().wait()?.members[2].role, Role::Witness);
    /// # Ok::<(), hustings::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the settings break a limit, or the process is out of threads.
    pub fn with(size: u32, adjust: impl FnOnce(&mut Config)) -> Result<Self, Error> {
        // Nothing is bound or sent to: an address only names a link in the status.
        let member = |id: u32| {
            let endpoint = Endpoint::from(std::net::SocketAddr::from((id.to_be_bytes(), 0)));
            Member::at(MemberId(id), vec![Address::Udp(endpoint)])
        };
        let mut config = Config::new((1..=size).map(member).collect(), Keys::generate()?);
        config.timing = Timing::new(Duration::from_millis(500));
        adjust(&mut config);
        let switchboard = Arc::default();
        let start = |member: &Member| {
            let builder = Elector::builder(config.clone(), member.id).kill_at_lease_end(false);
            let builder = builder.in_memory(Arc::clone(&switchboard));
            Harness::start(builder, Cuts::default(), Variant::default())
        };
        let (electors, harnesses) = config.members.iter().map(start).collect::<Result<_, _>>()?;
        Ok(Self { electors, harnesses })
    }

    /// The handle of a member. Clone it to give it to the code under test.
    ///
    /// # Panics
    /// If there is no such member.
    #[must_use]
    pub fn elector(&self, id: u32) -> &Elector {
        &self.electors[self.index(id)]
    }

    fn index(&self, id: u32) -> usize {
        let found = self.electors.iter().position(|elector| elector.id() == MemberId(id));
        found.unwrap_or_else(|| panic!("there is no member {id}"))
    }

    /// The handle of every member.
    #[must_use]
    pub fn electors(&self) -> &[Elector] {
        &self.electors
    }

    /// The member that leads at this instant.
    #[must_use]
    pub fn leader(&self) -> Option<MemberId> {
        self.electors.iter().find(|elector| elector.leadership().is_some()).map(Elector::id)
    }

    /// Loses a member in silence. Its [`Lead`](crate::Lead) ends, and the others wait out its lease.
    pub fn crash(&self, id: u32) {
        let _ = self.harnesses[self.index(id)].crash().wait();
    }

    /// Starts a crashed member again, with what it had stored.
    pub fn recover(&self, id: u32) {
        let _ = self.harnesses[self.index(id)].recover().wait();
    }

    /// Cuts a member off from all others.
    pub fn isolate(&self, id: u32) {
        self.partition(&[id]);
    }

    /// Cuts every link between the members in `side` and the rest.
    pub fn partition(&self, side: &[u32]) {
        let ids = self.electors.iter().map(Elector::id);
        let rest = Cut::both_ways(ids.filter(|id| !side.contains(&id.0)));
        for &id in side {
            let _ = self.harnesses[self.index(id)].cut(rest.clone()).wait();
        }
    }

    /// Mends every link.
    pub fn heal(&self) {
        let all = Cut::both_ways(self.electors.iter().map(Elector::id));
        for harness in &self.harnesses {
            let _ = harness.mend(all.clone()).wait();
        }
    }
}
