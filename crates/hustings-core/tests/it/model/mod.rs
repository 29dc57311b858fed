//! Exhaustive checks of the real code within small bounds. `--nocapture` shows the state counts.

mod lease;
mod nomination;

use std::fmt::Debug;
use std::hash::Hash;

use stateright::{Checker, Model};

/// Visits every state, and gives the names of the properties that some state was found for: those
/// that should always hold and do not, and those that should sometimes hold and do.
fn discoveries<M>(model: M) -> Vec<&'static str>
where
    M: Model + Debug + Send + Sync + 'static,
    M::State: Hash + Clone + PartialEq + Debug + Send + Sync,
    M::Action: Clone + PartialEq + Debug,
{
    let name = format!("{model:?}");
    let checker = model.checker().threads(2).spawn_dfs().join();
    println!("{name}: {} states", checker.unique_state_count());
    let mut found: Vec<_> = checker.discoveries().into_iter().collect();
    found.sort_by_key(|&(property, _)| property);
    for (property, path) in found.iter().filter(|(property, _)| property.starts_with('P')) {
        println!("{property} is broken by {:?}", path.clone().into_actions());
    }
    found.into_iter().map(|(property, _)| property).collect()
}
