use std::sync::Arc;

use bytes::Bytes;
use farcl_proto::argument_info::Parameter;
use farcl_proto::command::Kind;
use farcl_proto::query::Subject;
use farcl_proto::{self as pb, ClResult, InfoTable, ids, info, require};
use opencl_sys::*;
use parking_lot::Mutex;

use super::argument::Argument;
use super::{Accepted, Describe, Device, Program, Queue, Range, object, value};
use crate::icd::handles::{self, Handle, Object};
use crate::session::Remote;

/// What all kernels of one name in one build have in common.
pub struct Signature {
    description: pb::KernelDescription,
    pub parameters: Vec<Parameter>,
    pub accepted_arguments: Accepted,
    pub accepted_launches: Accepted,
}

/// The arguments live here, and go to the server with each launch.
#[derive(Clone)]
pub struct Bindings {
    pub arguments: Vec<Option<Argument>>,
    pub svm_addresses: Vec<u64>,
}

pub struct Kernel {
    handle: Handle,
    pub remote: Remote,
    name: Bytes,
    pub(super) signature: Arc<Signature>,
    pub(super) bindings: Mutex<Bindings>,
    _attached: Arc<()>,
    pub program: Arc<Program>,
}

object!(Kernel, CL_INVALID_KERNEL);

impl Kernel {
    pub fn create(program: Arc<Program>, name: Bytes) -> ClResult<Arc<Self>> {
        let (session, attached) = (program.remote.session, program.kernels.clone());
        let known = program.signature(&name)?;
        let remote = Remote::new(session, ids::Kind::Kernel);
        let command = Kind::CreateKernel(pb::CreateKernel {
            id: remote.id,
            program: program.remote.id,
            name: name.clone(),
        });
        let signature = match known {
            Some(signature) => session.post(command).map(|()| signature)?,
            None => {
                let description = session.call(command)?.kernel.unwrap_or_default();
                let parameters = description.arguments.iter().map(InfoTable::parameter).collect();
                let (accepted_arguments, accepted_launches) = Default::default();
                let signature =
                    Arc::new(Signature { description, parameters, accepted_arguments, accepted_launches });
                program.remember(&name, signature.clone());
                signature
            }
        };
        let bindings = Mutex::new(Bindings {
            arguments: vec![None; signature.parameters.len()],
            svm_addresses: Vec::new(),
        });
        Ok(handles::register(|handle| Self {
            handle,
            remote,
            name,
            signature,
            bindings,
            _attached: attached,
            program,
        }))
    }

    pub fn names(program: &Program) -> ClResult<Vec<String>> {
        let names = info::text(&program.info(CL_PROGRAM_KERNEL_NAMES)?);
        Ok(names.split(';').filter(|name| !name.is_empty()).map(str::to_owned).collect())
    }

    pub fn duplicate(&self) -> ClResult<Arc<Self>> {
        let copy = Self::create(self.program.clone(), self.name.clone())?;
        *copy.bindings.lock() = self.bindings.lock().clone();
        Ok(copy)
    }

    pub fn argument_info(&self, index: u32, name: cl_kernel_arg_info) -> ClResult<Vec<u8>> {
        let argument =
            self.signature.description.arguments.get(index as usize).ok_or(CL_INVALID_ARG_INDEX)?;
        let answer = argument.get(name)?.to_vec();
        require(self.program.shows_argument_info()?, CL_KERNEL_ARG_INFO_NOT_AVAILABLE).map(|()| answer)
    }

    /// With no device given, the kernel must have just one.
    fn choose_device(&self, given: Option<Arc<Device>>) -> ClResult<Arc<Device>> {
        match (given, &self.program.devices[..]) {
            (Some(device), _) if self.program.own_device(&device).is_some() => Ok(device),
            (None, [only]) => Ok(only.clone()),
            _ => Err(CL_INVALID_DEVICE),
        }
    }

    /// The `clGetKernelWorkGroupInfo` answers from when the kernel was made.
    pub(super) fn limits(&self, device: &Device) -> Option<&InfoTable> {
        let id = self.program.own_device(device)?.id;
        self.signature.description.work_groups.iter().find(|known| known.id == id)?.info.as_ref()
    }

    pub fn work_group_info(
        &self,
        device: Option<Arc<Device>>,
        name: cl_kernel_work_group_info,
    ) -> ClResult<Vec<u8>> {
        let device = self.choose_device(device)?;
        let sized_by_arguments = name == CL_KERNEL_LOCAL_MEM_SIZE && self.bindings.lock().local_bytes() != 0;
        match self.limits(&device).and_then(|limits| limits.entries.get(&name)) {
            Some(known) if !sized_by_arguments => Ok(known.result()?.to_vec()),
            _ => self.ask(pb::Query {
                subject: Subject::WorkGroup.into(),
                device: device.id,
                name,
                ..Default::default()
            }),
        }
    }

    pub fn sub_group_info(
        &self,
        device: Option<Arc<Device>>,
        name: u32,
        input: Vec<u64>,
        size: u64,
    ) -> ClResult<Vec<u8>> {
        let device = self.choose_device(device)?;
        require(
            device.info.number(CL_DEVICE_MAX_NUM_SUB_GROUPS) != 0 || device.has_extension("cl_khr_subgroups"),
            CL_INVALID_OPERATION,
        )?;
        self.ask(pb::Query {
            subject: Subject::SubGroup.into(),
            device: device.id,
            name,
            input,
            size,
            ..Default::default()
        })
    }

    pub fn suggested_local_size(&self, queue: &Queue, range: Range) -> ClResult<Vec<u8>> {
        queue.context.require_same(&self.program.context)?;
        require(!range.global.is_empty(), CL_INVALID_GLOBAL_WORK_SIZE)?;
        let mut input = range.offset;
        input.resize(range.global.len(), 0);
        input.extend(range.global);
        self.ask(pb::Query {
            subject: Subject::SuggestedLocalSize.into(),
            device: queue.remote.id,
            input,
            ..Default::default()
        })
    }

    /// Asks the driver something that may depend on the arguments set so far.
    fn ask(&self, query: pb::Query) -> ClResult<Vec<u8>> {
        let (bound, mut keep) = (self.bindings.lock().arguments.clone(), Vec::new());
        let encode = |argument: Option<Argument>| pb::Argument {
            kind: argument.and_then(|set| set.encode(&mut keep)),
        };
        let arguments = bound.into_iter().map(encode).collect();
        self.remote.session.query(pb::Query { object: self.remote.id, arguments, ..query })
    }
}

impl Describe for Kernel {
    fn info(&self, name: u32) -> ClResult<Vec<u8>> {
        Ok(match name {
            CL_KERNEL_REFERENCE_COUNT => value(self.handle.count()),
            CL_KERNEL_CONTEXT => value(self.program.context.handle().address()),
            CL_KERNEL_PROGRAM => value(self.program.handle().address()),
            _ => self.signature.description.info.as_ref().ok_or(CL_INVALID_VALUE)?.get(name)?.to_vec(),
        })
    }
}
