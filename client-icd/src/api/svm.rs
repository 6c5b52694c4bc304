use std::sync::Arc;

use farcl_proto::{ClResult, require};
use opencl_sys::*;

use super::args::{Function, In, Out, Ref};
use super::command_buffer::{record, recordable, recording};
use super::copy::fill_pattern;
use super::enqueue::{Waits, deliver, order, submit};
use crate::core::{CommandBuffer, Context, Operation, Queue};
use crate::icd::handles::Object;
use crate::icd::shim::Raw;
use crate::os::HostPointer;
use crate::session::Work;

type Free = unsafe extern "C" fn(usize, cl_uint, *mut u64, usize);

fn svm_queue(queue: Ref<Queue>) -> ClResult<Arc<Queue>> {
    queue.host_queue().and_then(|queue| queue.context.require_svm().map(|()| queue))
}

pub fn allocate(
    context: Ref<Context>,
    flags: cl_svm_mem_flags,
    size: u64,
    alignment: cl_uint,
) -> ClResult<Raw> {
    Ok(context.get()?.allocate_svm(flags, size, alignment.into())? as Raw)
}

pub fn free(context: Ref<Context>, address: u64) -> ClResult<()> {
    context.get().map(|context| context.svm.free(address))
}

pub fn enqueue_free(
    queue: Ref<Queue>,
    pointer_count: cl_uint,
    pointers: In<u64>,
    function: Function<Free>,
    user_data: usize,
    count: cl_uint,
    waits: Waits,
    event: Out<Raw>,
) -> ClResult<()> {
    let queue = svm_queue(queue)?;
    let (mut pointers, owner) = (pointers.list(pointer_count, CL_INVALID_VALUE)?, queue.clone());
    // The function may wait for something that the program does after its next call.
    let gate = function.0.map(|_| queue.session().gate());
    let free = move || {
        let _gate = gate;
        match function.0 {
            // SAFETY: the program gave this function for these arguments.
            Some(free) => unsafe {
                free(owner.handle().address(), pointer_count, pointers.as_mut_ptr(), user_data)
            },
            None => pointers.into_iter().for_each(|address| owner.context.svm.free(address)),
        }
        Ok(())
    };
    submit(
        &queue,
        Operation::new(CL_COMMAND_SVM_FREE, Work::Host(Box::new(free)), Vec::new()),
        CL_FALSE,
        count,
        waits,
        event,
    )
}

fn check_copy(context: &Context, to: HostPointer, from: HostPointer, size: u64) -> ClResult<Operation<'_>> {
    context.require_svm()?;
    let (to, from) = to.non_null().zip(from.non_null()).ok_or(CL_INVALID_VALUE)?;
    context.svm_copy(to, from, size)
}

pub fn copy(
    queue: Ref<Queue>,
    blocking: cl_bool,
    to: HostPointer,
    from: HostPointer,
    size: u64,
    count: cl_uint,
    waits: Waits,
    event: Out<Raw>,
) -> ClResult<()> {
    let queue = queue.host_queue()?;
    submit(&queue, check_copy(&queue.context, to, from, size)?, blocking, count, waits, event)
}

pub fn record_copy(
    buffer: Ref<CommandBuffer>,
    queue: Ref<Queue>,
    properties: In<u64>,
    to: HostPointer,
    from: HostPointer,
    size: u64,
    count: u32,
    waits: In<u32>,
    point: Out<u32>,
    mutable: Out<Raw>,
) -> ClResult<()> {
    let buffer = recording(buffer, queue, properties, mutable)?;
    record(&buffer, check_copy(&buffer.queue.context, to, from, size)?, count, waits, point)
}

pub fn record_copy_without_properties(
    buffer: Ref<CommandBuffer>,
    queue: Ref<Queue>,
    to: HostPointer,
    from: HostPointer,
    size: u64,
    count: u32,
    waits: In<u32>,
    point: Out<u32>,
    mutable: Out<Raw>,
) -> ClResult<()> {
    record_copy(buffer, queue, In::NULL, to, from, size, count, waits, point, mutable)
}

recordable! {
    fn fill(queue, address: u64, pattern: In<u8>, pattern_size: usize, size: u64) {
        queue.context.require_svm()?;
        Operation::fill(&queue.context, queue.context.svm.area(address, size)?, fill_pattern(pattern, pattern_size)?)
    }
}

pub fn map(
    queue: Ref<Queue>,
    blocking: cl_bool,
    flags: cl_map_flags,
    pointer: HostPointer,
    size: u64,
    count: cl_uint,
    waits: Waits,
    event: Out<Raw>,
) -> ClResult<()> {
    let queue = svm_queue(queue)?;
    deliver(
        queue.context.svm.map(&queue, flags, pointer, size, order(&queue, blocking, count, waits, event)?)?,
        event,
    );
    Ok(())
}

pub fn unmap(
    queue: Ref<Queue>,
    pointer: HostPointer,
    count: cl_uint,
    waits: Waits,
    event: Out<Raw>,
) -> ClResult<()> {
    let queue = svm_queue(queue)?;
    deliver(queue.context.svm.unmap(&queue, pointer, order(&queue, CL_FALSE, count, waits, event)?)?, event);
    Ok(())
}

/// The driver moves shared memory to a device when a command needs it, so this only keeps the order.
pub fn migrate(
    queue: Ref<Queue>,
    pointer_count: cl_uint,
    pointers: In<u64>,
    sizes: In<u64>,
    flags: cl_mem_migration_flags,
    count: cl_uint,
    waits: Waits,
    event: Out<Raw>,
) -> ClResult<()> {
    let queue = svm_queue(queue)?;
    require(pointer_count != 0, CL_INVALID_VALUE)?;
    super::memory::check_migration(flags)?;
    let sizes = sizes.items(pointer_count).into_iter().chain(std::iter::repeat(0));
    for (address, size) in pointers.list(pointer_count, CL_INVALID_VALUE)?.into_iter().zip(sizes) {
        queue.context.svm.area(address, size)?;
    }
    submit(&queue, Operation::nothing(CL_COMMAND_SVM_MIGRATE_MEM), CL_FALSE, count, waits, event)
}
