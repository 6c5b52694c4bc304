//! `libfarcl.so`: an OpenCL driver (ICD) whose platforms are those of farcl servers.
//!
//! A call goes one way: `icd` (exports, dispatch table, handles), `api` (the spec's argument
//! checks), `core` (objects and their rules), `session` (scheduling, batching, connections).

#[allow(unsafe_code, clippy::too_many_arguments)]
mod api;
mod core;
#[allow(unsafe_code)]
mod icd;
#[allow(unsafe_code)]
mod os;
mod session;

/// The C library gives large blocks back to the kernel at once, and each transfer would fault them in again.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[cfg(not(all(target_os = "linux", target_pointer_width = "64", target_endian = "little")))]
compile_error!("farcl runs on 64-bit little-endian Linux: sizes and buffers cross the network as they are");
