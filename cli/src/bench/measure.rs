//! `farcl measure`, the child of `farcl bench`: times each workload on one device, and checks its result.

use std::io::{self, Write};

use anyhow::{Context as _, ensure};
use farcl_proto::printable;
use opencl_sys::{CL_DEVICE_TYPE_ALL, CL_QUEUE_PROFILING_ENABLE};
use opencl3::device::Device;
use opencl3::memory::Buffer;

use super::device::Adder;
use super::timing::median_seconds;
use super::workload::{PIPELINED, Workload};

/// Starts the line that gives the next workload's time.
pub const SECONDS: &str = "farcl-seconds ";
/// The line that says that the loader has no such device.
pub const ABSENT: &str = "farcl-absent";

/// A device goes by its names, since loaders put platforms in an order of their own.
#[derive(clap::Args)]
pub struct Target {
    pub platform: String,
    pub device: String,
    /// Which of the devices with these names
    pub index: usize,
    /// The bytes of the largest transfer
    pub largest: usize,
}

impl Target {
    pub fn to_arguments(&self) -> [String; 5] {
        let Self { platform, device, index, largest } = self;
        ["--".to_owned(), platform.clone(), device.clone(), index.to_string(), largest.to_string()]
    }

    fn find(&self) -> Option<Device> {
        let is = |name: opencl3::Result<String>, wanted: &str| {
            name.is_ok_and(|name| printable(&name).trim() == wanted.trim())
        };
        (opencl3::platform::get_platforms().ok()?.into_iter())
            .filter(|platform| is(platform.name(), &self.platform))
            .flat_map(|platform| platform.get_devices(CL_DEVICE_TYPE_ALL).unwrap_or_default())
            .map(Device::new)
            .filter(|device| is(device.name(), &self.device))
            .nth(self.index)
    }
}

pub fn run(target: &Target) -> anyhow::Result<()> {
    let Some(device) = target.find() else { return Ok(writeln!(io::stdout(), "{ABSENT}")?) };
    let mut adder = Adder::new(&device)?;
    for workload in Workload::all(target.largest) {
        let seconds = time(&mut adder, workload).with_context(|| format!("\"{workload}\" failed"))?;
        writeln!(io::stdout(), "{SECONDS}{seconds}")?;
    }
    Ok(())
}

fn time(adder: &mut Adder, workload: Workload) -> anyhow::Result<f64> {
    adder.renew_queue(if workload == Workload::LaunchProfiled { CL_QUEUE_PROFILING_ENABLE } else { 0 })?;
    let (adder, mut counter) = (&*adder, Counter::new(adder)?);
    let seconds = match workload {
        Workload::LaunchFinish => median_seconds(|| counter.raise().and_then(|_| adder.finish())),
        Workload::LaunchRead => median_seconds(|| counter.raise().and_then(|_| counter.check())),
        Workload::LaunchProfiled => median_seconds(|| {
            let launch = counter.raise()?;
            launch.wait()?;
            let (start, end) = (launch.profiling_command_start()?, launch.profiling_command_end()?);
            ensure!(start <= end, "a kernel ended before it started");
            Ok(())
        }),
        Workload::Temporary => median_seconds(|| temporary(adder)),
        Workload::LaunchPipelined => median_seconds(|| {
            (0..PIPELINED).try_for_each(|_| counter.raise().map(drop))?;
            counter.check()
        }),
        Workload::Write(bytes) => time_write(adder, bytes),
        Workload::Read(bytes) => time_read(adder, bytes),
    }?;
    counter.check()?;
    Ok(seconds)
}

/// A number on the device, which shows whether each launch ran exactly once.
struct Counter<'a> {
    adder: &'a Adder,
    buffer: Buffer<u32>,
    expected: u32,
}

impl<'a> Counter<'a> {
    fn new(adder: &'a Adder) -> anyhow::Result<Self> {
        let mut buffer = adder.buffer(1)?;
        adder.write(&mut buffer, &[0])?;
        Ok(Self { adder, buffer, expected: 0 })
    }

    fn raise(&mut self) -> anyhow::Result<opencl3::event::Event> {
        // An argument that changes, as in most programs.
        let step = 1 + self.expected % 7;
        self.expected = self.expected.wrapping_add(step);
        self.adder.add(&self.buffer, step)
    }

    fn check(&self) -> anyhow::Result<()> {
        expect_first(self.adder, &self.buffer, self.expected)
    }
}

fn expect_first(adder: &Adder, buffer: &Buffer<u32>, expected: u32) -> anyhow::Result<()> {
    let mut value = [0];
    adder.read(buffer, &mut value)?;
    ensure!(value == [expected], "the device computed {} instead of {expected}", value[0]);
    Ok(())
}

/// What an array library does for one expression.
fn temporary(adder: &Adder) -> anyhow::Result<()> {
    let mut buffer = adder.buffer(1024)?;
    adder.start_write(&mut buffer, &[41])?;
    adder.add(&buffer, 1)?;
    expect_first(adder, &buffer, 42)
}

fn time_write(adder: &Adder, bytes: usize) -> anyhow::Result<f64> {
    let mut sent = noise(bytes);
    let (mut buffer, mut received) = (adder.buffer(sent.len())?, vec![0; sent.len()]);
    let seconds = median_seconds(|| {
        sent[0] = sent[0].wrapping_add(1);
        adder.write(&mut buffer, &sent)?;
        // A blocking write may return before the data has arrived.
        adder.finish()
    })?;
    adder.read(&buffer, &mut received)?;
    ensure!(sent == received, "the device holds other data than was written");
    Ok(seconds)
}

fn time_read(adder: &Adder, bytes: usize) -> anyhow::Result<f64> {
    let mut expected = noise(bytes);
    let (mut buffer, mut received) = (adder.buffer(expected.len())?, vec![0; expected.len()]);
    adder.write(&mut buffer, &expected)?;
    let seconds = median_seconds(|| {
        // The kernel changes the buffer, so that no cached copy can answer.
        adder.add(&buffer, 1)?;
        expected[0] = expected[0].wrapping_add(1);
        adder.read(&buffer, &mut received)
    })?;
    ensure!(expected == received, "the data read is not what the device holds");
    Ok(seconds)
}

/// Data that does not compress, from a xorshift generator.
fn noise(bytes: usize) -> Vec<u32> {
    let mut state = 0x9e37_79b9_u32;
    let next = |_| {
        state ^= state << 13;
        state ^= state >> 17;
        state ^= state << 5;
        state
    };
    (0..(bytes / size_of::<u32>()).max(1)).map(next).collect()
}
