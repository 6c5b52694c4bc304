//! Compiles C programs, once for each version of their source.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::paths::{profile_dir, repository, require_file, require_tool};
use crate::process::Run;

const FLAGS: [&str; 6] = ["-std=gnu11", "-O1", "-g", "-Wall", "-Wextra", "-pthread"];

/// Compiles an OpenCL program. `source` is absolute, or relative to the root of the source tree.
pub fn compile(source: impl AsRef<Path>) -> PathBuf {
    build(source.as_ref(), &["-lOpenCL", "-lm", "-ldl"])
}

/// Compiles a shared library that does not link against the loader, such as an ICD.
pub fn compile_library(source: impl AsRef<Path>) -> PathBuf {
    build(source.as_ref(), &["-shared", "-fPIC", "-Wl,-Bsymbolic"])
}

fn build(source: &Path, link_flags: &[&str]) -> PathBuf {
    let source = repository().join(source);
    // A folder for each version keeps the program's own name, which `farcl status` shows.
    let dir = profile_dir().join(format!("test-programs/{:016x}", fingerprint(&source, link_flags)));
    let program = dir.join(source.file_stem().expect("the source is a file"));
    fs::create_dir_all(&dir).expect("create the folder of compiled programs");

    let lock = fs::File::create(dir.join(".lock")).expect("create the lock file");
    lock.lock().expect("wait for other tests that compile this program");
    if !program.exists() {
        require_file("/usr/include/CL/cl.h", "ocl-icd-opencl-dev");
        let staged = dir.join(".staged");
        let mut cc = Command::new(require_tool("cc", "gcc"));
        cc.args(FLAGS).arg(&source).arg("-o").arg(&staged).args(link_flags).run().success();
        fs::rename(staged, &program).expect("publish the compiled program");
    }
    program
}

/// Covers the flags, the source and the headers beside it.
fn fingerprint(source: &Path, link_flags: &[&str]) -> u64 {
    let mut files: Vec<PathBuf> = fs::read_dir(source.parent().expect("the source is a file"))
        .expect("list the source's folder")
        .map(|entry| entry.expect("list the source's folder").path())
        .filter(|path| path.extension().is_some_and(|extension| extension == "h"))
        .collect();
    files.sort();
    files.push(source.to_owned());

    let mut hasher = DefaultHasher::new();
    (FLAGS, link_flags).hash(&mut hasher);
    for file in files {
        fs::read(&file).unwrap_or_else(|error| panic!("read {}: {error}", file.display())).hash(&mut hasher);
    }
    hasher.finish()
}
