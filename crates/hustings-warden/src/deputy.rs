//! A fork that removes the addresses and demotes if the warden dies or freezes on duty, whatever
//! has become of the node. The job's shepherd does the same for the job.

use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::time::Duration;
use std::{io, mem};

use hustings_core::{Cause, Term};
use hustings_sys::process::{set_title, socket_pair};
use rustix::io::Errno;
use rustix::net::{RecvFlags, SendFlags, recv, send};
use rustix::process::{Pid, Signal, getpid, getppid, kill_process};

use crate::Plan;
use crate::duty::{Addresses, Hook, Reason};
use crate::keeper::{Outbox, STUCK_AFTER};
use crate::slate::{Demotion, Slate};
use crate::tree::{Holdings, Nursery};
use crate::vigil::Vigil;
use crate::wait::{Interest, NEVER, Sleeper, now};

/// The part of the kill margin in which the warden may still take the addresses off, and report it.
const WARDENS_TURN: Duration = Duration::from_millis(3);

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
            let _ = hustings_sys::make_urgent();
            hustings_sys::lock_memory();
            let mut addresses = Addresses::default();
            addresses.set(&plan.floating_ips);
            // There is nobody to tell. The warden, or the next, does all this again and reports.
            let mut take_off = || drop(addresses.release(&mut Outbox::default()));
            let _ = stand_by(warden, far_line.as_fd(), &slate, &mut take_off);
            wait_for_close(far_line.as_fd());
            if let Some(term) = slate.on_duty() {
                take_off();
                let _ = demote(&plan, term, slate, absence);
            }
            drop(lock);
        })?;
        self.dismiss(nursery);
        self.fork = Some((fork, line, plan));
        Ok(())
    }

    /// Whether the duties need one.
    pub const fn is_appointed(&self) -> bool {
        self.fork.is_some()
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

/// Returns once the warden has died, or has frozen and been killed. Telling that it is frozen can
/// take longer than a lease has left, so the addresses are taken off at the deadline regardless.
fn stand_by(
    warden: Pid,
    line: BorrowedFd<'_>,
    slate: &Slate,
    mut take_off: impl FnMut(),
) -> io::Result<()> {
    let (mut sleeper, mut vigil, mut done_for) = (Sleeper::new()?, Vigil::default(), NEVER);
    while recv(line, &mut [0], RecvFlags::DONTWAIT) != Ok((0, 0)) {
        let mut interest = Interest::new();
        interest.readable(line);
        if slate.on_duty().is_some() {
            let (time, take_off_at) = (now(), slate.deadline().kill_at + WARDENS_TURN);
            if time < take_off_at {
                interest.at(take_off_at);
            } else if mem::replace(&mut done_for, take_off_at) != take_off_at {
                take_off();
            }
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

/// Runs the hook once other hooks are gone, and the job is gone or stuck. A run that the warden
/// began goes on, and is repeated only if it fails.
fn demote(plan: &Plan, term: Term, slate: Slate, absence: BorrowedFd<'_>) -> io::Result<()> {
    let mut sleeper = Sleeper::new()?;
    let stuck_at = || match slate.demotion() {
        _ if !slate.job_alive() => NEVER,
        Demotion::RunsUntil(limit) => limit + STUCK_AFTER,
        Demotion::Due | Demotion::Done => slate.deadline().kill_at + STUCK_AFTER,
    };
    while recv(absence, &mut [0], RecvFlags::DONTWAIT) != Ok((0, 0)) && now() < stuck_at() {
        let mut interest = Interest::new();
        interest.readable(absence);
        interest.at(stuck_at());
        sleeper.sleep(interest);
    }
    if slate.demotion() == Demotion::Done {
        return Ok(());
    }

    let (mut nursery, out) = (Nursery::new(slate)?, &mut Outbox::default());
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

#[cfg(test)]
mod tests {
    use hustings_core::Deadline;

    use super::*;

    #[test]
    fn the_addresses_go_at_the_deadline_though_the_warden_is_not_known_to_be_frozen() {
        let (slate, (line, far_line)) = (Slate::new().unwrap(), socket_pair().unwrap());
        let end = now() + Duration::from_millis(100);
        slate.set_deadline(Deadline { stop_at: end, kill_at: end });
        slate.set_on_duty(Some(Term(1)));
        slate.set_due(NEVER);
        let (told, times) = std::sync::mpsc::channel();
        let take_off = move || told.send(now()).unwrap();
        std::thread::spawn(move || stand_by(getpid(), far_line.as_fd(), &slate, take_off));
        assert!(times.recv_timeout(testkit::PATIENCE).unwrap() >= end);
        drop(line);
        assert_eq!(times.iter().count(), 0);
    }
}
