//! Host memory for a queue's transfers.
//!
//! A discrete GPU copies several times faster, and with far less delay, to and from memory that its
//! driver has pinned. A mapped `CL_MEM_ALLOC_HOST_PTR` buffer is how OpenCL asks for that.

use std::sync::Arc;
use std::{ptr, slice};

use farcl_proto::{ClResult, check, info};
use opencl_sys::*;

use super::{Memory, Queue};

const SLAB: usize = 1 << 20;
/// Pinning takes a millisecond, which a queue that is hardly used would not earn back.
const USES_BEFORE_PINNING: u32 = 3;

struct Slab {
    address: usize,
    buffer: Memory,
    queue: Queue,
}

impl Slab {
    fn new(owner: &Queue) -> ClResult<Self> {
        // The owner's own commands would hold up a blocking map.
        let queue = Queue::new(owner.context.clone(), owner.device.clone(), &[])?;
        let buffer = Memory::buffer(owner.context.clone(), CL_MEM_ALLOC_HOST_PTR, SLAB as u64, &[])?;
        let flags = CL_MAP_READ | CL_MAP_WRITE;
        // SAFETY: the handles are live, and the region is the whole buffer.
        let mapped = unsafe {
            create!(clEnqueueMapBuffer(
                queue.handle.0,
                buffer.handle.0,
                CL_TRUE,
                flags,
                0,
                SLAB,
                0,
                ptr::null(),
                ptr::null_mut()
            ))
        }?;
        Ok(Self { address: mapped.0 as usize, buffer, queue })
    }

    fn unmap(&self) -> ClResult<()> {
        let (queue, buffer, address) = (self.queue.handle.0, self.buffer.handle.0, self.address as *mut _);
        // SAFETY: the address is the one that the map gave, and no `Space` is left in it.
        check(unsafe {
            cl!(clEnqueueUnmapMemObject(queue, buffer, address, 0, ptr::null(), ptr::null_mut()))
        })
    }
}

impl Drop for Slab {
    fn drop(&mut self) {
        // Nothing can be done about a failure.
        let _ = self.unmap();
    }
}

/// Hands out a slab from its start, and starts over when all of it is back.
#[derive(Default)]
pub struct Staging {
    slab: Option<Arc<Slab>>,
    taken: usize,
    uses: u32,
}

impl Staging {
    /// None if the device gains nothing from pinned memory, or there is none to spare.
    pub fn take(&mut self, queue: &Queue, length: usize) -> Option<Space> {
        self.uses = self.uses.saturating_add(1);
        if self.uses == USES_BEFORE_PINNING {
            let discrete = queue
                .device
                .info(CL_DEVICE_HOST_UNIFIED_MEMORY)
                .is_ok_and(|unified| info::number(&unified) == 0);
            self.slab = discrete.then(|| Slab::new(queue).ok().map(Arc::new)).flatten();
        }
        let slab = self.slab.as_mut()?;
        let start = if Arc::get_mut(slab).is_some() { 0 } else { self.taken };
        self.taken = Some(start + length.next_multiple_of(256)).filter(|&end| end <= SLAB)?;
        Some(Space { address: slab.address + start, length, _slab: slab.clone() })
    }
}

/// A part of a slab that nothing else has.
pub struct Space {
    address: usize,
    length: usize,
    _slab: Arc<Slab>,
}

impl AsRef<[u8]> for Space {
    fn as_ref(&self) -> &[u8] {
        // SAFETY: the bytes are mapped while the slab lives, and are this space's alone.
        unsafe { slice::from_raw_parts(self.address as *const u8, self.length) }
    }
}

impl AsMut<[u8]> for Space {
    fn as_mut(&mut self) -> &mut [u8] {
        // SAFETY: as above.
        unsafe { slice::from_raw_parts_mut(self.address as *mut u8, self.length) }
    }
}
