//! One textbook election, set up by a student, an exercise or a comparison.

use std::time::Duration;

use hustings_core::textbook::Variant;
use hustings_core::{Algorithm, Level, Listed, MemberId};
use hustings_sim::{Convention, CountError, Election};
use serde::Deserialize;

use super::Run;
use super::recording::recording;
use crate::page::{Note, ms};

/// More members would not fit the picture.
pub const MAX_MEMBERS: u32 = 25;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Setup {
    pub algorithm: Algorithm,
    /// In ring order.
    pub ids: Vec<MemberId>,
    #[serde(default)]
    pub dead: Vec<MemberId>,
    /// Those that start an election, all at once.
    pub notices: Vec<MemberId>,
    #[serde(default)]
    pub counting: Counting,
    #[serde(default)]
    pub rules: Vec<Rule>,
}

/// A [`Convention`], as a request names it.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Counting {
    #[default]
    Textbook,
    Sent,
    Everyone,
    Delivered,
}

/// A variant that some courses teach.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Rule {
    BestCase,
    LowestWins,
    SingleTimeout,
}

impl Setup {
    fn election(&self, dropped: &[usize]) -> Election {
        let has = |rule| self.rules.contains(&rule);
        Election {
            algorithm: self.algorithm,
            ids: self.ids.clone(),
            crashed: self.dead.clone(),
            initiators: self.notices.clone(),
            convention: match self.counting {
                Counting::Textbook => Convention::Textbook,
                Counting::Sent => Convention::Sent,
                Counting::Everyone => Convention::Everyone,
                Counting::Delivered => Convention::Delivered,
            },
            variant: Variant {
                best_case: has(Rule::BestCase),
                lowest_wins: has(Rule::LowestWins),
                single_timeout: has(Rule::SingleTimeout),
            },
            dropped: dropped.into(),
        }
    }

    /// Runs it, with the messages at these places lost.
    pub fn run(&self, dropped: &[usize]) -> Result<Run, String> {
        let election = self.election(dropped);
        let run = || {
            election.check(MAX_MEMBERS as usize)?;
            Ok((election.count()?, election.trace()?))
        };
        let (count, trace) = run().map_err(|error: CountError| error.to_string())?;
        let mut recording = recording(&trace);
        let (total, delays) = (count.messages.total, count.delays);
        let result = match count.leader {
            Some(leader) => format!("{leader} wins, and all know it at t = {delays}."),
            None => "The members do not agree on a winner.".into(),
        };
        recording.summary = format!("{result} {} bytes are sent.", count.bytes);
        let remark =
            |at, text| Note { kind: "remark".into(), ..Note::new(at, None, Level::Info, text) };
        recording.notes.insert(0, remark(0.0, self.describe(&election)));
        if recording.caveat.is_none() {
            let end = ms(Duration::from_micros(trace.end_us));
            recording.notes.push(remark(end, format!("{result} Messages in all: {total}.")));
        }
        recording.timeline = None;
        Ok(Run { lockstep: true, ..recording.into() })
    }

    /// The start and the rules, which are all that a student needs to work the run out.
    fn describe(&self, election: &Election) -> String {
        let dead = match &self.dead[..] {
            [] => None,
            [one] => Some(format!("{one} is dead.")),
            many => Some(format!("{} are dead.", Listed(many))),
        };
        let start = match &self.notices[..] {
            [one] => format!("{one} starts an election."),
            many if many.len() == election.live().len() => "All who live start at once.".into(),
            many => format!("{} start at once.", Listed(many)),
        };
        let rules = self.rules.iter().map(|rule| match rule {
            Rule::BestCase => {
                "The member next in line does not ask a coordinator it knows is dead."
            }
            Rule::LowestWins => "The lowest id wins.",
            Rule::SingleTimeout => "One timeout serves for both waits.",
        });
        let times =
            format!("A message takes 1 delay, and a wait for an answer {}.", Election::TIMEOUT);
        let counting = (!self.dead.is_empty() || !election.dropped.is_empty()).then_some(
            if election.counts_the_dead() {
                "A send that fails counts too."
            } else {
                "A send that fails does not count."
            },
        );
        let opening = dead.as_deref().into_iter().chain([&*start]).chain(rules);
        opening.chain([&*times]).chain(counting).collect::<Vec<_>>().join(" ")
    }
}
