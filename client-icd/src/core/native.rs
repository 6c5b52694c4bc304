//! Native kernels are functions of the program, so they run here, on copies of their buffers.

use std::sync::Arc;

use farcl_proto::{ClResult, require};
use opencl_sys::*;

use super::{Memory, Operation, Queue};
use crate::os::{HostBox, Mapping};
use crate::session::{Direction, Keep, Transfer, Work};

/// It takes the argument block.
type Function = Box<dyn FnOnce(&mut [u8]) + Send>;

pub struct NativeKernel {
    pub function: Function,
    pub arguments: Vec<u8>,
    /// Each with the offset in `arguments` of the pointer to it.
    pub buffers: Vec<(Arc<Memory>, usize)>,
}

impl NativeKernel {
    pub fn operation(self, queue: &Queue) -> ClResult<Operation<'static>> {
        require(
            queue.device.info.number(CL_DEVICE_EXECUTION_CAPABILITIES) & CL_EXEC_NATIVE_KERNEL != 0,
            CL_INVALID_OPERATION,
        )?;
        let (session, line) = (queue.session(), queue.line.clone());
        // The function may wait for something that the program does after its next call.
        let gate = session.gate();
        let run = move || {
            let _gate = gate;
            self.run(|transfer| session.transfer_now(line.context, line.device, transfer))
        };
        Ok(Operation::new(CL_COMMAND_NATIVE_KERNEL, Work::Host(Box::new(run)), Keep::new()))
    }

    fn run(self, transfer: impl Fn(Transfer) -> ClResult<()>) -> ClResult<()> {
        // The block holds the program's structs, so it needs their alignment.
        let mut block: Vec<u128> = bytemuck::pod_collect_to_vec(&self.arguments);
        let arguments = &mut bytemuck::cast_slice_mut(&mut block)[..self.arguments.len()];
        // Buffers that share bytes share a copy.
        let mut copies: Vec<(u64, Mapping)> = Vec::new();
        let mut write_backs = Vec::new();
        for (buffer, offset) in &self.buffers {
            let root = buffer.layout.parent.as_ref().unwrap_or(buffer);
            let index = copies.iter().position(|(id, _)| *id == root.remote.id).unwrap_or(copies.len());
            if index == copies.len() {
                copies.push((root.remote.id, Mapping::new(root.layout.size).ok_or(CL_OUT_OF_HOST_MEMORY)?));
            }
            let (pointer, area) = (
                copies[index].1.pointer().offset(buffer.layout.offset),
                buffer.bytes(0, buffer.layout.size)?,
            );
            let host = HostBox::line(pointer, buffer.layout.size).ok_or(CL_OUT_OF_HOST_MEMORY)?;
            let read = Transfer {
                direction: Direction::Down,
                place: area.place,
                extent: area.extent,
                element: 1,
                host,
                digests: Default::default(),
            };
            transfer(read.clone())?;
            arguments[*offset..][..8].copy_from_slice(&pointer.address().to_ne_bytes());
            write_backs.extend(
                (buffer.layout.flags & CL_MEM_READ_ONLY == 0)
                    .then_some(Transfer { direction: Direction::Up, ..read }),
            );
        }
        (self.function)(arguments);
        write_backs.into_iter().try_for_each(transfer)
    }
}
