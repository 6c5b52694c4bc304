//! The addresses of extension functions.

use farcl_proto::ClResult;
use farcl_proto::command_buffer::{EXTENSION, has_properties};
use opencl_sys::CL_INVALID_VALUE;

use super::args::{Ref, Text};
use super::*;
use crate::core::{CommandBuffer, Platform};
use crate::icd::shim::{Addressed, Raw};

/// What a loader asks for before it has a platform. For any other name, the first platform that has it answers.
pub fn address(name: Text) -> ClResult<Raw> {
    let name = name.text().ok_or(CL_INVALID_VALUE)?;
    Ok(match &name[..] {
        b"clIcdGetPlatformIDsKHR" => platform::list.address(),
        b"clGetPlatformInfo" => object::info::<Platform>.address(),
        _ => {
            let name = name.strip_suffix(b"FARCL").unwrap_or(&name);
            Platform::known().iter().find_map(|platform| find(platform, name)).ok_or(CL_INVALID_VALUE)?
        }
    })
}

pub fn address_for_platform(platform: Ref<Platform>, name: Text) -> ClResult<Raw> {
    find(&*platform.get()?, &name.text().ok_or(CL_INVALID_VALUE)?).ok_or(CL_INVALID_VALUE)
}

fn find(platform: &Platform, name: &[u8]) -> Option<Raw> {
    let (extension, address) = match name {
        b"clIcdGetPlatformIDsKHR" => return Some(platform::list.address()),
        b"clCreateProgramWithILKHR" => ("cl_khr_il_program", program::from_il.address()),
        b"clCreateCommandQueueWithPropertiesKHR" => {
            ("cl_khr_create_command_queue", queue::create_with_properties.address())
        }
        b"clGetKernelSuggestedLocalWorkSizeKHR" => {
            ("cl_khr_suggested_local_work_size", kernel::suggested_local_size.address())
        }
        b"clGetKernelSubGroupInfoKHR" => ("subgroups", kernel::sub_group_info.address()),
        _ => {
            let version = platform.devices().iter().find_map(|device| device.extension_version(EXTENSION))?;
            return find_for_command_buffers(name, has_properties(version));
        }
    };
    let offers = |extension| platform.devices().iter().any(|device| device.has_extension(extension));
    let offered = if extension == "subgroups" {
        offers("cl_khr_subgroups") || offers("cl_intel_subgroups")
    } else {
        offers(extension)
    };
    offered.then_some(address)
}

/// A program calls these as the driver's version of the extension defines them.
fn find_for_command_buffers(name: &[u8], with_properties: bool) -> Option<Raw> {
    macro_rules! either {
        ($($module:ident)::+) => {
            either!($($module)::+::record, $($module)::+::record_without_properties)
        };
        ($with:expr, $without:expr) => {
            if with_properties { $with.address() } else { $without.address() }
        };
    }
    Some(match name {
        b"clCreateCommandBufferKHR" => command_buffer::create.address(),
        b"clRetainCommandBufferKHR" => object::retain::<CommandBuffer>.address(),
        b"clReleaseCommandBufferKHR" => object::release::<CommandBuffer>.address(),
        b"clGetCommandBufferInfoKHR" => object::info::<CommandBuffer>.address(),
        b"clFinalizeCommandBufferKHR" => command_buffer::finalize.address(),
        b"clEnqueueCommandBufferKHR" => command_buffer::enqueue.address(),
        b"clCommandNDRangeKernelKHR" => command_buffer::launch.address(),
        b"clCommandBarrierWithWaitListKHR" => {
            either!(command_buffer::barrier, command_buffer::barrier_without_properties)
        }
        b"clCommandCopyBufferKHR" => either!(copy::buffer),
        b"clCommandCopyBufferRectKHR" => either!(copy::rect),
        b"clCommandCopyImageKHR" => either!(copy::image),
        b"clCommandCopyImageToBufferKHR" => either!(copy::image_to_buffer),
        b"clCommandCopyBufferToImageKHR" => either!(copy::buffer_to_image),
        b"clCommandFillBufferKHR" => either!(copy::fill_buffer),
        b"clCommandFillImageKHR" => either!(copy::fill_image),
        b"clCommandSVMMemcpyKHR" => either!(svm::record_copy, svm::record_copy_without_properties),
        b"clCommandSVMMemFillKHR" => either!(svm::fill),
        _ => return None,
    })
}
