//! The sending half of the HTTP link, and the last will's way over it.

use std::fmt::Write;
use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::Duration;

use http_body_util::{BodyExt, Full, Limited};
use hyper::body::Bytes;
use hyper::client::conn::http1::{self, SendRequest};
use hyper::header::{CONTENT_TYPE, HOST};
use hyper_util::rt::TokioIo;
use tokio::net::TcpStream;
use tokio::runtime::{self, Runtime};
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::frame::{MAX_BATCH, frame};
use crate::lock;

/// Connecting may take half a lease, within these bounds, and so may a request. TCP's own retries
/// grow far apart, and would keep a link down long after the network is mended.
const LEAST_PATIENCE: Duration = Duration::from_millis(100);
const MOST_PATIENCE: Duration = Duration::from_secs(1);
/// How long a member that stops waits for its last packets to leave.
const FAREWELL: Duration = Duration::from_millis(250);
/// Above the most addresses that a file can hold.
const MAX_LINES: usize = 512;
const WILL_TRIES: u32 = 3;

/// One thread that posts to every HTTP address.
pub struct Courier {
    running: Option<(mpsc::Sender<Run>, JoinHandle<()>)>,
}

type Run = (Client, mpsc::Receiver<Vec<u8>>);

/// The way to one address. Its queue holds one request's worth, and refuses the rest.
pub struct Line {
    packets: mpsc::Sender<Vec<u8>>,
    state: Arc<Mutex<LineState>>,
}

#[derive(Default)]
struct LineState {
    targets: Vec<SocketAddr>,
    lease: Duration,
    error: Option<String>,
}

impl Courier {
    pub fn start() -> io::Result<Self> {
        let (sender, mut runs) = mpsc::channel::<Run>(MAX_LINES);
        let serve = async move {
            // Renewals wait for this thread as they do for the protocol's.
            let _ = hustings_sys::make_prompt();
            let mut tasks = JoinSet::new();
            while let Some((client, packets)) = runs.recv().await {
                while tasks.try_join_next().is_some() {}
                tasks.spawn(client.serve(packets));
            }
            let _ = timeout(FAREWELL, tasks.join_all()).await;
        };
        // The thread comes first: an async caller would panic if it had to drop the runtime.
        let (give, take) = std::sync::mpsc::channel::<Runtime>();
        let run = move || take.recv().map_or_default(|runtime| runtime.block_on(serve));
        let thread = crate::spawn("http", run)?;
        let _ = give.send(runtime()?);
        Ok(Self { running: Some((sender, thread)) })
    }

    pub fn open(&self, authority: String) -> Line {
        let (packets, queue) = mpsc::channel(MAX_BATCH);
        let state = Arc::<Mutex<LineState>>::default();
        if let Some((runs, _)) = &self.running {
            let _ =
                runs.try_send((Client { authority, state: Arc::clone(&state), open: None }, queue));
        }
        Line { packets, state }
    }
}

/// Its lines must be dropped first.
impl Drop for Courier {
    fn drop(&mut self) {
        if let Some((runs, thread)) = self.running.take() {
            drop(runs);
            let _ = thread.join();
        }
    }
}

impl Line {
    pub fn send(&self, packet: &[u8]) -> bool {
        self.packets.try_send(packet.to_vec()).is_ok()
    }

    pub fn aim(&self, targets: &[SocketAddr]) {
        lock(&self.state).targets = targets.to_vec();
    }

    pub fn set_lease(&self, lease: Duration) {
        lock(&self.state).lease = lease;
    }

    pub fn error(&self) -> Option<String> {
        self.state.try_lock().ok()?.error.clone()
    }
}

/// A kept-alive connection to one address.
struct Client {
    authority: String,
    state: Arc<Mutex<LineState>>,
    open: Option<(SocketAddr, SendRequest<Full<Bytes>>)>,
}

impl Client {
    /// Packets that cannot be posted are lost, as datagrams would be.
    async fn serve(mut self, mut queue: mpsc::Receiver<Vec<u8>>) {
        let mut packets = Vec::new();
        while queue.recv_many(&mut packets, MAX_BATCH).await > 0 {
            let posted = self.post(frame(&packets).into()).await;
            lock(&self.state).error = posted.err().map(|error| error.to_string());
            packets.clear();
        }
    }

