//! `farcl status`

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use farcl_link::{Error, Gateway, ServerUrl};
use farcl_proto::{self as pb, printable};
use opencl_sys::*;
use serde::Serialize;

use crate::Servers;

const PATIENCE: Duration = Duration::from_millis(2500);

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    servers: Servers,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Server {
    Up {
        url: String,
        name: String,
        version: String,
        launches: u64,
        round_trips: u64,
        platforms: Vec<Platform>,
        sessions: Vec<Session>,
    },
    Down {
        url: String,
        error: String,
    },
}

#[derive(Serialize)]
struct Platform {
    name: String,
    version: String,
    devices: Vec<Device>,
}

#[derive(Serialize)]
struct Device {
    name: String,
    r#type: &'static str,
    memory: u64,
}

#[derive(Serialize)]
struct Session {
    id: String,
    program: String,
    peer: String,
    worker_pid: u32,
    seconds: u64,
}

impl From<pb::DeviceDescription> for Device {
    fn from(device: pb::DeviceDescription) -> Self {
        let info = device.info.unwrap_or_default();
        let types = [
            (CL_DEVICE_TYPE_GPU, "GPU"),
            (CL_DEVICE_TYPE_CPU, "CPU"),
            (CL_DEVICE_TYPE_ACCELERATOR, "accelerator"),
        ];
        let r#type = types
            .into_iter()
            .find(|(bit, _)| info.number(CL_DEVICE_TYPE) & bit != 0)
            .map_or("custom", |(_, name)| name);
        Self { name: info.text(CL_DEVICE_NAME), r#type, memory: info.number(CL_DEVICE_GLOBAL_MEM_SIZE) }
    }
}

impl From<pb::PlatformDescription> for Platform {
    fn from(platform: pb::PlatformDescription) -> Self {
        let (info, devices) =
            (platform.info.unwrap_or_default(), platform.devices.into_iter().map(Device::from).collect());
        Self { name: info.text(CL_PLATFORM_NAME), version: info.text(CL_PLATFORM_VERSION), devices }
    }
}

impl Server {
    fn new(url: &ServerUrl, answer: Result<pb::StatusResponse, Error>) -> Self {
        let down =
            |cause: String| Self::Down { url: url.to_string(), error: format!("{} {cause}", url.address) };
        match answer {
            Err(error) => down(error.to_string()),
            Ok(status) if status.protocol != pb::PROTOCOL => down(format!(
                "speaks protocol {} (farcl {}) and this client protocol {} (farcl {}); upgrade the older one",
                status.protocol,
                printable(&status.version),
                pb::PROTOCOL,
                pb::VERSION
            )),
            Ok(status) => Self::Up {
                url: url.to_string(),
                name: status.server_name,
                version: status.version,
                launches: status.launches,
                round_trips: status.round_trips,
                platforms: status
                    .catalog
                    .unwrap_or_default()
                    .platforms
                    .into_iter()
                    .map(Platform::from)
                    .collect(),
                sessions: Vec::from_iter(status.sessions.into_iter().map(
                    |pb::SessionStatus { id, program, peer, worker_pid, seconds }| Session {
                        id,
                        program,
                        peer,
                        worker_pid,
                        seconds,
                    },
                )),
            },
        }
    }

    fn print(&self, out: &mut impl Write) -> io::Result<()> {
        let Self::Up { url, name, version, platforms, sessions, .. } = self else { return Ok(()) };
        writeln!(out, "{} ({url}), farcl {}", printable(name), printable(version))?;
        for Platform { name, version, devices } in platforms {
            writeln!(out, "  {}, {}", printable(name), printable(version))?;
            for Device { name, r#type, memory } in devices {
                writeln!(
                    out,
                    "    {type}  {}  {:.1} GiB",
                    printable(name),
                    *memory as f64 / f64::from(1 << 30)
                )?;
            }
        }
        writeln!(out, "  sessions: {}", sessions.len())?;
        sessions.iter().try_for_each(|Session { id, program, peer, worker_pid, seconds }| {
            let [id, program, peer] = [id, program, peer].map(|text| printable(text));
            writeln!(out, "    {id}  {program}  from {peer}  for {seconds} s  worker {worker_pid}")
        })
    }
}

/// Asks all servers at once. A lookup of a name that hangs is left behind on its thread.
fn ask(urls: &[ServerUrl], ca: Option<&Path>) -> Vec<Server> {
    let deadline = Instant::now() + PATIENCE;
    let start = |url: &ServerUrl| {
        let (url, ca, (sender, receiver)) = (url.clone(), ca.map(Path::to_owned), mpsc::channel());
        std::thread::spawn(move || {
            sender
                .send(
                    Gateway::connect(&url, ca.as_deref(), deadline).and_then(|mut gateway| gateway.status()),
                )
                .is_ok()
        });
        receiver
    };
    let answers: Vec<_> = urls.iter().map(start).collect();
    let wait = |receiver: mpsc::Receiver<_>| {
        receiver.recv_timeout(deadline.saturating_duration_since(Instant::now()))
    };
    urls.iter()
        .zip(answers)
        .map(|(url, receiver)| Server::new(url, wait(receiver).unwrap_or(Err(Error::Silent))))
        .collect()
}

pub fn run(arguments: &Arguments) -> anyhow::Result<ExitCode> {
    let (urls, ca) = arguments.servers.load()?;
    anyhow::ensure!(!urls.is_empty(), "no server is configured; give --server URL, or set FARCL_SERVERS");
    let (servers, mut out) = (ask(&urls, ca.as_deref()), io::stdout().lock());
    let printed = if arguments.json {
        writeln!(out, "{:#}", serde_json::json!({ "servers": servers }))
    } else {
        servers.iter().try_for_each(|server| server.print(&mut out))
    };
    // A reader such as `head` may have had enough.
    printed.or_else(|error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })?;
    let mut code = ExitCode::SUCCESS;
    for server in &servers {
        if let Server::Down { error, .. } = server {
            eprintln!("farcl: {error}");
            code = ExitCode::FAILURE;
        }
    }
    Ok(code)
}
