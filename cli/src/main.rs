//! The `farcl` command.

mod bench;
#[allow(unsafe_code)]
mod embedded;
mod run;
mod serve;
#[allow(unsafe_code)]
mod signals;
mod status;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::anyhow;
use clap::{Parser, Subcommand};
use farcl_link::ServerUrl;
use farcl_link::config::ClientConfig;

/// The C library gives large blocks back to the kernel at once, and each transfer would fault them in again.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Runs unmodified OpenCL programs on remote devices.
#[derive(Parser)]
#[command(name = "farcl", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run a program that sees only the remote platforms
    Run(run::Arguments),
    /// Serve this host's OpenCL devices
    Serve(serve::Arguments),
    /// Show the servers, their devices and their sessions
    Status(status::Arguments),
    /// Measure each device's latency and bandwidth, beside the raw link and native
    Bench(bench::Arguments),
    /// Time one device; "farcl bench" starts this
    #[command(hide = true)]
    Measure(bench::measure::Target),
    /// Execute one session; the server starts this
    #[command(hide = true)]
    Worker { folder: PathBuf },
}

#[derive(clap::Args)]
struct Servers {
    /// A server's URL; may be repeated [default: FARCL_SERVERS, or the config file]
    #[arg(long = "server", value_name = "URL")]
    urls: Vec<String>,
}

impl Servers {
    /// The servers, and the file of authorities that vouch for them.
    fn load(&self) -> anyhow::Result<(Vec<ServerUrl>, Option<PathBuf>)> {
        let config = ClientConfig::load(&self.urls).map_err(|problem| anyhow!(problem))?;
        let urls: Vec<_> =
            config.servers.into_iter().collect::<Result<_, _>>().map_err(|problem| anyhow!(problem))?;
        anyhow::ensure!(self.urls.is_empty() || !urls.is_empty(), "the URL after --server is empty");
        Ok((urls, config.ca))
    }
}

fn runtime() -> std::io::Result<tokio::runtime::Runtime> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()
}

fn main() -> ExitCode {
    let result = match Arguments::parse().command {
        Command::Run(arguments) => run::run(arguments),
        Command::Serve(arguments) => serve::run(arguments).map(|()| ExitCode::SUCCESS),
        Command::Status(arguments) => status::run(&arguments),
        Command::Bench(arguments) => bench::run(&arguments),
        Command::Measure(target) => bench::measure::run(&target).map(|()| ExitCode::SUCCESS),
        Command::Worker { folder } => farcl_server::worker::run(&folder).map(|()| ExitCode::SUCCESS),
    };
    result.unwrap_or_else(|error| {
        eprintln!("farcl: {error:#}");
        ExitCode::FAILURE
    })
}
