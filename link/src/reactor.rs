//! Runs the futures of one connection on whichever thread calls.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, Wake, Waker};
use std::time::Instant;

use futures_util::future::BoxFuture;
use parking_lot::Mutex;

use crate::pipe::Waiter;
use crate::socket::Socket;

/// HTTP/2 settings. Flow control is left to TCP, and h2 allows unread frames in
/// proportion to the window.
pub(crate) const WINDOW: u32 = 1 << 30;
pub(crate) const FRAME: u32 = 1 << 20;
pub(crate) const SEND_BUFFER: usize = 1 << 20;

#[derive(Clone, Default)]
pub(crate) struct Spawner(Arc<Mutex<Vec<BoxFuture<'static, ()>>>>);

impl Spawner {
    pub fn spawn(&self, future: impl Future + Send + 'static) {
        self.0.lock().push(Box::pin(async move {
            future.await;
        }));
    }
}

impl<F: Future + Send + 'static> hyper::rt::Executor<F> for Spawner {
    fn execute(&self, future: F) {
        self.spawn(future);
    }
}

struct Woken(AtomicBool);

impl Wake for Woken {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        self.0.store(true, Ordering::Relaxed);
    }
}

struct Task {
    future: BoxFuture<'static, ()>,
    woken: Arc<Woken>,
    waker: Waker,
}

pub(crate) struct Reactor {
    pub socket: Arc<Socket>,
    pub spawner: Spawner,
    tasks: Vec<Task>,
}

impl Reactor {
    pub fn new(socket: Arc<Socket>) -> Self {
        Self { socket, spawner: Spawner::default(), tasks: Vec::new() }
    }

    /// Polls until every task waits. The newest goes first: the tasks that feed a connection
    /// are younger than it, and so all their frames leave in one write.
    pub fn run(&mut self) {
        loop {
            for future in self.spawner.0.lock().drain(..) {
                let woken = Arc::new(Woken(AtomicBool::new(true)));
                self.tasks.push(Task { future, waker: woken.clone().into(), woken });
            }
            let Some(index) = self.tasks.iter().rposition(|task| task.woken.0.swap(false, Ordering::Relaxed))
            else {
                return;
            };
            let task = &mut self.tasks[index];
            if task.future.as_mut().poll(&mut Context::from_waker(&task.waker)) == Poll::Ready(()) {
                self.tasks.remove(index);
            }
        }
    }

    /// Drives the connection until `future` is done. Gives `None` at the deadline.
    pub fn block_on<T: Send + 'static>(
        &mut self,
        deadline: Instant,
        future: impl Future<Output = T> + Send + 'static,
    ) -> Option<T> {
        let (sender, receiver) = std::sync::mpsc::channel();
        self.spawner.spawn(async move { sender.send(future.await) });
        loop {
            self.socket.refresh();
            self.run();
            if let Ok(value) = receiver.try_recv() {
                return Some(value);
            }
            Waiter::on(self.socket.clone())
                .wait(None, Some(deadline.checked_duration_since(Instant::now())?));
        }
    }
}
