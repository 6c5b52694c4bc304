use farcl_proto::{ClResult, NewPipe, require};
use opencl_sys::*;

use super::args::{Function, In, Out, Ref, answer};
use super::context::ObjectCallback;
use super::enqueue::{Waits, submit};
use crate::core::{Context, Memory, Operation, Queue};
use crate::icd::handles::{self, Object};
use crate::icd::shim::Raw;
use crate::os::HostPointer;

/// OpenCL 3.0 defines no properties for memory objects, and the extensions that do are reported as absent.
pub(super) fn no_properties(properties: In<u64>) -> ClResult<Vec<u64>> {
    Ok(properties.properties(|_| false, CL_INVALID_PROPERTY)?.given)
}

pub fn create_buffer(
    context: Ref<Context>,
    flags: cl_mem_flags,
    size: u64,
    host: HostPointer,
) -> ClResult<Raw> {
    create_buffer_with_properties(context, In::NULL, flags, size, host)
}

pub fn create_buffer_with_properties(
    context: Ref<Context>,
    properties: In<u64>,
    flags: cl_mem_flags,
    size: u64,
    host: HostPointer,
) -> ClResult<Raw> {
    Ok(handles::retain(&Memory::buffer(
        context.get()?,
        no_properties(properties)?,
        flags,
        size,
        host.non_null(),
    )?))
}

pub fn create_sub_buffer(
    buffer: Ref<Memory>,
    flags: cl_mem_flags,
    kind: cl_buffer_create_type,
    region: In<[u64; 2]>,
) -> ClResult<Raw> {
    let buffer = buffer.get()?;
    require(buffer.is_buffer() && buffer.layout.parent.is_none(), CL_INVALID_MEM_OBJECT)?;
    require(kind == CL_BUFFER_CREATE_TYPE_REGION, CL_INVALID_VALUE)?;
    let [origin, size] = region.read().ok_or(CL_INVALID_VALUE)?;
    Ok(handles::retain(&buffer.sub_buffer(flags, origin, size)?))
}

pub fn create_pipe(
    context: Ref<Context>,
    flags: cl_mem_flags,
    packet_size: cl_uint,
    packets: cl_uint,
    properties: In<u64>,
) -> ClResult<Raw> {
    let context = context.get()?;
    require(properties.is_null(), CL_INVALID_VALUE)?;
    Ok(handles::retain(&Memory::pipe(context, flags, NewPipe { packet_size, packets })?))
}

pub fn pipe_info(
    pipe: Ref<Memory>,
    name: cl_pipe_info,
    room: usize,
    out: Out<u8>,
    size: Out<usize>,
) -> ClResult<()> {
    answer(&pipe.get()?.pipe_info(name)?, room, out, size)
}

pub fn set_destructor(
    memory: Ref<Memory>,
    callback: Function<ObjectCallback>,
    user_data: usize,
) -> ClResult<()> {
    let (memory, callback) = (memory.get()?, callback.required()?);
    let handle = memory.handle().address();
    // SAFETY: the program gave this function for these arguments.
    memory.destructors.add(move || unsafe { callback(handle, user_data) });
    Ok(())
}

pub(super) fn check_migration(flags: cl_mem_migration_flags) -> ClResult<()> {
    require(
        flags & !(CL_MIGRATE_MEM_OBJECT_HOST | CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED) == 0,
        CL_INVALID_VALUE,
    )
}

pub fn migrate(
    queue: Ref<Queue>,
    objects: cl_uint,
    memories: In<Ref<Memory>>,
    flags: cl_mem_migration_flags,
    count: cl_uint,
    waits: Waits,
    event: Out<Raw>,
) -> ClResult<()> {
    let (queue, memories) = (queue.host_queue()?, memories.some_objects(objects)?);
    memories.iter().try_for_each(|memory| queue.context.require_same(&memory.context))?;
    check_migration(flags)?;
    submit(&queue, Operation::migrate(memories, flags), CL_FALSE, count, waits, event)
}
