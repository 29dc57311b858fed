//! A fork that removes the addresses and demotes if the warden dies on duty, with or without the
//! node. The job's shepherd does the same for the job.

use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};

use hustings_core::{Cause, Term};
use hustings_sys::process::{set_title, socket_pair};
use rustix::net::{RecvFlags, recv};
use rustix::process::{Pid, Signal};

use crate::Plan;
use crate::duty::{Addresses, Hook, Reason};
use crate::keeper::Outbox;
use crate::slate::Slate;
use crate::tree::{Holdings, Nursery};
use crate::wait::{Interest, Sleeper, now};

#[derive(Debug)]
pub struct Deputy {
    /// Reads as closed once the warden and all its shepherds are gone.
    absence: OwnedFd,
    /// The fork, the socket whose closing it waits for, and the plan that it knows.
    fork: Option<(Pid, OwnedFd, Plan)>,
}

impl Deputy {
    pub fn new(nursery: &mut Nursery) -> io::Result<Self> {
        let (presence, absence) = socket_pair()?;
        nursery.holdings.presence = Some(presence);
        Ok(Self { absence, fork: None })
    }

    /// Makes sure that a deputy stands by for these duties, if they need one.
    pub fn appoint(
        &mut self,
        nursery: &mut Nursery,
        plan: &Plan,
        addresses: &Addresses,
    ) -> io::Result<()> {
        let floating_ips = addresses.all();
        if floating_ips.is_empty() && plan.hooks.demote.is_none() {
            self.dismiss(nursery);
            return Ok(());
        }
        let hooks = plan.hooks.clone();
        let plan = Plan { hooks, floating_ips, ..Plan::new(plan.id, plan.lock_file.clone()) };
        if self.fork.as_ref().is_some_and(|(fork, _, known)| nursery.has(*fork) && *known == plan) {
            return Ok(());
        }
        let (line, far_line) = socket_pair()?;
        let (slate, absence) = (nursery.slate.clone(), self.absence.as_fd());
        let fork = nursery.fork(&[far_line.as_raw_fd(), absence.as_raw_fd()], |holdings| {
            let Holdings { lock, presence } = holdings;
            drop(presence);
            set_title(c"duty-deputy");
            let _ = hustings_sys::make_prompt();
            wait_for_close(far_line.as_fd());
            if let Some(term) = slate.on_duty() {
                let _ = stand_in(&plan, term, slate, absence);
            }
            drop(lock);
        })?;
        self.dismiss(nursery);
        self.fork = Some((fork, line, plan));
        Ok(())
    }

    pub fn dismiss(&mut self, nursery: &Nursery) {
        if let Some((fork, _line, _)) = self.fork.take() {
            nursery.signal(fork, Signal::KILL);
        }
    }
}

fn wait_for_close(socket: BorrowedFd<'_>) {
    while recv(socket, &mut [0], RecvFlags::empty()) == Err(rustix::io::Errno::INTR) {}
}

fn stand_in(plan: &Plan, term: Term, slate: Slate, absence: BorrowedFd<'_>) -> io::Result<()> {
    // There is nobody to tell. The next warden does all this again, and reports.
    let out = &mut Outbox::default();
    let mut addresses = Addresses::default();
    addresses.set(&plan.floating_ips);
    let _ = addresses.release(out);
    wait_for_close(absence);

    let (mut nursery, mut sleeper) = (Nursery::new(slate)?, Sleeper::new()?);
    let mut demote = Hook::start(&mut nursery, plan, term, Reason::Ended(Cause::WardenLost), out);
    while let Some(hook) = &demote {
        let mut interest = Interest::new();
        hook.interest(&mut interest);
        nursery.interest(&mut interest);
        sleeper.sleep(interest);
        nursery.reap();
        Hook::finish(&mut demote, &nursery, now(), out);
    }
    Ok(())
}
