//! An HTTP server that slow, idle and abandoned clients cannot wear out.
//!
//! One rule covers them all: a client is waited for only while answers leave through its connection.

use std::collections::HashMap;
use std::error::Error;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::task::Poll;
use std::time::Duration;

use futures_util::future::OptionFuture;
use hyper::Request;
use hyper::body::{Body, Incoming};
use hyper::server::conn::http1;
use hyper::service::Service;
use hyper_util::rt::TokioIo;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::io::ReadBuf;
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::runtime::Handle;
use tokio::sync::Semaphore;
use tokio::task::{AbortHandle, Id, JoinSet};
use tokio::time::{Instant, sleep, sleep_until};

use crate::connection::{Activity, Connection};

/// The most connections at once. One more closes the one that has been silent longest.
pub const MAX_CONNECTIONS: usize = 2048;

/// How much of a connection's start is looked at to choose its runtime.
const OPENING: usize = 4096;
const MAX_HEAD: usize = 16 << 10;
/// What the kernel holds for a client that does not read, or that sends faster than we read.
const SOCKET_BUFFER: u32 = 64 << 10;
/// Descriptors that clients can never take from the rest of the process.
const RESERVE: usize = 384;
/// What the buffers of one connection may come to.
const CONNECTION_MEMORY: usize = 64 << 10;
/// So few connections are taken without asking for memory, and leave none worth returning.
const FEW: usize = 16;
/// Memory is returned this long after a crowd has gone, when other threads have freed theirs.
const RELEASE_DELAY: Duration = Duration::from_secs(1);

/// The runtime that serves a connection, and whether the connection is a member's.
type Placement = (Handle, bool);

/// Listens on `address`, with bounded buffers. It must be called within a runtime.
///
/// # Errors
/// If the address is taken or is not this host's.
pub fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.set_nodelay(true)?;
    socket.set_send_buffer_size(SOCKET_BUFFER)?;
    socket.set_recv_buffer_size(SOCKET_BUFFER)?;
    socket.bind(address)?;
    socket.listen(1024)
}

/// How many connections this process can afford, once it has asked for enough descriptors.
#[must_use]
pub fn connection_limit() -> usize {
    let wanted = (MAX_CONNECTIONS + RESERVE) as u64;
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    if current.is_some_and(|current| current < wanted) {
        let current = Some(wanted.min(maximum.unwrap_or(wanted)));
        let _ = setrlimit(Resource::Nofile, Rlimit { current, maximum });
    }
    let allowed = getrlimit(Resource::Nofile).current.unwrap_or(wanted).min(wanted);
    let allowed = usize::try_from(allowed).unwrap_or_default();
    allowed.saturating_sub(RESERVE).max(allowed / 4)
}

/// Serves HTTP/1 on all of `listeners` until it is dropped.
pub async fn serve<S, B>(listeners: Vec<TcpListener>, service: S) -> !
where
    S: Service<Request<Incoming>, Response = hyper::Response<B>> + Clone + Send + 'static,
    S::Future: Send,
    S::Error: Into<Box<dyn Error + Send + Sync>>,
    B: Body<Data: Send, Error: Into<Box<dyn Error + Send + Sync>>> + Send + 'static,
{
    serve_each(listeners, |_| None, move |_| service.clone()).await
}

