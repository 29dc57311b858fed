//! The three algorithms from one start: the highest member is dead.

use hustings_api::Plain;
use hustings_core::{Algorithm, MemberId};
use serde::Deserialize;

use super::Run;
use super::election::{MAX_MEMBERS, Setup};

/// The sizes that the static site holds.
const RECORDED_SIZES: [u32; 10] = [2, 3, 4, 5, 6, 7, 8, 10, 16, MAX_MEMBERS];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Query {
    nodes: u32,
    starter: Starter,
    order: Order,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Starter {
    Lowest,
    Highest,
    All,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
enum Order {
    Rising,
    Falling,
}

/// The queries that the static site answers.
pub fn recorded() -> impl Iterator<Item = String> {
    RECORDED_SIZES.into_iter().flat_map(|nodes| {
        ["lowest", "highest", "all"].into_iter().flat_map(move |starter| {
            ["rising", "falling"].map(|it| format!("nodes={nodes}&starter={starter}&order={it}"))
        })
    })
}

pub fn compare(query: &str) -> Result<Vec<Run>, String> {
    let Query { nodes, starter, order } =
        serde_urlencoded::from_str(query).map_err(|error| Plain(&error.to_string()).to_string())?;
    if !(2..=MAX_MEMBERS).contains(&nodes) {
        return Err(format!(
            "compare 2 to {MAX_MEMBERS} members here; `hustings sim compare` takes more"
        ));
    }
    let mut ids: Vec<_> = (1..=nodes).map(MemberId).collect();
    if order == Order::Falling {
        ids.reverse();
    }
    let starters = match starter {
        Starter::Lowest => 1..2,
        Starter::Highest => nodes - 1..nodes,
        Starter::All => 1..nodes,
    };
    let (dead, notices) = (vec![MemberId(nodes)], starters.map(MemberId).collect());
    let setup = Setup { ids, dead, notices, ..Setup::default() };
    let run = |algorithm| {
        let mut run = Setup { algorithm, ..setup.clone() }.run(&[])?;
        run.recording.flights.retain(|it| it.flight.kind != "ack");
        Ok(run)
    };
    Algorithm::ALL.into_iter().map(run).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lessons::Sent;

    #[test]
    fn a_comparison_counts_as_the_textbooks_do_and_still_shows_sends_to_the_dead() {
        let runs = compare("nodes=6&starter=lowest&order=rising").unwrap();
        let count = |wanted: fn(&&Sent) -> bool| -> Vec<_> {
            runs.iter().map(|run| run.recording.flights.iter().filter(wanted).count()).collect()
        };
        assert_eq!(count(|it| it.counted), [29, 10, 14]);
        assert_eq!(count(|it| it.flight.arrived.is_none()), [5, 1, 1]);
        assert!(compare("nodes=26&starter=all&order=rising").unwrap_err().contains("2 to 25"));
    }
}
