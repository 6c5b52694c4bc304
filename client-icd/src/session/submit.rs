//! How the program's calls enter the schedule, and wait for it.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Weak};

use farcl_proto::command::Kind;
use farcl_proto::{self as pb, ClResult, check};
use opencl_sys::{CL_COMPLETE, CL_INVALID_OPERATION, cl_int};

use super::progress::Watcher;
use super::{Command, Keep, Line, Progress, Session, Work};

/// Something that only the program can end, which may hold commands for as long as it lives.
pub type Gate = Arc<()>;

impl Session {
    pub fn add_line(&self, line: &Arc<Line>) {
        let lines = &mut self.schedule.lock().lines;
        lines.retain(|_, line| line.strong_count() > 0);
        lines.insert(line.queue, Arc::downgrade(line));
    }

    /// Schedules a command, and waits for it if it is `awaited`. With `ask`, it waits for the driver
    /// to take the command, unless that is held. True if the driver did.
    pub fn submit(&'static self, mut command: Command, ask: bool) -> ClResult<bool> {
        if let Work::Transfer(transfer) = &command.work
            && transfer.host.bytes() > self.inline_limit()
        {
            command.work = Work::Bulk(transfer.clone());
        }
        let awaited = command.progress.clone().filter(|_| command.awaited);
        let line = command.line.clone();
        let covers_all = command.follows_all();
        let call = if ask || self.settings.synchronous { self.expect_reply() } else { 0 };
        let mut schedule = self.schedule.lock();
        // Under the lock, so that the loss of the session either refuses the command or fails it.
        self.check_alive()?;
        let number = command.line.given.fetch_add(1, SeqCst) + 1;
        let asked = schedule.add(self, command, call) && call != 0;
        drop(schedule);
        if asked {
            let status = self.await_reply(call)?.status;
            // A refusal that this call reports must not fail the next one too.
            check(status).inspect_err(|_| _ = line.fault.compare_exchange(status, 0, SeqCst, SeqCst))?;
        } else if call != 0 {
            self.replies.lock().remove(&call);
        }
        let Some(progress) = awaited else {
            self.posted();
            self.throttle();
            return Ok(asked);
        };
        self.wait_until(|| progress.has_ended());
        self.connection.end_burst();
        if covers_all && progress.status() == CL_COMPLETE {
            line.ended.fetch_max(number, SeqCst);
        }
        line.take_fault().and(check(progress.status())).map(|()| asked)
    }

    /// Waits until a command could go to the worker at once. False if the program must act first.
    pub fn wait_for_turn(&'static self, line: &Line, waits: &[Arc<Progress>]) -> bool {
        let clear = || line.held.load(SeqCst) == 0 && waits.iter().all(|wait| wait.is_released());
        if !clear() {
            self.wait_until(|| clear() || Arc::strong_count(&self.gates) > 1 || self.is_lost());
        }
        clear()
    }

    pub fn gate(&self) -> Gate {
        self.gates.clone()
    }

    pub fn set_user_event(&'static self, event: &Progress, status: cl_int) -> ClResult<()> {
        let _gate = event.take_gate().ok_or(CL_INVALID_OPERATION)?;
        event.advance(status);
        self.reschedule();
        Ok(())
    }

    pub(super) fn reschedule(&'static self) {
        self.schedule.lock().advance(self);
        self.flush();
        self.wake_all();
    }

    /// Waits until all have ended, or can no longer end.
    pub fn wait_for(&'static self, events: &[Arc<Progress>]) {
        let unfinished = events.iter().filter(|event| !event.has_ended());
        let sent: Vec<u64> =
            unfinished.clone().filter(|event| event.is_released()).map(|event| event.id).collect();
        if !sent.is_empty() {
            self.connection.post(pb::Command { call: 0, kind: Some(Kind::Wait(pb::Wait { events: sent })) });
        }
        for event in unfinished {
            self.wait_until(|| event.has_ended() || (event.manual && self.is_lost()));
        }
        self.connection.end_burst();
    }

    /// Like [`Progress::watch`], and sees to it that the reports are read promptly.
    pub fn watch(&'static self, progress: &Progress, awaited: cl_int, watcher: Watcher) {
        self.waiting.watchers.fetch_add(1, SeqCst);
        let counted = move |status| {
            self.waiting.watchers.fetch_sub(1, SeqCst);
            watcher(status);
        };
        progress.watch(awaited, Box::new(counted));
    }

    /// Calls `then` when the commands that the worker has for a context have ended.
    pub fn after_sent_work(&'static self, context: u64, then: impl FnOnce() + Send + 'static) {
        struct OnLastDrop(parking_lot::Mutex<Option<Box<dyn FnOnce() + Send>>>);
        impl Drop for OnLastDrop {
            fn drop(&mut self) {
                self.0.get_mut().take().into_iter().for_each(|then| then());
            }
        }
        let then = Arc::new(OnLastDrop(parking_lot::Mutex::new(Some(Box::new(then)))));
        let mut schedule = self.schedule.lock();
        let lines = schedule.lines.values().filter_map(Weak::upgrade);
        let busy: Vec<_> =
            lines.filter(|line| line.context == context && !line.is_idle() && !self.is_lost()).collect();
        for line in busy {
            let (progress, then) = (Progress::new(self, false), then.clone());
            self.watch(&progress, CL_COMPLETE, Box::new(move |_| drop(then)));
            let progress = Some(progress);
            let mut finish = Command {
                line,
                waits: Vec::new(),
                progress,
                work: Work::Finish,
                awaited: false,
                keep: Keep::new(),
            };
            schedule.send(self, &mut finish, 0, Default::default());
        }
        drop(schedule);
        self.flush();
    }
}
