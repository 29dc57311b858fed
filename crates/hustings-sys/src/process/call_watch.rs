//! Has the kernel hold a tree's calls for a new process group, a new thread or a real-time priority
//! until its supervisor has answered them. It is a seccomp filter with a listener.

use std::fs::{self, File};
use std::io;
use std::mem::offset_of;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::fs::FileExt;

use libc::{c_long, seccomp_data, sock_filter};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::Pid;

use super::descendants::count_threads;
use super::group;
use crate::checked;

/// The kernel's `AUDIT_ARCH_*`. The calls of a program for another architecture are not held.
const ARCHITECTURE: Option<u32> = if cfg!(target_arch = "x86_64") {
    Some(0xC000_003E)
} else if cfg!(target_arch = "aarch64") {
    Some(0xC000_00B7)
} else {
    None
};
const GROUP_CALLS: [c_long; 2] = [libc::SYS_setsid, libc::SYS_setpgid];
const PRIORITY_CALLS: [c_long; 3] =
    [libc::SYS_sched_setscheduler, libc::SYS_sched_setparam, libc::SYS_sched_setattr];

/// Which calls are held, beside those for a new group.
#[derive(Clone, Copy, Debug)]
pub struct Watched {
    /// Those that set a priority.
    pub priorities: bool,
    /// Those that may start a thread. C libraries block signals around them. They do not around
    /// `fork`, which a signal would then interrupt, so that is never held.
    pub threads: bool,
}

/// What a held call would do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Request {
    /// Make this process the leader of a new group.
    NewGroup(Pid),
    /// Give a thread this real-time priority. `SCHED_DEADLINE` is above them all.
    Priority(u32),
    /// Perhaps start a thread, in a process that has this many.
    NewThread(u32),
    /// None of these.
    Other,
}

/// Readable while a call is held. Once it is dropped, the watched calls fail with `ENOSYS`.
#[derive(Debug)]
pub struct CallWatch(pub(super) OwnedFd);

impl CallWatch {
    /// Watches the calling process and all that it starts, which must not be who answers.
    ///
    /// # Errors
    /// `EACCES` if the process has neither `no_new_privs` nor `CAP_SYS_ADMIN`. Others if the kernel
    /// is older than 5.7, or something else listens to this process's calls already.
    pub fn install(watched: Watched) -> io::Result<Self> {
        let mut code = filter(ARCHITECTURE.ok_or(io::ErrorKind::Unsupported)?, watched);
        let len = code.len().try_into().unwrap_or_default();
        let program = libc::sock_fprog { len, filter: code.as_mut_ptr() };
        // `SPEC_ALLOW` spares the tree the slow mitigations that are meant for sandboxes.
        // `TSYNC_ESRCH` changes nothing, but kernels that cannot let a held call go on refuse it.
        let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER
            | libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW
            | libc::SECCOMP_FILTER_FLAG_TSYNC_ESRCH;
        let mode = libc::SECCOMP_SET_MODE_FILTER;
        // SAFETY: the program is valid for the call, and the new descriptor has no other owner.
        unsafe {
            let fd = checked(libc::syscall(libc::SYS_seccomp, mode, flags, &raw const program))?;
            Ok(Self(OwnedFd::from_raw_fd(RawFd::try_from(fd).map_err(io::Error::other)?)))
        }
    }

    /// Lets one held call go on if `allow` says so, and else fails it with `EPERM`. Returns whether
    /// there was one.
    ///
    /// # Errors
    /// If no process of the tree is left.
    pub fn answer(&self, allow: impl FnOnce(Request) -> bool) -> io::Result<bool> {
        let mut watched = [PollFd::new(self, PollFlags::IN)];
        if poll(&mut watched, Some(&Timespec::default())) != Ok(1) {
            return Ok(false);
        }
        if !watched[0].revents().contains(PollFlags::IN) {
            let over = watched[0].revents().contains(PollFlags::HUP);
            return if over { Err(io::ErrorKind::BrokenPipe.into()) } else { Ok(false) };
        }
        // SAFETY: zeros are a valid value, and the kernel wants them.
        let mut call: libc::seccomp_notif = unsafe { std::mem::zeroed() };
        let fd = self.0.as_raw_fd();
        // SAFETY: the kernel writes one value of this type. It fails if the caller has given up.
        if unsafe { libc::ioctl(fd, libc::SECCOMP_IOCTL_NOTIF_RECV, &raw mut call) } == 0 {
            let mut reply = libc::seccomp_notif_resp { id: call.id, val: 0, error: 0, flags: 0 };
            if allow(request(&call).unwrap_or(Request::Other)) {
                reply.flags = libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE.try_into().unwrap_or_default();
            } else {
                reply.error = -libc::EPERM;
            }
            // SAFETY: the kernel reads one value of this type.
            unsafe { libc::ioctl(fd, libc::SECCOMP_IOCTL_NOTIF_SEND, &raw mut reply) };
        }
        Ok(true)
    }
}

