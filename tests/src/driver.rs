//! The native drivers and ICD loaders that tests choose between.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::paths::{outside_tool, require_file};
use crate::server::isolated;

/// An OpenCL driver that runs on the CPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Driver {
    Pocl,
    Intel,
}

impl Driver {
    pub const ALL: [Driver; 2] = [Driver::Pocl, Driver::Intel];

    /// The library that the driver's `.icd` file names.
    pub fn library(self) -> PathBuf {
        let icd_file = self.icd_file();
        fs::read_to_string(&icd_file).expect("read the .icd file").trim().into()
    }

    /// The environment in which either loader finds this driver and no other.
    pub fn env(self) -> [(&'static str, PathBuf); 1] {
        // ocl-icd takes one file, but Khronos's loader only a folder, so each driver gets its own.
        let dir = crate::paths::profile_dir().join(format!("test-vendors/{self:?}"));
        fs::create_dir_all(&dir).expect("create a vendors folder");
        let staged = tempfile::NamedTempFile::new_in(&dir).expect("stage an .icd file");
        fs::copy(self.icd_file(), &staged).expect("copy the .icd file");
        staged.persist(dir.join("driver.icd")).expect("publish the .icd file");
        [("OCL_ICD_VENDORS", with_trailing_slash(&dir))]
    }

    /// A command that runs `program` natively on this driver.
    pub fn command(self, program: impl AsRef<OsStr>) -> Command {
        let mut command = isolated(program);
        command.envs(self.env());
        command
    }

    fn icd_file(self) -> PathBuf {
        match self {
            Driver::Pocl => require_file("/etc/OpenCL/vendors/pocl.icd", "pocl-opencl-icd"),
            Driver::Intel => {
                outside_tool("intel/etc/OpenCL/vendors/intel-ocl-cpu.icd", "Intel's CPU runtime")
            }
        }
    }
}

/// An implementation of `libOpenCL.so.1`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Loader {
    /// Debian's, which programs get by default.
    OclIcd,
    Khronos,
}

impl Loader {
    pub const ALL: [Loader; 2] = [Loader::OclIcd, Loader::Khronos];

    /// The environment in which a program gets this loader.
    pub fn env(self) -> Option<(&'static str, PathBuf)> {
        match self {
            Loader::OclIcd => None,
            Loader::Khronos => {
                let library =
                    outside_tool("khronos/targets/x86_64-linux/lib/libOpenCL.so.1", "Khronos's ICD loader");
                Some(("LD_LIBRARY_PATH", library.parent().expect("a library has a folder").to_owned()))
            }
        }
    }
}

/// A temporary folder of `.icd` files, one for each library given.
pub struct Vendors(TempDir);

impl Vendors {
    pub fn new(libraries: impl IntoIterator<Item = PathBuf>) -> Self {
        let dir = TempDir::new().expect("create a vendors folder");
        for (index, library) in libraries.into_iter().enumerate() {
            fs::write(dir.path().join(format!("{index}.icd")), format!("{}\n", library.display()))
                .expect("write an .icd file");
        }
        Vendors(dir)
    }

    /// The environment in which either loader finds these libraries and no other.
    pub fn env(&self) -> [(&'static str, PathBuf); 1] {
        [("OCL_ICD_VENDORS", with_trailing_slash(self.0.path()))]
    }

    /// A command that runs `program` on these libraries.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = isolated(program);
        command.envs(self.env());
        command
    }
}

/// Khronos's loader appends file names to `OCL_ICD_VENDORS` as it stands.
fn with_trailing_slash(dir: &Path) -> PathBuf {
    dir.join("")
}
