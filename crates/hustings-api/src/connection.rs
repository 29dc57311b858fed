//! A connection that ends when its client keeps us waiting, and never because we kept it waiting.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio::time::{Instant, Sleep, sleep};

/// The client is waited for until this long after it last took any of our bytes.
const SILENCE: Duration = Duration::from_secs(10);

/// What the server needs to know when it must close a connection to make room.
pub struct Activity {
    last_sent: Mutex<Instant>,
    /// Whether it began with a member's packet.
    pub is_members: AtomicBool,
}

impl Activity {
    pub fn begin() -> Arc<Self> {
        Arc::new(Self { last_sent: Mutex::new(Instant::now()), is_members: false.into() })
    }

    /// When the connection began, or last took any of our bytes.
    pub fn last_sent(&self) -> MutexGuard<'_, Instant> {
        self.last_sent.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// It belongs to the runtime on which it was made.
pub struct Connection {
    pub stream: TcpStream,
    pub activity: Arc<Activity>,
    timer: Pin<Box<Sleep>>,
}

impl Connection {
    pub fn new(stream: TcpStream, activity: Arc<Activity>) -> Self {
        Self { stream, activity, timer: Box::pin(sleep(SILENCE)) }
    }

    /// Looks at the next bytes, and leaves them to be read.
    pub fn poll_peek(
        &mut self,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<usize>> {
        let peeked = self.stream.poll_peek(cx, buffer);
        self.limit_wait(cx, peeked, PollFlags::IN)
    }

    fn limit_wait<T>(
        &mut self,
        cx: &mut Context<'_>,
        outcome: Poll<io::Result<T>>,
        awaited: PollFlags,
    ) -> Poll<io::Result<T>> {
        if outcome.is_ready() {
            return outcome;
        }
        let deadline = *self.activity.last_sent() + SILENCE;
        if self.timer.deadline() != deadline {
            self.timer.as_mut().reset(deadline);
        }
        ready!(self.timer.as_mut().poll(cx));
        // On a busy host the client may have done its part long before the runtime hears of it.
        let socket = PollFd::new(&self.stream, awaited);
        if poll(&mut [socket], Some(&Timespec::default())) == Ok(1) {
            return Poll::Pending;
        }
        Poll::Ready(Err(io::ErrorKind::TimedOut.into()))
    }
}

impl AsyncRead for Connection {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let read = Pin::new(&mut self.stream).poll_read(cx, buffer);
        self.limit_wait(cx, read, PollFlags::IN)
    }
}

impl AsyncWrite for Connection {
    fn poll_write(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(cx, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let written = Pin::new(&mut self.stream).poll_write_vectored(cx, slices);
        if let Poll::Ready(Ok(1..)) = written {
            *self.activity.last_sent() = Instant::now();
        }
        self.limit_wait(cx, written, PollFlags::OUT)
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(cx)
    }
}
