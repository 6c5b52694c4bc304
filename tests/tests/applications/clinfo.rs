//! `clinfo` shows the driver's own answers, apart from those that the documentation lists.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use farcl_tests::{Driver, Run, repository};

use crate::side::Side;

const PAGE: &str = "docs/compatibility.md";
const SECTION: &str = "## What clinfo shows differently";

/// Values by owner and property. The owner is a device's number, `*` for a platform, or empty.
type Properties = BTreeMap<(String, String), String>;

on_both_drivers!(only_documented_properties_differ);
fn only_documented_properties_differ(driver: Driver) {
    let (native, proxied) = (properties(&Side::native(driver)), properties(&Side::proxied(driver)));
    let version = &proxied[&(String::new(), "CL_PLATFORM_VERSION".to_owned())];
    assert!(version.contains("farcl"), "the platform is not farcl's: {version}");

    let documented = documented();
    let differences: BTreeSet<_> = native
        .keys()
        .chain(proxied.keys())
        .filter(|key| native.get(key) != proxied.get(key) && !documented.contains(&key.1))
        .map(|key| format!("{}\n  native: {:?}\n  farcl:  {:?}\n", key.1, native.get(key), proxied.get(key)))
        .collect();
    assert!(differences.is_empty(), "{PAGE} does not explain:\n{}", String::from_iter(differences));
}

fn properties(side: &Side) -> Properties {
    let output = side.line("clinfo", "clinfo --raw").run().success();
    let mut properties = Properties::new();
    for line in output.lines().filter(|line| !line.trim().is_empty()) {
        // A line may start with `[SUFFIX/OWNER]`, where the suffix is the ICD's.
        let tagged = line.strip_prefix('[').and_then(|line| line.split_once('/')?.1.split_once(']'));
        let (owner, rest) = tagged.unwrap_or(("", line));
        let (name, value) = rest.trim().split_once(' ').unwrap_or((rest.trim(), ""));
        properties.entry((owner.to_owned(), name.to_owned())).or_default().push_str(value.trim());
    }
    assert!(properties.keys().any(|(_, name)| name == "CL_DEVICE_NAME"), "no device:\n{output}");
    properties
}

/// The names in backticks in the first column of the section's table.
fn documented() -> BTreeSet<String> {
    let page = fs::read_to_string(repository().join(PAGE)).unwrap_or_else(|error| panic!("{PAGE}: {error}"));
    let (_, section) = page.split_once(SECTION).unwrap_or_else(|| panic!("{PAGE} lacks {SECTION:?}"));
    section
        .lines()
        .take_while(|line| !line.starts_with("## "))
        .filter_map(|row| row.strip_prefix('|')?.split('|').next())
        .flat_map(|cell| cell.split('`').skip(1).step_by(2))
        .map(str::to_owned)
        .collect()
}
