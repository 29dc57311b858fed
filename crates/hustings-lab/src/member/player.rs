//! Who plays a member under the textbook engine: the built-in node, or a student's program.

use hustings::harness::Standing;
use hustings_core::textbook::{Message, Node, Output};
use hustings_core::{ElectionEvent, Event, Instant, MemberId, Term};

/// Something that a player does.
pub enum Step {
    /// It sends a message.
    Send(MemberId, Message),
    /// From now on it acts as the coordinator of this term, or not at all.
    Lead(Option<Term>),
    /// A line of the story.
    Tell(Term, Event),
}

/// Runs an election algorithm for one member. No call may block.
pub trait Player: Send {
    /// Takes a message that has been checked. False if it is not yet there to take it.
    fn handle_message(&mut self, now: Instant, message: Message) -> bool;

    /// Starts an election.
    fn handle_election(&mut self, now: Instant);

    /// Does what is due, and gives all that it has done since the last call.
    fn advance(&mut self, now: Instant) -> Vec<Step>;

    /// When `advance` is next due.
    fn next_wake(&self) -> Option<Instant>;

    /// Its part, and whom it takes for the coordinator.
    fn standing(&self) -> Standing;

    /// The term to remember through a crash.
    fn decided_term(&self) -> Term;

    /// What it has done wrong.
    fn mistakes(&self) -> Vec<String>;
}

impl Player for Node {
    fn handle_message(&mut self, now: Instant, message: Message) -> bool {
        Self::handle_message(self, now, message).is_ok()
    }

    fn handle_election(&mut self, now: Instant) {
        Self::handle_election(self, now);
    }

    fn advance(&mut self, now: Instant) -> Vec<Step> {
        self.handle_timeout(now);
        let step = |output| match output {
            Output::Send { to, message } => Some(Step::Send(to, message)),
            Output::Lead(term) => Some(Step::Lead(term)),
            // The member tells of its recovery itself, whoever plays it.
            Output::Event { event: ElectionEvent::Recovered, .. } => None,
            Output::Event { term, event } => Some(Step::Tell(term, event.into())),
        };
        std::iter::from_fn(|| self.poll_output()).filter_map(step).collect()
    }

    fn next_wake(&self) -> Option<Instant> {
        self.poll_timeout()
    }

    fn standing(&self) -> Standing {
        Standing { state: self.state(), leader: self.coordinator(), term: self.term() }
    }

    fn decided_term(&self) -> Term {
        Self::decided_term(self)
    }

    fn mistakes(&self) -> Vec<String> {
        Vec::new()
    }
}
