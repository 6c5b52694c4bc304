//! Sampling that is bounded by time, so that a slow link gives fewer samples and not a longer run.

use std::time::{Duration, Instant};

const BUDGET: Duration = Duration::from_millis(300);
/// A slow step may overrun the budget up to here, to have enough samples for a median.
const LIMIT: Duration = Duration::from_secs(1);
const ENOUGH: usize = 3;

pub fn seconds<E>(step: impl FnOnce() -> Result<(), E>) -> Result<f64, E> {
    let start = Instant::now();
    step().map(|()| start.elapsed().as_secs_f64())
}

/// The median time of `step`, after one run to warm up.
pub fn median_seconds<E>(mut step: impl FnMut() -> Result<(), E>) -> Result<f64, E> {
    step()?;
    let start = Instant::now();
    let mut samples = vec![seconds(&mut step)?];
    while start.elapsed() < if samples.len() < ENOUGH { LIMIT } else { BUDGET } {
        samples.push(seconds(&mut step)?);
    }
    samples.sort_by(f64::total_cmp);
    Ok(samples[samples.len() / 2])
}
