use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use farcl_proto::command::Kind;
use farcl_proto::query::Subject;
use farcl_proto::{self as pb, ClResult, ids, require};
use opencl_sys::*;

use super::{Context, Describe, Device, Event, Operation, array, device, object, value};
use crate::icd::handles::{self, Handle, Object};
use crate::session::{Command, Keep, Line, Progress, Remote, Session, Work};

pub struct Queue {
    handle: Handle,
    pub remote: Remote,
    pub line: Arc<Line>,
    pub context: Arc<Context>,
    pub device: Arc<Device>,
    /// As the program gave them to `clCreateCommandQueueWithProperties`.
    given: Vec<u64>,
}

object!(Queue, CL_INVALID_COMMAND_QUEUE);

/// What every `clEnqueue*` call says besides its operation.
#[derive(Default)]
pub struct Order {
    pub waits: Vec<Arc<Event>>,
    pub blocking: bool,
    pub wants_event: bool,
}

impl Queue {
    pub fn create(
        context: Arc<Context>,
        device: Arc<Device>,
        properties: Vec<pb::Property>,
        given: Vec<u64>,
    ) -> ClResult<Arc<Self>> {
        require(context.has_device(&device), CL_INVALID_DEVICE)?;
        let is_flags = |property: &&pb::Property| property.name == CL_QUEUE_PROPERTIES.into();
        let flags = properties.iter().find(is_flags).map_or(0, |property| property.value);
        let default = flags & CL_QUEUE_ON_DEVICE_DEFAULT != 0;
        if let Some(existing) =
            context.device_queue(&device).filter(|_| default && flags & CL_QUEUE_ON_DEVICE != 0)
        {
            return Ok(existing);
        }
        let (session, remote) = (context.session(), Remote::new(context.session(), ids::Kind::Queue));
        let offered = device.info.number(CL_DEVICE_QUEUE_ON_HOST_PROPERTIES)
            & (CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE);
        let plain = flags & !offered == 0 && properties.iter().all(|property| is_flags(&property));
        let command = Kind::CreateQueue(pb::CreateQueue {
            id: remote.id,
            context: context.remote.id,
            device: device.id,
            properties,
        });
        if plain && device::contains(&context.devices, &device) {
            session.post(command)?;
        } else {
            session.call(command)?;
        }
        let line = Line::new(remote.id, context.remote.id, device.id, flags);
        session.add_line(&line);
        let queue = handles::register(|handle| Self { handle, remote, line, context, device, given });
        if default {
            queue.context.device_queues.lock().insert(queue.device.id, Arc::downgrade(&queue));
        }
        Ok(queue)
    }

    pub fn session(&self) -> &'static Session {
        self.remote.session
    }

    fn flags(&self) -> cl_command_queue_properties {
        self.line.flags.load(SeqCst)
    }

    /// Gives the flags from before.
    pub fn change_flags(
        self: &Arc<Self>,
        flags: cl_command_queue_properties,
        enable: bool,
    ) -> ClResult<cl_command_queue_properties> {
        self.finish()?;
        self.session().call(Kind::ChangeQueue(pb::ChangeQueue { queue: self.remote.id, flags, enable }))?;
        Ok(if enable {
            self.line.flags.fetch_or(flags, SeqCst)
        } else {
            self.line.flags.fetch_and(!flags, SeqCst)
        })
    }

    pub fn on_device(&self) -> bool {
        self.flags() & CL_QUEUE_ON_DEVICE != 0
    }

    pub fn make_default(self: &Arc<Self>) -> ClResult<()> {
        self.session().call(Kind::SetDefaultDeviceQueue(self.remote.id))?;
        self.context.device_queues.lock().insert(self.device.id, Arc::downgrade(self));
        Ok(())
    }

    /// Gives the command's event if the order wants one.
    pub fn enqueue(self: &Arc<Self>, operation: Operation<'_>, order: Order) -> ClResult<Option<Arc<Event>>> {
        let (command_type, wants_event) = (operation.command_type, order.wants_event);
        let progress = self.submit(operation, order, false)?;
        Ok(progress.filter(|_| wants_event).map(|progress| Event::of_command(self, command_type, progress)))
    }

    /// With `tracked`, the command has a `Progress` even if the program wants no event.
    pub(super) fn submit(
        self: &Arc<Self>,
        operation: Operation<'_>,
        order: Order,
        tracked: bool,
    ) -> ClResult<Option<Arc<Progress>>> {
        let (session, Operation { work, mut keep, question, .. }) = (self.session(), operation);
        let waits: Vec<_> = order.waits.iter().map(|event| event.progress.clone()).collect();
        let question = question.filter(|question| !question.accepted.has(&question.shape));
        if let Some(question) = question.as_ref().filter(|_| !session.wait_for_turn(&self.line, &waits)) {
            // The driver will not see the command until the program acts, so the spec must do.
            question.verdict?;
        }
        let tracked = tracked || order.wants_event || order.blocking || !matches!(work, Work::Device(_));
        let progress = tracked.then(|| Progress::new(session, order.wants_event));
        keep.push(self.clone());
        let command = Command {
            line: self.line.clone(),
            waits,
            progress: progress.clone(),
            work,
            awaited: order.blocking,
            keep,
        };
        if session.submit(command, question.is_some())? {
            question.inspect(|question| question.accepted.add(&question.shape));
        }
        Ok(progress)
    }

    pub fn flush(&self) -> ClResult<()> {
        self.session().flush();
        self.session().check_alive()
    }

    pub fn finish(self: &Arc<Self>) -> ClResult<()> {
        if self.line.is_idle() {
            return self.session().check_alive().and(self.line.take_fault());
        }
        let finish = Operation { command_type: 0, work: Work::Finish, keep: Keep::new(), question: None };
        self.submit(finish, Order { blocking: true, ..Order::default() }, true).map(drop)
    }
}

impl Context {
    fn device_queue(&self, device: &Device) -> Option<Arc<Queue>> {
        self.device_queues.lock().get(&device.id)?.upgrade()
    }
}

impl Describe for Queue {
    fn info(&self, name: u32) -> ClResult<Vec<u8>> {
        Ok(match name {
            CL_QUEUE_CONTEXT => value(self.context.handle().address()),
            CL_QUEUE_DEVICE => value(self.device.handle().address()),
            CL_QUEUE_REFERENCE_COUNT => value(self.handle.count()),
            CL_QUEUE_PROPERTIES => value(self.flags()),
            CL_QUEUE_PROPERTIES_ARRAY => array(self.given.iter().copied()),
            CL_QUEUE_DEVICE_DEFAULT => {
                value(self.context.device_queue(&self.device).map_or(0, |queue| queue.handle.address()))
            }
            _ => {
                let query = pb::Query {
                    subject: Subject::Queue.into(),
                    object: self.remote.id,
                    name,
                    ..Default::default()
                };
                self.session().query(query)?
            }
        })
    }
}
