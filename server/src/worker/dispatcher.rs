//! Reads the command stream, executes each command in order, and sends the reports.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use farcl_link::{Closed, Spin, Waiter};
use farcl_proto::command::Kind;
use farcl_proto::{self as pb, ClResult, ids, status_of};
use opencl_sys::*;

use super::objects::{Objects, Shared};
use super::output::Output;
use super::relay::{Job, Mailbox, Sequel};
use super::tracker::Tracker;
use super::{CommandPipe, ROUND_TRIPS, spawn};

/// With this much unsent, the worker stops reading: a client that does not read cannot grow it.
const MAX_UNSENT: usize = 64 << 20;
const MAX_JOBS: usize = 256;
/// The bounds of the pause between looks at unfinished commands.
const MIN_PAUSE: Duration = Duration::from_micros(50);
const MAX_PAUSE: Duration = Duration::from_millis(2);

/// How a command goes on after the dispatcher has executed it.
pub enum Outcome {
    Done(pb::Reply),
    /// It takes long, and so runs on a thread of its own.
    Later(Box<dyn FnOnce() -> Finish + Send>),
}

pub type Finish = Box<dyn FnOnce(&mut Objects) -> ClResult<pb::Reply> + Send>;

impl Outcome {
    pub fn done((): ()) -> Self {
        Self::Done(pb::Reply::default())
    }

    pub fn later(work: impl FnOnce() -> ClResult<pb::Reply> + Send + 'static) -> Self {
        Self::Later(Box::new(|| {
            let result = work();
            Box::new(|_| result)
        }))
    }
}

pub struct Dispatcher {
    pub objects: Objects,
    pub tracker: Tracker,
    pub output: Output,
    pub reports: pb::Reports,
    /// Waits for the device that the last command asked for.
    pub wait: Option<Job>,
    pipe: CommandPipe,
    socket: Waiter,
    mailbox: Arc<Mailbox>,
    backlog: VecDeque<pb::Command>,
    /// Has one more reference for each job on another thread.
    jobs: Arc<()>,
}

impl Dispatcher {
    pub fn new(shared: Arc<Shared>, pipe: CommandPipe, mailbox: Arc<Mailbox>, output: Output) -> Self {
        let socket = pipe.lock().waiter();
        Self {
            objects: Objects::new(shared),
            tracker: Tracker::default(),
            output,
            reports: pb::Reports::default(),
            wait: None,
            pipe,
            socket,
            mailbox,
            backlog: VecDeque::new(),
            jobs: Arc::new(()),
        }
    }

    /// Returns when all that is left to do is to wait for the device.
    pub fn run_until_job(&mut self) -> Result<Job, Closed> {
        let mut active = Spin::start();
        loop {
            self.mailbox.take().into_iter().for_each(|sequel| sequel(self));
            self.send_reports();
            if self.receive()? {
                ROUND_TRIPS.fetch_add(self.backlog.iter().any(is_waited_for).into(), Ordering::Relaxed);
                while let Some(command) = self.backlog.pop_front() {
                    // With commands behind it, a wait cannot have this thread.
                    if let Some(wait) = self.wait.take().filter(|_| Arc::strong_count(&self.jobs) <= MAX_JOBS)
                    {
                        self.tracker.flush(None);
                        self.start(wait);
                    }
                    self.execute(command);
                }
                if let Some(wait) = self.wait.take() {
                    self.send_reports();
                    return Ok(wait);
                }
                active = Spin::start();
                // The next batch may be here already, but a long stream must not keep results back.
                self.tracker.sweep_if_due(Instant::now());
                continue;
            }
            let looked = Instant::now();
            self.tracker.prepare_to_poll();
            if !self.tracker.sweep() && !active.again() {
                let pause = (active.elapsed() / 8).clamp(MIN_PAUSE, MAX_PAUSE).max(looked.elapsed() * 4);
                self.sleep(self.tracker.is_waiting().then_some(pause));
            }
        }
    }

    fn sleep(&self, timeout: Option<Duration>) {
        let choked = self.pipe.lock().backlog() > MAX_UNSENT;
        if choked {
            std::thread::sleep(MAX_PAUSE);
        } else {
            self.socket.wait(Some(&self.mailbox.bell), timeout);
        }
    }

    /// Whether anything but the command stream needs this dispatcher during a wait.
    pub fn has_other_work(&self) -> bool {
        Arc::strong_count(&self.jobs) > 1
            || self.tracker.has_unawaited()
            || self.pipe.lock().needs_attention()
    }

    /// Fills the backlog with the next batch, if there is one.
    fn receive(&mut self) -> Result<bool, Closed> {
        let mut pipe = self.pipe.lock();
        if pipe.backlog() > MAX_UNSENT {
            pipe.write_more();
            return Ok(false);
        }
        let (mut batch, mut arriving) = (pipe.receive()?, true);
        while batch.is_none() && arriving {
            arriving = pipe.pump();
            batch = pipe.receive()?;
        }
        Ok(batch.map(|batch| self.backlog.extend(batch.commands)).is_some())
    }

    fn send_reports(&mut self) {
        let mut reports = std::mem::take(&mut self.reports);
        reports.completions = self.tracker.take_completions();
        if reports.completions.is_empty() && reports.replies.is_empty() && reports.faults.is_empty() {
            return;
        }
        let mut pipe = self.pipe.lock();
        while let Some(output) = self.output.take() {
            let weight = output.len();
            pipe.send(pb::Reports { output, ..Default::default() }, weight);
        }
        let weight = prost::Message::encoded_len(&reports);
        pipe.send(reports, weight);
        drop(pipe);
        self.tracker.release_reported();
    }

