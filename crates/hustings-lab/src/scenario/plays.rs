//! The scenarios.

use futures_util::future::try_join_all;
use hustings_core::{Listed, MemberId};

use super::Director;
use crate::command::{Command, minority};
use crate::control::Cause;

#[derive(Clone, Copy)]
pub enum Scenario {
    Cascade,
    Split,
    Student,
}

impl std::str::FromStr for Scenario {
    type Err = Cause;

    fn from_str(name: &str) -> Result<Self, Cause> {
        match name {
            "cascade" => Ok(Self::Cascade),
            "split" => Ok(Self::Split),
            "student" => Ok(Self::Student),
            _ => Err(format!("there is no scenario {name:?}; use cascade, split or student")),
        }
    }
}

impl Director<'_> {
    pub async fn play(&self, scenario: Scenario) -> Result<(), Cause> {
        match scenario {
            Scenario::Cascade => self.cascade().await,
            Scenario::Split => self.split().await,
            Scenario::Student => self.student().await,
        }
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

    async fn crash_at_once(&self, ids: &[MemberId]) -> Result<(), Cause> {
        let crashes: Vec<_> = ids.iter().map(|&id| Command::Crash(id)).collect();
        let Some((last, others)) = crashes.split_last() else { return Ok(()) };
        try_join_all(crashes.iter().map(|crash| crash.run(self.lab))).await?;
        for crash in others {
            self.say(&crash.describe()).await;
        }
        self.settle(last).await
    }

    /// Two leaders crash in turn, and the first comes back and takes the lead.
    async fn cascade(&self) -> Result<(), Cause> {
        let first = self.reset(if self.lab.scene().quorum { 5 } else { 3 }).await?;
        self.act(Command::Crash(first)).await?;
        let second = self.best_leads().await?;
        self.act(Command::Crash(second)).await?;
        self.best_leads().await?;
        self.act(Command::Recover(vec![first])).await?;
        self.best_leads().await?;
        self.act(Command::Recover(vec![second])).await
    }

    /// The leader is cut off with a minority, members crash and recover at once, and all heals.
    async fn split(&self) -> Result<(), Cause> {
        let first = self.reset(3).await?;
        let outcome = async {
            self.act(Command::Partition(minority(&self.lab.scene()))).await?;
            let second = if self.lab.scene().quorum {
                self.one_at_a_time()?;
                self.best_leads().await?
            } else {
                *self.lab.scene().leaders().first().ok_or("the larger side has no coordinator")?
            };
            self.crash_at_once(&[first, second]).await?;
            self.act(Command::Recover(vec![first, second])).await
        };
        let outcome = outcome.await;
        outcome.and(self.act(Command::Heal).await)?;
        self.best_leads().await.map(drop)
    }

    /// Has each student's node win, lead, be asked, give way and recover.
    async fn student(&self) -> Result<(), Cause> {
        // Only a member that has been heard is known to be a student's.
        self.reset(1).await?;
        let students = self.lab.scene().ids(|member| member.program.is_some());
        if students.is_empty() {
            let start = "hustings demo --textbook --replace N -- PROGRAM";
            return Err(format!("no program plays a member; start one with `{start}`"));
        }
        for &id in &students {
            let scene = self.lab.scene();
            let (higher, lower) = (scene.ids(|it| it.id > id), scene.ids(|it| it.id < id));
            self.crash_at_once(&higher).await?;
            self.say(&format!("watching member {id} lead")).await;
            self.watch(scene.lease_ms).await?;
            if let Some(&lowest) = lower.first() {
                self.act(Command::Elect(lowest)).await?;
            }
            if !higher.is_empty() {
                self.act(Command::Recover(higher)).await?;
            }
            self.act(Command::Crash(id)).await?;
            self.act(Command::Recover(vec![id])).await?;
            self.await_verdicts().await?;
        }
        self.say(&format!("{} kept every rule", Listed(&students))).await;
        Ok(())
    }
}
