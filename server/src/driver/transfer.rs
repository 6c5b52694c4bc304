//! Reads and writes: the commands for which the driver uses the worker's memory.

use std::ffi::c_void;

use bytes::Bytes;
use farcl_proto::place::Kind;
use farcl_proto::{ClResult, MAX_PAYLOAD, require};
use opencl_sys::*;

use super::{Area, Event, Order, Queue};

/// The host memory of a command that may still be running. It leaks unless it is finished.
pub struct Staged(Option<Contents>);

enum Contents {
    Source(#[allow(dead_code)] Bytes),
    Target(Vec<u8>),
}

impl Staged {
    /// Call once the command has ended. Gives what a read brought.
    pub fn finish(mut self) -> Bytes {
        match self.0.take() {
            Some(Contents::Target(data)) => data.into(),
            _ => Bytes::new(),
        }
    }
}

impl Drop for Staged {
    fn drop(&mut self) {
        std::mem::forget(self.0.take());
    }
}

impl Queue {
    pub fn start_read(&self, area: &Area, order: &Order) -> ClResult<(Option<Event>, Staged)> {
        require(area.bytes <= MAX_PAYLOAD, CL_INVALID_VALUE)?;
        let mut data = vec![0; area.bytes];
        // SAFETY: `data` has the area's size, and `Staged` keeps it until the command ends.
        let event = unsafe { self.read(area, data.as_mut_ptr().cast(), CL_FALSE, order) }?;
        Ok((event, Staged(Some(Contents::Target(data)))))
    }

    pub fn start_write(&self, area: &Area, data: Bytes, order: &Order) -> ClResult<(Option<Event>, Staged)> {
        require(area.bytes == data.len(), CL_INVALID_VALUE)?;
        // SAFETY: `data` has the area's size, and `Staged` keeps it until the command ends.
        let event = unsafe { self.write(area, data.as_ptr().cast(), CL_FALSE, order) }?;
        Ok((event, Staged(Some(Contents::Source(data)))))
    }

    pub fn read_now(&self, area: &Area, data: &mut [u8]) -> ClResult<()> {
        require(area.bytes == data.len(), CL_INVALID_VALUE)?;
        // SAFETY: `data` has the area's size, and the call blocks.
        unsafe { self.read(area, data.as_mut_ptr().cast(), CL_TRUE, &Order::default()) }.map(drop)
    }

    pub fn write_now(&self, area: &Area, data: &[u8]) -> ClResult<()> {
        require(area.bytes == data.len(), CL_INVALID_VALUE)?;
        // SAFETY: `data` has the area's size, and the call blocks.
        unsafe { self.write(area, data.as_ptr().cast(), CL_TRUE, &Order::default()) }?;
        // NVIDIA's blocking write returns once it has staged the data, and other queues must see it.
        self.finish()
    }

    /// # Safety
    /// `host` must have room for the packed area until the command ends.
    unsafe fn read(
        &self,
        area: &Area,
        host: *mut c_void,
        block: cl_bool,
        order: &Order,
    ) -> ClResult<Option<Event>> {
        self.check_area(area)?;
        let (queue, from, zero) = (self.handle.0, area.target(), [0; 3]);
        let (origin, region) = (area.origin.as_ptr(), area.region.as_ptr());
        // SAFETY: the area is within its object, and the caller vouches for `host`.
        order.run(|n, waits, event| unsafe {
            Ok(match area.kind {
                Kind::Buffer => cl!(clEnqueueReadBuffer(
                    queue,
                    from,
                    block,
                    area.origin[0],
                    area.bytes,
                    host,
                    n,
                    waits,
                    event
                )),
                Kind::Rect => cl!(clEnqueueReadBufferRect(
                    queue,
                    from,
                    block,
                    origin,
                    zero.as_ptr(),
                    region,
                    area.row_pitch,
                    area.slice_pitch,
                    0,
                    0,
                    host,
                    n,
                    waits,
                    event
                )),
                Kind::Image => {
                    cl!(clEnqueueReadImage(queue, from, block, origin, region, 0, 0, host, n, waits, event))
                }
                Kind::Svm => cl!(clEnqueueSVMMemcpy(queue, block, host, from, area.bytes, n, waits, event)),
            })
        })
    }

    /// # Safety
    /// `host` must hold the packed area until the command ends.
    unsafe fn write(
        &self,
        area: &Area,
        host: *const c_void,
        block: cl_bool,
        order: &Order,
    ) -> ClResult<Option<Event>> {
        self.check_area(area)?;
        let (queue, to, zero) = (self.handle.0, area.target(), [0; 3]);
        let (origin, region) = (area.origin.as_ptr(), area.region.as_ptr());
        // SAFETY: the area is within its object, and the caller vouches for `host`.
        order.run(|n, waits, event| unsafe {
            Ok(match area.kind {
                Kind::Buffer => cl!(clEnqueueWriteBuffer(
                    queue,
                    to,
                    block,
                    area.origin[0],
                    area.bytes,
                    host,
                    n,
                    waits,
                    event
                )),
                Kind::Rect => cl!(clEnqueueWriteBufferRect(
                    queue,
                    to,
                    block,
                    origin,
                    zero.as_ptr(),
                    region,
                    area.row_pitch,
                    area.slice_pitch,
                    0,
                    0,
                    host,
                    n,
                    waits,
                    event
                )),
                Kind::Image => cl!(clEnqueueWriteImage(
                    queue,
                    to,
                    block,
                    origin,
                    region,
                    0,
                    0,
                    host.cast_mut(),
                    n,
                    waits,
                    event
                )),
                Kind::Svm => cl!(clEnqueueSVMMemcpy(queue, block, to, host, area.bytes, n, waits, event)),
            })
        })
    }
}
