use std::sync::Arc;

use farcl_proto::{ClResult, Property, require};
use opencl_sys::*;

use super::args::{In, Out, Ref};
use super::enqueue::{Waits, submit};
use crate::core::{Context, Device, Operation, Queue};
use crate::icd::handles;
use crate::icd::shim::Raw;

const HOST_FLAGS: cl_command_queue_properties =
    CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE;

pub fn create(
    context: Ref<Context>,
    device: Ref<Device>,
    flags: cl_command_queue_properties,
) -> ClResult<Raw> {
    let (context, device) = (context.get()?, device.get()?);
    require(flags & !HOST_FLAGS == 0, CL_INVALID_VALUE)?;
    let properties = vec![Property { name: CL_QUEUE_PROPERTIES.into(), value: flags }];
    Ok(handles::retain(&Queue::create(context, device, properties, Vec::new())?))
}

pub fn create_with_properties(
    context: Ref<Context>,
    device: Ref<Device>,
    properties: In<u64>,
) -> ClResult<Raw> {
    let (context, device) = (context.get()?, device.get()?);
    let known =
        [CL_QUEUE_PROPERTIES.into(), CL_QUEUE_SIZE.into(), CL_QUEUE_PRIORITY_KHR, CL_QUEUE_THROTTLE_KHR];
    let properties = properties.properties(|name| known.contains(&name), CL_INVALID_VALUE)?;
    let flags = properties.pairs.iter().find(|pair| pair.name == known[0]).map_or(0, |pair| pair.value);
    require(flags & !(HOST_FLAGS | CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT) == 0, CL_INVALID_VALUE)?;
    require(
        flags & (CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT) != CL_QUEUE_ON_DEVICE_DEFAULT,
        CL_INVALID_VALUE,
    )?;
    Ok(handles::retain(&Queue::create(context, device, properties.pairs, properties.given)?))
}

pub fn change_flags(
    queue: Ref<Queue>,
    flags: cl_command_queue_properties,
    enable: cl_bool,
    old: Out<u64>,
) -> ClResult<()> {
    let queue = queue.host_queue()?;
    require(flags & !HOST_FLAGS == 0, CL_INVALID_VALUE)?;
    old.set(queue.change_flags(flags, enable != CL_FALSE)?);
    Ok(())
}

/// A release is a flush too.
pub fn release(queue: Ref<Queue>) -> ClResult<()> {
    let queue = queue.get()?;
    let session = queue.session();
    handles::release(queue).inspect(|()| session.flush())
}

pub fn set_default(context: Ref<Context>, device: Ref<Device>, queue: Ref<Queue>) -> ClResult<()> {
    let (context, device) = (context.get()?, device.get()?);
    let capabilities =
        device.info.get(CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES).map(|value| farcl_proto::info::number(value));
    require(
        capabilities.map_or(true, |bits| bits & CL_DEVICE_QUEUE_REPLACEABLE_DEFAULT != 0),
        CL_INVALID_OPERATION,
    )?;
    context.platform().require_version(2, 1)?;
    let queue = queue.get()?;
    let belongs = Arc::ptr_eq(&queue.context, &context) && Arc::ptr_eq(&queue.device, &device);
    require(belongs && queue.on_device(), CL_INVALID_COMMAND_QUEUE)?;
    queue.make_default()
}

pub fn flush(queue: Ref<Queue>) -> ClResult<()> {
    queue.host_queue()?.flush()
}

pub fn finish(queue: Ref<Queue>) -> ClResult<()> {
    queue.host_queue()?.finish()
}

pub fn marker(queue: Ref<Queue>, count: cl_uint, waits: Waits, event: Out<Raw>) -> ClResult<()> {
    submit(&queue.host_queue()?, Operation::marker(), CL_FALSE, count, waits, event)
}

pub fn barrier(queue: Ref<Queue>, count: cl_uint, waits: Waits, event: Out<Raw>) -> ClResult<()> {
    submit(&queue.host_queue()?, Operation::barrier(), CL_FALSE, count, waits, event)
}

pub fn legacy_marker(queue: Ref<Queue>, event: Out<Raw>) -> ClResult<()> {
    queue.host_queue()?;
    require(!event.is_null(), CL_INVALID_VALUE)?;
    marker(queue, 0, In::NULL, event)
}

pub fn legacy_barrier(queue: Ref<Queue>) -> ClResult<()> {
    barrier(queue, 0, In::NULL, Out::NULL)
}

pub fn legacy_wait(queue: Ref<Queue>, count: cl_uint, events: Waits) -> ClResult<()> {
    queue.host_queue()?;
    events.some_objects(count)?;
    barrier(queue, count, events, Out::NULL)
}
