//! `farcl bench`
//!
//! A loader reads its settings once, so each device is measured in a child process: one that sees
//! only the server, and for a local device another that sees only the native drivers.

mod child;
#[allow(unsafe_code)]
mod device;
mod link;
pub mod measure;
mod progress;
mod report;
mod timing;
mod workload;

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use farcl_link::ServerUrl;
use farcl_proto::{Catalog, printable};
use opencl_sys::*;

use crate::{Servers, run};
use child::Route;
use link::Survey;
use measure::Target;
use progress::Progress;
use report::{Device, Figure, Server};
use workload::Workload;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    servers: Servers,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: &Arguments) -> anyhow::Result<ExitCode> {
    let (urls, ca) = arguments.servers.load()?;
    if urls.is_empty() {
        let mut again = child::farcl("bench");
        again.args(arguments.json.then_some("--json"));
        return crate::runtime()?.block_on(run::with_private_server(again));
    }
    let (mut servers, mut code) = (Vec::new(), ExitCode::SUCCESS);
    for url in &urls {
        let server = bench_server(url, ca.as_deref());
        if !arguments.json {
            print(&server)?;
        }
        for error in server.errors() {
            eprintln!("farcl: {error}");
            code = ExitCode::FAILURE;
        }
        servers.push(server);
    }
    if arguments.json {
        print(&format_args!("{:#}\n", serde_json::json!({ "servers": servers })))?;
    }
    Ok(code)
}

fn print(text: &dyn std::fmt::Display) -> io::Result<()> {
    // A reader such as `head` may have had enough.
    write!(io::stdout(), "{text}")
        .or_else(|error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })
}

fn bench_server(url: &ServerUrl, ca: Option<&Path>) -> Server {
    let mut progress = Progress::new();
    let Survey { name, catalog, link, on_this_host } = match link::survey(url, ca, &progress) {
        Ok(survey) => survey,
        Err(error) => {
            return Server::Down { url: url.to_string(), error: format!("{} {error}", url.address) };
        }
    };
    let targets = targets(catalog, link.largest_transfer());
    let routes = 1 + usize::from(on_this_host);
    progress.expect(targets.iter().map(|target| routes * Workload::all(target.largest).len()).sum());
    let devices = targets.into_iter().map(|target| bench_device(url, target, on_this_host, &mut progress));
    Server::Up { url: url.to_string(), name, link, devices: devices.collect() }
}

/// All devices but the custom ones, which cannot build a kernel.
fn targets(catalog: Catalog, largest: usize) -> Vec<Target> {
    let mut targets = Vec::<Target>::new();
    for platform in catalog.platforms {
        let platform_name = printable(&platform.info.unwrap_or_default().text(CL_PLATFORM_NAME));
        for info in platform.devices.into_iter().filter_map(|device| device.info) {
            if info.number(CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CUSTOM != 0 {
                continue;
            }
            let (platform, device) = (platform_name.clone(), printable(&info.text(CL_DEVICE_NAME)));
            let twins = targets.iter().filter(|other| other.platform == platform && other.device == device);
            let allowed = 1 << info.number(CL_DEVICE_MAX_MEM_ALLOC_SIZE).max(1024).ilog2();
            targets.push(Target { index: twins.count(), platform, device, largest: largest.min(allowed) });
        }
    }
    targets
}

fn bench_device(url: &ServerUrl, target: Target, on_this_host: bool, progress: &mut Progress) -> Device {
    let mut measure = |route| child::measure(route, &target, progress);
    let (remote, mut error) = match measure(Route::Through(url)) {
        Ok(seconds) => (seconds.unwrap_or_default(), None),
        Err(error) => (Vec::new(), Some(format!("{} on {}: {error:#}", target.device, url.address))),
    };
    let mut native = None;
    if on_this_host && error.is_none() {
        match measure(Route::Native) {
            Ok(seconds) => native = seconds,
            Err(cause) => error = Some(format!("{}, natively: {cause:#}", target.device)),
        }
    }
    let figures = Workload::all(target.largest).into_iter().zip(remote).enumerate();
    let figures = figures.map(|(index, (workload, remote))| {
        Figure::new(workload, remote, native.as_ref().map(|native| native[index]))
    });
    let figures = figures.collect();
    Device { name: target.device, platform: target.platform, local: native.is_some(), figures, error }
}
