//! farcl's messages, and the rules that the client and the server both apply to them.

pub mod argument_info;
pub mod command_buffer;
pub mod geometry;
pub mod ids;
pub mod image;
pub mod info;
pub mod preface;

#[allow(clippy::large_enum_variant)]
mod generated {
    tonic::include_proto!("farcl.v1");
}
pub use generated::*;

/// The version of the protocol. Additions that old peers can ignore do not change it.
pub const PROTOCOL: u32 = 1;

/// The release of farcl.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The largest message of a session. Only program sources and binaries come near it.
pub const MAX_MESSAGE: usize = 256 << 20;

/// The most data in one read or write. Larger transfers travel as pieces.
pub const MAX_PAYLOAD: usize = 16 << 20;

/// The most data of unfinished reads and writes that a command stream may have.
pub const MAX_STAGED: usize = 48 << 20;

/// Set in a worker's environment, where farcl's own ICD must offer no platform.
pub const IN_WORKER: &str = "FARCL_IN_WORKER";

/// A value, or an OpenCL error code.
pub type ClResult<T> = Result<T, i32>;

/// Turns an OpenCL status into a result.
pub fn check(status: i32) -> ClResult<()> {
    if status == 0 { Ok(()) } else { Err(status) }
}

/// Fails with `status` unless `condition` holds.
pub fn require(condition: bool, status: i32) -> ClResult<()> {
    if condition { Ok(()) } else { Err(status) }
}

/// The OpenCL status of a result.
pub fn status_of<T>(result: &ClResult<T>) -> i32 {
    result.as_ref().err().copied().unwrap_or(0)
}

/// Makes text from a peer safe to print as part of one line.
pub fn printable(text: &str) -> String {
    text.chars().take(512).map(|c| if c.is_control() { '?' } else { c }).collect()
}

impl From<operation::Kind> for Operation {
    fn from(kind: operation::Kind) -> Self {
        Self { kind: Some(kind) }
    }
}

impl From<argument::Kind> for Argument {
    fn from(kind: argument::Kind) -> Self {
        Self { kind: Some(kind) }
    }
}