    fn start(&self, job: Job) {
        let (mailbox, counted) = (self.mailbox.clone(), self.jobs.clone());
        spawn("job", move || {
            let sequel = job();
            mailbox.post(Box::new(move |dispatcher| {
                drop(counted);
                sequel(dispatcher);
            }));
        });
    }

    fn execute(&mut self, command: pb::Command) {
        let pb::Command { call, kind } = command;
        let culprit = kind.as_ref().map_or_else(Culprit::default, Culprit::of);
        let outcome = kind.ok_or(CL_INVALID_OPERATION).and_then(|kind| self.route(kind));
        match outcome {
            Ok(Outcome::Later(work)) if Arc::strong_count(&self.jobs) <= MAX_JOBS => {
                self.start(Box::new(move || {
                    let finish = work();
                    Box::new(move |dispatcher: &mut Self| {
                        let result = finish(&mut dispatcher.objects);
                        dispatcher.answer(call, culprit, result);
                    }) as Sequel
                }))
            }
            Ok(Outcome::Later(_)) => self.answer(call, culprit, Err(CL_OUT_OF_RESOURCES)),
            Ok(Outcome::Done(reply)) => self.answer(call, culprit, Ok(reply)),
            Err(status) => self.answer(call, culprit, Err(status)),
        }
    }

    fn route(&mut self, kind: Kind) -> ClResult<Outcome> {
        let objects = &mut self.objects;
        match kind {
            Kind::Enqueue(command) => self.enqueue(command).map(Outcome::done),
            Kind::Wait(command) => self.wait_for(&command.events).map(Outcome::done),
            Kind::Release(id) => Ok(self.release(id)),
            Kind::Query(query) => objects.query(query),
            Kind::PartitionDevice(command) => objects.partition_device(&command).map(Outcome::Done),
            Kind::CreateContext(command) => objects.create_context(&command).map(Outcome::done),
            Kind::CreateQueue(command) => objects.create_queue(&command).map(Outcome::done),
            Kind::ChangeQueue(change) => objects
                .resources
                .queues
                .get(change.queue)?
                .change_flags(change.flags, change.enable)
                .map(Outcome::done),
            Kind::SetDefaultDeviceQueue(id) => {
                objects.resources.queues.get(id)?.make_default().map(Outcome::done)
            }
            Kind::CreateMemory(command) => objects.create_memory(command).map(Outcome::done),
            Kind::CreateArena(command) => objects.create_arena(command).map(Outcome::Done),
            Kind::CreateSampler(command) => objects.create_sampler(&command).map(Outcome::done),
            Kind::CreateProgram(command) => {
                self.output.expected = true;
                objects.create_program(command)
            }
            Kind::BuildProgram(command) => {
                self.output.expected |= super::program::may_print(&command);
                objects.build_program(command)
            }
            Kind::LinkProgram(command) => objects.link_program(command),
            Kind::Specialize(command) => objects
                .programs
                .get(command.program)?
                .specialize(command.constant, &command.value)
                .map(Outcome::done),
            Kind::CreateKernel(command) => objects.create_kernel(&command).map(Outcome::Done),
            Kind::CheckArgument(command) => objects.check_argument(command).map(Outcome::done),
            Kind::CreateCommandBuffer(command) => objects.create_command_buffer(&command).map(Outcome::done),
            Kind::Record(command) => objects.record(command).map(Outcome::Done),
            Kind::FinalizeCommandBuffer(id) => objects.command_buffers.get(id)?.finalize().map(Outcome::done),
        }
    }

    fn release(&mut self, id: u64) -> Outcome {
        // Some drivers finish a queue as they release it, so that happens on another thread.
        let busy = ids::Kind::of(id) == Some(ids::Kind::Queue) && self.tracker.retire(id);
        let queue = self.objects.resources.queues.share(id).ok().filter(|_| busy);
        self.objects.release(id);
        queue.map_or(Outcome::done(()), |queue| {
            Outcome::later(move || queue.finish().map(|()| pb::Reply::default()))
        })
    }

    fn answer(&mut self, call: u64, culprit: Culprit, result: ClResult<pb::Reply>) {
        let status = status_of(&result);
        if call != 0 {
            self.reports
                .replies
                .push(pb::Reply { call, ..result.unwrap_or(pb::Reply { status, ..Default::default() }) });
        } else if status != CL_SUCCESS {
            let Culprit { action, context, queue } = culprit;
            let owner = self.objects.resources.queues.get(queue).map_or(context, |queue| queue.context.id);
            let text = format!("{action} failed with {}", opencl3::error_codes::error_text(status));
            self.reports.faults.push(pb::Fault { status, context: owner, queue, text });
        }
    }

    pub fn notice(&mut self, context: u64, text: String) {
        self.reports.faults.push(pb::Fault { status: CL_SUCCESS, context, queue: 0, text });
    }
}

fn is_waited_for(command: &pb::Command) -> bool {
    command.call != 0
        || matches!(command.kind, Some(Kind::Wait(_) | Kind::Enqueue(pb::Enqueue { awaited: true, .. })))
}

/// Whom a late failure concerns.
#[derive(Clone, Copy, Default)]
struct Culprit {
    action: &'static str,
    context: u64,
    queue: u64,
}

impl Culprit {
    fn of(kind: &Kind) -> Self {
        let (action, context, queue) = match kind {
            Kind::Enqueue(command) => ("an enqueued command", 0, command.queue),
            Kind::CreateMemory(command) => ("creating a memory object", command.context, 0),
            Kind::CreateContext(command) => ("creating a context", command.id, 0),
            Kind::CreateQueue(command) => ("creating a queue", command.context, 0),
            Kind::CreateSampler(command) => ("creating a sampler", command.context, 0),
            _ => ("a call", 0, 0),
        };
        Self { action, context, queue }
    }
}
