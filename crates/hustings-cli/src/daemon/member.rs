//! What the parts of a running member share.

use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use hustings::Elector;
use hustings_api::{Gate, Lead, Standing, View};
use hustings_core::Instant;
use hustings_lab::LabMember;
use tokio::sync::watch;

use super::Setup;
use super::journal::Tally;
use crate::api::Hub;

/// How long the protocol's thread is given to answer.
const PATIENCE: Duration = Duration::from_secs(3);

pub struct Member {
    pub elector: Elector,
    pub hub: Hub,
    /// Its faults and switches, if it runs with `--lab`.
    pub lab: Option<LabMember>,
    pub(super) setups: watch::Sender<Arc<Setup>>,
    gate: Mutex<Gate>,
    tally: Mutex<Tally>,
    clock: String,
    started: Instant,
}

impl Member {
    pub(super) fn new(elector: Elector, setup: Setup, lab: Option<LabMember>) -> io::Result<Self> {
        let clock = std::fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
        Ok(Self {
            elector,
            hub: Hub::default(),
            lab,
            gate: Mutex::new(Gate::new(setup.id)?),
            setups: watch::Sender::new(Arc::new(setup)),
            tally: Mutex::default(),
            clock: clock.trim().to_owned(),
            started: hustings::now(),
        })
    }

    /// The settings in use.
    pub fn setup(&self) -> Arc<Setup> {
        self.setups.borrow().clone()
    }

    pub fn gate(&self) -> MutexGuard<'_, Gate> {
        self.gate.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn tally(&self) -> MutexGuard<'_, Tally> {
        self.tally.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether it leads at this instant. The protocol's thread is not asked.
    pub fn standing(&self) -> Standing {
        let term = self.elector.leadership();
        let addresses = self.setup().addresses.clone();
        Standing { id: self.elector.id(), addresses, leading: term.is_some(), term }
    }

    /// The status, as the protocol's thread gives it now.
    pub async fn view(&self) -> Result<View, hustings::Error> {
        let now_ns = hustings::now();
        let status = patiently(self.elector.status()).await?;
        let lab = self.lab.as_ref().map(|lab| lab.state(&status));
        Ok(View {
            status,
            addresses: self.setup().addresses.clone(),
            version: env!("CARGO_PKG_VERSION").to_owned(),
            clock: self.clock.clone(),
            started_ns: self.started,
            now_ns,
            lead: self.elector.tenure().map(|lead| Lead { term: lead.term, until_ns: lead.until }),
            warnings: self.tally().warnings(),
            lab,
        })
    }
}

/// Waits for an answer of the protocol's thread, but not for ever.
pub async fn patiently<T>(
    reply: impl IntoFuture<Output = Result<T, hustings::Error>>,
) -> Result<T, hustings::Error> {
    let late = "the member's protocol gave no answer in time; an order may still take effect";
    tokio::time::timeout(PATIENCE, reply).await.map_err(|_| io::Error::other(late))?
}
