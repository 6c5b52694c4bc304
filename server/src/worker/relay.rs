//! Lets the dispatcher's thread wait in the driver without holding up the session.
//!
//! `clFinish` on the thread that read the request is the quickest way to answer it. So that
//! thread puts the dispatcher on a bench and makes the call. If the call lasts and other work
//! turns up, a watcher gives the dispatcher to a new thread.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};
use std::thread::{self, Thread};
use std::time::Duration;

use farcl_link::{Bell, Waiter};
use parking_lot::Mutex;

use super::dispatcher::Dispatcher;
use super::output::Output;
use super::{CommandPipe, Worker, spawn};
use crate::driver;

const TICK: Duration = Duration::from_micros(500);
const TICKS_BEFORE_SLEEP: u32 = 40;

/// A driver call that may take long, and gives what to do with its result.
pub type Job = Box<dyn FnOnce() -> Sequel + Send>;
pub type Sequel = Box<dyn FnOnce(&mut Dispatcher) + Send>;

/// What other threads have for the dispatcher.
pub struct Mailbox {
    sequels: Mutex<Vec<Sequel>>,
    pub bell: Bell,
}

impl Mailbox {
    pub fn new() -> std::io::Result<Self> {
        Ok(Self { sequels: Mutex::default(), bell: Bell::new()? })
    }

    pub fn post(&self, sequel: Sequel) {
        self.sequels.lock().push(sequel);
        self.bell.ring();
    }

    pub fn take(&self) -> Vec<Sequel> {
        std::mem::take(&mut self.sequels.lock())
    }
}

struct Relay {
    worker: Arc<Worker>,
    mailbox: Arc<Mailbox>,
    bench: Mutex<Option<Box<Dispatcher>>>,
    jobs_started: AtomicU64,
    watcher: OnceLock<Thread>,
    watcher_asleep: AtomicBool,
}

/// Dispatches on this thread, until another takes over.
pub fn start(worker: Arc<Worker>, pipe: CommandPipe, output: Output) {
    let mailbox = worker.mailbox.clone();
    let notices = mailbox.clone();
    driver::on_notice(move |context, text| {
        notices.post(Box::new(move |dispatcher| dispatcher.notice(context, text)))
    });

    let socket = pipe.lock().waiter();
    let dispatcher = Box::new(Dispatcher::new(worker.shared.clone(), pipe, mailbox.clone(), output));
    let relay = Arc::new(Relay {
        worker,
        mailbox,
        bench: Mutex::new(None),
        jobs_started: AtomicU64::new(0),
        watcher: OnceLock::new(),
        watcher_asleep: AtomicBool::new(false),
    });
    let watched = relay.clone();
    relay.watcher.get_or_init(|| spawn("watcher", move || watched.watch(&socket)));
    relay.dispatch(dispatcher);
}

impl Relay {
    fn dispatch(&self, mut dispatcher: Box<Dispatcher>) {
        loop {
            let Ok(job) = dispatcher.run_until_job() else { self.worker.exit() };
            *self.bench.lock() = Some(dispatcher);
            self.jobs_started.fetch_add(1, SeqCst);
            if let Some(watcher) = self.watcher.get().filter(|_| self.watcher_asleep.load(SeqCst)) {
                watcher.unpark();
            }
            let sequel = job();
            let Some(benched) = self.bench.lock().take() else { return self.mailbox.post(sequel) };
            dispatcher = benched;
            sequel(&mut dispatcher);
        }
    }

    fn watch(self: &Arc<Self>, socket: &Waiter) {
        let mut quiet_ticks = 0;
        loop {
            let jobs = self.jobs_started.load(SeqCst);
            let same_job = || self.jobs_started.load(SeqCst) == jobs;
            thread::sleep(TICK);
            if !same_job() {
                quiet_ticks = 0;
                continue;
            }
            let needed = self.bench.lock().as_ref().map(|dispatcher| dispatcher.has_other_work());
            match needed {
                Some(needed) if needed || socket.wait(None, Some(4 * TICK)) => {
                    if let Some(dispatcher) = self.bench.lock().take_if(|_| same_job()) {
                        let relay = self.clone();
                        spawn("dispatcher", move || relay.dispatch(dispatcher));
                    }
                }
                Some(_) => {}
                None if quiet_ticks < TICKS_BEFORE_SLEEP => quiet_ticks += 1,
                None => {
                    self.watcher_asleep.store(true, SeqCst);
                    if same_job() {
                        thread::park();
                    }
                    self.watcher_asleep.store(false, SeqCst);
                    quiet_ticks = 0;
                }
            }
        }
    }
}
