//! The next step from the voters in force toward those that the file wants (M5).

use crate::context::Context;
use crate::presence::Peers;
use crate::{MemberId, Phase, Voters};

/// Whether the voters in force are those that the file wants.
pub(crate) fn is_settled(context: &Context, voters: &Voters) -> bool {
    let wanted = || context.settings.wanted_voters();
    wanted().count() == voters.ids().len() && wanted().all(|id| voters.contains(id))
}

/// `voters` with one added or removed, if that could be done now. Its stamp is unchanged.
pub(crate) fn next_step(context: &Context, peers: &Peers, voters: &Voters) -> Option<Voters> {
    let ready = |id: MemberId| {
        id == context.id()
            || peers.reachable(id).is_some_and(|presence| {
                presence.phase == Phase::Voting
                    && presence.profile.members == context.profile.members
            })
    };
    let wanted = || context.settings.wanted_voters();
    let in_force = || voters.ids().iter().copied();
    // One of two voters whose file still names a fenced pair could shoot the other and lead alone.
    if voters.ids().len() == 2 && !in_force().all(ready) {
        return None;
    }
    let with = |id| Voters::new(in_force().chain([id]), voters.stamp());
    let missing = || wanted().filter(|&id| !voters.contains(id));

    // Adding comes first, so that the cluster is never weaker on the way, unless the set is full.
    let next = if missing().next().and_then(with).is_some() {
        with(missing().find(|&id| ready(id))?)?
    } else {
        let surplus = in_force().filter(|&id| wanted().all(|kept| kept != id));
        let leaver = surplus.min_by_key(|&id| (ready(id), id == context.id()))?;
        Voters::new(in_force().filter(|&id| id != leaver), voters.stamp())?
    };
    next.most(ready).then_some(next)
}
