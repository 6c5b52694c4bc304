//! Boxes of memory: their sizes, their bounds, and how they split into pieces.
//!
//! All arithmetic is checked, since the numbers come from a program or a peer.

use crate::{Extent, Place};

impl Extent {
    pub fn new([x, y, z]: [u64; 3]) -> Self {
        Self { x, y, z }
    }

    pub fn line(x: u64) -> Self {
        Self { x, y: 1, z: 1 }
    }

    pub fn array(self) -> [u64; 3] {
        [self.x, self.y, self.z]
    }

    pub fn is_empty(self) -> bool {
        self.array().contains(&0)
    }

    /// The size of the box when packed, for elements of `element` bytes.
    pub fn bytes(self, element: u64) -> Option<u64> {
        self.x.checked_mul(self.y)?.checked_mul(self.z)?.checked_mul(element)
    }

    /// Whether the box, put at `origin`, lies within `bounds`.
    pub fn fits(self, origin: [u64; 3], bounds: Extent) -> bool {
        (0..3).all(|i| origin[i].checked_add(self.array()[i]).is_some_and(|end| end <= bounds.array()[i]))
    }
}

/// The distances, in bytes, between the rows and between the slices of a box.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pitches {
    pub row: u64,
    pub slice: u64,
}

impl Pitches {
    /// Takes the pitches as a program gives them, where 0 means no gap.
    /// Refuses those that are too small for the box.
    pub fn resolve(row: u64, slice: u64, row_bytes: u64, rows: u64) -> Option<Self> {
        let row = if row == 0 { row_bytes } else { row };
        let slice_bytes = row.checked_mul(rows)?;
        let slice = if slice == 0 { slice_bytes } else { slice };
        (row >= row_bytes && slice >= slice_bytes).then_some(Self { row, slice })
    }

    /// The offset of a point whose `x` counts bytes.
    pub fn offset(self, [x, y, z]: [u64; 3]) -> Option<u64> {
        x.checked_add(y.checked_mul(self.row)?)?.checked_add(z.checked_mul(self.slice)?)
    }

    /// The distance from the first byte of a box to just past its last.
    pub fn span(self, row_bytes: u64, extent: Extent) -> Option<u64> {
        self.offset([row_bytes, extent.y.checked_sub(1)?, extent.z.checked_sub(1)?])
    }
}

impl Place {
    pub fn origin(&self) -> [u64; 3] {
        [self.x, self.y, self.z]
    }

    pub fn pitches(&self) -> Pitches {
        Pitches { row: self.row_pitch, slice: self.slice_pitch }
    }

    /// The bytes of a buffer from the first of the box to just past its last.
    pub fn byte_range(&self, extent: Extent) -> Option<std::ops::Range<u64>> {
        let start = self.pitches().offset(self.origin())?;
        Some(start..start.checked_add(self.pitches().span(extent.x, extent)?)?)
    }

    /// The place of a part of a box that is known to be in bounds.
    pub fn moved(&self, [x, y, z]: [u64; 3]) -> Self {
        Self { x: self.x + x, y: self.y + y, z: self.z + z, ..*self }
    }
}

/// A box cut into parts of bounded size: whole slices, else whole rows, else parts of a row.
#[derive(Clone, Copy, Debug)]
pub struct Split {
    whole: Extent,
    step: Extent,
}

impl Split {
    /// `whole` must not be empty, and its size must fit in 64 bits.
    pub fn new(whole: Extent, element: u64, limit: u64) -> Self {
        let elements = (limit / element).max(1);
        let step = Extent {
            x: whole.x.min(elements),
            y: (elements / whole.x).clamp(1, whole.y),
            z: (elements / (whole.x * whole.y)).clamp(1, whole.z),
        };
        Self { whole, step }
    }

    fn counts(&self) -> [u64; 3] {
        [0, 1, 2].map(|i| self.whole.array()[i].div_ceil(self.step.array()[i]))
    }

    pub fn count(&self) -> u64 {
        self.counts().iter().product()
    }

    /// The origin within the whole, and the extent, of one part.
    pub fn part(&self, index: u64) -> ([u64; 3], Extent) {
        let ([across, down, _], step, whole) = (self.counts(), self.step.array(), self.whole.array());
        let position = [index % across, index / across % down, index / across / down];
        let origin = [0, 1, 2].map(|i| position[i] * step[i]);
        (origin, Extent::new([0, 1, 2].map(|i| step[i].min(whole[i] - origin[i]))))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_cover_a_box_exactly_once_and_stay_within_the_limit() {
        for whole in [[1, 1, 1], [7, 1, 1], [5, 3, 1], [4, 3, 5], [1, 9, 2]].map(Extent::new) {
            for limit in 4..300 {
                let split = Split::new(whole, 4, limit);
                let mut covered = vec![0; whole.bytes(1).unwrap() as usize];
                for (origin, part) in (0..split.count()).map(|i| split.part(i)) {
                    assert!(part.fits(origin, whole) && part.bytes(4).unwrap() <= limit);
                    for n in 0..part.bytes(1).unwrap() {
                        let [x, y, z] = [n % part.x, n / part.x % part.y, n / part.x / part.y];
                        let index = origin[0] + x + (origin[1] + y + (origin[2] + z) * whole.y) * whole.x;
                        covered[index as usize] += 1;
                    }
                }
                assert!(covered.iter().all(|&times| times == 1), "{whole:?} by {limit}");
            }
        }
    }

    #[test]
    fn sizes_that_overflow_are_refused() {
        let place = Place { x: u64::MAX, ..Place::default() };
        assert_eq!(place.byte_range(Extent::line(2)), None);
        assert_eq!(Extent::new([1 << 40, 1 << 40, 1]).bytes(1), None);
        assert!(!Extent::line(2).fits([u64::MAX, 0, 0], Extent::line(8)));
        assert_eq!(Pitches::resolve(u64::MAX, 0, 4, 2), None);
    }

    #[test]
    fn a_pitch_of_zero_means_no_gap() {
        assert_eq!(Pitches::resolve(0, 0, 12, 3), Some(Pitches { row: 12, slice: 36 }));
        assert_eq!(Pitches::resolve(11, 0, 12, 3), None);
        assert_eq!(Pitches::resolve(16, 47, 12, 3), None);
    }
}
