//! One line on a terminal's stderr that says what is being measured. Dropping it clears the line.

use std::fmt::Arguments;
use std::io::{self, IsTerminal, Write};

const BAR: usize = 20;

pub struct Progress {
    visible: bool,
    done: usize,
    total: usize,
}

impl Progress {
    pub fn new() -> Self {
        let visible =
            io::stderr().is_terminal() && std::env::var_os("TERM").is_none_or(|term| term != "dumb");
        Self { visible, done: 0, total: 0 }
    }

    pub fn expect(&mut self, steps: usize) {
        self.total = steps;
    }

    /// Shows what is going on, without moving the bar.
    pub fn note(&self, activity: Arguments) {
        let filled = (BAR * self.done / self.total.max(1)).min(BAR);
        self.draw(format_args!("[{:BAR$}] {activity}", "#".repeat(filled)));
    }

    /// Shows the start of one of the expected steps.
    pub fn step(&mut self, activity: Arguments) {
        self.note(activity);
        self.done += 1;
    }

    fn draw(&self, line: Arguments) {
        if self.visible {
            // Wrapping is off for this one write, since a line that wrapped could not be drawn over.
            let _ = io::stderr().write_all(format!("\r\x1b[K\x1b[?7l{line}\x1b[?7h").as_bytes());
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.draw(format_args!(""));
    }
}
