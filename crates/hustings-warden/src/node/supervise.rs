//! Keeps one live warden, and answers for one that is lost.
//!
//! Killing a warden is all that it takes to stop its duties: its shepherds and its deputy see it
//! die. They hold the lock until they are done, so the next warden's first report comes after.

use std::io::{self, ErrorKind};
use std::time::Duration;

use hustings_core::{Cause, DutyEvent, Instant, Report};

use super::process::Process;
use super::{Fitness, News, Warden};
use crate::channel::{ToNode, ToWarden};
use crate::vigil::{PATIENCE, Vigil};
use crate::wait::{Interest, Sleeper, now};

const BETWEEN_STARTS: Duration = Duration::from_millis(200);
/// Wardens that hang in the kernel cannot be killed. No more are started beside this many.
const MOST_UNDEAD: usize = 4;

impl Warden {
    /// Takes the next step toward a new warden.
    fn replace(&mut self, now: Instant) -> io::Result<()> {
        if let Some((process, plan)) = self.starter.finish().transpose()? {
            self.process = Some(process);
            if plan != self.plan {
                self.reload(self.plan.clone());
            }
        } else if now >= self.start_at && !self.quitting && !self.starter.is_busy() {
            if self.reaper.wardens.len() >= MOST_UNDEAD {
                return Err(io::Error::other("earlier ones hang in the kernel"));
            }
            self.start_at = now + BETWEEN_STARTS;
            self.starter.begin(self.plan.clone());
        }
        Ok(())
    }

    pub(super) fn send(&mut self, message: &ToWarden) {
        let Some(process) = &self.process else { return };
        // One that has not reported yet may still be starting.
        if self.fitness == Fitness::Ready {
            self.slate.due_by(now());
        }
        match process.channel.send(message).map_err(|error| error.kind()) {
            // It has died, and `listen` reads its last words first.
            Ok(()) | Err(ErrorKind::BrokenPipe | ErrorKind::ConnectionReset) => {}
            Err(_) => self.lose("takes no more orders, and was killed"),
        }
    }

    pub(super) fn listen(&mut self) {
        match self.process.as_mut().map(|process| process.channel.receive::<ToNode>()) {
            None | Some(Ok(None)) => {}
            Some(Ok(Some(batch))) => {
                for news in batch {
                    self.pass(news);
                }
            }
            Some(Err(_)) => self.lose("died"),
        }
    }

    fn pass(&mut self, news: News) {
        match news {
            News::Report(Report::Ready { .. }) => self.set_fitness(Fitness::Ready),
            News::Report(Report::Unfit { idle }) => self.set_fitness(Fitness::Unfit { idle }),
            News::Report(Report::Gone { term, clean }) => {
                self.owed.take_if(|owed| owed.term == term);
                if !clean {
                    self.fitness = Fitness::Unfit { idle: false };
                }
            }
            _ => {}
        }
        self.news.push_back(news);
    }

    /// Also ends the leadership of a lost warden.
    fn set_fitness(&mut self, fitness: Fitness) {
        self.fitness = fitness;
        if let Some(owed) = self.owed.take_if(|owed| owed.orphaned) {
            // If the shepherd was killed too, the kernel has killed the job, but nobody saw it gone.
            let clean = fitness != Fitness::Unfit { idle: false } && !self.slate.job_alive();
            self.report(Report::Gone { term: owed.term, clean });
        }
    }

    pub(super) fn report(&mut self, report: Report) {
        self.news.push_back(News::Report(report));
    }

    fn lose(&mut self, reason: &str) {
        self.reaper.wardens.extend(self.process.take().map(Process::kill));
        self.vigil = Vigil::default();
        self.news
            .push_back(News::Event(now(), DutyEvent::WardenLost { reason: reason.to_owned() }));
        let idle = self.owed.is_none() && self.fitness != Fitness::Unfit { idle: false };
        self.fitness = Fitness::Unfit { idle };
        match &mut self.owed {
            Some(owed) if !owed.orphaned => {
                owed.orphaned = true;
                let term = owed.term;
                self.report(Report::Stopping { term, cause: Cause::WardenLost });
            }
            // A second loss in a row: the next may fare no better.
            _ => self.pass(News::Report(Report::Unfit { idle })),
        }
    }

    /// Whether the present warden has a leadership.
    pub(super) fn is_on_duty(&self) -> bool {
        self.owed.is_some_and(|owed| !owed.orphaned)
    }

    pub(super) fn supervise(&mut self, now: Instant) {
        self.reaper.reap(now);
        if self.process.is_some() {
            if self.vigil.finds_frozen(&self.slate, self.is_on_duty(), now) {
                self.lose("froze, and was killed");
            }
        } else if let Err(error) = self.replace(now) {
            self.start_at = now + PATIENCE;
            self.lose(&format!("cannot be started ({error})"));
        }
    }
}

impl Drop for Warden {
    fn drop(&mut self) {
        self.quitting = true;
        self.send(&ToWarden::Quit);
        let Ok(mut sleeper) = Sleeper::new() else { return self.lose("was killed") };
        while self.process.is_some() {
            let mut interest = Interest::new();
            self.descriptors().into_iter().for_each(|fd| interest.readable(fd));
            self.next_wake().into_iter().for_each(|instant| interest.at(instant));
            sleeper.sleep(interest);
            while self.poll(now()).is_some() {}
        }
        // The channel closes a moment before the exit is complete.
        let limit = now() + PATIENCE;
        while !self.reaper.wardens.is_empty() && now() < limit {
            std::thread::sleep(Duration::from_micros(200));
            self.reaper.reap(now());
        }
    }
}
