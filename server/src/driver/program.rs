use std::ffi::{CString, c_char, c_void};
use std::ptr;
use std::sync::Arc;

use bytes::Bytes;
use farcl_proto::{ClResult, InfoTable, check, info, require};
use opencl_sys::*;
use parking_lot::Mutex;

use super::api::{Handle, c_string, list, table};
use super::device::handles;
use super::{Context, Device};

pub struct Program {
    pub(super) handle: Handle,
    pub devices: Vec<Arc<Device>>,
    _context: Arc<Context>,
    /// The text that it was made from, if any.
    pub source: Option<Bytes>,
    built_in: bool,
    /// The devices of the last build, if it named any.
    last_built: Mutex<Vec<Handle>>,
}

release_on_drop!(Program, clReleaseProgram);

fn pointer(options: &Option<CString>) -> *const c_char {
    options.as_ref().map_or(ptr::null(), |options| options.as_ptr())
}

impl Program {
    fn new(handle: Handle, context: Arc<Context>, devices: Vec<Arc<Device>>) -> Self {
        let devices = if devices.is_empty() { context.devices.clone() } else { devices };
        Self {
            handle,
            devices,
            _context: context,
            source: None,
            built_in: false,
            last_built: Mutex::default(),
        }
    }

    pub fn from_source(context: Arc<Context>, source: Bytes) -> ClResult<Self> {
        // A length of 0 means a terminated string.
        let (mut text, length) =
            (if source.is_empty() { c"".as_ptr() } else { source.as_ptr().cast() }, source.len());
        // SAFETY: there is one string, with its length.
        let handle = unsafe {
            create!(clCreateProgramWithSource(context.handle.0, 1, &raw mut text, &raw const length))
        }?;
        let mut program = Self::new(handle, context, Vec::new());
        program.source = Some(source);
        Ok(program)
    }

    /// Fills `statuses` with the status of each binary.
    pub fn from_binaries(
        context: Arc<Context>,
        devices: Vec<Arc<Device>>,
        binaries: &[Bytes],
        statuses: &mut Vec<cl_int>,
    ) -> ClResult<Self> {
        require(!devices.is_empty() && devices.len() == binaries.len(), CL_INVALID_VALUE)?;
        statuses.resize(devices.len(), CL_SUCCESS);
        let (handles, count, statuses) = (handles(&devices), devices.len() as u32, statuses.as_mut_ptr());
        let (lengths, mut data): (Vec<_>, Vec<_>) =
            binaries.iter().map(|binary| (binary.len(), binary.as_ptr())).unzip();
        // SAFETY: all four arrays have `count` entries.
        let handle = unsafe {
            create!(clCreateProgramWithBinary(
                context.handle.0,
                count,
                list(&handles),
                list(&lengths),
                data.as_mut_ptr(),
                statuses
            ))
        }?;
        Ok(Self::new(handle, context, devices))
    }

    pub fn from_il(context: Arc<Context>, il: &[u8]) -> ClResult<Self> {
        type Create = unsafe extern "C" fn(cl_context, *const c_void, usize, *mut cl_int) -> cl_program;
        let words: Vec<u32> = bytemuck::pod_collect_to_vec(il);
        let (owner, data, mut status) = (context.handle.0, words.as_ptr().cast(), 0);
        // SAFETY: `data` has `il.len()` bytes, and the extension's function has the type of the core one.
        let handle = unsafe {
            match context.devices[0].platform.extension::<Create>(c"clCreateProgramWithILKHR") {
                Ok(create) => Handle::created(create(owner, data, il.len(), &raw mut status), status),
                Err(_) => create!(clCreateProgramWithIL(owner, data, il.len())),
            }
        }?;
        Ok(Self::new(handle, context, Vec::new()))
    }

    pub fn from_built_in(context: Arc<Context>, devices: Vec<Arc<Device>>, names: &[u8]) -> ClResult<Self> {
        let (handles, names) = (handles(&devices), c_string(names)?);
        // SAFETY: the devices are live, and the names are terminated.
        let handle = unsafe {
            create!(clCreateProgramWithBuiltInKernels(
                context.handle.0,
                handles.len() as u32,
                list(&handles),
                names.as_ptr()
            ))
        }?;
        let mut program = Self::new(handle, context, devices);
        program.built_in = true;
        Ok(program)
    }

    pub fn build(&self, devices: &[Arc<Device>], options: Option<&[u8]>, compile_only: bool) -> ClResult<()> {
        let (handles, options) = (handles(devices), options.map(c_string).transpose()?);
        self.last_built.lock().clone_from(&handles);
        let (program, count, devices, options) =
            (self.handle.0, handles.len() as u32, list(&handles), pointer(&options));
        // SAFETY: the handles are live, and the options are null or terminated.
        check(unsafe {
            if compile_only {
                cl!(clCompileProgram(
                    program,
                    count,
                    devices,
                    options,
                    0,
                    ptr::null(),
                    ptr::null_mut(),
                    None,
                    ptr::null_mut()
                ))
            } else {
                cl!(clBuildProgram(program, count, devices, options, None, ptr::null_mut()))
            }
        })
    }

