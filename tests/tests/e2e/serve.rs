//! `farcl serve` and `farcl status`.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use farcl_tests::{Driver, Run, Server, Vendors, descendants, farcl, is_running, wait_until};
use serde_json::Value;
use tempfile::TempDir;

use crate::role::{KEEP_WORKING, Role, USE_EVERY_PLATFORM, only_worker, ready};

#[test]
fn the_default_is_tls_with_a_token_in_a_private_url_file() {
    let server = Server::start(Driver::Pocl);
    assert!(server.url().starts_with("farcl://") && server.url().contains("?pin="), "{}", server.url());
    assert!(server.token().len() >= 16);
    assert_eq!(fs::metadata(server.dir().join("url")).unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn a_restart_keeps_the_token_and_the_pin() {
    let state = TempDir::new().unwrap();
    let [first, second] = [(); 2].map(|()| {
        let server = Server::builder().driver(Driver::Pocl).state_dir(state.path()).start();
        server.url().replace(server.address(), "ADDRESS")
    });
    assert_eq!(first, second);
}

#[test]
fn with_no_driver_it_names_the_package_to_install() {
    let (state, no_drivers) = (TempDir::new().unwrap(), Vendors::new([]));
    let mut command = farcl();
    command.args(["serve", "--listen", "127.0.0.1:0", "--state-dir"]).arg(state.path());
    let outcome = command.envs(no_drivers.env()).run();
    assert!(!outcome.status.success() && outcome.stderr.contains("pocl-opencl-icd"), "{outcome}");
}

#[test]
fn sigterm_stops_it_cleanly_with_its_workers() {
    let mut server = Server::start(Driver::Pocl);
    let mut client = ready(&mut Role("faults", "read_after_the_loss").through(&server));
    let workers = descendants(server.pid());
    server.terminate().success();
    wait_until("the workers are gone", || !workers.iter().copied().any(is_running));
    client.finish().success();
}

#[test]
fn ended_sessions_leave_only_the_spare_worker() {
    let server = Server::start(Driver::Pocl);
    for _ in 0..4 {
        USE_EVERY_PLATFORM.through(&server).run().success();
    }
    wait_until("one worker is left, and no zombie", || descendants(server.pid()).len() == 1);
}

#[test]
fn status_lists_devices_sessions_and_launches() {
    let server = Server::start(Driver::Pocl);
    let mut client = ready(&mut KEEP_WORKING.through(&server));
    let status = server.status();
    let device = &status["platforms"][0]["devices"][0];
    assert_eq!(status["version"], env!("CARGO_PKG_VERSION"));
    assert_eq!(status["platforms"][0]["name"], "Portable Computing Language");
    assert!(device["memory"].as_u64().unwrap() > 0, "{status}");
    assert!(status["sessions"][0]["program"].as_str().unwrap().contains("faults"), "{status}");
    assert!(status["sessions"][0]["peer"].as_str().unwrap().contains("127.0.0.1"), "{status}");
    assert!(descendants(server.pid()).contains(&only_worker(&server)));

    let text = farcl().arg("status").env("FARCL_SERVERS", server.url()).run().success();
    assert!(text.contains(device["name"].as_str().unwrap()) && text.contains("faults"), "{text}");
    assert!(!format!("{text}{status}").contains(server.token()), "the token shows");

    client.finish().success();
    assert_eq!(server.launches(), 2);
}

#[test]
fn status_reports_an_unreachable_server_beside_a_good_one() {
    let (good, folder) = (Server::start(Driver::Pocl), TempDir::new().unwrap());
    let absent = format!("unix:{}/socket", folder.path().display());
    let outcome = farcl().args(["status", "--json", "--server", &absent, "--server", good.url()]).run();
    assert!(!outcome.status.success(), "{outcome}");
    let status: Value = serde_json::from_str(&outcome.stdout).unwrap();
    assert!(status["servers"][0]["error"].is_string(), "{status}");
    assert!(status["servers"][1]["platforms"].is_array(), "{status}");
}
