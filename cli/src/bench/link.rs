//! Measures the bare link to a server, in a session of its own.

use std::path::Path;
use std::time::{Duration, Instant};

use farcl_link::{Address, Error, Exchange, Gateway, RawLink, ServerUrl};
use farcl_proto as pb;
use serde::Serialize;

use super::progress::Progress;
use super::timing::{median_seconds, seconds};

const PATIENCE: Duration = Duration::from_secs(10);
const SMALLEST_TRANSFER: u32 = 16 << 10;
/// A device's transfers are cut down to what the link carries in this time.
const TRANSFER_SECONDS: f64 = 0.5;

#[derive(Serialize)]
pub struct Link {
    pub round_trip_us: f64,
    pub upload_gb_per_s: f64,
    pub download_gb_per_s: f64,
}

impl Link {
    /// The bytes of the largest transfer to try on a device: a power of two.
    pub fn largest_transfer(&self) -> usize {
        let bytes = self.upload_gb_per_s.min(self.download_gb_per_s) * 1e9 * TRANSFER_SECONDS;
        1 << (bytes as u32).clamp(SMALLEST_TRANSFER, Exchange::MAX).ilog2()
    }
}

/// All that is known of a server before its devices are measured.
pub struct Survey {
    pub name: String,
    pub catalog: pb::Catalog,
    pub link: Link,
    pub on_this_host: bool,
}

pub fn survey(url: &ServerUrl, ca: Option<&Path>, progress: &Progress) -> Result<Survey, Error> {
    progress.note(format_args!("connecting to {}", url.address));
    let (version, program) = (pb::VERSION.to_owned(), "farcl bench".to_owned());
    let request = pb::OpenRequest { protocol: pb::PROTOCOL, version, program };
    let (session, dialer) = Gateway::connect(url, ca, Instant::now() + PATIENCE)?.open(request)?;
    let mut raw = dialer.raw(PATIENCE)?;

    progress.note(format_args!("raw link: round trip"));
    let round_trip = median_seconds(|| raw.exchange(Exchange { up: 0, down: 1 }))?;
    progress.note(format_args!("raw link: upload"));
    let upload_gb_per_s = bandwidth(&mut raw, round_trip, |up| Exchange { up, down: 1 })?;
    progress.note(format_args!("raw link: download"));
    let download_gb_per_s = bandwidth(&mut raw, round_trip, |down| Exchange { up: 0, down })?;
    Ok(Survey {
        name: session.server_name,
        catalog: session.catalog.unwrap_or_default(),
        link: Link { round_trip_us: round_trip * 1e6, upload_gb_per_s, download_gb_per_s },
        on_this_host: matches!(url.address, Address::Unix(_)) || raw.is_loopback(),
    })
}

/// Doubles the amount until it takes long enough to hide the round trip, which also opens TCP's window.
fn bandwidth(raw: &mut RawLink, round_trip: f64, exchange: fn(u32) -> Exchange) -> Result<f64, Error> {
    const RAMP: Duration = Duration::from_secs(3);
    let (start, long_enough, mut bytes) =
        (Instant::now(), (20.0 * round_trip).clamp(0.1, 1.0), SMALLEST_TRANSFER);
    loop {
        let mut taken = seconds(|| raw.exchange(exchange(bytes)))?;
        if taken >= long_enough || bytes == Exchange::MAX || start.elapsed() > RAMP {
            // Where samples are cheap, one that was disturbed should not count.
            if taken < 0.5 {
                taken = median_seconds(|| raw.exchange(exchange(bytes)))?;
            }
            return Ok(f64::from(bytes) / taken / 1e9);
        }
        bytes *= 2;
    }
}
