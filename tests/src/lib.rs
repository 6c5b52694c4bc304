//! The harness of farcl's end-to-end tests.
//!
//! A test runs an unmodified program natively ([`Driver::command`]) and through a server of its own
//! ([`Server::command`]), and takes the native run as the oracle. The harness uses the `farcl` and
//! `libfarcl.so` that lie above the test executable, so build first:
//! `cargo build --release && cargo test --release`.
//!
//! Everything here panics on failure, with a message meant for whoever reads the test log.

mod compile;
mod driver;
mod forwarder;
mod paths;
mod process;
mod server;

pub use compile::{compile, compile_library};
pub use driver::{Driver, Loader, Vendors};
pub use forwarder::Forwarder;
pub use paths::{farcl_library, farcl_program, repository, require_file, require_tool, tools_dir};
pub use process::{Outcome, Process, Run, TIMEOUT, descendants, is_running, send_signal, wait_until};
pub use rustix::process::Signal;
pub use server::{Server, ServerBuilder, Transport, farcl, farcl_run, isolated};
