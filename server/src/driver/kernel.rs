use std::ffi::c_void;
use std::ptr;
use std::sync::Arc;

use farcl_proto::argument_info::Parameter;
use farcl_proto::{ClResult, InfoTable, check, info, require};
use opencl_sys::*;

use super::api::{Handle, c_string, list, table};
use super::{Device, Memory, Program, Queue, Sampler};

pub struct Kernel {
    pub(super) handle: Handle,
    pub program: Arc<Program>,
    pub parameters: Vec<Parameter>,
}

release_on_drop!(Kernel, clReleaseKernel);

pub enum Argument<'a> {
    Value(&'a [u8]),
    Null(u64),
    Memory(Arc<Memory>),
    Sampler(Arc<Sampler>),
    Queue(Arc<Queue>),
    Svm(u64),
}

/// The sizes of a launch.
pub struct Range {
    pub(super) dimensions: u32,
    /// The offset, the global size and the local size.
    sizes: [Vec<u64>; 3],
}

impl Range {
    pub fn new(dimensions: u32, sizes: [Vec<u64>; 3]) -> ClResult<Self> {
        let complete = |list: &Vec<u64>| list.is_empty() || list.len() == dimensions as usize;
        require(dimensions > 0 && sizes.iter().all(complete), CL_INVALID_WORK_DIMENSION)?;
        Ok(Self { dimensions, sizes })
    }

    pub(super) fn pointers(&self) -> [*const usize; 3] {
        self.sizes.each_ref().map(|sizes| list(sizes))
    }
}

impl Kernel {
    /// Also gives the `clGetKernelArgInfo` answers for each argument.
    pub fn new(program: Arc<Program>, name: &[u8]) -> ClResult<(Self, Vec<InfoTable>)> {
        let name = c_string(name)?;
        // SAFETY: the program is live, and the name is terminated.
        let handle = unsafe { create!(clCreateKernel(program.handle.0, name.as_ptr())) }?;
        let mut kernel = Self { handle, program, parameters: Vec::new() };
        let count = info::number(&info!(clGetKernelInfo(handle.0, CL_KERNEL_NUM_ARGS))?) as u32;
        let names = CL_KERNEL_ARG_ADDRESS_QUALIFIER..=CL_KERNEL_ARG_NAME;
        let describe = |index| table(names.clone(), |name| info!(clGetKernelArgInfo(handle.0, index, name)));
        let arguments: Vec<_> = (0..count).map(describe).collect();
        kernel.parameters = arguments.iter().map(InfoTable::parameter).collect();
        Ok((kernel, arguments))
    }

    pub fn describe(&self) -> InfoTable {
        let names = [CL_KERNEL_FUNCTION_NAME, CL_KERNEL_NUM_ARGS, CL_KERNEL_ATTRIBUTES];
        table(names, |name| info!(clGetKernelInfo(self.handle.0, name)))
    }

    pub fn work_group_info(&self, device: &Device, name: u32) -> ClResult<Vec<u8>> {
        info!(clGetKernelWorkGroupInfo(self.handle.0, device.handle.0, name))
    }

    pub fn describe_work_group(&self, device: &Device) -> InfoTable {
        table(CL_KERNEL_WORK_GROUP_SIZE..=CL_KERNEL_GLOBAL_WORK_SIZE, |name| {
            self.work_group_info(device, name)
        })
    }

    pub fn set_argument(&mut self, index: u32, argument: &Argument<'_>) -> ClResult<()> {
        let parameter = self.parameters.get(index as usize).ok_or(CL_INVALID_ARG_INDEX)?;
        let handle = |handle: &Handle| (size_of::<Handle>(), ptr::from_ref(handle).cast());
        let aligned: Vec<u128>;
        let (size, value): (usize, *const c_void) = match argument {
            Argument::Value(value) => {
                // The driver would follow these bytes as a pointer.
                require(
                    value.len() != size_of::<Handle>() || !parameter.takes_handle(),
                    CL_INVALID_ARG_VALUE,
                )?;
                aligned = bytemuck::pod_collect_to_vec(value);
                (value.len(), if value.is_empty() { ptr::from_ref(&0u128) } else { aligned.as_ptr() }.cast())
            }
            Argument::Null(size) => (*size as usize, ptr::null()),
            Argument::Memory(memory) => handle(&memory.handle),
            Argument::Sampler(sampler) => handle(&sampler.handle),
            Argument::Queue(queue) => handle(&queue.handle),
            Argument::Svm(address) => {
                // SAFETY: the driver only passes the address to the kernel.
                return check(unsafe {
                    cl!(clSetKernelArgSVMPointer(self.handle.0, index, *address as *const c_void))
                });
            }
        };
        // SAFETY: `value` is null or has `size` bytes.
        check(unsafe { cl!(clSetKernelArg(self.handle.0, index, size, value)) })
    }

    pub fn set_svm_addresses(&mut self, addresses: &[u64]) -> ClResult<()> {
        let (name, size) = (CL_KERNEL_EXEC_INFO_SVM_PTRS, size_of_val(addresses));
        // SAFETY: the value is an array of `size` bytes.
        check(unsafe { cl!(clSetKernelExecInfo(self.handle.0, name, size, addresses.as_ptr().cast())) })
    }

    /// `size` is the room that the program gave, which sets the dimensions of some answers.
    pub fn sub_group_info(
        &self,
        device: &Device,
        name: u32,
        input: &[u64],
        size: usize,
    ) -> ClResult<Vec<u8>> {
        let mut words = [0u64; 8];
        let (kernel, size, mut written) = (self.handle.0, size.min(size_of_val(&words)), 0);
        let out = if size == 0 { ptr::null_mut() } else { words.as_mut_ptr().cast() };
        let (length, input) = (size_of_val(input), list::<_, usize>(input).cast());
        // SAFETY: `input` has `length` bytes, and `out` has room for `size`.
        check(unsafe {
            cl!(clGetKernelSubGroupInfo(
                kernel,
                device.handle.0,
                name,
                length,
                input,
                size,
                out,
                &raw mut written
            ))
        })?;
        Ok(bytemuck::cast_slice(&words)[..written.min(size_of_val(&words))].to_vec())
    }

    /// cl_khr_suggested_local_work_size
    pub fn suggested_local_size(&self, queue: &Queue, range: &Range) -> ClResult<Vec<u8>> {
        type Suggest = unsafe extern "C" fn(
            cl_command_queue,
            cl_kernel,
            cl_uint,
            *const usize,
            *const usize,
            *mut usize,
        ) -> cl_int;
        let ([offset, global, _], mut local) = (range.pointers(), vec![0usize; range.dimensions as usize]);
        // SAFETY: the type is the extension's, and each array is null or has one size for each dimension.
        check(unsafe {
            let suggest: Suggest =
                queue.device.platform.extension(c"clGetKernelSuggestedLocalWorkSizeKHR")?;
            suggest(queue.handle.0, self.handle.0, range.dimensions, offset, global, local.as_mut_ptr())
        })?;
        Ok(bytemuck::cast_slice(&local).to_vec())
    }
}
