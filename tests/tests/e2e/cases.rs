//! Every `TEST` of `tests/programs/*.c` passes natively and through farcl, and prints the same both ways.

use std::process::Command;

use farcl_tests::{Driver, Run, Server};
use tempfile::TempDir;

use crate::role::Role;

fn pocl(case: Role) {
    compare(case, Driver::Pocl, "pthread");
}

fn pocl_pair(case: Role) {
    compare(case, Driver::Pocl, "pthread pthread");
}

fn intel(case: Role) {
    compare(case, Driver::Intel, "");
}

fn compare(case: Role, driver: Driver, pocl_devices: &str) {
    let native = output_in_empty_folder(case.native(driver).env("POCL_DEVICES", pocl_devices));
    let server = Server::builder().driver(driver).env("POCL_DEVICES", pocl_devices).start();
    let proxied = output_in_empty_folder(&mut case.through(&server));
    assert_eq!(proxied, native, "the output through farcl (left) differs from the native one (right)");
}

fn output_in_empty_folder(command: &mut Command) -> String {
    let folder = TempDir::new().unwrap();
    command.current_dir(&folder).run().success()
}

/// Makes the test `PROGRAM::CASE::TARGET`, where a target is one of the functions above.
macro_rules! cases {
    ($program:ident: $($case:ident [$($target:ident)*])*) => {
        mod $program {
            $(mod $case {
                $(#[test]
                fn $target() {
                    crate::cases::$target(crate::role::Role(stringify!($program), stringify!($case)));
                })*
            })*
        }
    };
}

include!(concat!(env!("OUT_DIR"), "/cases.rs"));
