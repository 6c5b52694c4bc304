//! Where the product, the sources and the outside tools are.

use std::env;
use std::path::{Path, PathBuf};

/// The root of the source tree.
pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("the tests crate is inside the workspace")
}

/// The `farcl` command of the profile under test.
pub fn farcl_program() -> PathBuf {
    product("farcl")
}

/// The ICD of the profile under test.
pub fn farcl_library() -> PathBuf {
    product("libfarcl.so")
}

/// The folder of tools that Debian does not package: Intel's CPU runtime and Khronos's loader.
pub fn tools_dir() -> PathBuf {
    env::var_os("FARCL_TEST_TOOLS").map(PathBuf::from).unwrap_or_else(|| {
        env::home_dir().expect("set HOME or FARCL_TEST_TOOLS").join(".cache/farcl-test-tools")
    })
}

/// Finds a program on `PATH`, or fails naming the Debian package that has it.
pub fn require_tool(name: &str, package: &str) -> PathBuf {
    let path = env::var_os("PATH").unwrap_or_default();
    env::split_paths(&path)
        .chain(["/usr/sbin".into(), "/sbin".into()])
        .map(|dir| dir.join(name))
        .find(|candidate| candidate.is_file())
        .unwrap_or_else(|| panic!("{name} is missing; install the Debian package {package}"))
}

/// Returns `path` if it exists, or fails naming the Debian package that has it.
pub fn require_file(path: impl Into<PathBuf>, package: &str) -> PathBuf {
    let path = path.into();
    assert!(path.exists(), "{} is missing; install the Debian package {package}", path.display());
    path
}

/// A path under [`tools_dir`] that must exist.
pub(crate) fn outside_tool(relative: &str, what: &str) -> PathBuf {
    let path = tools_dir().join(relative);
    assert!(
        path.exists(),
        "{what} is missing at {}; tests/run installs it, and FARCL_TEST_TOOLS says where",
        path.display()
    );
    path
}

/// `target/PROFILE`, given that test executables are `target/PROFILE/deps/NAME`.
pub(crate) fn profile_dir() -> PathBuf {
    let executable = env::current_exe().expect("find the test executable");
    executable.ancestors().nth(2).expect("the test executable is in a target folder").to_owned()
}

fn product(name: &str) -> PathBuf {
    let path = profile_dir().join(name);
    assert!(path.exists(), "{} is missing; run `cargo build --release` first", path.display());
    path
}
