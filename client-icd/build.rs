fn main() {
    // The loader exports the same names as the ICD, and must not stand in for them.
    println!("cargo:rustc-cdylib-link-arg=-Wl,-Bsymbolic");
    // The ICD's threads outlive a loader's dlclose.
    println!("cargo:rustc-cdylib-link-arg=-Wl,-z,nodelete");
}
