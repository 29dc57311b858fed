//! Holds a student's node to the rules of Bully, by what it sends, receives and believes.
//!
//! It has no I/O. Each deadline is well past the rule's own, and a message counts as seen only
//! when the program has had time to read it, so that a slow host earns no verdict.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use hustings_core::textbook::{Kind, Message, Settings};
use hustings_core::{Algorithm, Instant, Listed, MemberId, Term};

/// A program has this long to answer `GET /status`. It may have to be compiled first.
const PATIENCE: Duration = Duration::from_secs(30);

/// What a node must do. Only the first breach of each is told of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rule {
    Runs,
    Status,
    Takes,
    Json,
    AsksUpward,
    AnswersOk,
    OkOnlyIfAsked,
    Elects,
    AsksFirst,
    WaitsForOk,
    StepsDown,
    RaisesTerm,
    Announces,
    Notices,
    Follows,
    SendsHeartbeats,
}

/// Its latest round of ELECTION.
struct Round {
    began: Instant,
    asked: BTreeSet<MemberId>,
    /// Who first answered OK, and when.
    ok: Option<(MemberId, Instant)>,
    /// Whether it has announced itself since, or heard a higher coordinator.
    is_over: bool,
}

pub struct Judge {
    settings: Settings,
    /// Each finding, in order; those past `told` are news.
    findings: Vec<(Rule, String)>,
    told: usize,
    closed: bool,
    /// Whether it has yet to be heard after a recovery.
    recovering: bool,
    /// What it must do by some time, for a member or for none, and the words if it does not.
    owed: BTreeMap<(Rule, Option<MemberId>), (Instant, String)>,
    round: Option<Round>,
    /// When each member last sent it ELECTION.
    askers: BTreeMap<MemberId, Instant>,
    /// Until when it may repeat COORDINATOR with no new election.
    entitled_until: Instant,
    /// The last higher coordinator that it heard, with its term and when that was first heard.
    heard: Option<(MemberId, Term, Instant)>,
    /// When it last heard a higher coordinator, led, or took a step in an election.
    active_at: Instant,
    /// When it last sent HEARTBEAT or COORDINATOR, or did not lead.
    beat_at: Instant,
    answered_at: Instant,
    is_up: bool,
}

impl Judge {
    pub fn new(settings: Settings, recovering: bool, now: Instant) -> Self {
        Self {
            settings,
            findings: Vec::new(),
            told: 0,
            closed: false,
            recovering,
            owed: BTreeMap::new(),
            round: None,
            askers: BTreeMap::new(),
            entitled_until: now,
            heard: None,
            active_at: now,
            beat_at: now,
            answered_at: now,
            is_up: false,
        }
    }

    /// The time that a node has to act on a message.
    fn answer(&self) -> Duration {
        self.settings.waits().answer
    }

    fn is_bully(&self) -> bool {
        self.settings.algorithm == Algorithm::Bully
    }

    pub fn find(&mut self, rule: Rule, text: String) {
        if !self.closed && self.findings.iter().all(|(found, _)| *found != rule) {
            self.findings.push((rule, text));
        }
    }

    /// The program has ended, and can do no more wrong.
    pub const fn close(&mut self) {
        self.closed = true;
    }

    pub fn mistakes(&self) -> Vec<String> {
        self.findings.iter().map(|(_, text)| text.clone()).collect()
    }

    /// A member that was frozen saw nothing meanwhile, so that time counts against no rule.
    pub fn excuse_pause(&mut self, from: Instant, now: Instant) {
        if now.since(from) > self.answer() / 2 {
            (self.active_at, self.beat_at, self.answered_at) = (now, now, now);
            (self.round, self.entitled_until) = (None, Instant(u64::MAX));
            self.owed.clear();
        }
    }

    fn owe(&mut self, now: Instant, rule: Rule, member: Option<MemberId>, text: String) {
        let due = now + self.answer();
        self.owed.entry((rule, member)).or_insert((due, text));
    }

    fn wake(&mut self, now: Instant) {
        if !std::mem::replace(&mut self.is_up, true) {
            (self.active_at, self.beat_at) = (now, now);
        }
        if std::mem::take(&mut self.recovering) {
            let text = "started no election when it recovered; a recovered node starts one at once";
            self.owe(now, Rule::Elects, None, text.into());
        }
    }

    /// `term` is the one that the node last reported.
    pub fn received(&mut self, now: Instant, message: &Message, term: Term) {
        let (from, answer) = (message.from, self.answer());
        let from_above = from > self.settings.id;
        match message.kind {
            Kind::Election if self.is_bully() && !from_above => {
                self.askers.insert(from, now);
                let text = format!("did not answer ELECTION from {from} with OK within {answer:?}");
                self.owe(now, Rule::AnswersOk, Some(from), text);
                if message.term > term && now.since(self.active_at) > answer * 3 / 2 {
                    let text = format!("got ELECTION from {from}, and started none of its own");
                    self.owe(now, Rule::Elects, None, text);
                }
            }
            Kind::Ok if from_above => {
                if let Some(round) = &mut self.round {
                    round.ok.get_or_insert((from, now));
                }
            }
            Kind::Coordinator | Kind::Heartbeat if from_above && message.term >= term => {
                self.hear_coordinator(now, message, term);
            }
            _ => {}
        }
    }

    fn hear_coordinator(&mut self, now: Instant, message: &Message, term: Term) {
        let from = message.from;
        self.active_at = now;
        self.round.iter_mut().for_each(|round| round.is_over = true);
        if self.heard.is_none_or(|(_, heard, _)| heard < message.term) {
            self.heard = Some((from, message.term, now));
        }
        if message.kind == Kind::Coordinator && self.is_bully() {
            self.entitled_until = self.entitled_until.min(now + self.answer());
            self.owed.retain(|(rule, _), _| *rule != Rule::Follows);
            if message.term > term {
                let text =
                    format!("got COORDINATOR from {from}, but its status names no such leader");
                self.owe(now, Rule::Follows, Some(from), text);
            }
        }
    }

