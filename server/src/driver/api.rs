//! The system's ICD loader, and the calling patterns that OpenCL functions share.
//!
//! opencl3 finds the platforms. The objects use these raw functions instead of its types, which
//! panic when a release fails and lose the program, and so the log, when a link fails.

use std::ffi::c_void;
use std::ptr;
use std::sync::LazyLock;

use farcl_proto::{ClResult, InfoTable, Property, check};
use opencl_sys::cl_function_types::*;
use opencl_sys::{CL_INVALID_PROPERTY, CL_INVALID_VALUE, CL_OUT_OF_RESOURCES, cl_int};

macro_rules! functions {
    ($($name:ident: $type:ty,)*) => {
        #[allow(non_snake_case)]
        pub struct Api {
            $(pub $name: $type,)*
            _library: Option<libloading::Library>,
        }

        pub static API: LazyLock<Api> = LazyLock::new(|| {
            // SAFETY: the loader's initialisers are fit to run on any thread.
            let library = unsafe { libloading::Library::new("libOpenCL.so.1") }.ok();
            Api {
                $($name: library.as_ref().and_then(|library| {
                    // SAFETY: the type is the one that the OpenCL headers give this function.
                    unsafe { library.get::<$type>(stringify!($name).as_bytes()) }.ok().and_then(|symbol| *symbol)
                }),)*
                _library: library,
            }
        });
    };
}

functions! {
    clBuildProgram: clBuildProgram_t,
    clCompileProgram: clCompileProgram_t,
    clCreateBuffer: clCreateBuffer_t,
    clCreateCommandQueue: clCreateCommandQueue_t,
    clCreateCommandQueueWithProperties: clCreateCommandQueueWithProperties_t,
    clCreateContext: clCreateContext_t,
    clCreateImage: clCreateImage_t,
    clCreateKernel: clCreateKernel_t,
    clCreatePipe: clCreatePipe_t,
    clCreateProgramWithBinary: clCreateProgramWithBinary_t,
    clCreateProgramWithBuiltInKernels: clCreateProgramWithBuiltInKernels_t,
    clCreateProgramWithIL: clCreateProgramWithIL_t,
    clCreateProgramWithSource: clCreateProgramWithSource_t,
    clCreateSampler: clCreateSampler_t,
    clCreateSamplerWithProperties: clCreateSamplerWithProperties_t,
    clCreateSubBuffer: clCreateSubBuffer_t,
    clCreateSubDevices: clCreateSubDevices_t,
    clEnqueueBarrierWithWaitList: clEnqueueBarrierWithWaitList_t,
    clEnqueueCopyBuffer: clEnqueueCopyBuffer_t,
    clEnqueueCopyBufferRect: clEnqueueCopyBufferRect_t,
    clEnqueueCopyBufferToImage: clEnqueueCopyBufferToImage_t,
    clEnqueueCopyImage: clEnqueueCopyImage_t,
    clEnqueueCopyImageToBuffer: clEnqueueCopyImageToBuffer_t,
    clEnqueueFillBuffer: clEnqueueFillBuffer_t,
    clEnqueueFillImage: clEnqueueFillImage_t,
    clEnqueueMapBuffer: clEnqueueMapBuffer_t,
    clEnqueueUnmapMemObject: clEnqueueUnmapMemObject_t,
    clEnqueueMarkerWithWaitList:  clEnqueueMarkerWithWaitList_t,
    clEnqueueMigrateMemObjects: clEnqueueMigrateMemObjects_t,
    clEnqueueNDRangeKernel: clEnqueueNDRangeKernel_t,
    clEnqueueReadBuffer: clEnqueueReadBuffer_t,
    clEnqueueReadBufferRect: clEnqueueReadBufferRect_t,
    clEnqueueReadImage: clEnqueueReadImage_t,
    clEnqueueSVMMemFill: clEnqueueSVMMemFill_t,
    clEnqueueSVMMemcpy: clEnqueueSVMMemcpy_t,
    clEnqueueWriteBuffer: clEnqueueWriteBuffer_t,
    clEnqueueWriteBufferRect: clEnqueueWriteBufferRect_t,
    clEnqueueWriteImage: clEnqueueWriteImage_t,
    clFinish: clFinish_t,
    clFlush: clFlush_t,
    clGetCommandQueueInfo: clGetCommandQueueInfo_t,
    clGetDeviceAndHostTimer: clGetDeviceAndHostTimer_t,
    clGetDeviceInfo: clGetDeviceInfo_t,
    clGetEventInfo: clGetEventInfo_t,
    clGetEventProfilingInfo: clGetEventProfilingInfo_t,
    clGetExtensionFunctionAddressForPlatform: clGetExtensionFunctionAddressForPlatform_t,
    clGetImageInfo: clGetImageInfo_t,
    clGetKernelArgInfo: clGetKernelArgInfo_t,
    clGetKernelInfo: clGetKernelInfo_t,
    clGetKernelSubGroupInfo: clGetKernelSubGroupInfo_t,
    clGetKernelWorkGroupInfo: clGetKernelWorkGroupInfo_t,
    clGetPlatformInfo: clGetPlatformInfo_t,
    clGetProgramBuildInfo: clGetProgramBuildInfo_t,
    clGetProgramInfo: clGetProgramInfo_t,
    clGetSamplerInfo: clGetSamplerInfo_t,
    clGetSupportedImageFormats: clGetSupportedImageFormats_t,
    clLinkProgram: clLinkProgram_t,
    clReleaseCommandQueue: clReleaseCommandQueue_t,
    clReleaseContext: clReleaseContext_t,
    clReleaseDevice: clReleaseDevice_t,
    clReleaseEvent: clReleaseEvent_t,
    clReleaseKernel: clReleaseKernel_t,
    clReleaseMemObject: clReleaseMemObject_t,
    clReleaseProgram: clReleaseProgram_t,
    clReleaseSampler: clReleaseSampler_t,
    clSVMAlloc: clSVMAlloc_t,
    clSVMFree: clSVMFree_t,
    clSetDefaultDeviceCommandQueue: clSetDefaultDeviceCommandQueue_t,
    clSetKernelArg: clSetKernelArg_t,
    clSetKernelArgSVMPointer: clSetKernelArgSVMPointer_t,
    clSetKernelExecInfo: clSetKernelExecInfo_t,
    clSetProgramSpecializationConstant: clSetProgramSpecializationConstant_t,
    clWaitForEvents: clWaitForEvents_t,
}

