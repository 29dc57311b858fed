//! What a lab can do to its members.

use std::collections::BTreeSet;

use futures_util::future::join_all;
use hustings_core::{Algorithm, Level, MemberId};
use rustix::process::Signal;
use serde::{Deserialize, Serialize};

use crate::Lab;
use crate::page::{Cut, Look};

/// Why something was not done, in one line.
pub type Cause = String;

/// Settings that a lab switches. What is `None` stays as it is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Switches {
    /// The election algorithm.
    pub algorithm: Option<Algorithm>,
    /// Classroom timing, in place of the file's.
    pub classroom: Option<bool>,
    /// The safe protocol, in place of the textbook engine.
    pub quorum: Option<bool>,
}

impl Switches {
    /// The one switch: on is the textbook engine with classroom timing, and off is the safe
    /// protocol with the file's.
    #[must_use]
    pub fn textbook(on: Option<bool>) -> Self {
        Self { algorithm: None, classroom: on, quorum: on.map(|on| !on) }
    }

    /// These switches, and those of `earlier` where these say nothing.
    #[must_use]
    pub fn over(self, earlier: Self) -> Self {
        Self {
            algorithm: self.algorithm.or(earlier.algorithm),
            classroom: self.classroom.or(earlier.classroom),
            quorum: self.quorum.or(earlier.quorum),
        }
    }

    pub(crate) fn is_textbook(self) -> bool {
        self.quorum == Some(false)
    }

    pub(crate) fn is_classroom(self) -> bool {
        self.classroom == Some(true)
    }
}

/// What has been asked of all members. One that was away, or was restarted, is told on its return.
#[derive(Default)]
pub struct Wanted {
    switches: Switches,
    cuts: Option<BTreeSet<Cut>>,
}

impl Lab {
    async fn post(&self, id: MemberId, target: &str) -> Result<(), Cause> {
        let posted = self.peers[&id].client.post(target, None).await;
        posted.map_err(|error| format!("member {id}: {error}"))
    }

    pub(crate) fn look(&self, id: MemberId) -> Look {
        self.scene().member(id).map_or(Look::Lost, |member| member.look)
    }

    fn must_be_up(&self, id: MemberId) -> Result<(), Cause> {
        match self.look(id) {
            Look::Lost => Err(format!("member {id} does not answer")),
            look if look.is_up() => Ok(()),
            _ => Err(format!("member {id} is down already; recover it first")),
        }
    }

    pub(crate) async fn crash(&self, id: MemberId) -> Result<(), Cause> {
        self.must_be_up(id)?;
        self.post(id, "/crash").await
    }

    pub(crate) async fn elect(&self, id: MemberId) -> Result<(), Cause> {
        self.must_be_up(id)?;
        self.post(id, "/election").await
    }

    /// Kills or freezes a member's node, for real.
    pub(crate) fn strike(&self, id: MemberId, look: Look) -> Result<(), Cause> {
        let demo =
            self.demo.as_ref().ok_or("only `hustings demo` can kill and freeze its members")?;
        self.must_be_up(id)?;
        let (signal, verb) = if look == Look::Killed {
            (Signal::KILL, "kill -9")
        } else {
            (Signal::STOP, "kill -STOP")
        };
        let at = self.now();
        let pid = demo.signal(id, signal).map_err(|error| format!("member {id}: {error}"))?;
        self.change(|board, _| {
            board.strike(at, id, Some(look), format!("{verb} {pid}, the node of member {id}"));
        });
        Ok(())
    }

    /// Undoes a crash, a kill or a freeze.
    pub(crate) async fn recover(&self, id: MemberId) -> Result<(), Cause> {
        let (outcome, text) = match (self.look(id), &self.demo) {
            (Look::Killed, Some(demo)) => (demo.start(id), format!("started member {id} again")),
            (Look::Frozen, Some(demo)) => {
                (demo.signal(id, Signal::CONT).map(drop), format!("thawed member {id}"))
            }
            _ => return self.post(id, "/recover").await,
        };
        outcome.map_err(|error| format!("member {id}: {error}"))?;
        self.change(|board, now| board.strike(now, id, None, text));
        Ok(())
    }

