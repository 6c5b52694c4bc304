//! Finds out when commands end, and turns that into completions.
//!
//! It polls, and registers no callbacks: they cost NVIDIA's driver 50 µs each, and PoCL fires
//! none for a failed command. A command that the program holds no event for gets none from the
//! driver either: it has ended when a later command of its in-order queue has.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use farcl_proto::ids::Kind;
use farcl_proto::{ClResult, Completion, MAX_STAGED, require};
use opencl_sys::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::driver::{Event, Order, Queue, Staged, Work};

const SWEEP_INTERVAL: Duration = Duration::from_millis(1);

/// A command whose end must be noticed.
pub struct Entry {
    /// The client's id for it, or 0.
    pub id: u64,
    /// Without one, the entry ends when all earlier commands of its queue have.
    pub event: Option<Arc<Event>>,
    pub staged: Option<Staged>,
    pub staged_bytes: usize,
    pub visible: bool,
    pub awaited: bool,
}

struct Line {
    queue: Arc<Queue>,
    /// With the number that orders them among all queues' entries.
    entries: VecDeque<(u64, Entry)>,
    unflushed: bool,
    /// The number of the last command, and of the last that `clFinish` covered.
    enqueued: u64,
    finished: u64,
    /// The entry that was last reported as running.
    running: u64,
}

#[derive(Default)]
pub struct Tracker {
    /// The queues with commands that may not have ended.
    lines: FxHashMap<u64, Line>,
    retired: FxHashSet<u64>,
    ledger: Ledger,
    sequence: u64,
    last_sweep: Option<Instant>,
}

#[derive(Default)]
struct Ledger {
    /// The events that wait lists may name. Those that completed are forgotten.
    pending: FxHashMap<u64, Arc<Event>>,
    failed: FxHashSet<u64>,
    highest_id: u64,
    staged_bytes: usize,
    /// Releasing these can wait until the client has its answer.
    reported: Vec<Arc<Event>>,
    completions: Vec<(u64, Completion)>,
}

impl Ledger {
    fn settle(&mut self, queue: &Queue, (sequence, entry): (u64, Entry), status: cl_int) {
        self.staged_bytes -= entry.staged_bytes;
        let data = entry.staged.map(Staged::finish).filter(|_| status == CL_COMPLETE).unwrap_or_default();
        if entry.visible {
            self.pending.remove(&entry.id);
            if status < 0 {
                self.failed.insert(entry.id);
            }
        }
        if entry.id != 0 {
            let timed =
                entry.event.as_ref().filter(|_| entry.visible && queue.profiles() && status == CL_COMPLETE);
            let times = timed.map_or(Vec::new(), |event| event.times());
            self.completions.push((sequence, Completion { event: entry.id, status, times, data }));
            self.reported.extend(entry.event);
        }
    }
}

impl Line {
    /// Gives the last entry an event if it has none, so that polling can see it end.
    fn seal(&mut self, ledger: &mut Ledger) {
        let Some((_, last)) = self.entries.back_mut().filter(|(_, last)| last.event.is_none()) else {
            return;
        };
        match self.queue.enqueue(&Work::Marker, &Order { waits: Vec::new(), wants_event: true }) {
            Ok(event) => (last.event, self.unflushed) = (event.map(Arc::new), true),
            // The driver is in trouble, and no longer runs what it was given.
            Err(status) => {
                let status = self.queue.finish().err().unwrap_or(status);
                self.entries.drain(..).for_each(|entry| ledger.settle(&self.queue, entry, status));
            }
        }
    }

    /// Settles the first `count` entries, which have ended. Those without an event share `status`.
    fn settle_first(&mut self, count: usize, status: cl_int, ledger: &mut Ledger) {
        for entry in self.entries.drain(..count) {
            let own = entry.1.event.as_ref().map(|event| match event.status() {
                // Some drivers mark an event a moment after they let its successors go.
                late if late > CL_COMPLETE && status == CL_COMPLETE => {
                    event.wait().err().unwrap_or(CL_COMPLETE)
                }
                late if late > CL_COMPLETE => status,
                ended => ended,
            });
            ledger.settle(&self.queue, entry, own.unwrap_or(status));
        }
    }

    fn sweep(&mut self, ledger: &mut Ledger) {
        let mut index = 0;
        while let Some((sequence, entry)) = self.entries.get(index) {
            match entry.event.as_ref().map(|event| event.status()) {
                // A command can fail before its turn, so only one that completed vouches for the earlier ones.
                Some(status) if status == CL_COMPLETE && self.queue.in_order() => {
                    self.settle_first(index + 1, status, ledger);
                    index = 0;
                }
                Some(status) if status <= CL_COMPLETE => {
                    self.entries
                        .remove(index)
                        .into_iter()
                        .for_each(|entry| ledger.settle(&self.queue, entry, status));
                }
                Some(status) if self.queue.in_order() => {
                    if status == CL_RUNNING && entry.visible && self.running != *sequence {
                        self.running = *sequence;
                        ledger
                            .completions
                            .push((*sequence, Completion { event: entry.id, status, ..Default::default() }));
                    }
                    return;
                }
                _ => index += 1,
            }
        }
    }
}

impl Tracker {
    /// The driver's events for a wait list.
    pub fn resolve(&self, ids: &[u64]) -> ClResult<Vec<Arc<Event>>> {
        for id in ids {
            require(
                Kind::of(*id) == Some(Kind::Event) && *id <= self.ledger.highest_id,
                CL_INVALID_EVENT_WAIT_LIST,
            )?;
            require(!self.ledger.failed.contains(id), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)?;
        }
        Ok(self.pending(ids))
    }

