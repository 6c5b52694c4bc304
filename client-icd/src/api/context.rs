use std::ffi::{CString, c_char, c_void};
use std::ptr;
use std::sync::Arc;

use farcl_proto::{ClResult, require};
use opencl_sys::*;

use super::args::{Function, In, Properties, Ref};
use crate::core::{Context, Device, Platform};
use crate::icd::handles::{self, Object};
use crate::icd::shim::Raw;

type Notify = unsafe extern "C" fn(*const c_char, *const c_void, usize, usize);
/// Takes a handle and `user_data`.
pub(super) type ObjectCallback = unsafe extern "C" fn(usize, usize);

const PLATFORM: u64 = CL_CONTEXT_PLATFORM as u64;
const USER_SYNC: u64 = CL_CONTEXT_INTEROP_USER_SYNC as u64;
const INITIALIZE: u64 = CL_CONTEXT_MEMORY_INITIALIZE_KHR as u64;

/// The properties of GL and D3D sharing are unknown here, like their extensions.
fn parse(properties: In<u64>) -> ClResult<(Properties, Option<Arc<Platform>>)> {
    let mut properties = properties
        .properties(|name| [PLATFORM, USER_SYNC, INITIALIZE].contains(&name), CL_INVALID_PROPERTY)?;
    require(
        properties.pairs.iter().all(|pair| pair.name != USER_SYNC || pair.value <= 1),
        CL_INVALID_PROPERTY,
    )?;
    let platform = properties.pairs.extract_if(.., |pair| pair.name == PLATFORM).next();
    Ok((properties, platform.map(|pair| handles::find(pair.value as usize)).transpose()?))
}

fn finish(
    devices: Vec<Arc<Device>>,
    properties: Properties,
    notify: Option<Notify>,
    user_data: usize,
) -> ClResult<Raw> {
    let initializes = devices.iter().all(|device| device.has_extension("cl_khr_initialize_memory"));
    require(initializes || properties.pairs.iter().all(|pair| pair.name != INITIALIZE), CL_INVALID_PROPERTY)?;
    let listener = notify.map(|notify| {
        Arc::new(move |text: &str| {
            let text = CString::new(text.replace('\0', "")).unwrap_or_default();
            // SAFETY: the program gave this function for these arguments.
            unsafe { notify(text.as_ptr(), ptr::null(), 0, user_data) }
        }) as _
    });
    Ok(handles::retain(&Context::create(devices, properties.given, properties.pairs, listener)?))
}

pub fn create(
    properties: In<u64>,
    count: cl_uint,
    devices: In<Ref<Device>>,
    notify: Function<Notify>,
    user_data: usize,
) -> ClResult<Raw> {
    let (properties, platform) = parse(properties)?;
    let notify = notify.optional(user_data)?;
    let devices = devices.some_objects(count)?;
    require(platform.is_none_or(|platform| Arc::ptr_eq(&platform, &devices[0].platform)), CL_INVALID_DEVICE)?;
    finish(devices, properties, notify, user_data)
}

pub fn create_from_type(
    properties: In<u64>,
    device_type: cl_device_type,
    notify: Function<Notify>,
    user_data: usize,
) -> ClResult<Raw> {
    let (properties, platform) = parse(properties)?;
    let notify = notify.optional(user_data)?;
    // With no platform named, the choice is ours: the first that has such a device.
    let candidates = if platform.is_some() { platform.as_slice() } else { Platform::all() };
    let found = candidates.iter().map(|platform| platform.devices_of_type(device_type)).reduce(Result::or);
    finish(found.unwrap_or(Err(CL_INVALID_PLATFORM))?, properties, notify, user_data)
}

pub fn set_destructor(
    context: Ref<Context>,
    callback: Function<ObjectCallback>,
    user_data: usize,
) -> ClResult<()> {
    let (context, callback) = (context.get()?, callback.required()?);
    let handle = context.handle().address();
    // SAFETY: the program gave this function for these arguments.
    context.destructors.add(move || unsafe { callback(handle, user_data) });
    Ok(())
}
