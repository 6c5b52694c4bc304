//! `farcl serve`

use std::io::IsTerminal;
use std::path::PathBuf;

use anyhow::Context as _;
use farcl_link::Address;
use farcl_link::config::variable;
use farcl_server::gateway::{Gateway, Options, write_private};
use opencl_sys::{CL_DEVICE_NAME, CL_PLATFORM_NAME};
use tokio::signal::unix::{SignalKind, signal};
use tracing::info;

#[derive(clap::Args)]
pub struct Arguments {
    /// HOST:PORT, where port 0 picks a free one, or unix:PATH
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:7470")]
    listen: Address,
    /// Serve without TLS: the token and all data cross the network in the clear
    #[arg(long)]
    plaintext: bool,
    /// Where the token and the certificate are kept [default: ~/.local/state/farcl]
    #[arg(long, value_name = "DIR")]
    state_dir: Option<PathBuf>,
    /// Write the server's URL, token included, to this file once it accepts clients [default: STATE_DIR/url]
    #[arg(long, value_name = "FILE")]
    url_file: Option<PathBuf>,
    /// How much to log to stderr: error, warn, info or debug
    #[arg(long, value_name = "LEVEL", default_value = "info")]
    log_level: tracing::Level,
}

fn default_state_dir() -> PathBuf {
    let base = variable("XDG_STATE_HOME").or_else(|| Some(variable("HOME")?.join(".local/state")));
    base.unwrap_or("/var/lib".into()).join("farcl")
}

pub fn run(arguments: Arguments) -> anyhow::Result<()> {
    tracing_subscriber::fmt()
        .with_max_level(arguments.log_level)
        .with_target(false)
        .with_writer(std::io::stderr)
        .init();
    crate::runtime()?.block_on(async {
        let (mut terminate, mut interrupt) =
            (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
        let mut stop = std::pin::pin!(async {
            tokio::select! {
                _ = terminate.recv() => {}
                _ = interrupt.recv() => {}
            }
            info!("shutting down");
        });
        let state_dir = arguments.state_dir.clone().unwrap_or_else(default_state_dir);
        let options = Options {
            listen: arguments.listen.clone(),
            plaintext: arguments.plaintext,
            state_dir: state_dir.clone(),
            spare_worker: true,
        };
        let gateway = tokio::select! {
            gateway = Gateway::start(options) => gateway?,
            () = &mut stop => return Ok(()),
        };
        let has_secrets = gateway.url().token.is_some();
        announce(&gateway, arguments.url_file.or_else(|| has_secrets.then(|| state_dir.join("url"))))?;
        gateway.serve(stop).await;
        Ok(())
    })
}

fn announce(gateway: &Gateway, url_file: Option<PathBuf>) -> anyhow::Result<()> {
    for platform in &gateway.catalog().platforms {
        let platform_name =
            platform.info.as_ref().map(|info| info.text(CL_PLATFORM_NAME)).unwrap_or_default();
        for device in platform.devices.iter().filter_map(|device| device.info.as_ref()) {
            info!(device = ?device.text(CL_DEVICE_NAME), platform = ?platform_name, "serving");
        }
    }
    let url = gateway.url().with_secrets();
    if let Some(path) = &url_file {
        write_private(path, &format!("{url}\n"))
            .with_context(|| format!("cannot write {}", path.display()))?;
        info!(file = ?path, "wrote the URL for clients");
    }
    info!(url = %gateway.url(), "listening");
    // A terminal has the operator in front of it; anything else may be a log, which gets no token.
    if std::io::stdout().is_terminal() {
        println!("To use this server:\n  farcl run --server '{url}' -- PROGRAM");
    }
    Ok(())
}
