//! One client process's session on one server.

pub mod callbacks;
mod command;
mod connection;
mod digests;
mod lanes;
mod progress;
mod schedule;
mod submit;
mod waiting;

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::time::{Duration, Instant};

use farcl_link::{Error, Gateway, ServerUrl};
use farcl_proto::command::Kind;
use farcl_proto::ids::{self, Ids};
use farcl_proto::{self as pb, ClResult, check, printable, require};
use opencl_sys::{CL_OUT_OF_RESOURCES, cl_int};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::os;
pub use command::{Command, Direction, Keep, Line, Transfer, Work};
use connection::Connection;
pub use digests::Digests;
use lanes::Lanes;
pub use progress::Progress;
use schedule::Schedule;
use submit::Gate;
use waiting::Waiting;

/// What calls and events give once the session is lost.
pub const LOST: cl_int = CL_OUT_OF_RESOURCES;

#[derive(Clone, Copy)]
pub struct Settings {
    /// Every call waits for the driver's answer.
    pub synchronous: bool,
    /// How long the server may be silent before it counts as dead.
    pub patience: Duration,
}

/// A context's callback.
pub type Listener = Arc<dyn Fn(&str) + Send + Sync>;

/// It lives as long as the process, since programs call OpenCL from their exit handlers.
///
/// Locks are taken in the order `schedule`, `waiting`, then any one of the others.
pub struct Session {
    address: String,
    pub settings: Settings,
    ids: Ids,
    schedule: Mutex<Schedule>,
    /// Has one more reference for each [`Gate`].
    gates: Arc<()>,
    waiting: Waiting,
    connection: Connection,
    lanes: Lanes,
    calls: AtomicU64,
    /// The calls that wait for a reply, and the replies that have come.
    replies: Mutex<FxHashMap<u64, Option<pb::Reply>>>,
    quickest_call_ns: AtomicU64,
    /// Contexts' callbacks, by the context's id.
    listeners: Mutex<FxHashMap<u64, Listener>>,
    lost: AtomicBool,
}

impl Session {
    pub fn open(
        url: &ServerUrl,
        ca: Option<&Path>,
        settings: Settings,
        deadline: Instant,
    ) -> Result<(&'static Self, pb::OpenResponse), Error> {
        let program = std::env::args_os().next().map(std::path::PathBuf::from).unwrap_or_default();
        let program = program.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let request = pb::OpenRequest { protocol: pb::PROTOCOL, version: pb::VERSION.to_owned(), program };
        let (response, dialer) = Gateway::connect(url, ca, deadline)?.open(request)?;
        let pipe = dialer.commands(deadline.saturating_duration_since(Instant::now()))?;
        let session: &Self = Box::leak(Box::new(Self {
            address: url.address.to_string(),
            settings,
            ids: Ids::default(),
            schedule: Mutex::default(),
            gates: Arc::new(()),
            waiting: Waiting::default(),
            connection: Connection::new(pipe).map_err(Error::Connect)?,
            lanes: Lanes::new(dialer),
            calls: AtomicU64::new(1),
            replies: Mutex::default(),
            quickest_call_ns: AtomicU64::new(u64::MAX),
            listeners: Mutex::default(),
            lost: AtomicBool::new(false),
        }));
        os::spawn("pump", || session.pump()).map_err(Error::Connect)?;
        Ok((session, response))
    }

    pub fn is_lost(&self) -> bool {
        self.lost.load(SeqCst)
    }

    pub fn check_alive(&self) -> ClResult<()> {
        require(!self.is_lost(), LOST)
    }

    /// Sends a command and waits for the reply, which holds the driver's status.
    pub fn exchange(&'static self, kind: Kind) -> ClResult<pb::Reply> {
        let command = pb::Command { call: 0, kind: Some(kind) };
        require(connection::weight(&command) < pb::MAX_MESSAGE - (2 << 20), CL_OUT_OF_RESOURCES)?;
        let (call, started) = (self.expect_reply(), Instant::now());
        self.connection.post(pb::Command { call, ..command });
        let reply = self.await_reply(call);
        self.quickest_call_ns.fetch_min(started.elapsed().as_nanos() as u64, SeqCst);
        reply
    }

