//! The faults, and how each is done to a cluster.

use std::process::Command;
use std::time::Duration;

use super::Load;
use super::round::{Subject, VETERAN};
use crate::{Part, Process, Shape, Signal, now, wait_until};

/// A kind of fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[expect(missing_docs, reason = "the names say it")]
pub enum Fault {
    KillNode,
    KillWarden,
    KillBoth,
    KillJob,
    PowerOff,
    Stop,
    Restart,
    WipeDisk,
    FreezeNode,
    FreezeWarden,
    FreezeBoth,
    FreezeHost,
    Isolate,
    Partition,
    CutSomePaths,
    Deafen,
    Loss,
    RepeatsAndJitter,
    Delay,
    SlowToHear,
    SlowToBeHeard,
    NarrowLink,
    HoldBack,
    FullDisk,
    StallFsync,
    Reload,
    Handover,
    ChangeVoters,
}

impl Fault {
    /// Every kind.
    pub const ALL: [Self; 28] = [
        Self::KillNode,
        Self::KillWarden,
        Self::KillBoth,
        Self::KillJob,
        Self::PowerOff,
        Self::Stop,
        Self::Restart,
        Self::WipeDisk,
        Self::FreezeNode,
        Self::FreezeWarden,
        Self::FreezeBoth,
        Self::FreezeHost,
        Self::Isolate,
        Self::Partition,
        Self::CutSomePaths,
        Self::Deafen,
        Self::Loss,
        Self::RepeatsAndJitter,
        Self::Delay,
        Self::SlowToHear,
        Self::SlowToBeHeard,
        Self::NarrowLink,
        Self::HoldBack,
        Self::FullDisk,
        Self::StallFsync,
        Self::Reload,
        Self::Handover,
        Self::ChangeVoters,
    ];

    /// Those that make one member slow.
    pub(super) const SLOW: [Self; 4] =
        [Self::Delay, Self::SlowToHear, Self::SlowToBeHeard, Self::NarrowLink];
    /// The most leases by which they hold a packet up.
    pub(super) const SLOWEST: u32 = 2;

    fn ends_node(self) -> bool {
        use Fault::{KillBoth, KillNode, PowerOff, Restart, Stop, WipeDisk};
        matches!(self, KillNode | KillBoth | PowerOff | Stop | Restart | WipeDisk)
    }
}

