//! A worker, as the gateway sees it.

use std::io;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};

use anyhow::Context as _;
use tempfile::TempDir;
use tokio::net::UnixStream;
use tokio::process::{Child, Command};

use crate::control::{self, News};

/// The variables of NVIDIA's, PoCL's, Intel's, AMD's and Mesa's GPU drivers.
fn cache_variables(cache: &Path) -> impl Iterator<Item = (&'static str, PathBuf)> {
    let names = [
        "CUDA_CACHE_PATH",
        "POCL_CACHE_DIR",
        "NEO_CACHE_DIR",
        "AMD_COMGR_CACHE_DIR",
        "MESA_SHADER_CACHE_DIR",
    ];
    names.into_iter().filter(|name| std::env::var_os(name).is_none()).map(|name| (name, cache.to_owned()))
}

pub struct Process {
    child: Child,
    pub pid: u32,
    pub socket: UnixStream,
    _folder: TempDir,
}

impl Process {
    /// `cache` is where drivers keep what they have compiled, unless the operator has told them a place.
    pub fn spawn(cache: Option<&Path>) -> anyhow::Result<Self> {
        let folder = tempfile::Builder::new()
            .prefix("farcl-worker-")
            .permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700))
            .tempdir()
            .context("cannot make a worker's folder")?;
        let (ours, theirs) = std::os::unix::net::UnixStream::pair()?;
        ours.set_nonblocking(true)?;
        // This is our own executable even after an upgrade has replaced the file.
        let child = Command::new("/proc/self/exe")
            .arg0("farcl")
            .arg("worker")
            .arg(folder.path())
            .envs(cache.into_iter().flat_map(cache_variables))
            .env(farcl_proto::IN_WORKER, "1")
            .env_remove(farcl_link::config::SERVERS)
            .stdin(OwnedFd::from(theirs))
            .stdout(Stdio::null())
            // A terminal's Ctrl-C is for the gateway, or for the program under `farcl run`.
            .process_group(0)
            .kill_on_drop(true)
            .spawn()
            .context("cannot start a worker")?;
        Ok(Self { pid: child.id().unwrap_or(0), child, socket: UnixStream::from_std(ours)?, _folder: folder })
    }

    pub async fn news(&mut self) -> io::Result<News> {
        control::receive_news(&mut self.socket).await
    }

    /// Ends the worker, if it has not ended, and removes its files.
    pub async fn end(mut self) -> io::Result<ExitStatus> {
        // It fails if the worker has exited already.
        let _ = self.child.start_kill();
        self.child.wait().await
    }
}
