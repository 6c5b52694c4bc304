//! Reads and writes: the commands for which the driver uses the worker's memory.

use std::ffi::c_void;

use bytes::Bytes;
use farcl_proto::place::Kind;
use farcl_proto::{ClResult, MAX_PAYLOAD, require};
use opencl_sys::*;

use super::staging::Space;
use super::{Area, Event, Order, Queue};

/// The host memory of a command that may still be running. It leaks unless it is finished.
pub struct Staged(Option<Contents>);

/// Drivers copy a write this small as they take it, so pinned memory gains nothing.
const SMALL_WRITE: usize = 16 << 10;

enum Contents {
    Source(#[allow(dead_code)] Bytes),
    Target(Vec<u8>),
    PinnedTarget(Space),
}

impl Staged {
    /// Call once the command has ended. Gives what a read brought.
    pub fn finish(mut self) -> Bytes {
        match self.0.take() {
            Some(Contents::Target(data)) => data.into(),
            Some(Contents::PinnedTarget(space)) => Bytes::from_owner(space),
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
        let pinned = self.staging.lock().take(self, area.bytes);
        let (host, target) = match pinned {
            Some(mut space) => (space.as_mut().as_mut_ptr(), Contents::PinnedTarget(space)),
            None => {
                let mut data = vec![0; area.bytes];
                (data.as_mut_ptr(), Contents::Target(data))
            }
        };
        // SAFETY: `host` has the area's size, and `Staged` keeps it until the command ends.
        let event = unsafe { self.read(area, host.cast(), order) }?;
        Ok((event, Staged(Some(target))))
    }

    pub fn start_write(
        &self,
        area: &Area,
        mut data: Bytes,
        order: &Order,
    ) -> ClResult<(Option<Event>, Staged)> {
        require(area.bytes == data.len(), CL_INVALID_VALUE)?;
        if let Some(mut space) =
            (data.len() > SMALL_WRITE).then(|| self.staging.lock().take(self, data.len())).flatten()
        {
            space.as_mut().copy_from_slice(&data);
            data = Bytes::from_owner(space);
        }
        // SAFETY: `data` has the area's size, and `Staged` keeps it until the command ends.
        let event = unsafe { self.write(area, data.as_ptr().cast(), order) }?;
        Ok((event, Staged(Some(Contents::Source(data)))))
    }

    /// # Safety
    /// `host` must have room for the packed area until the command ends.
    unsafe fn read(&self, area: &Area, host: *mut c_void, order: &Order) -> ClResult<Option<Event>> {
        self.check_area(area)?;
        let (queue, from, zero) = (self.handle.0, area.target(), [0; 3]);
        let (origin, region) = (area.origin.as_ptr(), area.region.as_ptr());
        // SAFETY: the area is within its object, and the caller vouches for `host`.
        order.run(|n, waits, event| unsafe {
            Ok(match area.kind {
                Kind::Buffer => cl!(clEnqueueReadBuffer(
                    queue,
                    from,
                    CL_FALSE,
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
                    CL_FALSE,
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
                    cl!(clEnqueueReadImage(
                        queue, from, CL_FALSE, origin, region, 0, 0, host, n, waits, event
                    ))
                }
                Kind::Svm => {
                    cl!(clEnqueueSVMMemcpy(queue, CL_FALSE, host, from, area.bytes, n, waits, event))
                }
            })
        })
    }

    /// # Safety
    /// `host` must hold the packed area until the command ends.
    unsafe fn write(&self, area: &Area, host: *const c_void, order: &Order) -> ClResult<Option<Event>> {
        self.check_area(area)?;
        let (queue, to, zero) = (self.handle.0, area.target(), [0; 3]);
        let (origin, region) = (area.origin.as_ptr(), area.region.as_ptr());
        // SAFETY: the area is within its object, and the caller vouches for `host`.
        order.run(|n, waits, event| unsafe {
            Ok(match area.kind {
                Kind::Buffer => cl!(clEnqueueWriteBuffer(
                    queue,
                    to,
                    CL_FALSE,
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
                    CL_FALSE,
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
                    CL_FALSE,
                    origin,
                    region,
                    0,
                    0,
                    host.cast_mut(),
                    n,
                    waits,
                    event
                )),
                Kind::Svm => cl!(clEnqueueSVMMemcpy(queue, CL_FALSE, to, host, area.bytes, n, waits, event)),
            })
        })
    }
}
