//! Who reads the socket.
//!
//! A thread that waits for the server *leads*: it reads the reports itself, and the others
//! sleep until it announces a change or leaves. When no thread waits, the session's pump thread
//! sends half-full batches and takes in reports. While the program is making calls, the pump only
//! looks in between naps, so that it never stands between a blocking call and its answer.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::time::{Duration, Instant};

use farcl_link::{Error, Spin};
use parking_lot::{Condvar, Mutex, MutexGuard};

use super::Session;

const NAP: Duration = Duration::from_micros(500);
const SILENCE_CHECK: Duration = Duration::from_millis(500);
/// A program that is this far ahead of the link waits until it is half as far.
const MAX_BACKLOG: usize = 4 << 20;

#[derive(Default)]
pub struct Waiting {
    /// Whether a thread leads.
    led: Mutex<bool>,
    changed: Condvar,
    /// Counts the program's calls.
    activity: AtomicU64,
    /// The pump has no timer running, so the next call must wake it.
    dormant: AtomicBool,
    /// Counts the callbacks that wait for reports.
    pub watchers: AtomicU64,
}

impl Session {
    /// Call after commands have been posted. They leave at once if the session was quiet.
    pub(super) fn posted(&self) {
        if self.stir() {
            self.connection.flush();
        } else {
            self.connection.send_full_batches();
        }
    }

    /// Notes a call of the program. True if it had to wake the pump.
    fn stir(&self) -> bool {
        self.waiting.activity.fetch_add(1, SeqCst);
        let dormant = self.waiting.dormant.load(SeqCst) && self.waiting.dormant.swap(false, SeqCst);
        if dormant {
            self.wake_all();
        }
        dormant
    }

    pub fn flush(&self) {
        self.connection.flush();
        self.stir();
    }

    pub(super) fn throttle(&'static self) {
        if self.connection.backlog() > MAX_BACKLOG {
            self.wait_until(|| self.connection.backlog() <= MAX_BACKLOG / 2);
        }
    }

    /// Sends all that is posted, and waits. `done` must come true if the session is lost,
    /// and must not lock the schedule.
    pub(super) fn wait_until(&'static self, done: impl Fn() -> bool) {
        self.flush();
        self.lead_or_follow(&done, true);
    }

    fn lead_or_follow(&'static self, done: &dyn Fn() -> bool, spins: bool) {
        let mut led = self.waiting.led.lock();
        while !done() {
            if *led || self.is_lost() {
                self.waiting.changed.wait(&mut led);
            } else {
                self.take_lead(&mut led, || self.lead(done, spins, SILENCE_CHECK));
            }
        }
    }

    fn take_lead(&'static self, led: &mut MutexGuard<'_, bool>, work: impl FnOnce()) {
        **led = true;
        MutexGuard::unlocked(led, || {
            // Reports may be half applied, and the other threads must not wait for them.
            if catch_unwind(AssertUnwindSafe(work)).is_err() {
                self.lose(&"met a bug in farcl");
            }
        });
        **led = false;
        self.waiting.changed.notify_all();
    }

    fn lead(&'static self, done: &dyn Fn() -> bool, spins: bool, longest_sleep: Duration) {
        let spin = Spin::start();
        loop {
            if !(spins && spin.again()) {
                if done() {
                    return;
                }
                self.connection.socket.wait(Some(&self.connection.bell), Some(longest_sleep));
            }
            self.take_in_reports();
            if done() || self.is_lost() {
                return;
            }
        }
    }

    /// Takes in what has arrived, without waiting, unless another thread is doing so.
    pub fn look(&'static self) {
        let mut led = self.waiting.led.lock();
        if !*led {
            self.take_lead(&mut led, || self.take_in_reports());
        }
    }

    fn take_in_reports(&'static self) {
        let mut reports = Vec::new();
        let heard = self.connection.poll(&mut reports);
        if !reports.is_empty() {
            reports.into_iter().for_each(|reports| self.apply(reports));
            // They may have let held commands go.
            self.connection.flush();
        } else if heard.as_ref().is_ok_and(|heard| heard.elapsed() > self.settings.patience) {
            self.lose(&Error::Silent);
        }
        if let Err(cause) = heard {
            self.lose(&cause);
        }
        self.announce();
    }

    fn announce(&self) {
        drop(self.waiting.led.lock());
        self.waiting.changed.notify_all();
    }

    /// Makes every waiting thread look at its condition again.
    pub(super) fn wake_all(&self) {
        self.announce();
        self.connection.bell.ring();
    }

    /// The life of the pump thread.
    pub(super) fn pump(&'static self) {
        let Waiting { activity, dormant, watchers, led, .. } = &self.waiting;
        while !self.is_lost() {
            let (seen, started) = (activity.load(SeqCst), Instant::now());
            if watchers.load(SeqCst) > 0
                || self.schedule.lock().is_holding()
                || self.connection.needs_attention()
            {
                let mut led = led.lock();
                if !*led {
                    self.take_lead(&mut led, || self.lead(&|| started.elapsed() >= NAP, false, NAP));
                }
            }
            std::thread::sleep(NAP.saturating_sub(started.elapsed()));
            self.connection.flush();
            self.look();
            dormant.store(true, SeqCst);
            if activity.load(SeqCst) == seen {
                self.lead_or_follow(&|| !dormant.load(SeqCst) || self.is_lost(), false);
            }
            dormant.store(false, SeqCst);
        }
    }
}
