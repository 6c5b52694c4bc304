use std::sync::OnceLock;
use std::time::{Duration, Instant};

const SPIN_TIME: Duration = Duration::from_micros(1500);
/// From then on, a spinning thread lets any other have its core.
const SELFISH_TIME: Duration = Duration::from_micros(30);

/// A short time of polling before a thread sleeps. Waking up costs as much as a round trip on a
/// fast link, but polling only pays where cores are spare.
pub struct Spin(Instant);

impl Spin {
    pub fn start() -> Self {
        Self(Instant::now())
    }

    pub fn elapsed(&self) -> Duration {
        self.0.elapsed()
    }

    /// Whether to poll once more rather than sleep.
    pub fn again(&self) -> bool {
        if cores() < 4 {
            return false;
        }
        let elapsed = self.elapsed();
        if (SELFISH_TIME..SPIN_TIME).contains(&elapsed) {
            std::thread::yield_now();
        }
        std::hint::spin_loop();
        elapsed < SPIN_TIME
    }
}

/// The cores that this process may use.
pub fn cores() -> usize {
    static CORES: OnceLock<usize> = OnceLock::new();
    *CORES.get_or_init(|| std::thread::available_parallelism().map_or(1, usize::from))
}
