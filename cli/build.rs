//! Finds `libfarcl.so`, which cargo builds before this package because the ICD is a dependency.

use std::path::PathBuf;

fn main() {
    println!("cargo:rerun-if-changed=build.rs");
    let out = PathBuf::from(std::env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    // OUT_DIR is PROFILE/build/PACKAGE/out.
    let library =
        out.ancestors().nth(3).expect("OUT_DIR is in the profile's folder").join("deps/libfarcl.so");
    let quoted = library.display().to_string().replace('\\', "\\\\").replace('"', "\\\"");
    println!("cargo:rustc-env=FARCL_ICD_LIBRARY={quoted}");
}
