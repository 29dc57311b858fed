//! A process that is forked in advance, so that starting a program costs only the `exec`.

use std::ffi::{CString, OsStr, OsString};
use std::io::{self, IoSlice, IoSliceMut, Write};
use std::mem::MaybeUninit;
use std::num::NonZeroU64;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::Duration;
use std::{iter, ptr};

use rustix::io::Errno;
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, recv, recvmsg, send, sendmsg,
};
use rustix::process::{Pid, Signal, set_parent_process_death_signal, setpgid};

use super::signals::signal_set;
use super::{CallWatch, Watched, fork, socket_pair};

/// The kernel's own default, which a prompt parent does not pass on.
const TIMER_SLACK_NANOS: u64 = 50_000;
/// The exit status of a child that never ran its program.
const NOT_RUN: i32 = 127;

/// A program with its arguments and environment, but for one number that comes at the last moment.
#[derive(Debug)]
pub struct Program {
    path: CString,
    arguments: Vec<CString>,
    environment: Vec<CString>,
    late_variable: Option<&'static str>,
}

impl Program {
    /// `arguments` begins with the program's name. [`Gate::open`] gives `late_variable` its value.
    ///
    /// # Errors
    /// If any text holds a zero byte.
    pub fn new(
        path: &Path,
        arguments: &[OsString],
        environment: &[(OsString, OsString)],
        late_variable: Option<&'static str>,
    ) -> io::Result<Self> {
        let text = |text: &OsStr| CString::new(text.as_bytes());
        let entry = |(name, value): &(OsString, OsString)| {
            CString::new([name.as_bytes(), b"=", value.as_bytes()].concat())
        };
        Ok(Self {
            path: text(path.as_os_str())?,
            arguments: arguments.iter().map(|word| text(word)).collect::<Result<_, _>>()?,
            environment: environment.iter().map(entry).collect::<Result<_, _>>()?,
            late_variable,
        })
    }

    /// Forks a child, in a process group of its own, that runs the program once `gate` opens.
    /// Beforehand it calls `prepare`, which says which of its calls to watch. The
    /// caller must have every signal blocked.
    ///
    /// # Errors
    /// If the kernel refuses another process.
    pub fn prime(
        &self,
        gate: BorrowedFd<'_>,
        prepare: impl FnOnce() -> io::Result<Option<Watched>>,
    ) -> io::Result<Pid> {
        let child = fork(&[gate.as_raw_fd()], || {
            let _ = setpgid(None, None);
            let error = match prepare().and_then(|watched| watch(gate, watched)) {
                Ok(()) => self.wait_and_run(gate),
                Err(error) => Errno::from_io_error(&error).unwrap_or(Errno::INVAL),
            };
            let _ = send(gate, &error.raw_os_error().to_ne_bytes(), SendFlags::NOSIGNAL);
            // SAFETY: exiting is always sound.
            unsafe { libc::_exit(NOT_RUN) }
        })?;
        // The child does the same. Whichever is first, the group exists when this returns.
        let _ = setpgid(Some(child), Some(child));
        Ok(child)
    }

    fn wait_and_run(&self, gate: BorrowedFd<'_>) -> Errno {
        let _ = set_parent_process_death_signal(Some(Signal::KILL));
        let _ = rustix::thread::set_current_timer_slack(NonZeroU64::new(TIMER_SLACK_NANOS));
        for signal in 1..=libc::SIGRTMAX() {
            // SAFETY: the default action needs no handler.
            unsafe { libc::signal(signal, libc::SIG_DFL) };
        }
        let arguments = pointers(&self.arguments);
        let mut environment = pointers(&self.environment);
        let mut late = Vec::new();
        let mut run = |path: &std::ffi::CStr, value: u64| {
            if let Some(name) = self.late_variable {
                late.clear();
                let _ = write!(late, "{name}={value}\0");
                environment[self.environment.len()] = late.as_ptr().cast();
            }
            // SAFETY: both lists end in null, and the texts that they point to are alive.
            unsafe { libc::execvpe(path.as_ptr(), arguments.as_ptr(), environment.as_ptr()) };
            Errno::from_io_error(&io::Error::last_os_error()).unwrap_or(Errno::INVAL)
        };
        // A rehearsal that must fail takes the page faults now, while nobody waits.
        discard_pending_signals();
        let _ = crate::now();
        run(c"/", u64::MAX);

        let mut order = [[0; 8]; 2];
        if recv(gate, order.as_flattened_mut(), RecvFlags::empty()) != Ok((16, 16)) {
            return Errno::CANCELED;
        }
        let [value, not_after] = order.map(u64::from_ne_bytes);
        discard_pending_signals();
        let (none, old) = (signal_set(libc::sigemptyset), ptr::null_mut::<libc::sigset_t>());
        // SAFETY: the set is valid, and the kernel reads its first 8 bytes.
        unsafe {
            libc::syscall(
                libc::SYS_rt_sigprocmask,
                libc::SIG_SETMASK,
                &raw const none,
                old,
                8_usize,
            )
        };
        if crate::now() >= Duration::from_nanos(not_after) {
            return Errno::TIME;
        }
        run(&self.path, value)
    }
}

