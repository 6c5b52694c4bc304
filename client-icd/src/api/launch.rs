use std::ffi::c_void;
use std::ptr;

use farcl_proto::{ClResult, require};
use opencl_sys::*;

use super::args::{Function, In, Out, Ref};
use super::enqueue::{Waits, submit};
use crate::core::{Kernel, Memory, NativeKernel, Queue, Range};
use crate::icd::shim::Raw;

/// `sizes` are the offset, the global size and the local size.
pub(super) fn read_range(
    queue: &Queue,
    kernel: &Kernel,
    dimensions: cl_uint,
    sizes: [In<u64>; 3],
) -> ClResult<Range> {
    queue.context.require_same(&kernel.program.context)?;
    let most = queue.device.info.number(CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS);
    require((1..=most).contains(&dimensions.into()), CL_INVALID_WORK_DIMENSION)?;
    let [offset, global, local] = sizes.map(|sizes| sizes.items(dimensions));
    Ok(Range { dimensions, offset, global, local })
}

pub fn range(
    queue: Ref<Queue>,
    kernel: Ref<Kernel>,
    dimensions: cl_uint,
    offset: In<u64>,
    global: In<u64>,
    local: In<u64>,
    count: cl_uint,
    waits: Waits,
    event: Out<Raw>,
) -> ClResult<()> {
    let (queue, kernel) = (queue.host_queue()?, kernel.get()?);
    let range = read_range(&queue, &kernel, dimensions, [offset, global, local])?;
    submit(
        &queue,
        kernel.launch(CL_COMMAND_NDRANGE_KERNEL, &queue.device, range)?,
        CL_FALSE,
        count,
        waits,
        event,
    )
}

pub fn task(
    queue: Ref<Queue>,
    kernel: Ref<Kernel>,
    count: cl_uint,
    waits: Waits,
    event: Out<Raw>,
) -> ClResult<()> {
    let (queue, kernel) = (queue.host_queue()?, kernel.get()?);
    queue.context.require_same(&kernel.program.context)?;
    let range = Range { dimensions: 1, offset: Vec::new(), global: vec![1], local: vec![1] };
    submit(&queue, kernel.launch(CL_COMMAND_TASK, &queue.device, range)?, CL_FALSE, count, waits, event)
}

pub fn native(
    queue: Ref<Queue>,
    function: Function<unsafe extern "C" fn(*mut c_void)>,
    arguments: In<u8>,
    size: usize,
    buffer_count: cl_uint,
    buffers: In<Ref<Memory>>,
    locations: In<usize>,
    count: cl_uint,
    waits: Waits,
    event: Out<Raw>,
) -> ClResult<()> {
    let (queue, function) = (queue.host_queue()?, function.required()?);
    require(arguments.is_null() == (size == 0), CL_INVALID_VALUE)?;
    let locations = locations.list(buffer_count, CL_INVALID_VALUE)?;
    let mut placed = Vec::new();
    for (buffer, location) in buffers.list(buffer_count, CL_INVALID_VALUE)?.into_iter().zip(locations) {
        let offset =
            location.checked_sub(arguments.address()).filter(|offset| offset.saturating_add(8) <= size);
        // The spec lets a null buffer stand for a null pointer.
        if !buffer.is_null() {
            let buffer = Some(buffer.usable_in(&queue)?)
                .filter(|buffer| buffer.is_buffer())
                .ok_or(CL_INVALID_MEM_OBJECT)?;
            placed.push((buffer, offset.ok_or(CL_INVALID_VALUE)?));
        }
    }
    let call = move |block: &mut [u8]| {
        let block = if block.is_empty() { ptr::null_mut() } else { block.as_mut_ptr().cast() };
        // SAFETY: the program gave this function for a copy of its argument block.
        unsafe { function(block) }
    };
    let kernel = NativeKernel {
        function: Box::new(call),
        arguments: arguments.bytes(size).unwrap_or_default().to_vec(),
        buffers: placed,
    };
    submit(&queue, kernel.operation(&queue)?, CL_FALSE, count, waits, event)
}
