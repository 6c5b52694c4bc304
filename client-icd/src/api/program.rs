use std::sync::Arc;

use bytes::Bytes;
use farcl_proto::{ClResult, require};
use opencl_sys::*;

use super::args::{Function, In, Out, Ref, Text, answer};
use super::context::ObjectCallback;
use crate::core::{BuildRequest, Context, Describe, Device, Program};
use crate::icd::handles::{self, Object};
use crate::icd::shim::Raw;

fn check_members(context: &Context, devices: &[Arc<Device>]) -> ClResult<()> {
    require(devices.iter().all(|device| context.has_device(device)), CL_INVALID_DEVICE)
}

pub fn from_source(
    context: Ref<Context>,
    count: cl_uint,
    strings: In<Text>,
    lengths: In<usize>,
) -> ClResult<Raw> {
    let context = context.get()?;
    require(count != 0, CL_INVALID_VALUE)?;
    let (mut source, lengths) = (Vec::new(), lengths.items(count));
    for (index, string) in strings.list(count, CL_INVALID_VALUE)?.into_iter().enumerate() {
        let part = match lengths.get(index) {
            None | Some(0) => string.text(),
            Some(&length) => string.bytes(length).map(<[u8]>::to_vec),
        };
        source.extend(part.ok_or(CL_INVALID_VALUE)?);
    }
    // Programs often count the terminator, and drivers stop at it.
    source.truncate(source.iter().position(|&byte| byte == 0).unwrap_or(source.len()));
    Ok(handles::retain(&Program::from_source(context, source)))
}

pub fn from_binaries(
    context: Ref<Context>,
    count: cl_uint,
    devices: In<Ref<Device>>,
    lengths: In<usize>,
    binaries: In<In<u8>>,
    statuses: Out<cl_int>,
) -> ClResult<Raw> {
    let (context, devices) = (context.get()?, devices.some_objects(count)?);
    check_members(&context, &devices)?;
    let given =
        binaries.list(count, CL_INVALID_VALUE)?.into_iter().zip(lengths.list(count, CL_INVALID_VALUE)?);
    let binaries: Vec<_> = given
        .map(|(binary, length)| Bytes::copy_from_slice(binary.bytes(length).unwrap_or_default()))
        .collect();
    if binaries.iter().any(Bytes::is_empty) {
        statuses.fill(&Vec::from_iter(
            binaries.iter().map(|binary| if binary.is_empty() { CL_INVALID_VALUE } else { CL_SUCCESS }),
        ));
        return Err(CL_INVALID_VALUE);
    }
    let (program, mut verdicts) = Program::from_binaries(context, devices, binaries);
    verdicts.truncate(count as usize);
    statuses.fill(&verdicts);
    Ok(handles::retain(&program?))
}

pub fn from_il(context: Ref<Context>, il: In<u8>, length: usize) -> ClResult<Raw> {
    let context = context.get()?;
    context.require_il()?;
    let il = il.bytes(length).filter(|il| !il.is_empty()).ok_or(CL_INVALID_VALUE)?;
    Ok(handles::retain(&Program::from_il(context, Bytes::copy_from_slice(il))?))
}

pub fn from_built_in(
    context: Ref<Context>,
    count: cl_uint,
    devices: In<Ref<Device>>,
    names: Text,
) -> ClResult<Raw> {
    let (context, devices) = (context.get()?, devices.some_objects(count)?);
    check_members(&context, &devices)?;
    Ok(handles::retain(&Program::from_built_in(
        context,
        devices,
        names.text().ok_or(CL_INVALID_VALUE)?.into(),
    )?))
}

/// The spec lets a build block even when it has a callback, which then runs before the call returns.
fn run_build(
    program: &Program,
    request: &BuildRequest,
    notify: Option<ObjectCallback>,
    user_data: usize,
) -> ClResult<()> {
    let result = program.build(request);
    if let Some(notify) = notify
        .filter(|_| matches!(result, Ok(()) | Err(CL_BUILD_PROGRAM_FAILURE | CL_COMPILE_PROGRAM_FAILURE)))
    {
        // SAFETY: the program gave this function for these arguments.
        unsafe { notify(program.handle().address(), user_data) };
    }
    result
}

