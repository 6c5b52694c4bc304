use std::sync::Arc;

use farcl_proto::geometry::Pitches;
use farcl_proto::{self as pb, ClResult, Extent, Place, create_memory, place, require};
use opencl_sys::*;

use super::memory::{self, Layout, Shape};
use super::{Area, Context, Memory, value};
use crate::icd::handles::Object;
use crate::os::{HostBox, HostPointer};

pub struct Image {
    pub description: pb::NewImage,
    pub element: u64,
    /// The layout of its host memory, or of its buffer.
    pub pitches: Pitches,
    /// The row pitch of a 1D array in that layout, which may be less than the distance between layers.
    array_row_pitch: u64,
}

/// The arguments of `clCreateImage`. The pitches in `description` are the program's.
pub struct ImageRequest {
    pub properties: Vec<u64>,
    pub flags: cl_mem_flags,
    pub description: pb::NewImage,
    pub parent: Option<Arc<Memory>>,
    pub host: Option<HostPointer>,
}

impl Image {
    /// Host pitches as a program gives them. A 1D array's layers are rows, but lie a slice pitch apart.
    pub fn host_pitches(&self, row: u64, slice: u64, extent: Extent) -> Option<Pitches> {
        let row_bytes = extent.x.checked_mul(self.element)?;
        match self.description.image_type {
            CL_MEM_OBJECT_IMAGE1D_ARRAY => {
                let layer = Pitches::resolve(row, slice, row_bytes, 1)?.slice;
                Pitches::resolve(layer, 0, row_bytes, extent.y)
            }
            CL_MEM_OBJECT_IMAGE3D | CL_MEM_OBJECT_IMAGE2D_ARRAY => {
                Pitches::resolve(row, slice, row_bytes, extent.y)
            }
            _ => Pitches::resolve(row, 0, row_bytes, extent.y),
        }
    }

    /// The row and slice pitches that a program is told for this layout.
    pub fn told_pitches(&self, pitches: Pitches) -> [u64; 2] {
        match self.description.image_type {
            CL_MEM_OBJECT_IMAGE1D_ARRAY if pitches == self.pitches => [self.array_row_pitch, pitches.row],
            CL_MEM_OBJECT_IMAGE1D_ARRAY => [pitches.row, pitches.row],
            CL_MEM_OBJECT_IMAGE3D | CL_MEM_OBJECT_IMAGE2D_ARRAY => [pitches.row, pitches.slice],
            _ => [pitches.row, 0],
        }
    }

    pub fn has_slices(&self) -> bool {
        self.told_pitches(self.pitches)[1] != 0
    }
}

impl Memory {
    pub fn create_image(context: Arc<Context>, request: ImageRequest) -> ClResult<Arc<Self>> {
        let ImageRequest { properties, flags, mut description, parent, host } = request;
        require(context.most(CL_DEVICE_IMAGE_SUPPORT) != 0, CL_INVALID_OPERATION)?;
        // It is only meant for asking about formats, but drivers let it pass.
        let flags = flags & !CL_MEM_KERNEL_READ_AND_WRITE;
        memory::check_flags(flags)?;
        let element = description.element_size().ok_or(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR)?;
        description.coordinates().ok_or(CL_INVALID_IMAGE_DESCRIPTOR)?;
        memory::check_host_pointer(flags, host)?;
        let flags = parent.as_ref().map_or(Ok(flags), |parent| parent.inherit_flags(flags))?;
        let given = [description.row_pitch, description.slice_pitch];
        require(host.is_some() || parent.is_some() || given == [0, 0], CL_INVALID_IMAGE_DESCRIPTOR)?;
        require(given[0].is_multiple_of(element), CL_INVALID_IMAGE_DESCRIPTOR)?;
        if let Some(parent) = &parent {
            check_parent(&context, parent, &description, element)?;
            description.parent = parent.remote.id;
        } else {
            (description.row_pitch, description.slice_pitch) = (0, 0);
        }

        let extent = description.extent(0);
        extent.bytes(element).ok_or(CL_INVALID_IMAGE_SIZE)?;
        // The host memory of an image that is too large is rarely as large, so this comes before it is read.
        let fits = extent
            .array()
            .into_iter()
            .zip(limits(description.image_type))
            .all(|(size, limit)| size <= limit.map_or(1, |name| context.most(name)));
        require(fits, CL_INVALID_IMAGE_SIZE)?;
        let array_row_pitch =
            if flags & CL_MEM_USE_HOST_PTR == 0 { 0 } else { given[0] }.max(extent.x * element);
        let mut image =
            Image { description, element, pitches: Pitches { row: 0, slice: 0 }, array_row_pitch };
        let given = image.host_pitches(given[0], given[1], extent).ok_or(CL_INVALID_IMAGE_DESCRIPTOR)?;
        image.pitches = match parent.as_ref().map(|parent| &parent.layout.shape) {
            Some(Shape::Image(other)) => other.pitches,
            None if flags & CL_MEM_USE_HOST_PTR == 0 => image.host_pitches(0, 0, extent).unwrap_or(given),
            _ => given,
        };
        // An empty image has no contents, and the driver will say what is wrong with it.
        let contents = host.and_then(|host| HostBox::new(host, given, extent, element));
        require(contents.is_some() || host.is_none() || extent.is_empty(), CL_INVALID_IMAGE_SIZE)?;
        let contents =
            contents.filter(|_| !extent.is_empty()).map(|host| (place::Kind::Image, extent, element, host));

        let pb::NewImage {
            image_type,
            channel_order,
            channel_type,
            mip_levels,
            row_pitch,
            parent: parent_id,
            ..
        } = description;
        let format = [image_type, channel_order, channel_type, mip_levels].map(u64::from);
        let shape = [&format[..], &extent.array(), &[flags, row_pitch, parent_id]].concat();
        let size = image.pitches.slice.saturating_mul(extent.z);
        let host = parent
            .as_ref()
            .map_or(host.filter(|_| flags & CL_MEM_USE_HOST_PTR != 0), |parent| parent.layout.host);
        let layout = Layout { host, parent, properties, ..Layout::new(Shape::Image(image), flags, size) };
        Self::create(context, layout, create_memory::Kind::Image(description), contents, Some(&shape))
    }

