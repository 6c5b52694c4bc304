use farcl_proto::{ClResult, Property};
use opencl_sys::*;

use super::args::{In, Ref};
use crate::core::{Context, Sampler};
use crate::icd::handles;
use crate::icd::shim::Raw;

pub fn create(
    context: Ref<Context>,
    normalized: cl_bool,
    addressing: cl_addressing_mode,
    filter: cl_filter_mode,
) -> ClResult<Raw> {
    let settings = [
        (CL_SAMPLER_NORMALIZED_COORDS, normalized),
        (CL_SAMPLER_ADDRESSING_MODE, addressing),
        (CL_SAMPLER_FILTER_MODE, filter),
    ];
    let properties = settings.map(|(name, value)| Property { name: name.into(), value: value.into() });
    Ok(handles::retain(&Sampler::create(context.get()?, properties.to_vec(), None)?))
}

pub fn create_with_properties(context: Ref<Context>, properties: In<u64>) -> ClResult<Raw> {
    let context = context.get()?;
    context.platform().require_version(2, 0)?;
    // The last three are those of cl_khr_mipmap_image.
    let known = u64::from(CL_SAMPLER_NORMALIZED_COORDS)..=CL_SAMPLER_LOD_MAX.into();
    let properties = properties.properties(|name| known.contains(&name), CL_INVALID_VALUE)?;
    Ok(handles::retain(&Sampler::create(context, properties.pairs, Some(properties.given))?))
}
