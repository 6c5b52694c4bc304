//! What a command does, checked and ready for a queue or a command buffer.

use std::sync::Arc;

use bytes::Bytes;
use farcl_proto::operation::Kind;
use farcl_proto::{self as pb, ClResult, place, require};
use opencl_sys::*;

use super::{Accepted, Area, Context, Memory};
use crate::os::HostBox;
use crate::session::{Digests, Direction, Keep, Transfer, Work};

pub struct Operation<'a> {
    pub command_type: cl_command_type,
    pub work: Work,
    pub keep: Keep,
    pub question: Option<Question<'a>>,
}

/// Why the driver should judge an operation, the first time.
pub struct Question<'a> {
    pub accepted: &'a Accepted,
    /// All that the driver's answer depends on.
    pub shape: Vec<u64>,
    /// What the spec says, for when the driver cannot be asked.
    pub verdict: ClResult<()>,
}

impl Operation<'static> {
    pub fn new(command_type: cl_command_type, work: Work, keep: Keep) -> Self {
        Self { command_type, work, keep, question: None }
    }

    /// A command that only takes its place in the order of its queue.
    pub fn nothing(command_type: cl_command_type) -> Self {
        Self::new(command_type, Work::Nothing, Keep::new())
    }

    pub fn marker() -> Self {
        Self::new(CL_COMMAND_MARKER, Work::marker(), Keep::new())
    }

    pub fn barrier() -> Self {
        Self::new(CL_COMMAND_BARRIER, Work::Device(Kind::Marker(pb::Marker { barrier: true })), Keep::new())
    }

    pub fn transfer(command_type: cl_command_type, direction: Direction, area: Area, host: HostBox) -> Self {
        let Area { place, extent, element, owner, .. } = area;
        Self::new(
            command_type,
            Work::Transfer(Transfer { direction, place, extent, element, host, digests: Digests::default() }),
            vec![owner],
        )
    }

    pub fn migrate(memories: Vec<Arc<Memory>>, flags: cl_mem_migration_flags) -> Self {
        let migrate =
            pb::Migrate { memories: memories.iter().map(|memory| memory.remote.id).collect(), flags };
        let keep = memories.into_iter().map(|memory| memory as _).collect();
        Self::new(CL_COMMAND_MIGRATE_MEM_OBJECTS, Work::Device(Kind::Migrate(migrate)), keep)
    }
}

impl<'a> Operation<'a> {
    /// Drivers, and versions of the spec, differ on whether a size of 0 is an error.
    pub fn doubted_if_empty(self, context: &'a Context, size: u64) -> Self {
        let doubt = || Question {
            accepted: &context.accepted,
            shape: vec![self.command_type.into()],
            verdict: Ok(()),
        };
        Self { question: self.question.or_else(|| (size == 0).then(doubt)), ..self }
    }

    pub fn copy(context: &'a Context, from: Area, to: Area) -> ClResult<Self> {
        use place::Kind::{Buffer, Image, Rect, Svm};
        let (command_type, extent) = match (from.place.kind(), to.place.kind()) {
            (Buffer, Buffer) => (CL_COMMAND_COPY_BUFFER, from.extent),
            (Image, Image) => (CL_COMMAND_COPY_IMAGE, from.extent),
            (Image, _) => (CL_COMMAND_COPY_IMAGE_TO_BUFFER, from.extent),
            (_, Image) => (CL_COMMAND_COPY_BUFFER_TO_IMAGE, to.extent),
            (Svm, _) => (CL_COMMAND_SVM_MEMCPY, from.extent),
            (Rect | Buffer, _) => (CL_COMMAND_COPY_BUFFER_RECT, from.extent),
        };
        require(!from.overlaps(&to), CL_MEM_COPY_OVERLAP)?;
        let copy = pb::CopyMemory { from: Some(from.place), to: Some(to.place), extent: Some(extent) };
        let question = ask_about_images(context, command_type, &[&from, &to]);
        let (work, keep) = (Work::Device(Kind::Copy(copy)), vec![from.owner, to.owner]);
        Ok(Self { command_type, work, keep, question }.doubted_if_empty(context, extent.x))
    }

    /// For an image, the pattern is the colour.
    pub fn fill(context: &'a Context, area: Area, pattern: &[u8]) -> ClResult<Self> {
        let command_type = match area.place.kind() {
            place::Kind::Image => CL_COMMAND_FILL_IMAGE,
            place::Kind::Svm => CL_COMMAND_SVM_MEMFILL,
            _ => CL_COMMAND_FILL_BUFFER,
        };
        let whole_patterns =
            [area.place.x, area.extent.x].iter().all(|bytes| bytes.is_multiple_of(pattern.len() as u64));
        require(command_type == CL_COMMAND_FILL_IMAGE || whole_patterns, CL_INVALID_VALUE)?;
        let fill = pb::Fill {
            to: Some(area.place),
            extent: Some(area.extent),
            pattern: Bytes::copy_from_slice(pattern),
        };
        let question = ask_about_images(context, command_type, &[&area]);
        let (work, keep) = (Work::Device(Kind::Fill(fill)), vec![area.owner]);
        Ok(Self { command_type, work, keep, question }.doubted_if_empty(context, area.extent.x))
    }
}

/// Drivers differ in which types and formats of images they can copy and fill.
fn ask_about_images<'a>(
    context: &'a Context,
    command_type: cl_command_type,
    areas: &[&Area],
) -> Option<Question<'a>> {
    let formats: Vec<u64> =
        areas.iter().filter_map(|area| area.image_format).flatten().map(u64::from).collect();
    let shape = [&[command_type.into()], &formats[..]].concat();
    (!formats.is_empty()).then_some(Question { accepted: &context.accepted, shape, verdict: Ok(()) })
}
