//! P1 and P2 on three real nodes. Presence and ballots never arrive and anyone may stand at any
//! time, so only the lease rules protect them. Any message may arrive at any later time, or never.

use std::sync::Arc;
use std::time::Duration;

use hustings_core::{
    Boot, Instant, Listing, MemberId, Message, Node, Order, Output, Planted, Report, Request,
    Settings, Stamp, Stored, Term, Ticket, Voters,
};
use stateright::{Model, Property};

use super::discoveries;

const LEASE: Duration = Duration::from_secs(1);
const TICK: Duration = Duration::from_millis(500);
const IDS: [MemberId; 3] = [MemberId(0), MemberId(1), MemberId(2)];

/// How often each thing may still happen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Budget {
    stands: u8,
    deliveries: u8,
    ticks: u8,
    resignations: u8,
    restarts: u8,
}

#[derive(Debug)]
struct Cluster(Budget, Planted);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Host {
    node: Node,
    disk: Stored,
    will: Option<Ticket>,
    /// The job's term, when it is killed, and whether it has been asked to stop.
    job: Option<(Term, Instant, bool)>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct State {
    now: Instant,
    hosts: Vec<Arc<Host>>,
    /// Receiver, sender and message, in order. Delivery leaves a message here, so it may repeat.
    sent: Vec<(usize, usize, Arc<[u8]>)>,
    terms: Vec<Term>,
    overlap: bool,
    left: Budget,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Action {
    Stand(usize),
    Deliver(usize),
    Tick,
    Resign(usize),
    JobEnds(usize),
    /// The host, and whether its warden sends the last will.
    Restart(usize, bool),
}

impl Cluster {
    fn boot(&self, index: usize, now: Instant, disk: Stored) -> Host {
        let settings =
            Settings { planted: self.1, ..Settings::new(IDS[index], IDS.map(Listing::new).into()) };
        let mut node = Node::new(now, settings, Some(disk), Boot(now.0 + 1)).unwrap();
        node.handle_report(now, Report::Ready { overrun: Duration::ZERO });
        Host { node, disk, will: None, job: None }
    }
}

impl State {
    fn post(&mut self, to: usize, from: usize, message: &Message) {
        let letter = (to, from, postcard::to_allocvec(message).unwrap().into());
        if let Err(place) = self.sent.binary_search(&letter) {
            self.sent.insert(place, letter);
        }
    }

    /// Gives one host an input, and carries out what follows.
    fn drive(&mut self, index: usize, input: impl FnOnce(&mut Host, Instant)) {
        let (mut host, now) = (Host::clone(&self.hosts[index]), self.now);
        input(&mut host, now);
        while let Some(output) = host.node.poll_output() {
            match output {
                Output::Send {
                    message: Message::Presence { .. } | Message::Ballot { .. }, ..
                } => {}
                Output::Send { to, message } => self.post(to.0 as usize, index, &message),
                Output::Store(stored) => {
                    host.disk = stored;
                    host.node.handle_stored(now, true);
                }
                Output::Will { ticket, .. } => host.will = Some(ticket),
                Output::Order(Order::Start { term, deadline }) => {
                    self.overlap |=
                        self.hosts.iter().any(|it| it.job.is_some_and(|(_, end, _)| now < end));
                    self.terms.push(term);
                    host.job = Some((term, deadline.kill_at, false));
                }
                Output::Order(Order::Extend { deadline, .. }) => {
                    host.job.iter_mut().for_each(|job| job.1 = deadline.kill_at);
                }
                Output::Order(Order::Stop { .. }) => {
                    host.job.iter_mut().for_each(|job| job.2 = true);
                }
                _ => {}
            }
        }
        self.hosts[index] = Arc::new(host);
    }

    fn tick(&mut self, by: Duration) {
        self.now = self.now + by;
        for index in 0..IDS.len() {
            self.drive(index, |host, now| host.node.handle_timeout(now));
        }
    }
}

fn spend(budget: &mut u8) -> Option<()> {
    *budget = budget.checked_sub(1)?;
    Some(())
}

impl Model for Cluster {
    type State = State;
    type Action = Action;

    fn init_states(&self) -> Vec<State> {
        let voters = Voters::new(IDS, Stamp::default()).unwrap();
        let disk = Stored {
            ceiling: Term(0),
            lease: LEASE,
            stop_time: Duration::ZERO,
            voters,
            paused: false,
            roster: None,
        };
        let hosts =
            (0..IDS.len()).map(|index| Arc::new(self.boot(index, Instant(0), disk))).collect();
        let mut state = State {
            now: Instant(0),
            hosts,
            sent: vec![],
            terms: vec![],
            overlap: false,
            left: self.0,
        };
        state.tick(LEASE);
        vec![state]
    }

    fn actions(&self, state: &State, actions: &mut Vec<Action>) {
        // The members are alike, so it loses nothing to have the first stand first.
        if state.left.stands == self.0.stands {
            return actions.push(Action::Stand(0));
        }
        actions.push(Action::Tick);
        actions.extend((0..state.sent.len()).map(Action::Deliver));
        for (index, host) in state.hosts.iter().enumerate() {
            actions.extend([Action::Stand(index), Action::Restart(index, false)]);
            actions.extend(host.will.map(|_| Action::Restart(index, true)));
            actions.extend(
                host.job
                    .map(|job| if job.2 { Action::JobEnds(index) } else { Action::Resign(index) }),
            );
        }
    }

    fn next_state(&self, before: &State, action: Action) -> Option<State> {
        let mut state = before.clone();
        let ask = |request| |host: &mut Host, now| host.node.handle_request(now, request).unwrap();
        match action {
            Action::Stand(index) => {
                spend(&mut state.left.stands)?;
                state.drive(index, ask(Request::Stand));
            }
            Action::Deliver(letter) => {
                spend(&mut state.left.deliveries)?;
                let (to, from, bytes) = &before.sent[letter];
                let message = postcard::from_bytes(bytes).unwrap();
                state.drive(*to, |host, now| host.node.handle_message(now, IDS[*from], message));
            }
            Action::Tick => {
                spend(&mut state.left.ticks)?;
                state.tick(TICK);
            }
            Action::Resign(index) => {
                spend(&mut state.left.resignations)?;
                state.drive(index, ask(Request::Resign));
            }
            Action::JobEnds(index) => state.drive(index, |host, now| {
                let (term, ..) = host.job.take().unwrap();
                host.node.handle_report(now, Report::Gone { term, clean: true });
            }),
            Action::Restart(index, with_will) => {
                spend(&mut state.left.restarts)?;
                if let Some(ticket) = state.hosts[index].will.filter(|_| with_will) {
                    (0..IDS.len()).for_each(|to| state.post(to, index, &Message::Will(ticket)));
                }
                state.drive(index, |host, now| *host = self.boot(index, now, host.disk));
            }
        }
        (state.hosts != before.hosts || state.sent != before.sent).then_some(state)
    }

    fn properties(&self) -> Vec<Property<Self>> {
        vec![
            Property::always("P1", |_, state: &State| !state.overlap),
            Property::always("P2", |_, state: &State| state.terms.is_sorted_by(|a, b| a < b)),
            Property::sometimes("a failover", |_, state: &State| state.terms.len() > 1),
        ]
    }
}

const TWO_TERMS: Budget =
    Budget { stands: 2, deliveries: 5, ticks: 2, resignations: 0, restarts: 0 };
const RESIGNATION: Budget = Budget { ticks: 1, resignations: 1, ..TWO_TERMS };
const RESTART: Budget = Budget { deliveries: 4, restarts: 1, ..TWO_TERMS };

#[test]
fn no_schedule_gives_two_leaders_or_a_term_that_does_not_rise() {
    // Set HUSTINGS_MODEL_EXTRA to add that many deliveries and ticks to each bound.
    let extra = std::env::var("HUSTINGS_MODEL_EXTRA").map_or(0, |extra| extra.parse().unwrap());
    for budget in [TWO_TERMS, RESIGNATION, RESTART] {
        let budget =
            Budget { deliveries: budget.deliveries + extra, ticks: budget.ticks + extra, ..budget };
        assert_eq!(discoveries(Cluster(budget, Planted::default())), ["a failover"]);
    }
}

#[cfg(feature = "planted")]
#[test]
fn planted_bugs_are_found() {
    use hustings_core::Bug;
    let short = |budget| Budget { deliveries: 4, ..budget };
    for (bug, budget, broken) in [
        (Bug::LateStart, short(TWO_TERMS), "P1"),
        (Bug::NoTermCheck, short(TWO_TERMS), "P2"),
        (Bug::EarlyRelease, Budget { ticks: 0, ..RESIGNATION }, "P1"),
    ] {
        assert!(discoveries(Cluster(budget, Planted::new(bug))).contains(&broken), "{bug:?}");
    }
}