pub fn build(
    program: Ref<Program>,
    count: cl_uint,
    devices: In<Ref<Device>>,
    options: Text,
    notify: Function<ObjectCallback>,
    user_data: usize,
) -> ClResult<()> {
    let (program, notify) = (program.get()?, notify.optional(user_data)?);
    let request = BuildRequest {
        devices: devices.objects(count)?,
        options: options.text(),
        compile_only: false,
        headers: Vec::new(),
    };
    run_build(&program, &request, notify, user_data)
}

pub fn compile(
    program: Ref<Program>,
    count: cl_uint,
    devices: In<Ref<Device>>,
    options: Text,
    header_count: cl_uint,
    headers: In<Ref<Program>>,
    header_names: In<Text>,
    notify: Function<ObjectCallback>,
    user_data: usize,
) -> ClResult<()> {
    let (program, notify) = (program.get()?, notify.optional(user_data)?);
    let names = header_names.list(header_count, CL_INVALID_VALUE)?.into_iter().map(Text::text);
    let names: Vec<_> = names.collect::<Option<_>>().ok_or(CL_INVALID_VALUE)?;
    let headers = names.into_iter().zip(headers.objects(header_count)?).collect();
    let request = BuildRequest {
        devices: devices.objects(count)?,
        options: options.text(),
        compile_only: true,
        headers,
    };
    run_build(&program, &request, notify, user_data)
}

pub fn link(
    context: Ref<Context>,
    count: cl_uint,
    devices: In<Ref<Device>>,
    options: Text,
    input_count: cl_uint,
    inputs: In<Ref<Program>>,
    notify: Function<ObjectCallback>,
    user_data: usize,
) -> ClResult<(Raw, cl_int)> {
    let (context, notify, devices) = (context.get()?, notify.optional(user_data)?, devices.objects(count)?);
    check_members(&context, &devices)?;
    let (program, status) =
        Program::link(context, devices, options.text(), &inputs.some_objects(input_count)?)?;
    let handle = handles::retain(&program);
    // SAFETY: the program gave this function for these arguments.
    notify.inspect(|notify| unsafe { notify(handle as usize, user_data) });
    Ok((handle, status))
}

pub fn specialize(program: Ref<Program>, constant: cl_uint, size: usize, value: In<u8>) -> ClResult<()> {
    // A constant is a scalar, so the driver refuses one byte more as it would any more.
    program.get()?.specialize(constant, value.bytes(size.min(9)).map(Bytes::copy_from_slice))
}

/// It is for destructors of program scope, which OpenCL 3.0 lets a device do without.
pub fn set_release_callback(
    program: Ref<Program>,
    callback: Function<ObjectCallback>,
    _: usize,
) -> ClResult<()> {
    program.get().and(callback.required()).and(Err(CL_INVALID_OPERATION))
}

pub fn info(
    program: Ref<Program>,
    name: cl_program_info,
    room: usize,
    out: Out<u8>,
    size: Out<usize>,
) -> ClResult<()> {
    let program = program.get()?;
    if name != CL_PROGRAM_BINARIES {
        return answer(&program.info(name)?, room, out, size);
    }
    // The value is an array of the program's own pointers, to write through.
    let needed = size_of::<Raw>() * program.devices.len();
    if !out.is_null() {
        require(room >= needed, CL_INVALID_VALUE)?;
        let targets = out.input::<Out<u8>>().items(program.devices.len() as u32);
        targets.into_iter().zip(program.binaries()?).for_each(|(target, binary)| target.fill(&binary));
    }
    size.set(needed);
    Ok(())
}

pub fn build_info(
    program: Ref<Program>,
    device: Ref<Device>,
    name: cl_program_build_info,
    room: usize,
    out: Out<u8>,
    size: Out<usize>,
) -> ClResult<()> {
    answer(&program.get()?.build_info(&*device.get()?, name)?, room, out, size)
}