    /// The server may have closed a kept connection, so a failure on one is tried again at once.
    async fn post(&mut self, body: Bytes) -> io::Result<()> {
        let (targets, patience) = {
            let state = lock(&self.state);
            (state.targets.clone(), (state.lease / 2).clamp(LEAST_PATIENCE, MOST_PATIENCE))
        };
        let kept = self.open.take().filter(|(target, _)| targets.contains(target));
        let mut outcome = Err(io::Error::other("the name has not resolved yet"));
        let tries = kept.map(|(target, sender)| (target, Some(sender))).into_iter();
        for (target, sender) in tries.chain(targets.into_iter().map(|target| (target, None))) {
            let attempt = async {
                let mut sender = match sender {
                    Some(sender) => sender,
                    None => timeout(patience, connect(target)).await??,
                };
                timeout(patience, request(&mut sender, &self.authority, body.clone())).await??;
                Ok(sender)
            };
            outcome = attempt.await.map(|sender| self.open = Some((target, sender)));
            if outcome.is_ok() {
                break;
            }
        }
        outcome
    }
}

async fn connect(target: SocketAddr) -> io::Result<SendRequest<Full<Bytes>>> {
    let stream = TcpStream::connect(target).await?;
    stream.set_nodelay(true)?;
    let (sender, connection) =
        http1::handshake(TokioIo::new(stream)).await.map_err(io::Error::other)?;
    tokio::spawn(connection);
    Ok(sender)
}

async fn request(
    sender: &mut SendRequest<Full<Bytes>>,
    authority: &str,
    body: Bytes,
) -> io::Result<()> {
    let request = hyper::Request::post("/message")
        .header(HOST, authority)
        .header(CONTENT_TYPE, "application/octet-stream")
        .body(Full::new(body))
        .map_err(io::Error::other)?;
    sender.ready().await.map_err(io::Error::other)?;
    let (head, body) = sender.send_request(request).await.map_err(io::Error::other)?.into_parts();
    if !head.status.is_success() {
        return Err(io::Error::other(format!("POST /message gave {}", head.status)));
    }
    Limited::new(body, 4096).collect().await.map(drop).map_err(io::Error::other)
}

fn runtime() -> io::Result<Runtime> {
    runtime::Builder::new_current_thread().enable_io().enable_time().build()
}

/// An errand is the sealed will in hexadecimal, then a line for each heir: its authority and its
/// socket addresses.
pub fn errand<'a>(
    sealed: &[u8],
    heirs: impl Iterator<Item = (String, &'a [SocketAddr])>,
) -> Option<String> {
    let mut lines = String::new();
    for (authority, targets) in heirs {
        let _ = write!(lines, "\n{authority}");
        for target in targets {
            let _ = write!(lines, " {target}");
        }
    }
    (!lines.is_empty()).then(|| base16ct::lower::encode_string(sealed) + &lines)
}

/// Delivers a last will over HTTP, given its [`Will::errand`](crate::Will::errand). It blocks, for
/// some seconds at most, and must not be called on an async runtime.
///
/// # Errors
/// If the text is no errand, or no member took the will.
pub fn run_errand(errand: &str) -> io::Result<()> {
    #[cfg(any(feature = "etcd", feature = "kubernetes"))]
    if errand.starts_with(crate::arbiter::ERRAND) {
        return crate::arbiter::run_errand(errand);
    }
    let mut lines = errand.lines();
    let sealed = base16ct::lower::decode_vec(lines.next().unwrap_or_default());
    let body = Bytes::from(frame(&[sealed.map_err(|_| io::Error::other("not an errand"))?]));
    runtime()?.block_on(async {
        let mut tasks = JoinSet::new();
        for (authority, targets) in lines.filter_map(|line| line.split_once(' ')) {
            let targets = targets.split(' ').flat_map(str::parse).collect();
            let state =
                Arc::new(Mutex::new(LineState { targets, lease: Duration::MAX, error: None }));
            let mut client = Client { authority: authority.into(), state, open: None };
            let body = body.clone();
            tasks.spawn(async move {
                for _ in 1..WILL_TRIES {
                    if client.post(body.clone()).await.is_ok() {
                        return Ok(());
                    }
                    sleep(Duration::from_millis(10)).await;
                }
                client.post(body).await
            });
        }
        let nobody = Err(io::Error::other("the will has no heir"));
        tasks.join_all().await.into_iter().fold(nobody, Result::or)
    })
}
