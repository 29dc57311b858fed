//! Waiting for a condition, with no runtime.

use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::Duration;

/// Tells those who wait for a condition to look again.
#[derive(Debug, Default)]
pub struct Signal(event_listener::Event);

impl Signal {
    pub fn raise(&self) {
        self.0.notify(usize::MAX);
    }

    /// Waits until `look` finds something. It looks again each time that the signal is raised.
    pub async fn until<T>(&self, mut look: impl FnMut() -> Option<T>) -> T {
        loop {
            let raised = self.0.listen();
            if let Some(found) = look() {
                return found;
            }
            raised.await;
        }
    }
}

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

/// Runs `future` on this thread.
pub fn block_on<F: Future>(future: F) -> F::Output {
    let mut future = pin!(future);
    loop {
        if let Some(output) = block_for(Duration::MAX, &mut future) {
            return output;
        }
    }
}

/// Runs `future` on this thread for at most `timeout`.
pub fn block_for<F: Future>(timeout: Duration, future: F) -> Option<F::Output> {
    let end = crate::now() + timeout;
    let waker = Waker::from(Arc::new(Unpark(thread::current())));
    let mut future = pin!(future);
    loop {
        if let Poll::Ready(output) = future.as_mut().poll(&mut Context::from_waker(&waker)) {
            return Some(output);
        }
        match end.since(crate::now()) {
            Duration::ZERO => return None,
            left => thread::park_timeout(left),
        }
    }
}
