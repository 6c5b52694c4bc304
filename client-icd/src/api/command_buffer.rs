//! cl_khr_command_buffer

use std::sync::Arc;

use farcl_proto::{ClResult, require};
use opencl_sys::*;

use super::args::{In, Out, Ref};
use super::enqueue::{Waits, deliver, order};
use crate::core::{CommandBuffer, Kernel, Operation, Queue};
use crate::icd::handles;
use crate::icd::shim::Raw;

/// Defines a command that a queue and a command buffer both take. The body checks its arguments.
///
/// It gives the `clEnqueue*` function, and in a module of the same name the `clCommand*KHR` function,
/// as `record`, and as `record_without_properties` for the extension's early versions.
macro_rules! recordable {
    (fn $name:ident($queue:ident $(, $argument:ident: $type:ty)* $(,)?) $body:block) => {
        pub use $name::enqueue as $name;

        pub mod $name {
            use $crate::api::args::{In, Out, Ref};
            use $crate::api::{command_buffer, enqueue};
            use $crate::core::{CommandBuffer, Operation, Queue};
            use $crate::icd::shim::Raw;

            use super::*;

            fn check($queue: &Queue $(, $argument: $type)*) -> ClResult<Operation<'_>> $body

            pub fn enqueue(queue: Ref<Queue>, $($argument: $type,)* count: u32, waits: enqueue::Waits, event: Out<Raw>) -> ClResult<()> {
                let queue = queue.host_queue()?;
                enqueue::submit(&queue, check(&queue $(, $argument)*)?, CL_FALSE, count, waits, event)
            }

            pub fn record(
                buffer: Ref<CommandBuffer>, queue: Ref<Queue>, properties: In<u64>, $($argument: $type,)*
                count: u32, waits: In<u32>, point: Out<u32>, mutable: Out<Raw>,
            ) -> ClResult<()> {
                let buffer = command_buffer::recording(buffer, queue, properties, mutable)?;
                command_buffer::record(&buffer, check(&buffer.queue $(, $argument)*)?, count, waits, point)
            }

            pub fn record_without_properties(
                buffer: Ref<CommandBuffer>, queue: Ref<Queue>, $($argument: $type,)*
                count: u32, waits: In<u32>, point: Out<u32>, mutable: Out<Raw>,
            ) -> ClResult<()> {
                record(buffer, queue, In::NULL, $($argument,)* count, waits, point, mutable)
            }
        }
    };
}
pub(super) use recordable;

/// Checks the arguments that only the extensions which farcl reports as absent give a use.
pub(super) fn recording(
    buffer: Ref<CommandBuffer>,
    queue: Ref<Queue>,
    properties: In<u64>,
    mutable: Out<Raw>,
) -> ClResult<Arc<CommandBuffer>> {
    let buffer = buffer.get()?;
    require(queue.is_null(), CL_INVALID_COMMAND_QUEUE)?;
    properties.properties(|_| false, CL_INVALID_VALUE)?;
    require(mutable.is_null(), CL_INVALID_VALUE).map(|()| buffer)
}

pub(super) fn record(
    buffer: &CommandBuffer,
    operation: Operation<'_>,
    count: u32,
    waits: In<u32>,
    point: Out<u32>,
) -> ClResult<()> {
    point.set(buffer.record(operation, waits.list(count, CL_INVALID_SYNC_POINT_WAIT_LIST_KHR)?)?);
    Ok(())
}

pub fn create(count: cl_uint, queues: In<Ref<Queue>>, properties: In<u64>) -> ClResult<Raw> {
    require(count == 1, CL_INVALID_VALUE)?;
    let queue = queues.read().ok_or(CL_INVALID_VALUE)?.host_queue()?;
    let properties = properties.properties(|name| name == CL_COMMAND_BUFFER_FLAGS_KHR, CL_INVALID_VALUE)?;
    Ok(handles::retain(&CommandBuffer::create(queue, properties.pairs, properties.given)?))
}

pub fn finalize(buffer: Ref<CommandBuffer>) -> ClResult<()> {
    buffer.get()?.finalize()
}

pub fn enqueue(
    queue_count: cl_uint,
    queues: In<Ref<Queue>>,
    buffer: Ref<CommandBuffer>,
    count: cl_uint,
    waits: Waits,
    event: Out<Raw>,
) -> ClResult<()> {
    let buffer = buffer.get()?;
    require(queue_count <= 1, CL_INVALID_VALUE)?;
    let queue = queues
        .list(queue_count, CL_INVALID_VALUE)?
        .pop()
        .map_or_else(|| Ok(buffer.queue.clone()), Ref::host_queue)?;
    deliver(buffer.enqueue(&queue, order(&queue, CL_FALSE, count, waits, event)?)?, event);
    Ok(())
}

pub fn barrier(
    buffer: Ref<CommandBuffer>,
    queue: Ref<Queue>,
    properties: In<u64>,
    count: u32,
    waits: In<u32>,
    point: Out<u32>,
    mutable: Out<Raw>,
) -> ClResult<()> {
    record(&*recording(buffer, queue, properties, mutable)?, Operation::barrier(), count, waits, point)
}

pub fn barrier_without_properties(
    buffer: Ref<CommandBuffer>,
    queue: Ref<Queue>,
    count: u32,
    waits: In<u32>,
    point: Out<u32>,
    mutable: Out<Raw>,
) -> ClResult<()> {
    barrier(buffer, queue, In::NULL, count, waits, point, mutable)
}

pub fn launch(
    buffer: Ref<CommandBuffer>,
    queue: Ref<Queue>,
    properties: In<u64>,
    kernel: Ref<Kernel>,
    dimensions: cl_uint,
    offset: In<u64>,
    global: In<u64>,
    local: In<u64>,
    count: u32,
    waits: In<u32>,
    point: Out<u32>,
    mutable: Out<Raw>,
) -> ClResult<()> {
    let (buffer, kernel) = (recording(buffer, queue, properties, mutable)?, kernel.get()?);
    let range = super::launch::read_range(&buffer.queue, &kernel, dimensions, [offset, global, local])?;
    record(
        &buffer,
        kernel.launch(CL_COMMAND_NDRANGE_KERNEL, &buffer.queue.device, range)?,
        count,
        waits,
        point,
    )
}
