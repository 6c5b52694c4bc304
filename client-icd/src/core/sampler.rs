use std::sync::Arc;

use farcl_proto::command::Kind;
use farcl_proto::query::Subject;
use farcl_proto::{self as pb, ClResult, ids, require};
use opencl_sys::*;

use super::{Context, Describe, array, object, value};
use crate::icd::handles::{self, Handle, Object};
use crate::session::Remote;

pub struct Sampler {
    handle: Handle,
    pub remote: Remote,
    properties: Vec<pb::Property>,
    /// As the program gave them to `clCreateSamplerWithProperties`.
    given: Vec<u64>,
    pub context: Arc<Context>,
}

object!(Sampler, CL_INVALID_SAMPLER);

impl Sampler {
    /// With no `given` list, it is `clCreateSampler`. The driver judges the combination of values.
    pub fn create(
        context: Arc<Context>,
        properties: Vec<pb::Property>,
        given: Option<Vec<u64>>,
    ) -> ClResult<Arc<Self>> {
        require(context.most(CL_DEVICE_IMAGE_SUPPORT) != 0, CL_INVALID_OPERATION)?;
        let known = |pb::Property { name, value }: &pb::Property| match *name as u32 {
            CL_SAMPLER_ADDRESSING_MODE => {
                (CL_ADDRESS_NONE.into()..=CL_ADDRESS_MIRRORED_REPEAT.into()).contains(value)
            }
            CL_SAMPLER_FILTER_MODE => (CL_FILTER_NEAREST.into()..=CL_FILTER_LINEAR.into()).contains(value),
            _ => true,
        };
        require(properties.iter().all(known), CL_INVALID_VALUE)?;
        let (remote, legacy) = (Remote::new(context.session(), ids::Kind::Sampler), given.is_none());
        let pairs = properties.iter().flat_map(|property| [property.name, property.value]);
        let shape: Vec<u64> =
            [CL_SAMPLER_PROPERTIES.into(), legacy.into()].into_iter().chain(pairs).collect();
        let command = pb::CreateSampler {
            id: remote.id,
            context: context.remote.id,
            properties: properties.clone(),
            legacy,
        };
        context.accepted.send(context.session(), &shape, Kind::CreateSampler(command))?;
        Ok(handles::register(|handle| Self {
            handle,
            remote,
            properties,
            given: given.unwrap_or_default(),
            context,
        }))
    }

    fn setting(&self, name: cl_sampler_info, default: u32) -> Vec<u8> {
        value(
            self.properties
                .iter()
                .find(|property| property.name == name.into())
                .map_or(default, |found| found.value as u32),
        )
    }
}

impl Describe for Sampler {
    fn info(&self, name: u32) -> ClResult<Vec<u8>> {
        Ok(match name {
            CL_SAMPLER_REFERENCE_COUNT => value(self.handle.count()),
            CL_SAMPLER_CONTEXT => value(self.context.handle().address()),
            CL_SAMPLER_NORMALIZED_COORDS => self.setting(name, CL_TRUE),
            CL_SAMPLER_ADDRESSING_MODE => self.setting(name, CL_ADDRESS_CLAMP),
            CL_SAMPLER_FILTER_MODE => self.setting(name, CL_FILTER_NEAREST),
            CL_SAMPLER_PROPERTIES => array(self.given.iter().copied()),
            _ => {
                let query = pb::Query {
                    subject: Subject::Sampler.into(),
                    object: self.remote.id,
                    name,
                    ..Default::default()
                };
                self.remote.session.query(query)?
            }
        })
    }
}
