//! The warden's process: one loop that takes orders and looks after everything that is due.

mod duties;
mod ending;
mod fitness;
mod lifeline;
mod lock;
mod outbox;

use std::io;
use std::os::fd::AsFd;
use std::process::ExitCode;
use std::time::Duration;

use hustings_core::{Cause, Order};
use hustings_sys::process::{block_signals, inherited};
use rustix::process::{Signal, set_parent_process_death_signal};

pub use ending::STUCK_AFTER;
pub use outbox::Outbox;

use crate::channel::{Broken, Channel, LONGEST_MESSAGE, ToWarden};
use crate::fence::Fencing;
use crate::node::DESCRIPTORS_VARIABLE;
use crate::slate::Slate;
use crate::wait::{Interest, Sleeper, now};
use crate::will::{Errand, Executor};
use duties::Duties;
use lifeline::Lifeline;

/// The warden wakes this often at least, which shows the node that it is not frozen.
const PULSE: Duration = Duration::from_secs(2);

/// A turn of the loop, with its forks and netlink requests, may take this long on a busy host.
const WORKING: Duration = Duration::from_millis(200);

/// The whole life of the warden's process. Call it before any thread is started.
pub fn main(errand: Errand) -> ExitCode {
    block_signals();
    let Ok([channel, page]) = inherited(DESCRIPTORS_VARIABLE) else {
        eprintln!("error: the warden is started by `hustings run`, not by hand");
        return ExitCode::from(2);
    };
    let _ = rustix::thread::set_name(c"hustings-warden");
    let _ = hustings_sys::make_urgent();
    hustings_sys::lock_memory();
    // A warden that was stopped when its node died would otherwise hold the lock for ever.
    let _ = set_parent_process_death_signal(Some(Signal::CONT));
    let channel = Channel::new(channel, LONGEST_MESSAGE);
    match Slate::open(page).and_then(|slate| Keeper::new(channel, slate, errand)?.run()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: the warden cannot work: {error}");
            ExitCode::FAILURE
        }
    }
}

struct Keeper {
    channel: Channel,
    lifeline: Lifeline,
    node_is_dead: bool,
    duties: Duties,
    fencing: Fencing,
    executor: Executor,
}

impl Keeper {
    fn new(mut channel: Channel, slate: Slate, errand: Errand) -> io::Result<Self> {
        // The node sends the plan before it starts this process.
        let Ok(Some(ToWarden::Plan(plan))) = channel.receive() else {
            return Err(io::Error::other("it was sent no plan"));
        };
        let (mut fencing, executor) = (Fencing::default(), Executor::new(errand));
        fencing.set(&plan);
        let duties = Duties::new(*plan, slate.clone())?;
        let lifeline = Lifeline::watch(slate, duties.job.trigger())?;
        Ok(Self { channel, lifeline, node_is_dead: false, duties, fencing, executor })
    }

    fn run(mut self) -> io::Result<()> {
        let mut sleeper = Sleeper::new()?;
        loop {
            self.duties.nursery.slate.set_due(now() + WORKING);
            self.duties.nursery.reap();
            self.listen()?;
            self.duties.advance();
            let Duties { nursery, out, .. } = &mut self.duties;
            self.fencing.advance(nursery, now(), out);
            if !self.node_is_dead {
                out.flush(&self.channel);
            }
            if self.duties.has_left() && self.fencing.is_quiet() {
                break;
            }

            let mut interest = Interest::new();
            if !self.node_is_dead {
                interest.readable(self.channel.as_fd());
                interest.readable(self.lifeline.as_fd());
                if !self.duties.out.is_empty() {
                    interest.writable(self.channel.as_fd());
                }
            }
            self.duties.interest(&mut interest);
            self.fencing.interest(&mut interest);
            interest.at(now() + PULSE);
            self.duties.nursery.slate.set_due(interest.until().max(now()));
            sleeper.sleep(interest);
        }
        let Self { mut duties, executor, node_is_dead, .. } = self;
        if node_is_dead && duties.are_gone() {
            executor.execute(|| drop(duties));
        } else {
            duties.dismiss_deputy();
        }
        Ok(())
    }

    fn listen(&mut self) -> io::Result<()> {
        // Read first, so that all that a dead node sent is read below.
        let mut dead = self.lifeline.is_cut();
        while !self.node_is_dead {
            match self.channel.receive() {
                Ok(Some(ToWarden::Order(Order::Start { .. } | Order::Shoot { .. }))) if dead => {}
                Ok(Some(message)) => self.obey(message),
                Ok(None) if !dead => break,
                // A node that lives kills the warden before it closes its end.
                Ok(None) | Err(Broken::Closed) => {
                    (dead, self.node_is_dead) = (true, true);
                    self.leave(Cause::NodeLost);
                }
                Err(Broken::Garbled) => return Err(io::Error::other("an order was garbled")),
            }
        }
        Ok(())
    }

    fn obey(&mut self, message: ToWarden) {
        match message {
            ToWarden::Plan(plan) => {
                self.fencing.set(&plan);
                self.duties.reload(*plan);
            }
            ToWarden::Order(Order::Start { term, .. }) => self.duties.start(term),
            // Both are on the slate. A new deadline comes as an order only if it has moved closer.
            ToWarden::Order(Order::Extend { .. } | Order::OverrunGranted { .. }) => {
                self.duties.job.remind();
            }
            ToWarden::Order(Order::Stop { term, cause }) => self.duties.stop(term, cause),
            ToWarden::Order(Order::Shoot { shot, member, until }) => {
                self.fencing.shoot(shot, member, until);
            }
            ToWarden::Order(Order::HoldFire { shot }) => self.fencing.hold_fire(shot),
            ToWarden::Will(will) => self.executor.will = Some(will),
            ToWarden::Quit => self.leave(Cause::Shutdown),
        }
    }

    fn leave(&mut self, cause: Cause) {
        self.duties.leave(cause);
        self.fencing.cease();
    }
}
