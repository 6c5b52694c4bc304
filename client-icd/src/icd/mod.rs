//! What an ICD loader sees: three exported functions, and a dispatch table behind every handle.

mod dispatch;
pub mod handles;
pub mod shim;

use std::ffi::{c_char, c_void};

use opencl_sys::{cl_int, cl_platform_id, cl_platform_info, cl_uint};

use crate::api::{self, extensions};
use crate::core::Platform;

/// # Safety
/// `name` is null or a terminated string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clGetExtensionFunctionAddress(name: *const c_char) -> *mut c_void {
    let function: unsafe extern "C" fn(_) -> _ = shim::plain(extensions::address);
    // SAFETY: the caller's contract is the function's.
    unsafe { function(name) }
}

/// # Safety
/// The arguments are those that cl_khr_icd describes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clIcdGetPlatformIDsKHR(
    room: cl_uint,
    platforms: *mut cl_platform_id,
    count: *mut cl_uint,
) -> cl_int {
    let function: unsafe extern "C" fn(_, _, _) -> _ = shim::plain(api::platform::list);
    // SAFETY: the caller's contract is the function's.
    unsafe { function(room, platforms, count) }
}

/// # Safety
/// The arguments are those that the OpenCL specification describes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clGetPlatformInfo(
    platform: cl_platform_id,
    name: cl_platform_info,
    room: usize,
    value: *mut c_void,
    size: *mut usize,
) -> cl_int {
    let function: unsafe extern "C" fn(_, _, _, _, _) -> _ = shim::plain(api::object::info::<Platform>);
    // SAFETY: the caller's contract is the function's.
    unsafe { function(platform, name, room, value, size) }
}
