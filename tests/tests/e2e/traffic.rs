//! What makes farcl fast, guarded by counts of round trips and bytes. Nothing here is timed.

use std::process::Command;
use std::time::Duration;

use farcl_tests::{Driver, Forwarder, Run, Server, require_tool, wait_until};

use crate::role::Role;

/// Runs a command, and returns its output and how many batches it waited for.
fn counted(server: &Server, command: &mut Command) -> (String, u64) {
    let total = || {
        wait_until("the server has no sessions", || server.sessions().is_empty());
        server.status()["round_trips"].as_u64().expect("the status counts round trips")
    };
    let before = total();
    (command.run().success(), total() - before)
}

/// The round trips that `repeats` more repeats add to a case, which leaves out those of its set-up.
fn added_round_trips(case: &'static str, repeats: u64) -> i64 {
    let server = Server::start(Driver::Pocl);
    let [few, many] = [10, 10 + repeats]
        .map(|count| counted(&server, Role("traffic", case).through(&server).arg(count.to_string())).1);
    assert!(few > 0, "no round trip was counted");
    many.cast_signed() - few.cast_signed()
}

#[test]
fn a_launch_and_a_finish_cost_one_round_trip() {
    assert_eq!(added_round_trips("launch_and_finish", 200), 200);
}

#[test]
fn a_launch_and_a_small_read_cost_one_round_trip() {
    assert_eq!(added_round_trips("launch_and_read", 200), 200);
}

#[test]
fn a_launch_a_wait_and_its_profile_cost_at_most_one_round_trip() {
    // A wait costs none when the completion has come already, which may also be so in the shorter run's ten.
    let trips = added_round_trips("launch_wait_and_read_profile", 200);
    assert!((1..=210).contains(&trips), "{trips} round trips");
}

#[test]
fn the_whole_life_of_a_temporary_buffer_costs_one_round_trip() {
    assert_eq!(added_round_trips("use_a_temporary_buffer", 200), 200);
}

#[test]
fn ten_thousand_pipelined_launches_cost_no_round_trip() {
    assert_eq!(added_round_trips("pipeline_launches", 10_000), 0);
}

#[test]
fn clinfo_takes_at_most_ten_round_trips_beside_its_build() {
    // It builds one program for each device, to ask for the preferred multiple of the work-group size.
    const BUILDS: u64 = 1;
    let server = Server::start(Driver::Pocl);
    let (report, trips) = counted(&server, &mut server.command(require_tool("clinfo", "clinfo")));
    assert!(report.contains("farcl"), "{report}");
    assert!((1..=10 + BUILDS).contains(&trips), "{trips} round trips");
}

/// One word in so many is random, and the others are zero.
const RANDOM: u64 = 1;
const SPARSE: u64 = 64;

const MAP_SIZE: u64 = 16 << 20;
/// Far more than the sockets' buffers hold, so that the sender feels the link.
const TRANSFER_SIZE: u64 = 64 << 20;

fn move_data(link: &Forwarder, case: &'static str, size: u64, spacing: u64) {
    Role("traffic", case).at(&[link.url()]).args([size, spacing].map(|n| n.to_string())).run().success();
}

/// The bytes that went to the server and to the client.
fn map_traffic(case: &'static str) -> (u64, u64) {
    let server = Server::start(Driver::Pocl);
    let link = Forwarder::start(&server, Duration::ZERO);
    move_data(&link, case, MAP_SIZE, RANDOM);
    (link.bytes_to_server(), link.bytes_to_client())
}

#[test]
fn a_writable_map_that_was_not_written_sends_nothing_back() {
    let (sent, fetched) = map_traffic("map_without_writing");
    assert!(fetched >= MAP_SIZE && sent < MAP_SIZE / 100, "sent {sent} bytes, and fetched {fetched}");
}

#[test]
fn a_map_that_invalidates_its_region_fetches_nothing() {
    let (sent, fetched) = map_traffic("map_to_overwrite");
    assert!(sent >= MAP_SIZE && fetched < MAP_SIZE / 100, "sent {sent} bytes, and fetched {fetched}");
}

/// The bytes that crossed a link of 200 Mbit/s, in both directions, for each byte of a transfer.
fn narrow_link_cost(case: &'static str, spacing: u64) -> f64 {
    let server = Server::start(Driver::Pocl);
    let link = Forwarder::narrow(&server, 25_000_000);
    move_data(&link, case, TRANSFER_SIZE, spacing);
    (link.bytes_to_server() + link.bytes_to_client()) as f64 / TRANSFER_SIZE as f64
}

#[test]
fn a_sparse_upload_over_a_narrow_link_is_compressed() {
    let cost = narrow_link_cost("upload", SPARSE);
    assert!(cost < 0.33, "{cost:.3} of its size");
}

#[test]
fn a_sparse_download_over_a_narrow_link_is_compressed() {
    let cost = narrow_link_cost("download", SPARSE);
    assert!(cost < 0.33, "{cost:.3} of its size");
}

#[test]
fn a_random_upload_over_a_narrow_link_grows_by_at_most_two_percent() {
    let cost = narrow_link_cost("upload", RANDOM);
    assert!((1.0..=1.02).contains(&cost), "{cost:.3} of its size");
}

#[test]
fn a_random_download_over_a_narrow_link_grows_by_at_most_two_percent() {
    let cost = narrow_link_cost("download", RANDOM);
    assert!((1.0..=1.02).contains(&cost), "{cost:.3} of its size");
}
