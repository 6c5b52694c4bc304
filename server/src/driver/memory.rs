use std::ffi::c_void;
use std::ptr;
use std::sync::Arc;

use farcl_proto::{self as pb, ClResult, Extent, geometry::Pitches, info, require};
use opencl_sys::*;

use super::Context;
use super::api::{API, Handle};

/// The flags that a client may give. The others would make the driver follow a pointer,
/// or keep the worker from moving data.
const FLAGS: cl_mem_flags = CL_MEM_READ_WRITE
    | CL_MEM_WRITE_ONLY
    | CL_MEM_READ_ONLY
    | CL_MEM_ALLOC_HOST_PTR
    | CL_MEM_KERNEL_READ_AND_WRITE;

pub(super) enum Shape {
    Buffer { size: u64 },
    Image { image: pb::NewImage, element: u64 },
    Pipe,
}

pub struct Memory {
    pub(super) handle: Handle,
    pub(super) shape: Shape,
    pub(super) context: Arc<Context>,
    /// The parent or the arena that holds its bytes.
    _storage: Option<Arc<dyn Send + Sync>>,
}

release_on_drop!(Memory, clReleaseMemObject);

/// The flags and the host pointer that give an object of `size` bytes its initial `data`.
fn contents(flags: cl_mem_flags, data: &[u8], size: u64) -> ClResult<(cl_mem_flags, *mut c_void)> {
    require(flags & !FLAGS == 0, CL_INVALID_VALUE)?;
    if data.is_empty() {
        return Ok((flags, ptr::null_mut()));
    }
    require(data.len() as u64 == size, CL_INVALID_HOST_PTR)?;
    Ok((flags | CL_MEM_COPY_HOST_PTR, data.as_ptr().cast_mut().cast()))
}

impl Memory {
    pub fn buffer(context: Arc<Context>, flags: cl_mem_flags, size: u64, data: &[u8]) -> ClResult<Self> {
        let (flags, host) = contents(flags, data, size)?;
        // SAFETY: `host` is null or has `size` bytes, which the driver copies.
        let handle = unsafe { create!(clCreateBuffer(context.handle.0, flags, size as usize, host)) }?;
        Ok(Self { handle, shape: Shape::Buffer { size }, context, _storage: None })
    }

    pub fn svm_buffer(arena: Arc<Arena>, flags: cl_mem_flags, address: u64, size: u64) -> ClResult<Self> {
        require(flags & !FLAGS == 0 && arena.contains(address, size), CL_INVALID_VALUE)?;
        let (context, flags) = (arena.context.clone(), flags | CL_MEM_USE_HOST_PTR);
        // SAFETY: the bytes lie in the arena, which the buffer keeps.
        let handle = unsafe {
            create!(clCreateBuffer(context.handle.0, flags, size as usize, address as *mut c_void))
        }?;
        Ok(Self { handle, shape: Shape::Buffer { size }, context, _storage: Some(arena) })
    }

    pub fn sub_buffer(parent: Arc<Memory>, flags: cl_mem_flags, origin: u64, size: u64) -> ClResult<Self> {
        let Shape::Buffer { size: whole } = parent.shape else { return Err(CL_INVALID_MEM_OBJECT) };
        require(
            flags & !FLAGS == 0 && origin.checked_add(size).is_some_and(|end| end <= whole),
            CL_INVALID_VALUE,
        )?;
        let region = cl_buffer_region { origin: origin as usize, size: size as usize };
        let (kind, region) = (CL_BUFFER_CREATE_TYPE_REGION, (&raw const region).cast());
        // SAFETY: the parent is live, and `region` is what this kind takes.
        let handle = unsafe { create!(clCreateSubBuffer(parent.handle.0, flags, kind, region)) }?;
        Ok(Self {
            handle,
            shape: Shape::Buffer { size },
            context: parent.context.clone(),
            _storage: Some(parent),
        })
    }

