//! A `farcl serve` of the test's own, and commands that use it.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{env, fs, thread};

use rustix::process::Signal;
use serde_json::Value;
use tempfile::TempDir;

use crate::driver::{Driver, Vendors};
use crate::paths::farcl_program;
use crate::process::{Outcome, Process, Run, poll, send_signal, wait_until};

/// A command that none of the user's farcl or loader settings reach.
pub fn isolated(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    for (name, _) in env::vars_os() {
        if ["FARCL_", "OCL_ICD_", "OPENCL_"].iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
            command.env_remove(name);
        }
    }
    command.env("FARCL_CONFIG", Path::new(env!("CARGO_MANIFEST_DIR")).join("empty-client.toml"));
    command
}

/// The `farcl` command, [`isolated`].
pub fn farcl() -> Command {
    isolated(farcl_program())
}

/// `farcl run --server URL... -- PROGRAM`. Arguments added later go to the program.
pub fn farcl_run(urls: &[&str], program: impl AsRef<OsStr>) -> Command {
    let mut command = farcl();
    command.arg("run").args(urls.iter().flat_map(|url| ["--server", url])).arg("--").arg(program);
    command
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Transport {
    #[default]
    Tls,
    Plaintext,
    Unix,
}

#[derive(Default)]
pub struct ServerBuilder {
    libraries: Vec<PathBuf>,
    transport: Transport,
    env: Vec<(OsString, OsString)>,
    wrapper: Vec<OsString>,
    listen: Option<String>,
    state_dir: Option<PathBuf>,
}

impl ServerBuilder {
    pub fn driver(self, driver: Driver) -> Self {
        self.library(driver.library())
    }

    /// Adds any ICD to those that the server's loader finds.
    pub fn library(mut self, library: PathBuf) -> Self {
        self.libraries.push(library);
        self
    }

    pub fn transport(mut self, transport: Transport) -> Self {
        self.transport = transport;
        self
    }

    pub fn env(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.env.push((name.into(), value.into()));
        self
    }

    /// A program, with its arguments, that execs the server: `unshare`, for instance.
    pub fn wrapper(mut self, wrapper: impl IntoIterator<Item: Into<OsString>>) -> Self {
        self.wrapper = wrapper.into_iter().map(Into::into).collect();
        self
    }

    /// Listens here instead of on a free loopback port.
    pub fn listen(mut self, address: &str) -> Self {
        self.listen = Some(address.to_owned());
        self
    }

    /// Keeps the key and token here instead of in a fresh folder.
    pub fn state_dir(mut self, dir: &Path) -> Self {
        self.state_dir = Some(dir.to_owned());
        self
    }

    /// Starts the server, and waits until it accepts clients.
    pub fn start(self) -> Server {
        let dir = TempDir::new().expect("create the server's folder");
        let vendors = Vendors::new(self.libraries);
        let url_file = dir.path().join("url");
        let listen = self.listen.unwrap_or_else(|| match self.transport {
            Transport::Tls | Transport::Plaintext => "127.0.0.1:0".to_owned(),
            Transport::Unix => format!("unix:{}", dir.path().join("socket").display()),
        });

        let words = [self.wrapper, vec![farcl_program().into()]].concat();
        let mut command = vendors.command(&words[0]);
        command.args(&words[1..]).args(["serve", "--listen", &listen]).envs(self.env);
        command.arg("--state-dir").arg(self.state_dir.unwrap_or_else(|| dir.path().join("state")));
        command.arg("--url-file").arg(&url_file);
        if self.transport == Transport::Plaintext {
            command.arg("--plaintext");
        }

        // Each server has a new state folder, and would compile every kernel again.
        command.env("POCL_CACHE_DIR", crate::paths::tools_dir().join("pocl-cache"));

        let mut process = command.start();
        let read_url = || fs::read_to_string(&url_file).unwrap_or_default().trim().to_owned();
        process.await_condition("the URL file", |_| !read_url().is_empty());
        Server { process, url: read_url(), dir, _vendors: vendors }
    }
}

/// A running server. Dropping it stops it, and shows its log if the test is failing.
pub struct Server {
    process: Process,
    url: String,
    dir: TempDir,
    _vendors: Vendors,
}

impl Server {
    /// A server on one driver, with TLS.
    pub fn start(driver: Driver) -> Server {
        Server::builder().driver(driver).start()
    }

    pub fn builder() -> ServerBuilder {
        ServerBuilder::default()
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    /// The `HOST:PORT` of a TCP server.
    pub fn address(&self) -> &str {
        let (_, rest) = self.url.split_once('@').expect("a TCP URL has a token");
        rest.split(['?', '/']).next().expect("split yields at least one part")
    }

    /// The token of a TCP server.
    pub fn token(&self) -> &str {
        let (_, rest) = self.url.split_once("://").expect("a TCP URL has a scheme");
        rest.split_once('@').expect("a TCP URL has a token").0
    }

    /// The gateway's process id.
    pub fn pid(&self) -> u32 {
        self.process.pid()
    }

    /// The folder that holds the file `url` and, by default, the folder `state`.
    pub fn dir(&self) -> &Path {
        self.dir.path()
    }

    /// What the server has printed so far.
    pub fn log(&self) -> String {
        self.process.stdout() + &self.process.stderr()
    }

    /// A command that runs `program` through this server.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        farcl_run(&[&self.url], program)
    }

    /// This server's entry in `farcl status --json`.
    pub fn status(&self) -> Value {
        let json = farcl().args(["status", "--server", &self.url, "--json"]).run().success();
        let mut status: Value = serde_json::from_str(&json).unwrap_or_else(|error| panic!("{error}: {json}"));
        status["servers"][0].take()
    }

    pub fn sessions(&self) -> Vec<Value> {
        self.status()["sessions"].as_array().expect("the status lists sessions").clone()
    }

    /// Waits until every session has ended, and returns how many kernels they launched in all.
    pub fn launches(&self) -> u64 {
        wait_until("the server has no sessions", || self.sessions().is_empty());
        self.status()["launches"].as_u64().expect("the status counts launches")
    }

    /// Sends SIGKILL to the gateway and its workers.
    pub fn kill(&mut self) {
        self.process.kill();
    }

    /// Sends SIGTERM, and waits for the server's end.
    pub fn terminate(&mut self) -> Outcome {
        send_signal(self.pid(), Signal::TERM);
        self.process.finish()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if thread::panicking() {
            eprintln!("=== the server\n{}", self.process);
        } else if self.process.exit_status().is_none() {
            send_signal(self.pid(), Signal::TERM);
            poll(Duration::from_secs(5), || self.process.exit_status());
        }
    }
}
