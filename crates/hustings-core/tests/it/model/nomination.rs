//! Each algorithm with any starters, every order of delivery, and one death at any moment. As the
//! textbooks assume, no message is lost and no wait runs out while one is on its way.

use std::time::Duration;

use hustings_core::{
    Algorithm, Ballot, Field, Instant, MemberId, Nominator, Rank, Seat, Step, Waits,
};
use stateright::{Model, Property};

use super::discoveries;

const WAITS: Waits = Waits { answer: Duration::from_secs(2), result: Duration::from_secs(5) };

#[derive(Debug)]
struct Election {
    algorithm: Algorithm,
    /// In ring order.
    ids: &'static [u32],
    starters: u8,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct State {
    now: Instant,
    /// Each member's part, and whom it takes for the winner. `None` once it is dead.
    members: Vec<Option<(Nominator, Option<MemberId>)>>,
    /// Receiver, sender and ballot, in order.
    flying: Vec<(usize, usize, Vec<u8>)>,
    started: u8,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Action {
    Start(usize),
    Deliver(usize),
    Die(usize),
    Wait(Instant),
}

impl State {
    fn next_timeout(&self) -> Option<Instant> {
        self.members.iter().flatten().filter_map(|(nominator, _)| nominator.poll_timeout()).min()
    }
}

impl Election {
    fn drive(
        &self,
        state: &mut State,
        own: usize,
        input: impl FnOnce(&mut Nominator, &Field<'_>, &mut Vec<Step>),
    ) {
        let Some((nominator, winner)) = &mut state.members[own] else { return };
        let seat = |&id| Seat { rank: Rank { priority: 0, id: MemberId(id) }, open: true };
        let seats: Vec<_> = self.ids.iter().map(seat).collect();
        let mut steps = Vec::new();
        input(nominator, &Field { seats: &seats, own, waits: WAITS, now: state.now }, &mut steps);
        for step in steps {
            match step {
                Step::Send(to, ballot) => {
                    let to = self.ids.iter().position(|&id| id == to.0).unwrap();
                    state.flying.push((to, own, postcard::to_allocvec(&ballot).unwrap()));
                }
                Step::Decided(id) => *winner = Some(id),
                Step::Tell(_) => {}
            }
        }
        state.flying.retain(|&(to, ..)| state.members[to].is_some());
        state.flying.sort();
    }

    fn is_over(state: &State) -> bool {
        state.started > 0 && state.flying.is_empty() && state.next_timeout().is_none()
    }

    /// A winner that died after it was heard is still the winner: its silence starts the next election.
    fn is_right(&self, state: &State) -> bool {
        let living = self.ids.iter().zip(&state.members).filter(|(_, member)| member.is_some());
        let best = [living.map(|(id, _)| id).max(), self.ids.iter().max()];
        state
            .members
            .iter()
            .flatten()
            .all(|(_, winner)| best.contains(&winner.as_ref().map(|id| &id.0)))
    }
}

impl Model for Election {
    type State = State;
    type Action = Action;

    fn init_states(&self) -> Vec<State> {
        let members = vec![Some((Nominator::new(self.algorithm), None)); self.ids.len()];
        vec![State { now: Instant(0), members, flying: Vec::new(), started: 0 }]
    }

    fn actions(&self, state: &State, actions: &mut Vec<Action>) {
        // An acknowledgement only cancels a wait, so when it arrives makes no difference.
        let is_ack = |bytes: &[u8]| matches!(postcard::from_bytes(bytes), Ok(Ballot::Ack(_)));
        if let Some(letter) = state.flying.iter().position(|(_, _, bytes)| is_ack(bytes)) {
            return actions.push(Action::Deliver(letter));
        }
        let everyone = 0..self.ids.len();
        actions.extend((0..state.flying.len()).map(Action::Deliver));
        if state.started < self.starters && state.now == Instant(0) {
            actions.extend(
                everyone.clone().filter(|&index| state.members[index].is_some()).map(Action::Start),
            );
        }
        if state.members.iter().all(Option::is_some) {
            actions.extend(everyone.map(Action::Die));
        }
        actions.extend(state.next_timeout().filter(|_| state.flying.is_empty()).map(Action::Wait));
    }

    fn next_state(&self, state: &State, action: Action) -> Option<State> {
        let mut state = state.clone();
        match action {
            Action::Start(own) => {
                state.started += 1;
                self.drive(&mut state, own, Nominator::start);
            }
            Action::Deliver(letter) => {
                let (own, from, bytes) = state.flying.remove(letter);
                let (from, ballot): (_, Ballot) =
                    (MemberId(self.ids[from]), postcard::from_bytes(&bytes).unwrap());
                self.drive(&mut state, own, |it, field, steps| {
                    it.handle_ballot(from, ballot, field, steps);
                });
            }
            Action::Die(own) => {
                state.members[own] = None;
                state.flying.retain(|&(to, ..)| to != own);
            }
            Action::Wait(until) => {
                state.now = until;
                (0..self.ids.len())
                    .for_each(|own| self.drive(&mut state, own, Nominator::handle_timeout));
            }
        }
        Some(state)
    }

    fn within_boundary(&self, state: &State) -> bool {
        state.now <= (WAITS.result * 5).into()
    }

    fn properties(&self) -> Vec<Property<Self>> {
        vec![
            Property::always("P3: it ends", |_, state: &State| {
                state.now <= (WAITS.result * 3).into()
            }),
            Property::always("P4: the highest wins", |election, state| {
                !Self::is_over(state) || election.is_right(state)
            }),
            Property::sometimes("an end", |_, state| Self::is_over(state)),
        ]
    }
}

#[test]
fn every_order_of_delivery_ends_with_the_highest_known_to_all() {
    for algorithm in Algorithm::ALL {
        for (ids, starters) in [(&[1, 2, 3][..], 3), (&[3, 2, 1], 3), (&[2, 4, 1, 3], 2)] {
            assert_eq!(discoveries(Election { algorithm, ids, starters }), ["an end"]);
        }
    }
}
