//! Copies and fills, for a queue or for a command buffer.

use std::sync::Arc;

use farcl_proto::{ClResult, require};
use opencl_sys::*;

use super::args::In;
use super::command_buffer::recordable;
use super::transfer::rect_pitches;
use crate::core::{Area, Memory};

fn pixels(image: &Arc<Memory>, origin: In<u64>, region: In<u64>) -> ClResult<Area> {
    image.pixels(super::image::origin(image, origin)?, region.extent()?)
}

fn image_and_buffer(
    image: &Arc<Memory>,
    origin: In<u64>,
    region: In<u64>,
    buffer: &Arc<Memory>,
    offset: u64,
) -> ClResult<(Area, Area)> {
    let is_its_own = image.layout.parent.as_ref().is_some_and(|parent| Arc::ptr_eq(parent, buffer));
    require(
        buffer.is_buffer() && !(is_its_own && image.memory_type() == CL_MEM_OBJECT_IMAGE1D_BUFFER),
        CL_INVALID_MEM_OBJECT,
    )?;
    let pixels = pixels(image, origin, region)?;
    let bytes = buffer.bytes(offset, pixels.extent.bytes(pixels.element).ok_or(CL_INVALID_VALUE)?)?;
    Ok((pixels, bytes))
}

pub(super) fn fill_pattern<'a>(pattern: In<u8>, size: usize) -> ClResult<&'a [u8]> {
    require(size.is_power_of_two() && size <= 128, CL_INVALID_VALUE)?;
    pattern.bytes(size).ok_or(CL_INVALID_VALUE)
}

recordable! {
    fn buffer(queue, from: Ref<Memory>, to: Ref<Memory>, from_offset: u64, to_offset: u64, size: u64) {
        let (from, to) = (from.usable_in(queue)?, to.usable_in(queue)?);
        Operation::copy(&queue.context, from.bytes(from_offset, size)?, to.bytes(to_offset, size)?)
    }
}

recordable! {
    fn rect(queue, from: Ref<Memory>, to: Ref<Memory>, from_origin: In<u64>, to_origin: In<u64>, region: In<u64>, from_row_pitch: u64, from_slice_pitch: u64, to_row_pitch: u64, to_slice_pitch: u64) {
        let (from, to, extent) = (from.usable_in(queue)?, to.usable_in(queue)?, region.extent()?);
        let pitches = [rect_pitches(from_row_pitch, from_slice_pitch, extent)?, rect_pitches(to_row_pitch, to_slice_pitch, extent)?];
        let both_differ = pitches[0].row != pitches[1].row && pitches[0].slice != pitches[1].slice;
        require(!(Arc::ptr_eq(&from, &to) && both_differ), CL_INVALID_VALUE)?;
        Operation::copy(&queue.context, from.rect(from_origin.triple()?, pitches[0], extent)?, to.rect(to_origin.triple()?, pitches[1], extent)?)
    }
}

recordable! {
    fn image(queue, from: Ref<Memory>, to: Ref<Memory>, from_origin: In<u64>, to_origin: In<u64>, region: In<u64>) {
        let (from, to) = (from.usable_in(queue)?, to.usable_in(queue)?);
        require(from.image_info(CL_IMAGE_FORMAT)? == to.image_info(CL_IMAGE_FORMAT)?, CL_IMAGE_FORMAT_MISMATCH)?;
        Operation::copy(&queue.context, pixels(&from, from_origin, region)?, pixels(&to, to_origin, region)?)
    }
}

recordable! {
    fn image_to_buffer(queue, image: Ref<Memory>, buffer: Ref<Memory>, origin: In<u64>, region: In<u64>, offset: u64) {
        let (image, buffer) = image_and_buffer(&image.usable_in(queue)?, origin, region, &buffer.usable_in(queue)?, offset)?;
        Operation::copy(&queue.context, image, buffer)
    }
}

recordable! {
    fn buffer_to_image(queue, buffer: Ref<Memory>, image: Ref<Memory>, offset: u64, origin: In<u64>, region: In<u64>) {
        let (image, buffer) = image_and_buffer(&image.usable_in(queue)?, origin, region, &buffer.usable_in(queue)?, offset)?;
        Operation::copy(&queue.context, buffer, image)
    }
}

recordable! {
    fn fill_buffer(queue, buffer: Ref<Memory>, pattern: In<u8>, pattern_size: usize, offset: u64, size: u64) {
        let area = buffer.usable_in(queue)?.bytes(offset, size)?;
        Operation::fill(&queue.context, area, fill_pattern(pattern, pattern_size)?)
    }
}

recordable! {
    fn fill_image(queue, image: Ref<Memory>, colour: In<u8>, origin: In<u64>, region: In<u64>) {
        let image = image.usable_in(queue)?;
        // A depth image's colour is one float.
        let length = if image.image()?.description.channel_order == CL_DEPTH { 4 } else { 16 };
        let mut colour = colour.bytes(length).ok_or(CL_INVALID_VALUE)?.to_vec();
        colour.resize(16, 0);
        Operation::fill(&queue.context, pixels(&image, origin, region)?, &colour)
    }
}
