//! The only code that calls OpenCL, and the C library calls that go with hosting a driver.
//!
//! Objects own their handles, and every size that the driver will take on trust is checked here.

#[macro_use]
mod api;
mod area;
mod command_buffer;
mod context;
mod device;
mod event;
mod kernel;
mod memory;
mod process;
mod program;
mod queue;
mod sampler;
mod staging;
mod transfer;

pub use area::{Area, Storage};
pub use command_buffer::CommandBuffer;
pub use context::{Context, on_notice};
pub use device::{Device, Platform};
pub use event::Event;
pub use kernel::{Argument, Kernel, Range};
pub use memory::{Arena, Memory};
pub use process::{exit_now, flush_stdio};
pub use program::Program;
pub use queue::{Order, Queue, Work};
pub use sampler::Sampler;
pub use transfer::Staged;