    /// A link that fails may still give a program, which holds the log.
    pub fn link(
        context: Arc<Context>,
        devices: Vec<Arc<Device>>,
        options: Option<&[u8]>,
        inputs: &[Arc<Program>],
    ) -> ClResult<(Self, cl_int)> {
        let (handles, options, mut status) = (handles(&devices), options.map(c_string).transpose()?, 0);
        let inputs: Vec<Handle> = inputs.iter().map(|input| input.handle).collect();
        // SAFETY: the handles are live, and the options are null or terminated.
        let handle = unsafe {
            cl!(clLinkProgram(
                context.handle.0,
                handles.len() as u32,
                list(&handles),
                pointer(&options),
                inputs.len() as u32,
                list(&inputs),
                None,
                ptr::null_mut(),
                &raw mut status
            ))
        };
        let handle = Handle::created(handle, if handle.is_null() { status } else { 0 })?;
        Ok((Self::new(handle, context, devices), status))
    }

    pub fn specialize(&self, constant: u32, value: &[u8]) -> ClResult<()> {
        // SAFETY: `value` has the length given.
        check(unsafe {
            cl!(clSetProgramSpecializationConstant(
                self.handle.0,
                constant,
                value.len(),
                value.as_ptr().cast()
            ))
        })
    }

    /// These are asked only on demand: NVIDIA's driver crashes on listing a very long kernel name.
    pub fn info(&self, name: cl_program_info) -> ClResult<Vec<u8>> {
        let scope = [CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT, CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT];
        require(
            [CL_PROGRAM_NUM_KERNELS, CL_PROGRAM_KERNEL_NAMES].contains(&name) || scope.contains(&name),
            CL_INVALID_VALUE,
        )?;
        // Intel's runtime crashes when asked about the kernels of a binary that has not been built.
        let built = self.built_in || self.devices.iter().any(|device| self.is_built_for(device));
        require(built, CL_INVALID_PROGRAM_EXECUTABLE)?;
        info!(clGetProgramInfo(self.handle.0, name))
    }

    fn build_number(&self, device: &Device, name: cl_program_build_info) -> Option<u64> {
        info!(clGetProgramBuildInfo(self.handle.0, device.handle.0, name))
            .ok()
            .map(|value| info::number(&value))
    }

    fn is_built_for(&self, device: &Device) -> bool {
        self.build_number(device, CL_PROGRAM_BUILD_STATUS) == Some(CL_BUILD_SUCCESS as u64)
    }

    pub fn describe_build(&self, device: &Device) -> InfoTable {
        let names = [
            CL_PROGRAM_BUILD_STATUS,
            CL_PROGRAM_BUILD_LOG,
            CL_PROGRAM_BINARY_TYPE,
            CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE,
        ];
        table(names, |name| info!(clGetProgramBuildInfo(self.handle.0, device.handle.0, name)))
    }

    /// One binary for each of `self.devices`, empty where there is none.
    pub fn binaries(&self) -> ClResult<Vec<Bytes>> {
        let numbers = |name| -> ClResult<Vec<u64>> {
            Ok(info!(clGetProgramInfo(self.handle.0, name))?.chunks_exact(8).map(info::number).collect())
        };
        let mut binaries: Vec<_> =
            numbers(CL_PROGRAM_BINARY_SIZES)?.iter().map(|&size| vec![0u8; size as usize]).collect();
        let start =
            |binary: &mut Vec<u8>| if binary.is_empty() { ptr::null_mut() } else { binary.as_mut_ptr() };
        let mut pointers: Vec<_> = binaries.iter_mut().map(start).collect();
        if pointers.iter().any(|pointer| !pointer.is_null()) {
            let (size, out) = (size_of_val(&pointers[..]), pointers.as_mut_ptr().cast());
            // SAFETY: each pointer has room for the size that the driver gave.
            check(unsafe {
                cl!(clGetProgramInfo(self.handle.0, CL_PROGRAM_BINARIES, size, out, ptr::null_mut()))
            })?;
        }
        // The driver's order of devices need not be ours, and PoCL lists a sub-device's root.
        let mut order = numbers(CL_PROGRAM_DEVICES)?;
        // After a build for some of the devices, PoCL lists all devices but only those binaries.
        let last_built = self.last_built.lock().clone();
        if binaries.len() < order.len() && binaries.len() == last_built.len() {
            order = last_built.iter().map(|device| device.0 as u64).collect();
        }
        let binaries: Vec<Bytes> = binaries.into_iter().map(Bytes::from).collect();
        let find = |device: &Arc<Device>| {
            let position =
                device.lineage().find_map(|handle| order.iter().position(|&listed| listed == handle));
            position.and_then(|index| binaries.get(index).cloned()).unwrap_or_default()
        };
        Ok(self.devices.iter().map(find).collect())
    }
}
