//! The OpenCL entry points: each checks its arguments as its page of the spec says, and calls `core`.

mod args;
pub mod command_buffer;
pub mod context;
pub mod copy;
pub mod device;
mod enqueue;
pub mod event;
pub mod extensions;
pub mod image;
pub mod kernel;
pub mod launch;
pub mod map;
pub mod memory;
pub mod object;
pub mod platform;
pub mod program;
pub mod queue;
pub mod sampler;
pub mod svm;
pub mod transfer;