/// Calls a function of the loader. It needs an `unsafe` block, and returns early if the loader lacks it.
macro_rules! cl {
    ($name:ident($($argument:expr),* $(,)?)) => {
        ($crate::driver::api::API.$name.ok_or(opencl_sys::CL_INVALID_OPERATION)?)($($argument),*)
    };
}

/// Calls a function that returns an object and takes `errcode_ret` last.
macro_rules! create {
    ($name:ident($($argument:expr),* $(,)?)) => {{
        let mut status = 0;
        let handle = cl!($name($($argument,)* &raw mut status));
        $crate::driver::api::Handle::created(handle, status)
    }};
}

/// Calls a `clGet*Info` function, once for the size and once for the value.
macro_rules! info {
    ($name:ident($($argument:expr),* $(,)?)) => {
        $crate::driver::api::query(|size, value, size_ret| {
            // SAFETY: the handles belong to live objects, and `query` passes room for `size` bytes.
            Ok(unsafe { cl!($name($($argument,)* size, value, size_ret)) })
        })
    };
}

/// Releases the `handle` of an object as it is dropped. Nothing can be done about a failure.
macro_rules! release_on_drop {
    ($object:ty, $release:ident) => {
        impl Drop for $object {
            fn drop(&mut self) {
                if let Some(release) = $crate::driver::api::API.$release {
                    // SAFETY: the object owns one reference to its handle.
                    unsafe { release(self.handle.0) };
                }
            }
        }
    };
}

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct Handle(pub *mut c_void);

// SAFETY: OpenCL calls are thread-safe, but for those that set a kernel's state, which take `&mut`.
unsafe impl Send for Handle {}
// SAFETY: as for `Send`.
unsafe impl Sync for Handle {}

impl Handle {
    pub fn created(handle: *mut c_void, status: cl_int) -> ClResult<Self> {
        check(status)?;
        if handle.is_null() { Err(CL_OUT_OF_RESOURCES) } else { Ok(Self(handle)) }
    }
}

/// OpenCL wants a null pointer for an empty list.
pub fn list<T, U>(items: &[T]) -> *const U {
    const { assert!(size_of::<T>() == size_of::<U>()) };
    if items.is_empty() { ptr::null() } else { items.as_ptr().cast() }
}

pub fn query(call: impl Fn(usize, *mut c_void, *mut usize) -> ClResult<cl_int>) -> ClResult<Vec<u8>> {
    let mut size = 0;
    check(call(0, ptr::null_mut(), &raw mut size)?)?;
    // Drivers store whole words, so the room is aligned for them.
    let mut words = vec![0u64; size.div_ceil(8)];
    if size > 0 {
        check(call(size, words.as_mut_ptr().cast(), ptr::null_mut())?)?;
    }
    Ok(bytemuck::cast_slice(&words)[..size].to_vec())
}

pub fn table(names: impl IntoIterator<Item = u32>, query: impl Fn(u32) -> ClResult<Vec<u8>>) -> InfoTable {
    InfoTable { entries: names.into_iter().map(|name| (name, query(name).into())).collect() }
}

/// A zero-terminated list, or an empty one for no properties. Only `allowed` names pass,
/// since others may take a pointer.
pub fn property_list(properties: &[Property], allowed: &[u32]) -> ClResult<Vec<u64>> {
    if properties.iter().any(|property| !allowed.iter().any(|&name| u64::from(name) == property.name)) {
        return Err(CL_INVALID_PROPERTY);
    }
    let pairs = properties.iter().flat_map(|property| [property.name, property.value]);
    Ok(pairs.chain((!properties.is_empty()).then_some(0)).collect())
}

pub fn c_string(bytes: &[u8]) -> ClResult<std::ffi::CString> {
    std::ffi::CString::new(bytes).map_err(|_| CL_INVALID_VALUE)
}
