//! The results, as JSON and as a table.

use std::fmt;

use farcl_proto::printable;
use serde::Serialize;

use super::link::Link;
use super::workload::Workload;

#[derive(Serialize)]
#[serde(untagged)]
pub enum Server {
    Up { url: String, name: String, link: Link, devices: Vec<Device> },
    Down { url: String, error: String },
}

#[derive(Serialize)]
pub struct Device {
    pub name: String,
    pub platform: String,
    /// Whether the figures have native ones beside them.
    pub local: bool,
    pub figures: Vec<Figure>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

#[derive(Serialize)]
pub struct Figure {
    #[serde(skip)]
    workload: Workload,
    name: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    bytes: Option<usize>,
    unit: &'static str,
    remote: f64,
    native: Option<f64>,
}

impl Figure {
    pub fn new(workload: Workload, remote_seconds: f64, native_seconds: Option<f64>) -> Self {
        Self {
            workload,
            name: workload.name(),
            bytes: workload.bytes(),
            unit: if workload.bytes().is_some() { "GB/s" } else { "us" },
            remote: workload.figure(remote_seconds),
            native: native_seconds.map(|seconds| workload.figure(seconds)),
        }
    }

    fn row(&self, link: &Link) -> [String; 3] {
        let (show, raw): (fn(f64) -> String, _) = match self.workload {
            Workload::Write(_) => (rate, Some(link.upload_gb_per_s)),
            Workload::Read(_) => (rate, Some(link.download_gb_per_s)),
            Workload::LaunchPipelined => (time, None),
            _ => (time, Some(link.round_trip_us)),
        };
        [Some(self.remote), raw, self.native].map(|value| value.map(show).unwrap_or_default())
    }
}

impl Server {
    pub fn errors(&self) -> Vec<&String> {
        match self {
            Self::Up { devices, .. } => devices.iter().filter_map(|device| device.error.as_ref()).collect(),
            Self::Down { error, .. } => vec![error],
        }
    }
}

impl fmt::Display for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self::Up { url, name, link, devices } = self else { return Ok(()) };
        writeln!(f, "{} ({url})", printable(name))?;
        let (up, down) = (rate(link.upload_gb_per_s), rate(link.download_gb_per_s));
        writeln!(f, "  raw link: round trip {}, upload {up}, download {down}", time(link.round_trip_us))?;
        for Device { name, platform, local, figures, .. } in devices {
            if figures.is_empty() {
                continue;
            }
            writeln!(f, "\n  {name} ({platform})")?;
            write_row(f, "", ["farcl", "raw link", if *local { "native" } else { "" }].map(String::from))?;
            for figure in figures {
                write_row(f, &figure.workload.to_string(), figure.row(link))?;
            }
        }
        writeln!(f)
    }
}

fn write_row(f: &mut fmt::Formatter<'_>, label: &str, [remote, raw, native]: [String; 3]) -> fmt::Result {
    writeln!(f, "{}", format!("    {label:36}{remote:>12}{raw:>12}{native:>12}").trim_end())
}

fn time(microseconds: f64) -> String {
    if microseconds < 1e3 {
        three_digits(microseconds, "µs")
    } else {
        three_digits(microseconds / 1e3, "ms")
    }
}

fn rate(gb_per_s: f64) -> String {
    if gb_per_s < 1.0 { three_digits(gb_per_s * 1e3, "MB/s") } else { three_digits(gb_per_s, "GB/s") }
}

fn three_digits(value: f64, unit: &str) -> String {
    let decimals = usize::from(value < 100.0) + usize::from(value < 10.0);
    format!("{value:.decimals$} {unit}")
}
