//! Child processes that cannot hang a test or outlive it.

use std::io::Write;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use std::{fmt, fs, thread};

use rustix::process::{Pid, Signal, kill_process};
use tempfile::NamedTempFile;

/// How long anything may take before it counts as hung. Generous, since drivers compile slowly.
pub const TIMEOUT: Duration = Duration::from_secs(90);

/// Ways to run a [`Command`] with its output captured.
pub trait Run {
    /// Starts the command, with stdin open for [`Process::send`].
    fn start(&mut self) -> Process;

    /// Runs the command to its end, with empty stdin, and fails if it takes longer than `timeout`.
    fn run_within(&mut self, timeout: Duration) -> Outcome {
        self.start().finish_within(timeout)
    }

    /// [`Run::run_within`] the default [`TIMEOUT`].
    fn run(&mut self) -> Outcome {
        self.run_within(TIMEOUT)
    }
}

impl Run for Command {
    fn start(&mut self) -> Process {
        // Files, unlike pipes, never fill up, and need no reader thread.
        let [stdout, stderr] = [(); 2].map(|()| NamedTempFile::new().expect("create an output file"));
        let append = |file| fs::File::options().append(true).open(file).expect("open an output file");
        let child = self
            .stdin(Stdio::piped())
            .stdout(append(&stdout))
            .stderr(append(&stderr))
            .spawn()
            .unwrap_or_else(|error| panic!("start {self:?}: {error}"));
        Process { child, command: format!("{self:?}"), stdout, stderr, started: Instant::now() }
    }
}

/// A running child. Dropping it kills the child and its descendants.
pub struct Process {
    child: Child,
    command: String,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
    started: Instant,
}

impl Process {
    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// What the child has written to stdout so far.
    pub fn stdout(&self) -> String {
        read_text(&self.stdout)
    }

    /// What the child has written to stderr so far.
    pub fn stderr(&self) -> String {
        read_text(&self.stderr)
    }

    pub fn send(&mut self, input: impl AsRef<[u8]>) {
        let written = self.child.stdin.as_mut().expect("stdin is open").write_all(input.as_ref());
        written.unwrap_or_else(|error| panic!("write to stdin: {error}\n{self}"));
    }

    /// Waits until the child prints this line on stdout.
    pub fn await_line(&mut self, line: &str) {
        self.await_condition(&format!("the line {line:?}"), |this| this.stdout().lines().any(|l| l == line));
    }

    /// Waits for `condition`, and fails if the child exits first.
    pub fn await_condition(&mut self, what: &str, condition: impl Fn(&Self) -> bool) {
        let met = poll(TIMEOUT, || {
            let exit = self.exit_status();
            let met = condition(self);
            assert!(met || exit.is_none(), "ended with {exit:?} before {what}\n{self}");
            met.then_some(())
        });
        assert!(met.is_some(), "timed out waiting for {what}\n{self}");
    }

    /// Closes stdin and waits for the child's end.
    pub fn finish(&mut self) -> Outcome {
        self.finish_within(TIMEOUT)
    }

    pub fn finish_within(&mut self, timeout: Duration) -> Outcome {
        drop(self.child.stdin.take());
        let status = poll(timeout, || self.exit_status())
            .unwrap_or_else(|| panic!("still running after {timeout:?}\n{self}"));
        Outcome {
            command: self.command.clone(),
            status,
            stdout: self.stdout(),
            stderr: self.stderr(),
            elapsed: self.started.elapsed(),
        }
    }

    /// Sends SIGKILL to the child and all its descendants.
    pub fn kill(&mut self) {
        if self.exit_status().is_none() {
            let descendants = descendants(self.pid());
            for pid in [self.pid()].into_iter().chain(descendants) {
                send_signal(pid, Signal::KILL);
            }
            self.child.wait().expect("reap the child");
        }
    }

    pub(crate) fn exit_status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().expect("poll the child")
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}

impl fmt::Display for Process {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write_report(f, &self.command, &self.stdout(), &self.stderr())
    }
}

/// How a child ended. Its `Display` is the whole story, for assertion messages.
#[must_use = "check how the program ended"]
pub struct Outcome {
    command: String,
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
    pub elapsed: Duration,
}

impl Outcome {
    /// Fails unless the child exited with status 0. Returns its stdout.
    #[track_caller]
    pub fn success(&self) -> String {
        assert!(self.status.success(), "{self}");
        self.stdout.clone()
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "{}", self.status)?;
        write_report(f, &self.command, &self.stdout, &self.stderr)
    }
}

/// Waits up to [`TIMEOUT`] for `condition`.
#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    assert!(poll(TIMEOUT, || condition().then_some(())).is_some(), "timed out waiting until {what}");
}

/// Signals a process, which may have ended already.
pub fn send_signal(pid: u32, signal: Signal) {
    let _ = kill_process(Pid::from_raw(pid.cast_signed()).expect("a process id"), signal);
}

/// Whether the process exists and is no zombie.
pub fn is_running(pid: u32) -> bool {
    state_and_parent(pid).is_some_and(|(state, _)| state != 'Z')
}

/// The children of a process, their children, and so on.
pub fn descendants(pid: u32) -> Vec<u32> {
    let parents: Vec<(u32, u32)> = fs::read_dir("/proc")
        .expect("list /proc")
        .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
        .filter_map(|pid| Some((pid, state_and_parent(pid)?.1)))
        .collect();
    let mut family = vec![pid];
    let mut visited = 0;
    while let Some(&member) = family.get(visited) {
        family.extend(parents.iter().filter(|(_, parent)| *parent == member).map(|(child, _)| child));
        visited += 1;
    }
    family.split_off(1)
}

pub(crate) fn poll<T>(timeout: Duration, mut attempt: impl FnMut() -> Option<T>) -> Option<T> {
    let deadline = Instant::now() + timeout;
    loop {
        let result = attempt();
        if result.is_some() || Instant::now() > deadline {
            return result;
        }
        thread::sleep(Duration::from_millis(5));
    }
}

fn state_and_parent(pid: u32) -> Option<(char, u32)> {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    // The fields follow the program's name, which may itself hold spaces and parentheses.
    let mut fields = stat.rsplit_once(')')?.1.split_whitespace();
    Some((fields.next()?.parse().ok()?, fields.next()?.parse().ok()?))
}

fn read_text(file: &NamedTempFile) -> String {
    String::from_utf8_lossy(&fs::read(file).expect("read an output file")).into_owned()
}

fn write_report(f: &mut fmt::Formatter, command: &str, stdout: &str, stderr: &str) -> fmt::Result {
    const SHOWN_LINES: usize = 60;
    writeln!(f, "command: {command}")?;
    for (name, text) in [("stdout", stdout), ("stderr", stderr)] {
        writeln!(f, "--- end of {name}")?;
        let skipped = text.lines().count().saturating_sub(SHOWN_LINES);
        text.lines().skip(skipped).try_for_each(|line| writeln!(f, "{line}"))?;
    }
    Ok(())
}
