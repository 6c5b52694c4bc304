use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering::SeqCst};

use farcl_proto::ids::Kind;
use opencl_sys::{CL_COMPLETE, CL_QUEUED, CL_SUBMITTED, cl_int};
use parking_lot::Mutex;

use super::{Gate, Session, callbacks};

pub type Watcher = Box<dyn FnOnce(cl_int) + Send>;

/// How far a command has come. Every event has one, and so has each command that the client
/// itself must see end.
pub struct Progress {
    pub(super) id: u64,
    /// The program holds an event for it.
    pub(super) visible: bool,
    /// It is a user event, which the worker never hears of.
    pub(super) manual: bool,
    status: AtomicI32,
    /// The worker has the command, so others may name it in their wait lists.
    sent: AtomicBool,
    details: Mutex<Details>,
}

#[derive(Default)]
struct Details {
    times: Vec<u64>,
    /// Held by a user event until it is set, even after the program has released it.
    gate: Option<Gate>,
    /// Each with the status that it waits for.
    watchers: Vec<(cl_int, Watcher)>,
}

impl Progress {
    pub fn new(session: &Session, visible: bool) -> Arc<Self> {
        let id = session.ids.next(Kind::Event);
        Arc::new(Self {
            id,
            visible,
            manual: false,
            status: AtomicI32::new(CL_QUEUED),
            sent: false.into(),
            details: Mutex::default(),
        })
    }

    pub fn manual(session: &Session) -> Arc<Self> {
        let details = Mutex::new(Details { gate: Some(session.gate()), ..Details::default() });
        Arc::new(Self {
            id: 0,
            visible: true,
            manual: true,
            status: AtomicI32::new(CL_SUBMITTED),
            sent: false.into(),
            details,
        })
    }

    pub(super) fn take_gate(&self) -> Option<Gate> {
        self.details.lock().gate.take()
    }

    pub fn status(&self) -> cl_int {
        self.status.load(SeqCst)
    }

    pub fn has_ended(&self) -> bool {
        self.status() <= CL_COMPLETE
    }

    /// Whether the worker has the command, or has no need to hear of it any more.
    pub(super) fn is_released(&self) -> bool {
        self.has_ended() || self.sent.load(SeqCst)
    }

    pub(super) fn mark_sent(&self) {
        self.sent.store(true, SeqCst);
        self.advance(CL_SUBMITTED);
    }

    /// The profiling times, in the order of their names.
    pub fn times(&self) -> Vec<u64> {
        self.details.lock().times.clone()
    }

    pub(super) fn set_times(&self, times: Vec<u64>) {
        self.details.lock().times = times;
    }

    /// Moves the status forward, never back.
    pub(super) fn advance(&self, status: cl_int) {
        let mut details = self.details.lock();
        if self.has_ended() || status >= self.status() {
            return;
        }
        self.status.store(status, SeqCst);
        details.watchers.sort_by_key(|(awaited, _)| -awaited);
        for (awaited, watcher) in details.watchers.extract_if(.., |(awaited, _)| status <= *awaited) {
            callbacks::defer(move || watcher(if status < 0 { status } else { awaited }));
        }
    }

    /// Calls `watcher` once the status has come as far as `awaited`, at once if it has.
    pub fn watch(&self, awaited: cl_int, watcher: Watcher) {
        let mut details = self.details.lock();
        let status = self.status();
        if status > awaited {
            return details.watchers.push((awaited, watcher));
        }
        drop(details);
        watcher(if status < 0 { status } else { awaited });
    }
}
