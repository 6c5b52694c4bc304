use std::ffi::c_void;

use rustix::mm::{self, MapFlags, ProtFlags};

use super::HostPointer;

/// Below this size, memory comes from the heap, which has its pages already.
const SMALL: usize = 1 << 20;

#[derive(Clone, Copy)]
#[repr(align(4096))]
struct Page(#[allow(dead_code)] [u8; 4096]);

/// Zeroed pages. Many of them cost nothing until they are touched.
pub struct Mapping {
    start: usize,
    length: usize,
    heap: Option<Vec<Page>>,
}

impl Mapping {
    pub fn new(length: u64) -> Option<Self> {
        let length = length.max(1) as usize;
        if length >= SMALL {
            return Self::map(0, length, MapFlags::empty());
        }
        let mut pages = vec![Page([0; 4096]); length.div_ceil(size_of::<Page>())];
        Some(Self { start: pages.as_mut_ptr() as usize, length, heap: Some(pages) })
    }

    /// The pages that hold these addresses, if none of them is in use.
    pub fn at(address: u64, length: u64) -> Option<Self> {
        let start = address as usize / rustix::param::page_size() * rustix::param::page_size();
        let length = (address.checked_add(length)? as usize) - start;
        // Kernels before 4.17 take the address as a hint.
        Self::map(start, length, MapFlags::FIXED_NOREPLACE).filter(|mapping| mapping.start == start)
    }

    fn map(start: usize, length: usize, flags: MapFlags) -> Option<Self> {
        let (access, flags) =
            (ProtFlags::READ | ProtFlags::WRITE, flags | MapFlags::PRIVATE | MapFlags::NORESERVE);
        // SAFETY: without MAP_FIXED, no existing memory is replaced.
        let start = unsafe { mm::mmap_anonymous(start as *mut c_void, length, access, flags) }.ok()?;
        Some(Self { start: start as usize, length, heap: None })
    }

    /// Whoever uses the pointer must keep the mapping.
    pub fn pointer(&self) -> HostPointer {
        HostPointer(self.start)
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        if self.heap.is_none() {
            // SAFETY: these are the pages that `map` made. It cannot fail for them.
            let _ = unsafe { mm::munmap(self.start as *mut c_void, self.length) };
        }
    }
}
