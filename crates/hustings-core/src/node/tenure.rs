//! The node as candidate and leader: standing, renewing, starting duties and letting go.

use super::eligibility::Keeper;
use super::herald::lull;
use super::voting::Question;
use super::{Life, Node, Tenure};
use crate::lease::{Bid, Candidate, Leader, Stage};
use crate::timing::millis;
use crate::{
    Boot, Bug, Cause, ElectionEvent, Grant, Heir, MemberId, Message, Order, Output, Phase, Refusal,
    Report, Stamp, Ticket, membership,
};

impl Node {
    pub(super) const fn office(&self) -> Option<&Leader> {
        match &self.tenure {
            Tenure::Leader(leader) => Some(leader),
            Tenure::None | Tenure::Candidate(_) => None,
        }
    }

    /// Takes a ticket and asks for the lease, if this member could act on it.
    pub(super) fn stand(&mut self, pinned: bool) {
        let votes = self.phase() == Phase::Voting
            || (self.context.bug(Bug::NoQuietForSelf) && !self.is_blank());
        let ready = self.tenure == Tenure::None
            && matches!(self.keeper, Keeper::Ready { .. })
            && self.bar().is_none();
        if !(votes && ready && self.disk_covers_next_term()) {
            return;
        }
        (self.highest, self.vouched) = (self.highest.plus(1), false);
        let boot = if self.context.bug(Bug::NoBootNonce) { Boot(0) } else { self.context.boot };
        let ticket = Ticket { term: self.highest, id: self.context.id(), boot };
        let late_grace = self.context.settings.timing.late_grace();
        let bid = Bid { ticket, stop_time: self.stop_time(), late_grace, pinned };
        self.tenure = Tenure::Candidate(Candidate::new(&self.context, bid, self.voters));
        self.context.tell(ElectionEvent::Standing { for_term: ticket.term });
        self.advance_tenure();
    }

    pub(super) fn hear_answer(&mut self, from: MemberId, answer: Result<Grant, Refusal>) {
        match (answer, &mut self.tenure) {
            (Ok(grant), Tenure::Leader(leader)) if grant.ticket == leader.ticket() => {
                leader.count(&mut self.context, from, &grant);
            }
            (Ok(grant), Tenure::Candidate(candidate))
                if grant.ticket == candidate.rounds.bid.ticket =>
            {
                if !self.peers.get(from).is_some_and(|peer| peer.has_other_boot)
                    && let Some(leader) =
                        candidate.count(&mut self.context, &self.peers, from, &grant)
                {
                    self.take_office(leader);
                }
            }
            (Ok(_), _) => {}
            (Err(refusal), tenure) => {
                if let Tenure::Candidate(candidate) = tenure
                    && refusal.ticket == candidate.rounds.bid.ticket
                {
                    candidate.note_refusal(from);
                }
                self.learn_term(refusal.promised);
                self.adopt(refusal.voters);
            }
        }
    }

    fn take_office(&mut self, mut leader: Leader) {
        leader.rounds.due = self.context.now + lull(&self.context);
        if let Some((ticket, Some(Heir { id, pinned: false }))) = self.released
            && ticket.id == self.context.id()
            && let Some(heir) = self.peers.get_mut(id)
        {
            heir.note_failed_take_back(&self.context);
        }
        self.learn_won(leader.ticket().term);
        self.followed = None;
        self.tenure = Tenure::Leader(leader);
        self.context.tell(ElectionEvent::Elected);
    }

