use std::ptr;

use farcl_proto::{ClResult, check};
use opencl_sys::*;

use super::api::Handle;

pub struct Event {
    pub(super) handle: Handle,
}

release_on_drop!(Event, clReleaseEvent);

impl Event {
    /// The execution status. An event that cannot be asked counts as failed.
    pub fn status(&self) -> cl_int {
        let ask = || {
            let (name, mut status) = (CL_EVENT_COMMAND_EXECUTION_STATUS, CL_QUEUED);
            // SAFETY: the answer is one `cl_int`.
            check(unsafe {
                cl!(clGetEventInfo(self.handle.0, name, 4, (&raw mut status).cast(), ptr::null_mut()))
            })?;
            Ok(status)
        };
        ask().unwrap_or_else(|error: cl_int| error)
    }

    pub fn wait(&self) -> ClResult<()> {
        // SAFETY: the list is this one live event.
        check(unsafe { cl!(clWaitForEvents(1, &raw const self.handle.0)) })
    }

    /// The profiling times in order, up to the first that the driver lacks.
    pub fn times(&self) -> Vec<u64> {
        let ask = |name| -> ClResult<u64> {
            let mut time = 0u64;
            // SAFETY: the answer is one `cl_ulong`.
            check(unsafe {
                cl!(clGetEventProfilingInfo(self.handle.0, name, 8, (&raw mut time).cast(), ptr::null_mut()))
            })?;
            Ok(time)
        };
        (CL_PROFILING_COMMAND_QUEUED..=CL_PROFILING_COMMAND_COMPLETE)
            .map_while(|name| ask(name).ok())
            .collect()
    }
}
