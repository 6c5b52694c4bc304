//! Coarse-grained shared virtual memory: the same addresses in the program and on the device.
//!
//! CPU drivers take small allocations from the malloc heap, where the two processes' addresses
//! collide. So the worker allocates large arenas, this process reserves the same pages, and
//! allocations are carved out here. Data moves on map and unmap.

use std::collections::BTreeMap;
use std::sync::Arc;

use farcl_proto::command::Kind;
use farcl_proto::{self as pb, ClResult, Extent, Place, ids, place, require};
use opencl_sys::*;
use parking_lot::Mutex;

use super::map::{self, Maps, View};
use super::memory::DEVICE_ACCESS;
use super::{Area, Context, Event, Operation, Order, Queue};
use crate::os::{HostBox, HostPointer, Mapping};
use crate::session::{Direction, Keep, Remote, Work};

const ARENA_SIZE: u64 = 64 << 20;
/// The size of the largest OpenCL type.
const MIN_ALIGNMENT: u64 = 128;
const MAX_ALIGNMENT: u64 = 1 << 20;
const MAX_COLLISIONS: usize = 16;

struct Arena {
    remote: Remote,
    _pages: Mapping,
    start: u64,
    end: u64,
}

struct Allocation {
    arena: Arc<Arena>,
    size: u64,
}

#[derive(Default)]
struct State {
    /// The shared arenas. A large allocation has one of its own, which goes with it.
    arenas: Vec<Arc<Arena>>,
    /// By address.
    allocations: BTreeMap<u64, Allocation>,
}

#[derive(Default)]
pub struct Heap {
    state: Mutex<State>,
    maps: Maps,
}

impl State {
    /// Finds room after an arena's last allocation, or else in its first gap that is large enough.
    fn find_room(&self, arena: &Arena, size: u64, alignment: u64) -> Option<u64> {
        let fits =
            |from: u64, to: u64| Some(from.next_multiple_of(alignment)).filter(|start| start + size <= to);
        let taken =
            self.allocations.range(arena.start..arena.end).map(|(&start, taken)| (start, start + taken.size));
        fits(taken.clone().next_back().map_or(arena.start, |(_, end)| end), arena.end).or_else(|| {
            let gaps_start = [arena.start].into_iter().chain(taken.clone().map(|(_, end)| end));
            gaps_start.zip(taken).find_map(|(from, (to, _))| fits(from, to))
        })
    }
}

impl Heap {
    /// The allocation that has this address, with its end.
    fn find(&self, address: u64) -> Option<(Arc<Arena>, u64)> {
        let state = self.state.lock();
        let (start, allocation) = state.allocations.range(..=address).next_back()?;
        Some((allocation.arena.clone(), start + allocation.size)).filter(|(_, end)| address < *end)
    }

    pub fn contains(&self, address: u64) -> bool {
        self.find(address).is_some()
    }

    /// Bytes that lie within one allocation.
    pub fn area(&self, address: u64, size: u64) -> ClResult<Area> {
        let (arena, _) =
            self.find(address).filter(|(_, end)| size <= end - address).ok_or(CL_INVALID_VALUE)?;
        let place =
            Place { kind: place::Kind::Svm.into(), memory: arena.remote.id, x: address, ..Place::default() };
        Ok(Area {
            place,
            extent: Extent::line(size),
            element: 1,
            root: (place.memory, 0),
            owner: arena,
            image_format: None,
        })
    }

    pub fn free(&self, address: u64) {
        let freed = self.state.lock().allocations.remove(&address);
        drop(freed);
    }

    pub fn map(
        &self,
        queue: &Arc<Queue>,
        flags: cl_map_flags,
        pointer: HostPointer,
        size: u64,
        order: Order,
    ) -> ClResult<Option<Arc<Event>>> {
        map::check_flags(flags)?;
        require(size != 0, CL_INVALID_VALUE)?;
        let (area, host) =
            (self.area(pointer.address(), size)?, HostBox::line(pointer, size).ok_or(CL_INVALID_VALUE)?);
        self.maps.map(queue, CL_COMMAND_SVM_MAP, View { area, pointer, host, memory: None }, flags, order)
    }

    pub fn unmap(
        &self,
        queue: &Arc<Queue>,
        pointer: HostPointer,
        order: Order,
    ) -> ClResult<Option<Arc<Event>>> {
        self.maps.unmap(queue, CL_COMMAND_SVM_UNMAP, self.area(pointer.address(), 0)?.owner, pointer, order)
    }
}