/// Like [`serve`], with a service for each connection, made from the address at which it arrived.
///
/// `sort` sees a connection's first bytes, and may name another runtime to serve it, so that no
/// crowd of other clients delays a renewal. With that it says whether the connection is a member's,
/// which is among the last to be closed to make room.
pub async fn serve_each<S, B>(
    listeners: Vec<TcpListener>,
    sort: impl Fn(&[u8]) -> Option<Placement> + Clone + Send + Sync + 'static,
    service: impl Fn(SocketAddr) -> S,
) -> !
where
    S: Service<Request<Incoming>, Response = hyper::Response<B>> + Send + 'static,
    S::Future: Send,
    S::Error: Into<Box<dyn Error + Send + Sync>>,
    B: Body<Data: Send, Error: Into<Box<dyn Error + Send + Sync>>> + Send + 'static,
{
    let limit = connection_limit();
    let mut tasks = JoinSet::new();
    let mut open = HashMap::<_, (AbortHandle, Arc<Activity>)>::new();
    // A connection on the link's thread keeps its descriptor for a while after it is told to end.
    let descriptors = Arc::new(Semaphore::new(limit + 1));
    let (mut making_room, mut peak, mut release_at) = (false, 0, None);
    loop {
        let next = async { (descriptors.clone().acquire_owned().await, accept(&listeners).await) };
        let (descriptor, accepted) = tokio::select! {
            biased;
            Some(ended) = tasks.join_next_with_id() => {
                open.remove(&ended.map_or_else(|error| error.id(), |(id, _)| id));
                making_room = false;
                if peak > FEW && open.len() <= peak / 2 {
                    peak = open.len();
                    release_at.get_or_insert(Instant::now() + RELEASE_DELAY);
                }
                continue;
            }
            Some(()) = OptionFuture::from(release_at.map(sleep_until)) => {
                release_at = None;
                open.shrink_to_fit();
                hustings_sys::release_free_memory();
                continue;
            }
            next = next, if !making_room => next,
        };
        let Ok((local, stream)) = accepted.and_then(|new| Ok((new.local_addr()?, new))) else {
            // Out of descriptors or memory, most likely: trying again at once would spin.
            sleep(Duration::from_millis(20)).await;
            continue;
        };
        let fits = |count| count < FEW || hustings_sys::has_memory_for(count * CONNECTION_MEMORY);
        if (open.len() >= limit || !fits(open.len()))
            && let Some(quietest) = quietest(&open)
        {
            quietest.abort();
            making_room = true;
        }
        let (service, activity) = (service(local), Activity::begin());
        let connection = Connection::new(stream, activity.clone());
        let task = tasks.spawn(place(connection, sort.clone(), move |connection| async move {
            let mut http = http1::Builder::new();
            let http = http.max_buf_size(MAX_HEAD).half_close(true).title_case_headers(true);
            let _ = http.serve_connection(TokioIo::new(connection), service).await;
            drop(descriptor);
        }));
        open.insert(task.id(), (task, activity));
        peak = peak.max(open.len());
    }
}

/// The connection that has been silent longest. Members' are spared unless they are most of them,
/// since whoever overhears a packet can open with it too.
fn quietest(open: &HashMap<Id, (AbortHandle, Arc<Activity>)>) -> Option<&AbortHandle> {
    let members = open.values().filter(|(_, it)| it.is_members.load(Relaxed)).count();
    let spared = |it: &Activity| members <= open.len() / 2 && it.is_members.load(Relaxed);
    open.values().min_by_key(|(_, it)| (spared(it), *it.last_sent())).map(|(task, _)| task)
}

/// Has `converse` run on the runtime that suits the connection, until this ends or is dropped.
async fn place<F: Future<Output = ()> + Send>(
    mut connection: Connection,
    sort: impl Fn(&[u8]) -> Option<Placement> + Send + Sync,
    converse: impl FnOnce(Connection) -> F + Send + 'static,
) -> io::Result<()> {
    let peek = std::future::poll_fn(|cx| {
        let mut bytes = [0; OPENING];
        let mut opening = ReadBuf::new(&mut bytes);
        connection.poll_peek(cx, &mut opening).map_ok(|_| sort(opening.filled()))
    });
    if let Some((runtime, is_members)) = peek.await? {
        let Connection { stream, activity, .. } = connection;
        activity.is_members.store(is_members, Relaxed);
        let (stream, mut task) = (stream.into_std()?, JoinSet::new());
        let moved = async {
            if let Ok(stream) = TcpStream::from_std(stream) {
                converse(Connection::new(stream, activity)).await;
            }
        };
        task.spawn_on(moved, &runtime);
        task.join_next().await;
    } else {
        converse(connection).await;
    }
    Ok(())
}

async fn accept(listeners: &[TcpListener]) -> io::Result<TcpStream> {
    std::future::poll_fn(|cx| {
        let ready = listeners.iter().map(|listener| listener.poll_accept(cx)).find(Poll::is_ready);
        ready.unwrap_or(Poll::Pending).map_ok(|(stream, _)| stream)
    })
    .await
}
