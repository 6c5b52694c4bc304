use farcl_proto::{ClResult, require};
use opencl_sys::*;

use super::args::{In, Out, Ref};
use super::enqueue::{Waits, deliver, order};
use crate::core::{Memory, Queue};
use crate::icd::shim::Raw;
use crate::os::HostPointer;

pub fn buffer(
    queue: Ref<Queue>,
    buffer: Ref<Memory>,
    blocking: cl_bool,
    flags: cl_map_flags,
    offset: u64,
    size: u64,
    count: cl_uint,
    waits: Waits,
    event: Out<Raw>,
) -> ClResult<Raw> {
    let queue = queue.host_queue()?;
    let buffer = buffer.usable_in(&queue)?;
    let (pointer, made) =
        buffer.map_bytes(&queue, flags, offset, size, order(&queue, blocking, count, waits, event)?)?;
    deliver(made, event);
    Ok(pointer.address() as Raw)
}

pub fn image(
    queue: Ref<Queue>,
    image: Ref<Memory>,
    blocking: cl_bool,
    flags: cl_map_flags,
    origin: In<u64>,
    region: In<u64>,
    row_pitch: Out<u64>,
    slice_pitch: Out<u64>,
    count: cl_uint,
    waits: Waits,
    event: Out<Raw>,
) -> ClResult<Raw> {
    let queue = queue.host_queue()?;
    let image = image.usable_in(&queue)?;
    let (origin, extent) = (super::image::origin(&image, origin)?, region.extent()?);
    let slices_told = !slice_pitch.is_null() || !image.image()?.has_slices();
    require(!row_pitch.is_null() && slices_told, CL_INVALID_VALUE)?;
    let (pointer, [row, slice], made) =
        image.map_pixels(&queue, flags, origin, extent, order(&queue, blocking, count, waits, event)?)?;
    row_pitch.set(row);
    slice_pitch.set(slice);
    deliver(made, event);
    Ok(pointer.address() as Raw)
}

pub fn unmap(
    queue: Ref<Queue>,
    memory: Ref<Memory>,
    pointer: HostPointer,
    count: cl_uint,
    waits: Waits,
    event: Out<Raw>,
) -> ClResult<()> {
    let queue = queue.host_queue()?;
    let memory = memory.usable_in(&queue)?;
    deliver(memory.unmap(&queue, pointer, order(&queue, CL_FALSE, count, waits, event)?)?, event);
    Ok(())
}
