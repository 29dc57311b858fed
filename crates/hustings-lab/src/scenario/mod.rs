//! Commands that wait for their outcome and judge it, and the scenarios made of them.

mod plays;

use std::time::Duration;

use hustings_api::Plain;
use hustings_core::{Listed, MemberId, Rank, Timing};
use tokio::sync::mpsc;

pub use self::plays::Scenario;
use crate::Lab;
use crate::command::Command;
use crate::control::Cause;
use crate::page::{Look, Member, Ms, Scene, ms};

/// An outcome must last this long, by the word of every member that is up.
const STEADY: Ms = 150.0;
/// What is allowed beyond the protocol's own waits, for a busy host.
const SLACK: Ms = 15_000.0;
/// A member that has flapped waits up to this many times `preempt` to take the lead back.
const MOST_DAMPING: f64 = 64.0;

const POLL: Duration = Duration::from_millis(20);

/// Runs commands, and tells of them a line at a time.
pub struct Director<'a> {
    lab: &'a Lab,
    lines: mpsc::Sender<String>,
    began: Ms,
}

/// The members that are up and exchange messages with a majority of the voters.
fn electable(scene: &Scene) -> Vec<MemberId> {
    let voters = scene.ids(|member| member.votes).len();
    scene.ids(|member| {
        let heard = scene.ids(|it| it.votes && it.look.is_up() && linked(scene, it.id, member.id));
        member.look.is_up() && (!scene.quorum || heard.len() * 2 > voters)
    })
}

fn linked(scene: &Scene, a: MemberId, b: MemberId) -> bool {
    !scene.cuts.contains(&(a, b)) && !scene.cuts.contains(&(b, a))
}

/// Fails with what a student's node has done wrong, if it has reported since `since`.
fn without_mistakes(scene: &Scene, since: Ms) -> Result<(), Cause> {
    let faulty =
        scene.members.iter().filter(|it| !it.mistakes.is_empty() && it.heard > Some(since));
    let words =
        |it: &Member| format!("member {} {}", it.id, Plain(&it.mistakes.join(". It also ")));
    faulty.map(words).reduce(|all, next| format!("{all}. And {next}")).map_or(Ok(()), Err)
}

impl<'a> Director<'a> {
    pub fn new(lab: &'a Lab, lines: mpsc::Sender<String>) -> Self {
        Self { lab, lines, began: lab.now() }
    }

    /// Counts time, and overlaps, from an earlier instant.
    pub fn since(self, began: Ms) -> Self {
        Self { began, ..self }
    }

    /// Whoever asked may have left. The scenario still runs to its end, which leaves the lab whole.
    async fn say(&self, text: &str) {
        let seconds = (self.lab.now() - self.began) / 1000.0;
        let _ = self.lines.send(format!("{seconds:7.3} s  {text}\n")).await;
    }

    /// The last line, by which a script knows the result.
    pub async fn conclude(&self, outcome: Result<(), Cause>) {
        let judged = async {
            outcome?;
            self.await_verdicts().await?;
            self.one_at_a_time()
        };
        let line = match judged.await {
            Ok(()) if self.lab.scene().quorum => "ok: never two leaders\n".to_owned(),
            Ok(()) => "ok: no two coordinators are left\n".to_owned(),
            Err(cause) => format!("failed: {cause}\n"),
        };
        let _ = self.lines.send(line).await;
    }

    fn one_at_a_time(&self) -> Result<(), Cause> {
        let timeline = self.lab.board().timeline(self.lab.now());
        let mut overlaps = timeline.overlaps.into_iter().filter(|it| it.certain);
        // One that was already under way is ended by a heal, which has then done its job. The
        // textbook engine promises only that two coordinators become one when they meet.
        let is_safe = self.lab.scene().quorum;
        match overlaps.find(|it| (is_safe && it.start >= self.began) || it.end.is_none()) {
            Some(overlap) if is_safe => Err(overlap.text),
            Some(overlap) => Err(format!(
                "{} The textbook engine has no quorum: heal the network, or switch the textbook off",
                overlap.text
            )),
            None => Ok(()),
        }
    }

    /// Lets time pass, unless a student's node breaks a rule.
    async fn watch(&self, time: Ms) -> Result<(), Cause> {
        let began = self.lab.now();
        while self.lab.now() - began < time {
            without_mistakes(&self.lab.scene(), began)?;
            tokio::time::sleep(POLL).await;
        }
        Ok(())
    }

    /// What a student's node has left undone shows only when the wait for OK, a third of the
    /// timeout, has run out.
    async fn await_verdicts(&self) -> Result<(), Cause> {
        let scene = self.lab.scene();
        let is_judged = scene.members.iter().any(|member| member.program.is_some());
        self.watch(if is_judged { scene.lease_ms / 2.0 } else { 0.0 }).await
    }

