//! Commands that wait for their outcome and judge it, and the scenarios made of them.

use std::time::Duration;

use hustings_core::{Listed, MemberId};
use tokio::sync::mpsc;

use crate::Lab;
use crate::command::{Command, minority};
use crate::control::Cause;
use crate::page::{Look, Ms, Scene, ms};

/// An outcome must last this long, by the word of every member that is up.
const STEADY: Ms = 150.0;
/// What is allowed beyond the protocol's own waits, for a busy host.
const SLACK: Ms = 15_000.0;
/// A member that has flapped waits up to this many times `preempt` to take the lead back.
const MOST_DAMPING: f64 = 64.0;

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
        let line = match outcome.and_then(|()| self.one_at_a_time()) {
            Ok(()) => "ok: never two leaders\n".to_owned(),
            Err(cause) => format!("failed: {cause}\n"),
        };
        let _ = self.lines.send(line).await;
    }

    fn one_at_a_time(&self) -> Result<(), Cause> {
        let timeline = self.lab.board().timeline(self.lab.now());
        let mut overlaps = timeline.overlaps.into_iter().filter(|it| it.certain);
        // One that was already under way is ended by a heal, which has then done its job.
        match overlaps.find(|it| it.start >= self.began || it.end.is_none()) {
            Some(overlap) => Err(overlap.text),
            None => Ok(()),
        }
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
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        let leaders = self.lab.scene().leaders();
        Err(format!("waited {:.0} s for {what}; now led by {}", limit / 1000.0, Listed(&leaders)))
    }

    /// Who should lead once all is quiet (P4).
    fn best(&self, scene: &Scene) -> Option<MemberId> {
        let rank = |id: MemberId| Some((self.lab.peers[&id].priority?, id));
        electable(scene).into_iter().filter_map(rank).max().map(|(_, id)| id)
    }

    /// The outcome in words, if the cluster has come to rest as P3 promises.
    fn at_rest(&self, scene: &Scene) -> Option<String> {
        let (leaders, electable) = (scene.leaders(), electable(scene));
        if self.best(scene).is_none() {
            let seen = scene.members.iter().any(|member| member.look != Look::Lost);
            let unled = scene.members.iter().all(|member| member.follows.is_none());
            return (seen && unled && leaders.is_empty())
                .then(|| "nobody leads, since no majority is in reach".into());
        }
        let hears = |id, leader| linked(scene, id, leader);
        let agrees = |member: &crate::page::Member| match member.look {
            Look::Leader => electable.contains(&member.id),
            Look::Follower | Look::Candidate | Look::Starting
                if leaders.iter().any(|&it| hears(member.id, it)) =>
            {
                member.look == Look::Follower
                    && member.follows.is_some_and(|it| leaders.contains(&it))
            }
            look => scene.quorum || !look.is_up(),
        };
        let apart = leaders.iter().all(|&a| leaders.iter().all(|&b| a == b || !hears(a, b)));
        let leader = scene.member(*leaders.last()?)?;
        let words = match leaders.len() {
            1 => format!("member {} leads in term {}", leader.id, leader.term),
            _ => format!("{} all lead", Listed(&leaders)),
        };
        let timeline = self.lab.board().timeline(self.lab.now());
        let proven = leaders.len() == 1 || timeline.overlaps.iter().any(|it| it.end.is_none());
        (apart && proven && scene.members.iter().all(agrees)).then_some(words)
    }

    /// Waits for the cluster to come to rest after a command that has been run.
    pub async fn settle(&self, command: &Command) -> Result<(), Cause> {
        self.say(&command.describe()).await;
        let outcome = |scene: &Scene| self.at_rest(scene).filter(|_| command.shows_in(scene));
        self.expect("the members to agree on a leader", 0.0, outcome).await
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
            self.say(&format!("waiting for member {best}, the highest, to take the lead")).await;
            let preempt =
                self.lab.preempt.ok_or("with preempt = \"never\" no member takes the lead back")?;
            let outcome = |scene: &Scene| self.at_rest(scene).filter(|_| scene.leaders() == [best]);
            self.expect(&format!("member {best} to lead"), MOST_DAMPING * ms(preempt), outcome)
                .await?;
        }
        Ok(best)
    }

    /// Undoes whatever was done before.
    async fn reset(&self, voters: usize) -> Result<MemberId, Cause> {
        let scene = self.lab.scene();
        if scene.ids(|member| member.votes).len() < voters {
            return Err(format!("this scenario needs {voters} voters or more"));
        }
        if !scene.cuts.is_empty() {
            self.act(Command::Heal).await?;
        }
        let down = scene.ids(|member| !member.look.is_up());
        if down.is_empty() {
            self.expect("a leader", 0.0, |scene| self.at_rest(scene)).await?;
        } else {
            self.act(Command::Recover(down)).await?;
        }
        self.best_leads().await
    }

    /// Two leaders crash in turn, and the first comes back and takes the lead.
    pub async fn cascade(&self) -> Result<(), Cause> {
        let first = self.reset(5).await?;
        self.act(Command::Crash(first)).await?;
        let second = self.best_leads().await?;
        self.act(Command::Crash(second)).await?;
        self.best_leads().await?;
        self.act(Command::Recover(vec![first])).await?;
        self.best_leads().await?;
        self.act(Command::Recover(vec![second])).await
    }

    /// The leader is cut off with a minority, members crash and recover at once, and all heals.
    pub async fn split(&self) -> Result<(), Cause> {
        let first = self.reset(3).await?;
        self.act(Command::Partition(minority(&self.lab.scene()))).await?;
        let outcome = async {
            self.one_at_a_time()?;
            let second = self.best_leads().await?;
            let crashes = [Command::Crash(first), Command::Crash(second)];
            tokio::try_join!(crashes[0].run(self.lab), crashes[1].run(self.lab))?;
            self.say(&crashes[0].describe()).await;
            self.settle(&crashes[1]).await?;
            self.act(Command::Recover(vec![first, second])).await
        };
        let outcome = outcome.await;
        outcome.and(self.act(Command::Heal).await)?;
        self.best_leads().await.map(drop)
    }
}
