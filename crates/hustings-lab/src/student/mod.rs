//! A student's own program, in the place of a member's textbook node.
//!
//! The member stays between the program and the others, so its messages are drawn, cut and judged.

mod judge;
mod program;

use std::ffi::OsString;
use std::sync::Arc;
use std::time::Duration;

use hustings::harness::Standing;
use hustings_core::textbook::{Kind, Message, Settings};
use hustings_core::{ElectionEvent, Event, HostEvent, Instant, MemberId, State, Term};
use tokio::runtime::Handle;

use self::judge::{Judge, Rule};
use self::program::{Belief, News, Program, Request};
use crate::member::{Player, Step};

/// The judge looks at its deadlines this often.
const REVIEW: Duration = Duration::from_millis(100);

pub struct Student {
    id: MemberId,
    program: Program,
    judge: Judge,
    standing: Standing,
    /// Whether it has answered or sent anything, and has not exited since.
    is_up: bool,
    steps: Vec<Step>,
    reviewed: Instant,
}

impl Student {
    /// `wake` is called whenever the program has done something.
    pub fn start(
        command: &[OsString],
        settings: Settings,
        recovered: Option<Term>,
        wake: Arc<dyn Fn() + Send + Sync>,
        runtime: &Handle,
    ) -> Self {
        let now = hustings::now();
        Self {
            id: settings.id,
            program: Program::start(command, settings.clone(), recovered, wake, runtime),
            judge: Judge::new(settings, recovered.is_some(), now),
            standing: Standing { term: recovered.unwrap_or_default(), ..Standing::STARTING },
            is_up: false,
            steps: Vec::new(),
            reviewed: now,
        }
    }

    fn tell(&mut self, term: Term, event: impl Into<Event>) {
        self.steps.push(Step::Tell(term, event.into()));
    }

    fn hear(&mut self, now: Instant, news: News) {
        match news {
            News::Sent(to, message) => {
                self.is_up = true;
                self.judge.sent(now, to, &message);
                match message.name() {
                    "election" => {
                        self.tell(message.term, ElectionEvent::SentElection { to: vec![to] });
                    }
                    "ok" => self.tell(message.term, ElectionEvent::SentOk { to }),
                    _ => {}
                }
                self.steps.push(Step::Send(to, message));
            }
            News::Believes(belief) => {
                self.is_up = true;
                self.judge.believes(now, belief.leader);
                self.believe(belief);
            }
            News::Printed(text) => self.tell(self.standing.term, HostEvent::Printed { text }),
            News::Broke(rule, text) => self.judge.find(rule, text),
            News::Ended(text) => {
                self.is_up = false;
                self.judge.find(Rule::Runs, text);
                self.judge.close();
                self.believe(Belief { leader: None, term: self.standing.term });
                self.standing.state = State::Starting;
            }
        }
    }

    fn believe(&mut self, Belief { leader, term }: Belief) {
        let old = self.standing;
        let state = match leader {
            Some(leader) if leader == self.id => State::Leader,
            Some(_) => State::Follower,
            None if old.state == State::Starting => State::Starting,
            None => State::Candidate,
        };
        self.standing = Standing { state, leader, term };
        if self.standing == old {
            return;
        }
        if [state, old.state].contains(&State::Leader) {
            self.steps.push(Step::Lead((state == State::Leader).then_some(term)));
        }
        match (state, leader) {
            (State::Follower, Some(leader)) => self.tell(term, ElectionEvent::NewLeader { leader }),
            (State::Candidate, _) if self.is_up => self.tell(term, ElectionEvent::ElectionStarted),
            _ => {}
        }
    }
}

impl Player for Student {
    fn handle_message(&mut self, now: Instant, message: Message) -> bool {
        if !self.is_up || !self.program.ask(Request::Message(message.clone())) {
            return false;
        }
        self.judge.received(now, &message, self.standing.term);
        if message.kind == Kind::Election {
            self.tell(message.term, ElectionEvent::ReceivedElection { from: message.from });
        }
        true
    }

    fn handle_election(&mut self, _: Instant) {
        self.program.ask(Request::Election);
    }

    fn advance(&mut self, now: Instant) -> Vec<Step> {
        self.judge.excuse_pause(std::mem::replace(&mut self.reviewed, now), now);
        while let Some(news) = self.program.poll() {
            self.hear(now, news);
        }
        for text in self.judge.review(now) {
            self.tell(self.standing.term, HostEvent::Verdict { text });
        }
        std::mem::take(&mut self.steps)
    }

    fn next_wake(&self) -> Option<Instant> {
        Some(self.reviewed + REVIEW)
    }

    fn standing(&self) -> Standing {
        self.standing
    }

    fn decided_term(&self) -> Term {
        self.standing.term
    }

    fn mistakes(&self) -> Vec<String> {
        self.judge.mistakes()
    }
}
