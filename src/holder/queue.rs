//! The callers who wait. They are let in a few at a time, in the order of their arrival, and never after they have left.

use std::collections::BTreeSet;
use std::net::IpAddr;
use std::ops::Bound::{Excluded, Included};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::io::{AsyncReadExt, Interest};
use tokio::net::TcpStream;
use tokio::sync::{Semaphore, SemaphorePermit, watch};
use tokio::time::{Instant, sleep, sleep_until, timeout};

/// How many callers a cold server gets at once, and how many once it has run for a while. More turns make no busy server
/// faster, only each of its answers later, so they are added slowly.
pub(super) const FIRST_TURNS: usize = 8;
const MOST_TURNS: usize = 1024;
const NEW_TURN_EVERY: Duration = Duration::from_millis(250);
/// How long a server that has just started may take to answer.
const ANSWER_TIME: Duration = Duration::from_secs(3);
/// How far the timeouts of one kind of caller differ, as the holder sees them.
const JITTER: Duration = Duration::from_millis(200);
/// A request that is larger than this may have filled the socket's buffer.
const SMALL_REQUEST: usize = 4 * 1024;
const MAX_READ_AHEAD: usize = 1024 * 1024;
const ROUND_TRIP: Duration = Duration::from_millis(25);

type Ready = watch::Sender<Vec<IpAddr>>;

pub(super) struct Queue {
    turns: Semaphore,
    waiting: AtomicUsize,
    /// How long callers waited before they gave up, to a tenth of a second.
    timeouts: Mutex<BTreeSet<Duration>>,
}

impl Default for Queue {
    fn default() -> Self {
        Self { turns: Semaphore::new(FIRST_TURNS), waiting: AtomicUsize::new(0), timeouts: Mutex::default() }
    }
}

impl Queue {
    pub(super) fn is_empty(&self) -> bool {
        self.waiting.load(Ordering::Relaxed) == 0
    }

    /// Ends when a server is ready and it is this caller's turn, or with `None` when the caller leaves.
    pub(super) async fn wait(
        &self,
        client: &TcpStream,
        arrival: Instant,
        ready: &Ready,
    ) -> Option<SemaphorePermit<'_>> {
        self.waiting.fetch_add(1, Ordering::Relaxed);
        let turn = tokio::select! {
            biased;
            // Unlike a read, this tells of the connection's end while the request is still unread.
            _ = client.ready(Interest::PRIORITY) => {
                self.timeouts.lock().insert(Duration::from_millis(arrival.elapsed().as_millis() as u64 / 100 * 100));
                None
            }
            turn = self.turn_with_time_to_answer(arrival, ready) => turn,
        };
        self.waiting.fetch_sub(1, Ordering::Relaxed);
        turn
    }

    /// A caller who leaves before the answer asks again, and the request would be carried out twice. So one who has
    /// waited almost as long as others did before they left is only let in if it outlasts that time. The delay has a
    /// limit, or the timeouts of other kinds of callers would put it off again and again.
    async fn turn_with_time_to_answer(&self, arrival: Instant, ready: &Ready) -> Option<SemaphorePermit<'_>> {
        let mut turn = self.turn(ready).await?;
        let limit = arrival.elapsed() + ANSWER_TIME;
        let to_outlast = || near_timeout(&self.timeouts.lock(), arrival.elapsed()).filter(|timeout| *timeout <= limit);
        while let Some(timeout) = to_outlast() {
            drop(turn);
            sleep_until(arrival + timeout + JITTER).await;
            turn = self.turn(ready).await?;
        }
        Some(turn)
    }

    async fn turn(&self, ready: &Ready) -> Option<SemaphorePermit<'_>> {
        let turn = self.turns.acquire().await.ok()?;
        ready.subscribe().wait_for(|servers| !servers.is_empty()).await.ok()?;
        Some(turn)
    }

    /// Adds turns while callers queue for a server that is ready. It never ends.
    pub(super) async fn speed_up(&self, ready: &Ready) {
        let mut turns = FIRST_TURNS;
        while turns < MOST_TURNS {
            sleep(NEW_TURN_EVERY).await;
            if !self.is_empty() && !ready.borrow().is_empty() {
                self.turns.add_permits(1);
                turns += 1;
            }
        }
        std::future::pending().await
    }
}

/// The latest of `timeouts` that would come before the answer. The first half of each is always safe, or callers
/// with a short one would never be let in. One who has hardly waited is no worse off than without the holder.
fn near_timeout(timeouts: &BTreeSet<Duration>, waited: Duration) -> Option<Duration> {
    let near = (Excluded(waited.checked_sub(JITTER)?), Included(waited + ANSWER_TIME.min(waited)));
    timeouts.range(near).next_back().copied()
}

/// Reads what the caller has sent, and gives `None` if it has left. The end of a connection only arrives behind a
/// request that is too large for the socket's buffer.
pub(super) async fn read_ahead(client: &mut TcpStream, request: &mut Vec<u8>) -> Option<()> {
    while request.len() < MAX_READ_AHEAD {
        request.reserve(SMALL_REQUEST);
        let patience = if request.len() < SMALL_REQUEST { Duration::ZERO } else { ROUND_TRIP };
        let Ok(read) = timeout(patience, client.read_buf(request)).await else { break };
        read.ok().filter(|&length| length > 0)?;
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_caller_outlasts_each_timeout_that_is_near_and_is_delayed_by_seconds_at_most() {
        let ready = Ready::new(vec![[127, 0, 0, 1].into()]);
        let each_second = Vec::from_iter(1..60);
        for (timeouts, waited, let_in_at) in
            [(&[5][..], 1300, 1300), (&[5], 3000, 5200), (&[2, 3], 1300, 3200), (&each_second, 10_000, 13_200)]
        {
            let (queue, arrival) = (Queue::default(), Instant::now());
            queue.timeouts.lock().extend(timeouts.iter().map(|&seconds| Duration::from_secs(seconds)));
            sleep(Duration::from_millis(waited)).await;
            assert!(queue.turn_with_time_to_answer(arrival, &ready).await.is_some());
            assert_eq!(arrival.elapsed(), Duration::from_millis(let_in_at), "{timeouts:?} after {waited} ms");
        }
    }
}
