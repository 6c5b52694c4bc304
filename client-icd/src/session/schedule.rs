//! Decides when each command goes to the worker.
//!
//! Nearly all go at once. A command is *held* here, with all that must follow it, while it waits
//! for something that only this process can do: set a user event, finish a read into the memory
//! that it writes from, move bulk data, or run a native kernel. So the driver never sees a user
//! event, and everything that a worker has been given ends without further help.

use std::collections::{BTreeMap, VecDeque};
use std::mem;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, OnceLock, Weak};

use farcl_proto::command::Kind;
use farcl_proto::{self as pb, ClResult, operation, status_of};
use opencl_sys::*;
use rustc_hash::FxHashMap;

use super::{Command, Digests, Direction, Keep, LOST, Line, Progress, Session, Transfer, Work};
use crate::os::{self, HostBox};

/// What a transfer costs the worker besides its data, so that their number is bounded too.
const TRANSFER_OVERHEAD: u64 = 256;

#[derive(Default)]
pub struct Schedule {
    /// By queue, oldest first.
    held: FxHashMap<u64, VecDeque<Held>>,
    sent: FxHashMap<u64, Sent>,
    /// The host memory that sent reads will fill: the end of each range, by its start and event.
    targets: BTreeMap<(u64, u64), u64>,
    longest_target: u64,
    staged_bytes: u64,
    /// The queues that have not been released.
    pub lines: FxHashMap<u64, Weak<Line>>,
}

struct Held {
    command: Command,
    stage: Stage,
    markers: Markers,
    /// All later commands of its queue wait for it.
    barrier: bool,
}

/// The stages of a command that this process carries out. Others only wait.
enum Stage {
    Waiting,
    /// A marker stands in its place, and its turn comes when that ends.
    Fenced(Arc<Progress>),
    Running(Arc<Progress>, Arc<OnceLock<cl_int>>),
}

/// The markers whose profiling times are a held command's own.
#[derive(Clone, Default)]
pub struct Markers {
    /// Sent when the program enqueued the command.
    queued: Option<Arc<Progress>>,
    /// Ended when the turn came of a command that this process carries out.
    fence: Option<Arc<Progress>>,
}

impl Markers {
    fn correct(&self, times: &mut [u64]) {
        let [queued, submit, start, ..] = times else { return };
        if let Some(&[fence_queued, fence_submit, _, fence_end, ..]) =
            self.fence.as_ref().map(|fence| fence.times()).as_deref()
        {
            (*queued, *submit, *start) = (fence_queued, fence_submit, fence_end.min(*start));
        }
        *queued = self.queued.as_ref().and_then(|marker| marker.times().first().copied()).unwrap_or(*queued);
    }
}

struct Sent {
    progress: Arc<Progress>,
    line: Arc<Line>,
    target: Option<(HostBox, Digests)>,
    staged_bytes: u64,
    markers: Markers,
    keep: Keep,
}

impl Schedule {
    pub fn is_holding(&self) -> bool {
        !self.held.is_empty()
    }

    pub fn fault(&self, queue: u64, status: cl_int) {
        self.lines.get(&queue).and_then(Weak::upgrade).inspect(|line| line.note_fault(status));
    }

    /// True if the command went to the worker at once, with `call` as its number.
    pub fn add(&mut self, session: &'static Session, command: Command, call: u64) -> bool {
        let Line { held, held_barriers, .. } = &*command.line;
        let blocked = if command.follows_all() { held } else { held_barriers }.load(SeqCst) > 0;
        let mut held = Held { command, stage: Stage::Waiting, markers: Markers::default(), barrier: false };
        let sendable = !blocked && self.is_ready(&held.command) && is_plain(&held.command.work);
        if sendable && !has_failed_wait(&held.command) {
            self.send(session, &mut held.command, call, Markers::default());
            return true;
        }
        if blocked || !self.step(session, &mut held) {
            if matches!(held.stage, Stage::Waiting) && is_timed(&held.command) {
                held.markers.queued = Some(self.send_marker(session, &held.command, Vec::new(), false));
            }
            held.barrier = held.command.precedes_all();
            held.command.line.held_barriers.fetch_add(held.barrier.into(), SeqCst);
            held.command.line.held.fetch_add(1, SeqCst);
            self.held.entry(held.command.line.queue).or_default().push_back(held);
        }
        false
    }

    fn is_ready(&self, command: &Command) -> bool {
        command.waits.iter().all(|wait| wait.is_released())
            && match &command.work {
                Work::Transfer(transfer) => {
                    self.staged_bytes + transfer.host.bytes() + TRANSFER_OVERHEAD <= pb::MAX_STAGED as u64
                        && (transfer.direction == Direction::Down || !self.is_being_filled(transfer))
                }
                _ => true,
            }
    }

