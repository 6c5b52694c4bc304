//! The program's own memory, as the source or the target of a transfer.

use std::ops::Range;
use std::{ptr, slice};

use bytes::Bytes;
use farcl_proto::Extent;
use farcl_proto::geometry::Pitches;

/// A pointer that the program passed, or one into a [`Mapping`](super::Mapping).
///
/// No other code can make one. OpenCL obliges the program to keep the memory that a command
/// names valid, and to leave it alone, until the command has ended; `HostBox` relies on that.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct HostPointer(pub(super) usize);

impl HostPointer {
    pub fn address(self) -> u64 {
        self.0 as u64
    }

    pub fn non_null(self) -> Option<Self> {
        (self.0 != 0).then_some(self)
    }

    pub fn offset(self, bytes: u64) -> Self {
        Self(self.0.wrapping_add(bytes as usize))
    }
}

/// Rows of host memory. The gaps between them are never touched.
#[derive(Clone, Copy)]
pub struct HostBox {
    start: HostPointer,
    pitches: Pitches,
    /// Its `x` counts bytes.
    extent: Extent,
}

impl HostBox {
    /// None if it would reach past the end of the address space.
    pub fn new(start: HostPointer, pitches: Pitches, extent: Extent, element: u64) -> Option<Self> {
        let extent = Extent { x: extent.x.checked_mul(element)?, ..extent };
        extent.bytes(1)?;
        start.address().checked_add(pitches.span(extent.x, extent)?)?;
        Some(Self { start, pitches, extent })
    }

    pub fn line(start: HostPointer, length: u64) -> Option<Self> {
        Self::new(start, Pitches { row: length, slice: length }, Extent::line(length), 1)
    }

    /// A part of the box, as `Split` gives it.
    pub fn part(&self, [x, y, z]: [u64; 3], extent: Extent, element: u64) -> Self {
        let (origin, extent) = ([x * element, y, z], Extent { x: extent.x * element, ..extent });
        assert!(extent.fits(origin, self.extent), "a part lies within its whole");
        Self { start: self.start.offset(self.offset(origin)), pitches: self.pitches, extent }
    }

    fn offset(&self, [x, y, z]: [u64; 3]) -> u64 {
        x + y * self.pitches.row + z * self.pitches.slice
    }

    /// Its size when packed.
    pub fn bytes(&self) -> u64 {
        self.extent.x * self.extent.y * self.extent.z
    }

    /// The addresses from its first byte to just past its last.
    pub fn range(&self) -> Range<u64> {
        let Extent { x, y, z } = self.extent;
        self.start.address()..self.start.address() + self.offset([x, y - 1, z - 1])
    }

    fn rows(&self) -> impl Iterator<Item = *mut u8> {
        let rows = (0..self.extent.z).flat_map(|z| (0..self.extent.y).map(move |y| [0, y, z]));
        rows.map(|origin| self.start.offset(self.offset(origin)).0 as *mut u8)
    }

    /// A packed copy.
    pub fn gather(&self) -> Bytes {
        let mut packed = Vec::with_capacity(self.bytes() as usize);
        for row in self.rows() {
            // SAFETY: the row is within memory that the program has lent to the command.
            packed.extend_from_slice(unsafe { slice::from_raw_parts(row, self.extent.x as usize) });
        }
        packed.into()
    }

    /// The packed bytes, without a copy if there are no gaps. Drop them before the command ends.
    pub fn lend(&self) -> Bytes {
        if self.range().end - self.range().start != self.bytes() {
            return self.gather();
        }
        // SAFETY: the program has lent this memory to the command, which outlasts the result.
        Bytes::from_static(unsafe { slice::from_raw_parts(self.start.0 as *const u8, self.bytes() as usize) })
    }

    /// Fills the rows from packed bytes. False, with nothing written, if their size is not the box's.
    #[must_use]
    pub fn scatter(&self, packed: &[u8]) -> bool {
        let fits = packed.len() as u64 == self.bytes();
        if fits && !packed.is_empty() {
            for (row, bytes) in self.rows().zip(packed.chunks_exact(self.extent.x as usize)) {
                // SAFETY: the row is within memory that the program has lent to the command.
                unsafe { ptr::copy(bytes.as_ptr(), row, bytes.len()) };
            }
        }
        fits
    }
}