    pub fn image(&self) -> ClResult<&Image> {
        if let Shape::Image(image) = &self.layout.shape { Ok(image) } else { Err(CL_INVALID_MEM_OBJECT) }
    }

    pub fn pixels(self: &Arc<Self>, [x, y, z, w]: [u64; 4], extent: Extent) -> ClResult<Area> {
        let (Image { description, element, .. }, place) =
            (self.image()?, Place { x, y, z, w, ..Place::default() });
        require(description.contains(&place, extent), CL_INVALID_VALUE)?;
        let image_format =
            Some([description.image_type, description.channel_order, description.channel_type]);
        Ok(Area { element: *element, image_format, ..self.area(place::Kind::Image, place, extent) })
    }

    pub fn image_info(&self, name: cl_image_info) -> ClResult<Vec<u8>> {
        let image @ Image { description, .. } = self.image()?;
        let only = |types: &[cl_mem_object_type], size: u64| {
            value(if types.contains(&description.image_type) { size } else { 0 })
        };
        Ok(match name {
            CL_IMAGE_FORMAT => value([description.channel_order, description.channel_type]),
            CL_IMAGE_ELEMENT_SIZE => value(image.element),
            CL_IMAGE_ROW_PITCH => value(image.told_pitches(image.pitches)[0]),
            CL_IMAGE_SLICE_PITCH => value(image.told_pitches(image.pitches)[1]),
            CL_IMAGE_WIDTH => value(description.width),
            CL_IMAGE_HEIGHT => only(
                &[CL_MEM_OBJECT_IMAGE2D, CL_MEM_OBJECT_IMAGE2D_ARRAY, CL_MEM_OBJECT_IMAGE3D],
                description.height,
            ),
            CL_IMAGE_DEPTH => only(&[CL_MEM_OBJECT_IMAGE3D], description.depth),
            CL_IMAGE_ARRAY_SIZE => {
                only(&[CL_MEM_OBJECT_IMAGE1D_ARRAY, CL_MEM_OBJECT_IMAGE2D_ARRAY], description.array_size)
            }
            CL_IMAGE_BUFFER => {
                value(self.layout.parent.as_ref().map_or(0, |parent| parent.handle().address()))
            }
            CL_IMAGE_NUM_MIP_LEVELS => value(description.mip_levels),
            CL_IMAGE_NUM_SAMPLES => value(0u32),
            _ => return Err(CL_INVALID_VALUE),
        })
    }
}

/// The device queries that bound an image's extent.
fn limits(image_type: cl_mem_object_type) -> [Option<cl_device_info>; 3] {
    let [width, height, layers] =
        [CL_DEVICE_IMAGE2D_MAX_WIDTH, CL_DEVICE_IMAGE2D_MAX_HEIGHT, CL_DEVICE_IMAGE_MAX_ARRAY_SIZE].map(Some);
    match image_type {
        CL_MEM_OBJECT_IMAGE1D_BUFFER => [Some(CL_DEVICE_IMAGE_MAX_BUFFER_SIZE), None, None],
        CL_MEM_OBJECT_IMAGE1D_ARRAY => [width, layers, None],
        CL_MEM_OBJECT_IMAGE3D => {
            [CL_DEVICE_IMAGE3D_MAX_WIDTH, CL_DEVICE_IMAGE3D_MAX_HEIGHT, CL_DEVICE_IMAGE3D_MAX_DEPTH].map(Some)
        }
        _ => [width, height, layers],
    }
}

/// Checks what the driver cannot, since its buffer has no host pointer.
fn check_parent(context: &Context, parent: &Memory, image: &pb::NewImage, element: u64) -> ClResult<()> {
    context.require_same(&parent.context).map_err(|_| CL_INVALID_IMAGE_DESCRIPTOR)?;
    let flat = image.image_type == CL_MEM_OBJECT_IMAGE2D;
    require(
        flat || (image.image_type == CL_MEM_OBJECT_IMAGE1D_BUFFER && parent.is_buffer()),
        CL_INVALID_IMAGE_DESCRIPTOR,
    )?;
    let alignment = (context.most(CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT) * element).max(1);
    let misaligned = parent.layout.host.is_some_and(|host| !host.address().is_multiple_of(alignment));
    require(!(flat && parent.is_buffer() && misaligned), CL_INVALID_IMAGE_FORMAT_DESCRIPTOR)
}
