//! The job of a peer that only says who leads.
//!
//! A thread reads the peer's news from a FIFO and starts or stops the job itself, which is quicker
//! than any script that the peer could run.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;

use rustix::fs::{CWD, Mode};
use testkit::{Job, Must, Pid, Recording};

const QUIT: &str = "the benchmark is done";

#[derive(Default)]
struct Role {
    is_known: bool,
    job: Option<Pid>,
}

pub struct Notified {
    fifo: PathBuf,
    role: Arc<Mutex<Role>>,
    thread: Option<JoinHandle<()>>,
}

impl Notified {
    /// Makes `fifo`. For each line on it, `leads` may say whether host `id` now leads.
    pub fn start(
        id: u32,
        fifo: &Path,
        recording: &Recording,
        mut leads: impl FnMut(&str) -> Option<bool> + Send + 'static,
    ) -> Self {
        let _ = std::fs::remove_file(fifo);
        rustix::fs::mkfifoat(CWD, fifo, Mode::RWXU).must("make a FIFO");
        let news = File::options().read(true).write(true).open(fifo).must("open the FIFO");
        let argv = Job::default().argv(recording);
        let mut command = Command::new(&argv[0]);
        command.args(&argv[1..]).env("HUSTINGS_ID", id.to_string());
        let role = Arc::<Mutex<Role>>::default();
        let shared = Arc::clone(&role);
        let thread = std::thread::spawn(move || {
            let mut job = None;
            let lines = BufReader::new(news).lines().map_while(Result::ok);
            for leading in lines.take_while(|line| line != QUIT).filter_map(|line| leads(&line)) {
                if !leading {
                    end(&mut job);
                } else if job.is_none() {
                    job = Some(command.spawn().must("start the job"));
                }
                let job = job.as_ref().and_then(|job| Pid::open(job.id()));
                *shared.lock().must("note the role") = Role { is_known: true, job };
            }
            end(&mut job);
        });
        Self { fifo: fifo.to_owned(), role, thread: Some(thread) }
    }

    /// Whether the peer has said anything about its role yet.
    pub fn is_informed(&self) -> bool {
        self.role.lock().must("read the role").is_known
    }

    pub fn job(&self) -> Option<Pid> {
        self.role.lock().must("read the role").job.clone()
    }
}

fn end(job: &mut Option<Child>) {
    if let Some(mut job) = job.take() {
        let _ = job.kill();
        let _ = job.wait();
    }
}

impl Drop for Notified {
    fn drop(&mut self) {
        let fifo = File::options().read(true).write(true).open(&self.fifo);
        if fifo.and_then(|mut fifo| writeln!(fifo, "\n{QUIT}")).is_ok() {
            let _ = self.thread.take().map(JoinHandle::join);
        }
    }
}
