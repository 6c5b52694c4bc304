use farcl_proto::{ClResult, Property};
use opencl_sys::*;

use super::Context;
use super::api::{Handle, list, property_list};

pub struct Sampler {
    pub(super) handle: Handle,
}

release_on_drop!(Sampler, clReleaseSampler);

impl Sampler {
    pub fn new(context: &Context, properties: &[Property], legacy: bool) -> ClResult<Self> {
        let context = context.handle.0;
        let handle = if legacy {
            let [normalized, addressing, filter] = properties else { return Err(CL_INVALID_VALUE) };
            let [normalized, addressing, filter] =
                [normalized, addressing, filter].map(|given| given.value as u32);
            // SAFETY: the context is live, and the rest are numbers.
            unsafe { create!(clCreateSampler(context, normalized, addressing, filter)) }
        } else {
            let allowed = Vec::from_iter(CL_SAMPLER_NORMALIZED_COORDS..=CL_SAMPLER_LOD_MAX);
            // PoCL refuses a null list.
            let properties = [property_list(properties, &allowed)?, vec![0]].concat();
            // SAFETY: the list is terminated, and holds only numbers.
            unsafe { create!(clCreateSamplerWithProperties(context, list(&properties))) }
        }?;
        Ok(Self { handle })
    }

    pub fn info(&self, name: u32) -> ClResult<Vec<u8>> {
        info!(clGetSamplerInfo(self.handle.0, name))
    }
}
