//! A connection that ends when its client keeps us waiting, and never because we kept it waiting.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::{Arc, Mutex, PoisonError};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio::time::{Instant, Sleep, sleep};

/// The client is waited for until this long after it last took any of our bytes.
const SILENCE: Duration = Duration::from_secs(10);

/// When a connection began, or last took any of our bytes.
#[derive(Clone)]
pub struct LastSent(Arc<Mutex<Instant>>);

impl LastSent {
    pub fn now() -> Self {
        Self(Arc::new(Mutex::new(Instant::now())))
    }

    pub fn get(&self) -> Instant {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// It belongs to the runtime on which it was made.
pub struct Connection {
    pub stream: TcpStream,
    pub sent: LastSent,
    timer: Pin<Box<Sleep>>,
}

impl Connection {
    pub fn new(stream: TcpStream, sent: LastSent) -> Self {
        Self { stream, sent, timer: Box::pin(sleep(SILENCE)) }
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
        let deadline = self.sent.get() + SILENCE;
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
            *self.sent.0.lock().unwrap_or_else(PoisonError::into_inner) = Instant::now();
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
