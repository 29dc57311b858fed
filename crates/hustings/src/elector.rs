//! The handle of a running member.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use hustings_core::{Event, Health, HostEvent, Leadership, MemberId, Request, State, Term};

use crate::driver::{Command, Shared};
use crate::lead::{Seat, Usher};
use crate::reply::{self, Answer};
use crate::signal::{block_for, block_on};
use crate::{
    Builder, Config, ConfigError, Error, Lead, Reply, Status, Subscription, Traffic, link, now,
};

/// A running member of an election. Clones are handles of the same member.
///
/// It votes for as long as it runs, and stands only while somebody waits in [`Elector::lead`].
/// When the last handle and the last [`Lead`] are dropped, it says goodbye and shuts down.
///
/// ```
/// use hustings::{Config, Elector, Keys, Member, MemberId};
///
/// # let folder = tempfile::tempdir()?;
/// # let address = std::net::UdpSocket::bind("127.0.0.1:0")?.local_addr()?.to_string();
/// let mut config = Config::new(vec![Member::new(1, &address)?], Keys::generate()?);
/// config.state_dir = folder.path().into();
/// let elector = Elector::start(config, MemberId(1))?;
///
/// let lead = elector.lead_blocking()?;
/// assert_eq!(elector.leadership(), Some(lead.term()));
/// assert_eq!(elector.status().wait()?.voters, [MemberId(1)]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Elector(Arc<Handle>);

struct Handle {
    shared: Arc<Shared>,
    /// `None` if another keeper runs the duties.
    seat: Option<Arc<Seat>>,
    /// How long a drop waits for the member to stop.
    patience: Duration,
    arbitrated: bool,
    state_dir: std::path::PathBuf,
}

impl Drop for Handle {
    fn drop(&mut self) {
        self.shared.ask_to_stop();
        let _ = self.shared.stopped().wait_timeout(self.patience);
    }
}

impl Elector {
    /// Starts member `id` of the cluster in `config`. It needs no async runtime.
    ///
    /// # Errors
    /// If the settings, the key or the state cannot be used, or an address cannot be bound.
    pub fn start(config: Config, id: MemberId) -> Result<Self, Error> {
        Self::builder(config, id).start()
    }

    /// Prepares to start a member with other choices, such as another keeper of duties.
    pub fn builder(config: Config, id: MemberId) -> Builder {
        Builder::new(config, id)
    }

    pub(crate) fn new(shared: Arc<Shared>, seat: Option<Arc<Seat>>, config: &Config) -> Self {
        Self(Arc::new(Handle {
            shared,
            seat,
            patience: config.drain.saturating_add(config.timing.lease + Duration::from_secs(1)),
            arbitrated: config.arbiter.is_some(),
            state_dir: config.state_dir.clone(),
        }))
    }

    /// Stands for election, and waits until this member leads. Cancelling the wait withdraws it.
    /// If several tasks wait, each leadership goes to one of them.
    ///
    /// # Errors
    /// [`Error::Stopped`] once the member has shut down.
    pub async fn lead(&self) -> Result<Lead, Error> {
        let Some(seat) = &self.0.seat else {
            let cause = "this member's duties have another keeper";
            return Err(ConfigError::new(cause, "ask `leadership` instead").into());
        };
        seat.take(self).await
    }

    /// Blocks until this member leads.
    ///
    /// # Errors
    /// [`Error::Stopped`] once the member has shut down.
    pub fn lead_blocking(&self) -> Result<Lead, Error> {
        block_on(self.lead())
    }

    /// Blocks until this member leads, or gives `None` after `timeout`.
    ///
    /// # Errors
    /// [`Error::Stopped`] once the member has shut down.
    pub fn lead_timeout(&self, timeout: Duration) -> Result<Option<Lead>, Error> {
        block_for(timeout, self.lead()).transpose()
    }

    /// This member.
    #[must_use]
    pub fn id(&self) -> MemberId {
        self.0.shared.id
    }

    /// The term, if this member leads at this instant. It reads the clock and takes no lock.
    #[must_use]
    #[inline]
    pub fn leadership(&self) -> Option<Term> {
        self.tenure().map(|leadership| leadership.term)
    }

    /// As [`Elector::leadership`], with the time at which it ends unless it is renewed.
    #[must_use]
    #[inline]
    pub fn tenure(&self) -> Option<Leadership> {
        self.0.shared.leadership()
    }

    /// The leader, as far as this member knows. Use it to route requests, never to act as leader.
    #[must_use]
    pub fn leader(&self) -> Option<MemberId> {
        self.0.shared.standing().leader
    }

    /// Follows who leads.
    #[must_use]
    pub fn watch_leader(&self) -> LeaderWatch {
        LeaderWatch { shared: Arc::clone(&self.0.shared), seen: None }
    }

    /// The latest term that this member knows of; 0 before the first.
    #[must_use]
    pub fn term(&self) -> Term {
        self.0.shared.standing().term
    }

    /// This member's part in the election.
    #[must_use]
    pub fn state(&self) -> State {
        self.0.shared.standing().state
    }

