//! Programs that need more than a comparison of one case's output.

use std::fs;
use std::time::Duration;

use farcl_tests::{Driver, Run, Server, Transport, Vendors, compile, compile_library};
use tempfile::NamedTempFile;

use crate::role::Role;

fn nbody_equals_native(driver: Driver, transport: Transport) {
    let nbody = compile("examples/nbody.c");
    let native = driver.command(&nbody).args(["512", "201"]).run().success();
    assert!(native.contains("checksum"), "{native}");

    let server = Server::builder().driver(driver).transport(transport).start();
    let proxied = server.command(&nbody).args(["512", "201"]).run();
    assert_eq!(proxied.success(), native);
    let names_farcl = |line: &str| line.starts_with("platform:") && line.contains("farcl");
    assert!(proxied.stderr.lines().any(names_farcl), "{proxied}");
    assert_eq!(server.launches(), 201);
}

#[test]
fn nbody_equals_native_on_pocl() {
    nbody_equals_native(Driver::Pocl, Transport::Tls);
}

#[test]
fn nbody_equals_native_on_intel() {
    nbody_equals_native(Driver::Intel, Transport::Tls);
}

#[test]
fn nbody_equals_native_in_plaintext() {
    nbody_equals_native(Driver::Pocl, Transport::Plaintext);
}

#[test]
fn nbody_equals_native_over_a_unix_socket() {
    nbody_equals_native(Driver::Pocl, Transport::Unix);
}

#[test]
fn mipmap_sampler_properties_reach_the_driver() {
    let role = Role("samplers", "create_a_mipmap_sampler");
    let recorder = compile_library("tests/programs/recording_icd.c");
    let [native, proxied] = [(); 2].map(|()| NamedTempFile::new().unwrap());

    let vendors = Vendors::new([recorder.clone()]);
    role.with(|program| vendors.command(program)).env("RECORDING", native.path()).run().success();
    let server = Server::builder().library(recorder).env("RECORDING", proxied.path()).start();
    assert!(role.through(&server).run().success().contains("farcl"));

    for recording in [native, proxied].map(|file| fs::read_to_string(file).unwrap()) {
        for property in ["0x1155=0x1141", "0x1156=0x3f800000", "0x1157=0x40600000"] {
            assert!(recording.lines().any(|line| line == property), "no {property} in:\n{recording}");
        }
    }
}

#[test]
fn opencl_works_in_an_atexit_handler() {
    let server = Server::start(Driver::Pocl);
    assert_eq!(Role("process", "use_opencl_from_atexit").through(&server).run().success(), "42\n");
}

#[test]
fn over_four_gibibytes_cross_in_one_call_in_bounded_memory() {
    // Plaintext, since encrypting 8 GiB would be most of the suite's work.
    let server = Server::builder().driver(Driver::Pocl).transport(Transport::Plaintext).start();
    let mut command = Role("host_memory", "move_over_four_gibibytes").through(&server);
    command.run_within(Duration::from_secs(600)).success();
}
