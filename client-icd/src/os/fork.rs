//! A forked child has the parent's sockets and locks, but not its threads. It lets go of the
//! sockets at once, and all its OpenCL calls fail.

use std::os::fd::{AsFd, AsRawFd};
use std::sync::Once;
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering::SeqCst};

static FORKED: AtomicBool = AtomicBool::new(false);
static SOCKETS: [AtomicI32; 1024] = [const { AtomicI32::new(-1) }; 1024];

pub fn in_child() -> bool {
    FORKED.load(SeqCst)
}

/// While this lives, a forked child closes the socket. Otherwise a child that outlived its
/// parent would keep the parent's session, and its device memory, alive.
pub struct CloseInChild(Option<&'static AtomicI32>);

impl CloseInChild {
    /// Drop the result before the socket.
    pub fn new(socket: impl AsFd) -> Self {
        static HOOK: Once = Once::new();
        // SAFETY: the handler makes only async-signal-safe calls, and the library is never unloaded.
        HOOK.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(after_fork)) });
        let fd = socket.as_fd().as_raw_fd();
        Self(SOCKETS.iter().find(|slot| slot.compare_exchange(-1, fd, SeqCst, SeqCst).is_ok()))
    }
}

impl Drop for CloseInChild {
    fn drop(&mut self) {
        self.0.inspect(|slot| slot.store(-1, SeqCst));
    }
}

extern "C" fn after_fork() {
    FORKED.store(true, SeqCst);
    for fd in SOCKETS.iter().map(|slot| slot.swap(-1, SeqCst)).filter(|&fd| fd >= 0) {
        // SAFETY: no code of the child reaches the descriptor's owner again.
        unsafe { libc::close(fd) };
    }
}
