//! What is measured on each device.

use std::fmt;

/// The launches that go out before the host waits for one.
pub const PIPELINED: u32 = 1000;
const SMALL_TRANSFER: usize = 1 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Workload {
    LaunchFinish,
    LaunchRead,
    LaunchProfiled,
    Temporary,
    LaunchPipelined,
    Write(usize),
    Read(usize),
}

impl Workload {
    /// In the order in which they run, given the bytes of the largest transfer.
    pub fn all(largest: usize) -> Vec<Self> {
        use Workload::*;
        let sizes = (largest > SMALL_TRANSFER).then_some(SMALL_TRANSFER).into_iter().chain([largest]);
        let transfers = sizes.flat_map(|bytes| [Write(bytes), Read(bytes)]);
        [LaunchFinish, LaunchRead, LaunchProfiled, Temporary, LaunchPipelined]
            .into_iter()
            .chain(transfers)
            .collect()
    }

    /// Its name in JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::LaunchFinish => "launch_finish",
            Self::LaunchRead => "launch_read",
            Self::LaunchProfiled => "launch_profiled",
            Self::Temporary => "temporary",
            Self::LaunchPipelined => "launch_pipelined",
            Self::Write(_) => "write",
            Self::Read(_) => "read",
        }
    }

    pub fn bytes(self) -> Option<usize> {
        if let Self::Write(bytes) | Self::Read(bytes) = self { Some(bytes) } else { None }
    }

    /// Gigabytes a second for a transfer, and microseconds for the rest.
    pub fn figure(self, seconds: f64) -> f64 {
        match self {
            Self::Write(bytes) | Self::Read(bytes) => bytes as f64 / seconds / 1e9,
            Self::LaunchPipelined => seconds * 1e6 / f64::from(PIPELINED),
            _ => seconds * 1e6,
        }
    }
}

impl fmt::Display for Workload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::LaunchFinish => f.write_str("launch and finish"),
            Self::LaunchRead => f.write_str("launch and small read"),
            Self::LaunchProfiled => f.write_str("launch, wait, read profile"),
            Self::Temporary => f.write_str("create, write, launch, read, release"),
            Self::LaunchPipelined => write!(f, "one of {PIPELINED} pipelined launches"),
            Self::Write(bytes) | Self::Read(bytes) if bytes < 1 << 20 => {
                write!(f, "{} {} KiB", self.name(), bytes >> 10)
            }
            Self::Write(bytes) | Self::Read(bytes) => write!(f, "{} {} MiB", self.name(), bytes >> 20),
        }
    }
}
