//! cl_khr_command_buffer. The driver records each command as it is given, and so judges it.

use std::sync::Arc;

use farcl_proto::command::Kind;
use farcl_proto::{self as pb, ClResult, command_buffer, ids, operation, require};
use opencl_sys::*;
use parking_lot::Mutex;

use super::operation::Question;
use super::{Accepted, Describe, Event, Operation, Order, Queue, array, object, value};
use crate::icd::handles::{self, Handle, Object};
use crate::session::{Keep, Progress, Remote, Work};

/// Until this version, a command buffer is pending while it runs.
const NO_PENDING_STATE: cl_version = make_version(0, 9, 8);
const STATE_PENDING: cl_command_buffer_state_khr = 2;

#[derive(Default)]
struct State {
    finalized: bool,
    keep: Keep,
    runs: Vec<Arc<Progress>>,
}

pub struct CommandBuffer {
    handle: Handle,
    remote: Remote,
    version: cl_version,
    /// As the program gave them.
    given: Vec<u64>,
    simultaneous: bool,
    state: Mutex<State>,
    accepted: Accepted,
    pub queue: Arc<Queue>,
}

object!(CommandBuffer, CL_INVALID_COMMAND_BUFFER_KHR);

impl CommandBuffer {
    pub fn create(queue: Arc<Queue>, properties: Vec<pb::Property>, given: Vec<u64>) -> ClResult<Arc<Self>> {
        let version =
            queue.device.extension_version(command_buffer::EXTENSION).ok_or(CL_INVALID_OPERATION)?;
        let flags = properties.first().map_or(0, |flags| flags.value);
        // The other flags belong to extensions that are reported as absent.
        require(flags & !CL_COMMAND_BUFFER_SIMULTANEOUS_USE_KHR == 0, CL_INVALID_VALUE)?;
        let remote = Remote::new(queue.session(), ids::Kind::CommandBuffer);
        let command = pb::CreateCommandBuffer { id: remote.id, queue: queue.remote.id, properties };
        queue.session().call(Kind::CreateCommandBuffer(command))?;
        let (state, accepted) = Default::default();
        Ok(handles::register(|handle| Self {
            handle,
            remote,
            version,
            given,
            simultaneous: flags != 0,
            state,
            accepted,
            queue,
        }))
    }

    /// Gives the command's sync point.
    pub fn record(&self, operation: Operation<'_>, sync_points: Vec<u32>) -> ClResult<u32> {
        let Work::Device(kind) = operation.work else { return Err(CL_INVALID_VALUE) };
        let record = pb::Record { command_buffer: self.remote.id, sync_points, operation: Some(kind.into()) };
        let reply = self.remote.session.call(Kind::Record(record))?;
        self.state.lock().keep.extend(operation.keep);
        Ok(reply.number as u32)
    }

    pub fn finalize(&self) -> ClResult<()> {
        self.remote.session.call(Kind::FinalizeCommandBuffer(self.remote.id))?;
        self.state.lock().finalized = true;
        Ok(())
    }

    fn is_pending(&self) -> bool {
        let runs = &mut self.state.lock().runs;
        runs.retain(|run| !run.has_ended());
        self.version < NO_PENDING_STATE && !runs.is_empty()
    }

    pub fn enqueue(self: &Arc<Self>, queue: &Arc<Queue>, order: Order) -> ClResult<Option<Arc<Event>>> {
        queue.context.require_same(&self.queue.context)?;
        let finalized = self.state.lock().finalized;
        require(finalized && (!self.is_pending() || self.simultaneous), CL_INVALID_OPERATION)?;
        let question =
            Some(Question { accepted: &self.accepted, shape: vec![queue.remote.id], verdict: Ok(()) });
        let (work, command_type) =
            (Work::Device(operation::Kind::CommandBuffer(self.remote.id)), CL_COMMAND_COMMAND_BUFFER_KHR);
        let wants_event = order.wants_event;
        let run = queue.submit(
            Operation { command_type, work, keep: vec![self.clone()], question },
            order,
            true,
        )?;
        self.state.lock().runs.extend(run.clone());
        Ok(run.filter(|_| wants_event).map(|run| Event::of_command(queue, command_type, run)))
    }
}

impl Describe for CommandBuffer {
    fn info(&self, name: u32) -> ClResult<Vec<u8>> {
        Ok(match name {
            CL_COMMAND_BUFFER_QUEUES_KHR => value(self.queue.handle().address()),
            CL_COMMAND_BUFFER_NUM_QUEUES_KHR => value(1u32),
            CL_COMMAND_BUFFER_REFERENCE_COUNT_KHR => value(self.handle.count()),
            CL_COMMAND_BUFFER_STATE_KHR if self.is_pending() => value(STATE_PENDING),
            CL_COMMAND_BUFFER_STATE_KHR if self.state.lock().finalized => {
                value(CL_COMMAND_BUFFER_STATE_EXECUTABLE_KHR)
            }
            CL_COMMAND_BUFFER_STATE_KHR => value(CL_COMMAND_BUFFER_STATE_RECORDING_KHR),
            CL_COMMAND_BUFFER_PROPERTIES_ARRAY_KHR => array(self.given.iter().copied()),
            CL_COMMAND_BUFFER_CONTEXT_KHR => value(self.queue.context.handle().address()),
            _ => return Err(CL_INVALID_VALUE),
        })
    }
}