    pub fn pending(&self, ids: &[u64]) -> Vec<Arc<Event>> {
        ids.iter().filter_map(|id| self.ledger.pending.get(id).cloned()).collect()
    }

    pub fn knows(&self, id: u64) -> bool {
        self.ledger.pending.contains_key(&id) || self.ledger.failed.contains(&id)
    }

    pub fn check_room(&self, bytes: usize) -> ClResult<()> {
        require(self.ledger.staged_bytes.saturating_add(bytes) <= MAX_STAGED, CL_OUT_OF_RESOURCES)
    }

    /// Call before a command goes to the driver: an entry that someone waits for must not come
    /// to depend on it.
    pub fn before_enqueue(&mut self, queue_id: u64) {
        if let Some(line) = self.lines.get_mut(&queue_id)
            && line.entries.back().is_some_and(|(_, last)| last.awaited || !line.queue.in_order())
        {
            line.seal(&mut self.ledger);
        }
    }

    /// Notes a command that the driver took, and gives its number.
    pub fn enqueued(&mut self, queue_id: u64, queue: &Arc<Queue>, entry: Entry) -> u64 {
        self.sequence += 1;
        let line = self.lines.entry(queue_id).or_insert_with(|| Line {
            queue: queue.clone(),
            entries: VecDeque::new(),
            unflushed: false,
            enqueued: 0,
            finished: 0,
            running: 0,
        });
        (line.unflushed, line.enqueued) = (true, self.sequence);
        self.ledger.highest_id = self.ledger.highest_id.max(entry.id);
        self.ledger.staged_bytes += entry.staged_bytes;
        if let Some(event) = entry.event.as_ref().filter(|_| entry.visible) {
            self.ledger.pending.insert(entry.id, event.clone());
        }
        if entry.id != 0 || entry.staged.is_some() {
            line.entries.push_back((self.sequence, entry));
        }
        self.sequence
    }

    /// Notes a command that the driver did not take.
    pub fn refused(&mut self, id: u64, visible: bool, status: cl_int) {
        self.sequence += 1;
        self.ledger.highest_id = self.ledger.highest_id.max(id);
        if visible {
            self.ledger.failed.insert(id);
        }
        self.ledger.completions.push((self.sequence, Completion { event: id, status, ..Default::default() }));
    }

    /// Notes that `clFinish` has returned for the commands of a queue up to number `last`.
    pub fn finished(&mut self, queue_id: u64, last: u64, status: cl_int) {
        if let Some(line) = self.lines.get_mut(&queue_id) {
            let count = line.entries.partition_point(|(sequence, _)| *sequence <= last);
            line.settle_first(count, status, &mut self.ledger);
            line.finished = line.finished.max(last);
            line.unflushed &= line.enqueued > last;
        }
        self.sweep();
    }

    /// Forgets a queue once its entries have ended. True if it may still have work.
    pub fn retire(&mut self, queue_id: u64) -> bool {
        let Some(line) = self.lines.get(&queue_id) else { return false };
        let busy = line.enqueued > line.finished;
        if line.entries.is_empty() {
            self.lines.remove(&queue_id);
        } else {
            self.retired.insert(queue_id);
        }
        busy
    }

    /// Submits the work of every queue, but for one that is about to be finished.
    pub fn flush(&mut self, except: Option<u64>) {
        for (_, line) in self.lines.iter_mut().filter(|(id, line)| line.unflushed && Some(**id) != except) {
            // A queue that cannot be flushed fails its events and its next `clFinish`.
            let _ = line.queue.flush();
            line.unflushed = false;
        }
    }

    /// Makes sure that every entry will be seen to end, with no further command.
    pub fn prepare_to_poll(&mut self) {
        self.lines.values_mut().for_each(|line| line.seal(&mut self.ledger));
        self.flush(None);
    }

    /// Looks for commands that have ended. True if there is anything to report.
    pub fn sweep(&mut self) -> bool {
        // What a command waited for on another queue must be reported with it, or before.
        loop {
            let known = self.ledger.completions.len();
            self.lines.values_mut().for_each(|line| line.sweep(&mut self.ledger));
            if self.ledger.completions.len() == known
                || (self.lines.len() == 1 && self.lines.values().all(|line| line.queue.in_order()))
            {
                break;
            }
        }
        if !self.retired.is_empty() {
            self.lines.retain(|id, line| !(line.entries.is_empty() && self.retired.remove(id)));
        }
        !self.ledger.completions.is_empty()
    }

    pub fn sweep_if_due(&mut self, now: Instant) {
        if self.last_sweep.is_none_or(|last| now - last > SWEEP_INTERVAL) && self.is_waiting() {
            self.prepare_to_poll();
            self.sweep();
            self.last_sweep = Some(Instant::now());
        }
    }

    pub fn is_waiting(&self) -> bool {
        self.lines.values().any(|line| !line.entries.is_empty())
    }

    /// Whether more than one entry is unfinished, so that no single wait covers them.
    pub fn has_unawaited(&self) -> bool {
        self.lines.values().map(|line| line.entries.len()).sum::<usize>() > 1
    }

    pub fn release_reported(&mut self) {
        self.ledger.reported.clear();
    }

    pub fn take_completions(&mut self) -> Vec<Completion> {
        self.ledger.completions.sort_by_key(|(sequence, _)| *sequence);
        self.ledger.completions.drain(..).map(|(_, completion)| completion).collect()
    }
}
