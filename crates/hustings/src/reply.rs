//! The answer to a request, for async and blocking callers alike.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use crate::Error;

/// Callers who ask at once share one value, and each copies it on its own thread.
type Outcome<T> = Result<Arc<T>, Error>;

/// The answer to a request that is already on its way. Await it, on any runtime, or call
/// [`Reply::wait`]. Dropping it does not take the request back.
#[derive(Debug)]
#[must_use = "the request may have been refused"]
pub struct Reply<T>(oneshot::AsyncReceiver<Outcome<T>>);

/// The member's end of a [`Reply`]. Dropping it answers [`Error::Stopped`].
pub struct Answer<T>(oneshot::Sender<Outcome<T>>);

pub(crate) fn pair<T>() -> (Answer<T>, Reply<T>) {
    let (sender, receiver) = oneshot::async_channel();
    (Answer(sender), Reply(receiver))
}

impl<T> Answer<T> {
    /// Sends the outcome.
    pub fn give(self, outcome: Result<T, Error>) {
        let _ = self.0.send(outcome.map(Arc::new));
    }

    pub(crate) fn share(self, value: &Arc<T>) {
        let _ = self.0.send(Ok(Arc::clone(value)));
    }

    pub(crate) fn is_awaited(&self) -> bool {
        !self.0.is_closed()
    }
}

impl<T: Clone> Reply<T> {
    pub(crate) fn ready(outcome: Result<T, Error>) -> Self {
        let (answer, reply) = pair();
        answer.give(outcome);
        reply
    }

    /// Blocks until the answer comes.
    ///
    /// # Errors
    /// Why the request was not carried out.
    pub fn wait(self) -> Result<T, Error> {
        crate::signal::block_on(self)
    }

    /// Blocks until the answer comes, or gives `None` after `timeout`.
    #[must_use]
    pub fn wait_timeout(self, timeout: Duration) -> Option<Result<T, Error>> {
        crate::signal::block_for(timeout, self)
    }
}

impl<T: Clone> Future for Reply<T> {
    type Output = Result<T, Error>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let outcome = Pin::new(&mut self.0).poll(context);
        outcome.map(|outcome| outcome.unwrap_or(Err(Error::Stopped)).map(Arc::unwrap_or_clone))
    }
}
