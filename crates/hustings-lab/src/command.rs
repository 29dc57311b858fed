//! The lab's commands: how each is named in a request, and what it does.

use futures_util::future::join_all;
use hustings_core::{Listed, MemberId};
use serde::Deserialize;

use crate::Lab;
use crate::control::{Cause, Switches};
use crate::page::{Cut, Look, Scene};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Command {
    Crash(MemberId),
    Kill(MemberId),
    Freeze(MemberId),
    Recover(Vec<MemberId>),
    Elect(MemberId),
    Cut(Cut, bool),
    Mend(Cut),
    /// These members hear only each other.
    Partition(Vec<MemberId>),
    Heal,
    Switch(Switches),
}

/// The query of a request for a command.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Query {
    #[serde(default)]
    pub wait: bool,
    both: Option<bool>,
    side: Option<String>,
    algorithm: Option<String>,
    classroom: Option<bool>,
    quorum: Option<bool>,
    textbook: Option<bool>,
}

fn member(scene: &Scene, name: &str) -> Result<MemberId, Cause> {
    let ids = scene.ids(|_| true);
    match name.trim() {
        "leader" => scene.leaders().pop().ok_or("there is no leader".into()),
        "lowest" => {
            let up = scene.ids(|member| member.look.is_up());
            up.first().copied().ok_or("no member is up".into())
        }
        name => (name.parse().ok().map(MemberId).filter(|id| ids.contains(id))).ok_or_else(|| {
            format!("there is no member {name:?}; the members are {}", Listed(&ids))
        }),
    }
}

/// The leader, and as many of the next highest voters as still make a minority.
pub fn minority(scene: &Scene) -> Vec<MemberId> {
    let voters = scene.ids(|member| member.votes);
    let mut side = scene.leaders();
    side.extend(voters.iter().rev().filter(|id| !scene.leaders().contains(id)));
    side.truncate((voters.len().saturating_sub(1) / 2).max(1));
    side.sort_unstable();
    side
}

impl Command {
    pub fn parse(path: &[&str], query: &Query, scene: &Scene) -> Result<Self, Cause> {
        let one = |name| member(scene, name);
        let link = |from, to| match (one(from)?, one(to)?) {
            (from, to) if from == to => Err("a link joins two different members".to_owned()),
            link => Ok(link),
        };
        Ok(match *path {
            ["crash", name] => Self::Crash(one(name)?),
            ["kill", name] => Self::Kill(one(name)?),
            ["freeze", name] => Self::Freeze(one(name)?),
            ["elect", name] => Self::Elect(one(name)?),
            ["recover", "all"] => Self::Recover(scene.ids(|member| !member.look.is_up())),
            ["recover", name] => Self::Recover(vec![one(name)?]),
            ["cut", from, to] => Self::Cut(link(from, to)?, query.both.unwrap_or(true)),
            ["mend", from, to] => Self::Mend(link(from, to)?),
            ["heal"] => Self::Heal,
            ["partition"] => {
                let named = |side: &str| {
                    let names = side.split(',').filter(|name| !name.trim().is_empty());
                    names.map(|name| member(scene, name)).collect::<Result<Vec<_>, _>>()
                };
                let named = query.side.as_deref().map_or_else(|| Ok(minority(scene)), named)?;
                let side = scene.ids(|member| named.contains(&member.id));
                if side.is_empty() || side.len() == scene.members.len() {
                    return Err("a partition needs a member on each side".into());
                }
                Self::Partition(side)
            }
            ["settings"] => {
                let algorithm = query.algorithm.as_deref().map(str::parse).transpose();
                let algorithm = algorithm.map_err(|error| format!("{error}"))?;
                let Query { classroom, quorum, textbook, .. } = *query;
                Self::Switch(
                    Switches { algorithm, classroom, quorum }.over(Switches::textbook(textbook)),
                )
            }
            _ => return Err(format!("there is no command {:?}", path.join("/"))),
        })
    }

    pub fn describe(&self) -> String {
        match self {
            Self::Crash(id) => format!("crashed member {id}"),
            Self::Kill(id) => format!("killed member {id}"),
            Self::Freeze(id) => format!("froze member {id}"),
            Self::Recover(ids) => format!("recovered {}", Listed(ids)),
            Self::Elect(id) => format!("member {id} starts an election"),
            Self::Cut((from, to), true) => format!("cut the link between {from} and {to}"),
            Self::Cut((from, to), false) => format!("cut the link from {from} to {to}"),
            Self::Mend((from, to)) => format!("mended the link between {from} and {to}"),
            Self::Partition(side) => format!("split {} from the others", Listed(side)),
            Self::Heal => "healed every link".into(),
            Self::Switch(Switches { quorum: Some(false), .. }) => {
                "switched to the textbook engine".into()
            }
            Self::Switch(Switches { quorum: Some(true), .. }) => {
                "switched to the safe protocol".into()
            }
            Self::Switch(_) => "switched the settings".into(),
        }
    }

    pub async fn run(&self, lab: &Lab) -> Result<(), Cause> {
        let text = self.describe();
        match *self {
            Self::Crash(id) => lab.crash(id).await,
            Self::Kill(id) => lab.strike(id, Look::Killed),
            Self::Freeze(id) => lab.strike(id, Look::Frozen),
            Self::Recover(ref ids) => {
                join_all(ids.iter().map(|&id| lab.recover(id))).await.into_iter().collect()
            }
            Self::Elect(id) => lab.elect(id).await,
            Self::Cut((from, to), both) => {
                let links = [Some((from, to)), both.then_some((to, from))];
                lab.rewire(text, |cuts| cuts.extend(links.into_iter().flatten())).await
            }
            Self::Mend((a, b)) => {
                lab.rewire(text, |cuts| cuts.retain(|&cut| cut != (a, b) && cut != (b, a))).await
            }
            Self::Partition(ref side) => {
                let others = lab.peers.keys().filter(|id| !side.contains(id));
                let both = |&a| side.iter().flat_map(move |&b| [(a, b), (b, a)]);
                let links = others.flat_map(both).collect();
                lab.rewire(text, |cuts| *cuts = links).await
            }
            Self::Heal => lab.rewire(text, std::collections::BTreeSet::clear).await,
            Self::Switch(switches) => lab.switch(switches).await,
        }
    }

    /// Whether it may bring back a member that will then take the lead.
    pub const fn brings_back(&self) -> bool {
        matches!(self, Self::Recover(_) | Self::Heal)
    }

    /// Whether the scene shows that it has been done.
    pub fn shows_in(&self, scene: &Scene) -> bool {
        let up = |id: &MemberId| scene.member(*id).is_some_and(|member| member.look.is_up());
        match self {
            Self::Crash(id) | Self::Kill(id) | Self::Freeze(id) => !up(id),
            Self::Recover(ids) => ids.iter().all(up),
            Self::Elect(_) => true,
            Self::Cut(link, _) => scene.cuts.contains(link) || !(up(&link.0) || up(&link.1)),
            Self::Mend(link) => !scene.cuts.contains(link),
            Self::Partition(side) => {
                let others = scene.ids(|member| member.look.is_up() && !side.contains(&member.id));
                others.iter().all(|&a| side.iter().all(|&b| scene.cuts.contains(&(a, b))))
            }
            Self::Heal => scene.cuts.is_empty(),
            Self::Switch(Switches { algorithm, classroom, quorum }) => {
                algorithm.is_none_or(|it| it == scene.algorithm)
                    && classroom.is_none_or(|it| it == scene.classroom)
                    && quorum.is_none_or(|it| it == scene.quorum)
            }
        }
    }
}
