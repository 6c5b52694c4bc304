use farcl_proto::{ClResult, info, require};
use opencl_sys::*;

use super::args::{In, Out, Ref, Text, answer};
use super::launch::read_range;
use crate::core::{Device, Kernel, Program, Queue};
use crate::icd::handles;
use crate::icd::shim::Raw;

pub fn create(program: Ref<Program>, name: Text) -> ClResult<Raw> {
    Ok(handles::retain(&Kernel::create(program.get()?, name.text().ok_or(CL_INVALID_VALUE)?.into())?))
}

pub fn create_all(program: Ref<Program>, room: cl_uint, out: Out<Raw>, count: Out<cl_uint>) -> ClResult<()> {
    let program = program.get()?;
    let names = Kernel::names(&program)?;
    let total = names.len() as cl_uint;
    if !out.is_null() {
        require(room >= total, CL_INVALID_VALUE)?;
        let kernels: Vec<_> = names
            .into_iter()
            .map(|name| Kernel::create(program.clone(), name.into()))
            .collect::<ClResult<_>>()?;
        out.fill(&Vec::from_iter(kernels.iter().map(handles::retain)));
    }
    count.set(total);
    Ok(())
}

pub fn clone(kernel: Ref<Kernel>) -> ClResult<Raw> {
    Ok(handles::retain(&kernel.get()?.duplicate()?))
}

pub fn set_argument(kernel: Ref<Kernel>, index: cl_uint, size: usize, value: In<u8>) -> ClResult<()> {
    kernel.get()?.set_argument(
        index,
        size,
        (!value.is_null()).then_some(|length| value.bytes(length).unwrap_or_default()),
    )
}

pub fn set_svm_argument(kernel: Ref<Kernel>, index: cl_uint, address: u64) -> ClResult<()> {
    kernel.get()?.set_svm_argument(index, address)
}

pub fn set_exec_info(
    kernel: Ref<Kernel>,
    name: cl_kernel_exec_info,
    size: usize,
    value: In<u8>,
) -> ClResult<()> {
    let kernel = kernel.get()?;
    kernel.program.context.require_svm()?;
    let value = || value.bytes(size).or((size == 0).then_some(&[])).ok_or(CL_INVALID_VALUE);
    match name {
        CL_KERNEL_EXEC_INFO_SVM_PTRS if size.is_multiple_of(8) => {
            let addresses: Vec<u64> =
                value()?.chunks_exact(8).map(info::number).filter(|&address| address != 0).collect();
            require(
                addresses.iter().all(|&address| kernel.program.context.svm.contains(address)),
                CL_INVALID_VALUE,
            )?;
            kernel.set_svm_addresses(addresses);
            Ok(())
        }
        CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM if size == size_of::<cl_bool>() => {
            require(info::number(value()?) == 0, CL_INVALID_OPERATION)
        }
        _ => Err(CL_INVALID_VALUE),
    }
}

pub fn argument_info(
    kernel: Ref<Kernel>,
    index: cl_uint,
    name: cl_kernel_arg_info,
    room: usize,
    out: Out<u8>,
    size: Out<usize>,
) -> ClResult<()> {
    answer(&kernel.get()?.argument_info(index, name)?, room, out, size)
}

pub fn work_group_info(
    kernel: Ref<Kernel>,
    device: Ref<Device>,
    name: cl_kernel_work_group_info,
    room: usize,
    out: Out<u8>,
    size: Out<usize>,
) -> ClResult<()> {
    answer(&kernel.get()?.work_group_info(device.optional()?, name)?, room, out, size)
}

pub fn sub_group_info(
    kernel: Ref<Kernel>,
    device: Ref<Device>,
    name: cl_kernel_sub_group_info,
    input_size: usize,
    input: In<u64>,
    room: usize,
    out: Out<u8>,
    size: Out<usize>,
) -> ClResult<()> {
    let (kernel, device) = (kernel.get()?, device.optional()?);
    // One number too many is enough for the driver to refuse the rest.
    let input = input.items(if input_size.is_multiple_of(8) { (input_size / 8).min(4) as u32 } else { 0 });
    answer(
        &kernel.sub_group_info(device, name, input, if out.is_null() { 0 } else { room as u64 })?,
        room,
        out,
        size,
    )
}

/// cl_khr_suggested_local_work_size
pub fn suggested_local_size(
    queue: Ref<Queue>,
    kernel: Ref<Kernel>,
    dimensions: cl_uint,
    offset: In<u64>,
    global: In<u64>,
    out: Out<u8>,
) -> ClResult<()> {
    let (queue, kernel) = (queue.host_queue()?, kernel.get()?);
    let range = read_range(&queue, &kernel, dimensions, [offset, global, In::NULL])?;
    require(!out.is_null(), CL_INVALID_VALUE)?;
    answer(&kernel.suggested_local_size(&queue, range)?, 8 * dimensions as usize, out, Out::NULL)
}