    /// Whether the protocol's thread runs, and is less than a lease (or 250 ms) behind its timers.
    #[must_use]
    pub fn is_responsive(&self) -> bool {
        self.0.shared.is_responsive()
    }

    /// The whole cluster as this member sees it.
    pub fn status(&self) -> Reply<Status> {
        self.ask(Command::Status)
    }

    /// Asks for a handover, a pause or the like. What must outlive a restart is answered once it
    /// is on disk.
    pub fn request(&self, request: Request) -> Reply<()> {
        self.ask(|answer| Command::Request(request, answer))
    }

    /// Says whether this member is fit to lead. A leader that is not hands over in order.
    pub fn set_health(&self, health: Health) {
        self.0.shared.set_health(health);
    }

    /// Takes new settings, and reads the keys again, with no failover. If they are refused, the old
    /// ones stay.
    pub fn reload(&self, config: Config) -> Reply<()> {
        let checked = || {
            if config.state_dir != self.0.state_dir || config.arbiter.is_some() != self.0.arbitrated
            {
                let cause = "`state_dir` and the use of an arbiter cannot change on a reload";
                return Err(ConfigError::new(cause, "restart the member instead"));
            }
            if self.0.seat.is_some() {
                Usher::check(&config, self.id())?;
            }
            config.arbiter.is_none().then(|| config.keys()).transpose()
        };
        match checked() {
            Ok(keys) => self.ask(|answer| Command::Reload(Box::new(config), keys, answer)),
            Err(error) => Reply::ready(Err(error.into())),
        }
    }

    /// Gives up the lead in order, says goodbye and stops. A [`Lead`] is told to end, and the
    /// answer comes once it has been dropped, or the lease is lost.
    pub fn shutdown(&self) -> Reply<()> {
        self.0.shared.ask_to_stop();
        self.stopped()
    }

    /// Answers once the member has stopped, and its addresses and state are free.
    pub fn stopped(&self) -> Reply<()> {
        self.0.shared.stopped()
    }

    /// What happens on this member from now on.
    #[must_use]
    pub fn events(&self) -> Subscription<Event> {
        self.0.shared.events.subscribe(false)
    }

    /// As [`Elector::events`], but starting with the last 1,024.
    #[must_use]
    pub fn events_with_history(&self) -> Subscription<Event> {
        self.0.shared.events.subscribe(true)
    }

    /// Adds an event of the program's own to the stream.
    pub fn emit(&self, event: HostEvent) {
        let _ = self.0.shared.commands.post(Command::Emit(now(), event));
    }

    /// Every message sent and received from now on. Nothing is recorded while nobody subscribes.
    #[must_use]
    pub fn traffic(&self) -> Subscription<Traffic> {
        self.0.shared.traffic.subscribe(false)
    }

    /// Takes the body of a `POST /message`, which a member with an `http://` address must serve.
    /// The sender expects a 2xx status. Whatever is not sound is counted and dropped.
    pub fn deliver(&self, body: &[u8]) {
        for packet in link::unframe(body) {
            let _ = self.0.shared.deliveries.post(packet.to_vec());
        }
    }

    fn ask<T: Clone>(&self, command: impl FnOnce(Answer<T>) -> Command) -> Reply<T> {
        let (answer, reply) = reply::pair();
        match self.0.shared.commands.post(command(answer)) {
            Ok(()) => reply,
            Err(error) => Reply::ready(Err(error)),
        }
    }
}

impl fmt::Debug for Elector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Elector").field(&self.id()).field(&self.0.shared.standing()).finish()
    }
}

/// Follows who leads, as one member sees it. A slow reader skips to the latest leader.
///
/// ```
/// use hustings::{MemberId, testing::Cluster};
///
/// let cluster = Cluster::new(3)?;
/// let mut watch = cluster.elector(1).watch_leader();
/// let lead = cluster.elector(2).lead_blocking()?;
/// assert_eq!(watch.changed_blocking()?, Some(MemberId(2)));
/// drop(lead);
/// assert_eq!(watch.changed_blocking()?, None);
/// # Ok::<(), hustings::Error>(())
/// ```
#[derive(Clone)]
pub struct LeaderWatch {
    shared: Arc<Shared>,
    seen: Option<MemberId>,
}

impl LeaderWatch {
    /// Waits until the leader is another than this last gave, which at first is none.
    ///
    /// # Errors
    /// [`Error::Stopped`] once the member has shut down.
    pub async fn changed(&mut self) -> Result<Option<MemberId>, Error> {
        let Self { shared, seen } = self;
        let look = || match shared.standing().leader {
            leader if leader != *seen => Some(Ok(leader)),
            _ => shared.has_stopped().then_some(Err(Error::Stopped)),
        };
        *seen = shared.changes.until(look).await?;
        Ok(*seen)
    }

    /// As [`LeaderWatch::changed`], but it blocks.
    ///
    /// # Errors
    /// [`Error::Stopped`] once the member has shut down.
    pub fn changed_blocking(&mut self) -> Result<Option<MemberId>, Error> {
        block_on(self.changed())
    }
}

impl fmt::Debug for LeaderWatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LeaderWatch").field("seen", &self.seen).finish_non_exhaustive()
    }
}
