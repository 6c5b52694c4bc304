use farcl_proto::{ClResult, require};
use opencl_sys::*;

use super::args::{Out, Ref, enumerate};
use crate::core::Platform;
use crate::icd::handles;
use crate::icd::shim::Raw;

pub fn list(room: cl_uint, platforms: Out<Raw>, count: Out<cl_uint>) -> ClResult<()> {
    require(if platforms.is_null() { !count.is_null() } else { room != 0 }, CL_INVALID_VALUE)?;
    let all: Vec<Raw> = Platform::all().iter().map(handles::retain).collect();
    enumerate(&all, room, platforms, count);
    require(!all.is_empty(), CL_PLATFORM_NOT_FOUND_KHR)
}

/// It is a hint, and the compiler is not in this process.
pub fn unload_compiler(platform: Ref<Platform>) -> ClResult<()> {
    platform.get().map(drop)
}

pub fn unload_any_compiler() -> ClResult<()> {
    Ok(())
}
