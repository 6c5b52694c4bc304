//! The handles that programs hold, and their OpenCL reference counts.
//!
//! A handle is the address of a cell that points to the dispatch table. Cells are never freed, so a
//! loader can follow a stale handle and get an error. An object lives while its count is above zero
//! or another object needs it, and its handle is valid for just as long.

use std::any::Any;
use std::collections::VecDeque;
use std::sync::{Arc, Weak};

use farcl_proto::ClResult;
use opencl_sys::cl_icd::_cl_icd_dispatch;
use opencl_sys::cl_int;
use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::dispatch::TABLE;
use super::shim::Raw;
use crate::session::callbacks;

/// A cell rests for this many releases before it names another object.
const RESTING_CELLS: usize = 4096;

pub trait Object: Any + Send + Sync {
    /// The error for a handle that is not one of these.
    const INVALID: cl_int;

    fn handle(&self) -> &Handle;

    /// Root devices and platforms have no count.
    fn is_counted(&self) -> bool {
        true
    }
}

struct Entry {
    object: Weak<dyn Any + Send + Sync>,
    count: u32,
    /// Set while the count is above zero.
    owned: Option<Arc<dyn Any + Send + Sync>>,
}

struct Registry {
    entries: FxHashMap<usize, Entry>,
    resting: VecDeque<usize>,
}

static REGISTRY: Mutex<Registry> =
    Mutex::new(Registry { entries: FxHashMap::with_hasher(FxBuildHasher), resting: VecDeque::new() });

pub struct Handle(usize);

impl Handle {
    pub fn address(&self) -> usize {
        self.0
    }

    /// The program's own references. An object that only others keep alive shows one.
    pub fn count(&self) -> u32 {
        REGISTRY.lock().entries.get(&self.0).map_or(1, |entry| entry.count.max(1))
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        let mut registry = REGISTRY.lock();
        registry.entries.remove(&self.0);
        registry.resting.push_back(self.0);
    }
}

/// Makes an object with a new handle, which the program does not hold yet.
pub fn register<T: Object>(make: impl FnOnce(Handle) -> T) -> Arc<T> {
    let rested = {
        let resting = &mut REGISTRY.lock().resting;
        if resting.len() > RESTING_CELLS { resting.pop_front() } else { None }
    };
    let cell = rested.unwrap_or_else(|| Box::into_raw(Box::<&_cl_icd_dispatch>::new(&TABLE)) as usize);
    let object = Arc::new(make(Handle(cell)));
    REGISTRY
        .lock()
        .entries
        .insert(cell, Entry { object: Arc::downgrade(&object) as _, count: 0, owned: None });
    object
}

/// Any number may be looked up: nothing is read through it.
pub fn find<T: Object>(address: usize) -> ClResult<Arc<T>> {
    let object = REGISTRY.lock().entries.get(&address).and_then(|entry| entry.object.upgrade());
    object.and_then(|object| object.downcast().ok()).ok_or(T::INVALID)
}

/// Gives the program one more reference.
pub fn retain<T: Object>(object: &Arc<T>) -> Raw {
    let address = object.handle().0;
    if let Some(entry) = REGISTRY.lock().entries.get_mut(&address).filter(|_| object.is_counted()) {
        entry.count = entry.count.saturating_add(1);
        entry.owned.get_or_insert_with(|| object.clone());
    }
    address as Raw
}

pub fn release<T: Object>(object: Arc<T>) -> ClResult<()> {
    if object.is_counted() {
        let mut registry = REGISTRY.lock();
        let entry = registry.entries.get_mut(&object.handle().0).ok_or(T::INVALID)?;
        entry.count = entry.count.checked_sub(1).ok_or(T::INVALID)?;
        // This is never the last reference, since `object` is one.
        entry.owned.take_if(|_| entry.count == 0);
    }
    callbacks::release(object);
    Ok(())
}
