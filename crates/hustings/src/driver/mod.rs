//! The protocol's thread. It waits on descriptors and one timer, and does nothing slow.

mod engine;
mod herald;
mod mailbox;
mod outlet;
mod shared;
mod unsynced;

use std::io;
use std::os::fd::AsFd;
use std::sync::Arc;
use std::time::Duration;

pub use engine::{Engine, Standing};
use hustings_core::{Health, HostEvent, Instant, Request};
use hustings_sys::Timer;
pub use mailbox::Mailbox;
pub use outlet::Outlet;
use rustix::event::{PollFd, PollFlags};
pub use shared::Shared;
pub use unsynced::Unsynced;

use crate::reply::{self, Answer};
use crate::{Config, Error, Keeper, Keys, News, Status, now};

/// The loop turns at least this often, to show that it can.
const LONGEST_SLEEP: Duration = Duration::from_secs(1);
/// The loop counts as stuck when it is a lease late, and at least this late.
const LEAST_PATIENCE: Duration = Duration::from_millis(250);
/// The most commands, and the most news, that one turn takes before it looks at the rest again.
const BUDGET: usize = 64;

/// What a handle asks of the protocol's thread.
pub enum Command {
    Status(Answer<Status>),
    Request(Request, Answer<()>),
    Reload(Box<Config>, Option<Keys>, Answer<()>),
    Emit(Instant, HostEvent),
}

/// Joins an engine, a keeper and the handles.
struct Driver {
    // The fields are dropped in this order: the member's ports and state are free before the
    // outlet says that it has stopped.
    engine: Box<dyn Engine>,
    out: Outlet,
    timer: Timer,
    armed: Option<Instant>,
    patience: Duration,
    health: Health,
    stopping: bool,
}

/// Starts the member's threads.
pub fn start(
    shared: Arc<Shared>,
    engine: Box<dyn Engine>,
    keeper: Box<dyn Keeper>,
    config: &Config,
) -> io::Result<()> {
    let mut driver = Driver {
        engine,
        out: Outlet::new(shared, keeper)?,
        timer: Timer::new()?,
        armed: None,
        patience: config.timing.lease.max(LEAST_PATIENCE),
        health: Health::default(),
        stopping: false,
    };
    crate::spawn("node", move || driver.run()).map(drop)
}

impl Driver {
    fn run(&mut self) {
        let _ = hustings_sys::make_prompt();
        self.serve();
        let mut readable = Vec::new();
        loop {
            self.hear_keeper();
            self.engine.turn(&mut self.out, &readable);
            self.hear_keeper();
            self.out.finish_turn(self.engine.standing());
            if self.out.is_stopped() {
                return;
            }
            if self.sleep(&mut readable) {
                self.out.shared().waker.clear();
                self.serve();
            }
        }
    }

    /// Waits for work, and notes which of the engine's descriptors have some. Gives whether
    /// another thread asked for this turn.
    fn sleep(&mut self, readable: &mut Vec<bool>) -> bool {
        let before = now();
        let keeper_wake = self.out.keeper.next_wake();
        let wakes = [self.engine.next_wake(), keeper_wake, self.out.next_wake()];
        let wake = wakes.into_iter().flatten().fold(before + LONGEST_SLEEP, Instant::min);
        if self.armed != Some(wake) {
            self.timer.set(Some(Duration::from_nanos(wake.0)));
            self.armed = Some(wake);
        }
        self.out.shared().expect_turn_by(wake.max(before) + self.patience);

        let own = [self.timer.as_fd(), self.out.shared().waker.as_fd()];
        let (keepers, engines) = (self.out.keeper.descriptors(), self.engine.descriptors());
        let all = own.iter().chain(&keepers).chain(&engines);
        let mut polled: Vec<_> = all.map(|fd| PollFd::new(fd, PollFlags::IN)).collect();
        // After an error, which is a signal's, nothing is readable and the turn is harmless.
        let _ = rustix::event::poll(&mut polled, None);

        let is_ready = |fd: &PollFd| !fd.revents().is_empty();
        let (keepers, engines) = polled[own.len()..].split_at(keepers.len());
        readable.clear();
        readable.extend(engines.iter().map(is_ready));
        let news = keepers.iter().any(is_ready) || keeper_wake.is_some_and(|at| at <= now());
        let woken = is_ready(&polled[1]);
        self.out.keeper_has_news |= news;
        woken
    }

    fn hear_keeper(&mut self) {
        if !self.out.keeper_has_news {
            return;
        }
        for _ in 0..BUDGET {
            match self.out.keeper.poll(now()) {
                Some(News::Report(report)) => self.engine.handle_report(&mut self.out, report),
                Some(News::Event(at, event)) => self.out.duty_event(at, event),
                Some(News::Resign) => {
                    self.engine.handle_request(&mut self.out, Request::Resign, reply::pair().0);
                }
                None => return self.out.keeper_has_news = false,
            }
        }
    }

    /// Does what the handles have asked.
    fn serve(&mut self) {
        let health = self.out.shared().health();
        if std::mem::replace(&mut self.health, health) != health {
            self.engine.handle_health(&mut self.out, health);
        }
        let mut status = None;
        for command in self.out.shared().commands.take(BUDGET) {
            let earlier = status.take();
            match command {
                Command::Status(answer) => {
                    let fresh = earlier.unwrap_or_else(|| Arc::new(self.engine.status()));
                    answer.share(status.insert(fresh));
                }
                Command::Request(request, answer) => {
                    self.engine.handle_request(&mut self.out, request, answer);
                }
                Command::Reload(config, keys, answer) => answer.give(self.reload(&config, keys)),
                Command::Emit(at, event) => self.out.host_event_at(at, event),
            }
        }
        if !self.stopping && self.out.shared().should_stop() {
            self.stopping = true;
            self.engine.handle_request(&mut self.out, Request::Shutdown, reply::pair().0);
        }
    }

    fn reload(&mut self, config: &Config, keys: Option<Keys>) -> Result<(), Error> {
        self.engine.reload(&mut self.out, config, keys)?;
        self.patience = config.timing.lease.max(LEAST_PATIENCE);
        self.out.keeper.reload(config);
        self.out.keeper_has_news = true;
        self.out.host_event(HostEvent::Reloaded);
        Ok(())
    }
}
