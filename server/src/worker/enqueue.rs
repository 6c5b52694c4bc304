//! Commands for a queue or a command buffer, and waits for them.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use farcl_proto::operation::Kind;
use farcl_proto::{self as pb, ClResult, Extent, ids, place, require, status_of};
use opencl_sys::*;

use super::LAUNCHES;
use super::dispatcher::Dispatcher;
use super::kernel::BoundKernel;
use super::objects::{Objects, Resources, Table};
use super::tracker::Entry;
use crate::driver::{Area, CommandBuffer, Order, Queue, Range, Work};

impl Dispatcher {
    pub fn enqueue(&mut self, command: pb::Enqueue) -> ClResult<()> {
        let (id, visible) = (command.event, command.visible);
        require(
            if id == 0 { !visible } else { ids::Kind::of(id) == Some(ids::Kind::Event) },
            CL_INVALID_EVENT,
        )?;
        require(!visible || !self.tracker.knows(id), CL_INVALID_EVENT)?;
        self.try_enqueue(command).inspect_err(|&status| {
            if id != 0 {
                self.tracker.refused(id, visible, status);
            }
        })
    }

    fn try_enqueue(&mut self, command: pb::Enqueue) -> ClResult<()> {
        let pb::Enqueue { queue: queue_id, waits, event: id, visible, awaited, operation } = command;
        let queue = self.objects.resources.queues.share(queue_id)?;
        require(!queue.on_device(), CL_INVALID_COMMAND_QUEUE)?;
        let kind = operation.and_then(|operation| operation.kind);
        let stages = matches!(kind, Some(Kind::Read(_) | Kind::Write(_)));
        // Only its own event tells that a command failed through its wait list, or when it ended out of order.
        let wants_event =
            visible || (id != 0 && !waits.is_empty()) || ((id != 0 || stages) && !queue.in_order());
        let order = Order { waits: self.tracker.resolve(&waits)?, wants_event };
        self.tracker.before_enqueue(queue_id);
        let mut entry = Entry { id, event: None, staged: None, staged_bytes: 0, visible, awaited };
        match kind {
            Some(kind) => self.submit(&queue, kind, order, &mut entry)?,
            None => require(waits.is_empty() && !visible, CL_INVALID_VALUE)?,
        }
        let alone = entry.event.clone().filter(|_| !queue.in_order());
        let number = self.tracker.enqueued(queue_id, &queue, entry);
        if awaited {
            self.tracker.flush(alone.is_none().then_some(queue_id));
            self.wait = Some(Box::new(move || match alone {
                Some(event) => {
                    // The sweep reads the outcome from the event.
                    let _ = event.wait();
                    Box::new(|dispatcher| _ = dispatcher.tracker.sweep())
                }
                None => {
                    let status = status_of(&queue.finish());
                    Box::new(move |dispatcher| dispatcher.tracker.finished(queue_id, number, status))
                }
            }));
        }
        Ok(())
    }

    fn submit(&mut self, queue: &Queue, mut kind: Kind, order: Order, entry: &mut Entry) -> ClResult<()> {
        let Objects { resources, kernels, command_buffers, .. } = &mut self.objects;
        let event = match kind {
            Kind::Read(read) => {
                let area = resources.shared.area(read.from, read.extent)?;
                self.tracker.check_room(area.bytes)?;
                let (event, staged) = queue.start_read(&area, &order)?;
                (entry.staged, entry.staged_bytes) = (Some(staged), area.bytes);
                event
            }
            Kind::Write(write) => {
                let area = resources.shared.area(write.to, write.extent)?;
                self.tracker.check_room(area.bytes)?;
                let (event, staged) = queue.start_write(&area, write.data, &order)?;
                (entry.staged, entry.staged_bytes) = (Some(staged), area.bytes);
                event
            }
            Kind::CommandBuffer(id) => {
                queue.enqueue(&Work::CommandBuffer(command_buffers.get(id)?), &order)?
            }
            _ => {
                let work = prepare(&mut kind, resources, kernels)?;
                let event = queue.enqueue(&work, &order)?;
                LAUNCHES.fetch_add(matches!(work, Work::Launch(..)).into(), Ordering::Relaxed);
                event
            }
        };
        entry.event = event.map(Arc::new);
        Ok(())
    }

    pub fn wait_for(&mut self, ids: &[u64]) -> ClResult<()> {
        let events = self.tracker.pending(ids);
        if !events.is_empty() {
            self.tracker.flush(None);
            self.wait = Some(Box::new(move || {
                // The sweep reads the outcomes from the events.
                events.iter().for_each(|event| _ = event.wait());
                Box::new(|dispatcher| _ = dispatcher.tracker.sweep())
            }));
        }
        Ok(())
    }
}

impl Objects {
    pub fn create_command_buffer(&mut self, command: &pb::CreateCommandBuffer) -> ClResult<()> {
        let queue = self.resources.queues.share(command.queue);
        self.command_buffers
            .insert(command.id, queue.and_then(|queue| CommandBuffer::new(queue, &command.properties)))
    }

    pub fn record(&mut self, command: pb::Record) -> ClResult<pb::Reply> {
        let buffer = self.command_buffers.get(command.command_buffer)?;
        let mut kind = command.operation.and_then(|operation| operation.kind).ok_or(CL_INVALID_VALUE)?;
        let work = prepare(&mut kind, &self.resources, &mut self.kernels)?;
        Ok(pb::Reply { number: buffer.record(&work, &command.sync_points)?.into(), ..Default::default() })
    }
}

/// Checks an operation that touches no host memory, and finds its objects.
fn prepare<'a>(
    kind: &'a mut Kind,
    resources: &Resources,
    kernels: &'a mut Table<BoundKernel>,
) -> ClResult<Work<'a>> {
    let shared = &resources.shared;
    Ok(match kind {
        Kind::Launch(launch) => {
            let pb::Launch { kernel, arguments, offset, global, local, dimensions, svm_addresses } =
                std::mem::take(launch);
            let kernel = kernels.get_mut(kernel)?;
            kernel.bind_all(arguments, svm_addresses, resources)?;
            Work::Launch(&kernel.kernel, Range::new(dimensions, [offset, global, local])?)
        }
        Kind::Copy(copy) => {
            let is_image =
                |place: Option<pb::Place>| place.is_some_and(|place| place.kind() == place::Kind::Image);
            // Between an image and a buffer, the extent is the image's.
            let packed = |image: &Area| Some(Extent::line(image.bytes as u64));
            if is_image(copy.to) && !is_image(copy.from) {
                let to = shared.area(copy.to, copy.extent)?;
                Work::Copy(shared.area(copy.from, packed(&to))?, to)
            } else {
                let from = shared.area(copy.from, copy.extent)?;
                let to = shared.area(
                    copy.to,
                    if is_image(copy.from) == is_image(copy.to) { copy.extent } else { packed(&from) },
                )?;
                require(from.bytes == to.bytes, CL_IMAGE_FORMAT_MISMATCH)?;
                Work::Copy(from, to)
            }
        }
        Kind::Fill(fill) => Work::Fill(shared.area(fill.to, fill.extent)?, &fill.pattern),
        Kind::Marker(marker) if marker.barrier => Work::Barrier,
        Kind::Marker(_) => Work::Marker,
        Kind::Migrate(migrate) => Work::Migrate(
            migrate.memories.iter().map(|&id| shared.memory(id)).collect::<ClResult<_>>()?,
            migrate.flags,
        ),
        Kind::Read(_) | Kind::Write(_) | Kind::CommandBuffer(_) => return Err(CL_INVALID_VALUE),
    })
}
