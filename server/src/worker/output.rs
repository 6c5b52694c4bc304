//! What kernels print, on its way to the client's stdout.
//!
//! The worker's stdout is a file in memory. Unlike a pipe it never blocks a driver, nor the
//! thread that flushes it, and all that was written is there to read at once.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use bytes::Bytes;
use rustix::fs::{self, FallocateFlags, MemfdFlags, OFlags};

use crate::driver;

const MAX_CHUNK: u64 = 16 << 20;

pub struct Output {
    file: File,
    taken: u64,
    /// Until a program may print, looking is a waste of system calls.
    pub expected: bool,
}

impl Output {
    pub fn capture() -> io::Result<Self> {
        let file = File::from(fs::memfd_create("stdout", MemfdFlags::CLOEXEC)?);
        fs::fcntl_setfl(&file, OFlags::APPEND)?;
        rustix::stdio::dup2_stdout(&file)?;
        Ok(Self { file, taken: 0, expected: false })
    }

    /// The next part of what has been printed.
    pub fn take(&mut self) -> Option<Bytes> {
        if !self.expected {
            return None;
        }
        driver::flush_stdio();
        let length = self.file.metadata().ok()?.len().checked_sub(self.taken).filter(|&length| length > 0)?;
        let mut text = vec![0; length.min(MAX_CHUNK) as usize];
        self.file.read_exact_at(&mut text, self.taken).ok()?;
        self.taken += text.len() as u64;
        // If this fails, the memory comes back when the session ends.
        let _ =
            fs::fallocate(&self.file, FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE, 0, self.taken);
        Some(text.into())
    }
}