impl Subject<'_> {
    /// Whether `fault` can be done to member `id` now, within the limits of the promises.
    pub(super) fn allows(&self, fault: Fault, id: u32) -> bool {
        let awake = self.cluster.awake().contains(&id) && !self.damage.down.contains(&id);
        let voting = self.arbiter.is_none();
        // A wiped disk is survived one at a time, and not while the voters change.
        let steady = voting && self.damage.wiped.is_none() && !self.damage.voters_changed;
        match fault {
            _ if fault.ends_node() && id == VETERAN => false,
            Fault::WipeDisk | Fault::ChangeVoters => awake && steady,
            Fault::KillJob => awake && !self.cluster.pids(id, Part::Job).is_empty(),
            // Until it serves, a node has no handler for SIGHUP and no warden.
            Fault::Reload | Fault::KillWarden | Fault::FreezeWarden | Fault::Stop => {
                awake && self.serves(id)
            }
            Fault::FullDisk | Fault::StallFsync => voting,
            _ => awake,
        }
    }

    pub(super) fn inflict(&mut self, fault: Fault, id: u32) {
        if matches!(fault, Fault::KillBoth | Fault::PowerOff | Fault::FreezeHost) {
            self.watcher.seen().lingering.insert(id, Duration::MAX);
        }
        if fault.ends_node() {
            self.damage.down.insert(id);
        }
        match fault {
            Fault::KillNode => self.cluster.kill(id),
            Fault::KillWarden => self.cluster.signal(id, Part::Warden, Signal::KILL),
            Fault::KillBoth => crate::process::kill_all(&self.cluster.pids(id, Part::Both)),
            Fault::KillJob => self.cluster.signal(id, Part::Job, Signal::KILL),
            Fault::PowerOff => self.cluster.power_off(id),
            Fault::Stop => self.cluster.signal(id, Part::Node, Signal::TERM),
            Fault::Restart | Fault::WipeDisk => self.restart(id, fault == Fault::WipeDisk),
            Fault::FreezeNode => self.cluster.freeze(id, Part::Node),
            Fault::FreezeWarden => self.cluster.freeze(id, Part::Warden),
            Fault::FreezeBoth => self.cluster.freeze(id, Part::Both),
            Fault::FreezeHost => self.cluster.freeze(id, Part::All),
            Fault::FullDisk => self.cluster.fill_disk(id, true),
            Fault::StallFsync => self.cluster.stall_fsync(id, true),
            Fault::Reload => self.cluster.reload(id),
            Fault::Handover => self.hand_over(id),
            Fault::ChangeVoters => self.change_voters(),
            _ => self.disturb_network(fault, id),
        }
    }

    /// Half the time, the job is busy when the fault comes. Otherwise it is so from its SIGTERM.
    pub(super) fn load_job(&mut self, id: u32) {
        if matches!(self.variant.load, Some(Load::Forks(_) | Load::Spins(_)))
            && self.random.bool()
            && let Some(first) = self.cluster.pids(id, Part::Job).first()
        {
            first.signal(Signal::USR1);
            std::thread::sleep(self.lease / 2);
        }
    }

    fn disturb_network(&mut self, fault: Fault, id: u32) {
        let (lan, random, lease) = (self.cluster.lan(), &mut self.random, self.lease);
        let (out, back) = [(true, true), (true, false), (false, true)][random.usize(..3)];
        let touching = |from, to| (out && from == id) || (back && to == id);
        let delay = (Fault::SLOWEST * lease).mul_f64(random.f64());
        match fault {
            Fault::Isolate => lan.isolate(id),
            Fault::Partition => {
                let sides = random.u128(..) | 1 << id;
                lan.cut_where(|from, to| (sides >> from & 1) != (sides >> to & 1));
            }
            Fault::CutSomePaths => lan.cut_where(|_, _| random.u8(..4) == 0),
            Fault::Deafen => lan.cut_where(|_, to| to == id),
            Fault::Loss => lan.shape_where(Shape::lossy(random.u8(5..70)), |_, _| true),
            Fault::RepeatsAndJitter => {
                let shape = Shape {
                    repeats: 50,
                    jitter: lease.mul_f64(random.f64() / 2.0),
                    ..Shape::default()
                };
                lan.shape_where(shape, |_, _| true);
            }
            Fault::Delay => {
                lan.shape_where(Shape::delayed(delay / 2), |from, to| from == id || to == id);
            }
            Fault::SlowToHear => lan.shape_where(Shape::delayed(delay), |_, to| to == id),
            Fault::SlowToBeHeard => lan.shape_where(Shape::delayed(delay), |from, _| from == id),
            // From just wide enough for the heartbeats to far too narrow.
            Fault::NarrowLink => lan.shape_where(Shape::narrow(lease / 40 + delay / 20), touching),
            _ => lan.shape_where(Shape::held(), touching),
        }
    }

    fn restart(&mut self, id: u32, wipe: bool) {
        self.cluster.kill(id);
        if wipe {
            self.cluster.wait_until_gone(id);
            self.cluster.wipe(id);
            self.damage.wiped = Some(id);
        }
        self.mend_member(id);
    }

    fn hand_over(&mut self, id: u32) {
        let command = self.handover(id);
        self.damage
            .commands
            .push(Process::spawn(&command, &self.cluster.dir().join("commands.log")));
        self.pinned = true;
    }

    /// With an arbiter, the file does not say where the member's API is.
    pub(super) fn handover(&self, id: u32) -> Command {
        let mut command = self.cluster.command(id);
        command.args(["handover", "--api", &self.cluster.api(id).to_string()]);
        command
    }

    /// Turns the spare member from a contender into a voter or back. Members that cannot reload
    /// now do so when they are mended.
    fn change_voters(&mut self) {
        self.spare_votes = !self.spare_votes;
        self.damage.voters_changed = true;
        let role = if self.spare_votes { "full" } else { "contender" };
        self.cluster.set_member(self.spare(), &format!("role = '{role}'"));
        for id in self.cluster.ids() {
            if self.allows(Fault::Reload, id) {
                self.cluster.reload(id);
            }
        }
    }

    /// Thaws a member, mends its disk, and starts it if it is down.
    pub(super) fn mend_member(&mut self, id: u32) {
        self.cluster.thaw(id);
        self.cluster.stall_fsync(id, false);
        self.cluster.fill_disk(id, false);
        if self.damage.down.remove(&id) {
            wait_until("a member that was told to stop exits", || !self.is_running(id));
            self.cluster.start(id);
        }
        if let Some(until) = self.watcher.seen().lingering.get_mut(&id) {
            *until = (now() + self.lease + Duration::from_secs(3)).min(*until);
        }
    }

    pub(super) fn is_running(&self, id: u32) -> bool {
        self.cluster.running().contains(&id)
    }

    pub(super) fn serves(&self, id: u32) -> bool {
        !self.cluster.pids(id, Part::Warden).is_empty()
            && self.cluster.http(id, "GET /health").is_some()
    }
}
