use std::sync::{Arc, Weak};

use farcl_proto::command::Kind;
use farcl_proto::query::Subject;
use farcl_proto::{self as pb, ClResult, ids, require};
use opencl_sys::*;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::svm::Heap;
use super::{Accepted, Describe, Destructors, Device, Platform, Queue, array, device, object, value};
use crate::icd::handles::{self, Handle};
use crate::session::{Listener, Remote, Session, callbacks};

pub struct Context {
    handle: Handle,
    pub svm: Heap,
    pub remote: Remote,
    /// Never empty, and with no repeats.
    pub devices: Vec<Arc<Device>>,
    /// As the program gave them.
    properties: Vec<u64>,
    pub destructors: Destructors,
    pub accepted: Accepted,
    /// The default device queue of each device.
    pub(super) device_queues: Mutex<FxHashMap<u64, Weak<Queue>>>,
    answers: Mutex<FxHashMap<(Subject, u32, u64), Vec<u8>>>,
}

object!(Context, CL_INVALID_CONTEXT);

impl Context {
    /// `forwarded` are those of the `properties` that the driver should see.
    pub fn create(
        listed: Vec<Arc<Device>>,
        properties: Vec<u64>,
        forwarded: Vec<pb::Property>,
        listener: Option<Listener>,
    ) -> ClResult<Arc<Self>> {
        let platform = listed.first().ok_or(CL_INVALID_VALUE)?.platform.clone();
        let mut devices = Vec::new();
        for device in listed {
            require(Arc::ptr_eq(&device.platform, &platform), CL_INVALID_DEVICE)?;
            if !device::contains(&devices, &device) {
                devices.push(device);
            }
        }
        let (session, remote) = (platform.session, Remote::new(platform.session, ids::Kind::Context));
        require(!session.is_lost(), CL_DEVICE_NOT_AVAILABLE)?;
        let id = remote.id;
        let settings = forwarded.iter().flat_map(|property| [property.name, property.value]);
        let shape: Vec<u64> = device::ids(&devices).into_iter().chain([0]).chain(settings).collect();
        let command = pb::CreateContext { id, devices: device::ids(&devices), properties: forwarded };
        session.listen(id, listener);
        platform
            .accepted_contexts
            .send(session, &shape, Kind::CreateContext(command))
            .inspect_err(|_| session.listen(id, None))?;
        Ok(handles::register(|handle| Self {
            handle,
            svm: Heap::default(),
            remote,
            devices,
            properties,
            destructors: Destructors::default(),
            accepted: Accepted::default(),
            device_queues: Mutex::default(),
            answers: Mutex::default(),
        }))
    }

    pub fn session(&self) -> &'static Session {
        self.remote.session
    }

    pub fn platform(&self) -> &Platform {
        &self.devices[0].platform
    }

    /// The highest answer among its devices.
    pub fn most(&self, name: cl_device_info) -> u64 {
        self.devices.iter().map(|device| device.info.number(name)).max().unwrap_or(0)
    }

    /// Whether the device, or one that it is a part of, is in the context.
    pub fn has_device(&self, device: &Device) -> bool {
        device.lineage().any(|device| device::contains(&self.devices, device))
    }

    pub fn require_il(&self) -> ClResult<()> {
        require(
            self.devices.iter().any(|device| !device.info.text(CL_DEVICE_IL_VERSION).is_empty()),
            CL_INVALID_OPERATION,
        )
    }

    /// Fails unless `other` is this context.
    pub fn require_same(&self, other: &Context) -> ClResult<()> {
        require(std::ptr::eq(self, other), CL_INVALID_CONTEXT)
    }

    /// Asks the driver something that never changes, once.
    pub fn ask(&self, subject: Subject, name: u32, input: u64) -> ClResult<Vec<u8>> {
        if let Some(answer) = self.answers.lock().get(&(subject, name, input)) {
            return Ok(answer.clone());
        }
        let query = pb::Query {
            subject: subject.into(),
            object: self.remote.id,
            name,
            input: vec![input],
            ..Default::default()
        };
        let answer = self.session().query(query)?;
        self.answers.lock().insert((subject, name, input), answer.clone());
        Ok(answer)
    }
}

impl Describe for Context {
    fn info(&self, name: u32) -> ClResult<Vec<u8>> {
        Ok(match name {
            CL_CONTEXT_REFERENCE_COUNT => value(self.handle.count()),
            CL_CONTEXT_NUM_DEVICES => value(self.devices.len() as cl_uint),
            CL_CONTEXT_DEVICES => device::handle_array(&self.devices),
            CL_CONTEXT_PROPERTIES => array(self.properties.iter().copied()),
            _ => return Err(CL_INVALID_VALUE),
        })
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        self.session().listen(self.remote.id, None);
        self.destructors.take().into_iter().for_each(callbacks::destruct);
    }
}
