use std::sync::{Arc, OnceLock};

use farcl_proto::command::Kind;
use farcl_proto::query::Subject;
use farcl_proto::{self as pb, ClResult, InfoTable, ids, info};
use opencl_sys::*;

use super::platform::lookup;
use super::{Describe, Platform, array, capabilities, value};
use crate::icd::handles::{self, Handle, Object};
use crate::session::{Remote, Session};

pub struct Device {
    handle: Handle,
    pub id: u64,
    pub info: InfoTable,
    pub(super) source_prefix: &'static [u8],
    /// Only a sub-device is an object of the session's own.
    _remote: Option<Remote>,
    pub parent: Option<Arc<Device>>,
    pub platform: Arc<Platform>,
    extensions: OnceLock<String>,
}

impl Object for Device {
    const INVALID: cl_int = CL_INVALID_DEVICE;

    fn handle(&self) -> &Handle {
        &self.handle
    }

    fn is_counted(&self) -> bool {
        self.parent.is_some()
    }
}

impl Device {
    fn new(
        platform: &Arc<Platform>,
        description: pb::DeviceDescription,
        part_of: Option<(Arc<Device>, Remote)>,
    ) -> Arc<Self> {
        let mut info = description.info.unwrap_or_default();
        let source_prefix = capabilities::source_prefix(&info);
        capabilities::adapt_device(&mut info);
        let ((parent, remote), platform) = (part_of.unzip(), platform.clone());
        let id = remote.as_ref().map_or(description.id, |remote| remote.id);
        handles::register(|handle| Self {
            handle,
            id,
            info,
            source_prefix,
            _remote: remote,
            parent,
            platform,
            extensions: OnceLock::new(),
        })
    }

    pub(super) fn root(platform: &Arc<Platform>, description: pb::DeviceDescription) -> Arc<Self> {
        Self::new(platform, description, None)
    }

    pub fn session(&self) -> &'static Session {
        self.platform.session
    }

    pub fn has_extension(&self, extension: &str) -> bool {
        self.extensions
            .get_or_init(|| self.info.text(CL_DEVICE_EXTENSIONS))
            .split(' ')
            .any(|name| name == extension)
    }

    pub fn extension_version(&self, extension: &str) -> Option<cl_version> {
        let mut listed = capabilities::name_versions(self.info.get(CL_DEVICE_EXTENSIONS_WITH_VERSION).ok()?);
        listed.find(|(_, name, _)| name == extension).map(|(version, ..)| version)
    }

    /// Itself, then its ancestors.
    pub fn lineage(&self) -> impl Iterator<Item = &Device> {
        std::iter::successors(Some(self), |device| device.parent.as_deref())
    }

    /// Makes at most `room` sub-devices, and tells how many the partition has.
    pub fn partition(self: &Arc<Self>, properties: Vec<i64>, room: u32) -> ClResult<(Vec<Arc<Device>>, u32)> {
        let room = u64::from(room).min(self.info.number(CL_DEVICE_PARTITION_MAX_SUB_DEVICES).max(1));
        let remotes: Vec<_> = (0..room).map(|_| Remote::new(self.session(), ids::Kind::SubDevice)).collect();
        let ids = remotes.iter().map(|remote| remote.id).collect();
        let reply = self.session().call(Kind::PartitionDevice(pb::PartitionDevice {
            device: self.id,
            properties,
            ids,
        }))?;
        let parts = reply.devices.into_iter().zip(remotes);
        let parts = parts.map(|(description, remote)| {
            Self::new(&self.platform, description, Some((self.clone(), remote)))
        });
        Ok((parts.collect(), reply.number as u32))
    }

    /// The device's time and the host's, which is the server's.
    pub fn timers(&self) -> ClResult<[u64; 2]> {
        let times = self.session().query(pb::Query {
            subject: Subject::Timers.into(),
            object: self.id,
            ..Default::default()
        })?;
        let (device, host) = times.split_at_checked(8).ok_or(CL_OUT_OF_RESOURCES)?;
        Ok([device, host].map(info::number))
    }

    /// Pointers to the strings of a list, which last as long as the root device: for ever.
    fn string_pointers(&self, name: u32) -> ClResult<Vec<u8>> {
        let list = self.lineage().last().unwrap_or(self).info.get(name)?;
        let strings = list.split_inclusive(|&byte| byte == 0).filter(|string| string.ends_with(b"\0"));
        Ok(array(strings.map(|string| string.as_ptr() as usize)))
    }
}

impl Describe for Device {
    fn info(&self, name: u32) -> ClResult<Vec<u8>> {
        Ok(match name {
            CL_DEVICE_PLATFORM => value(self.platform.handle().address()),
            CL_DEVICE_PARENT_DEVICE => {
                value(self.parent.as_ref().map_or(0, |parent| parent.handle.address()))
            }
            CL_DEVICE_REFERENCE_COUNT => value(self.handle.count()),
            CL_DEVICE_AVAILABLE if self.session().is_lost() => value(CL_FALSE),
            _ if info::STRING_LISTS.contains(&name) => self.string_pointers(name)?,
            _ => lookup(self.session(), &self.info, Subject::Device, self.id, name)?,
        })
    }
}

pub fn ids(devices: &[Arc<Device>]) -> Vec<u64> {
    devices.iter().map(|device| device.id).collect()
}

pub fn handle_array(devices: &[Arc<Device>]) -> Vec<u8> {
    array(devices.iter().map(|device| device.handle.address()))
}

pub fn contains(devices: &[Arc<Device>], wanted: &Device) -> bool {
    devices.iter().any(|device| std::ptr::eq(&**device, wanted))
}
