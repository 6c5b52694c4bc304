//! The versions of cl_khr_command_buffer, whose functions changed while it was provisional.

use opencl_sys::{cl_version, make_version};

pub const EXTENSION: &str = "cl_khr_command_buffer";

/// Whether every recording function takes a list of properties after the queue.
pub fn has_properties(version: cl_version) -> bool {
    version >= make_version(0, 9, 5)
}
