//! The queries whose answers the client did not get in bulk.

use std::sync::Arc;

use bytes::Bytes;
use farcl_proto::argument_info::Parameter;
use farcl_proto::query::Subject;
use farcl_proto::{self as pb, ClResult};
use opencl_sys::*;

use super::dispatcher::Outcome;
use super::objects::Objects;
use crate::driver::{Context, Kernel, Program, Range};

fn reply(values: Vec<Bytes>) -> pb::Reply {
    pb::Reply { values, ..Default::default() }
}

impl Objects {
    pub fn query(&mut self, query: pb::Query) -> ClResult<Outcome> {
        let subject = Subject::try_from(query.subject).map_err(|_| CL_INVALID_VALUE)?;
        let pb::Query { object, device, name, input, size, arguments, .. } = query;
        let (resources, shared) = (&self.resources, &self.resources.shared);
        let bound_kernel = || -> ClResult<&Kernel> {
            let bound = self.kernels.get_mut(object)?;
            bound.bind_some(arguments, resources)?;
            Ok(&bound.kernel)
        };
        let value = match subject {
            Subject::Platform => shared.platforms.get(&object).ok_or(CL_INVALID_PLATFORM)?.info(name)?,
            Subject::Device => shared.device(object)?.info(name)?,
            Subject::Program => self.programs.get(object)?.info(name)?,
            Subject::Queue => resources.queues.get(object)?.info(name)?,
            Subject::Sampler => resources.samplers.get(object)?.info(name)?,
            Subject::WorkGroup => bound_kernel()?.work_group_info(&*shared.device(device)?, name)?,
            Subject::SubGroup => {
                bound_kernel()?.sub_group_info(&*shared.device(device)?, name, &input, size as usize)?
            }
            Subject::SuggestedLocalSize => {
                let (offset, global) = input.split_at(input.len() / 2);
                let range = Range::new(offset.len() as u32, [offset.to_vec(), global.to_vec(), Vec::new()])?;
                bound_kernel()?.suggested_local_size(resources.queues.get(device)?, &range)?
            }
            Subject::ImageFormats => {
                shared.context(object)?.image_formats(*input.first().ok_or(CL_INVALID_VALUE)?, name)?
            }
            Subject::Timers => bytemuck::cast_slice(&shared.device(object)?.timers()?).to_vec(),
            // PoCL runs its compiler for this one.
            Subject::Binaries => {
                let program = self.programs.share(object)?;
                return Ok(Outcome::later(move || program.binaries().map(reply)));
            }
            Subject::KeepsArgumentInfo => {
                let context = shared.context(object)?;
                return Ok(Outcome::later(move || {
                    let keeps = u32::from(keeps_argument_info(context, name != 0)?);
                    Ok(reply(vec![keeps.to_ne_bytes().to_vec().into()]))
                }));
            }
        };
        Ok(Outcome::Done(reply(vec![value.into()])))
    }
}

fn keeps_argument_info(context: Arc<Context>, with_options: bool) -> ClResult<bool> {
    let program =
        Program::from_source(context, Bytes::from_static(b"kernel void probe(global int *p) { *p = 0; }"))?;
    program.build(&[], with_options.then_some(b"-w"), false)?;
    let (kernel, _) = Kernel::new(Arc::new(program), b"probe")?;
    Ok(kernel.parameters != [Parameter::Unknown])
}
