//! Settings that work, but perhaps not as their author hopes.

use std::fmt;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use hustings_core::{Listed, MemberId};

use super::{Config, KeySource, Member};

/// Settings that work, but perhaps not as their author hopes. `Display` says what to change.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Warning {
    /// There are two voters and no fencing, so losing either leaves no leader.
    TwoVoters,
    /// There is an even number of voters, which survives no more losses than one fewer.
    EvenVoters(usize),
    /// Some members can be fenced, and these, which may lead, cannot.
    Unfenced(Vec<MemberId>),
    /// Two members on one host have the same API address.
    SharedApi(MemberId, MemberId),
    /// This member has only loopback addresses, and another has none.
    Loopback(MemberId),
    /// A hook starts a service, and none stops it.
    NoDemote,
    /// Every user of this host may read the key file.
    OpenKeyFile(PathBuf),
}

impl Config {
    /// What works here, but perhaps not as hoped.
    ///
    /// ```
    /// use hustings::{Config, Keys, Member, Warning};
    ///
    /// let members = vec![Member::new(1, "a.example")?, Member::new(2, "b.example")?];
    /// assert_eq!(Config::new(members, Keys::generate()?).warnings(), [Warning::TwoVoters]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[must_use]
    pub fn warnings(&self) -> Vec<Warning> {
        let mut warnings = Vec::new();
        let settings = self.settings(MemberId::default());
        match settings.wanted_voters().count() {
            2 if !settings.is_fenced_pair() => warnings.push(Warning::TwoVoters),
            count @ (4 | 6 | 8) => warnings.push(Warning::EvenVoters(count)),
            _ => {}
        }
        let unfenced = settings.members.iter().filter(|m| m.role.leads() && !m.fenced);
        let unfenced: Vec<_> = unfenced.map(|member| member.id).collect();
        if !self.fences.is_empty() && !unfenced.is_empty() {
            warnings.push(Warning::Unfenced(unfenced));
        }
        for (index, member) in self.members.iter().enumerate() {
            let clashes = |other: &&Member| other.api == member.api && share_host(member, other);
            if let Some(other) = self.members[..index].iter().find(clashes) {
                warnings.push(Warning::SharedApi(other.id, member.id));
            }
        }
        let loopback =
            |member: &&Member| member.addresses.iter().all(|a| a.endpoint().host.is_loopback());
        if let Some(member) = self.members.iter().find(loopback)
            && self.members.iter().any(|other| other.id != member.id && !share_host(member, other))
        {
            warnings.push(Warning::Loopback(member.id));
        }
        if self.hooks.promote.is_some() && self.hooks.demote.is_none() {
            warnings.push(Warning::NoDemote);
        }
        if let KeySource::File(path) = &self.key
            && path.metadata().is_ok_and(|file| file.permissions().mode() & 0o004 != 0)
        {
            warnings.push(Warning::OpenKeyFile(path.clone()));
        }
        warnings
    }
}

fn share_host(one: &Member, other: &Member) -> bool {
    one.addresses.iter().map(super::Address::endpoint).any(|a| {
        let mut others = other.addresses.iter().map(super::Address::endpoint);
        others.any(|b| a.host == b.host || (a.host.is_loopback() && b.host.is_loopback()))
    })
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TwoVoters => f.write_str(
                "two voters cannot fail over: with either one down there is no majority; \
                 add a third member with role = \"witness\", or a [[fence]] for each",
            ),
            Self::EvenVoters(count) => write!(
                f,
                "{count} voters survive no more losses than {}; \
                 add a witness, or give one member role = \"contender\"",
                count - 1
            ),
            Self::Unfenced(ids) => write!(
                f,
                "no [[fence]] can power off {}; add one for each member that may lead",
                Listed(ids)
            ),
            Self::SharedApi(one, other) => write!(
                f,
                "members {one} and {other} share a host and an API address; give each its own `api`"
            ),
            Self::Loopback(id) => write!(
                f,
                "member {id} has a loopback address, which other hosts cannot reach; name its host"
            ),
            Self::NoDemote => f.write_str(
                "nothing stops what `promote` starts when the lead moves; add a `demote` hook",
            ),
            Self::OpenKeyFile(path) => {
                write!(
                    f,
                    "every user of this host can read {0}; run chmod 600 on it",
                    path.display()
                )
            }
        }
    }
}
