//! Runs the program's callbacks, in order, on a thread that holds no lock. They may call OpenCL.

use std::cell::Cell;
use std::collections::VecDeque;

use parking_lot::{Condvar, Mutex};

use crate::os;

pub type Callback = Box<dyn FnOnce() + Send>;

struct Queue {
    callbacks: VecDeque<Callback>,
    has_thread: bool,
}

static QUEUE: Mutex<Queue> = Mutex::new(Queue { callbacks: VecDeque::new(), has_thread: false });
static READY: Condvar = Condvar::new();

thread_local! {
    static UNLOCKED: Cell<bool> = const { Cell::new(false) };
}

pub fn defer(callback: impl FnOnce() + Send + 'static) {
    let mut queue = QUEUE.lock();
    queue.callbacks.push_back(Box::new(callback));
    // If no thread can be had now, the next callback tries again.
    queue.has_thread = queue.has_thread || os::spawn("callbacks", run).is_ok();
    READY.notify_one();
}

fn run() {
    loop {
        let mut queue = QUEUE.lock();
        READY.wait_while(&mut queue, |queue| queue.callbacks.is_empty());
        let callback = queue.callbacks.pop_front();
        drop(queue);
        callback.into_iter().for_each(|callback| callback());
    }
}

/// Drops an object on behalf of a `clRelease*` call. Its destructor callbacks then run within
/// that call, as they do with native drivers.
pub fn release<T>(object: T) {
    let outer = UNLOCKED.replace(true);
    drop(object);
    UNLOCKED.set(outer);
}

/// Runs a destructor now if this is within [`release`]. Elsewhere a lock may be held, so it is deferred.
pub fn destruct(callback: impl FnOnce() + Send + 'static) {
    if UNLOCKED.replace(false) {
        callback();
        UNLOCKED.set(true);
    } else {
        defer(callback);
    }
}
