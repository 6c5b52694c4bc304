//! `farcl run`

use std::ffi::OsString;
use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitCode, ExitStatus};

use anyhow::Context as _;
use farcl_link::config::{SERVERS, variable};
use farcl_link::{Address, ServerUrl};
use farcl_server::gateway::{Gateway, Options};

use crate::{Servers, embedded, signals};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    servers: Servers,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    program: Vec<OsString>,
}

pub fn run(arguments: Arguments) -> anyhow::Result<ExitCode> {
    let (urls, _) = arguments.servers.load()?;
    let mut command = Command::new(&arguments.program[0]);
    use_only_farcl(command.args(&arguments.program[1..]))?;
    if urls.is_empty() {
        return crate::runtime()?.block_on(with_private_server(command));
    }
    // The program takes this process's place, and with it its stdio, signals and exit status.
    let error =
        command.env(SERVERS, Vec::from_iter(urls.iter().map(ServerUrl::with_secrets)).join(",")).exec();
    Ok(cannot_start(&command, &error))
}

/// Has the program's loader find farcl's ICD, and no other.
pub fn use_only_farcl(command: &mut Command) -> anyhow::Result<()> {
    let icd = embedded::extract()?;
    // ocl-icd reads only the first variable. Khronos's loader reads both, and needs the slash.
    command.env("OCL_ICD_VENDORS", icd.vendors.join("")).env("OCL_ICD_FILENAMES", &icd.library);
    // The program may change its folder before its first OpenCL call.
    if let Some(config) = variable("FARCL_CONFIG") {
        command.env("FARCL_CONFIG", std::path::absolute(config)?);
    }
    Ok(())
}

/// The statuses are a shell's.
fn cannot_start(command: &Command, error: &io::Error) -> ExitCode {
    eprintln!("farcl: cannot run {:?}: {error}", command.get_program());
    ExitCode::from(if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 })
}

pub async fn with_private_server(mut command: Command) -> anyhow::Result<ExitCode> {
    let folder = tempfile::Builder::new()
        .prefix("farcl-")
        .tempdir()
        .context("cannot make a folder for the private server")?;
    let listen = Address::Unix(folder.path().join("socket"));
    let gateway = Gateway::start(Options {
        listen,
        plaintext: false,
        state_dir: folder.path().into(),
        spare_worker: false,
    })
    .await?;
    eprintln!("farcl: no server is configured, so a private server runs on this host's drivers");
    command.env(SERVERS, gateway.url().with_secrets());
    let outcome = gateway.serve(signals::supervise(&mut command)).await;
    drop(folder);
    Ok(outcome.map_or_else(|error| cannot_start(&command, &error), end_like))
}

fn end_like(status: ExitStatus) -> ExitCode {
    status.signal().inspect(|&signal| signals::die_of(signal));
    ExitCode::from(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8)
}
