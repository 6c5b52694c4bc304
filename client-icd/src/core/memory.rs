//! Memory objects, and buffers in particular.
//!
//! The server's object never has a host pointer: with `CL_MEM_USE_HOST_PTR` it is the cached
//! copy that the spec allows, and maps bring the program's memory up to date.

use std::sync::Arc;

use farcl_proto::command::Kind;
use farcl_proto::geometry::Pitches;
use farcl_proto::{self as pb, ClResult, Extent, Place, create_memory, ids, place, require};
use opencl_sys::*;

use super::image::Image;
use super::map::Maps;
use super::{Context, Describe, Destructors, Device, array, object, value};
use crate::icd::handles::{self, Handle, Object};
use crate::os::{HostBox, HostPointer};
use crate::session::{Direction, Remote, Transfer, callbacks};

pub const DEVICE_ACCESS: cl_mem_flags = CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY;
pub const HOST_ACCESS: cl_mem_flags = CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS;
pub const HOST_POINTER: cl_mem_flags = CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR;

/// From this size on, a creation waits for the driver, which may well be out of memory.
pub const LARGE: u64 = 64 << 20;

pub enum Shape {
    Buffer,
    Image(Image),
    Pipe(pb::NewPipe),
}

/// All that a creation fixes about an object.
pub struct Layout {
    pub shape: Shape,
    pub flags: cl_mem_flags,
    pub size: u64,
    /// The program's memory, with `CL_MEM_USE_HOST_PTR`.
    pub host: Option<HostPointer>,
    pub parent: Option<Arc<Memory>>,
    /// Where a sub-buffer starts in its parent.
    pub offset: u64,
    /// The shared virtual memory that it lies on.
    pub svm: Option<Arc<dyn Send + Sync>>,
    /// As the program gave them.
    pub properties: Vec<u64>,
}

pub struct Memory {
    handle: Handle,
    pub remote: Remote,
    pub(super) maps: Maps,
    pub destructors: Destructors,
    pub layout: Layout,
    pub context: Arc<Context>,
}

object!(Memory, CL_INVALID_MEM_OBJECT);

/// A box of device memory that is known to be in bounds.
pub struct Area {
    pub place: Place,
    pub extent: Extent,
    /// The bytes in one unit of `extent.x`.
    pub element: u64,
    pub(super) owner: Arc<dyn Send + Sync>,
    /// The id of the object that holds the bytes, and where this one starts in it.
    pub(super) root: (u64, u64),
    /// An image's type, channel order and channel type.
    pub(super) image_format: Option<[u32; 3]>,
}

pub fn check_flags(flags: cl_mem_flags) -> ClResult<()> {
    let known = flags & !(DEVICE_ACCESS | HOST_ACCESS | HOST_POINTER) == 0;
    let exclusive = (flags & DEVICE_ACCESS).count_ones() <= 1 && (flags & HOST_ACCESS).count_ones() <= 1;
    let one_source = flags & CL_MEM_USE_HOST_PTR == 0 || flags & HOST_POINTER == CL_MEM_USE_HOST_PTR;
    require(known && exclusive && one_source, CL_INVALID_VALUE)
}

pub fn check_host_pointer(flags: cl_mem_flags, host: Option<HostPointer>) -> ClResult<()> {
    require(
        host.is_some() == (flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR) != 0),
        CL_INVALID_HOST_PTR,
    )
}

impl Layout {
    pub(super) fn new(shape: Shape, flags: cl_mem_flags, size: u64) -> Self {
        Self { shape, flags, size, host: None, parent: None, offset: 0, svm: None, properties: Vec::new() }
    }
}

