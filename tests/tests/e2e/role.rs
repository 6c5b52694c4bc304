//! Commands for the named cases of the C programs. See `tests/programs/check.h`.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::Command;

use farcl_tests::{Driver, Outcome, Process, Run, Server, compile, farcl_run};

/// A program of `tests/programs`, and the name of one of its cases.
#[derive(Clone, Copy)]
pub struct Role(pub &'static str, pub &'static str);

/// Prints one line for each platform that works.
pub const USE_EVERY_PLATFORM: Role = Role("platforms", "use_every_platform");

/// Launches a kernel, prints "ready", and launches another when its stdin closes.
pub const KEEP_WORKING: Role = Role("faults", "keep_working");

impl Role {
    pub fn program(self) -> PathBuf {
        compile(format!("tests/programs/{}.c", self.0))
    }

    /// The case, in whatever setting `command_for` gives a program.
    pub fn with(self, command_for: impl FnOnce(&OsStr) -> Command) -> Command {
        let mut command = command_for(self.program().as_os_str());
        command.arg(self.1);
        command
    }

    pub fn native(self, driver: Driver) -> Command {
        self.with(|program| driver.command(program))
    }

    /// Under `farcl run`. The case fails if the platform that it opens is not farcl's.
    pub fn at(self, urls: &[&str]) -> Command {
        let mut command = self.with(|program| farcl_run(urls, program));
        command.env("EXPECT_FARCL", "1");
        command
    }

    pub fn through(self, server: &Server) -> Command {
        self.at(&[server.url()])
    }
}

/// Starts a case, and waits until it prints "ready".
pub fn ready(command: &mut Command) -> Process {
    let mut process = command.start();
    process.await_line("ready");
    process
}

/// How many of the platforms that [`USE_EVERY_PLATFORM`] printed are farcl's, and how many are local.
#[track_caller]
pub fn remote_and_local(outcome: &Outcome) -> (usize, usize) {
    let platforms = outcome.success();
    let remote = platforms.lines().filter(|line| line.contains("farcl")).count();
    (remote, platforms.lines().count() - remote)
}

/// The process id of the worker of the server's only session.
pub fn only_worker(server: &Server) -> u32 {
    let [session] = &server.sessions()[..] else { panic!("expected one session: {}", server.status()) };
    session["worker_pid"].as_u64().and_then(|pid| pid.try_into().ok()).expect("a session has a worker")
}
