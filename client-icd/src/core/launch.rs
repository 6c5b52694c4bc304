//! Launching a kernel.

use std::sync::Arc;

use farcl_proto::operation::Kind;
use farcl_proto::{self as pb, ClResult, require};
use opencl_sys::*;

use super::operation::Question;
use super::{Device, Kernel, Operation};
use crate::session::{Keep, Work};

/// The sizes of a launch. Each list is empty or has one size for each dimension.
pub struct Range {
    pub dimensions: u32,
    pub offset: Vec<u64>,
    pub global: Vec<u64>,
    pub local: Vec<u64>,
}

impl Kernel {
    /// The launch takes a snapshot of the arguments.
    pub fn launch(
        self: &Arc<Self>,
        command_type: cl_command_type,
        device: &Device,
        range: Range,
    ) -> ClResult<Operation<'_>> {
        let bindings = self.bindings.lock();
        let mut keep = Keep::with_capacity(bindings.arguments.len() + 2);
        let encoded =
            bindings.arguments.iter().map(|argument| Some(argument.as_ref()?.encode(&mut keep)?.into()));
        let arguments = encoded.collect::<Option<_>>();
        let (svm_addresses, local_bytes) = (bindings.svm_addresses.clone(), bindings.local_bytes());
        drop(bindings);
        let arguments = arguments.ok_or(CL_INVALID_KERNEL_ARGS)?;
        keep.push(self.clone());

        let accepted = &self.signature.accepted_launches;
        let shape = self.shape(device, &range, local_bytes)?;
        let question = (!accepted.has(&shape)).then(|| Question {
            accepted,
            shape,
            verdict: self.verdict(device, &range),
        });
        let Range { dimensions, offset, global, local } = range;
        let launch = pb::Launch {
            kernel: self.remote.id,
            arguments,
            offset,
            global,
            local,
            dimensions,
            svm_addresses,
        };
        Ok(Operation { command_type, work: Work::Device(Kind::Launch(launch)), keep, question })
    }

    /// What a driver's verdict can depend on. The global size counts only by its magnitude and by
    /// whether the groups divide it, so that a loop over sizes is not asked about each one.
    fn shape(&self, device: &Device, range: &Range, local_bytes: u64) -> ClResult<Vec<u64>> {
        let mut shape = Vec::with_capacity(4 + 4 * range.global.len());
        shape.extend([device.id, range.dimensions.into(), local_bytes, range.local.len() as u64]);
        let required =
            self.limits(device).and_then(|limits| limits.get(CL_KERNEL_COMPILE_WORK_GROUP_SIZE).ok());
        for (i, &global) in range.global.iter().enumerate() {
            let end = global
                .checked_add(range.offset.get(i).copied().unwrap_or(0))
                .ok_or(CL_INVALID_GLOBAL_OFFSET)?;
            let required =
                || required.and_then(|sizes| sizes.get(8 * i..8 * i + 8)).map_or(0, pb::info::number);
            let local = range.local.get(i).copied().unwrap_or_else(required);
            let uniform = local == 0 || global % local == 0;
            shape.extend([
                local,
                uniform.into(),
                global.leading_zeros().into(),
                (end > u32::MAX.into()).into(),
            ]);
        }
        Ok(shape)
    }

    /// The spec's rules for work-group sizes.
    fn verdict(&self, device: &Device, range: &Range) -> ClResult<()> {
        let limits = self.limits(device).ok_or(CL_INVALID_PROGRAM_EXECUTABLE)?;
        if range.local.is_empty() {
            return Ok(());
        }
        let required = limits.sizes(CL_KERNEL_COMPILE_WORK_GROUP_SIZE);
        let as_required = required
            .iter()
            .enumerate()
            .all(|(i, &size)| size == 0 || size == *range.local.get(i).unwrap_or(&1));
        // A driver may run larger groups than it says that a kernel can, so only the device's limit is sure.
        let largest = device.info.number(CL_DEVICE_MAX_WORK_GROUP_SIZE);
        let items = range.local.iter().fold(1u64, |items, &size| items.saturating_mul(size));
        require(as_required && (1..=largest).contains(&items), CL_INVALID_WORK_GROUP_SIZE)?;
        let uniform = range.global.iter().zip(&range.local).all(|(global, local)| global % local == 0);
        require(uniform || self.program.allows_non_uniform_groups(device), CL_INVALID_WORK_GROUP_SIZE)?;
        let most = device.info.sizes(CL_DEVICE_MAX_WORK_ITEM_SIZES);
        require(range.local.iter().zip(most).all(|(&size, most)| size <= most), CL_INVALID_WORK_ITEM_SIZE)
    }
}
