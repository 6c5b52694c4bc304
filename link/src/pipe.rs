//! One stream of messages in both directions, used without `async`.

use std::os::fd::{AsFd, BorrowedFd};
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use prost::Message;
use rustix::event::{PollFd, PollFlags, Timespec};

use crate::grpc::GrpcPipe;
use crate::local::{Channel, LocalPipe};
use crate::socket::Socket;
use crate::{Bell, Error};

/// The end of a stream, with its cause.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct Closed(Arc<Error>);

impl From<Error> for Closed {
    fn from(cause: Error) -> Self {
        Self(Arc::new(cause))
    }
}

/// No method blocks: a thread that has nothing to do sleeps in a [`Waiter`].
pub struct Pipe<Out, In>(pub(crate) Transport<Out, In>);

pub(crate) enum Transport<Out, In> {
    Grpc(GrpcPipe<Out, In>),
    Local(LocalPipe<Out, In>),
}

macro_rules! either {
    ($transport:expr, $method:ident) => {
        match $transport {
            Transport::Grpc(pipe) => pipe.$method(),
            Transport::Local(pipe) => pipe.$method(),
        }
    };
}

impl<Out: Message, In: Message + Default> Pipe<Out, In> {
    /// Writes as much as the link takes, and keeps the rest. `weight` is the message's rough size.
    pub fn send(&mut self, message: Out, weight: usize) {
        match &mut self.0 {
            Transport::Grpc(pipe) => pipe.send(message, weight),
            Transport::Local(pipe) => pipe.send(&message),
        }
    }

    /// Reads from the link once, and goes on writing. True if any bytes arrived.
    pub fn pump(&mut self) -> bool {
        either!(&mut self.0, pump)
    }

    /// Goes on writing, and leaves what arrives in the link.
    pub fn write_more(&mut self) {
        either!(&mut self.0, write_more)
    }

    /// The next message that [`Pipe::pump`] has brought in.
    pub fn receive(&mut self) -> Result<Option<In>, Closed> {
        either!(&mut self.0, receive)
    }

    /// The weight of the messages that the link has not taken yet.
    pub fn backlog(&self) -> usize {
        either!(&self.0, backlog)
    }

    /// Whether a send has left work that only more pumping and receiving will finish.
    pub fn needs_attention(&self) -> bool {
        either!(&self.0, needs_attention)
    }

    /// Whether the peer has taken the call. Until then, the pipe must be pumped.
    pub fn is_open(&self) -> bool {
        if let Transport::Grpc(pipe) = &self.0 { pipe.is_open() } else { true }
    }

    /// Whether [`Pipe::receive`] has a message, or the end, to give.
    pub fn has_message(&self) -> bool {
        either!(&self.0, has_message)
    }

    /// How many messages have not been encoded yet.
    pub fn queued(&self) -> usize {
        if let Transport::Grpc(pipe) = &self.0 { pipe.queued() } else { 0 }
    }

    pub fn waiter(&self) -> Waiter {
        match &self.0 {
            Transport::Grpc(pipe) => Waiter::on(pipe.socket()),
            Transport::Local(pipe) => Waiter(Source::Channel(pipe.channel.clone())),
        }
    }
}

/// Sleeps on a pipe's socket without holding the pipe.
#[derive(Clone)]
pub struct Waiter(Source);

#[derive(Clone)]
enum Source {
    Socket(Arc<Socket>),
    Channel(Arc<Channel>),
}

impl Waiter {
    pub(crate) fn on(socket: Arc<Socket>) -> Self {
        Self(Source::Socket(socket))
    }

    /// True if the pipe is worth pumping or the bell rang. It may return early for no reason.
    pub fn wait(&self, bell: Option<&Bell>, timeout: Option<Duration>) -> bool {
        bell.is_some_and(Bell::heard)
            || match &self.0 {
                Source::Socket(socket) => self.poll(socket.interest(), bell, timeout).is_some(),
                Source::Channel(channel) => {
                    channel.doze(true, || self.poll(PollFlags::IN, bell, timeout).is_some())
                }
            }
    }

    /// Sleeps until a blocked write may go on. False if none is blocked or the peer has gone:
    /// then the pipe's backlog will not shrink by writing.
    pub fn wait_to_write(&self) -> bool {
        let alive =
            |events| self.poll(events | PollFlags::RDHUP, None, None).is_none_or(|ready| ready == events);
        match &self.0 {
            Source::Socket(socket) => socket.interest().contains(PollFlags::OUT) && alive(PollFlags::OUT),
            Source::Channel(channel) => channel.doze(false, || alive(PollFlags::IN)),
        }
    }

    /// What the socket is ready for, unless the time ran out or a signal came.
    fn poll(&self, events: PollFlags, bell: Option<&Bell>, timeout: Option<Duration>) -> Option<PollFlags> {
        let mut fds = [
            PollFd::new(self, events),
            PollFd::from_borrowed_fd(bell.map_or(self.as_fd(), Bell::as_fd), PollFlags::IN),
        ];
        let timeout = timeout.and_then(|timeout| Timespec::try_from(timeout).ok());
        let ready =
            rustix::event::poll(&mut fds[..1 + usize::from(bell.is_some())], timeout.as_ref()).unwrap_or(0);
        if let Some(bell) = bell.filter(|_| !fds[1].revents().is_empty()) {
            bell.drain();
            bell.heard();
        }
        if let Source::Channel(channel) = &self.0 {
            channel.rung.fetch_or(!fds[0].revents().is_empty(), SeqCst);
        }
        (ready > 0).then(|| fds[0].revents())
    }
}

impl AsFd for Waiter {
    fn as_fd(&self) -> BorrowedFd<'_> {
        match &self.0 {
            Source::Socket(socket) => socket.fd.as_fd(),
            Source::Channel(channel) => channel.socket.as_fd(),
        }
    }
}