/// Passes the watch through the gate, or why there is none as a negative error number.
fn watch(gate: BorrowedFd<'_>, watched: Option<Watched>) -> io::Result<()> {
    let watch = match watched.map(CallWatch::install) {
        None => return Ok(()),
        Some(Ok(watch)) => watch,
        Some(Err(error)) => {
            let code = -error.raw_os_error().unwrap_or(libc::ENOSYS);
            send(gate, &code.to_ne_bytes(), SendFlags::NOSIGNAL)?;
            return Ok(());
        }
    };
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let (fds, mut control) = ([watch.as_fd()], SendAncillaryBuffer::new(&mut space));
    control.push(SendAncillaryMessage::ScmRights(&fds));
    sendmsg(gate, &[IoSlice::new(&[0])], &mut control, SendFlags::NOSIGNAL)?;
    Ok(())
}

/// A list for `exec`, with room for one more.
fn pointers(texts: &[CString]) -> Vec<*const libc::c_char> {
    texts.iter().map(|text| text.as_ptr()).chain(iter::repeat_n(ptr::null(), 2)).collect()
}

/// Signals sent to the waiting child were not meant for the program.
fn discard_pending_signals() {
    let all = signal_set(libc::sigfillset);
    let no_wait = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the set and the time are valid, and no details are asked for.
    while unsafe { libc::sigtimedwait(&raw const all, ptr::null_mut(), &raw const no_wait) } > 0 {}
}

/// News of a primed child.
#[derive(Debug)]
pub enum Progress {
    /// Its calls are held for whoever has this.
    Watched(CallWatch),
    /// Its calls cannot be watched.
    Unwatched(io::Error),
    /// It has run the program, or was killed. Nothing follows.
    Ran,
    /// It could not run the program. Nothing follows.
    Failed(io::Error),
}

/// What a primed child waits on. It is readable while there is [`Gate::progress`].
#[derive(Debug)]
pub struct Gate(OwnedFd);

impl Gate {
    /// A gate, and the end for [`Program::prime`], which everyone but the child must then close.
    ///
    /// # Errors
    /// If the process has no descriptor left.
    pub fn new() -> io::Result<(Self, OwnedFd)> {
        socket_pair().map(|(near, far)| (Self(near), far))
    }

    /// Runs the program with `value` in its late variable, unless the child wakes only at
    /// `not_after` or later; it then fails with `ETIME`.
    pub fn open(&self, value: u64, not_after: Duration) {
        let not_after = u64::try_from(not_after.as_nanos()).unwrap_or(u64::MAX);
        let order = [value, not_after].map(u64::to_ne_bytes);
        // If the child is dead, its parent knows.
        let _ = send(&self.0, order.as_flattened(), SendFlags::NOSIGNAL | SendFlags::DONTWAIT);
    }

    /// The next news of the child, if there is any.
    #[must_use]
    pub fn progress(&self) -> Option<Progress> {
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let (mut code, mut control) = ([0; 4], RecvAncillaryBuffer::new(&mut space));
        let flags = RecvFlags::DONTWAIT | RecvFlags::CMSG_CLOEXEC;
        let received = recvmsg(&self.0, &mut [IoSliceMut::new(&mut code)], &mut control, flags);
        Some(match (received.map(|message| message.bytes), control.drain().next()) {
            (Err(Errno::AGAIN), _) => return None,
            (Err(error), _) => Progress::Failed(error.into()),
            (Ok(0), _) => Progress::Ran,
            (Ok(_), Some(RecvAncillaryMessage::ScmRights(mut fds))) => {
                Progress::Watched(CallWatch(fds.next()?))
            }
            (Ok(4), _) => match i32::from_ne_bytes(code) {
                code @ ..0 => Progress::Unwatched(io::Error::from_raw_os_error(-code)),
                code => Progress::Failed(io::Error::from_raw_os_error(code)),
            },
            // The kernel drops a descriptor for which there is no room.
            (Ok(_), _) => Progress::Failed(Errno::MFILE.into()),
        })
    }
}

impl AsFd for Gate {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}
