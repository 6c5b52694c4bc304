//! The few OpenCL calls that the workloads need, made safe.

use std::ptr;

use anyhow::{Context as _, Result, anyhow};
use opencl_sys::{CL_BLOCKING, CL_MEM_READ_WRITE, CL_NON_BLOCKING, cl_command_queue_properties};
use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::device::Device;
use opencl3::event::Event;
use opencl3::kernel::Kernel;
use opencl3::memory::{Buffer, ClMem};
use opencl3::program::Program;

const SOURCE: &str = "kernel void add(global uint *sum, uint step) { *sum += step; }";

/// An in-order queue, and a kernel that adds to the first word of a buffer.
pub struct Adder {
    queue: CommandQueue,
    kernel: Kernel,
    context: Context,
}

fn queue(context: &Context, properties: cl_command_queue_properties) -> Result<CommandQueue> {
    // Its successor is missing from OpenCL 1.2.
    #[allow(deprecated)]
    CommandQueue::create_default(context, properties).context("clCreateCommandQueue")
}

impl Adder {
    pub fn new(device: &Device) -> Result<Self> {
        let context = Context::from_device(device).context("clCreateContext")?;
        let program = Program::create_and_build_from_source(&context, SOURCE, "")
            .map_err(|log| anyhow!("clBuildProgram: {log}"))?;
        let kernel = Kernel::create(&program, "add").context("clCreateKernel")?;
        Ok(Self { queue: queue(&context, 0)?, kernel, context })
    }

    pub fn renew_queue(&mut self, properties: cl_command_queue_properties) -> Result<()> {
        self.queue = queue(&self.context, properties)?;
        Ok(())
    }

    pub fn buffer(&self, words: usize) -> Result<Buffer<u32>> {
        // SAFETY: there is no host pointer, and the flags ask for none.
        unsafe { Buffer::create(&self.context, CL_MEM_READ_WRITE, words, ptr::null_mut()) }
            .context("clCreateBuffer")
    }

    pub fn add(&self, buffer: &Buffer<u32>, step: u32) -> Result<Event> {
        // SAFETY: the arguments have the types in `SOURCE`, no buffer is shorter than the word that
        // the kernel touches, and each size is one number for the one dimension.
        unsafe {
            self.kernel.set_arg(0, &buffer.get()).context("clSetKernelArg")?;
            self.kernel.set_arg(1, &step).context("clSetKernelArg")?;
            self.queue.enqueue_nd_range_kernel(self.kernel.get(), 1, ptr::null(), &1, &1, &[])
        }
        .context("clEnqueueNDRangeKernel")
    }

    pub fn write(&self, buffer: &mut Buffer<u32>, data: &[u32]) -> Result<()> {
        // SAFETY: the call blocks until it is done with `data`.
        let written = unsafe { self.queue.enqueue_write_buffer(buffer, CL_BLOCKING, 0, data, &[]) };
        written.map(drop).context("clEnqueueWriteBuffer")
    }

    pub fn start_write(&self, buffer: &mut Buffer<u32>, data: &'static [u32]) -> Result<()> {
        // SAFETY: `data` stays as it is for however long the write takes.
        let started = unsafe { self.queue.enqueue_write_buffer(buffer, CL_NON_BLOCKING, 0, data, &[]) };
        started.map(drop).context("clEnqueueWriteBuffer")
    }

    pub fn read(&self, buffer: &Buffer<u32>, data: &mut [u32]) -> Result<()> {
        // SAFETY: the call blocks until it is done with `data`.
        let read = unsafe { self.queue.enqueue_read_buffer(buffer, CL_BLOCKING, 0, data, &[]) };
        read.map(drop).context("clEnqueueReadBuffer")
    }

    pub fn finish(&self) -> Result<()> {
        self.queue.finish().context("clFinish")
    }
}