impl Memory {
    /// Makes the object on the server, with `contents` if there are any. A creation with a `shape`
    /// waits for the driver the first time.
    pub(super) fn create(
        context: Arc<Context>,
        layout: Layout,
        kind: create_memory::Kind,
        contents: Option<(place::Kind, Extent, u64, HostBox)>,
        shape: Option<&[u64]>,
    ) -> ClResult<Arc<Self>> {
        let (session, remote) = (context.session(), Remote::new(context.session(), ids::Kind::Memory));
        let (inline, bulk) = match contents {
            Some((.., host)) if host.bytes() <= session.inline_limit() => (host.gather(), None),
            bulk => (Default::default(), bulk),
        };
        let flags =
            if matches!(layout.shape, Shape::Pipe(_)) { layout.flags } else { layout.flags & DEVICE_ACCESS };
        let command = Kind::CreateMemory(pb::CreateMemory {
            id: remote.id,
            context: context.remote.id,
            flags,
            data: inline,
            kind: Some(kind),
        });
        match shape {
            _ if bulk.is_some() || layout.size >= LARGE => drop(session.call(command)?),
            Some(shape) => context.accepted.send(session, shape, command)?,
            None => session.post(command)?,
        }
        if let Some((kind, extent, element, host)) = bulk {
            let place = Place { kind: kind.into(), memory: remote.id, ..Place::default() };
            let transfer = Transfer {
                direction: Direction::Up,
                place,
                extent,
                element,
                host,
                digests: Default::default(),
            };
            session.transfer_now(context.remote.id, context.devices[0].id, transfer)?;
        }
        let (maps, destructors) = Default::default();
        Ok(handles::register(|handle| Self { handle, remote, maps, destructors, layout, context }))
    }

    pub fn buffer(
        context: Arc<Context>,
        properties: Vec<u64>,
        flags: cl_mem_flags,
        size: u64,
        host: Option<HostPointer>,
    ) -> ClResult<Arc<Self>> {
        check_flags(flags)?;
        require(size != 0, CL_INVALID_BUFFER_SIZE)?;
        check_host_pointer(flags, host)?;
        let used = host.filter(|_| flags & CL_MEM_USE_HOST_PTR != 0);
        let mut layout = Layout { host: used, properties, ..Layout::new(Shape::Buffer, flags, size) };
        let mut buffer = pb::NewBuffer { size, ..Default::default() };
        if let Some(host) = used.filter(|host| context.svm.contains(host.address())) {
            let area = context.svm.area(host.address(), size).map_err(|_| CL_INVALID_BUFFER_SIZE)?;
            (buffer.arena, buffer.svm_address, layout.svm) =
                (area.place.memory, area.place.x, Some(area.owner));
        }
        let host = host.filter(|_| layout.svm.is_none());
        let host = host.map(|host| HostBox::line(host, size).ok_or(CL_INVALID_BUFFER_SIZE)).transpose()?;
        let contents = host.map(|host| (place::Kind::Buffer, Extent::line(size), 1, host));
        // Some drivers allow more than they say, so they judge.
        let shape = [CL_MEM_OBJECT_BUFFER.into(), size];
        let oversized = size > context.most(CL_DEVICE_MAX_MEM_ALLOC_SIZE);
        Self::create(
            context,
            layout,
            create_memory::Kind::Buffer(buffer),
            contents,
            oversized.then_some(&shape),
        )
    }

    pub fn sub_buffer(self: &Arc<Self>, flags: cl_mem_flags, origin: u64, size: u64) -> ClResult<Arc<Self>> {
        let flags = self.inherit_flags(flags)?;
        require(size != 0, CL_INVALID_BUFFER_SIZE)?;
        require(origin.checked_add(size).is_some_and(|end| end <= self.layout.size), CL_INVALID_VALUE)?;
        require(
            self.context.devices.iter().any(|device| is_aligned(origin, device)),
            CL_MISALIGNED_SUB_BUFFER_OFFSET,
        )?;
        let (host, parent) = (self.layout.host.map(|host| host.offset(origin)), Some(self.clone()));
        let layout = Layout {
            host,
            parent,
            offset: origin,
            svm: self.layout.svm.clone(),
            ..Layout::new(Shape::Buffer, flags, size)
        };
        let kind = create_memory::Kind::SubBuffer(pb::NewSubBuffer { parent: self.remote.id, origin, size });
        Self::create(self.context.clone(), layout, kind, None, None)
    }

