//! P2: each leadership has a term greater than every earlier one.

use hustings_core::Term;

use super::Promise;
use crate::world::World;

impl World {
    /// To be called when `index` starts duties.
    pub fn check_rising_terms(&mut self, index: usize, term: Term) {
        let last = std::mem::replace(&mut self.judge.term, term);
        if term <= last {
            let id = self.hosts[index].id;
            self.breach(Promise::P2, format!("{id} leads in term {term}, after term {last}"));
        }
    }
}