    /// Sends a command and waits for it to succeed.
    pub fn call(&'static self, kind: Kind) -> ClResult<pb::Reply> {
        self.exchange(kind).and_then(|reply| check(reply.status).map(|()| reply))
    }

    /// Sends a command that is known to succeed, without waiting.
    pub fn post(&'static self, kind: Kind) -> ClResult<()> {
        if self.settings.synchronous {
            return self.call(kind).map(drop);
        }
        self.check_alive()?;
        self.connection.post(pb::Command { call: 0, kind: Some(kind) });
        self.posted();
        self.throttle();
        Ok(())
    }

    /// The first value of a query's answer.
    pub fn query(&'static self, query: pb::Query) -> ClResult<Vec<u8>> {
        Ok(self.call(Kind::Query(query))?.values.pop().unwrap_or_default().into())
    }

    fn expect_reply(&self) -> u64 {
        let call = self.calls.fetch_add(1, SeqCst);
        self.replies.lock().insert(call, None);
        call
    }

    fn await_reply(&'static self, call: u64) -> ClResult<pb::Reply> {
        self.wait_until(|| self.is_lost() || self.replies.lock().get(&call).is_some_and(Option::is_some));
        self.replies.lock().remove(&call).flatten().ok_or(LOST)
    }

    /// Sets, or clears, who hears of a context's late failures.
    pub fn listen(&self, context: u64, listener: Option<Listener>) {
        match listener {
            Some(listener) => self.listeners.lock().insert(context, listener),
            None => self.listeners.lock().remove(&context),
        };
    }

    fn notify(&'static self, context: u64, text: String) {
        if self.listeners.lock().contains_key(&context) {
            // The context may be gone by the time that the callback's turn comes.
            callbacks::defer(move || {
                let listener = self.listeners.lock().get(&context).cloned();
                listener.inspect(|listener| listener(&text));
            });
        }
    }

    fn apply(&'static self, reports: pb::Reports) {
        if !reports.output.is_empty() {
            os::print(&reports.output);
        }
        if !reports.faults.is_empty() || !reports.completions.is_empty() {
            let mut schedule = self.schedule.lock();
            for fault in reports.faults {
                schedule.fault(fault.queue, fault.status);
                self.notify(fault.context, fault.text);
            }
            schedule.complete(self, reports.completions);
        }
        for reply in reports.replies {
            self.replies.lock().entry(reply.call).and_modify(|slot| *slot = Some(reply));
        }
    }

    /// Fails all that is pending and all that follows. Nothing is replayed.
    fn lose(&'static self, cause: &dyn std::fmt::Display) {
        if self.lost.swap(true, SeqCst) {
            return;
        }
        let text = printable(&format!(
            "lost the session: {} {cause}; the server stopped, or a kernel crashed",
            self.address
        ));
        os::warn(format_args!("{text}"));
        self.connection.close();
        self.schedule.lock().abandon(self);
        let contexts: Vec<u64> = self.listeners.lock().keys().copied().collect();
        contexts.into_iter().for_each(|context| self.notify(context, text.clone()));
        self.wake_all();
    }
}

/// An object on the server, which is released when this is dropped.
pub struct Remote {
    pub session: &'static Session,
    pub id: u64,
}

impl Remote {
    pub fn new(session: &'static Session, kind: ids::Kind) -> Self {
        Self { session, id: session.ids.next(kind) }
    }
}

impl Drop for Remote {
    fn drop(&mut self) {
        self.session.connection.post(pb::Command { call: 0, kind: Some(Kind::Release(self.id)) });
        self.session.posted();
    }
}
