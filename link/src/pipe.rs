//! One bidirectional gRPC stream, used without `async`.

use std::collections::VecDeque;
use std::os::fd::{AsFd, BorrowedFd};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use parking_lot::Mutex;
use rustix::event::{PollFd, PollFlags, Timespec};

use crate::reactor::Reactor;
use crate::socket::Socket;
use crate::{Bell, Error};

/// The end of a stream, with its cause.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct Closed(Arc<Error>);

/// No method blocks: a thread that has nothing to do sleeps in a [`Waiter`].
pub struct Pipe<Out, In> {
    reactor: Reactor,
    outgoing: Outgoing<Out>,
    incoming: Incoming<In>,
}

impl<Out, In> Pipe<Out, In> {
    pub(crate) fn new(mut reactor: Reactor, outgoing: Outgoing<Out>, incoming: Incoming<In>) -> Self {
        reactor.run();
        Self { reactor, outgoing, incoming }
    }

    /// Writes as much as the socket takes, and keeps the rest. `weight` is the message's rough size.
    pub fn send(&mut self, message: Out, weight: usize) {
        let mut queue = self.outgoing.0.lock();
        queue.weight += weight;
        queue.messages.push_back((message, weight));
        if let Some(waker) = queue.waker.take() {
            waker.wake();
        }
        drop(queue);
        self.reactor.run();
    }

    /// Reads from the socket once, and goes on writing. True if any bytes arrived.
    pub fn pump(&mut self) -> bool {
        let arrived = self.reactor.socket.refresh();
        self.reactor.run();
        arrived
    }

    /// Goes on writing, and leaves what arrives in the socket.
    pub fn write_more(&mut self) {
        self.reactor.socket.retry_write();
        self.reactor.run();
    }

    /// The next message that [`Pipe::pump`] has brought in.
    pub fn receive(&mut self) -> Result<Option<In>, Closed> {
        let mut inbox = self.incoming.0.lock();
        match inbox.messages.pop_front() {
            None => inbox.closed.clone().map_or(Ok(None), Err),
            message => Ok(message),
        }
    }

    /// The weight of the messages that HTTP/2 has not taken yet.
    pub fn backlog(&self) -> usize {
        self.outgoing.0.lock().weight
    }

    /// How many messages have not been encoded yet.
    pub fn queued(&self) -> usize {
        self.outgoing.0.lock().messages.len()
    }

    /// Whether a send has left work that only more pumping and receiving will finish.
    pub fn needs_attention(&self) -> bool {
        let inbox = self.incoming.0.lock();
        !inbox.messages.is_empty()
            || inbox.closed.is_some()
            || self.backlog() > 0
            || self.reactor.socket.interest() != PollFlags::IN
    }

    pub fn waiter(&self) -> Waiter {
        Waiter(self.reactor.socket.clone())
    }
}

/// Sleeps on a pipe's socket without holding the pipe.
#[derive(Clone)]
pub struct Waiter(pub(crate) Arc<Socket>);

impl Waiter {
    /// True if the pipe is worth pumping or the bell rang. It may return early for no reason.
    pub fn wait(&self, bell: Option<&Bell>, timeout: Option<Duration>) -> bool {
        if bell.is_some_and(Bell::heard) {
            return true;
        }
        let mut fds = [
            PollFd::new(&self.0.fd, self.0.interest()),
            PollFd::from_borrowed_fd(bell.map_or(self.0.fd.as_fd(), Bell::as_fd), PollFlags::IN),
        ];
        let timeout = timeout.and_then(|timeout| Timespec::try_from(timeout).ok());
        let polled = &mut fds[..1 + usize::from(bell.is_some())];
        let ready = rustix::event::poll(polled, timeout.as_ref()).unwrap_or(0);
        if let Some(bell) = bell.filter(|_| !fds[1].revents().is_empty()) {
            bell.drain();
            bell.heard();
        }
        ready > 0
    }

    /// Sleeps until a blocked write can go on. False if none is blocked or the peer has gone:
    /// then the pipe's backlog will not shrink without reading.
    pub fn wait_to_write(&self) -> bool {
        let mut fds = [PollFd::new(&self.0.fd, PollFlags::OUT)];
        self.0.interest().contains(PollFlags::OUT)
            && rustix::io::retry_on_intr(|| rustix::event::poll(&mut fds, None)).is_ok()
            && fds[0].revents() == PollFlags::OUT
    }
}

impl AsFd for Waiter {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.fd.as_fd()
    }
}

struct Queue<T> {
    messages: VecDeque<(T, usize)>,
    weight: usize,
    waker: Option<Waker>,
}

/// The messages to send, as the stream that tonic encodes.
pub(crate) struct Outgoing<T>(Arc<Mutex<Queue<T>>>);

impl<T> Outgoing<T> {
    pub fn pair() -> (Self, Self) {
        let queue = Arc::new(Mutex::new(Queue { messages: VecDeque::new(), weight: 0, waker: None }));
        (Self(queue.clone()), Self(queue))
    }
}

impl<T> futures_util::Stream for Outgoing<T> {
    type Item = T;

    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<T>> {
        let mut queue = self.0.lock();
        let Some((message, weight)) = queue.messages.pop_front() else {
            queue.waker = Some(cx.waker().clone());
            return Poll::Pending;
        };
        queue.weight -= weight;
        Poll::Ready(Some(message))
    }
}

struct Inbox<T> {
    messages: VecDeque<T>,
    closed: Option<Closed>,
}

/// The messages that tonic has decoded.
pub(crate) struct Incoming<T>(Arc<Mutex<Inbox<T>>>);

impl<T> Incoming<T> {
    pub fn pair() -> (Self, Self) {
        let inbox = Arc::new(Mutex::new(Inbox { messages: VecDeque::new(), closed: None }));
        (Self(inbox.clone()), Self(inbox))
    }

    /// Collects the stream's messages until it ends.
    pub async fn collect(self, stream: Result<tonic::Streaming<T>, Error>) {
        let cause = match stream {
            Err(error) => error,
            Ok(mut stream) => loop {
                match stream.message().await {
                    Ok(Some(message)) => self.0.lock().messages.push_back(message),
                    Ok(None) => break Error::Broken("the stream ended".to_owned()),
                    Err(status) => break status.into(),
                }
            },
        };
        self.0.lock().closed = Some(Closed(Arc::new(cause)));
    }
}