    pub fn pipe(context: Arc<Context>, flags: cl_mem_flags, pipe: pb::NewPipe) -> ClResult<Arc<Self>> {
        require(context.most(CL_DEVICE_MAX_PIPE_ARGS) != 0, CL_INVALID_OPERATION)?;
        let flags = if flags == 0 { CL_MEM_READ_WRITE | CL_MEM_HOST_NO_ACCESS } else { flags };
        let shape = [CL_MEM_OBJECT_PIPE.into(), flags, pipe.packet_size.into(), pipe.packets.into()];
        let layout = Layout::new(Shape::Pipe(pipe), flags, shape[2] * shape[3]);
        Self::create(context, layout, create_memory::Kind::Pipe(pipe), None, Some(&shape))
    }

    /// The flags of an object that shares this one's bytes. They may narrow the access, not widen it.
    pub(super) fn inherit_flags(&self, flags: cl_mem_flags) -> ClResult<cl_mem_flags> {
        check_flags(flags)?;
        let own = self.layout.flags;
        let narrow = |group, widest: &[cl_mem_flags], narrowest| match (flags & group, own & group) {
            (0, own) => Ok(own),
            (asked, own) if asked == own || asked == narrowest || widest.contains(&own) => Ok(asked),
            _ => Err(CL_INVALID_VALUE),
        };
        require(flags & HOST_POINTER == 0, CL_INVALID_VALUE)?;
        Ok(narrow(DEVICE_ACCESS, &[0, CL_MEM_READ_WRITE], 0)?
            | narrow(HOST_ACCESS, &[0], CL_MEM_HOST_NO_ACCESS)?
            | own & HOST_POINTER)
    }

    pub fn is_buffer(&self) -> bool {
        matches!(self.layout.shape, Shape::Buffer)
    }

    pub fn memory_type(&self) -> cl_mem_object_type {
        match &self.layout.shape {
            Shape::Buffer => CL_MEM_OBJECT_BUFFER,
            Shape::Image(image) => image.description.image_type,
            Shape::Pipe(_) => CL_MEM_OBJECT_PIPE,
        }
    }

    pub fn check_host_access(&self, direction: Direction) -> ClResult<()> {
        let other_way =
            if direction == Direction::Up { CL_MEM_HOST_READ_ONLY } else { CL_MEM_HOST_WRITE_ONLY };
        require(self.layout.flags & (other_way | CL_MEM_HOST_NO_ACCESS) == 0, CL_INVALID_OPERATION)
    }

    pub fn check_alignment(&self, device: &Device) -> ClResult<()> {
        require(
            self.layout.offset == 0 || is_aligned(self.layout.offset, device),
            CL_MISALIGNED_SUB_BUFFER_OFFSET,
        )
    }

    pub(super) fn area(self: &Arc<Self>, kind: place::Kind, place: Place, extent: Extent) -> Area {
        let root = self.layout.parent.as_ref().filter(|_| self.is_buffer()).unwrap_or(self).remote.id;
        let place = Place { kind: kind.into(), memory: self.remote.id, ..place };
        Area {
            place,
            extent,
            element: 1,
            owner: self.clone(),
            root: (root, self.layout.offset),
            image_format: None,
        }
    }

    pub fn bytes(self: &Arc<Self>, offset: u64, size: u64) -> ClResult<Area> {
        require(self.is_buffer(), CL_INVALID_MEM_OBJECT)?;
        require(offset.checked_add(size).is_some_and(|end| end <= self.layout.size), CL_INVALID_VALUE)?;
        Ok(self.area(place::Kind::Buffer, Place { x: offset, ..Place::default() }, Extent::line(size)))
    }

