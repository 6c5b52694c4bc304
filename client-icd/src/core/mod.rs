//! OpenCL's objects and their rules, in safe code.

mod argument;
mod capabilities;
mod command_buffer;
mod context;
mod device;
mod event;
mod image;
mod kernel;
mod launch;
mod map;
mod memory;
mod native;
mod operation;
mod platform;
mod program;
mod queue;
mod sampler;
mod svm;

use bytemuck::NoUninit;
use farcl_proto::ClResult;
use farcl_proto::command::Kind;
use parking_lot::Mutex;
use rustc_hash::FxHashSet;

use crate::session::Session;
use crate::session::callbacks::Callback;
pub use command_buffer::CommandBuffer;
pub use context::Context;
pub use device::Device;
pub use event::Event;
pub use image::ImageRequest;
pub use kernel::Kernel;
pub use launch::Range;
pub use memory::{Area, Memory};
pub use native::NativeKernel;
pub use operation::Operation;
pub use platform::Platform;
pub use program::{BuildRequest, Program};
pub use queue::{Order, Queue};
pub use sampler::Sampler;

/// An object with a `clGet*Info` function.
pub trait Describe {
    fn info(&self, name: u32) -> ClResult<Vec<u8>>;
}

/// An answer that is one value.
pub fn value<T: NoUninit>(value: T) -> Vec<u8> {
    bytemuck::bytes_of(&value).to_vec()
}

/// An answer that is an array.
pub fn array<T: NoUninit>(values: impl IntoIterator<Item = T>) -> Vec<u8> {
    bytemuck::cast_slice(&Vec::from_iter(values)).to_vec()
}

/// An answer that is a string.
pub fn string(text: &[u8]) -> Vec<u8> {
    [text, b"\0"].concat()
}

/// The shapes of calls that the driver has taken. Only the driver can judge some calls, so the
/// first of each shape waits for its answer, and the repeats do not.
#[derive(Default)]
pub struct Accepted(Mutex<FxHashSet<Box<[u64]>>>);

impl Accepted {
    const LIMIT: usize = 4096;

    pub fn has(&self, shape: &[u64]) -> bool {
        self.0.lock().contains(shape)
    }

    pub fn add(&self, shape: &[u64]) {
        let mut shapes = self.0.lock();
        if shapes.len() >= Self::LIMIT {
            shapes.clear();
        }
        shapes.insert(shape.into());
    }

    /// Sends a command, and waits for the answer unless its shape is known.
    pub fn send(&self, session: &'static Session, shape: &[u64], command: Kind) -> ClResult<()> {
        if self.has(shape) {
            return session.post(command);
        }
        session.call(command).map(|_| self.add(shape))
    }
}

/// The program's callbacks for the end of an object, which run newest first.
#[derive(Default)]
pub struct Destructors(Mutex<Vec<Callback>>);

impl Destructors {
    pub fn add(&self, callback: impl FnOnce() + Send + 'static) {
        self.0.lock().push(Box::new(callback));
    }

    /// All of them as one, if there are any.
    fn take(&mut self) -> Option<impl FnOnce() + Send + use<>> {
        let callbacks = std::mem::take(self.0.get_mut());
        (!callbacks.is_empty()).then_some(|| callbacks.into_iter().rev().for_each(|callback| callback()))
    }
}

macro_rules! object {
    ($type:ty, $invalid:expr) => {
        impl $crate::icd::handles::Object for $type {
            const INVALID: opencl_sys::cl_int = $invalid;

            fn handle(&self) -> &$crate::icd::handles::Handle {
                &self.handle
            }
        }
    };
}
use object;
