//! Starts the process that measures one device, and follows it.

use std::io::{BufRead, BufReader, Seek};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use anyhow::{Context as _, bail};
use farcl_link::ServerUrl;
use farcl_link::config::SERVERS;
use farcl_proto::printable;

use super::measure::{ABSENT, SECONDS, Target};
use super::progress::Progress;
use super::workload::Workload;
use crate::run;

#[derive(Clone, Copy)]
pub enum Route<'a> {
    Through(&'a ServerUrl),
    Native,
}

/// A subcommand of this very executable, even after an upgrade has replaced the file.
pub fn farcl(subcommand: &str) -> Command {
    let mut command = Command::new("/proc/self/exe");
    command.arg0("farcl").arg(subcommand);
    command
}

/// The seconds that each workload takes, or `None` if no native driver has the device.
pub fn measure(route: Route, target: &Target, progress: &mut Progress) -> anyhow::Result<Option<Vec<f64>>> {
    let mut command = farcl("measure");
    let side = match route {
        Route::Through(url) => {
            run::use_only_farcl(command.env(SERVERS, url.with_secrets()))?;
            "farcl"
        }
        Route::Native => {
            // Where farcl's ICD is installed beside the drivers, it must offer nothing.
            command.env(farcl_proto::IN_WORKER, "1");
            "native"
        }
    };
    let mut complaints = tempfile::tempfile().context("cannot make a temporary file")?;
    command.args(target.to_arguments()).stdin(Stdio::null()).stdout(Stdio::piped());
    let mut child = command.stderr(complaints.try_clone()?).spawn().context("cannot start a process")?;

    let (workloads, mut seconds, mut absent) = (Workload::all(target.largest), Vec::new(), false);
    let mut lines = text_lines(child.stdout.take().expect("stdout is piped"));
    for workload in &workloads {
        progress.step(format_args!("{side}: {workload}, on {}", target.device));
        // Drivers may print lines of their own.
        seconds.extend(lines.find_map(|line| {
            absent |= line == ABSENT;
            line.strip_prefix(SECONDS)?.parse::<f64>().ok()
        }));
    }
    lines.for_each(drop);
    let status = child.wait()?;
    if seconds.len() == workloads.len() {
        return Ok(Some(seconds));
    }
    if absent && matches!(route, Route::Native) {
        return Ok(None);
    }
    // The first complaint is the cause: the ICD's comes before that of the call which it failed.
    complaints.rewind()?;
    match text_lines(complaints).find_map(|line| line.strip_prefix("farcl: ").map(printable)) {
        Some(cause) => bail!(cause),
        None if absent => bail!("the OpenCL loader does not offer it; is libOpenCL.so.1 installed?"),
        None => bail!("the measurement ended early ({status})"),
    }
}

fn text_lines(source: impl std::io::Read) -> impl Iterator<Item = String> {
    let lines = BufReader::new(source).split(b'\n').map_while(Result::ok);
    lines.map(|line| String::from_utf8_lossy(&line).into_owned())
}