    pub(super) fn hear_keeper(&mut self, report: &Report) {
        let leader = match &mut self.tenure {
            Tenure::Leader(leader) => Some(leader),
            Tenure::None | Tenure::Candidate(_) => None,
        };
        let context = &mut self.context;
        match (report, leader) {
            (&Report::Ready { overrun }, _) => self.keeper = Keeper::Ready { overrun },
            (&Report::Unfit { idle }, _) => self.keeper = Keeper::Unfit { idle },
            (&Report::Up { term }, Some(leader)) if term == leader.ticket().term => {
                leader.note_up(context);
            }
            (&Report::Stopping { term, cause }, Some(leader)) if term == leader.ticket().term => {
                leader.resign(context, cause, None);
            }
            (&Report::Gone { term, clean }, Some(leader)) if term == leader.ticket().term => {
                leader.note_gone(context, clean);
                if !clean {
                    self.keeper = Keeper::Unfit { idle: false };
                }
            }
            (&Report::Shot { shot, off }, leader) => {
                if let Some(Leader { stage: Stage::Waiting(account), .. }) = leader {
                    account.note_shot(context, shot, off);
                }
                if let Some(other) = self.other_of_pair() {
                    self.pair.note_shot(&mut self.context, other, shot, off);
                }
            }
            (Report::Up { .. } | Report::Stopping { .. } | Report::Gone { .. }, _) => {}
        }
        // An operator's word is about the duties that were left then, and about no later ones.
        self.vouched &= self.office().is_some() || !matches!(self.keeper, Keeper::Ready { .. });
    }

    pub(super) fn advance_tenure(&mut self) {
        self.advance_candidate();
        if self.office().is_some() {
            self.consider_resigning();
            self.start_duties();
            self.raise_stop_time();
            self.change_voters();
            self.renew();
            self.leave_office();
        }
    }

    fn advance_candidate(&mut self) {
        let barred = self.bar().is_some();
        let Tenure::Candidate(candidate) = &mut self.tenure else { return };
        if !barred && !candidate.abandoned {
            let (release, pause) = (self.released.map(|(ticket, _)| ticket), lull(&self.context));
            candidate.rounds.solo = self.pair.licence;
            if let Some(ask) = candidate.canvass(&mut self.context, self.voters, release, pause)
                && let Some(answer) = self.vote(Question::Acquire, &ask)
            {
                self.hear_answer(ask.ticket.id, answer);
            }
        }
        let Tenure::Candidate(candidate) = &mut self.tenure else { return };
        if barred || (!candidate.abandoned && candidate.is_beaten(&mut self.context, &self.peers)) {
            // R5: the ticket and its answers are abandoned before the Release is sent.
            let (ticket, took) =
                (candidate.rounds.bid.ticket, self.context.now.since(candidate.began));
            candidate.abandoned = true;
            if barred || !self.context.bug(Bug::AnswersAfterRelease) {
                self.tenure = Tenure::None;
            }
            self.voter.release(&self.context, ticket);
            for peer in self.peers.iter().filter(|peer| peer.central) {
                self.context.send(peer.id(), Message::Release { ticket, heir: None });
            }
            self.context.tell(ElectionEvent::Defeated { for_term: ticket.term });
            self.campaign.note_defeat(&mut self.context, took);
        }
    }

    fn start_duties(&mut self) {
        let (other, stop_time) = (self.other_of_pair(), self.stop_time());
        let Tenure::Leader(leader) = &mut self.tenure else { return };
        let (context, bid, until) = (&mut self.context, leader.rounds.bid, leader.until());
        let Stage::Waiting(account) = &mut leader.stage else { return };
        if let Some(other) = other.filter(|_| self.pair.licence) {
            account.write_off(context, other);
        }
        if !account
            .review(context, &self.peers, bid.ticket.term, |ticket| self.voter.is_released(ticket))
        {
            // A pair's shots are not tied to the lease, and are fired in `pairing`.
            if other.is_none() {
                account.shoot(context, &self.peers, until);
            }
        } else if stop_time > bid.stop_time {
            // The duties have come to need longer than the voters were told.
            leader.resign(
                context,
                Cause::Handover,
                Some(Heir { id: bid.ticket.id, pinned: bid.pinned }),
            );
        } else if context.now < until {
            leader.start(context, self.peers.by_urgency(None));
            self.last_led = bid.ticket.term;
            self.voter.ledger.settle(bid.ticket, false);
        }
    }

