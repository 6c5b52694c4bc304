//! End-to-end tests: C programs from `tests/programs`, through a real loader, ICD and server.

mod bad_input;
mod bench;
mod cases;
mod discovery;
mod faults;
mod namespaces;
mod pipelining;
mod protocol;
mod role;
mod run;
mod serve;
mod traffic;
mod workloads;
