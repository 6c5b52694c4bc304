use farcl_proto::query::Subject;
use farcl_proto::{ClResult, NewImage, require};
use opencl_sys::*;

use super::args::{In, Out, Ref, answer, enumerate};
use super::memory::no_properties;
use crate::core::{Context, ImageRequest, Memory};
use crate::icd::handles;
use crate::icd::shim::Raw;
use crate::os::HostPointer;

/// A `cl_image_format`: the channel order and the channel type.
type Format = [u32; 2];

fn finish(
    context: Ref<Context>,
    format: In<Format>,
    request: impl FnOnce() -> ClResult<ImageRequest>,
) -> ClResult<Raw> {
    let context = context.get()?;
    let [channel_order, channel_type] = format.read().ok_or(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR)?;
    let mut request = request()?;
    request.description = NewImage { channel_order, channel_type, ..request.description };
    Ok(handles::retain(&Memory::create_image(context, request)?))
}

pub fn create(
    context: Ref<Context>,
    flags: cl_mem_flags,
    format: In<Format>,
    description: In<cl_image_desc>,
    host: HostPointer,
) -> ClResult<Raw> {
    create_with_properties(context, In::NULL, flags, format, description, host)
}

pub fn create_with_properties(
    context: Ref<Context>,
    properties: In<u64>,
    flags: cl_mem_flags,
    format: In<Format>,
    description: In<cl_image_desc>,
    host: HostPointer,
) -> ClResult<Raw> {
    finish(context, format, || {
        let given =
            description.read().filter(|given| given.num_samples == 0).ok_or(CL_INVALID_IMAGE_DESCRIPTOR)?;
        let description = NewImage {
            image_type: given.image_type,
            width: given.image_width as u64,
            height: given.image_height as u64,
            depth: given.image_depth as u64,
            array_size: given.image_array_size as u64,
            row_pitch: given.image_row_pitch as u64,
            slice_pitch: given.image_slice_pitch as u64,
            mip_levels: given.num_mip_levels,
            ..NewImage::default()
        };
        let parent = (!given.buffer.is_null()).then(|| handles::find(given.buffer as usize)).transpose();
        let parent = parent.map_err(|_| CL_INVALID_IMAGE_DESCRIPTOR)?;
        Ok(ImageRequest {
            properties: no_properties(properties)?,
            flags,
            description,
            parent,
            host: host.non_null(),
        })
    })
}

/// The constructors of OpenCL 1.0 have no descriptor to blame.
fn create_legacy(
    context: Ref<Context>,
    flags: cl_mem_flags,
    format: In<Format>,
    description: NewImage,
    host: HostPointer,
) -> ClResult<Raw> {
    let request =
        ImageRequest { properties: Vec::new(), flags, description, parent: None, host: host.non_null() };
    finish(context, format, || Ok(request))
        .map_err(|status| if status == CL_INVALID_IMAGE_DESCRIPTOR { CL_INVALID_IMAGE_SIZE } else { status })
}

pub fn create_2d(
    context: Ref<Context>,
    flags: cl_mem_flags,
    format: In<Format>,
    width: u64,
    height: u64,
    row_pitch: u64,
    host: HostPointer,
) -> ClResult<Raw> {
    let description =
        NewImage { image_type: CL_MEM_OBJECT_IMAGE2D, width, height, row_pitch, ..NewImage::default() };
    create_legacy(context, flags, format, description, host)
}

pub fn create_3d(
    context: Ref<Context>,
    flags: cl_mem_flags,
    format: In<Format>,
    width: u64,
    height: u64,
    depth: u64,
    row_pitch: u64,
    slice_pitch: u64,
    host: HostPointer,
) -> ClResult<Raw> {
    let image_type = CL_MEM_OBJECT_IMAGE3D;
    create_legacy(
        context,
        flags,
        format,
        NewImage { image_type, width, height, depth, row_pitch, slice_pitch, ..NewImage::default() },
        host,
    )
}

pub fn formats(
    context: Ref<Context>,
    flags: cl_mem_flags,
    image_type: cl_mem_object_type,
    room: cl_uint,
    out: Out<Format>,
    count: Out<cl_uint>,
) -> ClResult<()> {
    let context = context.get()?;
    require(out.is_null() || room != 0, CL_INVALID_VALUE)?;
    let mut formats: Vec<Format> =
        bytemuck::pod_collect_to_vec(&context.ask(Subject::ImageFormats, image_type, flags)?);
    // The others belong to extensions that are reported as absent.
    formats.retain(|&[order, channel_type]| farcl_proto::image::element_size(order, channel_type).is_some());
    enumerate(&formats, room, out, count);
    Ok(())
}

pub fn info(
    image: Ref<Memory>,
    name: cl_image_info,
    room: usize,
    out: Out<u8>,
    size: Out<usize>,
) -> ClResult<()> {
    answer(&image.get()?.image_info(name)?, room, out, size)
}

/// The origin of a region. That of a mipmapped image with three coordinates has a fourth number, its level.
pub(super) fn origin(image: &Memory, origin: In<u64>) -> ClResult<[u64; 4]> {
    let (description, [x, y, z]) = (&image.image()?.description, origin.triple()?);
    let has_fourth = description.mip_levels > 1 && description.coordinates() == Some(3);
    Ok([x, y, z, if has_fourth { origin.items(4)[3] } else { 0 }])
}
