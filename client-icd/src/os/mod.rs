//! What the ICD needs of the process that it is a guest in.

pub mod fork;
mod host;
mod mapping;

use std::io::Write;
use std::{io, mem, ptr, thread};

pub use host::{HostBox, HostPointer};
pub use mapping::Mapping;

/// Prints one line to stderr. Unlike `eprintln!`, it survives a closed one.
pub fn warn(text: std::fmt::Arguments<'_>) {
    let _ = io::stderr().write_all(format!("farcl: {text}\n").as_bytes());
}

/// Writes what a kernel printed, after whatever the program has printed through stdio.
pub fn print(text: &[u8]) {
    unsafe extern "C" {
        static stdout: *mut libc::FILE;
    }
    // SAFETY: `stdout` is the C library's stream, and `text` has the length given.
    unsafe {
        libc::fwrite(text.as_ptr().cast(), 1, text.len(), stdout);
        libc::fflush(stdout);
    }
}

/// Starts a thread that takes none of the program's signals.
pub fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    // SAFETY: an empty set is all zeros, and the calls only read and fill the sets given.
    let previous = unsafe {
        let (mut all, mut previous) = (mem::zeroed(), mem::zeroed());
        libc::sigfillset(&raw mut all);
        for fault in [libc::SIGSEGV, libc::SIGBUS, libc::SIGFPE, libc::SIGILL] {
            libc::sigdelset(&raw mut all, fault);
        }
        libc::pthread_sigmask(libc::SIG_SETMASK, &raw const all, &raw mut previous);
        previous
    };
    // Callbacks and native kernels are the program's code, and expect a usual stack.
    let spawned = thread::Builder::new().name(format!("farcl-{name}")).stack_size(8 << 20).spawn(work);
    // SAFETY: `previous` is the set that the call above filled.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &raw const previous, ptr::null_mut()) };
    spawned.map(drop)
}
