//! What the dashboard's tasks share.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, SystemTime};

use hustings::Config;
use hustings_api::{Client, Record};
use hustings_core::{Instant, MemberId, Timing};
use serde::Serialize;
use tokio::sync::{broadcast, watch};

use crate::board::{Board, Clock, boot_ms};
use crate::control::Wanted;
use crate::demo::Demo;
use crate::page::{Ms, Scene, ms};

const REQUEST_TIMEOUT: Duration = Duration::from_secs(3);
/// How many records a reader of the story may fall behind before it misses some.
const STORY: usize = 4096;

/// What may be done to the cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Mode {
    Demo,
    Lab,
    Monitor,
}

pub(crate) struct Peer {
    pub client: Client,
    /// Its addresses in the file, which tell it from another cluster's member.
    pub addresses: Vec<String>,
    /// Its priority, if it may lead.
    pub priority: Option<i32>,
}

/// A cluster under watch.
pub struct Lab {
    pub(crate) peers: BTreeMap<MemberId, Peer>,
    pub(crate) demo: Option<Demo>,
    /// The wall clock at time 0.
    pub(crate) epoch: Ms,
    pub(crate) wanted: tokio::sync::Mutex<Wanted>,
    /// Held while a scenario runs.
    pub(crate) stage: Arc<tokio::sync::Mutex<()>>,
    /// The timing in the file.
    pub(crate) timing: Timing,
    pub(crate) news: watch::Sender<()>,
    pub(crate) story: broadcast::Sender<Record>,
    board: Mutex<Board>,
    zero: Ms,
    boot_id: Option<String>,
}

impl Lab {
    /// A watch over the members in a file. With `demo`, their processes can be killed and frozen.
    #[must_use]
    pub fn new(config: &Config, demo: Option<Demo>) -> Arc<Self> {
        let peer = |member: &hustings::Member| Peer {
            client: Client::new(member.api_for_others().to_string(), REQUEST_TIMEOUT),
            addresses: member.addresses.iter().map(ToString::to_string).collect(),
            priority: member.role.leads().then_some(member.priority),
        };
        let boot_id = std::fs::read_to_string("/proc/sys/kernel/random/boot_id");
        Arc::new(Self {
            peers: config.members.iter().map(|member| (member.id, peer(member))).collect(),
            demo,
            epoch: ms(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()),
            wanted: tokio::sync::Mutex::default(),
            stage: Arc::default(),
            timing: config.timing,
            news: watch::Sender::new(()),
            story: broadcast::Sender::new(STORY),
            board: Mutex::new(Board::new(config.members.iter().map(|it| (it.id, it.role.votes())))),
            zero: boot_ms(hustings::now()),
            boot_id: boot_id.ok().map(|id| id.trim().to_owned()),
        })
    }

    /// Every member's events from now on.
    #[must_use]
    pub fn story(&self) -> broadcast::Receiver<Record> {
        self.story.subscribe()
    }

    /// The demo's processes, if this is a demo.
    #[must_use]
    pub const fn demo(&self) -> Option<&Demo> {
        self.demo.as_ref()
    }

    pub(crate) fn now(&self) -> Ms {
        boot_ms(hustings::now()) - self.zero
    }

    pub(crate) fn board(&self) -> MutexGuard<'_, Board> {
        crate::lock(&self.board)
    }

    /// Changes the board, and wakes the pages.
    pub(crate) fn change(&self, change: impl FnOnce(&mut Board, Ms)) {
        change(&mut self.board(), self.now());
        self.news.send_replace(());
    }

    pub(crate) fn scene(&self) -> Scene {
        self.board().scene(self.now())
    }

    pub(crate) fn mode(&self) -> Mode {
        match self.demo {
            Some(_) => Mode::Demo,
            None if self.board().is_lab() => Mode::Lab,
            None => Mode::Monitor,
        }
    }

    /// Measures the clock that has this name, by an answer to a request made at `asked`.
    pub(crate) fn clock(&self, asked: Ms, name: &str, reading: Instant) -> Clock {
        let shared = (self.boot_id.as_deref() == Some(name)).then_some(-self.zero);
        Clock::measure(asked, reading, self.now(), shared)
    }
}
