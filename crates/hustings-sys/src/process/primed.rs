//! A process that is forked in advance, so that starting a program costs only the `exec`.

use std::ffi::{CString, OsStr, OsString};
use std::io::{self, Write};
use std::num::NonZeroU64;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::Duration;
use std::{iter, ptr};

use rustix::io::Errno;
use rustix::net::{RecvFlags, SendFlags, recv, send};
use rustix::process::{Pid, Signal, set_parent_process_death_signal, setpgid};

use super::signals::signal_set;
use super::{fork, socket_pair};

/// The kernel's own default, which a prompt parent does not pass on.
const TIMER_SLACK_NANOS: u64 = 50_000;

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
    /// The child holds `witness` open until then. The caller must have every signal blocked.
    ///
    /// # Errors
    /// If the kernel refuses another process.
    pub fn prime(&self, gate: BorrowedFd<'_>, witness: OwnedFd) -> io::Result<Pid> {
        let child = fork(&[gate.as_raw_fd(), witness.as_raw_fd()], || {
            let error = self.wait_and_run(gate);
            let _ = send(gate, &error.raw_os_error().to_ne_bytes(), SendFlags::NOSIGNAL);
        })?;
        drop(witness);
        // The child does the same. Whichever is first, the group exists when this returns.
        let _ = setpgid(Some(child), Some(child));
        Ok(child)
    }

    fn wait_and_run(&self, gate: BorrowedFd<'_>) -> Errno {
        let _ = setpgid(None, None);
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

/// What a primed child waits on. It becomes readable when [`Gate::outcome`] is known.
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

    /// Nothing while the child waits; then why the program could not be run, if it could not.
    #[must_use]
    pub fn outcome(&self) -> Option<io::Result<()>> {
        let mut code = [0; 4];
        match recv(&self.0, &mut code, RecvFlags::DONTWAIT) {
            Err(Errno::AGAIN) => None,
            Ok((4, _)) => Some(Err(io::Error::from_raw_os_error(i32::from_ne_bytes(code)))),
            Ok(_) => Some(Ok(())),
            Err(error) => Some(Err(error.into())),
        }
    }
}

impl AsFd for Gate {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}
