//! clpeak, CLBlast and hashcat.

use std::fs;
use std::time::Duration;

use farcl_tests::{Driver, Run, require_file};

use crate::side::{QUICK, SLOW, Side, assert_same, assert_same_on};

on_both_drivers!(clpeak_measures_launch_latency);
fn clpeak_measures_launch_latency(driver: Driver) {
    assert_same(driver, |side| clpeak(side, "clpeak --kernel-latency", QUICK));
}

on_both_drivers!(
    #[ignore = "slow"]
    clpeak_takes_every_measurement
);
fn clpeak_takes_every_measurement(driver: Driver) {
    assert_same(driver, |side| clpeak(side, "clpeak", SLOW));
}

/// The report without its figures. clpeak exits with 0 after an error, but prints it in place of a line.
fn clpeak(side: &Side, line: &str, timeout: Duration) -> Vec<String> {
    let report = side.line("clpeak", line).run_within(timeout).success();
    assert!(report.contains("Kernel launch latency : "), "{report}");
    let label = |line: &str| line.split(" : ").next().unwrap_or(line).trim().to_owned();
    report.lines().map(label).collect()
}

on_both_drivers!(clblast_passes_its_axpy_tests);
fn clblast_passes_its_axpy_tests(driver: Driver) {
    assert_same(driver, |side| clblast(side, "clblast_test_xaxpy -q", QUICK));
}

on_both_drivers!(
    #[ignore = "slow"]
    clblast_passes_its_gemv_tests
);
fn clblast_passes_its_gemv_tests(driver: Driver) {
    assert_same(driver, |side| clblast(side, "clblast_test_xgemv -q", SLOW));
}

/// The counts of passed, skipped and failed tests, for each precision.
fn clblast(side: &Side, line: &str, timeout: Duration) -> Vec<String> {
    let report = side.line("clblast-tests", line).run_within(timeout).success();
    let counts: Vec<_> =
        report.lines().filter(|line| line.contains(" test(s) ")).map(str::to_owned).collect();
    assert!(counts.iter().any(|line| line.ends_with("passed") && !line.contains(" 0 ")), "{report}");
    counts
}

on_both_drivers!(
    #[ignore = "slow"]
    hashcat_finds_a_word_from_source_and_from_saved_binaries
);
fn hashcat_finds_a_word_from_source_and_from_saved_binaries(driver: Driver) {
    const WORD: &str = "faraway";
    const MD5: &str = "9ccbae2a824924fefbeb6c922930074c";
    const LINE: &str = "hashcat -m 0 -a 0 -D 1 --force --quiet --potfile-disable --restore-disable \
                        --logfile-disable hash.txt words.txt";
    let kernels = require_file("/usr/share/hashcat/OpenCL", "hashcat");
    assert_same_on(Side::proxied_hiding(driver, &kernels), |side| {
        fs::write(side.path("hash.txt"), format!("{MD5}\n")).unwrap();
        fs::write(side.path("words.txt"), format!("nearby\n{WORD}\nelsewhere\n")).unwrap();
        ["from source", "from saved binaries"].map(|run| {
            let output = side.line("hashcat", LINE).run_within(SLOW).success();
            let found = output.lines().find(|line| line.starts_with(MD5)).map(str::to_owned);
            assert_eq!(found, Some(format!("{MD5}:{WORD}")), "{run}:\n{output}");
            found
        })
    });
}
