//! How farcl's processes reach each other: server URLs, TLS, and gRPC streams.
//!
//! Session connections run without a tokio runtime. Whichever thread holds a [`Pipe`] drives
//! its HTTP/2 connection, so a blocking OpenCL call costs no hand-off between threads.

mod accept;
mod bell;
pub mod compression;
pub mod config;
pub mod descriptors;
mod dial;
mod error;
mod grpc;
mod local;
mod pipe;
mod raw;
mod reactor;
#[allow(unsafe_code)]
mod rings;
mod socket;
mod spin;
pub mod tls;
mod url;

pub use accept::{Accepted, accept, bears};
pub use bell::Bell;
pub use dial::{Gateway, SessionDialer};
pub use error::Error;
pub use pipe::{Closed, Pipe, Waiter};
pub use raw::{Exchange, RawLink};
pub use spin::{Spin, cores};
pub use url::{Address, ServerUrl, is_token_byte};