    /// Whether a read that has been sent will still change the source of this write.
    fn is_being_filled(&self, write: &Transfer) -> bool {
        let source = write.host.range();
        let candidates = (source.start.saturating_sub(self.longest_target), 0)..(source.end, 0);
        self.targets.range(candidates).any(|(_, &end)| end > source.start)
    }

    /// Takes a command that nothing in its queue blocks as far as it can go. True if it has left.
    fn step(&mut self, session: &'static Session, held: &mut Held) -> bool {
        let command = &mut held.command;
        let status = match &held.stage {
            Stage::Running(_, outcome) if outcome.get().is_none() => return false,
            _ if session.is_lost() => LOST,
            Stage::Waiting if has_failed_wait(command) => {
                set_status(command, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
                return true;
            }
            Stage::Waiting if !self.is_ready(command) => return false,
            Stage::Waiting if is_plain(&command.work) => {
                self.send(session, command, 0, mem::take(&mut held.markers));
                return true;
            }
            Stage::Waiting => {
                held.stage = Stage::Fenced(self.send_marker(session, command, command.waits.clone(), true));
                set_status(command, CL_SUBMITTED);
                return false;
            }
            Stage::Fenced(fence) if !fence.has_ended() => return false,
            Stage::Fenced(fence) if fence.status() < 0 => fence.status(),
            Stage::Fenced(fence) => {
                set_status(command, CL_RUNNING);
                let outcome = Arc::new(OnceLock::new());
                held.stage = Stage::Running(fence.clone(), outcome.clone());
                let Err(status) = self.start(session, command, outcome) else { return false };
                status
            }
            // A second marker gives the program's event an end on the device's clock.
            Stage::Running(fence, outcome) if fence.visible && outcome.get() == Some(&CL_COMPLETE) => {
                command.work = Work::marker();
                self.send(
                    session,
                    command,
                    0,
                    Markers { fence: Some(fence.clone()), ..mem::take(&mut held.markers) },
                );
                return true;
            }
            Stage::Running(_, outcome) => outcome.get().copied().unwrap_or(LOST),
        };
        if status < 0 {
            command.line.note_fault(status);
        }
        set_status(command, status);
        true
    }

    fn send_marker(
        &mut self,
        session: &Session,
        command: &Command,
        waits: Vec<Arc<Progress>>,
        awaited: bool,
    ) -> Arc<Progress> {
        let (line, marker) = (command.line.clone(), Progress::new(session, is_timed(command)));
        let mut command = Command {
            line,
            waits,
            progress: Some(marker.clone()),
            work: Work::marker(),
            awaited,
            keep: Keep::new(),
        };
        self.send(session, &mut command, 0, Markers::default());
        marker
    }

    fn start(
        &self,
        session: &'static Session,
        command: &mut Command,
        outcome: Arc<OnceLock<cl_int>>,
    ) -> ClResult<()> {
        let done = move |status| {
            outcome.get_or_init(|| status);
            session.reschedule();
        };
        match &mut command.work {
            Work::Bulk(transfer) => session.start_bulk(
                command.line.context,
                command.line.device,
                transfer.clone(),
                Box::new(done),
            ),
            Work::Host(work) => {
                let work = mem::replace(work, Box::new(|| Ok(())));
                os::spawn("host", move || done(status_of(&work()))).map_err(|_| CL_OUT_OF_HOST_MEMORY)
            }
            Work::Device(_) | Work::Transfer(_) | Work::Nothing | Work::Finish => Err(CL_INVALID_OPERATION),
        }
    }

    pub fn send(&mut self, session: &Session, command: &mut Command, call: u64, markers: Markers) {
        let (mut target, mut staged_bytes, marker) =
            (None, 0, operation::Kind::Marker(pb::Marker { barrier: false }));
        // Earlier reads may still fill the memory that an unmap lets go of.
        let touches_host = !matches!(command.work, Work::Device(_) | Work::Finish);
        let operation = match mem::replace(&mut command.work, Work::Finish) {
            Work::Device(kind) => Some(kind),
            Work::Nothing => Some(marker),
            Work::Transfer(Transfer { direction, place, extent, host, digests, .. }) => {
                staged_bytes = host.bytes() + TRANSFER_OVERHEAD;
                target = (direction == Direction::Down).then(|| (host, digests.clone()));
                let (place, extent) = (Some(place), Some(extent));
                Some(match direction {
                    Direction::Up if digests.is_unchanged(&host, || host.lend()) => marker,
                    Direction::Up => {
                        operation::Kind::Write(pb::Write { to: place, extent, data: host.gather() })
                    }
                    Direction::Down => operation::Kind::Read(pb::Read { from: place, extent }),
                })
            }
            Work::Finish | Work::Bulk(_) | Work::Host(_) => None,
        };
        let enqueue = pb::Enqueue {
            queue: command.line.queue,
            waits: command.waits.iter().filter(|wait| !wait.has_ended()).map(|wait| wait.id).collect(),
            event: command.progress.as_ref().map_or(0, |progress| progress.id),
            visible: is_visible(command),
            awaited: command.awaited,
            operation: operation.map(Into::into),
        };
        session.connection.post(pb::Command { call, kind: Some(Kind::Enqueue(enqueue)) });
        let Some(progress) = command.progress.clone() else { return };
        progress.mark_sent();
        if let Some(range) = target.as_ref().map(|(host, _)| host.range()) {
            self.longest_target = self.longest_target.max(range.end - range.start);
            self.targets.insert((range.start, progress.id), range.end);
        }
        self.staged_bytes += staged_bytes;
        let (line, keep) =
            (command.line.clone(), if touches_host { mem::take(&mut command.keep) } else { Keep::new() });
        self.sent.insert(progress.id, Sent { progress, line, target, staged_bytes, markers, keep });
    }

    pub fn complete(&mut self, session: &'static Session, completions: Vec<pb::Completion>) {
        for pb::Completion { event, mut status, mut times, data } in completions {
            if status > CL_COMPLETE {
                self.sent.get(&event).inspect(|sent| sent.progress.advance(status));
                continue;
            }
            let Some(sent) = self.sent.remove(&event) else { continue };
            self.staged_bytes -= sent.staged_bytes;
            if let Some((target, digests)) = sent.target {
                digests.note(&target, &data);
                self.targets.remove(&(target.range().start, event));
                if status == CL_COMPLETE && !target.scatter(&data) {
                    status = CL_OUT_OF_RESOURCES;
                }
            }
            // Intel's runtime gives a marker no time of queueing, and markers stand in for other commands.
            if let [queued @ 0, submit, ..] = &mut times[..] {
                *queued = *submit;
            }
            sent.markers.correct(&mut times);
            sent.progress.set_times(times);
            if status < 0 && !sent.progress.visible && sent.staged_bytes != 0 {
                sent.line.note_fault(status);
            }
            drop(sent.keep);
            sent.progress.advance(status);
        }
        if self.targets.is_empty() {
            self.longest_target = 0;
        }
        self.advance(session);
    }

    /// Lets go of every held command that can go.
    pub fn advance(&mut self, session: &'static Session) {
        let mut moved = self.is_holding();
        while mem::take(&mut moved) {
            let mut queues = mem::take(&mut self.held);
            for commands in queues.values_mut() {
                let mut index = 0;
                while let Some(held) = commands.get_mut(index) {
                    if (index == 0 || !held.command.follows_all()) && self.step(session, held) {
                        held.command.line.held_barriers.fetch_sub(held.barrier.into(), SeqCst);
                        held.command.line.held.fetch_sub(1, SeqCst);
                        commands.remove(index);
                        moved = true;
                    } else if held.barrier {
                        break;
                    } else {
                        index += 1;
                    }
                }
            }
            queues.retain(|_, commands| !commands.is_empty());
            self.held = queues;
        }
    }

    /// Fails everything. A command that is using the program's memory fails when it has stopped.
    pub fn abandon(&mut self, session: &'static Session) {
        let failed =
            self.sent.keys().map(|&event| pb::Completion { event, status: LOST, ..Default::default() });
        self.complete(session, failed.collect());
    }
}

/// Whether the work is one message on the command stream.
fn is_plain(work: &Work) -> bool {
    match work {
        Work::Device(_) | Work::Transfer(_) | Work::Nothing | Work::Finish => true,
        Work::Bulk(_) | Work::Host(_) => false,
    }
}

fn is_visible(command: &Command) -> bool {
    command.progress.as_ref().is_some_and(|progress| progress.visible)
}

fn is_timed(command: &Command) -> bool {
    is_visible(command) && command.line.profiles()
}

fn has_failed_wait(command: &Command) -> bool {
    command.waits.iter().any(|wait| wait.status() < 0)
}

fn set_status(command: &Command, status: cl_int) {
    command.progress.as_ref().inspect(|progress| progress.advance(status));
}
