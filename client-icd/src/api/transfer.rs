//! Reads and writes, which differ only in their direction.

use farcl_proto::geometry::Pitches;
use farcl_proto::{ClResult, Extent};
use opencl_sys::*;

use super::args::{In, Out, Ref};
use super::enqueue::{Waits, submit};
use crate::core::{Memory, Operation, Queue};
use crate::icd::shim::Raw;
use crate::os::{HostBox, HostPointer};
use crate::session::Direction;

pub const UP: bool = true;
pub const DOWN: bool = false;

/// The direction, if the object allows it, and the command's type.
fn permit<const WRITE: bool>(
    memory: &Memory,
    read: cl_command_type,
    write: cl_command_type,
) -> ClResult<(Direction, cl_command_type)> {
    let chosen = if WRITE { (Direction::Up, write) } else { (Direction::Down, read) };
    memory.check_host_access(chosen.0).map(|()| chosen)
}

pub(super) fn rect_pitches(row: u64, slice: u64, extent: Extent) -> ClResult<Pitches> {
    Pitches::resolve(row, slice, extent.x, extent.y)
        .filter(|pitches| pitches.slice % pitches.row == 0)
        .ok_or(CL_INVALID_VALUE)
}

pub fn buffer<const WRITE: bool>(
    queue: Ref<Queue>,
    buffer: Ref<Memory>,
    blocking: cl_bool,
    offset: u64,
    size: u64,
    host: HostPointer,
    count: cl_uint,
    waits: Waits,
    event: Out<Raw>,
) -> ClResult<()> {
    let queue = queue.host_queue()?;
    let buffer = buffer.usable_in(&queue)?;
    let area = buffer.bytes(offset, size)?;
    let host = host.non_null().and_then(|host| HostBox::line(host, size)).ok_or(CL_INVALID_VALUE)?;
    let (direction, command_type) =
        permit::<WRITE>(&buffer, CL_COMMAND_READ_BUFFER, CL_COMMAND_WRITE_BUFFER)?;
    submit(
        &queue,
        Operation::transfer(command_type, direction, area, host).doubted_if_empty(&queue.context, size),
        blocking,
        count,
        waits,
        event,
    )
}

pub fn rect<const WRITE: bool>(
    queue: Ref<Queue>,
    buffer: Ref<Memory>,
    blocking: cl_bool,
    buffer_origin: In<u64>,
    host_origin: In<u64>,
    region: In<u64>,
    buffer_row_pitch: u64,
    buffer_slice_pitch: u64,
    host_row_pitch: u64,
    host_slice_pitch: u64,
    host: HostPointer,
    count: cl_uint,
    waits: Waits,
    event: Out<Raw>,
) -> ClResult<()> {
    let queue = queue.host_queue()?;
    let (buffer, extent) = (buffer.usable_in(&queue)?, region.extent()?);
    let area = buffer.rect(
        buffer_origin.triple()?,
        rect_pitches(buffer_row_pitch, buffer_slice_pitch, extent)?,
        extent,
    )?;
    let pitches = rect_pitches(host_row_pitch, host_slice_pitch, extent)?;
    let start =
        host.non_null().zip(pitches.offset(host_origin.triple()?)).map(|(host, offset)| host.offset(offset));
    let host = start.and_then(|start| HostBox::new(start, pitches, extent, 1)).ok_or(CL_INVALID_VALUE)?;
    let (direction, command_type) =
        permit::<WRITE>(&buffer, CL_COMMAND_READ_BUFFER_RECT, CL_COMMAND_WRITE_BUFFER_RECT)?;
    submit(&queue, Operation::transfer(command_type, direction, area, host), blocking, count, waits, event)
}

pub fn image<const WRITE: bool>(
    queue: Ref<Queue>,
    image: Ref<Memory>,
    blocking: cl_bool,
    origin: In<u64>,
    region: In<u64>,
    row_pitch: u64,
    slice_pitch: u64,
    host: HostPointer,
    count: cl_uint,
    waits: Waits,
    event: Out<Raw>,
) -> ClResult<()> {
    let queue = queue.host_queue()?;
    let image = image.usable_in(&queue)?;
    let area = image.pixels(super::image::origin(&image, origin)?, region.extent()?)?;
    let pitches = image.image()?.host_pitches(row_pitch, slice_pitch, area.extent);
    let host = host
        .non_null()
        .zip(pitches)
        .and_then(|(host, pitches)| HostBox::new(host, pitches, area.extent, area.element));
    let (direction, command_type) = permit::<WRITE>(&image, CL_COMMAND_READ_IMAGE, CL_COMMAND_WRITE_IMAGE)?;
    submit(
        &queue,
        Operation::transfer(command_type, direction, area, host.ok_or(CL_INVALID_VALUE)?),
        blocking,
        count,
        waits,
        event,
    )
}
