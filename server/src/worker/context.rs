//! Sub-devices, contexts and queues.

use std::sync::Arc;

use farcl_proto::{self as pb, ClResult};

use super::objects::{ContextEntry, Objects};
use crate::driver::{Context, Queue};

impl Objects {
    pub fn partition_device(&self, command: &pb::PartitionDevice) -> ClResult<pb::Reply> {
        let (parts, count) =
            self.shared().device(command.device)?.partition(&command.properties, command.ids.len())?;
        let mut reply = pb::Reply { number: count.into(), ..Default::default() };
        for (mut part, &id) in parts.into_iter().zip(&command.ids) {
            part.id = id;
            reply.devices.push(pb::DeviceDescription { id, info: Some(part.describe()) });
            self.shared().sub_devices.write().insert(id, Ok(Arc::new(part)))?;
        }
        Ok(reply)
    }

    pub fn create_context(&self, command: &pb::CreateContext) -> ClResult<()> {
        let devices = self.shared().devices(&command.devices);
        let context = devices.and_then(|devices| Context::new(command.id, devices, &command.properties));
        let entry = context
            .map(|context| ContextEntry { context: Arc::new(context), side_queues: Default::default() });
        self.shared().contexts.write().insert(command.id, entry.map(Arc::new))
    }

    pub fn create_queue(&mut self, command: &pb::CreateQueue) -> ClResult<()> {
        let shared = self.shared();
        let create = || {
            Queue::new(shared.context(command.context)?, shared.device(command.device)?, &command.properties)
        };
        let queue = create().map(Arc::new);
        self.resources.queues.insert(command.id, queue)
    }
}
