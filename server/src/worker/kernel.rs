//! Kernels and their arguments.

use farcl_proto::argument::Kind;
use farcl_proto::{self as pb, ClResult, ids, require};
use opencl_sys::*;

use super::objects::{Objects, Resources};
use super::program::describe_each;
use crate::driver::{Argument, Kernel};

/// A kernel, and the arguments that the driver has for it. Each launch brings all of its
/// arguments, and only those that differ reach the driver.
pub struct BoundKernel {
    pub kernel: Kernel,
    arguments: Vec<Option<Kind>>,
    svm_addresses: Vec<u64>,
}

impl BoundKernel {
    fn bind(&mut self, index: usize, kind: Kind, resources: &Resources) -> ClResult<()> {
        // An object is looked up even if it is bound already, since it may have been released.
        let argument = match &kind {
            Kind::Value(value) => Argument::Value(value),
            Kind::Null(size) => Argument::Null(*size),
            Kind::SvmAddress(address) => Argument::Svm(*address),
            Kind::Object(id) => match ids::Kind::of(*id) {
                Some(ids::Kind::Sampler) => Argument::Sampler(resources.samplers.share(*id)?),
                Some(ids::Kind::Queue) => Argument::Queue(resources.queues.share(*id)?),
                _ => Argument::Memory(resources.shared.memory(*id)?),
            },
        };
        let bound = self.arguments.get_mut(index).ok_or(CL_INVALID_ARG_INDEX)?;
        if bound.as_ref() != Some(&kind) {
            *bound = None;
            self.kernel.set_argument(index as u32, &argument)?;
            // A value is a slice of its whole batch, which it would keep in memory.
            *bound =
                Some(if let Kind::Value(value) = &kind { Kind::Value(value.to_vec().into()) } else { kind });
        }
        Ok(())
    }

    /// Binds those of the arguments that are set.
    pub fn bind_some(&mut self, arguments: Vec<pb::Argument>, resources: &Resources) -> ClResult<()> {
        let mut set =
            arguments.into_iter().enumerate().filter_map(|(index, argument)| Some((index, argument.kind?)));
        set.try_for_each(|(index, kind)| self.bind(index, kind, resources))
    }

    pub fn bind_all(
        &mut self,
        arguments: Vec<pb::Argument>,
        svm: Vec<u64>,
        resources: &Resources,
    ) -> ClResult<()> {
        let complete = arguments.len() == self.arguments.len()
            && arguments.iter().all(|argument| argument.kind.is_some());
        require(complete, CL_INVALID_KERNEL_ARGS)?;
        if !svm.is_empty() && svm != self.svm_addresses {
            self.kernel.set_svm_addresses(&svm)?;
            self.svm_addresses = svm;
        }
        self.bind_some(arguments, resources)
    }
}

impl Objects {
    pub fn create_kernel(&mut self, command: &pb::CreateKernel) -> ClResult<pb::Reply> {
        let mut reply = pb::Reply::default();
        let created =
            self.programs.share(command.program).and_then(|program| Kernel::new(program, &command.name));
        let bound = created.map(|(kernel, arguments)| {
            let work_groups =
                describe_each(&kernel.program.devices, |device| kernel.describe_work_group(device));
            let unset = vec![None; arguments.len()];
            reply.kernel =
                Some(pb::KernelDescription { info: Some(kernel.describe()), arguments, work_groups });
            BoundKernel { kernel, arguments: unset, svm_addresses: Vec::new() }
        });
        self.kernels.insert(command.id, bound).map(|()| reply)
    }

    pub fn check_argument(&mut self, command: pb::CheckArgument) -> ClResult<()> {
        let kind = command.argument.and_then(|argument| argument.kind).ok_or(CL_INVALID_ARG_VALUE)?;
        self.kernels.get_mut(command.kernel)?.bind(command.index as usize, kind, &self.resources)
    }
}
