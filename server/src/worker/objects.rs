//! A session's objects, by the ids that the client gave them.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use farcl_proto::ids::Kind;
use farcl_proto::{ClResult, Extent, Place, place, require};
use opencl_sys::*;
use parking_lot::{Mutex, RwLock};
use rustc_hash::FxHashMap;

use super::kernel::BoundKernel;
use crate::driver::{
    Area, Arena, CommandBuffer, Context, Device, Memory, Platform, Program, Queue, Sampler, Storage,
};

/// Objects of one kind. An id whose creation failed keeps the error, and gives it to each use.
pub struct Table<T> {
    kind: Kind,
    invalid: cl_int,
    entries: FxHashMap<u64, ClResult<T>>,
}

impl<T> Table<T> {
    fn new(kind: Kind, invalid: cl_int) -> Self {
        Self { kind, invalid, entries: FxHashMap::default() }
    }

    pub fn insert(&mut self, id: u64, created: ClResult<T>) -> ClResult<()> {
        require(Kind::of(id) == Some(self.kind), self.invalid)?;
        let Entry::Vacant(entry) = self.entries.entry(id) else { return Err(self.invalid) };
        entry.insert(created).as_ref().map(drop).map_err(|&status| status)
    }

    pub fn get(&self, id: u64) -> ClResult<&T> {
        self.entries.get(&id).ok_or(self.invalid)?.as_ref().map_err(|&status| status)
    }

    pub fn get_mut(&mut self, id: u64) -> ClResult<&mut T> {
        self.entries.get_mut(&id).ok_or(self.invalid)?.as_mut().map_err(|status| *status)
    }

    pub fn remove(&mut self, id: u64) -> Option<T> {
        self.entries.remove(&id)?.ok()
    }
}

impl<T> Table<Arc<T>> {
    pub fn share(&self, id: u64) -> ClResult<Arc<T>> {
        self.get(id).cloned()
    }
}

/// A context, and the idle queues that lanes have made in it.
pub struct ContextEntry {
    pub context: Arc<Context>,
    pub side_queues: Mutex<Vec<Queue>>,
}

/// The objects that lanes use too.
pub struct Shared {
    pub platforms: FxHashMap<u64, Platform>,
    pub root_devices: FxHashMap<u64, Arc<Device>>,
    pub sub_devices: RwLock<Table<Arc<Device>>>,
    pub contexts: RwLock<Table<Arc<ContextEntry>>>,
    pub memories: RwLock<Table<Arc<Memory>>>,
    pub arenas: RwLock<Table<Arc<Arena>>>,
}

impl Default for Shared {
    fn default() -> Self {
        Self {
            platforms: FxHashMap::default(),
            root_devices: FxHashMap::default(),
            sub_devices: Table::new(Kind::SubDevice, CL_INVALID_DEVICE).into(),
            contexts: Table::new(Kind::Context, CL_INVALID_CONTEXT).into(),
            memories: Table::new(Kind::Memory, CL_INVALID_MEM_OBJECT).into(),
            arenas: Table::new(Kind::Arena, CL_INVALID_VALUE).into(),
        }
    }
}

impl Shared {
    pub fn device(&self, id: u64) -> ClResult<Arc<Device>> {
        self.root_devices
            .get(&id)
            .map_or_else(|| self.sub_devices.read().share(id), |device| Ok(device.clone()))
    }

    pub fn devices(&self, ids: &[u64]) -> ClResult<Vec<Arc<Device>>> {
        ids.iter().map(|&id| self.device(id)).collect()
    }

    pub fn context(&self, id: u64) -> ClResult<Arc<Context>> {
        Ok(self.contexts.read().get(id)?.context.clone())
    }

    pub fn memory(&self, id: u64) -> ClResult<Arc<Memory>> {
        self.memories.read().share(id)
    }

    pub fn area(&self, place: Option<Place>, extent: Option<Extent>) -> ClResult<Area> {
        let (place, extent) = place.zip(extent).ok_or(CL_INVALID_VALUE)?;
        let storage = match place.kind() {
            place::Kind::Svm => Storage::Arena(self.arenas.read().share(place.memory)?),
            _ => Storage::Memory(self.memory(place.memory)?),
        };
        Area::new(storage, place, extent)
    }
}

/// The objects that a kernel's argument can name.
pub struct Resources {
    pub shared: Arc<Shared>,
    pub queues: Table<Arc<Queue>>,
    pub samplers: Table<Arc<Sampler>>,
}

pub struct Objects {
    pub resources: Resources,
    pub programs: Table<Arc<Program>>,
    pub kernels: Table<BoundKernel>,
    pub command_buffers: Table<CommandBuffer>,
}

impl Objects {
    pub fn new(shared: Arc<Shared>) -> Self {
        Self {
            resources: Resources {
                shared,
                queues: Table::new(Kind::Queue, CL_INVALID_COMMAND_QUEUE),
                samplers: Table::new(Kind::Sampler, CL_INVALID_SAMPLER),
            },
            programs: Table::new(Kind::Program, CL_INVALID_PROGRAM),
            kernels: Table::new(Kind::Kernel, CL_INVALID_KERNEL),
            command_buffers: Table::new(Kind::CommandBuffer, CL_INVALID_COMMAND_BUFFER_KHR),
        }
    }

    pub fn shared(&self) -> &Shared {
        &self.resources.shared
    }

    /// An unknown id is no error: a program that was never built has no object here.
    pub fn release(&mut self, id: u64) {
        let Resources { shared, queues, samplers } = &mut self.resources;
        match Kind::of(id) {
            Some(Kind::SubDevice) => drop(take(&shared.sub_devices, id)),
            Some(Kind::Context) => drop(take(&shared.contexts, id)),
            Some(Kind::Memory) => drop(take(&shared.memories, id)),
            Some(Kind::Arena) => drop(take(&shared.arenas, id)),
            Some(Kind::Queue) => drop(queues.remove(id)),
            Some(Kind::Sampler) => drop(samplers.remove(id)),
            Some(Kind::Program) => drop(self.programs.remove(id)),
            Some(Kind::Kernel) => drop(self.kernels.remove(id)),
            Some(Kind::CommandBuffer) => drop(self.command_buffers.remove(id)),
            Some(Kind::Platform | Kind::Device | Kind::Event) | None => {}
        }
    }
}

/// Lets go of the lock before the caller drops the object, which may take the driver a while.
fn take<T>(table: &RwLock<Table<T>>, id: u64) -> Option<T> {
    table.write().remove(id)
}
