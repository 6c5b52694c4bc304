//! The two ways to run an application: on the driver, and through farcl.

use std::ffi::OsStr;
use std::fmt::Debug;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use farcl_tests::{Driver, Run, Server, repository, require_file, require_tool, tools_dir};
use tempfile::TempDir;

/// How long a quick and a slow application may take, on two busy cores with nothing cached.
pub const QUICK: Duration = Duration::from_secs(6 * 60);
pub const SLOW: Duration = Duration::from_secs(90 * 60);

pub struct Side {
    driver: Driver,
    server: Option<Server>,
    /// The application's current folder and home, so that it reuses no kernel that the other side built.
    dir: TempDir,
}

impl Side {
    pub fn native(driver: Driver) -> Side {
        Side::new(driver, None)
    }

    pub fn proxied(driver: Driver) -> Side {
        Side::new(driver, Some(Server::start(driver)))
    }

    /// With a server that sees `folder` empty, as one without the application would.
    pub fn proxied_hiding(driver: Driver, folder: &Path) -> Side {
        let mut wrapper = vec![require_tool("unshare", "util-linux"), "--mount".into()];
        if !rustix::process::geteuid().is_root() {
            wrapper.extend(["--map-current-user".into(), "--keep-caps".into()]);
        }
        let script = r#"mount -t tmpfs hidden "$0" && exec "$@""#;
        wrapper.extend(["sh".into(), "-c".into(), script.into(), folder.to_owned()]);
        Side::new(driver, Some(Server::builder().driver(driver).wrapper(wrapper).start()))
    }

    fn new(driver: Driver, server: Option<Server>) -> Side {
        Side { driver, server, dir: TempDir::new().expect("create the application's folder") }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("read {name}: {error}"))
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = match &self.server {
            Some(server) => server.command(program),
            None => self.driver.command(program),
        };
        command.current_dir(&self.dir);
        for name in ["HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"] {
            command.env(name, self.dir.path());
        }
        match (&self.server, self.driver) {
            (Some(_), _) => {}
            (None, Driver::Pocl) => {
                command.env("POCL_CACHE_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("native-pocl"));
            }
            // Intel's runtime does not load into a process that already has Debian's older copies of these.
            (None, Driver::Intel) => {
                let lib = tools_dir().join("intel/lib");
                command.env("LD_PRELOAD", format!("{0}/libstdc++.so.6:{0}/libtbb.so.12", lib.display()));
            }
        }
        command
    }

    /// A command from a line of words, whose program is in the Debian `package`.
    pub fn line(&self, package: &str, line: &str) -> Command {
        let mut words = line.split_whitespace();
        let mut command = self.command(require_tool(words.next().expect("a program"), package));
        command.args(words);
        command
    }

    /// Runs a script that makes or inspects images without OpenCL, and returns its output.
    pub fn image_script(&self, name: &str, arguments: &[&str]) -> String {
        let mut command = Command::new(python("cv2", "python3-opencv"));
        command.arg(script(name)).args(arguments).current_dir(&self.dir).run().success()
    }

    /// Several applications fall back to the CPU, and succeed, when OpenCL fails.
    #[track_caller]
    pub fn assert_server_ran_kernels(&self) {
        let server = self.server.as_ref().expect("a proxied side");
        let launches = server.launches();
        assert!(launches > 0, "the server ran no kernel");
        println!("{launches} launches, {} round trips", server.status()["round_trips"]);
    }
}

/// Asserts that `application` gives its native result through farcl, with kernels run by the server.
#[track_caller]
pub fn assert_same<T: PartialEq + Debug>(driver: Driver, application: impl Fn(&Side) -> T) {
    assert_same_on(Side::proxied(driver), application);
}

#[track_caller]
pub fn assert_same_on<T: PartialEq + Debug>(proxied: Side, application: impl Fn(&Side) -> T) {
    let native = application(&Side::native(proxied.driver));
    assert_eq!(application(&proxied), native, "through farcl (left) and natively (right)");
    proxied.assert_server_ran_kernels();
}

/// Debian's Python, which is the one that sees the `module` of a Debian `package`.
pub fn python(module: &str, package: &str) -> PathBuf {
    let python = require_file("/usr/bin/python3", "python3");
    let find = format!("import importlib.util, sys; sys.exit(not importlib.util.find_spec('{module}'))");
    let found = Command::new(&python).args(["-c", &find]).run().status.success();
    assert!(found, "Python's {module} is missing; install the Debian package {package}");
    python
}

pub fn script(name: &str) -> PathBuf {
    repository().join("tests/applications").join(name)
}
