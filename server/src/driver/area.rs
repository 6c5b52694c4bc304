//! A box of device memory whose bounds have been checked.

use std::ffi::c_void;
use std::sync::Arc;

use farcl_proto::geometry::Pitches;
use farcl_proto::place::Kind;
use farcl_proto::{ClResult, Extent, Place, require};
use opencl_sys::*;

use super::memory::Shape;
use super::{Arena, Context, Memory};

#[derive(Clone)]
pub enum Storage {
    Memory(Arc<Memory>),
    Arena(Arc<Arena>),
}

pub struct Area {
    storage: Storage,
    pub(super) kind: Kind,
    pub(super) origin: [usize; 4],
    pub(super) region: [usize; 3],
    pub(super) row_pitch: usize,
    pub(super) slice_pitch: usize,
    /// Its size when packed.
    pub bytes: usize,
}

impl Area {
    pub fn new(storage: Storage, place: Place, extent: Extent) -> ClResult<Self> {
        let kind = Kind::try_from(place.kind).map_err(|_| CL_INVALID_VALUE)?;
        let line = extent == Extent::line(extent.x) && [place.y, place.z] == [0, 0];
        let (inside, element) = match (&storage, kind) {
            (Storage::Arena(arena), Kind::Svm) => (line && arena.contains(place.x, extent.x), 1),
            (Storage::Memory(memory), _) => match (&memory.shape, kind) {
                (Shape::Buffer { size }, Kind::Buffer) => {
                    (line && extent.fits(place.origin(), Extent::line(*size)), 1)
                }
                (Shape::Buffer { size }, Kind::Rect) => {
                    let pitches = Pitches::resolve(place.row_pitch, place.slice_pitch, extent.x, extent.y);
                    let ends_inside = place.byte_range(extent).is_some_and(|range| range.end <= *size);
                    (pitches == Some(place.pitches()) && !extent.is_empty() && ends_inside, 1)
                }
                (Shape::Image { image, element }, Kind::Image) => (image.contains(&place, extent), *element),
                _ => return Err(CL_INVALID_MEM_OBJECT),
            },
            _ => return Err(CL_INVALID_MEM_OBJECT),
        };
        require(inside, CL_INVALID_VALUE)?;
        Ok(Self {
            storage,
            kind,
            origin: [place.x, place.y, place.z, place.w].map(|n| n as usize),
            region: extent.array().map(|n| n as usize),
            row_pitch: place.row_pitch as usize,
            slice_pitch: place.slice_pitch as usize,
            bytes: extent.bytes(element).ok_or(CL_INVALID_VALUE)? as usize,
        })
    }

    pub fn context(&self) -> &Arc<Context> {
        match &self.storage {
            Storage::Memory(memory) => &memory.context,
            Storage::Arena(arena) => &arena.context,
        }
    }

    /// The memory object, or for shared virtual memory the address.
    pub(super) fn target(&self) -> *mut c_void {
        match &self.storage {
            Storage::Memory(memory) => memory.handle.0,
            Storage::Arena(_) => self.origin[0] as *mut c_void,
        }
    }

    /// Checks that `pattern` is as long as the driver will take it to be.
    pub(super) fn check_pattern(&self, pattern: &[u8]) -> ClResult<()> {
        let fits =
            if self.kind == Kind::Image { pattern.len() == 16 } else { pattern.len().is_power_of_two() };
        require(fits, CL_INVALID_VALUE)
    }
}