    pub fn rect(self: &Arc<Self>, [x, y, z]: [u64; 3], pitches: Pitches, extent: Extent) -> ClResult<Area> {
        require(self.is_buffer(), CL_INVALID_MEM_OBJECT)?;
        let place = Place { x, y, z, row_pitch: pitches.row, slice_pitch: pitches.slice, ..Place::default() };
        require(
            place.byte_range(extent).is_some_and(|range| range.end <= self.layout.size),
            CL_INVALID_VALUE,
        )?;
        Ok(self.area(place::Kind::Rect, place, extent))
    }

    pub fn pipe_info(&self, name: cl_pipe_info) -> ClResult<Vec<u8>> {
        let Shape::Pipe(pipe) = &self.layout.shape else { return Err(CL_INVALID_MEM_OBJECT) };
        Ok(match name {
            CL_PIPE_PACKET_SIZE => value(pipe.packet_size),
            CL_PIPE_MAX_PACKETS => value(pipe.packets),
            CL_PIPE_PROPERTIES => Vec::new(),
            _ => return Err(CL_INVALID_VALUE),
        })
    }
}

fn is_aligned(offset: u64, device: &Device) -> bool {
    offset.is_multiple_of((device.info.number(CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8).max(1))
}

impl Area {
    /// Whether a copy between the two would read what it writes.
    pub(super) fn overlaps(&self, other: &Area) -> bool {
        if self.root.0 != other.root.0 {
            return false;
        }
        if self.image_format.is_some() {
            let (a, b, size) = (self.place.origin(), other.place.origin(), self.extent.array());
            return self.place.w == other.place.w && (0..3).all(|i| a[i].abs_diff(b[i]) < size[i]);
        }
        // The rows of each come in rising order, so one pass finds any that meet.
        let (mut ours, mut theirs) = (self.rows().peekable(), other.rows().peekable());
        while let (Some(&a), Some(&b)) = (ours.peek(), theirs.peek()) {
            if a.abs_diff(b) < self.extent.x {
                return true;
            }
            if a < b {
                ours.next()
            } else {
                theirs.next()
            };
        }
        false
    }

    /// Where each row starts in the root buffer.
    fn rows(&self) -> impl Iterator<Item = u64> {
        let rows = (0..self.extent.z).flat_map(|z| (0..self.extent.y).map(move |y| [0, y, z]));
        rows.filter_map(|row| {
            Some(self.root.1 + self.place.pitches().offset(self.place.moved(row).origin())?)
        })
    }
}

impl Describe for Memory {
    fn info(&self, name: u32) -> ClResult<Vec<u8>> {
        let layout = &self.layout;
        Ok(match name {
            CL_MEM_TYPE => value(self.memory_type()),
            CL_MEM_FLAGS => value(layout.flags),
            CL_MEM_SIZE => value(layout.size),
            CL_MEM_HOST_PTR => value(layout.host.map_or(0, HostPointer::address)),
            CL_MEM_MAP_COUNT => value(self.maps.count()),
            CL_MEM_REFERENCE_COUNT => value(self.handle.count()),
            CL_MEM_CONTEXT => value(self.context.handle().address()),
            CL_MEM_ASSOCIATED_MEMOBJECT => {
                value(layout.parent.as_ref().map_or(0, |parent| parent.handle.address()))
            }
            CL_MEM_OFFSET => value(layout.offset),
            CL_MEM_USES_SVM_POINTER => value(cl_bool::from(layout.svm.is_some())),
            CL_MEM_PROPERTIES => array(layout.properties.iter().copied()),
            _ => return Err(CL_INVALID_VALUE),
        })
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        if let Some(destructors) = self.destructors.take() {
            // Launches that have been sent may still use the object. Its parent and its context
            // must end after it, so the callbacks keep them.
            let (context, parent) = (self.context.clone(), self.layout.parent.clone());
            callbacks::destruct(move || {
                context.session().after_sent_work(context.remote.id, move || {
                    destructors();
                    drop((parent, context));
                });
            });
        }
    }
}
