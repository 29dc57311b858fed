//! A fork that removes the addresses and demotes if the warden dies or freezes on duty, whatever
//! has become of the node. The job's shepherd does the same for the job.

use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};

use hustings_core::{Cause, Term};
use hustings_sys::process::{set_title, socket_pair};
use rustix::io::Errno;
use rustix::net::{RecvFlags, SendFlags, recv, send};
use rustix::process::{Pid, Signal, getpid, getppid, kill_process};

use crate::Plan;
use crate::duty::{Addresses, Hook, Reason};
use crate::keeper::Outbox;
use crate::slate::Slate;
use crate::tree::{Holdings, Nursery};
use crate::vigil::Vigil;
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
        let warden = getpid();
        let fork = nursery.fork(&[far_line.as_raw_fd(), absence.as_raw_fd()], |holdings| {
            let Holdings { lock, presence } = holdings;
            drop(presence);
            set_title(c"duty-deputy");
            let _ = hustings_sys::make_prompt();
            hustings_sys::lock_memory();
            let _ = stand_by(warden, far_line.as_fd(), &slate);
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

    /// Whether something has killed it.
    pub fn is_lost(&self, nursery: &Nursery) -> bool {
        self.fork.as_ref().is_some_and(|(fork, ..)| !nursery.has(*fork))
    }

    /// Has it look at the slate, which it ignores while there is no leadership.
    pub fn alert(&self) {
        if let Some((_, line, _)) = &self.fork {
            let _ = send(line, &[0], SendFlags::DONTWAIT | SendFlags::NOSIGNAL);
        }
    }

    pub fn dismiss(&mut self, nursery: &Nursery) {
        if let Some((fork, _line, _)) = self.fork.take() {
            nursery.signal(fork, Signal::KILL);
        }
    }
}

/// Returns once the warden has died, or has frozen and been killed.
fn stand_by(warden: Pid, line: BorrowedFd<'_>, slate: &Slate) -> io::Result<()> {
    let (mut sleeper, mut vigil) = (Sleeper::new()?, Vigil::default());
    while recv(line, &mut [0], RecvFlags::DONTWAIT) != Ok((0, 0)) {
        let mut interest = Interest::new();
        interest.readable(line);
        if slate.on_duty().is_some() {
            if vigil.finds_frozen(slate, true, now()) && getppid() == Some(warden) {
                return Ok(kill_process(warden, Signal::KILL)?);
            }
            interest.at(vigil.look_at(slate, true));
        }
        sleeper.sleep(interest);
    }
    Ok(())
}

fn wait_for_close(socket: BorrowedFd<'_>) {
    while matches!(recv(socket, &mut [0], RecvFlags::empty()), Ok((1, _)) | Err(Errno::INTR)) {}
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
