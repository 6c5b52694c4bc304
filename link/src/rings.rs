//! Two byte rings in a sealed memfd, one for each direction between two processes.
//!
//! The peer can write anything anywhere at any time. So each side keeps its own counters, checks
//! the peer's before it uses them, and copies bytes out before it looks at them.

use std::ffi::c_void;
use std::os::fd::{AsFd, OwnedFd};
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::SeqCst};
use std::{io, ptr, slice};

use rustix::fs::{self, MemfdFlags, SealFlags};
use rustix::mm::{self, MapFlags, ProtFlags};

const RING: usize = 2 << 20;
/// A multiple of every page size.
const HEADER: usize = 64 << 10;
const FILE: usize = HEADER + 2 * RING;
/// Each ring is mapped twice in a row, so that what wraps around is still contiguous.
const SPAN: usize = HEADER + 4 * RING;

#[repr(align(128))]
pub struct Padded<T>(pub T);

/// What one side tells the other.
#[repr(C)]
pub struct Counters {
    written: Padded<AtomicU64>,
    read: Padded<AtomicU64>,
    /// How many of its threads sleep on the socket, and must be woken through it.
    pub sleepers: Padded<AtomicU32>,
    /// Not 0 while it has bytes for which there was no room.
    pub wants_room: Padded<AtomicU32>,
}

pub struct Rings {
    base: usize,
    /// 0 for the client, 1 for the worker.
    side: usize,
    written: AtomicU64,
    read: AtomicU64,
}

impl Rings {
    /// Also gives the file, for the worker.
    pub fn create() -> io::Result<(Self, OwnedFd)> {
        let file = fs::memfd_create("farcl", MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING)?;
        fs::ftruncate(&file, FILE as u64)?;
        fs::fcntl_add_seals(&file, SealFlags::SHRINK | SealFlags::GROW | SealFlags::SEAL)?;
        Ok((Self::map(&file, 0)?, file))
    }

    /// Refuses a file that could shrink, since touching its lost pages would kill this process.
    pub fn open(file: &OwnedFd) -> io::Result<Self> {
        let fixed =
            fs::fcntl_get_seals(file)?.contains(SealFlags::SHRINK) && fs::fstat(file)?.st_size == FILE as i64;
        if fixed { Self::map(file, 1) } else { Err(io::ErrorKind::InvalidData.into()) }
    }

    fn map(file: impl AsFd, side: usize) -> io::Result<Self> {
        // SAFETY: it reserves new addresses, and replaces nothing.
        let base =
            unsafe { mm::mmap_anonymous(ptr::null_mut(), SPAN, ProtFlags::empty(), MapFlags::PRIVATE) }?;
        let rings = Self { base: base as usize, side, written: AtomicU64::new(0), read: AtomicU64::new(0) };
        let copies = (0..4).map(|copy| (HEADER + copy * RING, RING, HEADER + copy / 2 * RING));
        for (at, length, offset) in copies.chain([(0, HEADER, 0)]) {
            let (access, flags) = (ProtFlags::READ | ProtFlags::WRITE, MapFlags::SHARED | MapFlags::FIXED);
            // SAFETY: it replaces a part of the reservation above.
            unsafe {
                mm::mmap((rings.base + at) as *mut c_void, length, access, flags, &file, offset as u64)
            }?;
        }
        Ok(rings)
    }

    fn counters(&self, side: usize) -> &Counters {
        // SAFETY: the header has room for two, is aligned, and any bits are valid atomics.
        unsafe { &*(self.base as *const Counters).add(side) }
    }

    pub fn ours(&self) -> &Counters {
        self.counters(self.side)
    }

    pub fn theirs(&self) -> &Counters {
        self.counters(1 - self.side)
    }

    fn address(&self, writer: usize, position: u64) -> *mut u8 {
        (self.base + HEADER + writer * 2 * RING + position as usize % RING) as *mut u8
    }

    /// A peer with impossible counters gets no room.
    pub fn room(&self) -> usize {
        let unread = self.written.load(SeqCst).wrapping_sub(self.theirs().read.0.load(SeqCst));
        RING.saturating_sub(unread as usize)
    }

    /// Never more than the ring holds, whatever the peer says.
    pub fn available(&self) -> usize {
        (self.theirs().written.0.load(SeqCst).wrapping_sub(self.read.load(SeqCst)) as usize).min(RING)
    }

    /// Has `fill` write `length` bytes, which it must not read. One thread at a time may write.
    pub fn write(&self, length: usize, fill: impl FnOnce(&mut [u8])) {
        assert!(length <= RING);
        let position = self.written.load(SeqCst);
        // SAFETY: the double mapping makes the bytes contiguous. If the peer changes them, only it is harmed.
        fill(unsafe { slice::from_raw_parts_mut(self.address(self.side, position), length) });
        self.written.store(position + length as u64, SeqCst);
        self.ours().written.0.store(position + length as u64, SeqCst);
    }

    /// Moves `length` bytes to the end of `out`. One thread at a time may read.
    pub fn read(&self, length: usize, out: &mut Vec<u8>) {
        assert!(length <= RING);
        let position = self.read.load(SeqCst);
        out.reserve(length);
        // SAFETY: the double mapping makes the bytes contiguous, and `out` has room for them.
        unsafe {
            ptr::copy_nonoverlapping(
                self.address(1 - self.side, position),
                out.as_mut_ptr().add(out.len()),
                length,
            );
            out.set_len(out.len() + length);
        }
        self.read.store(position + length as u64, SeqCst);
        self.ours().read.0.store(position + length as u64, SeqCst);
    }
}

impl Drop for Rings {
    fn drop(&mut self) {
        // SAFETY: these are the addresses that `map` reserved. It cannot fail for them.
        let _ = unsafe { mm::munmap(self.base as *mut c_void, SPAN) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bytes_cross_the_end_of_the_ring_whole() {
        let (client, file) = Rings::create().unwrap();
        let worker = Rings::open(&file).unwrap();
        for round in 0..5u8 {
            let (sent, mut received) =
                (Vec::from_iter((0..RING * 2 / 3).map(|i| i as u8 ^ round)), Vec::new());
            client.write(sent.len(), |room| room.copy_from_slice(&sent));
            assert_eq!((worker.available(), client.room()), (sent.len(), RING - sent.len()));
            worker.read(sent.len(), &mut received);
            assert!(received == sent);
        }
    }

    #[test]
    fn a_lying_peer_stays_within_the_ring() {
        let (client, file) = Rings::create().unwrap();
        let worker = Rings::open(&file).unwrap();
        client.ours().written.0.store(u64::MAX, SeqCst);
        client.ours().read.0.store(77, SeqCst);
        assert_eq!((worker.available(), worker.room()), (RING, 0));
    }

    #[test]
    fn a_file_that_can_shrink_is_refused() {
        let file = fs::memfd_create("test", MemfdFlags::ALLOW_SEALING).unwrap();
        fs::ftruncate(&file, FILE as u64).unwrap();
        assert!(Rings::open(&file).is_err());
    }
}
