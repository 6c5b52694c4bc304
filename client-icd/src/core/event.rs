use std::sync::Arc;

use farcl_proto::{ClResult, require};
use opencl_sys::*;

use super::{Context, Describe, Queue, object, value};
use crate::icd::handles::{self, Handle, Object};
use crate::session::{LOST, Progress};

pub struct Event {
    handle: Handle,
    pub progress: Arc<Progress>,
    command_type: cl_command_type,

    /// None for a user event.
    queue: Option<Arc<Queue>>,
    pub context: Arc<Context>,
}

object!(Event, CL_INVALID_EVENT);

impl Event {
    pub(super) fn of_command(
        queue: &Arc<Queue>,
        command_type: cl_command_type,
        progress: Arc<Progress>,
    ) -> Arc<Self> {
        let (context, queue) = (queue.context.clone(), Some(queue.clone()));
        handles::register(|handle| Self { handle, progress, command_type, queue, context })
    }

    pub fn user(context: Arc<Context>) -> Arc<Self> {
        let progress = Progress::manual(context.session());
        handles::register(|handle| Self {
            handle,
            progress,
            command_type: CL_COMMAND_USER,
            queue: None,
            context,
        })
    }

    pub fn set_status(&self, status: cl_int) -> ClResult<()> {
        require(self.queue.is_none(), CL_INVALID_EVENT)?;
        require(status <= CL_COMPLETE, CL_INVALID_VALUE)?;
        self.context.session().set_user_event(&self.progress, status)
    }

    /// A program may poll this in a loop, so it sends what is pending and looks for news.
    fn status(&self) -> cl_int {
        if !self.progress.has_ended() && self.queue.is_some() {
            self.context.session().flush();
            self.context.session().look();
        }
        self.progress.status()
    }

    /// `events` must not be empty.
    pub fn wait_for(events: &[Arc<Event>]) -> ClResult<()> {
        let context = &events[0].context;
        events.iter().try_for_each(|event| context.require_same(&event.context))?;
        context.session().wait_for(&Vec::from_iter(events.iter().map(|event| event.progress.clone())));
        let fault = events
            .iter()
            .filter_map(|event| event.queue.as_ref())
            .try_for_each(|queue| queue.line.take_fault());
        require(
            events.iter().all(|event| event.progress.status() >= 0),
            CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
        )?;
        require(events.iter().all(|event| event.progress.has_ended()), LOST).and(fault)
    }

    pub fn on_status(
        self: Arc<Self>,
        awaited: cl_int,
        callback: impl FnOnce(&Event, cl_int) + Send + 'static,
    ) {
        let (session, progress) = (self.context.session(), self.progress.clone());
        session.watch(&progress, awaited, Box::new(move |status| callback(&self, status)));
    }

    pub fn profiling_info(&self, name: cl_profiling_info) -> ClResult<Vec<u8>> {
        require(
            (CL_PROFILING_COMMAND_QUEUED..=CL_PROFILING_COMMAND_COMPLETE).contains(&name),
            CL_INVALID_VALUE,
        )?;
        let profiled = self.queue.as_ref().is_some_and(|queue| queue.line.profiles());
        require(profiled && self.status() == CL_COMPLETE, CL_PROFILING_INFO_NOT_AVAILABLE)?;
        let times = self.progress.times();
        match times.get((name - CL_PROFILING_COMMAND_QUEUED) as usize) {
            Some(&time) => Ok(value(time)),
            // A driver from before OpenCL 2.0 does not know the last name.
            None if times.len() == 4 => Err(CL_INVALID_VALUE),
            None => Err(CL_PROFILING_INFO_NOT_AVAILABLE),
        }
    }
}

impl Describe for Event {
    fn info(&self, name: u32) -> ClResult<Vec<u8>> {
        Ok(match name {
            CL_EVENT_COMMAND_QUEUE => value(self.queue.as_ref().map_or(0, |queue| queue.handle().address())),
            CL_EVENT_CONTEXT => value(self.context.handle().address()),
            CL_EVENT_COMMAND_TYPE => value(self.command_type),
            CL_EVENT_COMMAND_EXECUTION_STATUS => value(self.status()),
            CL_EVENT_REFERENCE_COUNT => value(self.handle.count()),
            _ => return Err(CL_INVALID_VALUE),
        })
    }
}