    pub fn image(
        context: Arc<Context>,
        flags: cl_mem_flags,
        image: pb::NewImage,
        parent: Option<Arc<Memory>>,
        data: &[u8],
    ) -> ClResult<Self> {
        let element = image.element_size().ok_or(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR)?;
        image.coordinates().ok_or(CL_INVALID_IMAGE_DESCRIPTOR)?;
        let extent = image.extent(0);
        let (flags, host) = contents(flags, data, extent.bytes(element).ok_or(CL_INVALID_IMAGE_SIZE)?)?;
        let pitched = image.row_pitch != 0 || image.slice_pitch != 0;
        match parent.as_ref().map(|parent| &parent.shape) {
            None => require(!pitched, CL_INVALID_IMAGE_DESCRIPTOR)?,
            Some(_) if !data.is_empty() => return Err(CL_INVALID_VALUE),
            Some(Shape::Buffer { size }) => {
                require(
                    span(&image, extent, element).is_some_and(|span| span <= *size),
                    CL_INVALID_IMAGE_SIZE,
                )?;
            }
            Some(Shape::Image { image: other, element: theirs }) => {
                require(other.extent(0) == extent && *theirs == element, CL_INVALID_IMAGE_FORMAT_DESCRIPTOR)?;
            }
            Some(Shape::Pipe) => return Err(CL_INVALID_IMAGE_DESCRIPTOR),
        }
        let format = cl_image_format {
            image_channel_order: image.channel_order,
            image_channel_data_type: image.channel_type,
        };
        let description = cl_image_desc {
            image_type: image.image_type,
            image_width: image.width as usize,
            image_height: image.height as usize,
            image_depth: image.depth as usize,
            image_array_size: image.array_size as usize,
            image_row_pitch: image.row_pitch as usize,
            image_slice_pitch: image.slice_pitch as usize,
            num_mip_levels: image.mip_levels,
            num_samples: 0,
            buffer: parent.as_ref().map_or(ptr::null_mut(), |parent| parent.handle.0),
        };
        // SAFETY: `host` is null or holds the whole image, packed, and a parent is large enough.
        let handle = unsafe {
            create!(clCreateImage(context.handle.0, flags, &raw const format, &raw const description, host))
        }?;
        let memory = Self {
            handle,
            shape: Shape::Image { image, element },
            context,
            _storage: parent.map(|p| p as _),
        };
        // Transfers are sized by our figure, so the driver must have the same.
        let theirs = info!(clGetImageInfo(handle.0, CL_IMAGE_ELEMENT_SIZE))?;
        require(info::number(&theirs) == element, CL_IMAGE_FORMAT_NOT_SUPPORTED)?;
        Ok(memory)
    }

    pub fn pipe(context: Arc<Context>, flags: cl_mem_flags, pipe: pb::NewPipe) -> ClResult<Self> {
        // SAFETY: the context is live, and the rest are numbers.
        let handle = unsafe {
            create!(clCreatePipe(context.handle.0, flags, pipe.packet_size, pipe.packets, ptr::null()))
        }?;
        Ok(Self { handle, shape: Shape::Pipe, context, _storage: None })
    }
}

fn span(image: &pb::NewImage, extent: Extent, element: u64) -> Option<u64> {
    let row_bytes = extent.x.checked_mul(element)?;
    Pitches::resolve(image.row_pitch, 0, row_bytes, extent.y)?.span(row_bytes, extent)
}

/// Shared virtual memory that the client divides among its allocations.
pub struct Arena {
    pub address: u64,
    size: u64,
    pub(super) context: Arc<Context>,
}

impl Arena {
    pub fn new(context: Arc<Context>, size: u64) -> ClResult<Self> {
        // SAFETY: the context is live, and the rest are numbers.
        let address =
            unsafe { cl!(clSVMAlloc(context.handle.0, CL_MEM_READ_WRITE, size as usize, 0)) } as u64;
        require(address != 0, CL_MEM_OBJECT_ALLOCATION_FAILURE)?;
        Ok(Self { address, size, context })
    }

    pub fn contains(&self, address: u64, size: u64) -> bool {
        address
            .checked_sub(self.address)
            .and_then(|start| start.checked_add(size))
            .is_some_and(|end| end <= self.size)
    }
}

impl Drop for Arena {
    fn drop(&mut self) {
        if let Some(free) = API.clSVMFree {
            // SAFETY: the arena owns the allocation.
            unsafe { free(self.context.handle.0, self.address as *mut c_void) };
        }
    }
}
