//! C library calls for a process that hosts a driver.

/// Pushes out what drivers have printed through stdio; Intel's buffers kernels' `printf` there.
pub fn flush_stdio() {
    // SAFETY: a null stream means all streams.
    unsafe { libc::fflush(std::ptr::null_mut()) };
}

/// Exits without the drivers' exit handlers, which wait for running kernels.
pub fn exit_now(status: i32) -> ! {
    // SAFETY: `_exit` has no preconditions.
    unsafe { libc::_exit(status) }
}
