//! Object ids: 64 bits, never reused, with the object's kind in the low four.

use std::sync::atomic::{AtomicU64, Ordering};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Platform = 1,
    /// A root device. Like a platform, it is numbered by the server.
    Device,
    SubDevice,
    Context,
    Queue,
    Memory,
    Arena,
    Sampler,
    Program,
    Kernel,
    Event,
    CommandBuffer,
}

impl Kind {
    const ALL: [Self; 12] = [
        Self::Platform,
        Self::Device,
        Self::SubDevice,
        Self::Context,
        Self::Queue,
        Self::Memory,
        Self::Arena,
        Self::Sampler,
        Self::Program,
        Self::Kernel,
        Self::Event,
        Self::CommandBuffer,
    ];

    pub fn of(id: u64) -> Option<Self> {
        Self::ALL.get((id as usize & 15).checked_sub(1)?).copied()
    }

    pub fn id(self, serial: u64) -> u64 {
        serial << 4 | self as u64
    }
}

/// Hands out the ids of one session.
#[derive(Default)]
pub struct Ids(AtomicU64);

impl Ids {
    pub fn next(&self, kind: Kind) -> u64 {
        kind.id(self.0.fetch_add(1, Ordering::Relaxed))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_tells_its_kind_and_zero_has_none() {
        let ids = Ids::default();
        for kind in Kind::ALL {
            assert_eq!(Kind::of(ids.next(kind)), Some(kind));
        }
        assert_eq!(Kind::of(0), None);
        assert_eq!(Kind::of(15), None);
    }
}
