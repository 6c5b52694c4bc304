//! Lists the `TEST` and `TEST_ON` cases of `programs/*.c` for `tests/e2e/cases.rs`, so that none goes unrun.

use std::error::Error;
use std::fmt::Write;
use std::path::PathBuf;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=programs");
    let mut listing = String::new();
    for entry in fs::read_dir("programs")? {
        let path = entry?.path();
        let Some(program) = path.file_name().and_then(|name| name.to_str()?.strip_suffix(".c")) else {
            continue;
        };
        let source = fs::read_to_string(&path)?;
        let cases: Vec<String> = source.lines().filter_map(case_of).collect();
        if !cases.is_empty() {
            writeln!(listing, "cases! {{ {program}: {} }}", cases.join(" "))?;
        }
    }
    fs::write(PathBuf::from(env::var("OUT_DIR")?).join("cases.rs"), listing)?;
    Ok(())
}

/// `name [target ...]`, if the line starts a case.
fn case_of(line: &str) -> Option<String> {
    let (keyword, rest) = line.split_once('(')?;
    let (arguments, _) = rest.split_once(')')?;
    match keyword {
        "TEST" => Some(format!("{arguments} [pocl intel]")),
        "TEST_ON" => {
            let (target, name) = arguments.split_once(',').expect("TEST_ON takes a driver and a name");
            Some(format!("{name} [{}]", target.to_lowercase()))
        }
        _ => None,
    }
}
