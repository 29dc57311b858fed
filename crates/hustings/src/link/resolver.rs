//! Looks names up in the background, and again later.

use std::collections::BTreeMap;
use std::io;
use std::net::{IpAddr, ToSocketAddrs};
use std::sync::Arc;
use std::sync::mpsc::{self, SyncSender};
use std::time::Duration;

use hustings_core::{HostEvent, Instant};
use hustings_sys::Waker;

use crate::driver::Mailbox;

/// A name that works is asked for again after this long.
const REFRESH: Duration = Duration::from_secs(15);
/// One that fails, or whose member is silent, after this long.
const RETRY: Duration = Duration::from_secs(1);
/// A member is sent to on at most this many addresses of one name.
const MAX_IPS: usize = 4;
/// Above the most names that a file can hold, and those of departed voters.
const MAX_NAMES: usize = 512;

type Found = (String, io::Result<Vec<IpAddr>>);

#[derive(Default)]
struct Name {
    /// The last good answer, which outlasts a failure.
    ips: Vec<IpAddr>,
    error: Option<String>,
    answered_at: Option<Instant>,
    asking: bool,
}

/// Each look-up has a thread of its own, so one that hangs holds up no other.
pub struct Resolver {
    names: BTreeMap<String, Name>,
    questions: Option<SyncSender<String>>,
    answers: Arc<Mailbox<Found>>,
    look_up: fn(&str) -> io::Result<Vec<IpAddr>>,
}

impl Resolver {
    pub fn new(waker: &Arc<Waker>) -> Self {
        let look_up =
            |name: &str| Ok((name, 0).to_socket_addrs()?.map(|found| found.ip()).collect());
        let answers = Arc::new(Mailbox::new(MAX_NAMES, waker));
        Self { names: BTreeMap::new(), questions: None, answers, look_up }
    }

    /// Asks for `name` if that is due, which is sooner if its answer is in `doubt`.
    pub fn refresh(&mut self, name: &str, doubt: bool, now: Instant) {
        if let Some(known) = self.names.get(name) {
            let wait = if doubt || known.error.is_some() { RETRY } else { REFRESH };
            if known.asking || known.answered_at.is_some_and(|at| now < at + wait) {
                return;
            }
        }
        if self.questions.is_none() {
            self.questions = self.start().ok();
        }
        let asking = self.questions.as_ref().is_some_and(|to| to.try_send(name.into()).is_ok());
        self.names.entry(name.into()).or_default().asking = asking;
    }

    /// Starting threads takes too long for the protocol's thread, so one thread starts the rest.
    fn start(&self) -> io::Result<SyncSender<String>> {
        let (sender, questions) = mpsc::sync_channel::<String>(MAX_NAMES);
        let (answers, look_up) = (Arc::clone(&self.answers), self.look_up);
        crate::spawn("names", move || {
            for name in questions {
                let (to, asked) = (Arc::clone(&answers), name.clone());
                let answer = move || {
                    let found = look_up(&asked);
                    let _ = to.post((asked, found));
                };
                if let Err(error) = crate::spawn("lookup", answer) {
                    let _ = answers.post((name, Err(error)));
                }
            }
        })?;
        Ok(sender)
    }

    /// Takes the answers that have come, and gives what is news.
    pub fn poll(&mut self, now: Instant) -> Vec<HostEvent> {
        let mut news = Vec::new();
        for (name, found) in self.answers.take(MAX_NAMES) {
            let Some(known) = self.names.get_mut(&name) else { continue };
            (known.asking, known.answered_at) = (false, Some(now));
            match found {
                Ok(mut ips) => {
                    ips.sort_unstable();
                    ips.dedup();
                    ips.truncate(MAX_IPS);
                    if known.error.take().is_some() || known.ips != ips {
                        let addresses = ips.iter().map(IpAddr::to_string).collect();
                        news.push(HostEvent::Resolved { name, addresses });
                    }
                    known.ips = ips;
                }
                Err(error) => {
                    if known.error.replace(error.to_string()).is_none() {
                        news.push(HostEvent::Unresolved { name, error: error.to_string() });
                    }
                }
            }
        }
        news
    }

    pub fn ips(&self, name: &str) -> &[IpAddr] {
        self.names.get(name).map_or(&[], |known| &known.ips)
    }

    pub fn error(&self, name: &str) -> Option<String> {
        let known = self.names.get(name)?;
        let pending = known.ips.is_empty().then(|| "the name has not resolved yet".into());
        known.error.clone().or(pending)
    }

    pub fn retain(&mut self, wanted: impl Fn(&str) -> bool) {
        self.names.retain(|name, _| wanted(name));
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU8, Ordering::SeqCst};

    use super::*;

    /// The last byte of the moving name's address; 0 makes it fail.
    static MOVING: AtomicU8 = AtomicU8::new(0);

    fn look_up(name: &str) -> io::Result<Vec<IpAddr>> {
        match (name, MOVING.load(SeqCst)) {
            ("hung", _) => loop {
                std::thread::park();
            },
            (_, 0) => Err(io::Error::other("no such name")),
            (_, last) => Ok(vec![[192, 0, 2, last].into()]),
        }
    }

    #[test]
    fn a_name_that_fails_moves_and_fails_again_is_followed_while_another_hangs() {
        let mut resolver = Resolver { look_up, ..Resolver::new(&Arc::new(Waker::new().unwrap())) };
        let mut now = Instant(0);
        for (answer, expected) in [(0, None), (1, Some(1)), (2, Some(2)), (0, Some(2))] {
            MOVING.store(answer, SeqCst);
            now = now + REFRESH;
            resolver.refresh("hung", false, now);
            resolver.refresh("moving", false, now);
            testkit::wait_until("the name is answered", || !resolver.poll(now).is_empty());
            let expected = expected.map(|last| IpAddr::from([192, 0, 2, last]));
            assert_eq!(resolver.ips("moving"), expected.as_slice());
            assert_eq!(resolver.error("moving").is_some(), answer == 0);
        }
        assert!(resolver.error("hung").is_some());
    }
}
