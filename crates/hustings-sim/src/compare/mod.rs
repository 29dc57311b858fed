//! The three algorithms on the same faults, as the cluster grows.

mod plot;

use std::fmt::Write;

use hustings_core::textbook::Variant;
use hustings_core::{Algorithm, MemberId};
use serde::Serialize;

use crate::{Convention, Count, CountError, Election};

/// One kind of election, to be counted under each algorithm at each size.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Comparison {
    /// The numbers of members.
    pub sizes: Vec<u32>,
    /// How many members are down: those that would otherwise win.
    pub down: u32,
    /// Who starts.
    pub starters: Starters,
    /// Whether ids fall in the ring's direction of travel.
    pub falling: bool,
    /// What counts as a message.
    pub convention: Convention,
    /// The points on which books differ.
    pub variant: Variant,
}

/// Which of the live members start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Starters {
    /// The one with the lowest id.
    Lowest,
    /// The one with the highest id.
    Highest,
    /// All at once.
    All,
}

/// What a [`Comparison`] counted.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Results {
    /// The election, in words.
    pub title: String,
    /// By rising size, then by algorithm.
    pub rows: Vec<Row>,
}

/// One algorithm at one size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Row {
    /// The number of members, live or not.
    pub nodes: u32,
    /// The algorithm.
    pub algorithm: Algorithm,
    /// What its election cost.
    #[serde(flatten)]
    pub count: Count,
}

impl Comparison {
    /// Runs every election, once all have been checked.
    ///
    /// # Errors
    /// A size that is past the limits, or that leaves nobody alive.
    pub fn run(&self) -> Result<Results, CountError> {
        let mut sizes = self.sizes.clone();
        sizes.sort_unstable();
        sizes.dedup();
        let mut elections = Vec::new();
        for nodes in sizes {
            let (count, limit) = (nodes as usize, Election::MAX_MEMBERS);
            if count > limit {
                return Err(CountError::TooMany { count, limit });
            }
            for algorithm in Algorithm::ALL {
                let election = self.election(algorithm, nodes);
                election.check(limit)?;
                elections.push((nodes, election));
            }
        }
        let rows = elections.into_iter().map(|(nodes, election)| {
            Ok(Row { nodes, algorithm: election.algorithm, count: election.count()? })
        });
        Ok(Results { title: self.title(), rows: rows.collect::<Result<_, _>>()? })
    }

    fn election(&self, algorithm: Algorithm, nodes: u32) -> Election {
        let mut ids: Vec<_> = (1..=nodes).map(MemberId).collect();
        let down = self.down.min(nodes) as usize;
        let (live, crashed) = if self.variant.lowest_wins {
            (&ids[down..], &ids[..down])
        } else {
            ids.split_at(ids.len() - down)
        };
        let initiators = match self.starters {
            Starters::Lowest => live.first().into_iter().copied().collect(),
            Starters::Highest => live.last().into_iter().copied().collect(),
            Starters::All => live.to_vec(),
        };
        let crashed = crashed.to_vec();
        if self.falling {
            ids.reverse();
        }
        let Self { convention, variant, .. } = *self;
        Election { algorithm, ids, crashed, initiators, convention, variant, dropped: Vec::new() }
    }

    fn title(&self) -> String {
        let Variant { best_case, lowest_wins, single_timeout } = self.variant;
        let top = if lowest_wins { "lowest" } else { "highest" };
        let down = match self.down {
            0 => "No member is down".into(),
            1 => format!("The {top} member is down"),
            count => format!("The {top} {count} members are down"),
        };
        let starters = match (self.starters, lowest_wins) {
            (Starters::Lowest, false) => "the lowest starts",
            (Starters::Lowest, true) => "the lowest live one starts",
            (Starters::Highest, false) => "the highest live one starts",
            (Starters::Highest, true) => "the highest starts",
            (Starters::All, _) => "all start",
        };
        let options = [
            (lowest_wins, "; the lowest id wins"),
            (best_case, "; no starter asks the dead coordinator"),
            (single_timeout, "; both waits are equal"),
        ];
        let options: String = options.iter().filter(|it| it.0).map(|it| it.1).collect();
        let order = if self.falling { "fall" } else { "rise" };
        format!("{down}, {starters}, and ids {order} round the ring{options}")
    }
}

impl Results {
    /// The rows as CSV, under a header.
    #[must_use]
    pub fn csv(&self) -> String {
        let mut text = "nodes,algorithm,election,ok,coordinator,messages,bytes,delays\n".to_owned();
        for Row { nodes, algorithm, count: Count { messages, bytes, delays, .. } } in &self.rows {
            let crate::Messages { election, ok, coordinator, total } = messages;
            let _ = writeln!(
                text,
                "{nodes},{algorithm},{election},{ok},{coordinator},{total},{bytes},{delays}"
            );
        }
        text
    }

    /// Plots of messages and of time against size, as an SVG file.
    #[must_use]
    pub fn svg(&self) -> String {
        plot::draw(self)
    }
}
