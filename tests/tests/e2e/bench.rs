//! `farcl bench`.

use std::process::Command;
use std::time::Duration;

use farcl_tests::{Driver, Forwarder, Run, Server, Transport, Vendors, farcl};
use serde_json::Value;

const LATENCIES: [&str; 5] =
    ["launch_finish", "launch_read", "launch_profiled", "temporary", "launch_pipelined"];

fn bench(urls: &[&str]) -> Command {
    let mut command = farcl();
    command.arg("bench").args(urls.iter().flat_map(|url| ["--server", url])).envs(Driver::Pocl.env());
    command
}

fn servers(json: &str) -> Vec<Value> {
    let report: Value = serde_json::from_str(json).unwrap_or_else(|error| panic!("{error}: {json}"));
    report["servers"].as_array().expect("the report lists servers").clone()
}

fn is_positive(value: &Value) -> bool {
    value.as_f64().is_some_and(|number| number > 0.0)
}

#[track_caller]
fn assert_measured(server: &Value, local: bool) {
    for name in ["round_trip_us", "upload_gb_per_s", "download_gb_per_s"] {
        assert!(is_positive(&server["link"][name]), "{server:#}");
    }
    let [device] = &server["devices"].as_array().unwrap()[..] else { panic!("not one device: {server:#}") };
    assert_eq!(device["local"], local, "{server:#}");
    let figures = device["figures"].as_array().unwrap();
    let names: Vec<_> = figures.iter().map(|figure| figure["name"].as_str().unwrap()).collect();
    assert!(names.starts_with(&LATENCIES) && names.ends_with(&["write", "read"]), "{server:#}");
    for figure in figures {
        assert!(is_positive(&figure["remote"]), "{figure}");
        assert!(if local { is_positive(&figure["native"]) } else { figure["native"].is_null() }, "{figure}");
        assert_eq!(figure["unit"], if is_positive(&figure["bytes"]) { "GB/s" } else { "us" });
    }
}

#[test]
fn a_local_device_is_measured_beside_the_link_and_native() {
    let server = Server::start(Driver::Pocl);
    let outcome = bench(&[server.url()]).arg("--json").run();
    assert_measured(&servers(&outcome.success())[0], true);
    assert_eq!(outcome.stderr, "", "progress is for terminals");
    assert!(!outcome.stdout.contains(server.token()));
    assert!(server.launches() > 1000);
}

#[test]
fn a_device_that_no_native_driver_has_is_measured_without_native_over_a_slow_link() {
    let server = Server::builder().driver(Driver::Pocl).transport(Transport::Plaintext).start();
    let (link, no_drivers) = (Forwarder::start(&server, Duration::from_millis(20)), Vendors::new([]));
    let json = bench(&[link.url()]).arg("--json").envs(no_drivers.env()).run().success();
    assert_measured(&servers(&json)[0], false);
}

#[test]
fn with_no_server_a_private_one_is_measured_into_a_table() {
    let outcome = bench(&[]).run();
    let table = outcome.success();
    for text in ["raw link: round trip", "native", "launch and finish", "pipelined launches", "B/s"] {
        assert!(table.contains(text), "{text:?} is missing\n{outcome}");
    }
    let lines: Vec<&str> = outcome.stderr.lines().collect();
    assert!(matches!(lines[..], [line] if line.contains("private server")), "{outcome}");
}

#[test]
fn each_server_that_cannot_be_used_costs_one_line() {
    let server = Server::start(Driver::Pocl);
    let missing = format!("unix:{}", server.dir().join("missing").display());
    let outcome = bench(&[&missing, &server.url().replace(server.token(), "wrong")]).arg("--json").run();
    assert_eq!(outcome.status.code(), Some(1), "{outcome}");
    let (lines, servers) = (Vec::from_iter(outcome.stderr.lines()), servers(&outcome.stdout));
    assert_eq!(lines.len(), 2, "{outcome}");
    for (index, cause) in ["refused the connection", "refused the token"].into_iter().enumerate() {
        assert!(lines[index].contains(cause), "{outcome}");
        assert!(servers[index]["error"].as_str().unwrap().contains(cause), "{outcome}");
    }
}