impl AsFd for CallWatch {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

#[expect(clippy::cast_possible_truncation, clippy::cast_sign_loss, reason = "small constants")]
fn filter(architecture: u32, watched: Watched) -> Vec<sock_filter> {
    let step = |code: u32, k: u32, skip_if_equal: usize, skip_otherwise: usize| sock_filter {
        code: code as u16,
        jt: skip_if_equal as u8,
        jf: skip_otherwise as u8,
        k,
    };
    let load = |at: usize| step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, at as u32, 0, 0);
    let compare = libc::BPF_JMP | libc::BPF_JEQ | libc::BPF_K;
    let (mut calls, mut by_flags) = (GROUP_CALLS.to_vec(), Vec::new());
    if watched.priorities {
        calls.extend(PRIORITY_CALLS);
    }
    if watched.threads {
        // A filter cannot read the flags of `clone3`.
        calls.push(libc::SYS_clone3);
        by_flags.extend([
            step(compare, libc::SYS_clone as u32, 0, 2),
            load(offset_of!(seccomp_data, args)),
            step(libc::BPF_JMP | libc::BPF_JSET | libc::BPF_K, libc::CLONE_THREAD as u32, 1, 0),
        ]);
    }
    let tests = calls.len() + by_flags.len();
    let mut code = vec![
        load(offset_of!(seccomp_data, arch)),
        step(compare, architecture, 0, tests + 1),
        load(offset_of!(seccomp_data, nr)),
    ];
    code.extend((0..).zip(calls).map(|(i, call)| step(compare, call as u32, tests - i, 0)));
    code.extend(by_flags);
    let verdicts = [libc::SECCOMP_RET_ALLOW, libc::SECCOMP_RET_USER_NOTIF];
    code.extend(verdicts.map(|verdict| step(libc::BPF_RET | libc::BPF_K, verdict, 0, 0)));
    code
}

fn request(call: &libc::seccomp_notif) -> Option<Request> {
    let thread = Pid::from_raw(call.pid.cast_signed())?;
    let [first, second, third, ..] = call.data.args;
    let read = |address: u64| {
        let mut word = [0; 4];
        let memory = File::open(format!("/proc/{}/mem", thread.as_raw_pid())).ok()?;
        memory.read_exact_at(&mut word, address).ok().map(|()| u32::from_ne_bytes(word))
    };
    let field = |offset: usize| read(second.checked_add(offset as u64)?);
    #[expect(clippy::cast_possible_truncation, reason = "the kernel reads the low half too")]
    let id = |argument: u64| Pid::from_raw((argument as i32).max(0));
    match c_long::from(call.data.nr) {
        libc::SYS_setsid => new_group(thread, None, None),
        libc::SYS_setpgid => new_group(thread, id(first), id(second)),
        libc::SYS_clone | libc::SYS_clone3 => Some(Request::NewThread(count_threads(thread))),
        libc::SYS_sched_setscheduler => read(third).map(Request::Priority),
        libc::SYS_sched_setparam => read(second).map(Request::Priority),
        _ => match field(offset_of!(libc::sched_attr, sched_policy))?.cast_signed() {
            libc::SCHED_DEADLINE => Some(Request::Priority(u32::MAX)),
            _ => field(offset_of!(libc::sched_attr, sched_priority)).map(Request::Priority),
        },
    }
}

/// What `setpgid(target, wanted)` would do.
fn new_group(thread: Pid, target: Option<Pid>, wanted: Option<Pid>) -> Option<Request> {
    let caller = status(thread, "Tgid:").unwrap_or(thread);
    let target = target.unwrap_or(caller);
    // The number may be a stranger's, by mistake or because the caller has a PID namespace.
    let in_tree = target == caller || status(target, "PPid:") == Some(caller);
    let is_new = wanted.is_none_or(|wanted| wanted == target) && group(target) != Some(target);
    (in_tree && is_new).then_some(Request::NewGroup(target))
}

fn status(process: Pid, field: &str) -> Option<Pid> {
    let bytes = fs::read(format!("/proc/{}/status", process.as_raw_pid())).ok()?;
    let text = String::from_utf8_lossy_owned(bytes);
    Pid::from_raw(text.lines().find_map(|line| line.strip_prefix(field))?.trim().parse().ok()?)
}
