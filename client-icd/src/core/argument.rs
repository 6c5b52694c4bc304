//! Setting a kernel's arguments.

use std::sync::{Arc, Weak};

use bytes::Bytes;
use farcl_proto::argument::Kind;
use farcl_proto::argument_info::Parameter;
use farcl_proto::{self as pb, ClResult, command, info, require};
use opencl_sys::*;

use super::kernel::Bindings;
use super::{Context, Kernel, Memory, Queue, Sampler};
use crate::icd::handles;
use crate::session::Keep;

const HANDLE_SIZE: usize = size_of::<cl_mem>();
/// Far above any device's `CL_DEVICE_MAX_PARAMETER_SIZE`.
const MAX_VALUE: usize = 1 << 20;

#[derive(Clone)]
pub enum Argument {
    Value(Bytes),
    /// A null `arg_value` of this size: local memory, or a null buffer.
    Null(u64),
    /// The spec forbids a kernel to keep its arguments alive.
    Object(u64, Weak<dyn Send + Sync>),
    Svm(u64),
}

impl Argument {
    fn object<T: Send + Sync + 'static>(id: u64, object: &Arc<T>) -> Self {
        Self::Object(id, Arc::downgrade(object) as _)
    }

    /// None if it is an object that has been released.
    pub fn encode(&self, keep: &mut Keep) -> Option<Kind> {
        Some(match self {
            Self::Value(value) => Kind::Value(value.clone()),
            Self::Null(size) => Kind::Null(*size),
            Self::Svm(address) => Kind::SvmAddress(*address),
            Self::Object(id, object) => {
                keep.push(object.upgrade()?);
                Kind::Object(*id)
            }
        })
    }
}

impl Bindings {
    /// An upper bound of the local memory that the arguments ask for.
    pub fn local_bytes(&self) -> u64 {
        let size =
            |argument: &Option<Argument>| if let Some(Argument::Null(size)) = argument { *size } else { 0 };
        self.arguments.iter().map(size).fold(0, u64::saturating_add)
    }
}

/// An argument, and unless the spec alone says that it is right, what the driver's verdict depends on.
type Classified = (Argument, Option<[u64; 2]>);

impl Kernel {
    /// `read` gives the first bytes of `arg_value`, or is None if that is null.
    pub fn set_argument<'a>(
        &self,
        index: u32,
        size: usize,
        read: Option<impl Fn(usize) -> &'a [u8]>,
    ) -> ClResult<()> {
        let parameter = *self.signature.parameters.get(index as usize).ok_or(CL_INVALID_ARG_INDEX)?;
        let (argument, doubt) = match read {
            // OpenCL 3.1 allows this, so a driver of that version would.
            None if size == 0 && parameter == Parameter::Local => return Err(CL_INVALID_ARG_SIZE),
            None => {
                let fine =
                    parameter == Parameter::Local || (parameter == Parameter::Buffer && size == HANDLE_SIZE);
                (Argument::Null(size as u64), (!fine).then_some([0, size as u64]))
            }
            Some(_) if parameter == Parameter::Local => return Err(CL_INVALID_ARG_VALUE),
            Some(_) if size > MAX_VALUE || (parameter.takes_handle() && size != HANDLE_SIZE) => {
                return Err(CL_INVALID_ARG_SIZE);
            }
            Some(read) => match parameter {
                Parameter::Number(right) => {
                    // With a wrong size, there may be no more to read than the right one.
                    let mut value = read(size.min(right)).to_vec();
                    value.resize(size, 0);
                    (Argument::Value(value.into()), (size != right).then_some([1, size as u64]))
                }
                _ => classify(&self.program.context, parameter, read(size))?,
            },
        };
        self.bind(index, argument, doubt)
    }

    pub fn set_svm_argument(&self, index: u32, address: u64) -> ClResult<()> {
        self.program.context.require_svm()?;
        let parameter = *self.signature.parameters.get(index as usize).ok_or(CL_INVALID_ARG_INDEX)?;
        // Any other address would be the program's own memory, which only system SVM can reach.
        let shared = |address| self.program.context.svm.contains(address);
        require(address == 0 || shared(address) || shared(address - 1), CL_INVALID_ARG_VALUE)?;
        self.bind(index, Argument::Svm(address), (parameter != Parameter::Buffer).then_some([2, 0]))
    }

    pub fn set_svm_addresses(&self, addresses: Vec<u64>) {
        self.bindings.lock().svm_addresses = addresses;
    }

    fn bind(&self, index: u32, argument: Argument, doubt: Option<[u64; 2]>) -> ClResult<()> {
        let (session, accepted) = (self.remote.session, &self.signature.accepted_arguments);
        let shape = doubt.map(|[kind, detail]| [index.into(), kind, detail]);
        if session.settings.synchronous || shape.is_some_and(|shape| !accepted.has(&shape)) {
            let mut keep = Keep::new();
            let argument = Some(pb::Argument { kind: argument.encode(&mut keep) });
            session.call(command::Kind::CheckArgument(pb::CheckArgument {
                kernel: self.remote.id,
                index,
                argument,
            }))?;
            shape.inspect(|shape| accepted.add(shape));
        }
        self.bindings.lock().arguments[index as usize] = Some(argument);
        Ok(())
    }
}

/// Where the driver has not said what a parameter takes, bytes that are a live handle are taken as one.
fn classify(context: &Context, parameter: Parameter, value: &[u8]) -> ClResult<Classified> {
    let word = (value.len() == HANDLE_SIZE).then(|| info::number(value) as usize);
    let doubted = |kind, detail| {
        (parameter == Parameter::Unknown || parameter == Parameter::Private).then_some([kind, detail])
    };
    let memory = || {
        let memory = handles::find::<Memory>(word?)
            .ok()
            .filter(|memory| context.require_same(&memory.context).is_ok())?;
        let fine = parameter == Parameter::Buffer && memory.is_buffer();
        Some((
            Argument::object(memory.remote.id, &memory),
            (!fine).then_some([memory.memory_type().into(), memory.layout.flags]),
        ))
    };
    let sampler = || {
        let sampler = handles::find::<Sampler>(word?)
            .ok()
            .filter(|sampler| context.require_same(&sampler.context).is_ok())?;
        Some((Argument::object(sampler.remote.id, &sampler), doubted(3, 0)))
    };
    let queue = || {
        let queue = handles::find::<Queue>(word?)
            .ok()
            .filter(|queue| queue.on_device() && context.require_same(&queue.context).is_ok())?;
        Some((Argument::object(queue.remote.id, &queue), doubted(4, 0)))
    };
    let bytes = || (Argument::Value(Bytes::copy_from_slice(value)), Some([1, value.len() as u64]));
    match parameter {
        Parameter::Buffer if word == Some(0) => Ok((Argument::Null(HANDLE_SIZE as u64), None)),
        Parameter::Buffer | Parameter::OpaqueMemory => memory().ok_or(CL_INVALID_MEM_OBJECT),
        Parameter::Sampler => sampler().ok_or(CL_INVALID_SAMPLER),
        Parameter::Queue => queue().ok_or(CL_INVALID_DEVICE_QUEUE),
        Parameter::Unknown => Ok(memory().or_else(sampler).or_else(queue).unwrap_or_else(bytes)),
        _ => Ok(sampler().or_else(queue).unwrap_or_else(bytes)),
    }
}
