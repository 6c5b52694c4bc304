//! cl_khr_command_buffer

use std::ffi::{CStr, c_void};
use std::ptr;
use std::sync::Arc;

use farcl_proto::place::Kind;
use farcl_proto::{ClResult, Property, check, command_buffer};
use opencl_sys::*;

use super::api::{Handle, list, property_list};
use super::{Event, Order, Queue, Work};

pub struct CommandBuffer {
    handle: Handle,
    queue: Arc<Queue>,
    /// Whether every recording function takes a list of properties.
    has_properties: bool,
}

/// Calls one of the extension's functions, whose type is that of the arguments.
macro_rules! call {
    ($queue:expr, $name:expr, ($($argument:expr),*)) => {{
        let function: unsafe extern "C" fn($(infer!($argument)),*) -> _ = $queue.device.platform.extension($name)?;
        function($($argument),*)
    }};
}

macro_rules! infer {
    ($argument:expr) => {
        _
    };
}

impl CommandBuffer {
    pub fn new(queue: Arc<Queue>, properties: &[Property]) -> ClResult<Self> {
        let version =
            queue.device.extension_version(command_buffer::EXTENSION).ok_or(CL_INVALID_OPERATION)?;
        let properties =
            property_list(properties, &[CL_COMMAND_BUFFER_FLAGS_KHR as u32]).map_err(|_| CL_INVALID_VALUE)?;
        let (queues, properties, mut status) = (&raw const queue.handle.0, list::<_, u64>(&properties), 0);
        // SAFETY: the arguments have the extension's types, and the list is null or terminated.
        let handle =
            unsafe { call!(queue, c"clCreateCommandBufferKHR", (1u32, queues, properties, &raw mut status)) };
        Ok(Self {
            handle: Handle::created(handle, status)?,
            queue,
            has_properties: command_buffer::has_properties(version),
        })
    }

    fn call_plain(&self, name: &CStr) -> ClResult<()> {
        // SAFETY: the functions named here take just the live command buffer.
        check(unsafe { call!(self.queue, name, (self.handle.0)) })
    }

    pub fn finalize(&self) -> ClResult<()> {
        self.call_plain(c"clFinalizeCommandBufferKHR")
    }

    pub(super) fn enqueue(&self, queue: &Queue, order: &Order) -> ClResult<Option<Event>> {
        let queues = &raw const queue.handle.0;
        // SAFETY: the arguments have the extension's types, and the handles are live.
        order.run(|n, waits, event| unsafe {
            Ok(call!(queue, c"clEnqueueCommandBufferKHR", (1u32, queues, self.handle.0, n, waits, event)))
        })
    }

    /// Gives the command's sync point.
    pub fn record(&self, work: &Work<'_>, sync_points: &[u32]) -> ClResult<u32> {
        let (buffer, null, mut point) = (self.handle.0, ptr::null_mut::<c_void>(), 0u32);
        let (n, waits, out) = (sync_points.len() as u32, list::<_, u32>(sync_points), &raw mut point);
        macro_rules! record {
            ($name:expr $(, $argument:expr)*) => {
                if self.has_properties {
                    call!(self.queue, $name, (buffer, null, null, $($argument,)* n, waits, out, null))
                } else {
                    call!(self.queue, $name, (buffer, null, $($argument,)* n, waits, out, null))
                }
            };
        }
        // SAFETY: the arguments have the types of this version of the extension, the areas are within
        // their objects, and a pattern's length is checked.
        check(unsafe {
            match work {
                Work::Barrier => record!(c"clCommandBarrierWithWaitListKHR"),
                Work::Launch(kernel, range) => {
                    let (kernel, dimensions, [offset, global, local]) =
                        (kernel.handle.0, range.dimensions, range.pointers());
                    // This one has had its list of properties in every version.
                    let name = c"clCommandNDRangeKernelKHR";
                    call!(
                        self.queue,
                        name,
                        (buffer, null, null, kernel, dimensions, offset, global, local, n, waits, out, null)
                    )
                }
                Work::Copy(from, to) => {
                    self.queue.check_area(from).and(self.queue.check_area(to))?;
                    let (source, target, region) = (from.target(), to.target(), from.region.as_ptr());
                    let (a, b) = (from.origin.as_ptr(), to.origin.as_ptr());
                    match (from.kind, to.kind) {
                        (Kind::Buffer, Kind::Buffer) => {
                            record!(c"clCommandCopyBufferKHR", source, target, *a, *b, from.bytes)
                        }
                        (Kind::Rect, Kind::Rect) => record!(
                            c"clCommandCopyBufferRectKHR",
                            source,
                            target,
                            a,
                            b,
                            region,
                            from.row_pitch,
                            from.slice_pitch,
                            to.row_pitch,
                            to.slice_pitch
                        ),
                        (Kind::Image, Kind::Image) => {
                            record!(c"clCommandCopyImageKHR", source, target, a, b, region)
                        }
                        (Kind::Image, Kind::Buffer) => {
                            record!(c"clCommandCopyImageToBufferKHR", source, target, a, region, *b)
                        }
                        (Kind::Buffer, Kind::Image) => {
                            record!(
                                c"clCommandCopyBufferToImageKHR",
                                source,
                                target,
                                *a,
                                b,
                                to.region.as_ptr()
                            )
                        }
                        (Kind::Svm, Kind::Svm) => {
                            record!(c"clCommandSVMMemcpyKHR", target, source, from.bytes)
                        }
                        _ => CL_INVALID_VALUE,
                    }
                }
                Work::Fill(area, pattern) => {
                    self.queue.check_area(area).and(area.check_pattern(pattern))?;
                    let aligned: Vec<u128> = bytemuck::pod_collect_to_vec(pattern);
                    let (target, length, pattern) = (area.target(), pattern.len(), aligned.as_ptr());
                    match area.kind {
                        Kind::Buffer => record!(
                            c"clCommandFillBufferKHR",
                            target,
                            pattern,
                            length,
                            area.origin[0],
                            area.bytes
                        ),
                        Kind::Image => record!(
                            c"clCommandFillImageKHR",
                            target,
                            pattern,
                            area.origin.as_ptr(),
                            area.region.as_ptr()
                        ),
                        Kind::Svm => record!(c"clCommandSVMMemFillKHR", target, pattern, length, area.bytes),
                        Kind::Rect => CL_INVALID_VALUE,
                    }
                }
                Work::Marker | Work::Migrate(..) | Work::CommandBuffer(_) => CL_INVALID_VALUE,
            }
        })?;
        Ok(point)
    }
}

impl Drop for CommandBuffer {
    fn drop(&mut self) {
        // Nothing can be done about a failure.
        let _ = self.call_plain(c"clReleaseCommandBufferKHR");
    }
}
