//! How farcl's processes reach each other: server URLs, TLS, and gRPC streams.
//!
//! Session connections run without a tokio runtime. Whichever thread holds a [`Pipe`] drives
//! its HTTP/2 connection, so a blocking OpenCL call costs no hand-off between threads.

mod accept;
mod bell;
pub mod config;
mod dial;
mod error;
mod pipe;
mod reactor;
mod socket;
pub mod tls;
mod url;

pub use accept::{Accepted, accept, bears};
pub use bell::Bell;
pub use dial::{Gateway, SessionDialer};
pub use error::Error;
pub use pipe::{Closed, Pipe, Waiter};
pub use url::{Address, ServerUrl};

use std::sync::OnceLock;
use std::time::Duration;

/// How long a thread polls for a message before it sleeps. Waking up costs as much as a
/// round trip on a fast link, but polling only pays where cores are spare.
pub fn spin_time() -> Duration {
    static TIME: OnceLock<Duration> = OnceLock::new();
    *TIME.get_or_init(|| {
        let spare = std::thread::available_parallelism().is_ok_and(|cores| cores.get() >= 4);
        Duration::from_micros(if spare { 200 } else { 0 })
    })
}
