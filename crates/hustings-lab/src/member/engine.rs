//! The textbook node: a player, joined to the member's HTTP port, log and job.

use std::os::fd::{AsFd, BorrowedFd};
use std::sync::Arc;

use hustings::harness::{Answer, Engine, Outlet, Standing};
use hustings::{Config, ConfigError, Direction, Error, Keys, Status, now};
use hustings_core::textbook::{Node, Settings};
use hustings_core::{
    Cause, DiskState, ElectionEvent, Health, HostEvent, Instant, MemberId, MemberStatus, Rank,
    Report, Request, Role, Term, millis,
};

use super::job::Job;
use super::outbox::Outbox;
use super::{Context, Player, Step};
use crate::student::Student;

pub struct Textbook {
    context: Arc<Context>,
    config: Config,
    settings: Settings,
    player: Box<dyn Player>,
    outbox: Outbox,
    job: Job,
    stopping: bool,
}

/// Ids alone rank the members, and every member may lead.
fn settings(config: &Config, id: MemberId) -> Result<Settings, ConfigError> {
    let members = config.members.iter().map(|member| member.id).collect();
    let (algorithm, timing) = (config.algorithm, config.timing.into());
    let settings = Settings { algorithm, timing, ..Settings::new(id, members) };
    settings.check()?;
    Ok(settings)
}

/// `recovered` is the term that a member back from a crash remembers.
fn player(context: &Arc<Context>, settings: &Settings, recovered: Option<Term>) -> Box<dyn Player> {
    let (settings, now) = (settings.clone(), now());
    context.mail.open(settings.clone());
    if !context.program.is_empty() {
        let waking = Arc::clone(context);
        let wake = Arc::new(move || waking.mail.waker.wake());
        let Context { program, runtime, .. } = &**context;
        return Box::new(Student::start(program, settings, recovered, wake, runtime));
    }
    Box::new(match recovered {
        Some(term) => Node::recover(settings, term, now.0, now),
        None => Node::start(settings, now.0, now),
    })
}

impl Textbook {
    pub fn new(context: &Arc<Context>, config: &Config, recovering: bool) -> Result<Self, Error> {
        let settings = settings(config, context.id)?;
        let recovered = context.memory.recall(recovering);
        Ok(Self {
            player: player(context, &settings, recovered),
            outbox: Outbox::new(config, settings.timing.waits.answer, &context.runtime),
            context: Arc::clone(context),
            config: config.clone(),
            settings,
            job: Job::default(),
            stopping: false,
        })
    }

    fn advance(&mut self, out: &mut Outlet) {
        let Context { id, cuts, mail, memory, .. } = &*self.context;
        let mut led = self.job.wanted;
        for step in self.player.advance(now()) {
            match step {
                Step::Send(to, message) if cuts.passes(Direction::Sent, to) => {
                    mail.show(*id, Direction::Sent, to, &message);
                    self.outbox.send(to, message);
                }
                Step::Send(to, message) => mail.show(*id, Direction::Blocked, to, &message),
                Step::Lead(term) => {
                    if let Some(old) = led.take() {
                        out.event(old, HostEvent::StoppedCoordinating.into());
                    }
                    self.job.wanted = term;
                }
                Step::Tell(term, event) => out.event(term, event),
            }
        }
        if let Some(term) = self.job.wanted.filter(|_| led.is_none()) {
            out.event(term, ElectionEvent::Leading.into());
        }
        memory.note_term(self.player.decided_term());
    }
}

impl Engine for Textbook {
    fn descriptors(&self) -> Vec<BorrowedFd<'_>> {
        vec![self.context.mail.waker.as_fd()]
    }

    fn next_wake(&self) -> Option<Instant> {
        let wakes = [self.player.next_wake(), self.job.next_wake()];
        wakes.into_iter().flatten().min().filter(|_| !self.stopping)
    }

    fn turn(&mut self, out: &mut Outlet, _: &[bool]) {
        self.context.mail.waker.clear();
        if self.stopping {
            self.job.wanted = None;
            self.job.advance(out, now(), Cause::Shutdown);
            if self.job.is_gone() {
                out.stop();
            }
            return;
        }
        self.advance(out);
        for message in self.context.mail.take() {
            if self.player.handle_message(now(), message.clone()) {
                self.context.mail.show(
                    self.context.id,
                    Direction::Received,
                    message.from,
                    &message,
                );
            }
            self.advance(out);
        }
        self.job.advance(out, now(), Cause::Outranked);
    }

    fn handle_report(&mut self, out: &mut Outlet, report: Report) {
        self.job.handle_report(out, now(), &report);
        self.context.mail.waker.wake();
    }

    fn handle_health(&mut self, _: &mut Outlet, _: Health) {}

    fn handle_request(&mut self, out: &mut Outlet, request: Request, answer: Answer<()>) {
        match request {
            Request::Election if !self.stopping => {
                self.player.handle_election(now());
                self.advance(out);
            }
            Request::Shutdown => self.stopping = true,
            _ => return answer.give(Err(Error::Textbook)),
        }
        answer.give(Ok(()));
    }

    /// Other settings start the election afresh.
    fn reload(&mut self, out: &mut Outlet, config: &Config, _: Option<Keys>) -> Result<(), Error> {
        let settings = settings(config, self.context.id)?;
        if settings != self.settings || config.members != self.config.members {
            if let Some(term) = self.job.wanted.take() {
                out.event(term, HostEvent::StoppedCoordinating.into());
            }
            self.player = player(&self.context, &settings, None);
            self.outbox = Outbox::new(config, settings.timing.waits.answer, &self.context.runtime);
            (self.settings, self.config) = (settings, config.clone());
        }
        Ok(())
    }

    fn standing(&self) -> Standing {
        self.player.standing()
    }

    /// A textbook node knows of no member's health but the coordinator's.
    fn status(&self) -> Status {
        let (Standing { state, leader, term }, id) = (self.standing(), self.context.id);
        let mut ids = self.settings.members.clone();
        ids.sort_unstable();
        let member = |&other: &MemberId| MemberStatus {
            follows: leader.filter(|&leader| other == id || other == leader),
            ..MemberStatus::new(Rank { priority: 0, id: other }, Role::Full, None)
        };
        let mut status = Status::from(hustings_core::Status {
            id,
            state,
            leader,
            term,
            algorithm: self.settings.algorithm,
            members: ids.iter().map(member).collect(),
            voters: ids.clone(),
            wanted_voters: ids,
            quorum: false,
            reaches_majority: true,
            lease_ms: millis(self.settings.timing.timeout),
            lease_left_ms: None,
            pinned: false,
            disk: DiskState::Ok,
            waiting: None,
        });
        status.problems = self.player.mistakes();
        status
    }
}

impl Drop for Textbook {
    fn drop(&mut self) {
        self.context.mail.close();
    }
}
