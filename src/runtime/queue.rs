//! The work queue. A task is queued once however often it is asked for, and never runs beside itself.

use std::collections::HashSet;
use std::panic::AssertUnwindSafe;
use std::pin::pin;
use std::time::Duration;

use futures::channel::mpsc::{UnboundedReceiver, UnboundedSender, unbounded};
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use kube::runtime::scheduler::{ScheduleRequest, scheduler};
use tokio::time::Instant;

use crate::api::Key;

const RETRY_AFTER_PANIC: Duration = Duration::from_mins(1);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Task {
    Instance(Key),
    /// A realm together with its clients.
    Realm(Key),
    /// The urgent clients of a realm whose reconcile is under way.
    Overtake(Key),
    /// A look at whether a realm needs a reconcile.
    DriftCheck(Key),
}

#[derive(Clone)]
pub struct Queue(UnboundedSender<ScheduleRequest<Task>>);

pub struct Worker(Queue, UnboundedReceiver<ScheduleRequest<Task>>);

impl Queue {
    pub fn new() -> (Self, Worker) {
        let (sender, receiver) = unbounded();
        (Self(sender.clone()), Worker(Self(sender), receiver))
    }

    pub fn push(&self, task: Task) {
        self.push_after(task, Duration::ZERO);
    }

    /// Of several requests for one task, the earliest counts.
    pub fn push_after(&self, task: Task, delay: Duration) {
        // The worker is only gone when the process ends.
        let _ = self.0.unbounded_send(ScheduleRequest { message: task, run_at: Instant::now() + delay });
    }
}

impl Worker {
    /// Runs tasks for ever, inside this future: dropping it stops them all. A task says when it is due again, and
    /// one that panics harms no other.
    pub async fn run<Work: Future<Output = Option<Duration>>>(self, work: impl Fn(Task) -> Work) {
        let Self(queue, requests) = self;
        let mut due = pin!(scheduler(requests));
        let mut running = HashSet::new();
        let mut endings = FuturesUnordered::new();
        loop {
            let mut startable = due.as_mut().hold_unless(|task| !running.contains(task));
            tokio::select! {
                Some(task) = startable.next() => {
                    running.insert(task.clone());
                    endings.push(AssertUnwindSafe(work(task.clone())).catch_unwind().map(|ending| (task, ending)));
                }
                Some((task, ending)) = endings.next() => {
                    running.remove(&task);
                    let again = ending.inspect_err(|_| tracing::error!(?task, "the task panicked; please report this"));
                    if let Some(delay) = again.unwrap_or(Some(RETRY_AFTER_PANIC)) {
                        queue.push_after(task, delay);
                    }
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use tokio::time::{sleep, timeout};

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_task_asked_for_while_it_runs_runs_once_more_and_delays_no_other() {
        let (queue, worker) = Queue::new();
        let task = |name| Task::Instance(Key::new("ns", name));
        let (start, starts) = (Instant::now(), RefCell::new(Vec::new()));
        queue.push(task("slow"));
        let work = worker.run(async |started| {
            starts.borrow_mut().push((started, start.elapsed().as_secs()));
            sleep(Duration::from_secs(10)).await;
            None
        });
        let ask = async {
            sleep(Duration::from_secs(1)).await;
            for name in ["slow", "slow", "other"] {
                queue.push(task(name));
            }
        };
        let _ = timeout(Duration::from_secs(60), async { tokio::join!(work, ask) }).await;
        assert_eq!(*starts.borrow(), [(task("slow"), 0), (task("other"), 1), (task("slow"), 10)]);
    }

    #[tokio::test(start_paused = true)]
    async fn a_task_that_panics_is_tried_again_and_stops_no_other() {
        let ((queue, worker), starts) = (Queue::new(), RefCell::new(Vec::new()));
        let (bad, good) = (Task::Realm(Key::default()), Task::Instance(Key::default()));
        queue.push(bad.clone());
        queue.push_after(good.clone(), Duration::from_secs(1));
        let work = worker.run(async |task| {
            starts.borrow_mut().push(task.clone());
            assert_ne!(task, bad);
            None
        });
        let _ = timeout(Duration::from_secs(90), work).await;
        assert_eq!(*starts.borrow(), [bad.clone(), good, bad.clone()]);
    }
}