    /// Notes the demo's processes that have ended by another's hand, or their own.
    pub(crate) fn reap(&self) {
        for (id, how) in self.demo.iter().flat_map(crate::Demo::reap) {
            self.change(|board, now| board.vanish(now, id, format!("member {id} is gone: {how}")));
        }
    }

    /// Changes the set of cut links.
    pub(crate) async fn rewire(
        &self,
        text: String,
        change: impl FnOnce(&mut BTreeSet<Cut>),
    ) -> Result<(), Cause> {
        let mut wanted = self.wanted.lock().await;
        let cuts = wanted.cuts.get_or_insert_with(|| self.scene().cuts.into_iter().collect());
        change(cuts);
        self.change(|board, now| board.rewire(now, cuts.iter().copied().collect(), text));
        let tell = |id| self.tell_cuts(id, cuts);
        join_all(self.in_sight().into_iter().map(tell)).await.into_iter().collect()
    }

    pub(crate) async fn switch(&self, switches: Switches) -> Result<(), Cause> {
        let mut wanted = self.wanted.lock().await;
        wanted.switches = switches.over(wanted.switches);
        let tell = |id| self.tell_switches(id, switches);
        join_all(self.in_sight().into_iter().map(tell)).await.into_iter().collect()
    }

    /// Brings a member that has come into sight in line with the others.
    pub(crate) async fn restore(&self, id: MemberId) {
        let wanted = self.wanted.lock().await;
        let mut outcome = self.tell_switches(id, wanted.switches).await;
        if let Some(cuts) = &wanted.cuts {
            outcome = outcome.and(self.tell_cuts(id, cuts).await);
        }
        if let Err(cause) = outcome {
            let text = format!("the lab's settings and cuts were not restored on {cause}");
            self.change(|board, now| board.remark(now, Some(id), Level::Error, text));
        }
    }

    fn in_sight(&self) -> Vec<MemberId> {
        self.scene().ids(|member| member.look.is_up() || member.look == Look::Crashed)
    }

    /// A link is cut at both its ends, so it stays cut while one of them restarts.
    async fn tell_cuts(&self, id: MemberId, cuts: &BTreeSet<Cut>) -> Result<(), Cause> {
        let now = self.peers[&id]
            .client
            .status()
            .await
            .map_err(|error| format!("member {id}: {error}"))?;
        let now = now.lab.unwrap_or_default();
        let outward = cuts.iter().filter(|cut| cut.0 == id).map(|cut| cut.1).collect();
        let inward = cuts.iter().filter(|cut| cut.1 == id).map(|cut| cut.0).collect();
        let (outward, inward): (BTreeSet<_>, BTreeSet<_>) = (outward, inward);
        let (was_out, was_in) = (BTreeSet::from_iter(now.cut_out), BTreeSet::from_iter(now.cut_in));
        let changes = [
            ("cut", &outward - &was_out, &inward - &was_in),
            ("heal", &was_out - &outward, &was_in - &inward),
        ];
        for (verb, to, from) in changes {
            for (direction, ids) in
                [("both", &to & &from), ("out", &to - &from), ("in", &from - &to)]
            {
                let ids: Vec<_> = ids.iter().map(ToString::to_string).collect();
                if !ids.is_empty() {
                    let ids = ids.join(",");
                    self.post(id, &format!("/{verb}?members={ids}&direction={direction}")).await?;
                }
            }
        }
        Ok(())
    }

    async fn tell_switches(&self, id: MemberId, switches: Switches) -> Result<(), Cause> {
        let parts = [
            switches.algorithm.map(|algorithm| format!("algorithm={algorithm}")),
            switches
                .classroom
                .map(|on| format!("timing={}", if on { "classroom" } else { "file" })),
            switches.quorum.map(|on| format!("quorum={on}")),
        ];
        match parts.into_iter().flatten().reduce(|all, next| format!("{all}&{next}")) {
            Some(query) => self.post(id, &format!("/settings?{query}")).await,
            None => Ok(()),
        }
    }
}
