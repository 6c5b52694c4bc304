//! Hiding the network changes no result, and does hide it.

use std::process::Command;
use std::time::Duration;

use farcl_tests::{Driver, Forwarder, Run, Server, Transport};

use crate::role::Role;

fn random_programs_agree(driver: Driver, first_seed: u32) {
    let role = Role("random_program", "run_seeds");
    let output = |command: &mut Command| command.args([first_seed.to_string(), "25".into()]).run().success();

    let native = output(&mut role.native(driver));
    assert_eq!(native.lines().count(), 25);
    let server = Server::start(driver);
    assert_eq!(output(role.through(&server).env("FARCL_SYNC", "1")), native, "synchronous");
    assert_eq!(output(&mut role.through(&server)), native, "pipelined");
    let local = Server::builder().driver(driver).transport(Transport::Unix).start();
    assert_eq!(output(&mut role.through(&local)), native, "through shared memory");
}

#[test]
fn random_programs_agree_natively_synchronously_and_pipelined_on_pocl() {
    random_programs_agree(Driver::Pocl, 0);
}

#[test]
fn random_programs_agree_natively_synchronously_and_pipelined_on_intel() {
    random_programs_agree(Driver::Intel, 1000);
}

fn round_trips(server: &Server, enqueues: u32, env: &[(&str, &str)]) -> u64 {
    let link = Forwarder::start(server, Duration::from_millis(1));
    let mut command = Role("queues", "enqueue_many_commands").at(&[link.url()]);
    command.arg(enqueues.to_string()).envs(env.iter().copied()).run().success();
    link.round_trips()
}

#[test]
fn ten_thousand_enqueues_do_not_each_cost_a_round_trip() {
    let server = Server::start(Driver::Pocl);
    let trips = round_trips(&server, 10_000, &[]).saturating_sub(round_trips(&server, 4, &[]));
    // The link cannot tell a batch that waited for an answer from one that merely came after it, so a
    // slow machine adds trips; never more than one for each batch, though.
    assert!(trips < 250, "{trips} round trips");
}

#[test]
fn the_synchronous_mode_waits_for_each_enqueue() {
    let trips = round_trips(&Server::start(Driver::Pocl), 400, &[("FARCL_SYNC", "1")]);
    assert!(trips >= 400, "{trips} round trips");
}
