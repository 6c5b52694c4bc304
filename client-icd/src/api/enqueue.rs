//! The arguments that all `clEnqueue*` calls share.

use std::sync::Arc;

use farcl_proto::{ClResult, require};
use opencl_sys::*;

use super::args::{In, Out, Ref};
use crate::core::{Event, Memory, Operation, Order, Queue};
use crate::icd::handles;
use crate::icd::shim::Raw;

pub type Waits = In<Ref<Event>>;

impl Ref<Queue> {
    /// A queue that the host can put commands on.
    pub(super) fn host_queue(self) -> ClResult<Arc<Queue>> {
        Some(self.get()?).filter(|queue| !queue.on_device()).ok_or(CL_INVALID_COMMAND_QUEUE)
    }
}

impl Ref<Memory> {
    /// An object that commands of this queue can use.
    pub(super) fn usable_in(self, queue: &Queue) -> ClResult<Arc<Memory>> {
        let memory = self.get()?;
        queue.context.require_same(&memory.context)?;
        memory.check_alignment(&queue.device).map(|()| memory)
    }
}

pub fn order(
    queue: &Queue,
    blocking: cl_bool,
    count: cl_uint,
    waits: Waits,
    event: Out<Raw>,
) -> ClResult<Order> {
    let listed = waits.list(count, CL_INVALID_EVENT_WAIT_LIST)?.into_iter().map(Ref::get);
    let waits: Vec<_> = listed.collect::<ClResult<_>>().map_err(|_| CL_INVALID_EVENT_WAIT_LIST)?;
    require(
        waits.iter().all(|wait: &Arc<Event>| Arc::ptr_eq(&wait.context, &queue.context)),
        CL_INVALID_CONTEXT,
    )?;
    Ok(Order { waits, blocking: blocking != CL_FALSE, wants_event: !event.is_null() })
}

pub fn deliver(made: Option<Arc<Event>>, event: Out<Raw>) {
    made.inspect(|made| event.set(handles::retain(made)));
}

pub fn submit(
    queue: &Arc<Queue>,
    operation: Operation<'_>,
    blocking: cl_bool,
    count: cl_uint,
    waits: Waits,
    event: Out<Raw>,
) -> ClResult<()> {
    deliver(queue.enqueue(operation, order(queue, blocking, count, waits, event)?)?, event);
    Ok(())
}
