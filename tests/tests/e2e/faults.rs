//! What the survivors see when a server, a worker or a client is lost.

use std::time::Duration;

use farcl_tests::{Driver, Run, Server, Signal, descendants, is_running, send_signal, wait_until};

use crate::role::{KEEP_WORKING, Role, only_worker, ready};

const READ_AFTER_THE_LOSS: Role = Role("faults", "read_after_the_loss");
const WAIT_THROUGH_THE_LOSS: Role = Role("faults", "wait_through_the_loss");

/// Well under the default FARCL_TIMEOUT, so a client that only gives up in the end does not pass.
const PROMPTLY: Duration = Duration::from_secs(15);

#[test]
fn a_blocking_read_after_the_server_died_is_an_error() {
    let mut server = Server::start(Driver::Pocl);
    let mut client = ready(&mut READ_AFTER_THE_LOSS.through(&server));
    server.kill();
    client.finish_within(PROMPTLY).success();
}

#[test]
fn a_killed_server_turns_waiting_calls_into_errors() {
    let mut server = Server::start(Driver::Pocl);
    let mut client = ready(&mut WAIT_THROUGH_THE_LOSS.through(&server));
    server.kill();
    client.finish_within(PROMPTLY).success();
}

#[test]
fn workers_do_not_outlive_a_killed_gateway() {
    let server = Server::start(Driver::Pocl);
    let mut client = ready(&mut READ_AFTER_THE_LOSS.through(&server));
    let workers = descendants(server.pid());
    assert!(workers.contains(&only_worker(&server)));
    send_signal(server.pid(), Signal::KILL);
    wait_until("the workers are gone", || !workers.iter().copied().any(is_running));
    client.finish_within(PROMPTLY).success();
}

#[test]
fn a_silent_worker_turns_calls_into_errors_after_the_timeout() {
    let mut server = Server::start(Driver::Pocl);
    let mut client = ready(READ_AFTER_THE_LOSS.through(&server).env("FARCL_TIMEOUT", "3"));
    send_signal(only_worker(&server), Signal::STOP);
    client.finish_within(PROMPTLY).success();
    server.kill();
}

#[test]
fn an_idle_session_outlasts_the_timeout() {
    let server = Server::start(Driver::Pocl);
    let mut client = ready(KEEP_WORKING.through(&server).env("FARCL_TIMEOUT", "3"));
    std::thread::sleep(Duration::from_secs(4));
    client.finish().success();
}

#[test]
fn a_worker_exits_when_its_client_does() {
    let server = Server::start(Driver::Pocl);
    let mut client = ready(&mut KEEP_WORKING.through(&server));
    let worker = only_worker(&server);
    client.finish().success();
    wait_until("the worker is gone", || !is_running(worker) && server.sessions().is_empty());
}

#[test]
fn a_worker_exits_in_mid_kernel_when_its_client_is_killed_and_others_notice_nothing() {
    let server = Server::start(Driver::Pocl);
    let mut victim = ready(&mut WAIT_THROUGH_THE_LOSS.through(&server));
    let worker = only_worker(&server);
    let mut bystander = ready(&mut KEEP_WORKING.through(&server));
    victim.kill();
    wait_until("the worker is gone", || !is_running(worker) && server.sessions().len() == 1);
    bystander.finish().success();
}

#[test]
fn a_killed_worker_ends_only_its_own_session() {
    let server = Server::start(Driver::Pocl);
    let mut victim = ready(&mut WAIT_THROUGH_THE_LOSS.through(&server));
    let worker = only_worker(&server);
    let mut bystander = ready(&mut KEEP_WORKING.through(&server));
    send_signal(worker, Signal::KILL);
    victim.finish_within(PROMPTLY).success();
    bystander.finish().success();
}

#[test]
fn a_crashing_kernel_ends_only_its_own_session() {
    for driver in Driver::ALL {
        let server = Server::start(driver);
        let mut bystander = ready(&mut KEEP_WORKING.through(&server));
        Role("faults", "run_a_crashing_kernel").through(&server).run().success();
        bystander.finish().success();
        KEEP_WORKING.through(&server).run().success();
    }
}