    /// Waits until `outcome` gives the same words for a while, and says them.
    async fn expect(
        &self,
        what: &str,
        extra: Ms,
        outcome: impl Fn(&Scene) -> Option<String>,
    ) -> Result<(), Cause> {
        let limit = SLACK + extra + 6.0 * self.lab.scene().lease_ms;
        let (began, mut seen) = (self.lab.now(), None);
        let mut since = began;
        while self.lab.now() - began < limit {
            let scene = self.lab.scene();
            without_mistakes(&scene, began)?;
            let words = outcome(&scene);
            let caught_up =
                scene.members.iter().all(|it| !it.look.is_up() || it.heard >= Some(since + STEADY));
            match &words {
                _ if words != seen => (seen, since) = (words, self.lab.now()),
                Some(words) if caught_up && self.lab.now() - since >= STEADY => {
                    self.say(words).await;
                    return Ok(());
                }
                _ => {}
            }
            tokio::time::sleep(POLL).await;
        }
        let leaders = self.lab.scene().leaders();
        Err(format!("waited {:.0} s for {what}; now led by {}", limit / 1000.0, Listed(&leaders)))
    }

    /// Who should lead once all is quiet (P4).
    fn best(&self, scene: &Scene) -> Option<MemberId> {
        electable(scene).into_iter().filter_map(|id| self.rank(scene, id)).max().map(|it| it.id)
    }

    /// A member that may not lead has none.
    fn rank(&self, scene: &Scene, id: MemberId) -> Option<Rank> {
        let priority = if scene.quorum { self.lab.peers[&id].priority? } else { 0 };
        Some(Rank { priority, id })
    }

    fn timing(&self, scene: &Scene) -> Timing {
        if scene.classroom { Timing::classroom() } else { self.lab.timing }
    }

    /// The longest that a member which has flapped waits to take the lead back.
    fn damping(&self) -> Ms {
        MOST_DAMPING * self.timing(&self.lab.scene()).preempt.map_or(0.0, ms)
    }

    /// The outcome in words, if the cluster has come to rest as P3 promises.
    fn at_rest(&self, scene: &Scene) -> Option<String> {
        let (leaders, electable) = (scene.leaders(), electable(scene));
        if self.best(scene).is_none() {
            let seen = scene.members.iter().any(|member| member.look != Look::Lost);
            let unled = scene.members.iter().all(|member| member.follows.is_none());
            let cause = if scene.quorum { "no majority is in reach" } else { "no member is up" };
            return (seen && unled && leaders.is_empty())
                .then(|| format!("nobody leads, since {cause}"));
        }
        let hears = |id, leader| linked(scene, id, leader);
        let agrees = |member: &Member| match member.look {
            Look::Leader if scene.quorum => electable.contains(&member.id),
            Look::Leader => !electable.iter().any(|&it| it > member.id && hears(it, member.id)),
            Look::Follower | Look::Candidate | Look::Starting
                if leaders.iter().any(|&it| hears(member.id, it)) =>
            {
                member.look == Look::Follower
                    && member
                        .follows
                        .is_some_and(|it| leaders.contains(&it) && hears(member.id, it))
            }
            look => scene.quorum || !look.is_up(),
        };
        let apart = leaders.iter().all(|&a| leaders.iter().all(|&b| a == b || !hears(a, b)));
        let leader = scene.member(*leaders.last()?)?;
        let words = match leaders.len() {
            1 => format!("member {} leads in term {}", leader.id, leader.term),
            2 => format!("{} both lead", Listed(&leaders)),
            _ => format!("{} all lead", Listed(&leaders)),
        };
        let timeline = self.lab.board().timeline(self.lab.now());
        let proven = leaders.len() == 1 || timeline.overlaps.iter().any(|it| it.end.is_none());
        (apart && proven && scene.members.iter().all(agrees)).then_some(words)
    }

    /// Waits for the cluster to come to rest after a command that has been run.
    pub async fn settle(&self, command: &Command) -> Result<(), Cause> {
        self.say(&command.describe()).await;
        let is_final = |scene: &Scene| !command.brings_back() || !self.awaits_take_back(scene);
        let outcome = |scene: &Scene| {
            self.at_rest(scene).filter(|_| command.shows_in(scene) && is_final(scene))
        };
        let damping =
            if command.brings_back() && self.lab.scene().quorum { self.damping() } else { 0.0 };
        self.expect("the members to agree on a leader", damping, outcome).await
    }

    /// Whether the best member will take the lead from the one that has it.
    fn awaits_take_back(&self, scene: &Scene) -> bool {
        let Some(best) = self.best(scene) else { return false };
        let yields = |&leader: &MemberId| {
            let ranks = self.rank(scene, best).zip(self.rank(scene, leader));
            linked(scene, leader, best)
                && ranks.is_some_and(|(best, leader)| self.timing(scene).takes_back(best, leader))
        };
        scene.leaders().iter().any(yields) && !self.lab.board().is_held_back(best)
    }

    pub async fn act(&self, command: Command) -> Result<(), Cause> {
        command.run(self.lab).await?;
        self.settle(&command).await
    }

    /// Waits for the best member to lead, and gives it.
    async fn best_leads(&self) -> Result<MemberId, Cause> {
        let scene = self.lab.scene();
        let best = self.best(&scene).ok_or("no member can lead")?;
        if scene.leaders() != [best] {
            if !scene.leaders().is_empty() && !self.awaits_take_back(&scene) {
                return Err(format!(
                    "member {best} will not take the lead back; set `preempt` in the file, and undo \
                     any pause or handover"
                ));
            }
            self.say(&format!("waiting for member {best}, the highest, to take the lead")).await;
            let outcome = |scene: &Scene| self.at_rest(scene).filter(|_| scene.leaders() == [best]);
            self.expect(&format!("member {best} to lead"), self.damping(), outcome).await?;
        }
        Ok(best)
    }
}
