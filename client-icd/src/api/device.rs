use std::sync::Arc;

use farcl_proto::{ClResult, require};
use opencl_sys::*;

use super::args::{In, Out, Ref, enumerate};
use crate::core::{Device, Platform};
use crate::icd::handles;
use crate::icd::shim::Raw;

pub fn list(
    platform: Ref<Platform>,
    device_type: cl_device_type,
    room: cl_uint,
    out: Out<Raw>,
    count: Out<cl_uint>,
) -> ClResult<()> {
    let platform = platform.get()?;
    require(if out.is_null() { !count.is_null() } else { room != 0 }, CL_INVALID_VALUE)?;
    let devices = platform.devices_of_type(device_type).inspect_err(|_| count.set(0))?;
    enumerate(&Vec::from_iter(devices.iter().map(handles::retain)), room, out, count);
    Ok(())
}

pub fn partition(
    device: Ref<Device>,
    properties: In<i64>,
    room: cl_uint,
    out: Out<Raw>,
    count: Out<cl_uint>,
) -> ClResult<()> {
    const BY_NAMES: i64 = CL_DEVICE_PARTITION_BY_NAMES_INTEL as i64;
    let device = device.get()?;
    require(!properties.is_null() && (out.is_null() || room != 0), CL_INVALID_VALUE)?;
    let mut properties = properties.read_while(|words| match *words {
        [] => true,
        [scheme, ..] if scheme == CL_DEVICE_PARTITION_BY_COUNTS as i64 => words[words.len() - 1] != 0,
        [BY_NAMES, ..] => words[words.len() - 1] != -1,
        [scheme] => {
            [CL_DEVICE_PARTITION_EQUALLY, CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN].contains(&(scheme as isize))
        }
        _ => false,
    });
    properties.push(0);
    let (parts, total) = device.partition(properties, if out.is_null() { 0 } else { room })?;
    out.fill(&Vec::from_iter(parts.iter().map(handles::retain)));
    count.set(total);
    Ok(())
}

fn timed(device: Ref<Device>) -> ClResult<Arc<Device>> {
    let has_timer =
        |device: &Arc<Device>| device.platform.info.number(CL_PLATFORM_HOST_TIMER_RESOLUTION) != 0;
    Some(device.get()?).filter(has_timer).ok_or(CL_INVALID_OPERATION)
}

pub fn timers(device: Ref<Device>, device_time: Out<u64>, host_time: Out<u64>) -> ClResult<()> {
    let device = timed(device)?;
    require(!device_time.is_null() && !host_time.is_null(), CL_INVALID_VALUE)?;
    let [on_device, on_host] = device.timers()?;
    device_time.set(on_device);
    host_time.set(on_host);
    Ok(())
}

pub fn host_timer(device: Ref<Device>, host_time: Out<u64>) -> ClResult<()> {
    let device = timed(device)?;
    require(!host_time.is_null(), CL_INVALID_VALUE)?;
    host_time.set(device.timers()?[1]);
    Ok(())
}
