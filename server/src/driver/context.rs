use std::ffi::{CStr, c_char, c_void};
use std::ptr;
use std::sync::{Arc, OnceLock};

use farcl_proto::{ClResult, Property, check, require};
use opencl_sys::*;

use super::Device;
use super::api::{Handle, list, property_list};
use super::device::handles;

type Listener = Box<dyn Fn(u64, String) + Send + Sync>;

static LISTENER: OnceLock<Listener> = OnceLock::new();

/// Sets who hears what drivers tell contexts' callbacks. It gets the context's id.
pub fn on_notice(listener: impl Fn(u64, String) + Send + Sync + 'static) {
    LISTENER.get_or_init(|| Box::new(listener));
}

unsafe extern "C" fn notice(text: *const c_char, _: *const c_void, _: usize, id: *mut c_void) {
    if let Some(listener) = LISTENER.get().filter(|_| !text.is_null()) {
        // SAFETY: the spec makes it a terminated string.
        listener(id as u64, unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned());
    }
}

pub struct Context {
    pub(super) handle: Handle,
    pub id: u64,
    /// Never empty.
    pub devices: Vec<Arc<Device>>,
}

release_on_drop!(Context, clReleaseContext);

impl Context {
    pub fn new(id: u64, devices: Vec<Arc<Device>>, properties: &[Property]) -> ClResult<Self> {
        let platform = devices.first().ok_or(CL_INVALID_VALUE)?.platform;
        require(devices.iter().all(|device| device.platform == platform), CL_INVALID_DEVICE)?;
        let allowed = [CL_CONTEXT_INTEROP_USER_SYNC as u32, CL_CONTEXT_MEMORY_INITIALIZE_KHR];
        let own = [CL_CONTEXT_PLATFORM as u64, platform.handle.0 as u64];
        let properties = [&own[..], &property_list(properties, &allowed)?, &[0]].concat();
        let (handles, user_data) = (handles(&devices), id as *mut c_void);
        // SAFETY: the list is terminated, the devices are live, and `notice` takes `user_data` as a number.
        let handle = unsafe {
            create!(clCreateContext(
                list(&properties),
                handles.len() as u32,
                list(&handles),
                Some(notice),
                user_data
            ))
        }?;
        Ok(Self { handle, id, devices })
    }

    /// The formats, as an array of `cl_image_format`.
    pub fn image_formats(&self, flags: cl_mem_flags, image_type: cl_mem_object_type) -> ClResult<Vec<u8>> {
        let (context, mut count) = (self.handle.0, 0);
        // SAFETY: it only stores the count.
        check(unsafe {
            cl!(clGetSupportedImageFormats(context, flags, image_type, 0, ptr::null_mut(), &raw mut count))
        })?;
        let mut formats = vec![[0u32; 2]; count as usize];
        if count > 0 {
            let out = formats.as_mut_ptr().cast();
            // SAFETY: there is room for `count` formats.
            check(unsafe {
                cl!(clGetSupportedImageFormats(context, flags, image_type, count, out, ptr::null_mut()))
            })?;
        }
        Ok(bytemuck::cast_slice(&formats).to_vec())
    }
}
