//! Finds the host's platforms and devices, and numbers them.

use std::sync::Arc;

use farcl_proto::ids::Kind;
use farcl_proto::{Catalog, DeviceDescription, PlatformDescription};
use opencl_sys::{CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_CUSTOM, CL_DEVICE_TYPE_DEFAULT};

use super::objects::Shared;
use crate::driver::Platform;

pub fn discover() -> (Shared, Catalog) {
    let (mut shared, mut catalog) = (Shared::default(), Catalog::default());
    for (platform, serial) in Platform::all().into_iter().zip(0..) {
        let mut description = PlatformDescription {
            id: Kind::Platform.id(serial),
            info: Some(platform.describe()),
            ..Default::default()
        };
        shared.platforms.insert(description.id, platform);
        let default = platform.devices(CL_DEVICE_TYPE_DEFAULT);
        // Custom devices are not among "all".
        let mut devices = platform.devices(CL_DEVICE_TYPE_ALL);
        for custom in platform.devices(CL_DEVICE_TYPE_CUSTOM) {
            if !devices.iter().any(|known| known.is(&custom)) {
                devices.push(custom);
            }
        }
        for mut device in devices {
            let id = Kind::Device.id(shared.root_devices.len() as u64);
            device.id = id;
            if default.first().is_some_and(|default| default.is(&device)) {
                description.default_device = id;
            }
            description.devices.push(DeviceDescription { id, info: Some(device.describe()) });
            shared.root_devices.insert(id, Arc::new(device));
        }
        catalog.platforms.push(description);
    }
    (shared, catalog)
}
