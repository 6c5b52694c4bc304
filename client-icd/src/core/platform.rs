use std::sync::{Arc, OnceLock, mpsc};
use std::time::{Duration, Instant};
use std::{env, mem};

use farcl_link::Error;
use farcl_link::config::ClientConfig;
use farcl_proto::query::Subject;
use farcl_proto::{self as pb, ClResult, InfoTable, require};
use opencl_sys::*;

use super::{Accepted, Describe, Device, capabilities};
use crate::icd::handles::{self, Handle, Object};
use crate::os;
use crate::session::{Session, Settings};

/// Every OpenCL program on the host waits this long for a server that does not answer.
const DISCOVERY_TIME: Duration = Duration::from_millis(2500);
const DEFAULT_PATIENCE: Duration = Duration::from_secs(30);

static ALL: OnceLock<Vec<Arc<Platform>>> = OnceLock::new();

/// One native platform of one server.
pub struct Platform {
    handle: Handle,
    pub session: &'static Session,
    id: u64,
    pub info: InfoTable,
    devices: OnceLock<Vec<Arc<Device>>>,
    default_device: u64,
    pub(super) accepted_contexts: Accepted,
}

impl Object for Platform {
    const INVALID: cl_int = CL_INVALID_PLATFORM;

    fn handle(&self) -> &Handle {
        &self.handle
    }

    fn is_counted(&self) -> bool {
        false
    }
}

impl Platform {
    /// The platforms of the configured servers, in their order. The first call connects to them.
    pub fn all() -> &'static [Arc<Platform>] {
        ALL.get_or_init(discover)
    }

    /// The same without connecting: none until they have been asked for.
    pub fn known() -> &'static [Arc<Platform>] {
        ALL.get().map_or(&[], Vec::as_slice)
    }

    fn new(session: &'static Session, description: pb::PlatformDescription, server_name: &str) -> Arc<Self> {
        let pb::PlatformDescription { id, info, devices, default_device } = description;
        let mut info = info.unwrap_or_default();
        capabilities::adapt_platform(&mut info, server_name);
        let platform = handles::register(|handle| Self {
            handle,
            session,
            id,
            info,
            devices: OnceLock::new(),
            default_device,
            accepted_contexts: Accepted::default(),
        });
        platform
            .devices
            .get_or_init(|| devices.into_iter().map(|device| Device::root(&platform, device)).collect());
        platform
    }

    pub fn devices(&self) -> &[Arc<Device>] {
        self.devices.get().map_or(&[], Vec::as_slice)
    }

    pub fn devices_of_type(&self, wanted: cl_device_type) -> ClResult<Vec<Arc<Device>>> {
        let known = CL_DEVICE_TYPE_DEFAULT
            | CL_DEVICE_TYPE_CPU
            | CL_DEVICE_TYPE_GPU
            | CL_DEVICE_TYPE_ACCELERATOR
            | CL_DEVICE_TYPE_CUSTOM;
        require(wanted & known != 0, CL_INVALID_DEVICE_TYPE)?;
        let matches = |device: &&Arc<Device>| {
            let own = device.info.number(CL_DEVICE_TYPE) & !CL_DEVICE_TYPE_DEFAULT;
            match wanted {
                CL_DEVICE_TYPE_ALL => own != CL_DEVICE_TYPE_CUSTOM,
                _ => {
                    own & wanted != 0
                        || (wanted & CL_DEVICE_TYPE_DEFAULT != 0 && device.id == self.default_device)
                }
            }
        };
        let devices: Vec<_> = self.devices().iter().filter(matches).cloned().collect();
        if devices.is_empty() { Err(CL_DEVICE_NOT_FOUND) } else { Ok(devices) }
    }

    /// Fails unless the driver has the functions of this version of OpenCL.
    pub fn require_version(&self, major: u32, minor: u32) -> ClResult<()> {
        let version = capabilities::parse_version(&self.info.text(CL_PLATFORM_VERSION), "OpenCL ")
            .map(|(version, _)| version);
        require(version >= Some(make_version(major, minor, 0)), CL_INVALID_OPERATION)
    }
}

impl Describe for Platform {
    fn info(&self, name: u32) -> ClResult<Vec<u8>> {
        lookup(self.session, &self.info, Subject::Platform, self.id, name)
    }
}

/// Answers from the table that came in bulk, or else asks the driver.
pub(super) fn lookup(
    session: &'static Session,
    table: &InfoTable,
    subject: Subject,
    object: u64,
    name: u32,
) -> ClResult<Vec<u8>> {
    require(!capabilities::is_hidden_query(name), CL_INVALID_VALUE)?;
    match table.entries.get(&name) {
        Some(known) => known.result().map(|value| value.to_vec()),
        None => session.query(pb::Query { subject: subject.into(), object, name, ..Default::default() }),
    }
}

fn settings() -> Settings {
    let synchronous = env::var_os("FARCL_SYNC").is_some_and(|value| !value.is_empty() && value != "0");
    let patience = env::var("FARCL_TIMEOUT").ok().filter(|text| !text.is_empty()).and_then(|text| {
        let seconds = text.trim().parse::<f64>().ok().filter(|seconds| (1.0..1e9).contains(seconds));
        if seconds.is_none() {
            os::warn(format_args!(
                "FARCL_TIMEOUT must be a number of seconds, at least 1; using {DEFAULT_PATIENCE:?}"
            ));
        }
        seconds.map(Duration::from_secs_f64)
    });
    Settings { synchronous, patience: patience.unwrap_or(DEFAULT_PATIENCE) }
}

/// Opens a session on each server, all at once. Each that fails costs one line on stderr.
fn discover() -> Vec<Arc<Platform>> {
    if env::var_os(pb::IN_WORKER).is_some() {
        return Vec::new();
    }
    let complain = |problem: &String| os::warn(format_args!("{problem}"));
    let mut config = ClientConfig::load(&[]).inspect_err(complain).unwrap_or_default();
    let urls = mem::take(&mut config.servers).into_iter().filter_map(|url| url.inspect_err(complain).ok());
    let deadline = Instant::now() + DISCOVERY_TIME;
    let start = |url: farcl_link::ServerUrl| {
        let (address, ca, settings, (sender, receiver)) =
            (url.address.clone(), config.ca.clone(), settings(), mpsc::channel());
        // A lookup of a name cannot be given a deadline, but a thread can be left behind.
        let failed = sender.clone();
        let open = move || _ = sender.send(Session::open(&url, ca.as_deref(), settings, deadline));
        os::spawn("open", open).unwrap_or_else(|error| _ = failed.send(Err(Error::Connect(error))));
        (address, receiver)
    };
    let mut platforms = Vec::new();
    for (address, receiver) in urls.map(start).collect::<Vec<_>>() {
        let patience = deadline.saturating_duration_since(Instant::now()) + Duration::from_millis(50);
        match receiver.recv_timeout(patience).unwrap_or(Err(Error::Silent)) {
            Ok((session, pb::OpenResponse { catalog, server_name, .. })) => platforms.extend(
                catalog
                    .unwrap_or_default()
                    .platforms
                    .into_iter()
                    .map(|platform| Platform::new(session, platform, &server_name)),
            ),
            Err(error) => os::warn(format_args!("{address} {error}")),
        }
    }
    platforms
}
