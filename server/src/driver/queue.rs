use std::ffi::CStr;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use farcl_proto::place::Kind;
use farcl_proto::{ClResult, Property, check, require};
use opencl_sys::cl_function_types::clCreateCommandQueueWithProperties_t;
use opencl_sys::cl_icd::_cl_icd_dispatch;
use opencl_sys::*;
use parking_lot::Mutex;

use super::api::{Handle, list, property_list};
use super::staging::Staging;
use super::{Area, CommandBuffer, Context, Device, Event, Kernel, Memory, Range};

pub struct Queue {
    pub(super) handle: Handle,
    pub context: Arc<Context>,
    pub device: Arc<Device>,
    flags: AtomicU64,
    pub(super) staging: Mutex<Staging>,
}

release_on_drop!(Queue, clReleaseCommandQueue);

/// A command that touches no host memory.
pub enum Work<'a> {
    Launch(&'a Kernel, Range),
    Copy(Area, Area),
    Fill(Area, &'a [u8]),
    Marker,
    Barrier,
    Migrate(Vec<Arc<Memory>>, cl_mem_migration_flags),
    CommandBuffer(&'a CommandBuffer),
}

/// What a command waits for, and whether it needs an event: making one costs a GPU
/// nearly as much as a small launch.
#[derive(Default)]
pub struct Order {
    pub waits: Vec<Arc<Event>>,
    pub wants_event: bool,
}

impl Order {
    /// Makes a call with the three arguments that end every `clEnqueue*`.
    pub(super) fn run(
        &self,
        call: impl FnOnce(cl_uint, *const cl_event, *mut cl_event) -> ClResult<cl_int>,
    ) -> ClResult<Option<Event>> {
        let waits: Vec<Handle> = self.waits.iter().map(|event| event.handle).collect();
        let mut event = ptr::null_mut();
        let out = if self.wants_event { &raw mut event } else { ptr::null_mut() };
        check(call(waits.len() as u32, list(&waits), out)?)?;
        self.wants_event.then(|| Ok(Event { handle: Handle::created(event, 0)? })).transpose()
    }
}

impl Queue {
    pub fn new(context: Arc<Context>, device: Arc<Device>, properties: &[Property]) -> ClResult<Self> {
        const KHR_FUNCTION: &CStr = c"clCreateCommandQueueWithPropertiesKHR";
        let allowed =
            [CL_QUEUE_PROPERTIES, CL_QUEUE_SIZE, CL_QUEUE_PRIORITY_KHR as u32, CL_QUEUE_THROTTLE_KHR as u32];
        let words = property_list(properties, &allowed).map_err(|_| CL_INVALID_VALUE)?;
        let named = |property: &&Property| property.name == CL_QUEUE_PROPERTIES.into();
        let flags = properties.iter().find(named).map_or(0, |property| property.value);
        let (owner, target) = (context.handle.0, device.handle.0);
        // SAFETY: the handles are live, the list is terminated and holds only numbers, and the
        // extension's function has the type of the core one.
        let handle = unsafe {
            if properties.iter().all(|property| named(&property)) && flags & CL_QUEUE_ON_DEVICE == 0 {
                create!(clCreateCommandQueue(owner, target, flags))
            } else if device.platform.has_version_2() {
                create!(clCreateCommandQueueWithProperties(owner, target, list(&words)))
            } else {
                let create: clCreateCommandQueueWithProperties_t = device.platform.extension(KHR_FUNCTION)?;
                let mut status = 0;
                Handle::created(
                    create.ok_or(CL_INVALID_VALUE)?(owner, target, list(&words), &raw mut status),
                    status,
                )
            }
        }?;
        Ok(Self { handle, context, device, flags: flags.into(), staging: Mutex::default() })
    }

    pub fn in_order(&self) -> bool {
        self.flags.load(Relaxed) & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0
    }

    pub fn profiles(&self) -> bool {
        self.flags.load(Relaxed) & CL_QUEUE_PROFILING_ENABLE != 0
    }

    pub fn on_device(&self) -> bool {
        self.flags.load(Relaxed) & CL_QUEUE_ON_DEVICE != 0
    }

    pub fn info(&self, name: u32) -> ClResult<Vec<u8>> {
        info!(clGetCommandQueueInfo(self.handle.0, name))
    }

    pub fn change_flags(&self, flags: cl_command_queue_properties, enable: bool) -> ClResult<()> {
        // SAFETY: a handle starts with its driver's dispatch table. The slot is read here because PoCL
        // leaves it null, and a loader would jump there.
        check(unsafe {
            let change = (**self.handle.0.cast::<*const _cl_icd_dispatch>()).clSetCommandQueueProperty;
            change.ok_or(CL_INVALID_OPERATION)?(self.handle.0, flags, enable.into(), &mut 0)
        })?;
        if enable {
            self.flags.fetch_or(flags, Relaxed)
        } else {
            self.flags.fetch_and(!flags, Relaxed)
        };
        Ok(())
    }

    pub fn make_default(&self) -> ClResult<()> {
        // SAFETY: the handles are live.
        check(unsafe {
            cl!(clSetDefaultDeviceCommandQueue(self.context.handle.0, self.device.handle.0, self.handle.0))
        })
    }

    pub fn flush(&self) -> ClResult<()> {
        // SAFETY: the handle is live.
        check(unsafe { cl!(clFlush(self.handle.0)) })
    }

    pub fn finish(&self) -> ClResult<()> {
        // SAFETY: the handle is live.
        check(unsafe { cl!(clFinish(self.handle.0)) })
    }

    pub(super) fn check_area(&self, area: &Area) -> ClResult<()> {
        require(Arc::ptr_eq(area.context(), &self.context), CL_INVALID_CONTEXT)
    }

    pub fn enqueue(&self, work: &Work<'_>, order: &Order) -> ClResult<Option<Event>> {
        let queue = self.handle.0;
        match work {
            Work::Copy(from, to) => self.copy(from, to, order),
            Work::Fill(area, pattern) => self.fill(area, pattern, order),
            Work::CommandBuffer(buffer) => buffer.enqueue(self, order),
            // SAFETY: `Range` has null or one size for each dimension.
            Work::Launch(kernel, range) => order.run(|n, waits, event| unsafe {
                let (kernel, [offset, global, local]) = (kernel.handle.0, range.pointers());
                Ok(cl!(clEnqueueNDRangeKernel(
                    queue,
                    kernel,
                    range.dimensions,
                    offset,
                    global,
                    local,
                    n,
                    waits,
                    event
                )))
            }),
            // SAFETY: `run` passes a valid wait list.
            Work::Marker => order.run(|n, waits, event| unsafe {
                Ok(cl!(clEnqueueMarkerWithWaitList(queue, n, waits, event)))
            }),
            // SAFETY: `run` passes a valid wait list.
            Work::Barrier => order.run(|n, waits, event| unsafe {
                Ok(cl!(clEnqueueBarrierWithWaitList(queue, n, waits, event)))
            }),
            // SAFETY: the objects are live.
            Work::Migrate(memories, flags) => order.run(|n, waits, event| unsafe {
                let handles: Vec<Handle> = memories.iter().map(|memory| memory.handle).collect();
                Ok(cl!(clEnqueueMigrateMemObjects(
                    queue,
                    handles.len() as u32,
                    list(&handles),
                    *flags,
                    n,
                    waits,
                    event
                )))
            }),
        }
    }

    fn copy(&self, from: &Area, to: &Area, order: &Order) -> ClResult<Option<Event>> {
        self.check_area(from).and(self.check_area(to))?;
        let (queue, source, target) = (self.handle.0, from.target(), to.target());
        let (a, b) = (from.origin.as_ptr(), to.origin.as_ptr());
        // SAFETY: both areas are within their objects.
        order.run(|n, waits, event| unsafe {
            let (region, [offset_a, offset_b]) = (from.region.as_ptr(), [from.origin[0], to.origin[0]]);
            Ok(match (from.kind, to.kind) {
                (Kind::Buffer, Kind::Buffer) => {
                    cl!(clEnqueueCopyBuffer(
                        queue, source, target, offset_a, offset_b, from.bytes, n, waits, event
                    ))
                }
                (Kind::Rect, Kind::Rect) => cl!(clEnqueueCopyBufferRect(
                    queue,
                    source,
                    target,
                    a,
                    b,
                    region,
                    from.row_pitch,
                    from.slice_pitch,
                    to.row_pitch,
                    to.slice_pitch,
                    n,
                    waits,
                    event
                )),
                (Kind::Image, Kind::Image) => {
                    cl!(clEnqueueCopyImage(queue, source, target, a, b, region, n, waits, event))
                }
                (Kind::Image, Kind::Buffer) => {
                    cl!(clEnqueueCopyImageToBuffer(
                        queue, source, target, a, region, offset_b, n, waits, event
                    ))
                }
                (Kind::Buffer, Kind::Image) => {
                    cl!(clEnqueueCopyBufferToImage(
                        queue,
                        source,
                        target,
                        offset_a,
                        b,
                        to.region.as_ptr(),
                        n,
                        waits,
                        event
                    ))
                }
                (Kind::Svm, Kind::Svm) => {
                    cl!(clEnqueueSVMMemcpy(queue, CL_FALSE, target, source, from.bytes, n, waits, event))
                }
                _ => CL_INVALID_VALUE,
            })
        })
    }

    fn fill(&self, area: &Area, pattern: &[u8], order: &Order) -> ClResult<Option<Event>> {
        self.check_area(area).and(area.check_pattern(pattern))?;
        // Drivers load a colour as one aligned vector.
        let aligned: Vec<u128> = bytemuck::pod_collect_to_vec(pattern);
        let (queue, target, length, pattern) =
            (self.handle.0, area.target(), pattern.len(), aligned.as_ptr().cast());
        // SAFETY: the area is within its object, and the driver copies the pattern, whose length is checked.
        order.run(|n, waits, event| unsafe {
            let (origin, region) = (area.origin.as_ptr(), area.region.as_ptr());
            Ok(match area.kind {
                Kind::Buffer => cl!(clEnqueueFillBuffer(
                    queue,
                    target,
                    pattern,
                    length,
                    area.origin[0],
                    area.bytes,
                    n,
                    waits,
                    event
                )),
                Kind::Image => {
                    cl!(clEnqueueFillImage(queue, target, pattern, origin, region, n, waits, event))
                }
                Kind::Svm => {
                    cl!(clEnqueueSVMMemFill(queue, target, pattern, length, area.bytes, n, waits, event))
                }
                Kind::Rect => CL_INVALID_VALUE,
            })
        })
    }
}
