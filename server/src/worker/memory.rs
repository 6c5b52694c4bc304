//! Memory objects, arenas of shared virtual memory, and samplers.

use std::sync::Arc;

use farcl_proto::create_memory::Kind;
use farcl_proto::{self as pb, ClResult};
use opencl_sys::CL_INVALID_VALUE;

use super::objects::Objects;
use crate::driver::{Arena, Memory, Sampler};

impl Objects {
    pub fn create_memory(&self, command: pb::CreateMemory) -> ClResult<()> {
        let (shared, pb::CreateMemory { id, context, flags, data, kind }) = (self.shared(), command);
        let create = || match kind.ok_or(CL_INVALID_VALUE)? {
            Kind::Buffer(buffer) if buffer.arena != 0 => {
                let arena = shared.arenas.read().share(buffer.arena)?;
                Memory::svm_buffer(arena, flags, buffer.svm_address, buffer.size)
            }
            Kind::Buffer(buffer) => Memory::buffer(shared.context(context)?, flags, buffer.size, &data),
            Kind::SubBuffer(part) => {
                Memory::sub_buffer(shared.memory(part.parent)?, flags, part.origin, part.size)
            }
            Kind::Image(image) => {
                let parent = (image.parent != 0).then(|| shared.memory(image.parent)).transpose()?;
                Memory::image(shared.context(context)?, flags, image, parent, &data)
            }
            Kind::Pipe(pipe) => Memory::pipe(shared.context(context)?, flags, pipe),
        };
        let memory = create().map(Arc::new);
        shared.memories.write().insert(id, memory)
    }

    pub fn create_arena(&self, command: pb::CreateArena) -> ClResult<pb::Reply> {
        let arena = Arena::new(self.shared().context(command.context)?, command.size)?;
        let reply = pb::Reply { number: arena.address, ..Default::default() };
        self.shared().arenas.write().insert(command.id, Ok(Arc::new(arena)))?;
        Ok(reply)
    }

    pub fn create_sampler(&mut self, command: &pb::CreateSampler) -> ClResult<()> {
        let context = self.shared().context(command.context);
        let sampler = context.and_then(|context| Sampler::new(&context, &command.properties, command.legacy));
        self.resources.samplers.insert(command.id, sampler.map(Arc::new))
    }
}
