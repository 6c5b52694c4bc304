use std::ffi::{CStr, c_char, c_void};
use std::ptr;

use farcl_proto::{ClResult, InfoTable, check, info, require};
use opencl_sys::*;

use super::api::{API, Handle, table};

/// Asked of every device up front: the core names, and those of widespread extensions.
const DEVICE_NAMES: [std::ops::RangeInclusive<u32>; 10] = [
    0x1000..=0x1076,
    0x129A..=0x129A,
    0x12A9..=0x12AA,
    0x12B9..=0x12BB,
    0x4000..=0x400A,
    0x40E0..=0x40E0,
    0x4108..=0x4108,
    0x410F..=0x410F,
    0x4230..=0x4233,
    0x4250..=0x4256,
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Platform {
    pub(super) handle: Handle,
}

impl Platform {
    /// None if there is no loader or no driver.
    pub fn all() -> Vec<Self> {
        let ids = opencl3::platform::get_platforms().unwrap_or_default();
        ids.iter().map(|platform| Self { handle: Handle(platform.id()) }).collect()
    }

    pub fn info(self, name: u32) -> ClResult<Vec<u8>> {
        info!(clGetPlatformInfo(self.handle.0, name))
    }

    pub fn describe(self) -> InfoTable {
        table(CL_PLATFORM_PROFILE..=CL_PLATFORM_EXTENSIONS_WITH_VERSION, |name| self.info(name))
    }

    pub fn devices(self, device_type: cl_device_type) -> Vec<Device> {
        let ids =
            opencl3::platform::Platform::new(self.handle.0).get_devices(device_type).unwrap_or_default();
        ids.into_iter().map(|id| Device { handle: Handle(id), id: 0, platform: self, owned: false }).collect()
    }

    /// Whether the functions of OpenCL 2.0 may be called: older drivers have no slots for them.
    pub(super) fn has_version_2(self) -> bool {
        self.info(CL_PLATFORM_VERSION).is_ok_and(|version| !version.starts_with(b"OpenCL 1."))
    }

    /// # Safety
    /// `F` must be the type of the function.
    pub(super) unsafe fn extension<F: Copy>(self, name: &CStr) -> ClResult<F> {
        const { assert!(size_of::<F>() == size_of::<*mut c_void>()) };
        // SAFETY: the platform lives for ever, and the name is terminated.
        let address = unsafe { cl!(clGetExtensionFunctionAddressForPlatform(self.handle.0, name.as_ptr())) };
        require(!address.is_null(), CL_INVALID_OPERATION)?;
        // SAFETY: the caller vouches for the type.
        Ok(unsafe { std::mem::transmute_copy(&address) })
    }
}

pub struct Device {
    pub(super) handle: Handle,
    /// The session's name for it, once it has one.
    pub id: u64,
    pub platform: Platform,
    /// Only sub-devices are released.
    owned: bool,
}

impl Device {
    pub fn is(&self, other: &Device) -> bool {
        self.handle == other.handle
    }

    pub fn info(&self, name: u32) -> ClResult<Vec<u8>> {
        let value = info!(clGetDeviceInfo(self.handle.0, name))?;
        if !info::STRING_LISTS.contains(&name) {
            return Ok(value);
        }
        let strings = value.chunks_exact(8).map(|word| info::number(word) as *const c_char);
        // SAFETY: the extension defines the answer as pointers to terminated strings.
        Ok(strings
            .flat_map(|string| unsafe { CStr::from_ptr(string) }.to_bytes_with_nul())
            .copied()
            .collect())
    }

    pub fn describe(&self) -> InfoTable {
        let mut info = table(DEVICE_NAMES.into_iter().flatten(), |name| self.info(name));
        // These are handles, which mean nothing to a client.
        info.entries.retain(|&name, _| name != CL_DEVICE_PLATFORM && name != CL_DEVICE_PARENT_DEVICE);
        info
    }

    /// Its handle, then those of its ancestors.
    pub(super) fn lineage(&self) -> impl Iterator<Item = u64> {
        std::iter::successors(Some(self.handle.0 as u64), |&handle| {
            let parent = info!(clGetDeviceInfo(handle as cl_device_id, CL_DEVICE_PARENT_DEVICE)).ok()?;
            Some(info::number(&parent)).filter(|&parent| parent != 0)
        })
    }

    pub(super) fn extension_version(&self, extension: &str) -> Option<cl_version> {
        let list = self.info(CL_DEVICE_EXTENSIONS_WITH_VERSION).ok()?;
        let mut entries = list.chunks_exact(size_of::<cl_name_version>());
        entries
            .find(|entry| info::text(&entry[4..]) == extension)
            .map(|entry| info::number(&entry[..4]) as u32)
    }

    /// Makes at most `room` sub-devices, and tells how many the partition has.
    pub fn partition(&self, properties: &[i64], room: usize) -> ClResult<(Vec<Device>, u32)> {
        // The padding ends any of the list's forms that the client left open.
        let properties: Vec<_> = properties.iter().map(|&word| word as isize).chain([0, -1, 0, 0]).collect();
        let (mut handles, mut count) = (vec![ptr::null_mut(); room], 0);
        let out = if room == 0 { ptr::null_mut() } else { handles.as_mut_ptr() };
        // SAFETY: the list is terminated, and `out` has `room` entries.
        check(unsafe {
            cl!(clCreateSubDevices(self.handle.0, properties.as_ptr(), room as u32, out, &raw mut count))
        })?;
        let own = |handle| Device { handle: Handle(handle), id: 0, platform: self.platform, owned: true };
        Ok((handles.into_iter().take(count as usize).map(own).collect(), count))
    }

    /// The device's time and the host's.
    pub fn timers(&self) -> ClResult<[u64; 2]> {
        let (mut device, mut host) = (0, 0);
        // SAFETY: both pointers are to locals.
        check(unsafe { cl!(clGetDeviceAndHostTimer(self.handle.0, &raw mut device, &raw mut host)) })?;
        Ok([device, host])
    }
}

impl Drop for Device {
    fn drop(&mut self) {
        if let Some(release) = API.clReleaseDevice.filter(|_| self.owned) {
            // SAFETY: a sub-device owns one reference to its handle.
            unsafe { release(self.handle.0) };
        }
    }
}

pub(super) fn handles(devices: &[std::sync::Arc<Device>]) -> Vec<Handle> {
    devices.iter().map(|device| device.handle).collect()
}
