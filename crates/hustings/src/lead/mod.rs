//! Leadership in the hands of the program itself.

mod kill;
mod seat;
mod usher;

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use hustings_core::Term;
pub(crate) use kill::Kill;
pub(crate) use seat::Seat;
use seat::Tenure;
pub(crate) use usher::Usher;

use crate::signal::block_for;
use crate::{Elector, now};

/// One leadership of this member. Work as leader only while you hold it and [`Lead::is_held`].
///
/// Dropping it resigns, and says that the work has stopped: the next leader may start at once. On
/// a planned stop no other member leads until then. When the lease is being lost, the lead ends
/// `grace` before the lease does, and the work must stop in that time.
///
/// **If it is still held when the lease ends, the kernel kills the process**, unless the program has
/// [opted out](crate::Builder::kill_at_lease_end) or runs in a [test cluster](crate::testing::Cluster).
///
/// ```
/// use std::time::Duration;
///
/// let cluster = hustings::testing::Cluster::new(3)?;
/// let lead = cluster.elector(1).lead_blocking()?;
///
/// cluster.isolate(1);
/// while lead.sleep(Duration::from_millis(10)) {
///     println!("working in term {}", lead.term());
/// }
/// assert!(!lead.is_held());
/// # Ok::<(), hustings::Error>(())
/// ```
#[derive(Debug)]
#[must_use = "dropping the lead resigns"]
pub struct Lead {
    tenure: Arc<Tenure>,
    seat: Arc<Seat>,
    /// Keeps the member running.
    _elector: Elector,
}

impl Lead {
    /// The fencing token: it is greater than that of every earlier leadership. Send it with each
    /// write, so that a store can refuse a leader that was frozen.
    #[must_use]
    pub fn term(&self) -> Term {
        self.tenure.term
    }

    /// Whether to go on working. It reads the clock and takes no lock. Once false, it stays so.
    #[must_use]
    #[inline]
    pub fn is_held(&self) -> bool {
        self.tenure.is_held()
    }

    /// For how long no other member can lead, whatever happens. Renewals add to it, also during a
    /// planned stop. Begin no step that could take longer.
    #[must_use]
    pub fn time_left(&self) -> Duration {
        self.tenure.deadline().kill_at.since(now())
    }

    /// Waits until the lead is no longer held. The work should then stop, and drop it.
    pub async fn ending(&self) {
        self.tenure.ended.until(|| (!self.is_held()).then_some(())).await;
    }

    /// Blocks until the lead is no longer held.
    pub fn ending_blocking(&self) {
        while self.sleep(Duration::MAX) {}
    }

    /// Blocks for `duration`, or until the lead ends. Gives whether it is still held.
    #[must_use]
    pub fn sleep(&self, duration: Duration) -> bool {
        let end = now() + duration;
        while self.is_held() && now() < end {
            // This keeps the deadline even if the protocol's thread is stuck.
            block_for(end.min(self.tenure.deadline().stop_at).since(now()), self.ending());
        }
        self.is_held()
    }

    /// Runs `work` while the lead is held. If the lead ends first, `work` is dropped where it
    /// waits, and this gives `None`. The clock is checked each time that `work` is about to resume.
    ///
    /// ```
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), hustings::Error> {
    /// let cluster = hustings::testing::Cluster::new(1)?;
    /// let lead = cluster.elector(1).lead().await?;
    /// assert_eq!(lead.run(async { 6 * 7 }).await, Some(42));
    ///
    /// cluster.elector(1).request(hustings::Request::Pause).await?;
    /// assert_eq!(lead.run(std::future::pending::<()>()).await, None);
    /// # Ok(()) }
    /// ```
    pub async fn run<F: IntoFuture>(&self, work: F) -> Option<F::Output> {
        let (mut work, mut ending) = (pin!(work.into_future()), pin!(self.ending()));
        poll_fn(|context| {
            if !self.is_held() || ending.as_mut().poll(context).is_ready() {
                return Poll::Ready(None);
            }
            work.as_mut().poll(context).map(Some)
        })
        .await
    }
}

impl Drop for Lead {
    fn drop(&mut self) {
        self.seat.give_back(std::thread::panicking());
    }
}