    pub fn sent(&mut self, now: Instant, to: MemberId, message: &Message) {
        self.wake(now);
        if message.kind != Kind::Ok {
            self.active_at = now;
            self.owed.retain(|(rule, _), _| *rule == Rule::AnswersOk);
        }
        if matches!(message.kind, Kind::Coordinator | Kind::Heartbeat) {
            self.beat_at = now;
        }
        if !self.is_bully() {
            return;
        }
        match message.kind {
            Kind::Election if to < self.settings.id => {
                let text = format!("sent ELECTION to {to}, which is lower; ask only higher ids");
                self.find(Rule::AsksUpward, text);
            }
            Kind::Election => self.ask(now, to),
            Kind::Ok => {
                self.owed.remove(&(Rule::AnswersOk, Some(to)));
                if !self.askers.contains_key(&to) {
                    let text = format!("sent OK to {to}, which had sent it no ELECTION from below");
                    self.find(Rule::OkOnlyIfAsked, text);
                }
            }
            Kind::Coordinator => self.announce(now, message.term),
            Kind::Heartbeat => {}
        }
    }

    fn ask(&mut self, now: Instant, to: MemberId) {
        let answer = self.answer();
        self.round.take_if(|round| round.asked.contains(&to) || now.since(round.began) > answer);
        let fresh = Round { began: now, asked: BTreeSet::new(), ok: None, is_over: false };
        self.round.get_or_insert(fresh).asked.insert(to);
        self.entitled_until = now;
    }

    fn announce(&mut self, now: Instant, term: Term) {
        if now < std::mem::replace(&mut self.entitled_until, Instant(u64::MAX)) {
            return;
        }
        let (id, waits) = (self.settings.id, self.settings.waits());
        let was_read = |at: Instant| now.since(at) > waits.answer / 2;
        let round =
            self.round.take().filter(|it| now.since(it.began) < waits.answer + waits.result * 2);
        // The books' best case does not ask the coordinator that it has found dead.
        let is_excused = |other: &MemberId| {
            self.heard.is_some_and(|(dead, ..)| dead == *other)
                || round.as_ref().is_some_and(|round| round.asked.contains(other))
        };
        let higher = self.settings.members.iter().copied().filter(|&other| other > id);
        let unasked: Vec<_> = higher.filter(|other| !is_excused(other)).collect();
        let finding = match (round, self.heard) {
            _ if !unasked.is_empty() => {
                (Rule::AsksFirst, format!("without sending ELECTION to {}", Listed(&unasked)))
            }
            (Some(Round { began, .. }), _) if !was_read(began) => {
                (Rule::WaitsForOk, format!("without waiting {:?} for OK", waits.answer))
            }
            (Some(Round { ok: Some((from, at)), .. }), _) if was_read(at) => (
                Rule::StepsDown,
                format!("although {from} had answered OK; after an OK, wait for COORDINATOR"),
            ),
            (_, Some((other, won, at))) if term <= won && was_read(at) => (
                Rule::RaisesTerm,
                format!("in term {term}, although {other} had won term {won}; take a higher one"),
            ),
            _ => return,
        };
        self.find(finding.0, format!("announced itself as coordinator {}", finding.1));
    }

    /// It has answered `GET /status`.
    pub fn believes(&mut self, now: Instant, leader: Option<MemberId>) {
        self.wake(now);
        self.answered_at = now;
        let Settings { id, members, .. } = &self.settings;
        self.owed.retain(|&(rule, member), _| rule != Rule::Follows || leader < member);
        if leader != Some(*id) || members.len() == 1 {
            self.beat_at = now;
        }
        if leader == Some(*id) {
            self.active_at = now;
            self.owed.remove(&(Rule::Elects, None));
        }
    }

    /// Gives the findings that are new.
    pub fn review(&mut self, now: Instant) -> Vec<String> {
        let (timeout, waits) = (self.settings.timing.timeout, self.settings.waits());
        let overdue: Vec<_> = self.owed.extract_if(.., |_, (due, _)| *due <= now).collect();
        for ((rule, _), (_, text)) in overdue {
            self.find(rule, text);
        }
        let longest = timeout + waits.result;
        if now.since(self.answered_at) > PATIENCE {
            let text = format!("did not answer GET /status on HUSTINGS_PORT for {PATIENCE:?}");
            self.find(Rule::Status, text);
        } else if self.is_up {
            let unanswered = self.round.as_ref().filter(|it| it.ok.is_none() && !it.is_over);
            if unanswered.is_some_and(|round| now.since(round.began) > waits.answer * 2) {
                let text = format!("got no OK within {:?}, and sent no COORDINATOR", waits.answer);
                self.find(Rule::Announces, text);
            }
            if now.since(self.active_at) > longest {
                let text = format!("heard no coordinator for {longest:?}, and started no election");
                self.find(Rule::Notices, text);
            }
            if now.since(self.beat_at) > timeout.saturating_sub(waits.answer / 2) {
                let text =
                    format!("leads, but sends no HEARTBEAT; the others give up after {timeout:?}");
                self.find(Rule::SendsHeartbeats, text);
            }
        }
        let told = std::mem::replace(&mut self.told, self.findings.len());
        self.findings[told..].iter().map(|(_, text)| text.clone()).collect()
    }
}

#[cfg(test)]
mod tests;