    /// Asks for the longer stop time that running duties have come to need, once a majority has it
    /// on disk and so can grant it.
    fn raise_stop_time(&mut self) {
        let wanted = self.stop_time();
        let short = |leader: &Leader| leader.has_duties() && leader.rounds.bid.stop_time < wanted;
        if !self.office().is_some_and(short) {
            return;
        }
        let stored = self.disk.longest_stop_time(&self.context) >= wanted
            && self.majority(|it| it.supplement.stored_stop_time >= wanted);
        let Tenure::Leader(leader) = &mut self.tenure else { return };
        if self.context.bug(Bug::UngrantedOverrun) {
            self.context.order(Order::OverrunGranted { term: self.last_led, overrun: wanted });
        } else if stored {
            (leader.rounds.bid.stop_time, leader.rounds.due) = (wanted, self.context.now);
        }
    }

    /// Takes the next step toward the voters that the file wants. The set is restamped only when a
    /// change is wanted, and a grant counts for the lease whatever stamp it bears, so no renewal
    /// ever waits for a disk.
    fn change_voters(&mut self) {
        let Some(leader) = self.office().filter(|leader| leader.is_acting()) else { return };
        if membership::is_settled(&self.context, &self.voters) {
            return;
        }
        let Some(next) = membership::next_step(&self.context, &self.peers, &self.voters) else {
            return;
        };
        let (term, stamp) = (leader.ticket().term, self.voters.stamp());
        let committed = leader.rests_on(stamp);
        let voters = if stamp.term < term && !self.context.bug(Bug::NoRestamp) {
            // M3: this buries any change that an earlier leader left half made.
            self.voters.restamped(Stamp { term, step: 0 })
        } else if let Some(step) = stamp.step.checked_add(1)
            && stamp.term <= term
            && (committed || (stamp.step > 0 && self.context.bug(Bug::NoCommit)))
        {
            // M4: so any two sets that may be in use differ by one voter, and their majorities meet.
            next.restamped(Stamp { term, step })
        } else {
            return;
        };
        self.adopt(voters);
    }

    fn renew(&mut self) {
        let Tenure::Leader(leader) = &mut self.tenure else { return };
        let over = leader.lapsed || matches!(leader.stage, Stage::Gone { .. });
        if self.pair.licence && !leader.rounds.solo {
            (leader.rounds.solo, leader.rounds.due) = (true, self.context.now);
        }
        if over || !self.context.reached(leader.rounds.due) {
            return;
        }
        let pace = leader.pace(&self.context);
        let ask = leader.rounds.begin(&mut self.context, self.voters, pace);
        let (voters, contenders) =
            (self.peers.iter().filter(|p| p.central), self.peers.iter().filter(|p| !p.central));
        for peer in voters.chain(contenders) {
            self.context.send(peer.id(), Message::Renew(ask));
        }
        if let Some(answer) = self.vote(Question::Renew, &ask) {
            self.hear_answer(ask.ticket.id, answer);
        }
        self.herald.beat_along(&self.context);
    }

    /// R5: the Release follows the end of the duties, and is never sent unless that is certain.
    fn leave_office(&mut self) {
        let Some(leader) = self.office() else { return };
        let (ticket, Stage::Gone { cause, heir, clean }) = (leader.ticket(), leader.stage.clone())
        else {
            return;
        };
        self.tenure = Tenure::None;
        self.context.tell(ElectionEvent::Resigned { released: clean });
        if cause.is_fault() {
            let wait = self.backoff.after_fault(&self.context.settings, self.context.now);
            self.context.tell(ElectionEvent::BackingOff { wait_ms: millis(wait) });
        }
        if !clean {
            return;
        }
        self.voter.release(&self.context, ticket);
        self.note_vacancy(ticket, heir);
        for id in self.peers.by_urgency(heir.map(|heir| heir.id)) {
            // Each is told first whether this member can lead again, so that none waits for it.
            if self.life == Life::Stopping && self.is_idle() {
                self.context.send(id, Message::Farewell(self.context.boot));
            } else {
                self.greet(id);
            }
            self.context.send(id, Message::Release { ticket, heir });
        }
    }

    /// Ends a shutdown.
    pub(super) fn stop(&mut self) {
        self.pair.stand_down(&mut self.context);
        if self.is_idle() {
            for peer in self.peers.iter() {
                self.context.send(peer.id(), Message::Farewell(self.context.boot));
            }
        }
        self.life = Life::Stopped;
        self.context.emit(Output::Stopped);
    }
}