impl Drop for Heap {
    /// What the program has not freed stays, as with a native driver: a kernel may still use it.
    fn drop(&mut self) {
        std::mem::forget(std::mem::take(&mut self.state.get_mut().allocations));
    }
}

impl Context {
    pub fn require_svm(&self) -> ClResult<()> {
        require(self.most(CL_DEVICE_SVM_CAPABILITIES) != 0, CL_INVALID_OPERATION)
    }

    pub fn allocate_svm(&self, flags: cl_svm_mem_flags, size: u64, alignment: u64) -> ClResult<u64> {
        self.require_svm()?;
        require(flags & !DEVICE_ACCESS == 0 && flags.count_ones() <= 1, CL_INVALID_VALUE)?;
        require((1..=self.most(CL_DEVICE_MAX_MEM_ALLOC_SIZE)).contains(&size), CL_INVALID_BUFFER_SIZE)?;
        require(alignment.count_ones() <= 1 && alignment <= MAX_ALIGNMENT, CL_INVALID_VALUE)?;
        // A buffer on the allocation needs the device's alignment.
        let natural = (self.most(CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8).clamp(MIN_ALIGNMENT, MAX_ALIGNMENT);
        let (shared, mut fresh) = (size <= ARENA_SIZE / 4, None);
        loop {
            let mut state = self.svm.state.lock();
            let candidates = if shared { &state.arenas[..] } else { fresh.as_slice() };
            let room = |arena: &Arc<Arena>| {
                Some((arena.clone(), state.find_room(arena, size, alignment.max(natural))?))
            };
            if let Some((arena, address)) = candidates.iter().rev().find_map(room) {
                state.allocations.insert(address, Allocation { arena, size });
                return Ok(address);
            }
            drop(state);
            // The driver's own alignment nearly always does; if not, the second arena has slack.
            let slack = if fresh.is_some() { alignment.max(natural) } else { 0 };
            let arena = self.new_arena(if shared { ARENA_SIZE } else { size + slack })?;
            if shared { self.svm.state.lock().arenas.push(arena) } else { fresh = Some(arena) }
        }
    }

    fn new_arena(&self, size: u64) -> ClResult<Arc<Arena>> {
        // An arena whose addresses are taken here is held, so that the driver offers others.
        let mut collisions = Vec::new();
        while collisions.len() < MAX_COLLISIONS {
            let remote = Remote::new(self.session(), ids::Kind::Arena);
            let start = self
                .session()
                .call(Kind::CreateArena(pb::CreateArena { id: remote.id, context: self.remote.id, size }))?
                .number;
            match Mapping::at(start, size) {
                Some(pages) => {
                    return Ok(Arc::new(Arena { remote, _pages: pages, start, end: start + size }));
                }
                None => collisions.push(remote),
            }
        }
        Err(CL_OUT_OF_HOST_MEMORY)
    }

    /// `clEnqueueSVMMemcpy`, where either pointer may be ordinary host memory.
    pub fn svm_copy(&self, to: HostPointer, from: HostPointer, size: u64) -> ClResult<Operation<'_>> {
        require(to.address().abs_diff(from.address()) >= size, CL_MEM_COPY_OVERLAP)?;
        if size == 0 {
            return Ok(Operation::nothing(CL_COMMAND_SVM_MEMCPY));
        }
        let area = |pointer: HostPointer| {
            self.svm.contains(pointer.address()).then(|| self.svm.area(pointer.address(), size)).transpose()
        };
        let host = |pointer| HostBox::line(pointer, size).ok_or(CL_INVALID_VALUE);
        Ok(match (area(to)?, area(from)?) {
            (Some(to), Some(from)) => Operation::copy(self, from, to)?,
            (Some(to), None) => Operation::transfer(CL_COMMAND_SVM_MEMCPY, Direction::Up, to, host(from)?),
            (None, Some(from)) => {
                Operation::transfer(CL_COMMAND_SVM_MEMCPY, Direction::Down, from, host(to)?)
            }
            (None, None) => {
                let (to, from) = (host(to)?, host(from)?);
                let copy = move || require(to.scatter(&from.lend()), CL_INVALID_VALUE);
                Operation::new(CL_COMMAND_SVM_MEMCPY, Work::Host(Box::new(copy)), Keep::new())
            }
        })
    }
}
