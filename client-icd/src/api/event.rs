use farcl_proto::{ClResult, require};
use opencl_sys::*;

use super::args::{Function, In, Out, Ref, answer};
use crate::core::{Context, Event};
use crate::icd::handles::{self, Object};
use crate::icd::shim::Raw;

type Callback = unsafe extern "C" fn(usize, cl_int, usize);

pub fn create(context: Ref<Context>) -> ClResult<Raw> {
    Ok(handles::retain(&Event::user(context.get()?)))
}

pub fn set_status(event: Ref<Event>, status: cl_int) -> ClResult<()> {
    event.get()?.set_status(status)
}

pub fn wait(count: cl_uint, events: In<Ref<Event>>) -> ClResult<()> {
    Event::wait_for(&events.some_objects(count)?)
}

pub fn set_callback(
    event: Ref<Event>,
    status: cl_int,
    callback: Function<Callback>,
    user_data: usize,
) -> ClResult<()> {
    let (event, callback) = (event.get()?, callback.required()?);
    require([CL_SUBMITTED, CL_RUNNING, CL_COMPLETE].contains(&status), CL_INVALID_VALUE)?;
    // SAFETY: the program gave this function for these arguments.
    event.on_status(status, move |event, status| unsafe {
        callback(event.handle().address(), status, user_data)
    });
    Ok(())
}

pub fn profiling_info(
    event: Ref<Event>,
    name: cl_profiling_info,
    room: usize,
    out: Out<u8>,
    size: Out<usize>,
) -> ClResult<()> {
    answer(&event.get()?.profiling_info(name)?, room, out, size)
}
