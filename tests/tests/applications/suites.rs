//! Other projects' test suites: whatever passes natively must pass through farcl.

use std::collections::BTreeSet;
use std::env::consts::ARCH;
use std::fs;
use std::process::Command;
use std::time::Duration;

use farcl_tests::{Driver, Run, require_file, tools_dir};

use crate::side::{QUICK, SLOW, Side, python, script};

const EXCEPTIONS: &str = "not-advertised.txt";

#[derive(Default)]
struct Results {
    passed: BTreeSet<String>,
    /// What the suite said of the rest.
    log: String,
}

/// `suite` is given the native passes when it runs through farcl, and need run no others.
fn assert_native_passes_are_kept(
    driver: Driver,
    suite: impl Fn(&Side, Option<&BTreeSet<String>>) -> Results,
) {
    let native = suite(&Side::native(driver), None);
    assert!(!native.passed.is_empty(), "nothing passes natively:\n{}", native.log);
    let side = Side::proxied(driver);
    let proxied = suite(&side, Some(&native.passed));

    let exceptions = exceptions(driver);
    let is_excused = |test: &str| exceptions.contains(test) || exceptions.contains(without_parameters(test));
    let lost: Vec<_> = native.passed.difference(&proxied.passed).filter(|test| !is_excused(test)).collect();
    let total = native.passed.len();
    assert!(lost.is_empty(), "{}\nof {total} native passes, these are lost: {lost:#?}", proxied.log);
    side.assert_server_ran_kernels();
    println!("{} of {total} native passes kept", native.passed.intersection(&proxied.passed).count());
}

fn without_parameters(test: &str) -> &str {
    test.split('[').next().unwrap_or(test)
}

fn exceptions(driver: Driver) -> BTreeSet<String> {
    let list = fs::read_to_string(script(EXCEPTIONS)).expect("read the list of exceptions");
    let driver = format!("{driver:?}").to_lowercase();
    let mut tests = BTreeSet::new();
    for line in list.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let words: Vec<_> = line.split_whitespace().collect();
        let [drivers @ ("pocl" | "intel" | "both"), test, _reason, ..] = words[..] else {
            panic!("{EXCEPTIONS}: not DRIVER TEST REASON: {line}");
        };
        if drivers == "both" || drivers == driver {
            tests.insert(test.to_owned());
        }
    }
    tests
}

on_both_drivers!(piglit_keeps_its_native_passes);
fn piglit_keeps_its_native_passes(driver: Driver) {
    let folder = require_file(format!("/usr/lib/{ARCH}-linux-gnu/piglit/bin"), "piglit");
    assert_native_passes_are_kept(driver, |side, wanted| {
        let mut results = Results::default();
        for entry in fs::read_dir(&folder).unwrap() {
            let name = entry.unwrap().file_name().to_string_lossy().into_owned();
            let in_suite = name.starts_with("cl-api-") || name.starts_with("cl-custom-");
            if !wanted.map_or(in_suite, |wanted| wanted.contains(&name)) {
                continue;
            }
            let outcome = side.command(folder.join(&name)).run();
            if outcome.status.success() && outcome.stdout.contains(r#"PIGLIT: {"result": "pass" }"#) {
                results.passed.insert(name);
            } else {
                results.log += &outcome.to_string();
            }
        }
        results
    });
}

on_both_drivers!(pyopencl_keeps_its_wrapper_passes);
fn pyopencl_keeps_its_wrapper_passes(driver: Driver) {
    assert_native_passes_are_kept(driver, |side, _| pytest(side, "test_wrapper.py", QUICK));
}

on_both_drivers!(
    #[ignore = "slow"]
    pyopencl_keeps_its_array_passes
);
fn pyopencl_keeps_its_array_passes(driver: Driver) {
    assert_native_passes_are_kept(driver, |side, _| pytest(side, "test_array.py", SLOW));
}

on_both_drivers!(
    #[ignore = "slow"]
    pyopencl_keeps_its_algorithm_passes
);
fn pyopencl_keeps_its_algorithm_passes(driver: Driver) {
    assert_native_passes_are_kept(driver, |side, _| pytest(side, "test_algorithm.py", SLOW));
}

/// Runs one of PyOpenCL's test files.
fn pytest(side: &Side, file: &str, timeout: Duration) -> Results {
    python("pytest", "python3-pytest");
    let python = python("pyopencl", "python3-pyopencl");
    let ask = ["-c", "import pyopencl; print(pyopencl.VERSION_TEXT)"];
    let version = Command::new(&python).args(ask).run().success();
    let folder = tools_dir().join(format!("pyopencl-{}/test", version.trim()));
    assert!(folder.is_dir(), "PyOpenCL's tests are missing at {}; tests/run fetches them", folder.display());

    let mut command = side.command(&python);
    command.args(["-B", "-m", "pytest", "-v", "--tb=short", "-p", "no:cacheprovider", file]);
    let outcome = command.current_dir(&folder).env("PYOPENCL_TEST", "0").run_within(timeout);
    // pytest exits with 1 if a test failed. Anything else means that some tests never ran.
    assert!(matches!(outcome.status.code(), Some(0 | 1)), "{outcome}");
    let passed = outcome.stdout.lines().filter_map(|line| Some(line.split_once(" PASSED")?.0.to_owned()));
    Results { passed: passed.collect(), log: outcome.stdout }
}
