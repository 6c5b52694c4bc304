//! A command of a queue, as the schedule sees it.

use std::sync::Arc;
use std::sync::atomic::{AtomicI32, AtomicU64, AtomicUsize, Ordering::SeqCst};

use farcl_proto::{self as pb, ClResult, Extent, Place, check, operation};

use opencl_sys::{CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, CL_QUEUE_PROFILING_ENABLE};

use super::{Digests, Progress};
use crate::os::HostBox;

/// The objects that a command needs, which must not be released before it.
pub type Keep = Vec<Arc<dyn Send + Sync>>;

/// The state of a queue.
#[derive(Default)]
pub struct Line {
    pub queue: u64,
    pub context: u64,
    pub device: u64,
    /// Its `cl_command_queue_properties`, which may change only while it is idle.
    pub flags: AtomicU64,
    /// How many of its commands the schedule holds.
    pub(super) held: AtomicUsize,
    /// How many of those all later commands wait for.
    pub(super) held_barriers: AtomicUsize,
    /// How many commands it has been given, and how many of the first are known to have ended.
    pub(super) given: AtomicU64,
    pub(super) ended: AtomicU64,
    /// A failure that came too late for its own call.
    pub(super) fault: AtomicI32,
}

impl Line {
    pub fn new(queue: u64, context: u64, device: u64, flags: u64) -> Arc<Self> {
        Arc::new(Self { queue, context, device, flags: flags.into(), ..Self::default() })
    }

    pub fn in_order(&self) -> bool {
        self.flags.load(SeqCst) & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0
    }

    pub fn profiles(&self) -> bool {
        self.flags.load(SeqCst) & CL_QUEUE_PROFILING_ENABLE != 0
    }

    pub fn is_idle(&self) -> bool {
        self.ended.load(SeqCst) == self.given.load(SeqCst)
    }

    /// Fails once after a late failure.
    pub fn take_fault(&self) -> ClResult<()> {
        check(self.fault.swap(0, SeqCst))
    }

    pub(super) fn note_fault(&self, status: i32) {
        // The first failure is the cause of the others.
        let _ = self.fault.compare_exchange(0, status, SeqCst, SeqCst);
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Up,
    Down,
}

/// A copy between a box of device memory and one of host memory, both in bounds.
#[derive(Clone)]
pub struct Transfer {
    pub direction: Direction,
    pub place: Place,
    pub extent: Extent,
    /// The bytes in one unit of `extent.x`.
    pub element: u64,
    pub host: HostBox,
    pub digests: Digests,
}

pub enum Work {
    /// All of it happens on the server.
    Device(operation::Kind),
    Transfer(Transfer),
    /// A transfer that the session found too large for the command stream.
    Bulk(Transfer),
    /// It runs in this process, such as a native kernel.
    Host(Box<dyn FnOnce() -> ClResult<()> + Send>),
    /// It only takes its place in the order, such as the unmap of what was not written.
    Nothing,
    /// The end of all earlier commands.
    Finish,
}

impl Work {
    pub fn marker() -> Self {
        Self::Device(operation::Kind::Marker(pb::Marker { barrier: false }))
    }
}

pub struct Command {
    pub line: Arc<Line>,
    pub waits: Vec<Arc<Progress>>,
    /// A transfer, host work and a command that is waited for must have one.
    pub progress: Option<Arc<Progress>>,
    pub work: Work,
    /// Its caller waits for it.
    pub awaited: bool,
    pub keep: Keep,
}

impl Command {
    /// Whether it waits for all earlier commands, even in an out-of-order queue.
    pub(super) fn follows_all(&self) -> bool {
        match self.work {
            Work::Finish => true,
            Work::Device(operation::Kind::Marker(_)) if self.waits.is_empty() => true,
            _ => self.line.in_order(),
        }
    }

    /// Whether all later commands wait for it.
    pub(super) fn precedes_all(&self) -> bool {
        self.line.in_order()
            || matches!(self.work, Work::Device(operation::Kind::Marker(pb::Marker { barrier: true })))
    }
}
