//! Loops over many resources that leave room for the rest of the process, which has one thread.

use futures::{Stream, StreamExt, stream};
use tokio::task::coop::consume_budget;

/// Makes a stream that yields now and then, so that a long loop does not starve the Lease and the probes.
#[expect(clippy::disallowed_methods)]
pub fn paced<T>(items: impl IntoIterator<Item = T>) -> impl Stream<Item = T> + Unpin {
    Box::pin(stream::iter(items).then(async |item| {
        consume_budget().await;
        item
    }))
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;
    use std::future::poll_fn;
    use std::pin::pin;

    use super::*;

    #[tokio::test]
    async fn work_that_never_waits_is_done_in_short_stretches() {
        let (stretch, mut stretches) = (Cell::new(0), Vec::new());
        let mut work = pin!(paced(0..2000).map(async |_| stretch.set(stretch.get() + 1)).buffered(8).count());
        let done = poll_fn(|task| {
            let progress = work.as_mut().poll(task);
            stretches.push(stretch.take());
            progress
        });
        assert_eq!(done.await, 2000);
        assert!(stretches.iter().all(|items| *items < 200), "{stretches:?}");
    }
}
