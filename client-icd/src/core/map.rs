//! A map is a read into host memory, and an unmap writes back what has changed there.
//!
//! The memory is the program's own with `CL_MEM_USE_HOST_PTR`. Otherwise a buffer has one shadow
//! for itself and its sub-buffers, and each map of an image gets its own.

use std::sync::{Arc, OnceLock};

use farcl_proto::{ClResult, Extent, require};
use opencl_sys::*;
use parking_lot::Mutex;

use super::{Area, Event, Memory, Operation, Order, Queue};
use crate::os::{HostBox, HostPointer, Mapping};
use crate::session::{Digests, Direction, Keep, Transfer, Work};

const WRITING: cl_map_flags = CL_MAP_WRITE | CL_MAP_WRITE_INVALIDATE_REGION;

struct Map {
    pointer: HostPointer,
    /// None if it was mapped only for reading.
    write_back: Option<Transfer>,
    memory: Option<Arc<Mapping>>,
}

/// The regions of an object that are mapped now.
#[derive(Default)]
pub struct Maps {
    open: Mutex<Vec<Map>>,
    shadow: OnceLock<Option<Mapping>>,
}

/// A region to map, and where it will be in host memory.
pub struct View {
    pub area: Area,
    pub pointer: HostPointer,
    pub host: HostBox,
    pub memory: Option<Arc<Mapping>>,
}

pub fn check_flags(flags: cl_map_flags) -> ClResult<()> {
    require(
        flags & !(CL_MAP_READ | CL_MAP_WRITE) == 0 || flags == CL_MAP_WRITE_INVALIDATE_REGION,
        CL_INVALID_VALUE,
    )
}

fn keep(owner: Arc<dyn Send + Sync>, memory: Option<Arc<Mapping>>) -> Keep {
    [owner].into_iter().chain(memory.map(|memory| memory as _)).collect()
}

impl Maps {
    pub fn count(&self) -> u32 {
        self.open.lock().len() as u32
    }

    pub fn map(
        &self,
        queue: &Arc<Queue>,
        command_type: cl_command_type,
        view: View,
        flags: cl_map_flags,
        order: Order,
    ) -> ClResult<Option<Arc<Event>>> {
        let View { area, pointer, host, memory } = view;
        let Area { place, extent, element, owner, .. } = area;
        let worth_keeping = flags != CL_MAP_READ && !queue.session().uses_shared_memory();
        let digests = if worth_keeping { Digests::keeping() } else { Digests::default() };
        let read = Transfer { direction: Direction::Down, place, extent, element, host, digests };
        let write_back = Transfer { direction: Direction::Up, ..read.clone() };
        let work = if flags == CL_MAP_WRITE_INVALIDATE_REGION { Work::Nothing } else { Work::Transfer(read) };
        let operation = Operation::new(command_type, work, keep(owner, memory.clone()));
        let event = queue.enqueue(operation, order)?;
        // Drivers take no flags at all as reading and writing.
        self.open.lock().push(Map {
            pointer,
            write_back: (flags != CL_MAP_READ).then_some(write_back),
            memory,
        });
        Ok(event)
    }

    pub fn unmap(
        &self,
        queue: &Arc<Queue>,
        command_type: cl_command_type,
        owner: Arc<dyn Send + Sync>,
        pointer: HostPointer,
        order: Order,
    ) -> ClResult<Option<Arc<Event>>> {
        let Map { write_back, memory, .. } = {
            let mut open = self.open.lock();
            let index = open.iter().rposition(|map| map.pointer == pointer).ok_or(CL_INVALID_VALUE)?;
            open.remove(index)
        };
        let keep = keep(owner, memory);
        queue.enqueue(
            Operation::new(command_type, write_back.map_or(Work::Nothing, Work::Transfer), keep),
            order,
        )
    }
}

impl Memory {
    fn check_map(&self, flags: cl_map_flags) -> ClResult<()> {
        check_flags(flags)?;
        let needs = [(CL_MAP_READ, Direction::Down), (WRITING, Direction::Up)];
        needs
            .into_iter()
            .filter(|(asked, _)| flags & asked != 0)
            .try_for_each(|(_, direction)| self.check_host_access(direction))
    }

    /// Where the buffer's first byte is in host memory.
    fn host_start(&self) -> ClResult<HostPointer> {
        match (self.layout.host, &self.layout.parent) {
            (Some(host), _) => Ok(host),
            (None, Some(parent)) => Ok(parent.host_start()?.offset(self.layout.offset)),
            (None, None) => {
                let shadow = self.maps.shadow.get_or_init(|| Mapping::new(self.layout.size));
                shadow.as_ref().map(Mapping::pointer).ok_or(CL_MAP_FAILURE)
            }
        }
    }

    pub fn map_bytes(
        self: &Arc<Self>,
        queue: &Arc<Queue>,
        flags: cl_map_flags,
        offset: u64,
        size: u64,
        order: Order,
    ) -> ClResult<(HostPointer, Option<Arc<Event>>)> {
        let area = self.bytes(offset, size)?;
        require(size != 0, CL_INVALID_VALUE)?;
        self.check_map(flags)?;
        let pointer = self.host_start()?.offset(offset);
        let view =
            View { area, pointer, host: HostBox::line(pointer, size).ok_or(CL_MAP_FAILURE)?, memory: None };
        Ok((pointer, self.maps.map(queue, CL_COMMAND_MAP_BUFFER, view, flags, order)?))
    }

    /// Also gives the row and slice pitches of the mapped region.
    pub fn map_pixels(
        self: &Arc<Self>,
        queue: &Arc<Queue>,
        flags: cl_map_flags,
        origin: [u64; 4],
        extent: Extent,
        order: Order,
    ) -> ClResult<(HostPointer, [u64; 2], Option<Arc<Event>>)> {
        let (image, area) = (self.image()?, self.pixels(origin, extent)?);
        self.check_map(flags)?;
        let (pointer, pitches, memory) = match self.layout.host.filter(|_| image.description.mip_levels <= 1)
        {
            Some(host) => {
                let offset = image.pitches.offset([origin[0] * image.element, origin[1], origin[2]]);
                (host.offset(offset.ok_or(CL_MAP_FAILURE)?), image.pitches, None)
            }
            None => {
                let pitches = image.host_pitches(0, 0, extent).ok_or(CL_MAP_FAILURE)?;
                let memory = extent.bytes(image.element).and_then(Mapping::new).ok_or(CL_MAP_FAILURE)?;
                (memory.pointer(), pitches, Some(Arc::new(memory)))
            }
        };
        let host = HostBox::new(pointer, pitches, extent, image.element).ok_or(CL_MAP_FAILURE)?;
        let event =
            self.maps.map(queue, CL_COMMAND_MAP_IMAGE, View { area, pointer, host, memory }, flags, order)?;
        Ok((pointer, image.told_pitches(pitches), event))
    }

    pub fn unmap(
        self: &Arc<Self>,
        queue: &Arc<Queue>,
        pointer: HostPointer,
        order: Order,
    ) -> ClResult<Option<Arc<Event>>> {
        self.maps.unmap(queue, CL_COMMAND_UNMAP_MEM_OBJECT, self.clone(), pointer, order)
    }
}
