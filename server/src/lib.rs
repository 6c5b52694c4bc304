//! farcl's server: a gateway for each host, and a worker process for each session.

mod control;
#[allow(unsafe_code)]
mod driver;
pub mod gateway;
pub mod worker;
