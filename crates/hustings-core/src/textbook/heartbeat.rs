//! Heartbeats: how members know that the coordinator lives, and how two coordinators meet.

use super::node::{Node, Output, Phase};
use super::{Kind, Message};
use crate::{Bug, ElectionEvent, MemberId, Term};

impl Node {
    /// Sends HEARTBEAT to every other member: to higher ones too, or two sides would never meet.
    pub(super) fn send_heartbeats(&mut self) {
        let message = Message::new(Kind::Heartbeat, self.settings.id, self.term);
        let others = self.settings.members.iter().filter(|&&id| id != message.from);
        self.outputs.extend(others.map(|&to| Output::Send { to, message: message.clone() }));
    }

    pub(super) fn hear_heartbeat(&mut self, from: MemberId, term: Term) {
        if self.settings.outranks(from, self.settings.id) {
            self.hear_higher(from, term);
        } else {
            self.hear_lower(from, term);
        }
    }

    fn hear_higher(&mut self, from: MemberId, term: Term) {
        let follows = match self.phase {
            Phase::Leading { .. } => {
                // The higher of the two holds the election, so that there is only one.
                let message = Message::new(Kind::Heartbeat, self.settings.id, self.term);
                self.outputs.push_back(Output::Send { to: from, message });
                term > self.term
            }
            Phase::Following { .. } => self.winner == Some(from) || term > self.term,
            Phase::Waiting { .. } => term >= self.term,
            // The COORDINATOR was lost, unless this heartbeat is from before the election.
            Phase::Electing(election) => term >= election,
        };
        if follows {
            if matches!(self.phase, Phase::Electing(_)) {
                self.nominator.leave();
            }
            self.accept(from, term);
        }
    }

    fn hear_lower(&mut self, from: MemberId, term: Term) {
        match self.phase {
            // This member's own coordinator hears it too.
            Phase::Following { .. } => {}
            Phase::Leading { .. } if self.planted.is(Bug::IgnoresLowerCoordinator) => {}
            // It was sent before this member's COORDINATOR arrived.
            Phase::Leading { .. } if term < self.term && self.is_straggler(term) => {}
            Phase::Electing(_) => self.join(term.plus(1)),
            Phase::Leading { .. } | Phase::Waiting { .. } => {
                self.join(term.plus(1));
                self.tell(ElectionEvent::OutranksCoordinator { coordinator: from });
                self.start_election();
            }
        }
    }
}
